"""Gives each feature its rows in the concepts' arrays.

A word, a tag or a category has one row. So has a number while it has only been 0 or 1, since it is
then a flag. Any other number gets a profile and a block of rows.
"""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import (
    Bytes,
    Fields,
    Flags,
    Ints,
    Keys,
    arrays_of,
    compacted,
    resized,
)
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.jit.spans import span
from driftrecall.models.recall.inputs.numbers import BINS, Numbers, no_numbers, observe
from driftrecall.models.steps import CATEGORY, NONE, NUMBER, WORD, Steps

VOID, BIAS = 0, 1  # Rows. VOID stays zero: it stands for a feature that has no row.
KNOTS = BINS + 1
NUMBER_ROWS = KNOTS + 3  # The knots between bins, then the three values of `standardise`.
CONJUNCTION_ROWS = 4096  # Their cells are hashed into these, so that their number is bounded.

# Limits that bound the time and the memory which one record can take.
MAX_ENTRIES = 4096  # Features read from one record.
MAX_PROFILES = 1024
MAX_COLUMNS = 128  # Fields that take part in trees and conjunctions.
MAX_CONTEXT_NUMBERS = 16
# Earlier there is too little data to learn from conjunctions, and small streams stay small.
_LABELS_BEFORE_CONJUNCTIONS = 256

_PLACE = np.dtype(
    [
        ("row", np.int32),
        ("profile", np.int16),  # For a number in the context, its index among those.
        ("column", np.int16),
        ("code", np.int32),  # Tells the values of table fields apart, whatever is evicted.
        ("in_context", np.int32),
    ]
)
_USED = np.dtype(
    [
        (name, np.int64)
        for name in ("rows", "profiles", "columns", "codes", "conjunctions", "context_numbers")
    ]
)


class Layout(NamedTuple):
    place: Fields  # One a slot.
    used: Fields  # One line. `conjunctions` is their first row, or VOID while there are none.
    columns: Keys  # The field of each column.
    kinds: Bytes  # Of each column.
    numbers: Numbers


def empty_layout() -> Layout:
    used = np.zeros(1, _USED)
    used["rows"] = BIAS + 1
    columns, kinds = np.zeros(MAX_COLUMNS, np.uint64), np.zeros(MAX_COLUMNS, np.uint8)
    return Layout(np.zeros(0, _PLACE), used, columns, kinds, no_numbers())


@part_of_loop
def features_of(steps: Steps, step: int) -> range:
    return span(steps.start[step], min(steps.split[step], steps.start[step] + MAX_ENTRIES))


@part_of_loop
def slot_of(steps: Steps, entry: int) -> np.uint64:
    return np.uint64(steps.slot[entry])


@part_of_loop
def room_needed(layout: Layout, steps: Steps, step: int, labels: int) -> tuple[int, int]:
    """The rows and the profiles that are enough to admit this step."""
    used = layout.used[0]
    rows, profiles, split = used["rows"], used["profiles"], np.uint64(steps.split[step])
    for entry in span(steps.start[step], steps.start[step + 1]):
        slot = slot_of(steps, entry)
        place = layout.place[slot]
        if steps.kind[slot] == NUMBER and entry < split and profiles < MAX_PROFILES:
            plain = place["row"] == VOID or place["profile"] == NONE
            if plain and not _is_flag(steps.value[entry]):
                rows, profiles = rows + NUMBER_ROWS, profiles + 1
        rows += int(place["row"] == VOID)
    return rows + CONJUNCTION_ROWS * int(_conjunctions_due(layout, labels)), profiles


@part_of_loop
def admit(layout: Layout, steps: Steps, step: int, labels: int) -> bool:
    """Give rows to what is new in a labelled record. Returns whether anything was."""
    used = layout.used[0]
    before = used["rows"]
    if _conjunctions_due(layout, labels):
        used["conjunctions"] = used["rows"]
        used["rows"] += CONJUNCTION_ROWS
    for entry in features_of(steps, step):
        slot, value = slot_of(steps, entry), steps.value[entry]
        place = layout.place[slot]
        was_flag = place["row"] != VOID
        if not was_flag:
            _give_row(layout, slot)
            if steps.kind[slot] != WORD:
                place["code"] = used["codes"] = (used["codes"] + 1) & 0x7FFFFFFF
                place["column"] = _column(layout, steps.field[slot], steps.kind[slot])
        needs_profile = steps.kind[slot] == NUMBER and place["profile"] == NONE
        if needs_profile and not _is_flag(value) and used["profiles"] < MAX_PROFILES:
            place["row"], place["profile"] = used["rows"], used["profiles"]
            used["rows"] += NUMBER_ROWS
            used["profiles"] += 1
            if was_flag:
                observe(layout.numbers, int(place["profile"]), 0.0)
    for entry in range(steps.split[step], steps.start[step + 1]):
        slot = slot_of(steps, entry)
        place = layout.place[slot]
        if place["row"] == VOID:
            _give_row(layout, slot)
            place["in_context"] = 1
            if steps.kind[slot] == NUMBER and used["context_numbers"] < MAX_CONTEXT_NUMBERS:
                place["profile"] = used["context_numbers"]
                used["context_numbers"] += 1
    return bool(used["rows"] > before)


@part_of_loop
def observe_numbers(layout: Layout, steps: Steps, step: int) -> None:
    if layout.used[0]["profiles"]:
        for entry in features_of(steps, step):
            profile = layout.place[slot_of(steps, entry)]["profile"]
            if profile != NONE:
                observe(layout.numbers, int(profile), steps.value[entry])


def layout_with_profiles(layout: Layout, profiles: int) -> Layout:
    if profiles <= len(layout.numbers.profile):
        return layout
    numbers = Numbers._make(resized(array, profiles) for array in arrays_of(layout.numbers))
    return layout._replace(numbers=numbers)


def has_words(layout: Layout) -> bool:
    place = layout.place
    return bool(((place["row"] != VOID) & (place["code"] == 0) & (place["in_context"] == 0)).any())


def categorical_columns(layout: Layout, count: int) -> Flags:
    return np.asarray(layout.kinds[:count] == CATEGORY)


def slots_of_rows(layout: Layout) -> Ints:
    """The slot that each row belongs to, or NONE."""
    slots = np.full(layout.used["rows"][0], NONE)
    placed = np.flatnonzero(layout.place["row"])
    slots[layout.place["row"][placed]] = placed
    numbers = _profiled(layout.place)
    slots[layout.place["row"][numbers, None] + np.arange(NUMBER_ROWS)] = numbers[:, None]
    return slots


def keep_slots(layout: Layout, kept: Ints) -> tuple[Layout, Ints, Ints]:
    """The layout after an eviction, with the rows and the profiles that stay."""
    used = layout.used[0]
    stays = np.isin(slots_of_rows(layout), kept)
    stays[: BIAS + 1] = True
    if used["conjunctions"]:
        stays[used["conjunctions"] :][:CONJUNCTION_ROWS] = True
    new_row = np.cumsum(stays) - 1
    place = compacted(layout.place, kept)
    place["row"] = new_row[place["row"]]
    profiled = _profiled(place)
    profiles = np.sort(place["profile"][profiled]).astype(np.int64)
    place["profile"][profiled] = np.searchsorted(profiles, place["profile"][profiled])
    used["rows"], used["profiles"] = stays.sum(), len(profiles)
    used["conjunctions"] = new_row[used["conjunctions"]]
    numbers = Numbers._make(compacted(array, profiles) for array in layout.numbers)
    return layout._replace(place=place, numbers=numbers), np.flatnonzero(stays), profiles


def _profiled(place: Fields) -> Ints:
    has_profile = (place["row"] != VOID) & (place["profile"] != NONE)
    return np.flatnonzero(has_profile & (place["in_context"] == 0))


@part_of_loop
def _is_flag(value: float) -> bool:
    return value == 0.0 or value == 1.0


@part_of_loop
def _conjunctions_due(layout: Layout, labels: int) -> bool:
    used = layout.used[0]
    wanted = labels >= _LABELS_BEFORE_CONJUNCTIONS and used["columns"] > 1
    return bool(wanted and used["conjunctions"] == VOID)


@part_of_loop
def _give_row(layout: Layout, slot: np.uint64) -> None:
    place, used = layout.place[slot], layout.used[0]
    place["row"], place["profile"], place["column"] = used["rows"], NONE, NONE
    used["rows"] += 1


@part_on_demand
def _column(layout: Layout, field: np.uint64, kind: int) -> int:
    used = layout.used[0]
    for column in range(used["columns"]):
        if layout.columns[column] == field:
            return column
    if used["columns"] == MAX_COLUMNS:
        return NONE
    layout.columns[used["columns"]], layout.kinds[used["columns"]] = field, kind
    used["columns"] += 1
    return int(used["columns"] - 1)
