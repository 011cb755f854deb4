"""A flat boundary through a record's numbers, placed as sharply as wrong labels allow.

The linear model has thousands of weights, and so wavers round a boundary. This one has a few dozen.
It takes a label that is far on the wrong side for noise, and is not pulled by it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints, Singles
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import MAX_SCALED, Inputs
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.learners.stacking import softmax

BY_ROW = 0
FIRST_WEIGHT = 0.0  # Most boundaries are not flat, so it has to earn its say.

_NOISE = 0.1  # The share of labels that it expects to be drawn at random.
# Its inputs are few and of one scale, so it can take larger steps than the linear model.
_RATE = 0.5
_MEMORY = 0.9995  # Of AdaGrad's squares, as the linear model's.
_BIAS = MAX_SCALED


class Plane(NamedTuple):
    weights: Singles  # [lane, column or _BIAS, class]
    squares: Floats  # [lane]: AdaGrad's sum of squared errors.


def blank(sizes: Sizes) -> Plane:
    weights = np.zeros((sizes.lanes, MAX_SCALED + 1, sizes.classes), np.float32)
    return Plane(weights, np.zeros(sizes.lanes))


@part_of_loop
def appraise(own: int, models: Any, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    weights, values, odds = models.plane.weights[lane], inputs.scaled[line], scores[own]
    count = inputs.sections[line]["scaled"]
    for label in range(len(odds)):
        total = weights[_BIAS, label]
        for column in range(count):
            total += weights[column, label] * values[column]
        odds[label] = total
    if count:
        softmax(odds)
        for label in range(len(odds)):
            odds[label] = math.log((1 - _NOISE) * odds[label] + _NOISE / len(odds))


@part_of_loop
def train(
    own: int, models: Any, lane: int, inputs: Inputs, line: int, truth: int, scores: Floats
) -> None:
    count = inputs.sections[line]["scaled"]
    if count:
        _turn(models.plane, lane, inputs.scaled[line, :count], truth, scores[own])


@part_of_loop
def erase(own: int, models: Any, lane: int, inputs: Inputs, line: int) -> None:
    weights = models.plane.weights[lane]
    if models.plane.squares[lane]:
        for column in range(MAX_SCALED + 1):
            for label in range(weights.shape[1]):
                weights[column, label] = 0
    models.plane.squares[lane] = 0


@part_of_loop
def explain(
    own: int, models: Any, lane: int, inputs: Inputs, rivals: tuple[int, int], odds: Floats
) -> None:
    weights, (chosen, other) = models.plane.weights[lane], rivals
    by_column, lead = odds[own, inputs.sections[0]["linear"] :], 0.0
    for column in range(inputs.sections[0]["scaled"]):
        slope = weights[column, chosen] - weights[column, other]
        by_column[column] = slope * inputs.scaled[0, column]
        lead += by_column[column]
    # Noise bounds the odds that it gives, so the columns share what there is.
    most = math.log(weights.shape[1] / _NOISE)
    for column in range(inputs.sections[0]["scaled"]):
        by_column[column] *= most / max(abs(lead), most)


def merge(plane: Plane, lane: int, other: Plane, rows: Ints) -> None:
    """The lane's own boundary stays, since it has followed the latest labels."""


@part_on_demand
def _turn(plane: Plane, lane: int, values: Singles, truth: int, errors: Floats) -> None:
    """`errors` come as the scores that `appraise` gave."""
    by_noise, squared_error = _NOISE / len(errors), 0.0
    meant = 1 - by_noise / math.exp(errors[truth])  # The chance that this label is no noise.
    for label in range(len(errors)):
        probability = (math.exp(errors[label]) - by_noise) / (1 - _NOISE)
        errors[label] = meant * (int(label == truth) - probability)
        squared_error += errors[label] ** 2 / 2
    plane.squares[lane] = plane.squares[lane] * _MEMORY + squared_error
    rate = _RATE / math.sqrt(plane.squares[lane] + 1)
    weights = plane.weights[lane]
    for label in range(len(errors)):
        step = np.float32(rate * errors[label])
        weights[_BIAS, label] += step
        for column in range(len(values)):
            weights[column, label] += step * values[column]
