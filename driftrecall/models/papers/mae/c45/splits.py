"""Chooses a node's test: the best gain ratio among the attributes of at least average gain."""

import math

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.c45.columns import MIN_CASES, Attributes
from driftrecall.models.papers.mae.chunk import MAX_CHUNK
from driftrecall.models.steps import CATEGORY, NONE, NUMBER

EPSILON = 1e-6  # Sums of fractional cases that are this close are equal.
_NEARLY_AVERAGE = 1e-3
_NO_TEST = -1.0  # In place of a gain.
# Cases are whole unless values are missing, so most logarithms can be looked up.
_WHOLE_BITS = np.array([n * math.log2(n or 1) for n in range(MAX_CHUNK + 1)])


@compiled
def best_test(
    attributes: Attributes, entries: Fields, by_row: Fields, classes: Floats
) -> tuple[int, float]:
    """The attribute, or NONE, and a number's cut.

    `entries` are the node's own, `by_row` holds its cases, and `classes` their weight by class.
    """
    count = len(attributes.kind)
    gains, ratios, cuts = np.empty(count), np.empty(count), np.empty(count)
    tried = np.empty(count, np.int64)
    known, bag = np.empty(len(classes)), np.empty(len(classes))
    total = 0.0
    for weight in classes:
        total += weight
    tests, averaged, gain_sum, stop = 0, 0, 0.0, 0
    while stop < len(entries):
        start, attribute = stop, entries[stop]["attribute"]
        while stop < len(entries) and entries[stop]["attribute"] == attribute:
            stop += 1
        kind, cut = attributes.kind[attribute], 0.0
        valued = kind in (NUMBER, CATEGORY)
        constant = valued and entries[start]["value"] == entries[stop - 1]["value"]
        if constant or stop - start < MIN_CASES:
            continue
        column = entries[start:stop]
        for label in range(len(classes)):
            known[label], bag[label] = 0.0 if valued else classes[label], 0.0
        if valued:
            for entry in column:
                known[by_row[entry["row"]]["label"]] += by_row[entry["row"]]["weight"]
        if kind == NUMBER:
            gain, split_info, cut = _best_cut(column, by_row, known, bag, total)
        else:
            gain, split_info = _by_value(column, by_row, known, bag, total)
        if gain != _NO_TEST:
            tried[tests], cuts[tests] = attribute, cut
            gains[tests], ratios[tests] = gain, gain / split_info
            tests += 1
            if attributes.averaged[attribute]:
                averaged, gain_sum = averaged + 1, gain_sum + gain
    best, best_ratio, best_cut = NONE, 0.0, 0.0
    for test in range(tests if averaged else 0):
        enough = gains[test] >= gain_sum / averaged - _NEARLY_AVERAGE
        if enough and ratios[test] > best_ratio + EPSILON:
            best, best_ratio, best_cut = tried[test], ratios[test], cuts[test]
    return best, best_cut


@compiled
def _best_cut(
    column: Fields, by_row: Fields, known: Floats, below: Floats, total: float
) -> tuple[float, float, float]:
    """A number's gain, less the cost of choosing among its cuts; the split information; the cut."""
    size, before = _information(known)
    least = min(max(0.1 * size / len(known), MIN_CASES), 25.0) - EPSILON
    cuts, best, best_gain, best_low, low = 0, 0, 0.0, 0.0, 0.0
    for at in range(len(column) - 1):
        case = by_row[column[at]["row"]]
        below[case["label"]] += case["weight"]
        low += case["weight"]
        if column[at]["value"] < column[at + 1]["value"] and least <= low <= size - least:
            cuts += 1
            after = _bits(low) + _bits(size - low)
            for label in range(len(known)):
                after -= _bits(below[label]) + _bits(known[label] - below[label])
            if before - after > best_gain + EPSILON * total:
                best, best_gain, best_low = at, before - after, low
    gain = (best_gain - math.log2(max(cuts, 1))) / total
    if gain <= EPSILON:
        return _NO_TEST, 0.0, 0.0
    split_info = _bits(total) - _bits(best_low) - _bits(size - best_low) - _bits(total - size)
    under, over = column[best]["value"], column[best + 1]["value"]
    middle = under / 2 + over / 2
    return gain, split_info / total, middle if under <= middle < over else under


@compiled
def _by_value(
    column: Fields, by_row: Fields, known: Floats, bag: Floats, total: float
) -> tuple[float, float]:
    """The gain and split information of one branch a value, and one for a word's absence."""
    size, gain = _information(known)
    split_info, large = _bits(total) - _bits(total - size), 0
    for at in range(len(column)):
        case = by_row[column[at]["row"]]
        bag[case["label"]] += case["weight"]
        if at + 1 == len(column) or column[at]["value"] != column[at + 1]["value"]:
            size, after = _information(bag)
            gain, split_info = gain - after, split_info - _bits(size)
            large += size >= MIN_CASES - EPSILON
            for label in range(len(bag)):
                known[label] -= bag[label]
                bag[label] = 0.0
    size, after = _information(known)
    if large + (size >= MIN_CASES - EPSILON) < 2:
        return _NO_TEST, 0.0
    return max(gain - after, 0.0) / total, (split_info - _bits(size)) / total


@compiled
def _information(classes: Floats) -> tuple[float, float]:
    """The weight of some cases, and that weight times their entropy."""
    size, parts = 0.0, 0.0
    for label in range(len(classes)):
        size, parts = size + classes[label], parts + _bits(classes[label])
    return size, _bits(size) - parts


@compiled
def _bits(weight: float) -> float:
    whole = int(weight)
    if whole == weight:
        return float(_WHOLE_BITS[whole])
    return weight * math.log2(weight) if weight > EPSILON else 0.0
