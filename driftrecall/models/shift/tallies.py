"""Counts each field twice over: whether it is there, and which cells its values fall in.

A number's cells lie between and on the octiles of its first values, so that skew, outliers and
ties do no harm. Categories, tags and words are hashed. A vector is folded into a few sums, each of
which is above or below its first mean.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.features.scanner import Rows
from driftrecall.models.features.slots import place_of
from driftrecall.models.jit.arrays import Bytes, Fields, Floats, Ints, Keys, Singles
from driftrecall.models.jit.compiled import compiled_in_place, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.jit.spans import span
from driftrecall.models.shift.histories import (
    BLOCK,
    LEAST_REFERENCE,
    RECENT,
    Histories,
    no_histories,
    start_anew,
)
from driftrecall.models.steps import CATEGORY, NONE, NUMBER, TAG, WORD

# Kinds of field, beside those of `steps`.
VECTOR = 4
DATE = 5  # Every day would be a category that takes over, so only its presence counts.

MISSING, PRESENT = 0, 1
MOST_FIELDS = 512

_EDGES = 7
_OCTILES = np.arange(1, _EDGES + 1)
_MARKS = 32  # A field's edges, the categories that own its cells, or a vector's means.
_LEAST_SAMPLE = 32  # Values from which edges or means are drawn.
_WORDS_READ = 16  # Of a text, evenly spaced.
_PROBES = 4
_OUTGROWN = 0.75  # The share of a reference beyond the outer edge, at which edges are drawn anew.
_MIX = np.uint64(0x9E3779B97F4A7C15)

CELLS = {
    NUMBER: 2 * _EDGES + 1,
    CATEGORY: _MARKS,
    TAG: _MARKS,
    WORD: 256,
    VECTOR: 2 * _MARKS,
    DATE: 0,
}

_FIELD = np.dtype(
    [
        ("kind", np.int64),
        ("record", np.int64),  # The latest that had it.
        ("sampled", np.int64),
        ("marked", np.int64),  # Whether its edges or means are drawn.
        ("rises", np.int64),  # Of a number that has never fallen, and otherwise NONE.
        ("last", np.float64),
    ]
)


class Tallies(NamedTuple):
    """One line a field."""

    key: Keys
    fields: Fields
    sample: Floats  # [field, value]: a number's values in this block.
    marks: Floats  # [field, mark]


def no_tallies() -> tuple[Tallies, Histories, Histories]:
    """With the histories of presence and of values."""
    lines = np.zeros(0, np.uint64), np.zeros(0, _FIELD), np.zeros((0, BLOCK)), np.zeros((0, _MARKS))
    return Tallies(*lines), no_histories(2), no_histories(2)


@compiled_in_place
def count_tokens(
    tallies: Tallies,
    table: NDArray[np.int32],
    presence: Bytes,
    values: Bytes,
    rows: Rows,
    record_rows: Ints,
    at: int,
    stop: int,
    token: int,
    first: int,
    is_full: bool,
) -> tuple[int, int, bool]:
    """Takes `record_rows[at:stop]`, which lie in one block, from `token` on.

    `first` is the number of the record at `record_rows[0]`. Returns the record and the token of a
    field that needs a line, or `stop` if all is done; and whether a field was passed over.
    """
    place, passed_over = (first + at) // BLOCK % RECENT, False
    while at < stop:
        token, end = max(token, rows.start[record_rows[at]]), rows.start[record_rows[at] + 1]
        line = 0
        while token < end:
            number = rows.tokens[np.uint64(token)]["field"]
            given, after = rows.fields[number], token + 1
            if given["kind"] == WORD:
                after = end if rows.tokens[end - 1]["field"] == number else after
                while after < end and rows.tokens[after]["field"] == number:
                    after += 1
            # Fields mostly come in the order in which they first came.
            if line >= len(tallies.key) or tallies.key[np.uint64(line)] != given["key"]:
                line = int(table[place_of(table, tallies.key, given["key"])])
            if line < 0:
                if not is_full:
                    return at, token, passed_over
                line, token, passed_over = 0, after, True
                continue
            own = np.uint64(line)
            field = tallies.fields[own]
            if field["record"] != first + at:
                field["record"] = first + at
                presence[own, np.uint64(place), PRESENT] += 1
            if field["kind"] == NUMBER:
                if field["sampled"] < BLOCK:
                    tallies.sample[own, np.uint64(field["sampled"])] = given["value"]
                    field["sampled"] += 1
            elif field["kind"] == WORD:
                for word in range(token, after, (after - token - 1) // _WORDS_READ + 1):
                    cell = rows.tokens[np.uint64(word)]["key"] * _MIX >> np.uint64(56)
                    _add_one(values[own, np.uint64(place)], cell)
            elif field["kind"] != DATE:
                cell = _category_cell(tallies.marks[own], rows.tokens[np.uint64(token)]["key"])
                _add_one(values[own, np.uint64(place)], cell)
            line, token = line + 1, after
        at, token = at + 1, 0
    return stop, 0, passed_over


@compiled_in_place
def count_vector(
    tallies: Tallies, presence: Bytes, values: Bytes, line: int, record: int, vector: Singles
) -> None:
    field, place = tallies.fields[line], record // BLOCK % RECENT
    presence[line, place, PRESENT] += 1
    field["sampled"] += 1
    for lane in range(min(len(vector), _MARKS)):
        folded, at = 0.0, lane
        while at < len(vector):
            folded, at = folded + np.float64(vector[at]), at + _MARKS
        if field["marked"]:
            values[line, place, 2 * lane + int(folded > tallies.marks[line, lane])] += 1
        else:
            tallies.marks[line, lane] += (folded - tallies.marks[line, lane]) / field["sampled"]


@compiled_in_place
def close_block(
    tallies: Tallies, presence: Bytes, values: Histories, size: int, block: int
) -> bool:
    """Completes the block's counts, and says whether any field is ready for `draw_marks`."""
    place, ready = block % RECENT, False
    for line in range(size):
        field = tallies.fields[line]
        presence[line, place, MISSING] = BLOCK - presence[line, place, PRESENT]
        if field["kind"] == NUMBER and field["marked"] and _outgrown(values, line):
            field["marked"], values.series[line]["strayed"] = 0, 1
        if not field["marked"]:
            ready |= field["sampled"] >= _LEAST_SAMPLE
        elif field["kind"] == NUMBER:
            _count_numbers(tallies, line, values.recent[line, place])
    return ready


def draw_marks(tallies: Tallies, values: Histories) -> None:
    """Counting starts from the next block. A vector's means are in place already."""
    fields = tallies.fields
    lines = np.flatnonzero((fields["marked"] == 0) & (fields["sampled"] >= _LEAST_SAMPLE))
    for line in lines[fields["kind"][lines] == NUMBER]:
        sample = np.sort(tallies.sample[line, : fields["sampled"][line]])
        tallies.marks[line, :_EDGES] = sample[_OCTILES * len(sample) // (_EDGES + 1)]
    fields["marked"][lines], fields["sampled"][lines] = 1, 0
    start_anew(values, lines, slice(None))


def drop_marks(tallies: Tallies, values: Histories) -> None:
    """Of the numbers and vectors that have shifted, which may have left their marks behind."""
    fields = tallies.fields
    lines = np.flatnonzero((values.series["distance"] > 0) & (fields["marked"] == 1))
    fields["marked"][lines] = fields["sampled"][lines] = 0
    start_anew(values, lines, slice(None))


@small_part
def _add_one(counts: Bytes, cell: np.uint64) -> None:
    counts[cell] += counts[cell] < 255


@small_part
def _category_cell(owners: Floats, key: np.uint64) -> np.uint64:
    """The first values get a cell each, so that a few never share one. Later ones do share."""
    mixed = key * _MIX
    home, name = mixed >> np.uint64(59), float(np.int64(mixed >> np.uint64(12)) + 1)
    for probe in span(0, _PROBES):
        cell = (home + np.uint64(probe)) % np.uint64(_MARKS)
        if owners[cell] == name:
            return cell
        if owners[cell] == 0:
            owners[cell] = name
            return cell
    return home


@part_on_demand
def _count_numbers(tallies: Tallies, line: int, counts: Bytes) -> None:
    field, edges = tallies.fields[line], tallies.marks[line]
    sample = tallies.sample[line, : field["sampled"]]
    field["sampled"] = 0
    for value in sample:
        if field["rises"] == NONE or value < field["last"]:
            field["rises"] = NONE
            break
        field["rises"] += value > field["last"]
        field["last"] = value
    # The first value is one rise. One more may be a change, and after that it is a counter.
    if field["rises"] > 2:
        return
    counted = 0
    for edge in range(_EDGES):
        below = up_to = 0
        for at in range(len(sample)):
            below += int(sample[at] < edges[edge])
            up_to += int(sample[at] <= edges[edge])
        below = max(below, counted)  # Edges may be equal.
        counts[2 * edge], counts[2 * edge + 1], counted = below - counted, up_to - below, up_to
    counts[2 * _EDGES] = len(sample) - counted


@small_part
def _outgrown(values: Histories, line: int) -> bool:
    totals, total = values.totals[line], 0.0
    for cell in range(2 * _EDGES + 1):
        total += totals[cell]
    beyond = totals[0] > _OUTGROWN * total or totals[2 * _EDGES] > _OUTGROWN * total
    return bool(beyond and values.series[line]["blocks"] >= LEAST_REFERENCE)
