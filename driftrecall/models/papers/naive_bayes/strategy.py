"""The strategy `nb`, and what the other strategies over a bank of Naive Bayes models share."""

from typing import ClassVar

import numpy as np

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.naive_bayes.bank import Bank
from driftrecall.models.papers.naive_bayes.model import (
    Models,
    classify,
    explain,
    features_of,
    learn,
    retract,
)
from driftrecall.models.steps import CORRECT, LEARN, NONE, PREDICT, RETRACT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, OwnSettings, Settings, State, Strategy

# Not a Python int, for which numba would compile each function that it is passed to once more.
FIRST: int = np.int64(0)  # type: ignore[assignment]


class BankStrategy(Strategy[OwnSettings]):
    """A strategy whose state is a bank of models and some arrays of its own."""

    arrays: ClassVar[tuple[str, ...]] = ()  # The attributes that hold those arrays.

    def __init__(self, settings: OwnSettings, models: int = 1) -> None:
        super().__init__(settings)
        self.bank = Bank(models)

    def resize(self, slots: int, classes: int) -> None:
        self.bank.resize(slots, classes)

    def keep_features(self, kept: Ints) -> None:
        self.bank.keep_features(kept)

    def state(self) -> State:
        return {"bank": self.bank.state()} | {name: getattr(self, name) for name in self.arrays}

    def restore(self, state: State) -> None:
        self.bank.restore(state["bank"])
        for name in self.arrays:
            setattr(self, name, state[name])


class NaiveBayes(BankStrategy[Settings]):
    """One model that learns every record and forgets nothing."""

    explains = True
    takes_corrections = True

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        _run(self.bank.admit(steps), steps, answers)
        yield from ()


@compiled
def answer(models: Models, model: int, steps: Steps, step: int, answers: Answers) -> None:
    """Take a PREDICT step with one model."""
    features, row = features_of(steps, step), steps.row[step]
    label = answers.label[row] = classify(models, model, features, answers.probabilities[row])
    if len(answers.evidence) and label != NONE:
        explain(models, model, features, label, answers.evidence[steps.start[step] :])


@compiled
def _run(models: Models, steps: Steps, answers: Answers) -> None:
    for step in range(len(steps.action)):
        if steps.action[step] == PREDICT:
            answer(models, FIRST, steps, step, answers)
        elif steps.action[step] == RETRACT:
            retract(models, FIRST, features_of(steps, step), steps.label[step])
        elif steps.action[step] in (LEARN, CORRECT):
            learn(models, FIRST, features_of(steps, step), steps.label[step], 1.0)
