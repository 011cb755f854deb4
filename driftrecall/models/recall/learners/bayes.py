"""Multinomial Naive Bayes over words, tags, categories and the bins of numbers.

It also counts the values of the context, which only the context history reads.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Flags, Floats, Ints
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.inputs.layout import VOID
from driftrecall.models.recall.learners.pair_lists import PairList
from driftrecall.models.recall.learners.pairs import (
    CHUNK,
    DENSE,
    END,
    Pairs,
    find_pair,
    has_pairs,
    meet,
)
from driftrecall.models.recall.learners.sizes import Sizes

BY_ROW = 2
FIRST_WEIGHT = 0.7  # With the linear model's it is over 1, since each is timid while young.

_RECORDS, _INPUTS = 0, 1  # The lines of `totals`.
_SMOOTHING = 0.25  # Less than Laplace's 1, which drowns a young concept's few counts.
_LOG_COUNTS = np.log1p(np.arange(4096) / _SMOOTHING).astype(np.float32)
_MOST_LISTED = np.uint32(len(_LOG_COUNTS) - 1)
_HUGE = 2.0**900  # Times any count, it is still finite.
_LOG_HUGE = math.log(_HUGE)


class Bayes(NamedTuple):
    counts: NDArray[np.uint32]  # [lane, row, class], for the first classes. The rest are `pairs`.
    seen: Flags  # [lane, row]: the features among the rows that it has counted.
    totals: Floats  # [lane, _RECORDS or _INPUTS, class]
    rows_seen: Ints  # [lane]


def blank(sizes: Sizes) -> Bayes:
    lanes, rows, classes = sizes[:3]
    return Bayes(
        np.zeros((lanes, rows, min(classes, DENSE)), np.uint32),
        np.zeros((lanes, rows), np.bool_),
        np.zeros((lanes, 2, classes)),
        np.zeros(lanes, np.int64),
    )


@part_of_loop
def appraise(own: int, models: Any, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    bayes, evidence = models.bayes, scores[own]
    counts, rows = bayes.counts[lane], inputs.row[line, : inputs.sections[line]["counted"]]
    known, records = _known(bayes, lane, rows), bayes.totals[lane, _RECORDS]
    # Two classes in a pass, since each sum waits for its own last addition.
    for one in range(0, counts.shape[1], 2):
        other = min(one + 1, counts.shape[1] - 1)
        total, other_total = math.log(records[one] + 1), math.log(records[other] + 1)
        if max(records[one], records[other]) < len(_LOG_COUNTS):
            for at in range(len(rows)):
                total += _LOG_COUNTS[min(counts[rows[at], one], _MOST_LISTED)]
                other_total += _LOG_COUNTS[min(counts[rows[at], other], _MOST_LISTED)]
        else:
            total += _sum_of_logs(counts, rows, one)
            other_total += _sum_of_logs(counts, rows, other)
        evidence[one], evidence[other] = total, other_total
    if has_pairs(models.pairs):
        _appraise_pairs(models, lane, rows, evidence)
    inputs_seen = log_total = -1.0
    for label in range(len(evidence)):
        # A young concept has met few of many classes, and the others are all alike.
        if bayes.totals[lane, _INPUTS, label] != inputs_seen:
            inputs_seen = bayes.totals[lane, _INPUTS, label]
            log_total = _log_total(bayes, lane, label)
        evidence[label] -= known * log_total
        # Features are not independent, and the root of their number undoes most of the excess.
        evidence[label] /= math.sqrt(known + 1)


@part_of_loop
def train(
    own: int, models: Any, lane: int, inputs: Inputs, line: int, truth: int, scores: Floats
) -> None:
    bayes, rows, sections = models.bayes, inputs.row[line], inputs.sections[line]
    counts, seen, counted, new = bayes.counts[lane], bayes.seen[lane], 0, 0
    for at in range(sections["counted"]):
        if rows[at] != VOID:
            if truth < DENSE:
                counts[rows[at], truth] += 1
            else:
                _add(models, lane, rows[at], truth, 1)
            counted, new = counted + 1, new + int(not seen[rows[at]])
            seen[rows[at]] = True
    bayes.totals[lane, _RECORDS, truth] += 1
    bayes.totals[lane, _INPUTS, truth] += counted
    bayes.rows_seen[lane] += new
    for at in range(sections["linear"], sections["context"]):
        if rows[at] != VOID:
            _add(models, lane, rows[at], truth, 1)


@part_of_loop
def retract(models: Any, lane: int, inputs: Inputs, wrong: int) -> None:
    """Take a record back. A count may have been shed since, or its number's bin have moved."""
    totals, rows, sections = models.bayes.totals[lane], inputs.row[0], inputs.sections[0]
    for at in range(sections["context"]):
        is_feature = at < sections["counted"]
        if (is_feature or at >= sections["linear"]) and _count(models, lane, rows[at], wrong) > 0:
            _add(models, lane, rows[at], wrong, -1)
            totals[_INPUTS, wrong] -= int(is_feature)
    totals[_RECORDS, wrong] = max(totals[_RECORDS, wrong] - 1, 0)


@part_of_loop
def erase(own: int, models: Any, lane: int, inputs: Inputs, line: int) -> None:
    bayes = models.bayes
    counts, seen = bayes.counts[lane], bayes.seen[lane]
    # With the few classes innermost, the compiler would call `memset` for each row.
    for label in range(counts.shape[1]):
        for row in inputs.row[line, : inputs.sections[line]["context"]]:
            counts[row, label], seen[row] = 0, False
    for label in range(bayes.totals.shape[2]):
        bayes.totals[lane, _RECORDS, label] = bayes.totals[lane, _INPUTS, label] = 0
    bayes.rows_seen[lane] = 0


@part_of_loop
def explain(
    own: int, models: Any, lane: int, inputs: Inputs, rivals: tuple[int, int], odds: Floats
) -> None:
    bayes, (chosen, other) = models.bayes, rivals
    rows = inputs.row[0, : inputs.sections[0]["counted"]]
    scale = math.sqrt(_known(bayes, lane, rows) + 1)
    imbalance = _log_total(bayes, lane, chosen) - _log_total(bayes, lane, other)
    for at in range(len(rows)):
        if bayes.seen[lane, rows[at]]:
            lead = _log_count(_count(models, lane, rows[at], chosen))
            lead -= _log_count(_count(models, lane, rows[at], other))
            odds[own, at] = (lead - imbalance) / scale


def records_by_class(bayes: Bayes, lane: int) -> Floats:
    return np.asarray(bayes.totals[lane, _RECORDS])


def merge(bayes: Bayes, lane: int, other: Bayes, rows: Ints) -> None:
    """`recount` must follow, once the pairs are merged too."""
    bayes.counts[lane, rows] += other.counts[0]
    bayes.seen[lane, rows] |= other.seen[0]
    bayes.totals[lane] += other.totals[0]


def recount(bayes: Bayes, lane: int, pairs: PairList) -> None:
    """Bring a lane's totals into line with the rows and the pairs that remain."""
    seen, inputs = bayes.seen[lane], bayes.totals[lane, _INPUTS]
    counted, paired = bayes.counts[lane] * seen[:, None], pairs["count"] * seen[pairs["row"]]
    inputs[:] = np.bincount(pairs["label"], paired, len(inputs))
    inputs[:DENSE] = counted.sum(axis=0)
    in_use = counted.any(axis=1)
    in_use[pairs["row"][paired > 0]] = True
    bayes.rows_seen[lane] = np.count_nonzero(in_use)


@part_on_demand
def _appraise_pairs(models: Any, lane: int, rows: NDArray[np.uint32], evidence: Floats) -> None:
    newest, older, chunks = models.pairs.newest[lane], models.pairs.older, models.pairs.chunks
    records = models.bayes.totals[lane, _RECORDS]
    for label in range(DENSE, len(evidence)):
        evidence[label] = math.log(records[label] + 1) if records[label] else 0.0
    for at in range(len(rows)):
        chunk = newest[rows[at]]
        while chunk != END:
            for place in range(CHUNK):
                pair = chunks[chunk, place]
                evidence[pair["label"]] += _log_count(pair["count"])
            chunk = older[chunk]


@part_of_loop
def _count(models: Any, lane: int, row: int, label: int) -> Any:
    if label < DENSE:
        return models.bayes.counts[lane, row, label]
    return models.pairs.chunks[find_pair(models.pairs, lane, row, label)]["count"]


@part_of_loop
def _add(models: Any, lane: int, row: int, label: int, more: int) -> None:
    if label < DENSE:
        models.bayes.counts[lane, row, label] += np.int64(more)
    else:
        _add_to_pair(models.pairs, lane, np.int64(row), label, more)


@part_on_demand
def _add_to_pair(pairs: Pairs, lane: int, row: Any, label: int, more: int) -> None:
    pairs.chunks[meet(pairs, lane, row, label)]["count"] += np.int64(more)


@part_of_loop
def _known(bayes: Bayes, lane: int, rows: NDArray[np.uint32]) -> int:
    """A row that this concept has never seen is left out: it would only favour the rarest class."""
    seen, known = bayes.seen[lane], 0
    for at in range(len(rows)):
        known += int(seen[rows[at]])
    return known


@part_of_loop
def _sum_of_logs(counts: NDArray[np.uint32], rows: NDArray[np.uint32], label: int) -> float:
    """Of `_log_count`. The counts that are too large for its table share one logarithm."""
    total, product = 0.0, 1.0
    for at in range(len(rows)):
        count = counts[rows[at], label]
        # A branch would be a coin toss, and a count of zero changes neither total nor product.
        large = count * np.uint32(count > _MOST_LISTED)
        total, product = total + _LOG_COUNTS[count - large], product * (1 + large / _SMOOTHING)
        if product > _HUGE:
            total, product = total + _LOG_HUGE, product / _HUGE
    return total + math.log(product)


@part_of_loop
def _log_count(count: int) -> float:
    return _LOG_COUNTS[count] if count < len(_LOG_COUNTS) else math.log1p(count / _SMOOTHING)


@part_of_loop
def _log_total(bayes: Bayes, lane: int, label: int) -> float:
    """What `_log_count` is measured against: their difference is log P(row | class)."""
    return math.log(bayes.totals[lane, _INPUTS, label] / _SMOOTHING + bayes.rows_seen[lane] + 1)
