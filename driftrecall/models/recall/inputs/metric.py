"""How to measure a stream's vectors: from their centre, and by how they vary within a class.

This is the shrunk, shared covariance of a linear discriminant. With few labels it is nearly round,
and every direction counts alike. With more, the directions that vary within classes count less.
All concepts share it, so a new one starts with what the others have taught.

A vector's first number is 1, or 0 if it is absent. So in a sum of vectors it is their count.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Singles, resized
from driftrecall.models.jit.compiled import compiled_in_place, part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import PULL, RAW, Inputs

# It is refitted when its labels have grown by this share, but within these many labels.
_GROWTH, _LONGEST_WAIT = 1 / 4, 1024
_ROUND_UNTIL = 64  # Labels. A matrix would add little so soon, and small streams stay small.
_REMEMBERED = 16_000  # About so many labels count.
# Seen from this far above the centre, in deviations, classes along one line differ in direction.
_HEIGHT = 2.0
_FURTHEST = 5.0  # Times the usual distance from the centre. A wilder vector is learnt as nearer.
_TOTAL, _CENTRE = 0, 1
_SCATTER, _PRECISION = 0, 1

_ABOUT = np.dtype(
    [(name, np.int64) for name in ("given", "unfitted", "length", "has_matrix")]
    + [(name, np.float64) for name in ("variance", "spread", "within", "repeats", "in_scatter")]
)


class Metric(NamedTuple):
    """`spread` and `within` sum squared distances: from the centre, and from a class's mean.

    `repeats` vectors had such a mean, and `in_scatter` of those are in the scatter matrix.
    """

    means: Singles  # [space, _TOTAL or _CENTRE, dimension]
    matrices: Singles  # [space, _SCATTER or _PRECISION, dimension, dimension]
    about: Fields  # [space]


def no_metric() -> Metric:
    means, matrices = np.zeros((0, 2, 0), np.float32), np.zeros((0, 2, 0, 0), np.float32)
    return Metric(means, matrices, np.zeros(0, _ABOUT))


def metric_with_room(metric: Metric, spaces: int, dimensions: int) -> Metric:
    side = dimensions if metric.matrices.size else 0
    return Metric(
        resized(metric.means, spaces, 2, dimensions),
        resized(metric.matrices, spaces, 2, side, side),
        resized(metric.about, spaces),
    )


@small_part
def has_spaces(metric: Metric) -> bool:
    return len(metric.about) > 0


@part_of_loop
def has_learnt(metric: Metric) -> bool:
    given = 0
    for space in range(len(metric.about)):
        given += metric.about[space]["given"]
    return given > 0


@part_of_loop
def due_space(metric: Metric) -> int:
    """The first that should be refitted, or -1."""
    for space in range(len(metric.about)):
        about = metric.about[space]
        if about["unfitted"] > min(about["given"] * _GROWTH, _LONGEST_WAIT):
            return space
    return -1


@part_on_demand
def prepare_to_learn(metric: Metric, inputs: Inputs) -> None:
    """Tames each vector in the first line of `inputs`, and fills in its pull."""
    for space in range(len(metric.about)):
        vector, centre = inputs.vectors[0, RAW, space], metric.means[space, _CENTRE]
        if vector[0]:
            usual = metric.about[space]["spread"] / max(metric.means[space, _TOTAL, 0], 1)
            distance = _squared_distance(vector, centre)
            if usual > 0 and distance > usual * _FURTHEST**2:
                share = np.float32(_FURTHEST * math.sqrt(usual / distance))
                for at in range(1, len(vector)):
                    vector[at] = centre[at] + share * (vector[at] - centre[at])
            pull(metric, space, vector, inputs.vectors[0, PULL, space])


@part_of_loop
def pull(metric: Metric, space: int, vector: Singles, result: Singles) -> None:
    """What gives this vector's product with any other, as the metric measures it, by a plain dot.

    It is linear, so the pull of a sum is the sum of the pulls.
    """
    about, centre, count = metric.about[space], metric.means[space, _CENTRE], vector[0]
    for at in range(len(result)):
        result[at] = 0
    for one in range(1, len(vector)):
        offset = vector[one] - count * centre[one]
        if about["has_matrix"]:
            _add(result, offset, metric.matrices[space, _PRECISION, one])
        elif about["variance"]:
            result[one] = offset / about["variance"]
    first = count * _HEIGHT**2
    for at in range(1, len(vector)):
        first -= float(result[at]) * centre[at]
    result[0] = first


@part_of_loop
def observe(metric: Metric, space: int, vector: Singles, its_class: Any, spare: Singles) -> None:
    """Takes in a labelled vector. `its_class` is the sum of the earlier ones of its class."""
    about, total = metric.about[space], metric.means[space, _TOTAL]
    about["given"] += 1
    about["unfitted"] += 1
    about["spread"] += _deviation(vector, total, spare)
    _add(total, np.float32(1), vector)
    for at in range(about["length"] + 1, len(vector)):
        if vector[at]:
            about["length"] = at
    if its_class[0] > 0:
        about["within"] += _deviation(vector, its_class, spare)
        about["repeats"] += 1
        if about["has_matrix"]:
            about["in_scatter"] += 1
            for at in range(1, len(vector)):
                _add(metric.matrices[space, _SCATTER, at], spare[at], spare)


def refitted_metric(metric: Metric, space: int) -> Metric:
    about, (total, centre) = metric.about[space], metric.means[space]
    length = max(int(about["length"]), 1)
    centre[:] = total / total[0]
    # Until classes repeat, all that is known is how the vectors vary as a whole.
    squares = (about["within"] + about["spread"] / total[0]) / (about["repeats"] + 1)
    about["variance"] = squares / length if squares > 1e-24 else 0
    about["has_matrix"] |= about["given"] >= _ROUND_UNTIL and about["variance"] > 0
    about["unfitted"], kept = 0, min(_REMEMBERED / float(total[0]), 1.0)
    if about["has_matrix"]:
        shape = len(metric.about), 2, len(total), len(total)
        metric = metric._replace(matrices=resized(metric.matrices, *shape))
        scatter, precision = metric.matrices[space]
        _fit_matrix(scatter, precision, about, length)
        scatter *= kept
    total *= kept
    for name in ("spread", "within", "repeats", "in_scatter"):
        about[name] *= kept
    return metric


def _fit_matrix(scatter: Singles, precision: Singles, about: Any, length: int) -> None:
    """The round shape counts for as many labels as there are dimensions."""
    variance, used = max(float(about["variance"]), 1e-24), slice(1, length + 1)
    shape = scatter[used, used] / np.float32(variance) + length * np.eye(length, dtype=np.float32)
    _invert(shape)
    precision[used, used] = shape * np.float32((about["in_scatter"] + length) / variance)


@compiled_in_place
def _invert(matrix: Singles) -> None:
    """Gauss-Jordan, for a positive definite one. LAPACK's last digits vary with its threads."""
    for pivot in range(len(matrix)):
        line = matrix[pivot]
        scale, line[pivot] = np.float32(1) / line[pivot], 1
        for at in range(len(line)):
            line[at] *= scale
        for other in range(len(matrix)):
            if other != pivot:
                factor, matrix[other, pivot] = matrix[other, pivot], 0
                _add(matrix[other], -factor, line)


@part_of_loop
def _deviation(vector: Singles, total: Any, result: Singles) -> float:
    """From the mean of `total`, less what that mean's own error adds. Returns its square."""
    count, squares = total[0], 0.0
    scale = math.sqrt(count / (count + 1))
    for at in range(len(vector)):
        result[at] = scale * (vector[at] - total[at] / max(count, 1e-6))
        squares += float(result[at]) ** 2
    return squares


@part_of_loop
def _squared_distance(one: Singles, other: Singles) -> float:
    squares = 0.0
    for at in range(1, len(one)):
        squares += float(one[at] - other[at]) ** 2
    return squares


@part_of_loop
def _add(target: Singles, factor: np.float32, source: Singles) -> None:
    for at in range(len(target)):
        target[at] += factor * source[at]
