"""Nearest neighbours among the latest labelled records, by their table fields."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Ints, Keys, Singles, compacted, resized, ring_size
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import MAX_DIMENSIONS, Point
from driftrecall.models.recall.learners.stacking import to_opinion

_WINDOW = 1024  # Small enough to search whole in a few microseconds.
_NEIGHBOURS = 8  # Further ones would weigh next to nothing.
_BLOCK = 32  # Distances that are compared with the bound at once, each for one bit.
_BIT_DISTANCE = 0.5  # Two categories differ in two bits, and so by one standard deviation.
_PRIOR_VOTES = 0.1  # For every class, so that none is ruled out.


class Window(NamedTuple):
    """A ring with one column a record, so that distances are taken many records at a time."""

    position: Singles  # [dimension, record]
    signature: Keys  # [2, record]
    label: NDArray[np.int32]
    record: Ints
    given: Ints  # One value: the records that it has been given.


class Search(NamedTuple):
    """Working space."""

    distance: Singles  # [record]
    nearest: Ints


def empty_window() -> Window:
    none = np.zeros(0, np.int32)
    return Window(
        np.zeros((0, 0), np.float32),
        np.zeros((2, 0), np.uint64),
        none,
        np.zeros(0, np.int64),
        np.zeros(1, np.int64),
    )


def window_with_room(window: Window, profiles: int) -> Window:
    position, signature, label, record, count = window
    kept = min(ring_size(len(label), int(count[0])), _WINDOW)
    dimensions = min(profiles, MAX_DIMENSIONS)
    if (dimensions, kept) == position.shape:
        return window
    position, signature = resized(position, dimensions, kept), resized(signature, 2, kept)
    return Window(position, signature, resized(label, kept), resized(record, kept), count)


def keep_dimensions(window: Window, profiles: Ints) -> None:
    window.position[:] = compacted(window.position, profiles[profiles < len(window.position)])


def new_search(window: Window) -> Search:
    return Search(np.zeros(len(window.label), np.float32), np.zeros(_NEIGHBOURS, np.int64))


@small_part
def can_remember(window: Window) -> bool:
    return bool(min(window.given[0], _WINDOW - 1) < len(window.label))


@part_on_demand
def remember(window: Window, point: Point, record: int, label: int) -> None:
    at = window.given[0] % _WINDOW
    window.given[0] += 1
    for dimension in range(len(window.position)):
        window.position[dimension, at] = point.position[dimension]
    window.signature[0, at], window.signature[1, at] = point.signature[0], point.signature[1]
    window.label[at], window.record[at] = label, record


@part_of_loop
def relabel_neighbour(window: Window, record: int, label: int) -> None:
    for at in range(min(window.given[0], _WINDOW)):
        if window.record[at] == record:
            window.label[at] = label


@part_on_demand
def vote(window: Window, point: Point, search: Search, opinion: Singles) -> None:
    """The opinion of the nearest records, of which there must be one. Nearer ones weigh more."""
    count = window.given[0]
    distance, nearest = search.distance[: min(count, _WINDOW)], search.nearest
    _measure(window, point, distance)
    found = _find_nearest(distance, (count - 1) % _WINDOW, nearest)
    for label in range(len(opinion)):
        opinion[label] = _PRIOR_VOTES
    for record in nearest[:found]:
        closeness = (distance[nearest[0]] + 0.01) / (distance[record] + 0.01)
        opinion[window.label[record]] += closeness * closeness
    for label in range(len(opinion)):
        opinion[label] = math.log(opinion[label])
    to_opinion(opinion)


@part_of_loop
def _find_nearest(distance: Singles, newest: int, nearest: Ints) -> int:
    """Newest first: they win ties, and tend to be nearest, which settles the bound early."""
    found, bound = 0, np.float32(np.inf)
    for start, stop in ((0, newest + 1), (newest + 1, len(distance))):
        for end in range(stop, start, -_BLOCK):
            nearer = _nearer_from_the_end(distance[max(end - _BLOCK, start) : end], bound)
            while nearer:
                less = nearer - np.uint64(1)
                record = np.uint64(end - 1) - _bits_set(~nearer & less)
                nearer &= less
                if distance[record] < bound:
                    found = min(found + 1, _NEIGHBOURS)
                    _rank(distance, record, nearest, found - 1)
                    if found == _NEIGHBOURS:
                        bound = distance[nearest[-1]]
    return found


@small_part
def _nearer_from_the_end(block: Singles, bound: np.float32) -> np.uint64:
    """A bit for each distance below the bound. The last one has the lowest bit."""
    bits = np.uint32(0)
    for at in range(len(block)):
        bit = np.uint32(block[at] < bound) << np.uint32((len(block) - 1 - at) % _BLOCK)
        bits = np.uint32(bits | np.uint32(bit))
    return np.uint64(bits)


@small_part
def _rank(distance: Singles, record: np.uint64, nearest: Ints, place: int) -> None:
    """Put a record in that place, and move it ahead of all that are further."""
    rank, one = np.uint64(place), np.uint64(1)
    while rank and distance[np.uint64(nearest[rank - one])] > distance[record]:
        nearest[rank] = nearest[rank - one]
        rank -= one
    nearest[rank] = record


@part_of_loop
def _measure(window: Window, point: Point, distance: Singles) -> None:
    low, high = window.signature[0], window.signature[1]
    own_low, own_high = point.signature[0], point.signature[1]
    for record in range(len(distance)):
        bits = _bits_set(low[record] ^ own_low) + _bits_set(high[record] ^ own_high)
        distance[record] = np.float32(np.int32(bits)) * np.float32(_BIT_DISTANCE)
    position, at = window.position, point.position
    # Three dimensions in a pass spare two thirds of the loads and stores of `distance`.
    for first in range(0, len(position) - 2, 3):
        xs, ys, zs = position[first], position[first + 1], position[first + 2]
        x, y, z = at[first], at[first + 1], at[first + 2]
        for record in range(len(distance)):
            distance[record] = (
                distance[record] + abs(xs[record] - x) + abs(ys[record] - y) + abs(zs[record] - z)
            )
    for dimension in range(len(position) // 3 * 3, len(position)):
        others, own = position[dimension], at[dimension]
        for record in range(len(distance)):
            distance[record] += abs(others[record] - own)


@part_of_loop
def _bits_set(bits: np.uint64) -> np.uint64:
    """The usual parallel count, which the compiler turns into one instruction."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)
