"""A strategy that takes every kind of step, and writes each down."""

from driftrecall.models import steps as actions
from driftrecall.models.papers.trivial import Majority
from driftrecall.models.stream import Stream

NAMES = {
    getattr(actions, name.upper()): name
    for name in ("predict", "learn", "context", "notice", "retract", "correct")
}


def spied(monkeypatch, describe=None, **settings):
    """A stream, and the list that gets its steps: as "learn 3 spam", or as `describe` has them."""
    taken = []

    def plainly(steps, at):
        label = f" {stream.labels[steps.label[at]]}" if steps.label[at] >= 0 else ""
        return f"{NAMES[steps.action[at]]} {steps.record[at]}{label}"

    def run(self, steps, answers, events):
        taken.extend((describe or plainly)(steps, at) for at in range(len(steps.action)))
        yield from ()

    monkeypatch.setattr(Majority, "run", run)
    monkeypatch.setattr(Majority, "takes_notices", True)
    stream = Stream(strategy="majority", settings=settings)
    return stream, taken
