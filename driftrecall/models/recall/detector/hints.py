"""What context has hinted, and how far it has earned trust.

When labels reach a context that points to another concept, that concept is on trial until they have
judged it. An epoch is a span of one context, counted from the stream's start.
"""

import math
from typing import Any

from driftrecall.models.jit.arrays import Fields, Floats, one_line
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.recall.detector.evidence import likelihood
from driftrecall.models.steps import NONE

Hints = Any  # The one line of `no_hints`.

_VERDICT = 4.0  # Nats for or against. It is under a drift's, since context is evidence too.
_TRUST_MEMORY = 0.95  # About the last twenty trials count.


def no_hints() -> Fields:
    return one_line(
        epoch=0,  # Of the newest labelled record.
        entered=0,  # The count of labels when they reached that epoch.
        concept=NONE,  # The other concept that it pointed to, which is no news again.
        trial=NONE,  # The lane on trial.
        trial_epoch=0,
        trial_score=0.0,  # Its log-likelihood ratio to the leader.
        # Fading counts of trials. Context starts out trusted, but one wrong hint ends that.
        right=1.0,
        wrong=0.25,
    )


@small_part
def on_trusted_trial(hints: Hints) -> bool:
    return bool(hints["trial"] != NONE and hints["right"] > hints["wrong"])


@part_of_loop
def trust(hints: Hints) -> float:
    """How far a hint moves the belief."""
    return float(hints["right"] ** 2 / (hints["right"] ** 2 + hints["wrong"] ** 2))


@part_of_loop
def is_news(hints: Hints, about: Fields, hinted: int, leader: int) -> bool:
    """Context that points to the leader is no news, unless it had just pointed away."""
    points_anew = about[hinted]["id"] != hints["concept"]
    return bool(points_anew and (hinted != leader or hints["trial"] != NONE))


@part_of_loop
def enter_epoch(
    hints: Hints, about: Fields, hinted: int, leader: int, epoch: int, labels: int
) -> None:
    """Labels have reached a context that points to the lane `hinted`."""
    if is_news(hints, about, hinted, leader):
        if hints["trial"] != NONE:
            credit(hints, hints["trial_score"] > 0)
        hints["trial"] = hinted if hinted != leader else NONE
        hints["trial_epoch"], hints["trial_score"] = epoch, 0.0
    hints["entered"] = labels
    hints["concept"] = about[hinted]["id"] if hinted != leader else NONE


@small_part
def reach_epoch(hints: Hints, epoch: int) -> None:
    hints["epoch"] = max(hints["epoch"], epoch)


@part_of_loop
def weigh_trial(hints: Hints, leader: int, joined: Floats, truth: int, worth: float) -> None:
    if hints["trial"] != NONE:
        odds = likelihood(joined[hints["trial"]], truth) / likelihood(joined[leader], truth)
        hints["trial_score"] += worth * math.log(odds)


@part_of_loop
def judge_trial(hints: Hints, challenged: bool, out_of_time: bool) -> bool:
    """Close the trial if the labels have spoken. Returns whether its concept should now lead."""
    score = hints["trial_score"]
    if hints["trial"] == NONE or (abs(score) < _VERDICT and not out_of_time):
        return False
    # While the challenger is ahead, the proposed concept may only be the lesser evil.
    if score > 0 and challenged and not out_of_time:
        return False
    upheld = bool(score > 0) and on_trusted_trial(hints)
    credit(hints, score > 0)
    if not upheld:
        hints["trial"] = NONE
    return upheld


@part_of_loop
def credit(hints: Hints, right: bool) -> None:
    hints["right"] = hints["right"] * _TRUST_MEMORY + int(right)
    hints["wrong"] = hints["wrong"] * _TRUST_MEMORY + int(not right)


def drop_hint(hints: Hints) -> None:
    hints["trial"] = hints["concept"] = NONE


def drop_trial(hints: Hints, lane: int) -> None:
    if hints["trial"] == lane:
        hints["trial"] = NONE


def rename_hint(hints: Hints, old: int, new: int) -> None:
    if hints["concept"] == old:
        hints["concept"] = new
