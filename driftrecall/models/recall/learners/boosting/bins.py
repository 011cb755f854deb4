"""Puts each column's values into a few bins, between which a tree may split."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Flags, Ints, Singles
from driftrecall.models.jit.compiled import compiled_in_place, unchecked

_BINS = 32  # Each refit draws them anew, so a forest has far more thresholds than this.


class Bins(NamedTuple):
    """Bin 0 holds what is missing or rare. Bin `b + 1` holds mark `b`, or the numbers up to it."""

    marks: Singles  # [column, mark]
    used: Ints  # [column]: how many of its marks count.
    categorical: Flags


def find_bins(sample: Singles, categorical: Flags) -> Bins:
    """The commonest categories, or evenly spaced numbers, in a `sample` of [column, example]."""
    ordered = np.sort(sample)
    is_new = ~np.isnan(ordered)
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    distinct, values = is_new.sum(axis=1), np.append(ordered[is_new], np.float32(0))
    starts = np.cumsum(distinct) - distinct
    # By distinct values, or a number that is mostly zero would have no bins for the rest.
    ranks = np.arange(1, _BINS + 1) * np.maximum(distinct, _BINS)[:, None] // _BINS - 1
    marks = values.take(starts[:, None] + ranks, mode="clip")
    for column in np.flatnonzero(categorical & (distinct > _BINS)):
        own = ordered[column, is_new[column]]
        counts = np.diff(ordered[column].searchsorted(own, "right"), prepend=0)
        marks[column] = own[np.argsort(-counts, kind="stable")[:_BINS]]
    return Bins(marks, np.minimum(distinct, _BINS), categorical)


def binned(table: Singles, bins: Bins) -> Bytes:
    codes = np.zeros(table.shape, np.uint8)
    unchecked(_fill_codes)(table, bins, codes)
    return codes


@compiled_in_place
def _fill_codes(table: Singles, bins: Bins, codes: Bytes) -> None:
    """Each mark is compared with all examples, which the processor does many at a time."""
    for column in range(len(table)):
        for mark in range(bins.used[column]):
            if bins.categorical[column]:
                category = bins.marks[column, mark]
                for at in range(table.shape[1]):
                    codes[column, at] += (mark + 1) * int(table[column, at] == category)
            else:
                below = bins.marks[column, mark - 1] if mark else np.float32(-np.inf)
                for at in range(table.shape[1]):
                    codes[column, at] += int(table[column, at] > below)
