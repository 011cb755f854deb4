"""Puts each column's values into a few bins, between which a tree may split."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Flags, Ints, Singles
from driftrecall.models.jit.compiled import compiled_in_place

_BINS = 32  # Each refit draws them anew, so a forest has far more thresholds than this.


class Bins(NamedTuple):
    """Bin 0 holds what is missing or rare. Bin `b + 1` holds mark `b`, or the numbers up to it."""

    marks: Singles  # [column, mark]
    used: Ints  # [column]: its marks.
    categorical: Flags


def find_bins(sample: Singles, categorical: Flags) -> Bins:
    """The commonest categories, or evenly spaced numbers, in a `sample` of [column, example]."""
    ordered = np.sort(sample)
    is_new = ~np.isnan(ordered)
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    bins = Bins(np.zeros((len(sample), _BINS), np.float32), is_new.sum(axis=1), categorical)
    for column, distinct in enumerate(bins.used.tolist()):
        values = ordered[column, is_new[column]]
        if distinct > _BINS and categorical[column]:
            counts = np.diff(ordered[column].searchsorted(values, "right"), prepend=0)
            values = values[np.argsort(-counts, kind="stable")[:_BINS]]
        elif distinct > _BINS:
            # By distinct values, or a number that is mostly zero would have no bins for the rest.
            values = values[np.arange(1, _BINS + 1) * distinct // _BINS - 1]
        bins.marks[column, : len(values)], bins.used[column] = values, len(values)
    return bins


def binned(table: Singles, bins: Bins) -> Bytes:
    codes = np.zeros(table.shape, np.uint8)
    _fill_codes(table, bins, codes)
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
