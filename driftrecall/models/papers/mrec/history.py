"""The context-concepts relation history (sections IV-C and IV-D.2).

It is Naive Bayes with the concepts as classes. Numeric context counts by its similarity to the
concept's mean context, exp(-d² / 2), where d is their Euclidean distance with each attribute
measured in its standard deviation within concepts.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.papers.naive_bayes.bank import Estimators, renumbered
from driftrecall.models.papers.naive_bayes.gaussian import estimates
from driftrecall.models.papers.naive_bayes.model import BINARY, Features
from driftrecall.models.steps import NONE

_FURTHEST = 1e4  # In standard deviations. Beyond it, all concepts are equally unlike.


class Spread(NamedTuple):
    records: float = 0.0
    mean: float = 0.0
    squares: float = 0.0

    def merged(self, other: "Spread") -> "Spread":
        records, gap = self.records + other.records, other.mean - self.mean
        share = other.records / records
        squares = self.squares + other.squares + self.records * share * gap**2
        return Spread(records, self.mean + gap * share, squares)


class Contexts(Struct):
    """The contexts that came with one concept, by slot."""

    records: float = 0.0
    counts: dict[int, float] = {}
    numbers: dict[int, Spread] = {}

    def train(self, seen: Estimators) -> None:
        """Add contexts that a Naive Bayes model has learnt as its first class."""
        self.records += float(seen.records[0])
        numbers = dict(
            zip(seen.numbers.tolist(), estimates(seen.moments)[:, :, 0].T.tolist(), strict=True)
        )
        for slot, count in zip(seen.slots.tolist(), seen.counts[:, 0].tolist(), strict=True):
            if slot in numbers:
                self.numbers[slot] = self.numbers.get(slot, Spread()).merged(Spread(*numbers[slot]))
            else:
                self.counts[slot] = self.counts.get(slot, 0.0) + count

    def after_eviction(self, kept: Ints) -> "Contexts":
        slots = [*self.counts, *self.numbers]
        new = dict(zip(slots, renumbered(np.array(slots, np.int64), kept).tolist(), strict=True))
        return Contexts(
            self.records,
            {new[slot]: count for slot, count in self.counts.items() if new[slot] != NONE},
            {new[slot]: spread for slot, spread in self.numbers.items() if new[slot] != NONE},
        )

    def typical(self, top: int) -> tuple[tuple[int, float], ...]:
        """The commonest values with their shares of the records, then the numbers' means."""
        shares = [(slot, n / self.records) for slot, n in Counter(self.counts).most_common(top)]
        return (*shares, *((slot, spread.mean) for slot, spread in self.numbers.items()))[:top]


def concept_probabilities(history: Sequence[Contexts], context: Features, fields: Ints) -> Floats:
    """h(m | c) for each concept. All zero if nothing in the context has been seen before."""
    records = np.array([contexts.records for contexts in history])
    known = {slot for contexts in history for slot in contexts.counts}
    values = Counter(fields[list(known)].tolist())
    values[BINARY] = 2
    evidence = []
    for slot, value in zip(context.slot.tolist(), context.value.tolist(), strict=True):
        if slot in known:
            counts = np.array([contexts.counts.get(slot, 0.0) for contexts in history])
            evidence.append(np.log((counts + 1) / (records + values[fields[slot]])))
        elif any(slot in contexts.numbers for contexts in history):
            spreads = [contexts.numbers.get(slot) for contexts in history]
            evidence.append(-(_distances(value, spreads) ** 2) / 2)
    if not evidence:
        return np.zeros(len(history))
    likelihood = np.where(records > 0, np.sum(evidence, axis=0), -np.inf)
    joint = records * np.exp(likelihood - likelihood.max())
    return np.asarray(joint / joint.sum())


def _distances(value: float, spreads: Sequence[Spread | None]) -> Floats:
    """From each concept's mean, or from the mean of all if it never had this attribute."""
    held = [spread for spread in spreads if spread]
    overall = reduce(Spread.merged, held)
    squares = max(sum(spread.squares for spread in held), 1e-4 * overall.squares)
    deviation = math.sqrt(squares / overall.records)
    if deviation == 0:
        return np.zeros(len(spreads))
    gaps = [abs(value - (spread or overall).mean) for spread in spreads]
    return np.array([min(gap / deviation, _FURTHEST) for gap in gaps])
