"""`dwm`: the dynamic weighted majority of Kolter and Maloof (2007), with MOA's defaults."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.naive_bayes.model import (
    Features,
    Models,
    classify,
    clear,
    features_of,
    learn,
    normalise,
)
from driftrecall.models.papers.naive_bayes.strategy import BankStrategy
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, Settings


class DwmSettings(Settings, frozen=True, kw_only=True):
    period: Annotated[int, Meta(ge=1, le=10**9)] = 50
    beta: Annotated[float, Meta(gt=0, le=1)] = 0.5
    gamma: Annotated[float, Meta(gt=0, le=1)] = 0.01
    max_experts: Annotated[int, Meta(ge=2, le=256)] = 32


class _Experts(NamedTuple):
    weights: Floats  # Zero where there is no expert.
    learnt: Ints  # One number.
    period: int
    beta: float
    gamma: float


class DynamicWeightedMajority(BankStrategy[DwmSettings]):
    """Once a period, wrong experts lose weight, light ones go, and a wrong vote adds a new one."""

    settings_type = DwmSettings
    arrays = ("weights", "learnt")

    def __init__(self, settings: DwmSettings) -> None:
        super().__init__(settings, settings.max_experts)
        self.weights = np.zeros(settings.max_experts)
        self.weights[0] = 1.0
        self.learnt = np.zeros(1, np.int64)

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        rules = (self.settings.period, self.settings.beta, self.settings.gamma)
        _run(self.bank.admit(steps), _Experts(self.weights, self.learnt, *rules), steps, answers)
        yield from ()


@compiled
def _run(models: Models, experts: _Experts, steps: Steps, answers: Answers) -> None:
    weights, scratch = experts.weights, np.empty(models.classes.shape[1])
    for step in range(len(steps.action)):
        features, row = features_of(steps, step), steps.row[step]
        if steps.action[step] == PREDICT:
            for expert in range(len(weights)):
                vote = classify(models, expert, features, scratch) if weights[expert] else NONE
                if vote != NONE:
                    answers.probabilities[row, vote] += weights[expert]
            answers.label[row] = normalise(answers.probabilities[row])
        elif steps.action[step] == LEARN:
            experts.learnt[0] += 1
            if experts.learnt[0] % experts.period == 0:
                _review(models, experts, features, steps.label[step])
            for expert in range(len(weights)):
                if weights[expert]:
                    learn(models, expert, features, steps.label[step], 1.0)


@compiled
def _review(models: Models, experts: _Experts, features: Features, label: int) -> None:
    weights, classes = experts.weights, models.classes.shape[1]
    votes, scratch, heaviest, lightest = np.zeros(classes), np.empty(classes), 0.0, len(weights) - 1
    for expert in range(len(weights)):
        vote = classify(models, expert, features, scratch) if weights[expert] else NONE
        if vote != NONE:
            weights[expert] *= 1.0 if vote == label else experts.beta
            votes[vote] += weights[expert]
        heaviest = max(heaviest, weights[expert])
    for expert in range(len(weights) - 1, -1, -1):
        weights[expert] /= heaviest
        if 0 < weights[expert] < experts.gamma:
            weights[expert] = 0.0
            clear(models, expert)
        if weights[expert] <= weights[lightest]:
            lightest = expert
    if normalise(votes) != label:
        weights[lightest] = 1.0
        clear(models, lightest)
