"""`ozaboost`: online boosting whose worst member ADWIN resets, as MOA's OzaBoostAdwin has it."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.detectors.adwin import (
    error_rate,
    new_adwins,
    reset_adwin,
    update_adwin,
)
from driftrecall.models.papers.naive_bayes.model import (
    Features,
    Models,
    classify,
    clear,
    features_of,
    learn,
    normalise,
)
from driftrecall.models.papers.naive_bayes.strategy import FIRST, BankStrategy
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps
from driftrecall.models.strategy import Dialogue, Event, Settings, State


class OzaBoostSettings(Settings, frozen=True, kw_only=True):
    members: Annotated[int, Meta(ge=1, le=256)] = 10
    delta: Annotated[float, Meta(gt=0, lt=1)] = 0.002
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 1


class _Members(NamedTuple):
    scores: Floats  # [member, wrong]: the weight of the records that it got right, and wrong.
    detectors: Fields
    learnt: Floats  # One number.
    delta: float


class OzaBoostAdwin(BankStrategy[OzaBoostSettings]):
    """Each member learns a record a Poisson number of times, more if those before it were wrong."""

    settings_type = OzaBoostSettings
    arrays = ("scores", "detectors", "learnt")

    def __init__(self, settings: OzaBoostSettings) -> None:
        super().__init__(settings, settings.members)
        self.scores = np.zeros((settings.members, 2))
        self.detectors = new_adwins(settings.members)
        self.learnt = np.zeros(1)
        self._random = np.random.Generator(np.random.SFC64(settings.seed))

    def run(self, steps: Steps, answers: Answers, events: list[Event]) -> Dialogue[None]:
        members = _Members(self.scores, self.detectors, self.learnt, self.settings.delta)
        _run(self.bank.admit(steps), members, self._random, steps, answers)
        yield from ()

    def state(self) -> State:
        return super().state() | {"random": self._random.bit_generator.state}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._random.bit_generator.state = state["random"]


@compiled
def _run(
    models: Models, members: _Members, random: np.random.Generator, steps: Steps, answers: Answers
) -> None:
    scratch = np.empty(models.classes.shape[1])
    for step in range(len(steps.action)):
        features, label, row = features_of(steps, step), steps.label[step], steps.row[step]
        if steps.action[step] == PREDICT:
            answers.label[row] = _vote(models, members.scores, features, answers.probabilities[row])
        elif steps.action[step] == LEARN:
            members.learnt[0] += 1
            emphasis, worsened, worst, worst_rate = 1.0, False, FIRST, 0.0
            for member in range(len(members.scores)):
                score, detector = members.scores[member], members.detectors[member]
                times = float(random.poisson(emphasis))
                # A new member takes its first record for certain, so that it can vote.
                if times or detector["time"] == 0:
                    learn(models, member, features, label, max(times, 1.0))
                wrong = classify(models, member, features, scratch) != label
                score[int(wrong)] += emphasis
                emphasis *= members.learnt[0] / (2 * score[int(wrong)])
                before = error_rate(detector)
                if update_adwin(detector, wrong, members.delta) and error_rate(detector) > before:
                    worsened = True
                if error_rate(detector) > worst_rate:
                    worst, worst_rate = member, error_rate(detector)
            if worsened:
                clear(models, worst)
                reset_adwin(members.detectors[worst])
                members.scores[worst, 0] = members.scores[worst, 1] = 0.0


@compiled
def _vote(models: Models, scores: Floats, features: Features, votes: Floats) -> int:
    """The members vote in order, until one is no better than chance or has never been wrong.

    If that is the first of them, the first that has a model answers alone.
    """
    own = np.empty(models.classes.shape[1])
    for member in range(len(scores)):
        right, wrong = scores[member, 0], scores[member, 1]
        if not 0 < wrong < right:
            break
        classify(models, member, features, own)
        for label in range(len(own)):
            votes[label] += math.log(right / wrong) * own[label]
    best = normalise(votes)
    for member in range(len(scores)):
        if best == NONE:
            best = classify(models, member, features, votes)
    return best
