"""A concept out of its lane: only the rows that it uses, and what can be done with them."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Flags, Floats, Ints
from driftrecall.models.recall.inputs.layout import VOID
from driftrecall.models.recall.learners.bayes import recount
from driftrecall.models.recall.learners.concepts import (
    Concepts,
    arrays_in,
    blank_concepts,
    mapped,
    reshaped,
    sizes_of,
    with_pairs,
)
from driftrecall.models.recall.learners.linear import share_in_merge
from driftrecall.models.recall.learners.pair_lists import (
    EMPTY_LIST,
    PairList,
    listed,
    merged,
    moved,
    pooled,
    with_list,
)
from driftrecall.models.recall.learners.pairs import END, has_pairs
from driftrecall.models.recall.learners.registry import LEARNERS
from driftrecall.models.recall.learners.sizes import Sizes

_MIN_USES = 2  # Most features of a text are seen once, and are unlikely to come again.


class Counts(NamedTuple):
    """How often rows came with classes, less the zeros."""

    row: Ints  # An index into the concept's `rows`.
    label: Ints
    times: Floats


class Stored(NamedTuple):
    rows: Ints  # Sorted.
    model: Concepts  # One lane, with one row for each of `rows`.
    pairs: PairList  # The model's, which has no pool of its own.

    @property
    def id(self) -> int:
        return int(self.model.about["id"][0])

    @property
    def classes(self) -> int:
        return sizes_of(self.model).classes

    @property
    def uses(self) -> Floats:
        """How often each row came."""
        paired = np.bincount(self.pairs["row"], self.pairs["count"], len(self.rows))
        return np.asarray(self.model.models.bayes.counts[0].sum(axis=1) + paired, float)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in chain((self.rows, self.pairs), *arrays_in(self.model)))

    def counts(self, chosen: Flags) -> Counts:
        """Of some of its rows."""
        dense, pairs = self.model.models.bayes.counts[0], self.pairs
        cells = np.flatnonzero((dense > 0) & chosen[:, None])
        rows, labels = np.divmod(cells, dense.shape[1])
        pairs = pairs.compress((pairs["count"] > 0) & chosen[pairs["row"]])
        return Counts(
            np.concatenate((rows, pairs["row"])),
            np.concatenate((labels, pairs["label"])),
            np.concatenate((dense.take(cells), pairs["count"]), dtype=float),
        )


def take(concepts: Concepts, lane: int, rows: Ints | None = None) -> Stored:
    """A copy of one lane: these rows of it, or all that it uses."""
    pairs = concepts.models.pairs
    if rows is None:
        used = np.zeros(sizes_of(concepts).rows, bool)
        if has_pairs(pairs):
            used |= pairs.newest[lane] != END
        for array in arrays_in(concepts)[0]:
            used[np.flatnonzero(array[lane] != 0) // math.prod(array.shape[2:])] = True
        rows = np.flatnonzero(used)
    return Stored(rows, _only(concepts, rows, lane), listed(pairs, lane, rows))


def put(concepts: Concepts, lane: int, stored: Stored | None) -> Concepts:
    """Replace one lane with a stored concept, or with nothing. The pairs may get a new pool."""
    by_row, rest = arrays = arrays_in(concepts)
    for array in by_row:
        array[lane] = 0
    blank = blank_concepts(sizes_of(concepts)._replace(lanes=1, rows=0))
    for array, source in zip(rest, arrays_in(blank)[1], strict=True):
        array[lane] = source[0]
    if stored:
        _copy(stored.model, np.arange(len(stored.rows)), arrays, lane, stored.rows)
    pairs = _in_lane(stored) if stored else EMPTY_LIST
    return with_pairs(concepts, with_list(concepts.models.pairs, lane, pairs))


def copy_lane(concepts: Concepts, source: int, lane: int) -> Concepts:
    """The pairs may get a new pool."""
    for array in chain(*arrays_in(concepts)):
        array[lane] = array[source]
    pairs = concepts.models.pairs
    return with_pairs(concepts, with_list(pairs, lane, listed(pairs, source)))


def side_by_side(concepts: Sequence[Stored], rows: Ints, classes: int) -> Concepts:
    """The concepts as lanes that have only `rows`, so that the learner's loops can judge them."""
    largest = Sizes._make(map(max, zip(*[sizes_of(each.model) for each in concepts], strict=True)))
    lanes = blank_concepts(largest._replace(lanes=len(concepts), rows=len(rows), classes=classes))
    arrays, lists = arrays_in(lanes), []
    for lane, (own, model, pairs) in enumerate(concepts):
        at = own.searchsorted(rows)
        shared = np.flatnonzero(own.take(at, mode="clip") == rows) if len(own) else own
        _copy(model, at[shared], arrays, lane, shared)
        lists.append(moved(pairs, at[shared], shared))
    return with_pairs(lanes, pooled(lists, sizes_of(lanes)))


def information_gain(counts: Counts, rows: int) -> Floats:
    """Each row's share of the mutual information between rows and classes."""
    row, label, times = counts
    total = times.sum()
    by_chance = np.bincount(row, times)[row] * np.bincount(label, times)[label]
    gains = times / total * np.log(times * total / by_chance)
    return np.asarray(np.bincount(row, gains, rows), float)


def select_features(stored: Stored, limit: int) -> Stored:
    """Shed the features that were seen once, and all but the `limit` of most information gain."""
    uses, seen = stored.uses, stored.model.models.bayes.seen[0]
    # The others are the context history, and rows that only the linear model reads.
    features = np.flatnonzero((uses > 0) & seen)
    gain = information_gain(stored.counts(seen), len(uses))[features]
    gain[uses[features] < _MIN_USES] = -1
    best = np.argsort(-gain, kind="stable")[:limit]
    keep = np.ones(len(uses), bool)
    keep[features] = False
    keep[features[best[uses[features[best]] >= _MIN_USES]]] = True
    return _reduced(stored, keep)


def renumber(stored: Stored, new_row: Ints) -> Stored:
    rows = new_row[stored.rows]
    return _reduced(stored._replace(rows=rows), rows != VOID)


def merge_into(concepts: Concepts, lane: int, other: Stored) -> Concepts:
    """The pairs may get a new pool."""
    sizes, models = sizes_of(concepts), concepts.models
    model = reshaped(other.model, sizes._replace(lanes=1, rows=len(other.rows)))
    shares = np.zeros(sizes.rows, np.float32)
    shares[other.rows] = share_in_merge(models.linear, lane, model.models.linear, other.rows)
    pairs = merged(listed(models.pairs, lane), _in_lane(other), shares)
    for learner, own, theirs in zip(LEARNERS.values(), models[:-1], model.models[:-1], strict=True):
        learner.merge(own, lane, theirs, other.rows)
    recount(models.bayes, lane, pairs)
    richer = model.context_seen[0] > concepts.context_seen[lane]
    concepts.context_sample[lane, richer] = model.context_sample[0, richer]
    concepts.context_seen[lane, richer] = model.context_seen[0, richer]
    for total in ("records", "judged", "correct", "recalls"):
        concepts.about[total][lane] += model.about[total][0]
    return with_pairs(concepts, with_list(models.pairs, lane, pairs))


def _in_lane(stored: Stored) -> PairList:
    """Its pairs, under the rows' own numbers."""
    pairs = stored.pairs.copy()
    pairs["row"] = stored.rows[pairs["row"]]
    return pairs


def _reduced(stored: Stored, keep: Flags) -> Stored:
    kept = np.flatnonzero(keep)
    model, pairs = _only(stored.model, kept), moved(stored.pairs, kept, np.arange(len(kept)))
    recount(model.models.bayes, 0, pairs)
    return Stored(stored.rows[kept], model, pairs)


def _only(concepts: Concepts, rows: Ints, lane: int = 0) -> Concepts:
    own = slice(lane, lane + 1)
    return mapped(concepts, lambda each: each[own].take(rows, 1), lambda each: each[own].copy())


def _copy(
    model: Concepts, rows: Ints, arrays: tuple[list[Any], list[Any]], lane: int, places: Ints
) -> None:
    """Into one lane of `arrays`, which may have grown since: by a class, for instance."""
    by_row, rest = arrays_in(model)
    for target, source in zip(arrays[0], by_row, strict=True):
        target[lane, places, *map(slice, source.shape[2:])] = source[0].take(rows, axis=0)
    for target, source in zip(arrays[1], rest, strict=True):
        if source.size:
            target[lane, *map(slice, source.shape[1:])] = source[0]
