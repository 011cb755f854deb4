"""MDSM's recalling mechanism: which stored classifiers are to vote, judged on the newest chunk."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Flags, Floats, Ints


class Validation(NamedTuple):
    """How the stored classifiers did. They are in order of age, so the chunk's own is the last."""

    truth: Ints  # [record]
    predicted: Ints  # [classifier, record]
    belief: Floats  # [classifier, record]: the probability that it gave the true class.
    voted: Flags  # [classifier]: whether it was in the ensemble during the chunk.

    @property
    def correct(self) -> Flags:
        return np.asarray(self.predicted == self.truth)


# Gives at most k classifiers, the most useful first, each with the weight of its vote.
Recall = Callable[[Validation, int], dict[int, float]]


def mdsq(validation: Validation, k: int) -> dict[int, float]:
    """Margin distance minimisation, the ensemble pruning that MAE recalls by."""
    return dict.fromkeys(_least_margin_distance(validation.correct, k), 1.0)


def mdsq_and_newest(validation: Validation, k: int) -> dict[int, float]:
    """As in the authors' library: the new classifier is always in, and pruning picks the rest."""
    older = validation.correct[:-1]
    return dict.fromkeys([len(older), *_least_margin_distance(older, k - 1)], 1.0)


def _least_margin_distance(correct: Flags, k: int) -> list[int]:
    """Greedily bring the ensemble's margin on every record close to a small positive target.

    With signatures c of +1 and -1 and their sum S over those chosen, step u adds the c with the
    least |(S + c) / u - p|^2, where p = 2 sqrt(2u) / T. Every c has the same length, so that is
    the c with the least c.S - u p sum(c): whole numbers but for one product, so ties are exact.
    """
    signatures = np.where(correct, 1.0, -1.0)
    margins, total = signatures.sum(axis=1), np.zeros(signatures.shape[1])
    chosen: list[int] = []
    for u in range(1, min(k, len(signatures)) + 1):
        target = 2 * math.sqrt(2 * u) / len(signatures)
        distance = np.einsum("cr,r->c", signatures, total) - u * target * margins
        distance[chosen] = np.inf
        chosen.append(int(distance.argmin()))
        total += signatures[chosen[-1]]
    return chosen
