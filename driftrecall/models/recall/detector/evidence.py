"""What the labels say of each lane: a belief that it holds now, and the case for a change to it.

The belief is a hidden Markov model's, and weighs predictions at once. Training is more careful. One
concept, the leader, learns. Each other lane has a CUSUM, a running sum that never falls below zero,
of its log-likelihood ratio to the leader. The challenger, a blank concept, has one to the mixture.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats, Ints, resized
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.steps import NONE

CHALLENGER = 0  # Its lane.

_LEAK = 0.002  # The chance, at each label, that another concept has come.
_LABEL_NOISE = 0.06  # Bounds what one label can prove.
_CHALLENGER_HANDICAP = 6.0  # The CUSUM at which it gets half of the vote.
_MOST_ALLOWANCE = 0.4  # A thorough change gives several times as much, and so is still found.
_SURE = 0.98  # With this much belief in the leader, asking the others would change little.


class Evidence(NamedTuple):
    belief: Floats  # By lane, as of the newest labelled record. The challenger has none.
    cusum: Floats  # By lane, in nats.
    allowance: Floats  # One value: the nats a label that a lane may gain by a passing swing.


def no_evidence(lanes: int) -> Evidence:
    return Evidence(np.zeros(lanes), np.zeros(lanes), np.zeros(1))


@part_of_loop
def likelihood(probabilities: Floats, truth: int) -> float:
    return float(_with_noise(probabilities[truth], len(probabilities)))


def log_likelihood(said: Floats, truths: Ints) -> float:
    """Of many records, with one line of probabilities each."""
    given = said[np.arange(len(said)), truths]
    return float(np.log(_with_noise(given, said.shape[1])).sum())


@small_part
def _with_noise(probability: Any, classes: int) -> Any:
    return (1 - _LABEL_NOISE) * probability + _LABEL_NOISE / classes


@part_of_loop
def weigh_label(
    evidence: Evidence, about: Fields, leader: int, joined: Floats, truth: int, worth: float
) -> float:
    """Update the belief and the CUSUMs. Returns the mixture's likelihood.

    `worth` is the share of an independent label's evidence that this one carries.
    """
    belief, cusum, allowance = evidence.belief, evidence.cusum, evidence.allowance[0]
    leading, mixture, members = likelihood(joined[leader], truth), 0.0, 0
    for lane in range(len(belief)):
        if about[lane]["id"] != NONE:
            own = likelihood(joined[lane], truth)
            belief[lane] *= own
            mixture += belief[lane]
            members += 1
            cusum[lane] = max(cusum[lane] + worth * (math.log(own / leading) - allowance), 0.0)
    for lane in range(len(belief)):
        if about[lane]["id"] != NONE:
            belief[lane] = (1 - _LEAK) * belief[lane] / mixture + _LEAK / members
    ratio = worth * (math.log(likelihood(joined[CHALLENGER], truth) / mixture) - allowance)
    cusum[CHALLENGER] = max(cusum[CHALLENGER] + ratio, 0.0)
    return mixture


@part_of_loop
def is_unopposed(evidence: Evidence, leader: int) -> bool:
    unopposed = evidence.belief[leader] > _SURE
    for cusum in evidence.cusum:
        unopposed = unopposed and cusum == 0
    return bool(unopposed)


@part_of_loop
def challenger_share(evidence: Evidence) -> float:
    cusum = evidence.cusum[CHALLENGER]
    return 1 / (1 + math.exp(_CHALLENGER_HANDICAP - cusum)) if cusum > 0 else 0.0


@part_of_loop
def lean(belief: Floats, shares: Floats, how_far: float) -> None:
    for lane in range(len(belief)):
        belief[lane] += how_far * (shares[lane] - belief[lane])


@small_part
def drop_case(evidence: Evidence, lane: int) -> None:
    evidence.cusum[lane] = 0


@small_part
def drop_cases(evidence: Evidence) -> None:
    for lane in range(len(evidence.cusum)):
        evidence.cusum[lane] = 0


def enter_late(evidence: Evidence, lane: int, gain: float, even_at: float) -> None:
    """As if the lane, which would have gained so much, had been in the mixture all along."""
    belief, cusum, _ = evidence
    cusum[lane], cusum[CHALLENGER] = gain, max(cusum[CHALLENGER] - gain, 0.0)
    share = 1 / (1 + math.exp(even_at - gain))
    belief *= 1 - share
    belief[lane] = share


def allow_for_swings(evidence: Evidence, steadiness: float) -> None:
    evidence.allowance[0] = _MOST_ALLOWANCE * (1 - steadiness)


def withdraw(evidence: Evidence, lane: int, leader: int) -> None:
    if lane != leader:
        evidence.belief[leader] += evidence.belief[lane]
    evidence.belief[lane] = evidence.cusum[lane] = 0


def believe_only(evidence: Evidence, lane: int) -> None:
    evidence.belief[:] = 0
    evidence.belief[lane] = 1


def evidence_with_lanes(evidence: Evidence, lanes: int) -> Evidence:
    belief, cusum = resized(evidence.belief, lanes), resized(evidence.cusum, lanes)
    return evidence._replace(belief=belief, cusum=cusum)
