"""`window`: Naive Bayes over the latest labelled records."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mrec.examples import (
    Examples,
    after_eviction,
    example_features,
    extended,
    newest,
    no_examples,
)
from driftrecall.models.papers.naive_bayes.model import Models, clear, features_of, learn
from driftrecall.models.papers.naive_bayes.strategy import BankStrategy, answer
from driftrecall.models.steps import LEARN, PREDICT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, Settings, State


class WindowSettings(Settings, frozen=True, kw_only=True):
    window: Annotated[int, Meta(ge=1, le=100_000)] = 250


class MovingWindow(BankStrategy[WindowSettings]):
    """A record that leaves the window is taken back from the model.

    For numbers that is not quite exact, so a second model learns each turn of the window from
    nothing, and takes over when it holds the whole window.
    """

    settings_type = WindowSettings
    explains = True

    def __init__(self, settings: WindowSettings) -> None:
        super().__init__(settings, models=2)
        self._window = no_examples()
        self._learnt = 0

    def keep_features(self, kept: Ints) -> None:
        super().keep_features(kept)
        self._window = after_eviction(self._window, kept)

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        size, labels = self.settings.window, int(np.count_nonzero(steps.action == LEARN))
        window = extended(self._window, steps, 0, len(steps.action)) if labels else self._window
        _run(self.bank.admit(steps), window, size, self._learnt, steps, answers)
        self._learnt += labels
        self._window = newest(window, size)
        yield from ()

    def state(self) -> State:
        return super().state() | {"window": self._window._asdict(), "learnt": self._learnt}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._window, self._learnt = Examples(**state["window"]), state["learnt"]


@compiled
def _run(
    models: Models, window: Examples, size: int, learnt: int, steps: Steps, answers: Answers
) -> None:
    """`window` goes on past the records already learnt, to the last that these steps bring."""
    oldest = np.int64(0)
    for step in range(len(steps.action)):
        current = learnt // size % 2
        if steps.action[step] == PREDICT:
            answer(models, current, steps, step, answers)
        elif steps.action[step] == LEARN:
            for model in range(2):
                learn(models, model, features_of(steps, step), steps.label[step], 1.0)
            learnt += 1
            if learnt > size:
                leaving = example_features(window, int(oldest))
                learn(models, current, leaving, window.label[oldest], -1.0)
                oldest += 1
            if learnt % size == 0:
                clear(models, current)
