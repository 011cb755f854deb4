"""The last stack, which joins the concepts' mixture with every other opinion into the answer.

It learns from notes of what each part said when the record was predicted. So its weights know how
stale late labels make each part, which a concept's own stack cannot. The opinions overlap heavily,
and first-order steps would wander among them, so the weights follow a Kalman filter.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.learners.concepts import OWN_OPINIONS, SHARED_OPINIONS
from driftrecall.models.recall.learners.rates import RATE_OPINIONS
from driftrecall.models.recall.learners.registry import TREES
from driftrecall.models.recall.learners.stacking import softmax

# The opinions, which are the lines of a record's notes. Plain text has only those before FOREST.
MIXTURE, SHARED = 0, 1
FOREST = SHARED + SHARED_OPINIONS  # The stream's own.
RATES = FOREST + 1
FIRST_LEARNER = RATES + RATE_OPINIONS  # Each base learner, averaged over the concepts.
NOTES = FIRST_LEARNER + OWN_OPINIONS

_FIRST_VARIANCE = 0.01  # Of each weight. More lets the first few late labels mislead it.
_WANDERING = 3e-7  # Added to each weight's variance at each label. More chases the weather.
_SWAY_MEMORY = 0.999
# A forest that sways answers less than this moves them no more than noise does.
WORTH_HEEDING = 0.01
# The weights of the two forests when they come, and what is then left of the mixture's.
_TRUST_IN_TREES = 0.45, 0.35, 0.2


class Blend(NamedTuple):
    weights: Floats
    covariance: Floats
    # Nats by which the stream's forest, then the concepts', have lately moved answers.
    sway: Floats


def first_blend() -> Blend:
    weights = np.zeros(NOTES)
    weights[MIXTURE] = 1.0
    return Blend(weights, _FIRST_VARIANCE * np.eye(NOTES), np.ones(2))


def make_way_for_trees(blend: Blend) -> None:
    """Late labels would take thousands of records to show what trees are usually worth."""
    blend.weights[FOREST], blend.weights[FIRST_LEARNER + TREES], left = _TRUST_IN_TREES
    blend.weights[MIXTURE] *= left


def expect_little_of_trees(blend: Blend) -> None:
    blend.sway[:] = 0


@small_part
def weight_of_learner(blend: Blend, learner: int, in_concept: float) -> float:
    """It speaks both through the mixture and for itself."""
    return float(blend.weights[MIXTURE] * in_concept + blend.weights[FIRST_LEARNER + learner])


@part_of_loop
def blended(blend: Blend, notes: Singles, opinions: int, probabilities: Floats) -> None:
    for label in range(len(probabilities)):
        score = 0.0
        for opinion in range(opinions):
            score += blend.weights[opinion] * notes[opinion, label]
        probabilities[label] = score
    softmax(probabilities)


@part_of_loop
def train_blend(
    blend: Blend, notes: Singles, opinions: int, said: Floats, believed: Floats, spare: Floats
) -> None:
    """Moves what `blended` has `said` towards what is now `believed`. `spare` is working space."""
    weights, covariance, slopes, steps = blend.weights, blend.covariance, spare[0], spare[1]
    for opinion in range(opinions):
        slope = 0.0
        for label in range(len(said)):
            slope += (believed[label] - said[label]) * notes[opinion, label]
        slopes[opinion] = slope
    surprise = 1.0
    for one in range(opinions):
        step = 0.0
        for other in range(opinions):
            step += covariance[one, other] * slopes[other]
        steps[one], surprise = step, surprise + step * slopes[one]
    damping = 1 / surprise
    for one in range(opinions):
        weights[one] += steps[one] * damping
        line, step = covariance[one], steps[one]
        for other in range(opinions):
            line[other] -= step * steps[other] * damping
        covariance[one, one] += _WANDERING * int(covariance[one, one] < _FIRST_VARIANCE)


@part_on_demand
def note_sway(
    blend: Blend, notes: Singles, in_concept: float, truth: int, probabilities: Floats
) -> None:
    """How far the truth's probability would have moved without each kind of forest."""
    own = weight_of_learner(blend, TREES, in_concept)
    for kind, (opinion, weight) in enumerate(
        ((FOREST, blend.weights[FOREST]), (FIRST_LEARNER + TREES, own))
    ):
        odds, said = 0.0, notes[opinion]
        for label in range(len(probabilities)):
            odds += probabilities[label] * math.exp(weight * (said[truth] - said[label]))
        blend.sway[kind] += (1 - _SWAY_MEMORY) * (min(abs(math.log(odds)), 1.0) - blend.sway[kind])
