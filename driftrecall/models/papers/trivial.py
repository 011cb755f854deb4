"""Baselines that read no features. A learner that cannot beat them has learnt nothing."""

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints, resized
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.steps import CORRECT, LEARN, PREDICT, RETRACT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, Settings, State, Strategy


class Majority(Strategy[Settings]):
    """Predicts the commonest class so far."""

    memory = 1.0  # What is left of the counts at each label.
    takes_corrections = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._counts: Floats = np.zeros(0)

    def resize(self, slots: int, classes: int) -> None:
        self._counts = resized(self._counts, classes)

    def keep_features(self, kept: Ints) -> None:
        """It holds no features."""

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        _count_labels(self._counts, self.memory, steps, answers)
        yield from ()

    def state(self) -> State:
        return {"counts": self._counts}

    def restore(self, state: State) -> None:
        self._counts = state["counts"]


class PreviousLabel(Majority):
    """Predicts the label that came last."""

    memory = 0.0
    takes_corrections = False


@compiled
def _count_labels(counts: Floats, memory: float, steps: Steps, answers: Answers) -> None:
    for step in range(len(steps.action)):
        if steps.action[step] == LEARN:
            for label in range(len(counts)):
                counts[label] = counts[label] * memory + (label == steps.label[step])
        elif steps.action[step] == RETRACT:
            counts[steps.label[step]] -= 1
        elif steps.action[step] == CORRECT:
            counts[steps.label[step]] += 1
        elif steps.action[step] == PREDICT and len(counts):
            total = counts.sum()
            for label in range(len(counts)):
                answers.probabilities[steps.row[step], label] = counts[label] / total
            answers.label[steps.row[step]] = counts.argmax()
