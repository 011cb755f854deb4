"""How often a first label turns out to be wrong, and so what one says of its record's class.

The blend learns from first labels. If it took them all as true, it would learn to undo what
corrections have taught the other parts: to give fraud only the share that is reported in time.
"""

import numpy as np

from driftrecall.models.jit.arrays import Floats, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.learners.notes import KEY, REST
from driftrecall.models.recall.learners.shortlists import (
    PLACES,
    Shortlists,
    make_place,
    no_shortlists,
    place_of,
    shortlists_with_classes,
)
from driftrecall.models.steps import NONE

# For each class in the end, fading counts of its records' first labels.
Reliability = Shortlists

_REMEMBERED = 500  # About so many records of each class count.


def no_corrections() -> Reliability:
    return no_shortlists()


@small_part
def has_corrections(reliability: Reliability) -> bool:
    return len(reliability.counts) > 0


def first_reliability(records_by_class: Floats) -> Reliability:
    labels = np.arange(len(records_by_class))
    reliability, places = shortlists_with_classes(no_shortlists(), len(labels)), labels % PLACES
    reliability.counts[labels, places] = np.minimum(records_by_class, _REMEMBERED)
    reliability.shifts[labels, places] = labels - places
    return reliability


def reliability_with_classes(reliability: Reliability, classes: int) -> Reliability:
    if not has_corrections(reliability):
        return reliability
    return shortlists_with_classes(reliability, classes)


@part_on_demand
def count_record(reliability: Reliability, first: int, final: int) -> None:
    """Only if it `has_corrections`. With two labels, it replaces a record that counted as right."""
    counts, shifts = reliability.counts, reliability.shifts
    own = place_of(shifts[first], first)
    if first != final and own != NONE:
        counts[first, own] = max(counts[first, own] - 1, 0.0)
    for place in range(counts.shape[1]):
        counts[final, place] *= 1 - 1 / _REMEMBERED
    place = make_place(shifts[final], counts[final], first)
    counts[final, place] += 1


@part_of_loop
def believe_label(
    reliability: Reliability, notes: Singles, given: int, expected: Floats, believed: Floats
) -> None:
    """Each probability after a first label, by Bayes's rule from what was `expected`.

    These go by the columns of the record's notes, and so does the label, which is `given`.
    """
    for column in range(len(believed)):
        believed[column] = int(column == given)
    if has_corrections(reliability) and given != REST:
        _doubt(reliability, notes, given, expected, believed)


@part_on_demand
def _doubt(
    reliability: Reliability, notes: Singles, given: int, expected: Floats, believed: Floats
) -> None:
    total, key = 0.0, notes[KEY]
    for column in range(len(believed)):
        if column != REST:
            odds = _odds(reliability, column + int(key[column]), given + int(key[given]))
            believed[column] = (expected[column] + 1e-12) * odds
        total += believed[column]
    for column in range(len(believed)):
        believed[column] /= total


@part_of_loop
def _odds(reliability: Reliability, final: int, first: int) -> float:
    """At most 1: not even after a batch of swapped labels does one count against its own class."""
    if final == first or _count(reliability, final, first) == 0:
        return 1.0 if final == first else 0.0
    return min(_share(reliability, final, first) / _share(reliability, first, first), 1.0)


@part_of_loop
def _share(reliability: Reliability, final: int, first: int) -> float:
    total = 1.0
    for count in reliability.counts[final]:
        total += count
    return (_count(reliability, final, first) + int(final == first)) / total


@part_of_loop
def _count(reliability: Reliability, final: int, first: int) -> float:
    place = place_of(reliability.shifts[final], first)
    return 0.0 if place == NONE else float(reliability.counts[final, place])
