"""Encodes a record as the rows that concepts read, and as a point for the nearest neighbours."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Fields, Ints, Keys, Singles
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.layout import (
    BIAS,
    CONJUNCTION_ROWS,
    KNOTS,
    MAX_COLUMNS,
    VOID,
    Layout,
    features_of,
    slot_of,
)
from driftrecall.models.recall.inputs.numbers import clip, locate, standard, standardise
from driftrecall.models.recall.inputs.sampling import scramble
from driftrecall.models.steps import CATEGORY, NONE, NUMBER, WORD, Steps

MAX_DIMENSIONS = 64  # Numbers that place a point. Each costs a pass over the neighbours.
MAX_SCALED = 32  # Columns that the plane reads.
NUMBER_EXTRAS = 4  # A number's inputs beside its nearer knot: the other knot, and three distances.
# Few and coarse, so that each of their cells is met often enough to be learnt.
CONJUNCTIONS = 16
_FIELDS_JOINED = 3
_BINS_JOINED = 4
RAW, PULL = 0, 1  # A vector as it came, and what `metric.pull` makes of it.
_WORDS_NORM = 4.0  # The length of a long text's vector, so that it takes no larger steps.
_LARGEST, _EXACT = 1e30, 2**24  # What single precision holds: at all, and as whole numbers.

# For each field of each conjunction: the draw that picks its column, and where its bins start.
_DRAWS = np.array([scramble(draw) for draw in range(CONJUNCTIONS * _FIELDS_JOINED)])

# Where each section of a record's inputs ends. Naive Bayes reads the first, the linear model the
# first two. The last holds the context's numbers, with their indexes in place of rows. `scaled`
# counts the columns up to the last that holds a number.
_SECTIONS = np.dtype(
    [(name, np.int64) for name in ("counted", "linear", "context", "end", "scaled")]
)


class Inputs(NamedTuple):
    """One line a record."""

    row: NDArray[np.uint32]
    value: Singles
    sections: Fields
    columns: Singles  # For trees: each number as it is, each category's code, and NaN for the rest.
    scaled: Singles  # The first columns again: each number standardised, and zero for the rest.
    vectors: Singles  # [record, RAW or PULL, space, dimension]. Only learning needs the pull.


class Point(NamedTuple):
    position: Singles  # Standardised numbers. A missing one sits at its centre.
    signature: Keys  # 128 bits, of which each category, tag and raised flag sets one.
    cells: Ints  # By column: a number's bin, a category's code, or 0.


def empty_inputs(records: int, width: int, columns: int, spaces: Sequence[int] = (0, 0)) -> Inputs:
    """`spaces` is their number and their dimensions."""
    shape = (records, width)
    return Inputs(
        np.zeros(shape, np.uint32),
        np.zeros(shape, np.float32),
        np.zeros(records, _SECTIONS),
        np.full((records, columns), np.nan, np.float32),
        np.zeros((records, min(columns, MAX_SCALED)), np.float32),
        np.zeros((records, 2, *spaces), np.float32),
    )


def widened(table: Singles, columns: int) -> Singles:
    """A new column was missing from the records before it."""
    wider = np.full((len(table), columns), np.nan, np.float32)
    wider[:, : table.shape[1]] = table
    return wider


def empty_point() -> Point:
    position = np.zeros(MAX_DIMENSIONS, np.float32)
    return Point(position, np.zeros(2, np.uint64), np.zeros(MAX_COLUMNS, np.int64))


@part_of_loop
def width_needed(entries: int, profiles: int) -> int:
    return 1 + CONJUNCTIONS + entries + NUMBER_EXTRAS * min(entries, profiles)


@small_part
def is_encoded(place: Any, value: float) -> bool:
    """A feature with no row yet is not, nor is a flag that is down."""
    return bool(place["row"] != VOID and (value != 0 or place["profile"] != NONE))


@part_of_loop
def encode(layout: Layout, steps: Steps, step: int, inputs: Inputs, point: Point) -> None:
    """Into the first line of `inputs`, leaving out what has no row yet."""
    inputs.sections[0]["scaled"] = 0
    if layout.used[0]["columns"]:
        _encode_features(layout, steps, step, inputs, point)
        _encode_columns(layout, steps, step, inputs)
    else:
        _encode_words(layout, steps, step, inputs)
    _encode_context(layout, steps, step, inputs)
    for space in range(steps.vectors.shape[1]):
        for at in range(steps.vectors.shape[2]):
            inputs.vectors[0, RAW, space, at] = steps.vectors[steps.row[step], space, at]
            inputs.vectors[0, PULL, space, at] = 0


@part_of_loop
def _encode_words(layout: Layout, steps: Steps, step: int, inputs: Inputs) -> None:
    """`_encode_features` in one pass, for a stream that has learnt nothing but words."""
    rows, values, places, slots, words = inputs.row[0], inputs.value[0], layout.place, steps.slot, 0
    for entry in features_of(steps, step):
        rows[np.uint64(words)] = row = places[np.uint64(slots[entry])]["row"]
        words += int(row != VOID)
    word_value = _word_value(words)
    for at in range(words):
        values[at] = word_value
    rows[words], values[words] = BIAS, 1.0
    inputs.sections[0]["counted"], inputs.sections[0]["linear"] = words, words + 1


@part_on_demand
def _encode_features(layout: Layout, steps: Steps, step: int, inputs: Inputs, point: Point) -> None:
    rows, values, used = inputs.row[0], inputs.value[0], layout.used[0]
    # In locals, or each write would have them fetched anew.
    places, slots, given, kinds = layout.place, steps.slot, steps.value, steps.kind
    counted = words = 0
    for entry in features_of(steps, step):
        slot = np.uint64(slots[entry])
        if is_encoded(places[slot], given[entry]):
            counted += 1
            words += int(kinds[slot] == WORD)
    word_value = _word_value(words)
    _clear(point, used["columns"])
    rows[counted], values[counted] = BIAS, 1.0
    at, linear = 0, counted + 1
    for entry in features_of(steps, step):
        slot, value = np.uint64(slots[entry]), given[entry]
        place = places[slot]
        if not is_encoded(place, value):
            continue
        if kinds[slot] == WORD:
            rows[np.uint64(at)], values[np.uint64(at)] = place["row"], word_value
            at += 1
            continue
        row, profile, cell = place["row"], int(place["profile"]), int(place["code"])
        if profile == NONE:
            rows[at], values[at] = row, 1.0 if value == 1 else _squashed(value)
            point.signature[(cell >> 6) & 1] |= np.uint64(1) << np.uint64(cell & 63)
            cell *= _BINS_JOINED
        else:
            # The two knots around the value share it, which makes the model piecewise linear.
            cell, share = locate(layout.numbers.edges[profile], value)
            upper = int(share > 0.5)
            rows[at], values[at] = row + cell + upper, max(share, 1 - share)
            rows[linear], values[linear] = row + cell + 1 - upper, min(share, 1 - share)
            distances = standardise(layout.numbers, profile, value)
            for offset in range(3):
                rows[linear + 1 + offset] = row + KNOTS + offset
                values[linear + 1 + offset] = distances[offset]
            linear += NUMBER_EXTRAS
            if profile < MAX_DIMENSIONS:
                point.position[profile] = distances[0]
        if place["column"] != NONE:
            point.cells[place["column"]] += cell
        at += 1
    if used["conjunctions"] != VOID:
        for conjunction in range(CONJUNCTIONS):
            rows[linear] = used["conjunctions"] + _conjunction(point, conjunction, used["columns"])
            values[linear] = 1.0
            linear += 1
    inputs.sections[0]["counted"], inputs.sections[0]["linear"] = counted, linear


@part_of_loop
def encode_context_alone(layout: Layout, steps: Steps, step: int, inputs: Inputs) -> None:
    inputs.sections[0]["counted"] = inputs.sections[0]["linear"] = 0
    _encode_context(layout, steps, step, inputs)


def holds_rows(inputs: Inputs) -> Any:
    """Which cells of `inputs.row` are rows: not indexes of numbers, and not past the end."""
    return np.arange(inputs.row.shape[1]) < inputs.sections["context"][:, None]


def renumbered(inputs: Inputs, rows: Ints) -> Inputs:
    return inputs._replace(row=np.where(holds_rows(inputs), rows, inputs.row).astype(np.uint32))


def standalone(inputs: Inputs) -> tuple[Ints, Inputs]:
    """The rows that the inputs use, after VOID, and the inputs as indexes into those."""
    width = inputs.sections["end"].max()
    inputs = Inputs(
        inputs.row[:, :width],
        inputs.value[:, :width].copy(),
        inputs.sections.copy(),
        inputs.columns,
        inputs.scaled,
        inputs.vectors,
    )
    used = inputs.row * holds_rows(inputs)
    present = np.zeros(used.max(initial=0) + 1, bool)
    present[0] = present[used] = True
    return np.flatnonzero(present), renumbered(inputs, (np.cumsum(present) - 1)[used])


@part_of_loop
def _encode_context(layout: Layout, steps: Steps, step: int, inputs: Inputs) -> None:
    """After the linear section of the first line."""
    sections = inputs.sections[0]
    at = sections["linear"]
    for numeric in (False, True):
        sections["context"] = at
        for entry in range(steps.split[step], steps.start[step + 1]):
            place = layout.place[steps.slot[entry]]
            if place["row"] == VOID or (steps.kind[steps.slot[entry]] == NUMBER) != numeric:
                continue
            if not numeric or place["profile"] != NONE:
                inputs.row[0, at] = place["profile"] if numeric else place["row"]
                inputs.value[0, at] = clip(steps.value[entry], _LARGEST)
                at += 1
    sections["end"] = at


@part_on_demand
def _encode_columns(layout: Layout, steps: Steps, step: int, inputs: Inputs) -> None:
    columns, scaled, sections = inputs.columns[0], inputs.scaled[0], inputs.sections[0]
    for column in range(layout.used[0]["columns"]):
        columns[column] = np.nan
    for column in range(MAX_SCALED):
        scaled[column] = 0
    for entry in features_of(steps, step):
        slot, value = slot_of(steps, entry), steps.value[entry]
        place = layout.place[slot]
        column = place["column"]
        if place["row"] == VOID or column == NONE:
            continue
        if steps.kind[slot] == CATEGORY:
            columns[column] = place["code"] % _EXACT
        elif steps.kind[slot] == NUMBER:
            columns[column] = clip(value, _LARGEST)
            if column < MAX_SCALED:
                sections["scaled"] = max(sections["scaled"], column + 1)
                if place["profile"] == NONE:
                    scaled[column] = clip(value, 1.0)
                else:
                    scaled[column] = standard(layout.numbers, int(place["profile"]), value)


@part_of_loop
def _clear(point: Point, columns: int) -> None:
    point.signature[0] = point.signature[1] = 0
    # All of them: the neighbours still read those that an eviction has freed.
    for dimension in range(MAX_DIMENSIONS):
        point.position[dimension] = 0
    for column in range(columns):
        point.cells[column] = 0


@small_part
def _word_value(words: int) -> float:
    return min(1.0, _WORDS_NORM / math.sqrt(max(words, 1)))


@part_of_loop
def _squashed(value: float) -> float:
    """For a number that has no profile to scale it."""
    return clip(math.copysign(math.log2(1 + abs(value)), value), 4.0)


@small_part
def _conjunction(point: Point, conjunction: int, columns: int) -> int:
    """A row for the coarse values of a few fields together, which lets a linear model see XOR."""
    cell = conjunction + 1
    for draw in _DRAWS[conjunction * _FIELDS_JOINED : (conjunction + 1) * _FIELDS_JOINED]:
        column, offset = (int(draw) * columns) >> 31, int(draw) % _BINS_JOINED
        cell = (cell * 1_000_003 + (int(point.cells[column]) + offset) // _BINS_JOINED) & 0x7FFFFFFF
    return scramble(cell) % CONJUNCTION_ROWS
