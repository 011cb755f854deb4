"""Pessimistic pruning: a subtree gives way to a leaf or to its largest branch."""

import math
from statistics import NormalDist

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.c45.growing import (
    ROOT,
    Draft,
    branch_shares,
    class_weights,
    follow,
    leaf_errors,
)
from driftrecall.models.steps import NONE

_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - _CONFIDENCE)
_FOR_SIMPLICITY = 0.1 + 1e-6  # The errors by which a smaller tree may be worse.


@compiled
def prune(draft: Draft, all_cases: Fields, classes: int) -> tuple[Ints, Floats]:
    """Returns the nodes that stay, breadth first, and the weight of each class at each."""
    pending = _descend(draft, ROOT, all_cases)
    below = np.zeros(len(draft.cut))  # By test, the errors of the leaves under it.
    for at in range(len(pending) - 1, -1, -1):
        node, cases = pending[at]
        errors, test = leaf_errors(class_weights(cases, classes))[1], draft.test_at[node]
        # A subtree that fits its own cases no better than a leaf goes first.
        if test != NONE and below[test] >= errors - 1e-3:
            draft.test_at[node] = NONE
        below[node // draft.width] += errors if test == NONE else below[test]

    pending, below = _descend(draft, ROOT, all_cases), np.zeros(len(draft.cut))
    while pending:
        node, cases = pending.pop()
        errors, test = _estimated_errors(cases, classes), draft.test_at[node]
        if test != NONE:
            as_tree, below[test] = below[test], 0.0
            largest = _largest_branch(draft, test, cases)
            as_branch = 0.0
            for end, reaching in _descend(draft, largest, cases):
                if draft.test_at[end] == NONE:
                    as_branch += _estimated_errors(reaching, classes)
            if errors <= min(as_tree, as_branch) + _FOR_SIMPLICITY:
                draft.test_at[node] = NONE
            elif as_branch <= as_tree + _FOR_SIMPLICITY:
                draft.test_at[node] = draft.test_at[largest]
                for again in _descend(draft, node, cases):
                    pending.append(again)
                continue
            else:
                errors = as_tree
        below[node // draft.width] += errors

    pending = _descend(draft, ROOT, all_cases)
    nodes, weights = np.empty(len(pending), np.int64), np.zeros((len(pending), classes))
    for at in range(len(pending)):
        nodes[at], cases = pending[at]
        for case in cases:
            weights[at, case["label"]] += case["weight"]
    return nodes, weights


@compiled
def added_errors(size: float, errors: float) -> float:
    """How far the upper confidence limit of a leaf's errors lies above those seen."""
    if errors < 1:
        # The normal approximation fails here: go from the exact limit at 0 towards that at 1.
        at_zero = size * (1 - math.pow(_CONFIDENCE, 1 / size))
        return at_zero + errors * (_normal_excess(size, 1.0) - at_zero)
    return _normal_excess(size, errors)


@compiled
def _normal_excess(size: float, errors: float) -> float:
    if errors + 0.5 >= size:
        return max(size - errors, 0.0)
    rate, z2 = (errors + 0.5) / size, _Z * _Z / size
    spread = _Z * math.sqrt((rate - rate * rate + z2 / 4) / size)
    return size * (rate + z2 / 2 + spread) / (1 + z2) - errors


@compiled
def _estimated_errors(cases: Fields, classes: int) -> float:
    size, errors = leaf_errors(class_weights(cases, classes))
    return errors + added_errors(size, errors)


@compiled
def _largest_branch(draft: Draft, test: int, cases: Fields) -> int:
    shares, largest = branch_shares(draft.branch[test], draft.branches[test], cases), 0
    for branch in range(len(shares)):
        if shares[branch] >= shares[largest] - 1e-9:
            largest = branch
    return test * draft.width + largest


@compiled
def _descend(draft: Draft, top: int, top_cases: Fields) -> list[tuple[int, Fields]]:
    """Each node that some of the cases reach from `top`, with those cases, breadth first."""
    reached, done = [(top, top_cases)], 0
    while done < len(reached):
        node, cases = reached[done]
        test, done = int(draft.test_at[node]), done + 1
        if test != NONE:
            shares = branch_shares(draft.branch[test], draft.branches[test], cases)
            for branch in range(len(shares)):
                if shares[branch]:
                    part = follow(draft.branch[test], branch, shares[branch], cases)
                    reached.append((test * draft.width + branch, part))
    return reached
