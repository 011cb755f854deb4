"""A linear softmax model, trained by AdaGrad. Unlike Naive Bayes, it corrects its own errors."""

from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints, Singles
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.inputs.layout import VOID
from driftrecall.models.recall.learners.pairs import (
    CHUNK,
    DENSE,
    EMPTY,
    END,
    Pairs,
    find_pair,
    has_pairs,
    meet,
)
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.learners.stacking import softmax

BY_ROW = 2
FIRST_WEIGHT = 0.7  # As Naive Bayes's.

_RATE = 0.1  # About the most that one label moves a weight, in nats.
_MEMORY = 0.9995  # Of AdaGrad's squares, so that a concept never stops following slow drift.
_DAMPING = 0.01  # Keeps a row's first step small where the error is small.
_NEGLIGIBLE_ERROR = 0.01  # Most records are predicted this well, and skipping them saves time.


class Linear(NamedTuple):
    weights: Singles  # [lane, row, class], for the first classes. The rest are `pairs`.
    squares: Singles  # [lane, row]: AdaGrad's sums of squared gradients.


def blank(sizes: Sizes) -> Linear:
    lanes, rows, classes = sizes[:3]
    weights = np.zeros((lanes, rows, min(classes, DENSE)), np.float32)
    return Linear(weights, np.zeros((lanes, rows), np.float32))


@part_of_loop
def appraise(own: int, models: Any, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    weights, rows, values = models.linear.weights[lane], inputs.row[line], inputs.value[line]
    # Two classes in a pass, since each sum waits for its own last addition.
    for one in range(0, weights.shape[1], 2):
        other = min(one + 1, weights.shape[1] - 1)
        score = other_score = np.float32(0)
        for at in range(inputs.sections[line]["linear"]):
            score += weights[rows[at], one] * values[at]
            other_score += weights[rows[at], other] * values[at]
        scores[own, one], scores[own, other] = score, other_score
    if has_pairs(models.pairs):
        _appraise_pairs(models.pairs, lane, inputs, line, scores[own])


@part_of_loop
def train(
    own: int, models: Any, lane: int, inputs: Inputs, line: int, truth: int, scores: Floats
) -> None:
    weights, squares = models.linear.weights[lane], models.linear.squares[lane]
    rows, values, errors = inputs.row[line], inputs.value[line], scores[own]
    softmax(errors)
    errors[truth] -= 1
    squared_error = 0.0
    for error in errors:
        squared_error += error * error / 2
    if squared_error <= _NEGLIGIBLE_ERROR**2:
        return
    paired = has_pairs(models.pairs)
    for at in range(inputs.sections[line]["linear"]):
        row, value = rows[at], values[at]
        if row != VOID and value != 0:
            squares[row] = squares[row] * _MEMORY + squared_error * value * value
            step = np.float32(_RATE) * value / np.sqrt(squares[row] + np.float32(_DAMPING))
            for label in range(weights.shape[1]):
                weights[row, label] -= step * errors[label]
            if paired:
                _move_pairs(models.pairs, lane, row, truth, step, errors)


@part_of_loop
def erase(own: int, models: Any, lane: int, inputs: Inputs, line: int) -> None:
    weights, squares = models.linear.weights[lane], models.linear.squares[lane]
    # With the few classes innermost, the compiler would call `memset` for each row.
    for label in range(weights.shape[1]):
        for row in inputs.row[line, : inputs.sections[line]["linear"]]:
            weights[row, label] = squares[row] = 0


@part_of_loop
def explain(
    own: int, models: Any, lane: int, inputs: Inputs, rivals: tuple[int, int], odds: Floats
) -> None:
    chosen, other = rivals
    for at in range(inputs.sections[0]["linear"]):
        row = inputs.row[0, at]
        lead = _weight(models, lane, row, chosen) - _weight(models, lane, row, other)
        odds[own, at] = lead * inputs.value[0, at]


def merge(linear: Linear, lane: int, other: Linear, rows: Ints) -> None:
    share = share_in_merge(linear, lane, other, rows)
    linear.weights[lane, rows] += share[:, None] * (other.weights[0] - linear.weights[lane, rows])
    linear.squares[lane, rows] = np.maximum(linear.squares[lane, rows], other.squares[0])


def share_in_merge(linear: Linear, lane: int, other: Linear, rows: Ints) -> Singles:
    """The other's, in each of its rows: weights are averaged by how much each side has learnt."""
    own, theirs = linear.squares[lane, rows], other.squares[0]
    return np.asarray(np.divide(theirs, own + theirs, out=np.zeros_like(own), where=theirs > 0))


@part_on_demand
def _appraise_pairs(pairs: Pairs, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    newest, older, chunks = pairs.newest[lane], pairs.older, pairs.chunks
    for label in range(DENSE, len(scores)):
        scores[label] = 0
    for at in range(inputs.sections[line]["linear"]):
        chunk, value = newest[inputs.row[line, at]], inputs.value[line, at]
        while chunk != END:
            for place in range(CHUNK):
                pair = chunks[chunk, place]
                # In single precision, as for the first classes.
                scores[pair["label"]] = np.float32(scores[pair["label"]]) + pair["weight"] * value
            chunk = older[chunk]


@part_on_demand
def _move_pairs(pairs: Pairs, lane: int, row: int, truth: int, step: float, errors: Floats) -> None:
    """A row has weights only for the classes that it has come with. More gained no accuracy."""
    chunk, older, chunks, met = pairs.newest[lane, row], pairs.older, pairs.chunks, truth < DENSE
    while chunk != END:
        for place in range(CHUNK):
            pair = chunks[chunk, place]
            if pair["label"] != EMPTY:
                pair["weight"] -= step * errors[pair["label"]]
                met |= pair["label"] == truth
        chunk = older[chunk]
    if not met:
        chunks[meet(pairs, lane, row, truth)]["weight"] = -step * errors[truth]


@part_of_loop
def _weight(models: Any, lane: int, row: int, label: int) -> Any:
    if label < DENSE:
        return models.linear.weights[lane, row, label]
    return models.pairs.chunks[find_pair(models.pairs, lane, row, label)]["weight"]
