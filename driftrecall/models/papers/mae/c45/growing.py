"""Grows the unpruned tree, and sends cases down it."""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Fields, Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.c45.columns import MIN_CASES, Attributes
from driftrecall.models.papers.mae.c45.splits import EPSILON, best_test
from driftrecall.models.steps import CATEGORY, NONE, NUMBER

ROOT = cast(int, np.int64(0))  # For a plain int, numba would compile its takers twice.


class Draft(NamedTuple):
    """A tree's tests, numbered from 1. Branch `b` of test `t` leads to the node `t * width + b`.

    It holds no counts: pruning moves subtrees, so counts come from sending the cases down again.
    """

    width: int
    test_at: NDArray[np.int16]  # By node. NONE at a leaf.
    attribute: Ints
    branches: Ints
    cut: Floats
    branch: NDArray[np.int16]  # [test, row], for every row of the chunk. NONE where missing.


def blank_draft(attributes: Attributes, rows: int) -> Draft:
    tests, width = rows // MIN_CASES + 1, int(attributes.branches.max(initial=2))
    return Draft(
        width,
        np.empty(tests * width, np.int16),
        np.zeros(tests, np.int64),
        np.zeros(tests, np.int64),
        np.zeros(tests),
        np.empty((tests, rows), np.int16),
    )


@compiled
def grow(
    draft: Draft, attributes: Attributes, entries: Fields, all_cases: Fields, classes: int
) -> None:
    by_row = np.empty(len(all_cases), all_cases.dtype)
    pending, test = [(ROOT, all_cases, entries)], 0
    while pending:
        node, cases, inherited = pending.pop()
        draft.test_at[node] = NONE
        weights = class_weights(cases, classes)
        size, errors = leaf_errors(weights)
        if size < 2 * MIN_CASES - EPSILON or errors < EPSILON:
            continue
        own = _entries_of(cases, inherited, by_row)
        attribute, cut = best_test(attributes, own, by_row, weights)
        if attribute == NONE:
            continue
        test += 1
        draft.test_at[node], draft.attribute[test] = test, attribute
        draft.branches[test] = attributes.branches[attribute]
        column = entries[attributes.start[attribute] : attributes.start[attribute + 1]]
        draft.cut[test] = _route(column, attributes.kind[attribute], cut, draft.branch[test])
        shares = branch_shares(draft.branch[test], draft.branches[test], cases)
        for branch in range(len(shares)):
            draft.test_at[test * draft.width + branch] = NONE
            if shares[branch]:
                part = follow(draft.branch[test], branch, shares[branch], cases)
                pending.append((test * draft.width + branch, part, own))


@compiled
def class_weights(cases: Fields, classes: int) -> Floats:
    weights = np.zeros(classes)
    for case in cases:
        weights[case["label"]] += case["weight"]
    return weights


@compiled
def leaf_errors(weights: Floats) -> tuple[float, float]:
    """The weight of a node's cases, and of those outside its commonest class."""
    size, most = 0.0, 0.0
    for weight in weights:
        size, most = size + weight, max(most, weight)
    return size, size - most


@compiled
def branch_shares(branch_of: NDArray[np.int16], branches: int, cases: Fields) -> Floats:
    """How the cases whose value is known divide."""
    shares, known = np.zeros(branches), 0.0
    for case in cases:
        if branch_of[case["row"]] != NONE:
            shares[branch_of[case["row"]]] += case["weight"]
            known += case["weight"]
    for branch in range(branches):
        shares[branch] /= known
    return shares


@compiled
def follow(branch_of: NDArray[np.int16], branch: int, share: float, cases: Fields) -> Fields:
    """The cases that take a branch, with its share of each case whose value is missing."""
    part, count = np.empty(len(cases), cases.dtype), 0
    for case in cases:
        taken = branch_of[case["row"]]
        part[count] = case
        if taken == NONE:
            part[count]["weight"] *= share
        count += (taken == branch) | (taken == NONE)
    return part[:count]


@compiled
def _entries_of(cases: Fields, inherited: Fields, by_row: Fields) -> Fields:
    """The parent's entries that belong to these cases, which are also put in `by_row`."""
    for row in range(len(by_row)):
        by_row[row]["weight"] = 0.0
    for case in cases:
        by_row[case["row"]] = case
    own, count = np.empty(len(inherited), inherited.dtype), 0
    for entry in inherited:
        own[count] = entry
        count += by_row[entry["row"]]["weight"] > 0
    return own[:count]


@compiled
def _route(column: Fields, kind: int, middle: float, branch_of: NDArray[np.int16]) -> float:
    """Give each row its branch. Returns the cut, lowered to a value that the chunk holds."""
    for row in range(len(branch_of)):
        branch_of[row] = NONE if kind in (NUMBER, CATEGORY) else 0
    cut = 0.0
    for entry in column:
        if kind == NUMBER and entry["value"] <= middle:
            branch_of[entry["row"]], cut = 0, entry["value"]
        else:
            branch_of[entry["row"]] = 1 if kind == NUMBER else int(entry["value"])
    return cut
