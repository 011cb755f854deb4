"""Labelled records that are kept for a while: a moving window, or the warning window."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.naive_bayes.bank import renumbered
from driftrecall.models.papers.naive_bayes.model import Features
from driftrecall.models.steps import LEARN, NONE, Steps


class Examples(NamedTuple):
    """The oldest first, with entries laid out as in `Steps`."""

    label: Ints
    start: Ints
    split: Ints
    slot: Ints
    value: Floats


def no_examples() -> Examples:
    empty = np.zeros(0, np.int64)
    return Examples(empty, np.zeros(1, np.int64), empty, empty, np.zeros(0))


def extended(examples: Examples, steps: Steps, first: int, stop: int) -> Examples:
    """With the labelled records among these steps added."""
    taken = first + np.flatnonzero(steps.action[first:stop] == LEARN)
    lengths = steps.start[taken + 1] - steps.start[taken]
    ends = np.cumsum(lengths)
    shift = ends - steps.start[taken + 1]
    entries = np.arange(lengths.sum()) - np.repeat(shift, lengths)
    held = len(examples.slot)
    added = Examples(
        steps.label[taken],
        held + ends,
        held + steps.split[taken] + shift,
        steps.slot[entries],
        steps.value[entries],
    )
    return Examples._make(map(np.concatenate, zip(examples, added, strict=True)))


def newest(examples: Examples, count: int) -> Examples:
    label, start, split, slot, value = examples
    first = max(len(label) - count, 0)
    gone = start[first]
    start, split = start[first:] - gone, split[first:] - gone
    return Examples(label[first:], start, split, slot[gone:], value[gone:])


def after_eviction(examples: Examples, kept: Ints) -> Examples:
    slot = renumbered(examples.slot, kept)
    left = slot != NONE
    moved = np.concatenate(([0], np.cumsum(left)))
    return examples._replace(
        start=moved[examples.start],
        split=moved[examples.split],
        slot=slot[left],
        value=examples.value[left],
    )


def context_of(examples: Examples, example: int) -> Features:
    entries = slice(examples.split[example], examples.start[example + 1])
    return Features(examples.slot[entries], examples.value[entries])


@compiled
def example_features(examples: Examples, example: int) -> Features:
    first, stop = examples.start[example], examples.split[example]
    return Features(examples.slot[first:stop], examples.value[first:stop])
