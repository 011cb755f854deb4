"""Which concept leads, and which led before, so that a late label finds its record's concept."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, one_line
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.steps import NONE

FORGOTTEN = -2  # In place of a past reign's concept.

_REMEMBERED = 32  # A label that is later than so many changes goes to the oldest of them.
# A reign starts at an epoch where context announced it, and otherwise at a record.
_REIGN = np.dtype([(name, np.int64) for name in ("concept", "record", "epoch")])


class Reigns(NamedTuple):
    current: Fields
    latest: Fields  # Newest first.


def no_reigns() -> Reigns:
    current = one_line(
        leader=NONE,  # Its lane.
        led=0,  # Labels since it took over.
        review_at=0,  # The value of `led` at which to look for its look-alikes next.
        uninspected=0,  # Labels, of any reign, since the last inspection.
    )
    return Reigns(current, np.full(_REMEMBERED, NONE, _REIGN))


@small_part
def leader_of(reigns: Reigns) -> int:
    return int(reigns.current[0]["leader"])


@small_part
def count_label(reigns: Reigns) -> None:
    reigns.current[0]["led"] += 1
    reigns.current[0]["uninspected"] += 1


@small_part
def review_is_due(reigns: Reigns) -> bool:
    return bool(reigns.current[0]["led"] >= reigns.current[0]["review_at"])


@part_of_loop
def earlier_concept(reigns: Reigns, record: int, epoch: int) -> int:
    """The concept of a record whose reign has ended. NONE for a record of the present one."""
    concept = NONE
    for age in range(_REMEMBERED):
        reign = reigns.latest[age]
        if age and reign["concept"] == NONE:
            break
        concept = reign["concept"] if age else NONE
        if epoch >= reign["epoch"] if reign["epoch"] != NONE else record >= reign["record"]:
            break
    return int(concept)


def begin_reign(
    reigns: Reigns, lane: int, concept: int, record: int, epoch: int, review_at: int
) -> None:
    reigns.latest[1:] = reigns.latest[:-1].copy()
    reigns.latest[0] = (concept, record, epoch)
    reigns.current[["leader", "led", "review_at"]] = (lane, 0, review_at)


def note_inspection(reigns: Reigns) -> None:
    reigns.current["uninspected"] = 0


def postpone_review(reigns: Reigns) -> None:
    """Reviews grow rarer as a reign goes on, so that they cost next to nothing."""
    reigns.current["review_at"] = 2 * reigns.current["led"]


def rename_reigns(reigns: Reigns, old: int, new: int) -> None:
    reigns.latest["concept"][reigns.latest["concept"] == old] = new


def replace_ruler(reigns: Reigns, concept: int) -> None:
    reigns.latest["concept"][0] = concept
