"""The mean of each class's vectors. A record scores by how far it lies in that mean's direction.

Directions and lengths are the stream's `metric`'s. Unlike the distance to a mean, its direction
does not count against a class that has had few labels, whose mean is far from everything.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints, Singles
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import PULL, RAW, Inputs
from driftrecall.models.recall.inputs.metric import Metric, pull
from driftrecall.models.recall.learners.sizes import Sizes

BY_ROW = 0
FIRST_WEIGHT = 0.2  # Until the metric is fitted, vectors that say nothing look very sure.

_MEMORY = 0.999  # For each label of a class, so that its mean follows slow drift.


class Prototypes(NamedTuple):
    """The pulls make a concept whole: once stored, it can be judged without the metric."""

    sums: Singles  # [lane, RAW or PULL, space, dimension, class]
    scale: Singles  # [lane, space, class]: one over the length of the sum, or zero.


def blank(sizes: Sizes) -> Prototypes:
    lanes, spaces, classes = sizes.lanes, sizes.spaces, sizes.classes
    return Prototypes(
        np.zeros((lanes, 2, spaces, sizes.dimensions, classes), np.float32),
        np.zeros((lanes, spaces, classes), np.float32),
    )


@part_of_loop
def appraise(own: int, models: Any, lane: int, inputs: Inputs, line: int, scores: Floats) -> None:
    for label in range(scores.shape[1]):
        scores[own, label] = 0
    if _has_spaces(models.prototypes):
        _project(models.prototypes, lane, inputs, line, scores[own])


@part_of_loop
def train(
    own: int, models: Any, lane: int, inputs: Inputs, line: int, truth: int, scores: Floats
) -> None:
    if _has_spaces(models.prototypes):
        _count(models.prototypes, lane, inputs.vectors[line], truth, _MEMORY, 1.0)


@part_of_loop
def retract(prototypes: Prototypes, lane: int, inputs: Inputs, wrong: int) -> None:
    _count(prototypes, lane, inputs.vectors[0], wrong, 1.0, -1.0)


@part_of_loop
def erase(own: int, models: Any, lane: int, inputs: Inputs, line: int) -> None:
    prototypes = models.prototypes
    for space in range(prototypes.scale.shape[1]):
        for label in range(prototypes.scale.shape[2]):
            if prototypes.sums[lane, RAW, space, 0, label]:
                _clear(prototypes, lane, space, label)


@part_of_loop
def explain(
    own: int, models: Any, lane: int, inputs: Inputs, rivals: tuple[int, int], odds: Floats
) -> None:
    """A vector's numbers mean nothing to a reader."""


def merge(prototypes: Prototypes, lane: int, other: Prototypes, rows: Ints) -> None:
    prototypes.sums[lane] += other.sums[0]
    sums = prototypes.sums[lane].astype(float)
    squares = (sums[RAW] * sums[PULL]).sum(axis=1)
    prototypes.scale[lane] = np.where(squares > 0, squares, np.inf) ** -0.5


@compiled_in_place
def measure_anew(prototypes: Prototypes, metric: Metric, space: int, spare: Singles) -> None:
    """For every lane, after the metric has changed. `spare` has room for two vectors."""
    lanes, _, _, dimensions, classes = prototypes.sums.shape
    for lane in range(lanes):
        for label in range(classes):
            if prototypes.sums[lane, RAW, space, 0, label]:
                for at in range(dimensions):
                    spare[RAW, at] = prototypes.sums[lane, RAW, space, at, label]
                pull(metric, space, spare[RAW], spare[PULL])
                for at in range(dimensions):
                    prototypes.sums[lane, PULL, space, at, label] = spare[PULL, at]
                _rescale(prototypes, lane, space, label)


@small_part
def _has_spaces(prototypes: Prototypes) -> bool:
    return bool(prototypes.scale.shape[1])


@part_on_demand
def _project(prototypes: Prototypes, lane: int, inputs: Inputs, line: int, totals: Floats) -> None:
    # A stored concept lacks the spaces and dimensions that came after it.
    for space in range(prototypes.scale.shape[1]):
        vector, scale = inputs.vectors[line, RAW, space], prototypes.scale[lane, space]
        for at in range(prototypes.sums.shape[3] if vector[0] else 0):
            pulls, value = prototypes.sums[lane, PULL, space, at], vector[at]
            for label in range(len(totals)):
                totals[label] += value * pulls[label] * scale[label]


@part_on_demand
def _count(
    prototypes: Prototypes, lane: int, vectors: Singles, label: int, kept: float, sign: float
) -> None:
    sums = prototypes.sums
    for space in range(sums.shape[2]):
        if vectors[RAW, space, 0]:
            for part in range(2):
                for at in range(sums.shape[3]):
                    faded = kept * sums[lane, part, space, at, label]
                    sums[lane, part, space, at, label] = faded + sign * vectors[part, space, at]
            _rescale(prototypes, lane, space, label)
            if sums[lane, RAW, space, 0, label] < 0.5:  # Its last vector has been retracted.
                _clear(prototypes, lane, space, label)


@part_of_loop
def _rescale(prototypes: Prototypes, lane: int, space: int, label: int) -> None:
    sums, square = prototypes.sums, 0.0
    for at in range(sums.shape[3]):
        square += float(sums[lane, RAW, space, at, label]) * sums[lane, PULL, space, at, label]
    prototypes.scale[lane, space, label] = 1 / math.sqrt(square) if square > 0 else 0


@part_of_loop
def _clear(prototypes: Prototypes, lane: int, space: int, label: int) -> None:
    prototypes.scale[lane, space, label] = 0
    for part in range(2):
        for at in range(prototypes.sums.shape[3]):
            prototypes.sums[lane, part, space, at, label] = 0
