"""Gives one tree its shape: splits the most promising leaf until the tree is full.

An example's summary is its weight, and then the slopes of the loss for a few classes. A histogram
sums them for each bin of each column that is tried.
"""

from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Fields, Ints, Singles
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop, small_part, unchecked
from driftrecall.models.jit.references import by_reference
from driftrecall.models.jit.spans import span
from driftrecall.models.jit.vectors import WIDTH, add_line, subtract_line
from driftrecall.models.recall.learners.boosting.bins import Bins

L2 = 4.0  # Added to each node's weight, so that a few examples cannot make it sure.
_LEAST_WEIGHT = 0.5  # Of a leaf: two examples of which the forest knows nothing.

# A leaf's examples are `order[begin:end]`. Its best split passes the bins `first` to `last`.
_LEAF = np.dtype(
    [(name, np.int64) for name in ("begin", "end", "histogram", "which", "first", "last")]
    + [("gain", np.float64)]
)


class Seedbed(NamedTuple):
    """What one tree is grown from."""

    codes: Bytes  # [example, which of the columns that are tried]
    tried: Ints  # Columns.
    starts: Ints  # Where each one's bins begin in a histogram, and then its length.
    order: Ints  # The examples to use. Growing sorts them by leaf.
    summaries: Singles  # [example, WIDTH]
    classes: int  # Whose slopes a summary holds. The rest of it is zero.


def starts_of(bins: Bins, tried: Ints) -> Ints:
    return np.concatenate(([0], np.cumsum(bins.used[tried] + 1)))


def grow(nodes: Fields, bins: Bins, bed: Seedbed) -> None:
    """`nodes` come as leaves."""
    histograms = np.empty((len(nodes) // 2 + 1, bed.starts[-1], WIDTH), np.float32)
    leaves, sums = np.zeros(len(nodes), _LEAF), np.zeros((2, WIDTH), np.float32)
    unchecked(_grow)(nodes, bins, bed, histograms, leaves, bed.order.copy(), sums)


@compiled_in_place
def _grow(
    nodes: Fields,
    bins: Bins,
    bed: Seedbed,
    histograms: Singles,
    leaves: Fields,
    spare: Ints,
    sums: Singles,
) -> None:
    bins, bed = by_reference(bins), by_reference(bed)
    leaves[0]["end"], small, large = len(bed.order), 0, 0
    for used in range(1, len(nodes), 2):
        # Only the smaller child is counted. The larger has what is left of its parent's histogram.
        own, rest = histograms[leaves[small]["histogram"]], histograms[leaves[large]["histogram"]]
        _count(bed, leaves[small], own)
        for at in range(len(own) if small != large else 0):
            subtract_line(rest, at, own, at)
        for leaf in leaves[max(used - 2, 0) : used]:
            _find_split(bins, bed, histograms[leaf["histogram"]], leaf, sums)
        best = 0
        for node in range(used):
            best = node if leaves[node]["gain"] > leaves[best]["gain"] else best
        parent, failed, passed = leaves[best], leaves[used], leaves[used + 1]
        if parent["gain"] <= 0:
            return
        parent["gain"], middle = 0, _partition(bed, parent, spare)
        _set_test(nodes[best], used, bins, bed.tried[parent["which"]], parent)
        failed["begin"], failed["end"] = parent["begin"], middle
        passed["begin"], passed["end"] = middle, parent["end"]
        small = used + int(parent["end"] - middle < middle - parent["begin"])
        large = 2 * used + 1 - small
        leaves[small]["histogram"], leaves[large]["histogram"] = used // 2 + 1, parent["histogram"]


@part_of_loop
def _count(bed: Seedbed, leaf: Any, histogram: Singles) -> None:
    codes, summaries, starts = bed.codes, bed.summaries, bed.starts
    for bin in range(len(histogram)):
        for part in range(WIDTH):
            histogram[bin, part] = 0
    for at in span(leaf["begin"], leaf["end"]):
        example = np.uint64(bed.order[at])
        for which in range(codes.shape[1]):
            add_line(histogram, starts[which] + codes[example, which], summaries, example)


@part_of_loop
def _find_split(bins: Bins, bed: Seedbed, histogram: Singles, leaf: Any, sums: Singles) -> None:
    """`sums` is working space: for the whole leaf, and for the part of it that passes."""
    classes, least = bed.classes, np.float32(_LEAST_WEIGHT)
    for part in range(WIDTH):
        sums[0, part] = sums[1, part] = 0
    for bin in range(bed.starts[1]):
        add_line(sums, 0, histogram, bin)
    if sums[0, 0] < 2 * least:
        return
    unsplit = best = _worth(sums, classes)
    for which in range(len(bed.tried)):
        start, column = bed.starts[which], bed.tried[which]
        last, single = bins.used[column], bins.categorical[column]
        # Missing numbers fail every test, so they change sides when the bins are taken downwards.
        for downwards in range(1 + int(not single and histogram[start, 0] > least)):
            for step in range(1, last + 1):
                bin = last + 1 - step if downwards else step
                if single or step == 1:
                    for part in range(WIDTH):
                        sums[1, part] = 0
                if histogram[np.uint64(start + bin), 0] < 1e-4:  # Empty, but for rounding.
                    continue
                add_line(sums, 1, histogram, start + bin)
                if min(sums[1, 0], sums[0, 0] - sums[1, 0]) >= least:
                    worth = _worth(sums, classes)
                    if worth > best:
                        best, leaf["gain"], leaf["which"] = worth, worth - unsplit, which
                        leaf["first"] = bin if single or downwards else 1
                        leaf["last"] = last if downwards else bin


@small_part
def _worth(sums: Singles, classes: int) -> np.float32:
    """Twice what a Newton step on each side would take off the loss."""
    l2, inside, outside = np.float32(L2), np.float32(0), np.float32(0)
    for part in range(1, WIDTH):
        slope, rest = sums[1, part], sums[0, part] - sums[1, part]
        inside, outside = inside + slope * slope, outside + rest * rest
        if part == classes:
            break
    return np.float32(inside / (sums[1, 0] + l2) + outside / (sums[0, 0] - sums[1, 0] + l2))


@part_of_loop
def _partition(bed: Seedbed, leaf: Any, spare: Ints) -> int:
    """Move the examples that pass the leaf's split to its end. Returns where they begin."""
    order, which, first, last = bed.order, np.uint64(leaf["which"]), leaf["first"], leaf["last"]
    middle, passed = int(leaf["begin"]), 0
    for at in span(leaf["begin"], leaf["end"]):
        example = order[at]
        code = bed.codes[np.uint64(example), which]
        # Written to both sides, and kept on one: a branch here would be a coin toss.
        order[np.uint64(middle)] = spare[np.uint64(passed)] = example
        passes = int((first <= code) & (code <= last))
        middle, passed = middle + 1 - passes, passed + passes
    for at in range(passed):
        order[np.uint64(middle + at)] = spare[at]
    return middle


@part_of_loop
def _set_test(node: Any, child: int, bins: Bins, column: int, leaf: Any) -> None:
    """In raw values, which outlast the bins."""
    first, last = leaf["first"], leaf["last"]
    marks, endless = bins.marks[column], np.float32(np.inf)
    node["child"], node["column"] = child, column
    if bins.categorical[column]:
        node["low"] = node["high"] = marks[first - 1]
    else:
        node["low"] = np.nextafter(marks[first - 2], endless) if first > 1 else -endless
        node["high"] = marks[last - 1] if last < bins.used[column] else endless
