"""The labelled records from which a stream's forests are refitted, each with its concept."""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import (
    Fields,
    Floats,
    Ints,
    Singles,
    compacted,
    grown,
    one_line,
    resized,
)
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import widened
from driftrecall.models.recall.learners.stacking import best_of
from driftrecall.models.steps import NONE

MOST = 32_768  # A refit draws few from so far back, but they show what comes round only seldom.
_KEPT_WHEN_FULL = MOST * 7 // 8
# A concept's own examples age only while it learns, but this many times as fast as the stream's.
# So a concept that rests keeps its latest, beside a half that is the stream's own latest.
_CONCEPT_AGEING = 4

_ABOUT = np.dtype(
    [("record", "i8"), ("concept", "i4"), ("label", "i2"), ("said", "i2"), ("doubt", "f4")]
)


class Examples(NamedTuple):
    """Oldest first."""

    columns: Singles  # [example, column]
    # `said` is the class that its concept's forest gave it beforehand, or NONE, and `doubt` the
    # chance that the forest saw of being wrong.
    about: Fields
    tally: Fields  # How many are `kept`, and how many it was ever `given`.


def no_examples() -> Examples:
    return Examples(np.zeros((0, 0), np.float32), np.zeros(0, _ABOUT), one_line(kept=0, given=0))


@small_part
def can_take(examples: Examples, count: int) -> bool:
    lines, columns = examples.columns.shape
    return bool(columns == 0 or examples.tally[0]["kept"] + count <= lines)


@part_of_loop
def add_example(examples: Examples, values: Singles, record: int, concept: int, label: int) -> None:
    """A stream with no columns keeps none."""
    tally, width = examples.tally[0], examples.columns.shape[1]
    if width:
        at = tally["kept"]
        own = examples.columns[at]
        for column in range(width):
            own[column] = values[column]
        about = examples.about[at]
        about["record"], about["concept"], about["label"] = record, concept, label
        about["said"], about["doubt"] = NONE, 0
        tally["kept"], tally["given"] = at + 1, tally["given"] + 1


@part_on_demand
def note_answer(examples: Examples, scores: Floats) -> None:
    """What a forest made of the newest example."""
    about, said, odds = examples.about[examples.tally[0]["kept"] - 1], best_of(scores), 0.0
    for score in scores:
        odds += math.exp(score - scores[said])
    about["said"], about["doubt"] = said, 1 - 1 / odds


@part_of_loop
def relabel_example(examples: Examples, record: int, label: int) -> None:
    for at in range(examples.tally[0]["kept"] - 1, -1, -1):
        if examples.about[at]["record"] == record:
            examples.about[at]["label"] = label
            return


def latest_examples(examples: Examples, count: int) -> tuple[Singles, Fields]:
    kept = int(examples.tally["kept"][0])
    return examples.columns[:kept][-count:], examples.about[:kept][-count:]


def examples_of(examples: Examples, concept: int) -> Ints:
    return np.flatnonzero(examples.about["concept"][: examples.tally["kept"][0]] == concept)


def claim_latest(examples: Examples, count: int, concept: int) -> None:
    kept = int(examples.tally["kept"][0])
    claimed = examples.about[max(kept - count, 0) : kept]
    claimed["concept"], claimed["said"] = concept, NONE


def rename_examples(examples: Examples, old: int, new: int) -> None:
    examples.about["concept"][examples_of(examples, old)] = new


def without_concept(examples: Examples, concept: int) -> Examples:
    concepts = examples.about["concept"][: examples.tally["kept"][0]]
    return _only(examples, np.flatnonzero(concepts != concept))


def examples_with_room(examples: Examples, count: int, columns: int) -> Examples:
    if columns > examples.columns.shape[1]:
        examples = examples._replace(columns=widened(examples.columns, columns))
    needed = examples.tally["kept"][0] + count
    if can_take(examples, count):
        return examples
    if needed > MOST:
        examples = _thinned(examples)
    lines = min(grown(len(examples.about), max(needed, 32)), MOST)
    return Examples._make([*(resized(array, lines) for array in examples[:-1]), examples.tally])


def _thinned(examples: Examples) -> Examples:
    kept = int(examples.tally["kept"][0])
    age, concepts = np.arange(kept)[::-1].copy(), examples.about["concept"][:kept]
    for concept in np.unique(concepts[concepts >= 0]):
        own = np.flatnonzero(concepts == concept)
        age[own] = np.minimum(age[own], _CONCEPT_AGEING * np.arange(len(own))[::-1])
    age[-MOST // 2 :] = 0
    return _only(examples, np.sort(np.argsort(age, kind="stable")[:_KEPT_WHEN_FULL]))


def _only(examples: Examples, staying: Ints) -> Examples:
    examples.tally["kept"] = len(staying)
    return Examples._make([*(compacted(array, staying) for array in examples[:-1]), examples.tally])
