"""Which concept holds: a belief over the lanes, and the evidence for a change.

The belief is a hidden Markov model's, and weighs predictions at once. Training is more careful. One
concept, the leader, learns. Each other lane has a CUSUM of its log-likelihood ratio to the leader,
and the challenger, a blank concept, has one to the whole mixture. While any is high, labelled
records are held back, so that they train only the concept that they turn out to belong to.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.steps import NONE

CHALLENGER = 0  # Its lane.
FORGOTTEN = -2  # In place of a past reign's concept.

# Levels of a CUSUM, in nats. With a well-calibrated leader, level h is crossed by chance less than
# once in e^h labels.
HOLD = 3.0
WARN = 6.0
SWITCH = 10.0
NOVEL = 12.0
MIN_NEW_RECORDS = 20

_LEAK = 0.002  # The chance, at each label, that another concept has come.
_LABEL_NOISE = 0.06  # Bounds what one label can prove.
_CHALLENGER_HANDICAP = 6.0  # The CUSUM at which it gets half of the vote.
_SURE = 0.98
_TRIAL_VERDICT = 4.0
_TRUST_MEMORY = 0.95
_REIGNS = 32

_STATUS = np.dtype(
    [
        (name, np.int64)
        for name in (
            "labels",
            "previous_label",
            "leader",
            "led",  # Labels since the leader took over.
            "held",  # How many of the latest records have trained no concept yet.
            "warned",
            "epoch",  # Of the newest labelled record's context.
            "epoch_entered",  # The count of labels when they reached that context.
            "hint",  # The other concept that this context pointed to, which is no news again.
            "trial",  # The lane that context has proposed and labels have yet to judge, or NONE.
            "trial_epoch",
            "remembered",  # Records given to the neighbours' window.
            "review_at",  # The value of `led` at which to look for look-alikes next.
            "next_id",
            "epoch_now",  # Of the latest context.
            "expected",  # The concept that goes with it.
            "announced",  # The concept that the latest event named.
            "stored",  # How many concepts the repository holds.
            "ask_from",  # The first record at which a change of context may be put to it.
        )
    ]
    + [(name, np.float64) for name in ("trial_score", "hints_right", "hints_wrong")]
)
# A reign starts at an epoch where context announced it, and otherwise at a record.
_REIGN = np.dtype([(name, np.int64) for name in ("concept", "record", "epoch")])


class Tracker(NamedTuple):
    status: Fields  # One line.
    belief: Floats  # By lane, as of the newest labelled record. The challenger has none.
    cusum: Floats  # By lane.
    reigns: Fields  # The latest, newest first.


def new_tracker(lanes: int) -> Tracker:
    status, reigns = np.zeros(1, _STATUS), np.full(_REIGNS, NONE, _REIGN)
    status["leader"] = status["hint"] = status["trial"] = status["announced"] = NONE
    status["hints_right"], status["hints_wrong"] = 1.0, 0.25
    return Tracker(status, np.zeros(lanes), np.zeros(lanes), reigns)


@part_of_loop
def likelihood(probabilities: Floats, truth: int) -> float:
    return float((1 - _LABEL_NOISE) * probabilities[truth] + _LABEL_NOISE / len(probabilities))


@part_of_loop
def on_trusted_trial(tracker: Tracker) -> bool:
    status = tracker.status[0]
    return bool(status["trial"] != NONE and status["hints_right"] > status["hints_wrong"])


@part_of_loop
def is_calm(tracker: Tracker) -> bool:
    """Whether nothing speaks for another lane. The others then rest until the leader errs."""
    status = tracker.status[0]
    calm = status["trial"] == NONE and tracker.belief[status["leader"]] > _SURE
    for cusum in tracker.cusum:
        calm = calm and cusum == 0
    return bool(calm)


@part_of_loop
def lean(tracker: Tracker, shares: Floats, belief: Floats) -> None:
    """Move `belief` towards what context suggests, as far as context has earned."""
    right, wrong = tracker.status[0]["hints_right"], tracker.status[0]["hints_wrong"]
    moved = right**2 / (right**2 + wrong**2)
    for lane in range(len(belief)):
        belief[lane] += moved * (shares[lane] - belief[lane])


@part_of_loop
def challenger_share(tracker: Tracker) -> float:
    cusum = tracker.cusum[CHALLENGER]
    return 1 / (1 + math.exp(_CHALLENGER_HANDICAP - cusum)) if cusum > 0 else 0.0


@part_of_loop
def weigh_label(tracker: Tracker, about: Fields, joined: Floats, truth: int, worth: float) -> float:
    """Update the belief and the CUSUMs. Returns the mixture's likelihood.

    `worth` is the share of an independent label's evidence that this one carries.
    """
    belief, cusum, status = tracker.belief, tracker.cusum, tracker.status[0]
    leading = likelihood(joined[status["leader"]], truth)
    mixture, members = 0.0, 0
    for lane in range(len(belief)):
        if about[lane]["id"] != NONE:
            own = likelihood(joined[lane], truth)
            belief[lane] *= own
            mixture += belief[lane]
            members += 1
            ratio = worth * math.log(own / leading)
            cusum[lane] = max(cusum[lane] + ratio, 0.0)
            if lane == status["trial"]:
                status["trial_score"] += ratio
    for lane in range(len(belief)):
        if about[lane]["id"] != NONE:
            belief[lane] = (1 - _LEAK) * belief[lane] / mixture + _LEAK / members
    ratio = worth * math.log(likelihood(joined[CHALLENGER], truth) / mixture)
    cusum[CHALLENGER] = max(cusum[CHALLENGER] + ratio, 0.0)
    return mixture


@part_of_loop
def credit_context(tracker: Tracker, right: bool) -> None:
    status = tracker.status[0]
    status["hints_right"] = status["hints_right"] * _TRUST_MEMORY + int(right)
    status["hints_wrong"] = status["hints_wrong"] * _TRUST_MEMORY + int(not right)


@part_of_loop
def judge_trial(tracker: Tracker, out_of_time: bool) -> bool:
    """Close the trial if the labels have spoken. Returns whether its concept should now lead."""
    status = tracker.status[0]
    score = status["trial_score"]
    if status["trial"] == NONE or (abs(score) < _TRIAL_VERDICT and not out_of_time):
        return False
    # While the challenger is ahead, the proposed concept may only be the lesser evil.
    if score > 0 and tracker.cusum[CHALLENGER] > HOLD and not out_of_time:
        return False
    upheld = bool(score > 0) and on_trusted_trial(tracker)
    credit_context(tracker, score > 0)
    if not upheld:
        status["trial"] = NONE
    return upheld


@part_of_loop
def earlier_concept(tracker: Tracker, about: Fields, record: int, epoch: int) -> int:
    """For a label that comes after its record's reign has ended, that concept. Else NONE."""
    status, concept = tracker.status[0], NONE
    for age in range(_REIGNS):
        reign = tracker.reigns[age]
        if age and reign["concept"] == NONE:
            break
        concept = reign["concept"] if age else NONE
        if epoch >= reign["epoch"] if reign["epoch"] != NONE else record >= reign["record"]:
            break
    if concept == NONE and on_trusted_trial(tracker) and epoch < status["trial_epoch"]:
        return int(about[status["leader"]]["id"])
    return int(concept)
