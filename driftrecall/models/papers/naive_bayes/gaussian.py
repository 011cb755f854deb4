"""A normal distribution for each class of a numeric feature, which a wild value cannot ruin.

The value furthest from the mean is held aside, and counts only while it lies within a fence round
the others. That copes with a wild value even when it is the first. Any more are pulled in to the
fence, which still widens quickly if the feature has really moved. With no value outside the
fence, the estimates are the usual ones.
"""

import math
from typing import Any

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import compiled

MOMENTS = np.dtype(
    [
        ("count", np.float64),
        ("mean", np.float64),
        ("squares", np.float64),  # The sum of squared distances from the mean.
        ("aside", np.float64),
        ("aside_count", np.float64),
    ]
)

_FENCE = 20.0  # In standard deviations.
_COUNT_FOR_A_FENCE = 8
_LARGEST_VALUE = 1e100  # Squares stay finite.
_LARGEST_SURPRISE = 1e9  # A value that no class explains leaves the choice to other features.
# A class's variance is at least these shares of the feature's own.
_FLOOR_WITHIN_CLASSES = 1e-3
_FLOOR_OVERALL = 1e-6


@compiled
def observe(moments: Any, value: float, weight: float) -> None:
    """Welford's update. A negative weight takes a value back, exactly if it was not fenced."""
    value = min(max(value, -_LARGEST_VALUE), _LARGEST_VALUE)
    count, mean = moments["count"], moments["mean"]
    if weight < 0:
        if moments["aside_count"] > 0 and (value == moments["aside"] or count == 0):
            moments["aside_count"] += weight
            return
    elif moments["aside_count"] == 0 or abs(value - mean) > abs(moments["aside"] - mean):
        value, moments["aside"] = moments["aside"], value
        weight, moments["aside_count"] = moments["aside_count"], weight
    if count + weight <= 0:
        moments["count"] = moments["mean"] = moments["squares"] = 0.0
        return
    distance = value - mean
    if count >= _COUNT_FOR_A_FENCE and moments["squares"] > 0:
        fence = _FENCE * math.sqrt(moments["squares"] / count)
        distance = min(max(distance, -fence), fence)
    share = weight / (count + weight)
    moments["count"] = count + weight
    moments["mean"] = mean + distance * share
    moments["squares"] = max(moments["squares"] + count * share * distance**2, 0.0)


@compiled
def estimate(moments: Any) -> tuple[float, float, float]:
    """The count, mean and sum of squares, with the value held aside if it is believable."""
    count, mean, squares = moments["count"], moments["mean"], moments["squares"]
    weight, distance = moments["aside_count"], moments["aside"] - mean
    if weight == 0 or distance**2 * count > _FENCE**2 * squares:
        return count, mean, squares
    share = weight / (count + weight)
    return count + weight, mean + distance * share, squares + count * share * distance**2


@compiled
def add_log_densities(by_class: Fields, value: float, scores: Floats) -> None:
    """Adds each class's log density, less a constant. A feature that never varied adds nothing."""
    total = centre = within = between = 0.0
    for label in range(len(by_class)):
        count, mean, squares = estimate(by_class[label])
        if count > 0:
            share = count / (total + count)
            between += total * share * (mean - centre) ** 2
            centre += (mean - centre) * share
            within += squares
            total += count
    if within + between == 0:
        return
    overall, within = (within + between) / total, within / total
    floor = max(_FLOOR_WITHIN_CLASSES * within, _FLOOR_OVERALL * overall, 1e-300)
    for label in range(len(by_class)):
        count, mean, squares = estimate(by_class[label])
        if count == 0:
            mean, variance = centre, max(overall, floor)
        else:
            variance = max(squares / (count - 1) if count > 1 else within, floor)
        distance = min(abs(value - mean), 2 * _LARGEST_VALUE)
        surprise = min(distance * distance / variance, _LARGEST_SURPRISE)
        scores[label] -= (surprise + math.log(variance)) / 2


def estimates(moments: Fields) -> Floats:
    """`estimate` of every element, along a new first axis."""
    result = np.empty((3, moments.size))
    _estimate_each(moments.ravel(), result)
    return result.reshape(3, *moments.shape)


@compiled
def _estimate_each(moments: Fields, result: Floats) -> None:
    for at in range(len(moments)):
        result[0, at], result[1, at], result[2, at] = estimate(moments[at])
