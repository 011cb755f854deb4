"""Looks back over the errors of the leader's forest, for what single labels cannot show.

A forest changes slowly, so its errors show how the stream has moved. Two things are read from them:
whether the class balance swings about, and whether the concept has changed a little and stayed so.
"""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Flags, Floats, Ints
from driftrecall.models.recall.learners.boosting.examples import Examples, latest_examples
from driftrecall.models.steps import NONE

INSPECTION_INTERVAL = 256  # Labels.
_LOOKED_AT = 4096  # Of the latest examples.

_BLOCK = 128  # Swings are measured from one block of labels to the next.
_USUAL_SWING = 1.3  # Times what chance gives. Steady streams stay under it.
_STEADY = 0.6  # In a less steady stream, a slight change is more likely to pass than to last.

_STEP = 32  # Between the places at which a change is looked for.
_LEAST_BEFORE, _LEAST_AFTER = 256, 96
# Nats. Chance gives the first less than once in 100,000 looks. The second only has to rule out a
# change of balance.
_CLEAR, _CONFIRMED = 12.0, 5.0
_UNDONE = 0.6  # The share of a rise in errors that a known concept must undo to be recalled.


class SlightChange(NamedTuple):
    since: int  # How many of the latest examples came after it.
    fitting_errors: float  # A concept that errs less often than this on those has undone it.


def inspect(examples: Examples, leader: int) -> tuple[float, SlightChange | None]:
    """The stream's steadiness, and any slight change in the reign of the concept `leader`."""
    _, about = latest_examples(examples, _LOOKED_AT)
    judged = about[about["said"] != NONE]
    steady = steadiness(judged["label"], judged["said"])
    foreign = (about["said"] == NONE) | (about["concept"] != leader)
    own = about[np.flatnonzero(foreign).max(initial=-1) + 1 :]
    if steady < _STEADY:
        return steady, None
    return steady, slight_change(own["label"], own["said"], own["doubt"])


def steadiness(truth: Ints, said: Ints) -> float:
    """From 1, where the classes' errors vary only by chance, down to 0.

    Where one class is too common for a while and then too rare, a run of errors is no news.
    """
    blocks = len(truth) // _BLOCK
    if blocks < 3:
        return 1.0
    truth, said = (each[len(each) % _BLOCK :] for each in (truth, said))
    block, wrong = np.arange(len(truth)) // _BLOCK, truth != said
    shape = blocks, 1 + int(max(truth.max(), said.max()))
    surplus = _tally(block, truth, wrong, *shape) - _tally(block, said, wrong, *shape)
    # From one block to the next, so that a lasting change counts once.
    swing = np.square(np.diff(surplus, axis=0)).sum(axis=1).mean()
    by_chance = 4 * wrong.sum() / blocks + 1
    # Squared, since swings that outlast a block show only in part.
    return float(min((_USUAL_SWING * by_chance / max(swing, 1)) ** 2, 1))


def slight_change(truth: Ints, said: Ints, doubt: Floats) -> SlightChange | None:
    """The place since which the errors of one reign have clearly been commoner, if there is one.

    They must have risen among the records of some class, which a class's becoming commoner does not
    do. And they must have outrun the forest's own doubts, which harder records do not do.
    """
    cuts = np.arange(len(truth) - _LEAST_AFTER, _LEAST_BEFORE - 1, -_STEP)[::-1]
    if not len(cuts):
        return None
    part, wrong = cuts.searchsorted(np.arange(len(truth)), "right"), truth != said
    one, other = _rise(part, truth, wrong, np.ones(len(truth))), _rise(part, said, wrong, doubt)
    clear = (np.minimum(one, other) > _CONFIRMED) & (np.maximum(one, other) > _CLEAR)
    if not clear.any():
        return None
    cut = cuts[np.argmax((one + other) * clear)]
    since, before, after = int(len(truth) - cut), wrong[:cut].mean(), wrong[cut:].mean()
    return SlightChange(since, since * (after - _UNDONE * (after - before)))


def _rise(part: Ints, classes: Ints, wrong: Flags, exposure: Floats) -> Floats:
    """At each cut between parts: the most nats that any class gives for more errors an exposure."""
    shape = int(part[-1]) + 1, int(classes.max()) + 1
    errors, exposed = (_tally(part, classes, each, *shape).cumsum(0) for each in (wrong, exposure))
    before, after = (
        (errors[:-1], exposed[:-1]),
        (errors[-1] - errors[:-1], exposed[-1] - exposed[:-1]),
    )
    gain = _fit(*before) + _fit(*after) - _fit(errors[-1], exposed[-1])
    return np.asarray((gain * (after[0] * before[1] > before[0] * after[1])).max(axis=1))


def _fit(errors: Floats, exposure: Floats) -> Floats:
    """The Poisson log-likelihood of so many errors at their own rate, less what cancels out."""
    return np.asarray(errors * np.log(np.maximum(errors, 1) / np.maximum(exposure, 1e-3)))


def _tally(part: Ints, classes: Ints, amounts: Flags | Floats, parts: int, size: int) -> Floats:
    totals = np.bincount(part * size + classes, amounts, parts * size)
    return np.asarray(totals.reshape(parts, size), float)
