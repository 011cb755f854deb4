"""The latest labelled records, and how many of them are held back from training."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import (
    Fields,
    Ints,
    Singles,
    arrays_of,
    copied_into,
    grown,
    one_line,
    resized,
    ring_size,
)
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.recall.inputs.encoding import (
    Inputs,
    empty_inputs,
    holds_rows,
    renumbered,
)
from driftrecall.models.recall.learners.concepts import SHARED_OPINIONS
from driftrecall.models.steps import NONE

RECENT = 128  # Records kept, and so the longest that a change can stay undecided.
_CLASSES_AT_A_TIME = 64

_OUTCOME = np.dtype(
    [(name, np.int64) for name in ("label", "record", "predicted")]
    + [("log_likelihood", np.float64)]
)


class Labelled(NamedTuple):
    """Records as they looked when their labels came."""

    inputs: Inputs
    shared: Singles  # [record, opinion, class], with room for more classes.
    outcome: Fields  # What the leader predicted, and the mixture's log-likelihood.


class Recent(NamedTuple):
    ring: Labelled  # Label number `n` is in line `n % RECENT`.
    tally: Fields  # `labels` so far, the last `held` of which have trained no concept yet.


def no_recent() -> Recent:
    shared = np.zeros((0, SHARED_OPINIONS, 0), np.float32)
    ring = Labelled(empty_inputs(0, 0, 0), shared, np.zeros(0, _OUTCOME))
    return Recent(ring, one_line(labels=0, held=0))


@small_part
def line_of(recent: Recent, age: int) -> int:
    """The newest record's age is 1."""
    return int((recent.tally[0]["labels"] - age) % RECENT)


@part_of_loop
def note_outcome(recent: Recent, truth: int, record: int, predicted: int, mixture: float) -> None:
    """Of the record that `hold` is about to be given."""
    outcome = recent.ring.outcome[line_of(recent, 0)]
    outcome["label"], outcome["record"], outcome["predicted"] = truth, record, predicted
    outcome["log_likelihood"] = math.log(mixture)


@part_of_loop
def hold(recent: Recent, inputs: Inputs, shared: Singles) -> None:
    ring, line = recent.ring, line_of(recent, 0)
    ring.inputs.sections[line] = inputs.sections[0]
    _copy(inputs.row[0], ring.inputs.row[line], inputs.sections[0]["end"])
    _copy(inputs.value[0], ring.inputs.value[line], inputs.sections[0]["end"])
    _copy(inputs.columns[0], ring.inputs.columns[line], ring.inputs.columns.shape[1])
    # A column that is new with this record has no room yet.
    width = ring.inputs.scaled.shape[1]
    ring.inputs.sections[line]["scaled"] = min(inputs.sections[0]["scaled"], width)
    _copy(inputs.scaled[0], ring.inputs.scaled[line], width)
    for space in range(inputs.vectors.shape[2]):
        for part in range(2):
            vector = inputs.vectors[0, part, space]
            _copy(vector, ring.inputs.vectors[line, part, space], len(vector))
    for opinion in range(shared.shape[0]):
        for label in range(shared.shape[1]):
            ring.shared[line, opinion, label] = shared[opinion, label]
    recent.tally[0]["labels"] += 1
    recent.tally[0]["held"] += 1


@part_of_loop
def relabel_recent(recent: Recent, record: int, label: int) -> bool:
    """Returns whether the record is still held."""
    for age in range(1, min(recent.tally[0]["labels"], RECENT) + 1):
        outcome = recent.ring.outcome[line_of(recent, age)]
        if outcome["record"] == record:
            outcome["label"] = label
            return bool(age <= recent.tally[0]["held"])
    return False


@small_part
def let_go(recent: Recent) -> None:
    recent.tally[0]["held"] = 0


@small_part
def can_hold(recent: Recent, width: int) -> bool:
    lines, room = recent.ring.inputs.row.shape
    return bool(width <= room and min(recent.tally[0]["labels"], RECENT - 1) < lines)


def latest(recent: Recent, count: int) -> Labelled:
    """A copy, oldest first."""
    labels, (inputs, shared, outcome) = int(recent.tally[0]["labels"]), recent.ring
    lines = np.arange(labels - count, labels) % RECENT
    chosen = Inputs._make(array[lines] for array in arrays_of(inputs))
    return Labelled(chosen, shared[lines], outcome[lines])


def first_record(recent: Recent, count: int) -> int:
    """The earliest record among the last `count` labels, or NONE."""
    if not count:
        return NONE
    labels = int(recent.tally[0]["labels"])
    return int(recent.ring.outcome["record"][np.arange(labels - count, labels) % RECENT].min())


def recent_with_room(recent: Recent, width: int, columns: int) -> Recent:
    (inputs, shared, outcome), tally = recent
    lines = min(ring_size(len(outcome), int(tally[0]["labels"])), RECENT)
    width = grown(inputs.row.shape[1], width)
    if (lines, width, columns) == (*inputs.row.shape, inputs.columns.shape[1]):
        return recent
    inputs = copied_into(empty_inputs(lines, width, columns, inputs.vectors.shape[2:]), inputs)
    return Recent(Labelled(inputs, resized(shared, lines), resized(outcome, lines)), tally)


def recent_with_classes(recent: Recent, classes: int) -> Recent:
    # This is the largest array by class, so with many it grows for several at a time.
    room = classes + (-classes % _CLASSES_AT_A_TIME if classes > _CLASSES_AT_A_TIME else 0)
    shared = resized(recent.ring.shared, *recent.ring.shared.shape[:2], room)
    return recent._replace(ring=recent.ring._replace(shared=shared))


def recent_with_spaces(recent: Recent, spaces: int, dimensions: int) -> Recent:
    inputs = recent.ring.inputs
    vectors = resized(inputs.vectors, len(inputs.row), 2, spaces, dimensions)
    return recent._replace(ring=recent.ring._replace(inputs=inputs._replace(vectors=vectors)))


def renumber_recent(recent: Recent, new_row: Ints) -> None:
    inputs = recent.ring.inputs
    inputs.row[:] = renumbered(inputs, new_row[inputs.row * holds_rows(inputs)]).row


@small_part
def _copy(source: NDArray[Any], target: NDArray[Any], count: int) -> None:
    for at in range(count):
        target[at] = source[at]
