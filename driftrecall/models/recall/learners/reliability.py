"""How often a first label turns out to be wrong, and so what one says of its record's class.

The blend learns from first labels. If it took them all as true, it would learn to undo what
corrections have taught the other parts: to give fraud only the share that is reported in time.
"""

import numpy as np

from driftrecall.models.jit.arrays import Floats, resized
from driftrecall.models.jit.compiled import part_of_loop

# Fading counts of records by [class in the end, first label]. Empty until a label is corrected.
Reliability = Floats

_REMEMBERED = 500  # About so many records of each class count.


def no_corrections() -> Reliability:
    return np.zeros((0, 0))


def first_reliability(records_by_class: Floats) -> Reliability:
    return np.diag(np.minimum(records_by_class, _REMEMBERED))


def reliability_with_classes(counts: Reliability, classes: int) -> Reliability:
    return resized(counts, classes, classes) if len(counts) else counts


@part_of_loop
def count_record(counts: Reliability, first: int, final: int) -> None:
    """With two labels, it takes the place of a record that was counted as right."""
    if len(counts):
        counts[first, first] = max(counts[first, first] - int(first != final), 0.0)
        for label in range(len(counts)):
            counts[final, label] *= 1 - 1 / _REMEMBERED
        counts[final, first] += 1


@part_of_loop
def believe_label(counts: Reliability, first: int, expected: Floats, believed: Floats) -> None:
    """Each class's probability after a first label, by Bayes's rule from what was `expected`."""
    total = 0.0
    for label in range(len(believed)):
        believed[label] = int(label == first)
        if len(counts):
            believed[label] = (expected[label] + 1e-12) * _odds(counts, label, first)
        total += believed[label]
    for label in range(len(believed)):
        believed[label] /= total


@part_of_loop
def _odds(counts: Reliability, final: int, first: int) -> float:
    """At most 1: not even after a batch of swapped labels does one count against its own class."""
    if final == first or counts[final, first] == 0:
        return 1.0 if final == first else 0.0
    return min(_share(counts, final, first) / _share(counts, first, first), 1.0)


@part_of_loop
def _share(counts: Reliability, final: int, first: int) -> float:
    total = 1.0
    for count in counts[final]:
        total += count
    return float((counts[final, first] + int(final == first)) / total)
