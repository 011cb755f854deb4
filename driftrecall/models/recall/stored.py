"""A concept outside the working set: only the rows that it uses, and what can be done with them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Floats, Ints, arrays_of
from driftrecall.models.recall.concepts import BY_ROW, INPUTS, Concepts, blank_concepts
from driftrecall.models.recall.layout import VOID
from driftrecall.models.recall.memory import reshaped_concepts

_MIN_USES = 2


class Stored(NamedTuple):
    rows: Ints  # Sorted.
    model: Concepts  # One lane, with one row for each of `rows`.

    @property
    def id(self) -> int:
        return int(self.model.about["id"][0])

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + sum(array.nbytes for array in arrays_of(self.model))


def take(concepts: Concepts, lane: int, rows: Ints | None = None) -> Stored:
    """A copy of one lane: these rows of it, or all that it uses."""
    if rows is None:
        rows = np.flatnonzero((concepts.squares[lane] > 0) | concepts.counts[lane].any(axis=1))
    return Stored(
        rows, _only(Concepts._make(array[lane : lane + 1] for array in arrays_of(concepts)), rows)
    )


def put(concepts: Concepts, lane: int, stored: Stored | None) -> None:
    """Replace one lane with a stored concept, or with nothing."""
    classes = concepts.counts.shape[2]
    rows, model = stored or Stored(np.zeros(0, np.int64), blank_concepts(1, 0, classes))
    model = reshaped_concepts(model, 1, len(rows), classes)
    for index, (array, source) in enumerate(
        zip(arrays_of(concepts), arrays_of(model), strict=True)
    ):
        if index < BY_ROW:
            array[lane] = 0
            array[lane, rows] = source[0]
        else:
            array[lane] = source[0]


def side_by_side(concepts: Sequence[Stored], rows: Ints, classes: int) -> Concepts:
    """The concepts as lanes that have only `rows`, so that the learner's loops can judge them."""
    lanes = blank_concepts(len(concepts), len(rows), classes)
    for lane, (own, model) in enumerate(concepts):
        # A concept that is older than a class has no column for it.
        at, known = own.searchsorted(rows), model.counts.shape[2]
        shared = np.flatnonzero(own.take(at, mode="clip") == rows) if len(own) else own
        at = at[shared]
        lanes.counts[lane, shared, :known] = model.counts[0].take(at, axis=0)
        lanes.weights[lane, shared, :known] = model.weights[0].take(at, axis=0)
        lanes.squares[lane, shared] = model.squares[0].take(at)
        lanes.totals[lane, :, :known] = model.totals[0]
        for array, source in zip(
            arrays_of(lanes)[BY_ROW + 1 :], arrays_of(model)[BY_ROW + 1 :], strict=True
        ):
            array[lane] = source[0]
    return lanes


def information_gain(counts: NDArray[Any]) -> Floats:
    """Each row's share of the mutual information between rows and classes."""
    joint = counts / max(counts.sum(), 1)
    by_chance = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
    ratio = np.divide(joint, by_chance, out=np.ones_like(joint), where=joint > 0)
    return np.asarray((joint * np.log(ratio)).sum(axis=1))


def select_features(stored: Stored, limit: int) -> Stored:
    """Shed the features that were seen once, and all but the `limit` of most information gain."""
    counts, squares = stored.model.counts[0], stored.model.squares[0]
    uses = counts.sum(axis=1)
    # The others are the context history, and rows that only the linear model reads.
    features = np.flatnonzero((uses > 0) & (squares > 0))
    gain = information_gain(counts[features])
    gain[uses[features] < _MIN_USES] = -1
    best = np.argsort(-gain, kind="stable")[:limit]
    keep = np.ones(len(uses), bool)
    keep[features] = False
    keep[features[best[uses[features[best]] >= _MIN_USES]]] = True
    selected = Stored(stored.rows[keep], _only(stored.model, np.flatnonzero(keep)))
    recount(selected.model)
    return selected


def renumber(stored: Stored, new_row: Ints) -> Stored:
    rows = new_row[stored.rows]
    model = _only(stored.model, np.flatnonzero(rows != VOID))
    recount(model)
    return Stored(rows[rows != VOID], model)


def recount(concepts: Concepts) -> None:
    """Bring Naive Bayes's totals into line with the rows that remain."""
    counted = concepts.counts * (concepts.squares > 0)[:, :, None]
    concepts.totals[:, INPUTS] = counted.sum(axis=1)
    concepts.about["rows_seen"] = counted.any(axis=2).sum(axis=1)


def merge_into(concepts: Concepts, lane: int, other: Stored) -> None:
    """Add counts, and average weights by how much each side has learnt about them."""
    rows, model = (
        other.rows,
        reshaped_concepts(other.model, 1, len(other.rows), concepts.counts.shape[2]),
    )
    own, theirs = concepts.squares[lane, rows], model.squares[0]
    share = np.divide(theirs, own + theirs, out=np.zeros_like(own), where=theirs > 0)
    concepts.weights[lane, rows] += share[:, None] * (
        model.weights[0] - concepts.weights[lane, rows]
    )
    concepts.squares[lane, rows] = np.maximum(own, theirs)
    concepts.counts[lane, rows] += model.counts[0]
    concepts.totals[lane] += model.totals[0]
    richer = model.context_seen[0] > concepts.context_seen[lane]
    concepts.context_sample[lane, richer] = model.context_sample[0, richer]
    concepts.context_seen[lane, richer] = model.context_seen[0, richer]
    for total in ("records", "judged", "correct", "recalls"):
        concepts.about[total][lane] += model.about[total][0]
    recount(Concepts._make(array[lane : lane + 1] for array in arrays_of(concepts)))


def _only(model: Concepts, rows: Ints) -> Concepts:
    by_row = [array.take(rows, axis=1) for array in arrays_of(model)[:BY_ROW]]
    return Concepts._make([*by_row, *(array.copy() for array in arrays_of(model)[BY_ROW:])])
