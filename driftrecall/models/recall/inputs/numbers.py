"""What is known of each numeric field: its quantiles, its scale and its recent level.

All of it comes from a trimmed sample of labelled values, so a spike moves nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.sampling import reservoir_place

BINS = 16  # Few enough for a young concept to fill.
_LARGEST = 1e100  # So that squares stay finite.
_SAMPLE = 256  # Sixteen values a bin.
_HORIZON = 8192  # The sample is of about this many of the latest values.
_SETTLED = 2048  # From here on bins move only if they must, because concepts are built on them.
_TOLERATED_SHIFT = 0.15  # Of any edge's quantile. The sample's own noise stays under this.
# A value is set against the last few dozen and the last two, for fields whose change is the signal.
_SLOW_RATE = 1 / 32
_FAST_RATE = 1 / 2
_SPREAD_RATE = 1 / 128

_PROFILE = np.dtype(
    [("seen", np.int64)]
    + [
        (name, np.float64)
        for name in ("centre", "scale", "slow", "slow_spread", "fast", "fast_spread")
    ]
)


class Numbers(NamedTuple):
    """One line a field."""

    profile: Fields
    edges: Floats  # [field, BINS + 1]
    sample: Floats


def no_numbers() -> Numbers:
    return Numbers(np.zeros(0, _PROFILE), np.zeros((0, BINS + 1)), np.zeros((0, _SAMPLE)))


@part_of_loop
def clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@part_of_loop
def locate(edges: Floats, value: float) -> tuple[int, float]:
    """The value's bin, and how far through it the value lies."""
    index = 0
    for edge in range(1, BINS):
        index += int(value > edges[edge])
    low, high = edges[index], edges[index + 1]
    if value >= high:
        return index, 1.0 if value > low else 0.0
    return index, (value - low) / (high - low) if value > low else 0.0


@part_of_loop
def standard(numbers: Numbers, field: int, value: float) -> float:
    """Its distance from the usual, in standard deviations."""
    profile = numbers.profile[field]
    if not profile["seen"]:
        return 0.0
    return clip((clip(value, _LARGEST) - profile["centre"]) / profile["scale"], 4.0)


@part_of_loop
def standardise(numbers: Numbers, field: int, value: float) -> tuple[float, float, float]:
    """Its distance from the usual, the recent level and the last few values, in their spreads."""
    profile = numbers.profile[field]
    if not profile["seen"]:
        return 0.0, 0.0, 0.0
    value, least = clip(value, _LARGEST), 1e-6 * profile["scale"]
    return (
        standard(numbers, field, value),
        clip((value - profile["slow"]) / (profile["slow_spread"] + least), 3.0),
        clip((value - profile["fast"]) / (profile["fast_spread"] + least), 3.0),
    )


@part_on_demand
def observe(numbers: Numbers, field: int, value: float) -> None:
    profile, sample = numbers.profile[field], numbers.sample[field]
    value = clip(value, _LARGEST)
    place = reservoir_place(profile["seen"], _SAMPLE, _HORIZON)
    if place < _SAMPLE:
        sample[place] = value
    profile["seen"] = seen = profile["seen"] + 1
    profile["slow"], profile["slow_spread"] = _follow(
        profile["slow"], profile["slow_spread"], value, _SLOW_RATE, seen, profile["scale"]
    )
    profile["fast"], profile["fast_spread"] = _follow(
        profile["fast"], profile["fast_spread"], value, _FAST_RATE, seen, profile["scale"]
    )
    if seen <= _SETTLED:
        due = seen & (seen - 1) == 0
    else:
        due = seen % _SETTLED == 0 and _has_shifted(sample, numbers.edges[field])
    if due:
        _refit(numbers, field, sample[: min(seen, _SAMPLE)])


@part_of_loop
def _follow(
    level: float, spread: float, value: float, rate: float, seen: int, scale: float
) -> tuple[float, float]:
    gap = clip(value - level, 8 * spread + scale)
    level += max(rate, 1 / seen) * gap
    # A normal variable's deviation is 1.25 times its mean absolute deviation.
    return level, spread + max(_SPREAD_RATE, 1 / seen) * (1.25 * abs(gap) - spread)


@part_of_loop
def _has_shifted(sample: Floats, edges: Floats) -> bool:
    for edge in range(BINS + 1):
        below = up_to = 0
        for value in sample:
            below += int(value < edges[edge])
            up_to += int(value <= edges[edge])
        if max(below / _SAMPLE - edge / BINS, edge / BINS - up_to / _SAMPLE) > _TOLERATED_SHIFT:
            return True
    return False


@part_of_loop
def _refit(numbers: Numbers, field: int, sample: Floats) -> None:
    size, edges, profile = len(sample), numbers.edges[field], numbers.profile[field]
    for unsorted in range(1, size):
        place, value = unsorted, sample[unsorted]
        while place > 0 and sample[place - 1] > value:
            sample[place] = sample[place - 1]
            place -= 1
        sample[place] = value
    trimmed = min(size // 4, 3)
    for edge in range(BINS + 1):
        edges[edge] = sample[min(max(edge * size // BINS, trimmed), size - 1 - trimmed)]
    low, high = edges[0], edges[BINS]
    centre = variance = 0.0
    for value in sample:
        centre += (min(max(value, low), high) - low) / size
    centre += low
    for value in sample:
        variance += (min(max(value, low), high) - centre) ** 2 / size
    profile["centre"] = centre
    profile["scale"] = math.sqrt(variance) if variance > 1e-200 else 1.0
    if size < _SAMPLE // 2:
        # The first values set these before an outlier could be told from the rest.
        profile["slow"] = min(max(profile["slow"], low), high)
        profile["fast"] = min(max(profile["fast"], low), high)
        profile["slow_spread"] = min(profile["slow_spread"], high - low)
        profile["fast_spread"] = min(profile["fast_spread"], high - low)
