"""`ddm`: one Naive Bayes, replaced on a drift by one that has learnt since the warning."""

import numpy as np

from driftrecall.models.jit.arrays import Fields, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.detectors.ddm import (
    DRIFT,
    EVENT_ON_REACHING,
    NORMAL,
    WARNING,
    new_ddm,
    update_ddm,
)
from driftrecall.models.papers.naive_bayes.model import Models, clear, features_of, learn
from driftrecall.models.papers.naive_bayes.strategy import BankStrategy, answer
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, Settings

_STATUS = np.dtype([("current", np.int64), ("level", np.int64)])


class SingleClassifierDrift(BankStrategy[Settings]):
    explains = True
    arrays = ("detector", "status")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, models=2)
        self.detector = new_ddm()
        self.status = np.zeros(1, _STATUS)

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        reached = np.full(len(steps.action), NONE)
        _run(self.bank.admit(steps), self.detector, self.status, steps, answers, reached)
        for step in np.flatnonzero(reached != NONE).tolist():
            events.append(Event(step, EVENT_ON_REACHING[reached[step]], cause="error"))
        yield from ()


@compiled
def _run(
    models: Models, detector: Fields, state: Fields, steps: Steps, answers: Answers, reached: Ints
) -> None:
    """Fills `reached` with the new level at each step that changes it."""
    status = state[0]
    for step in range(len(steps.action)):
        if steps.action[step] == PREDICT:
            answer(models, status["current"], steps, step, answers)
        elif steps.action[step] == LEARN:
            features, label = features_of(steps, step), steps.label[step]
            level = update_ddm(detector, answers.label[steps.row[step]] != label)
            if level == DRIFT:
                status["current"] = 1 - status["current"]
            if level == WARNING:
                learn(models, 1 - status["current"], features, label, 1.0)
            elif level != status["level"]:
                clear(models, 1 - status["current"])
            if level != status["level"]:
                reached[step] = level
            status["level"] = NORMAL if level == DRIFT else level
            learn(models, status["current"], features, label, 1.0)
