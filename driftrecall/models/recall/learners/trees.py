"""Boosted trees over a record's numbers and categories, which learn how fields interact.

They do not learn record by record: `refitting` replaces a few of them every so many labels.
"""

from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats, Ints, Singles, arrays_of
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.jit.references import by_reference
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.learners.stacking import best_of

BY_ROW = 0
FIRST_WEIGHT = 0.5  # They start late, when the other learners are already of use.

SIZE = 32  # Trees. More, or larger, gained nothing on ten tables. A multiple of eight.
NODES = 2 * 40 - 1
MAX_CLASSES = 64  # A refit's time grows with them. With more, a stream does without trees.
_UNHEARD_OF = -6.0  # The score of a class that is newer than the trees, and so probably rare.

# A record goes to `child + 1` if `low <= value <= high`, and else to `child`. That covers
# thresholds, one category against the rest, and missing values. A leaf is its own child.
NODE = np.dtype([("child", "u2"), ("column", "u2"), ("low", "f4"), ("high", "f4")])

_Four = tuple[np.uint64, np.uint64, np.uint64, np.uint64]  # A node in each of four trees in a row.


class Forest(NamedTuple):
    """Trees from oldest to newest. A parent comes before its children."""

    nodes: Fields  # [lane, tree, node]
    scores: Singles  # [lane, tree, node, class]. Inner nodes have them too, for explanations.
    refits: Ints  # [lane]
    unfitted: Ints  # [lane]: its labels since the last refit.


def blank(sizes: Sizes) -> Forest:
    shape = sizes.lanes, sizes.trees, NODES
    return Forest(
        np.zeros(shape, NODE),
        np.full((*shape, min(sizes.classes, MAX_CLASSES)), _UNHEARD_OF / SIZE, np.float32),
        np.zeros(sizes.lanes, np.int64),
        np.zeros(sizes.lanes, np.int64),
    )


@small_part
def can_answer(forest: Forest, lane: int, classes: int) -> bool:
    return bool(forest.refits[lane] > 0 and classes <= MAX_CLASSES)


@small_part
def count_unfitted(forest: Forest, lane: int) -> None:
    forest.unfitted[lane] += 1


@part_of_loop
def score(forest: Forest, lane: int, values: Singles, scores: Floats) -> None:
    for label in range(len(scores)):
        scores[label] = 0
    if can_answer(forest, lane, len(scores)):
        _add_leaves(forest, lane, values, scores)


@part_on_demand
def _add_leaves(forest: Forest, lane: int, values: Singles, scores: Floats) -> None:
    nodes, leaves = forest.nodes[lane], forest.scores[lane]
    roots = (np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0))
    # Eight trees descend in step, so that the processor need not wait for each one's next node.
    for tree in range(0, SIZE, 8):
        first, second, before, reached = roots, roots, 1, 0
        while before != reached:
            first = _four_below(nodes, tree, first, values)
            second = _four_below(nodes, tree + 4, second, values)
            before, reached = reached, _total(first) + _total(second)
        for label in range(len(scores)):
            scores[label] += _four_scores(leaves, tree, first, label)
            scores[label] += _four_scores(leaves, tree + 4, second, label)


@part_of_loop
def trace(
    forest: Forest, lane: int, values: Singles, rivals: tuple[int, int], by_column: Floats
) -> None:
    """Credit each test on the record's paths with how far it moves one class past another."""
    nodes, scores, (chosen, other) = forest.nodes[lane], forest.scores[lane], rivals
    for tree in range(SIZE if can_answer(forest, lane, max(chosen, other) + 1) else 0):
        at = np.uint64(0)
        while nodes[tree, at]["child"] != at:
            below = _below(nodes[tree, at], values)
            lead = scores[tree, below, chosen] - scores[tree, below, other]
            lead -= scores[tree, at, chosen] - scores[tree, at, other]
            by_column[nodes[tree, at]["column"]] += lead
            at = below


@small_part
def appraise(own: int, models: Any, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    score(models.trees, lane, inputs.columns[line], scores[own])


@small_part
def train(
    own: int, models: Any, lane: int, inputs: Inputs, line: int, truth: int, scores: Floats
) -> None:
    count_unfitted(models.trees, lane)


@small_part
def erase(own: int, models: Any, lane: int, inputs: Inputs, line: int) -> None:
    models.trees.refits[lane] = models.trees.unfitted[lane] = 0


@part_of_loop
def explain(
    own: int, models: Any, lane: int, inputs: Inputs, rivals: tuple[int, int], odds: Floats
) -> None:
    trace(models.trees, lane, inputs.columns[0], rivals, odds[own, inputs.sections[0]["linear"] :])


@compiled_in_place
def count_errors(forest: Forest, lane: int, table: Singles, truth: Ints, scores: Floats) -> int:
    """`scores` is working space. A forest that cannot answer gets them all wrong."""
    forest, errors = by_reference(forest), 0
    if not can_answer(forest, lane, len(scores)):
        return len(truth)
    for example in range(len(truth)):
        score(forest, lane, table[example], scores)
        errors += int(best_of(scores) != truth[example])
    return errors


def merge(forest: Forest, lane: int, other: Forest, rows: Ints) -> None:
    """The better tried trees stay. Both sides' examples will refit them."""
    if other.refits[0] > forest.refits[lane]:
        copy_forest(other, 0, forest, lane)


def copy_forest(source: Forest, lane: int, target: Forest, into: int) -> None:
    for old, new in zip(arrays_of(source), arrays_of(target), strict=True):
        new[into] = old[lane]


def fell(forest: Forest, lane: int, labels: int) -> None:
    """It says nothing until it is fitted anew, with so many labels that it has not seen."""
    forest.refits[lane], forest.unfitted[lane] = 0, labels


@small_part
def _four_below(nodes: Fields, tree: int, at: _Four, values: Singles) -> _Four:
    a, b = _below(nodes[tree, at[0]], values), _below(nodes[tree + 1, at[1]], values)
    return a, b, _below(nodes[tree + 2, at[2]], values), _below(nodes[tree + 3, at[3]], values)


@small_part
def _four_scores(leaves: Singles, tree: int, at: _Four, label: int) -> Any:
    first = leaves[tree, at[0], label] + leaves[tree + 1, at[1], label]
    return first + (leaves[tree + 2, at[2], label] + leaves[tree + 3, at[3], label])


@small_part
def _total(at: _Four) -> int:
    """It grows with every step down, since children come after their parents."""
    return int(np.int64(at[0] + at[1] + at[2] + at[3]))


@small_part
def _below(node: Any, values: Singles) -> np.uint64:
    value = values[node["column"]]
    return np.uint64(node["child"]) + np.uint64((node["low"] <= value) & (value <= node["high"]))
