"""The few concepts at hand, and the moves between their lanes and the repository."""

from typing import Any

import numpy as np

from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.recall.loop import settle
from driftrecall.models.recall.memory import (
    RECENT,
    Memory,
    new_memory,
    new_scratch,
    with_another_lane,
)
from driftrecall.models.recall.repository import Store
from driftrecall.models.recall.stored import Stored, put, take
from driftrecall.models.recall.tracker import CHALLENGER
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import Dialogue

_REVIEW_DELAY_ON_RECALL = 4  # It is a new concept that is likely to be a look-alike.


class WorkingSet:
    def __init__(self, size: int) -> None:
        self._size = size
        self.replace(new_memory())

    def replace(self, memory: Memory) -> None:
        self.memory = memory
        self.scratch = new_scratch(memory)
        self.status: Any = memory.tracker.status[0]
        self.about = memory.concepts.about

    @property
    def leader(self) -> int:
        return int(self.status["leader"])

    @property
    def leading(self) -> int:
        """The leader's id."""
        return self.id_of(self.leader)

    @property
    def now(self) -> int:
        return int(self.status["labels"])

    def lanes(self) -> list[int]:
        return np.flatnonzero(self.about["id"] != NONE).tolist()

    def resting(self) -> list[int]:
        return [lane for lane in self.lanes() if lane != self.leader]

    def id_of(self, lane: int) -> int:
        return int(self.about["id"][lane])

    def free_lane(self) -> Dialogue[int]:
        """A lane for one more concept. The faintest is stored if need be, but never the leader."""
        if len(self.lanes()) >= self._size:
            faintest = min(self.resting(), key=self._claim_to_stay)
            yield Store(self.remove(faintest))
            self.status["stored"] += 1
        if len(self.lanes()) + 1 == len(self.about):
            self.replace(with_another_lane(self.memory))
        return int(np.flatnonzero(self.about["id"] == NONE)[1])

    def admit(self, concept: Stored) -> Dialogue[int]:
        """Give a lane to a concept that the repository has handed over."""
        self.status["stored"] -= 1
        lane = yield from self.free_lane()
        put(self.memory.concepts, lane, concept)
        return lane

    def remove(self, lane: int) -> Stored:
        concept, tracker = take(self.memory.concepts, lane), self.memory.tracker
        self.about["id"][lane] = NONE
        if lane != self.leader:
            tracker.belief[self.leader] += tracker.belief[lane]
        tracker.belief[lane] = tracker.cusum[lane] = 0
        if self.status["trial"] == lane:
            self.status["trial"] = NONE
        return concept

    def promote_challenger(self) -> Dialogue[None]:
        """It keeps the records that it has learnt. Held ones from before it go to no one."""
        lane = yield from self.free_lane()
        concepts, tracker = self.memory.concepts, self.memory.tracker
        put(concepts, lane, take(concepts, CHALLENGER))
        self._give_id(lane)
        learnt = int(self.about["records"][lane])
        tracker.belief[:] = 0
        tracker.belief[lane] = 1
        self._begin_reign(lane, learnt, NONE)
        self.status["held"] = 0
        unchecked(settle)(self.memory, self.scratch)

    def crown(self, lane: int, epoch: int = NONE) -> None:
        """Make a known concept the leader. With `epoch`, context has told where its reign began."""
        self._begin_reign(lane, int(self.status["held"]), epoch)
        self.about["recalls"][lane] += 1
        self.status["review_at"] *= _REVIEW_DELAY_ON_RECALL
        unchecked(settle)(self.memory, self.scratch)

    def blank_leader(self) -> None:
        """Put a new concept that knows nothing in its place."""
        put(self.memory.concepts, self.leader, None)
        self._give_id(self.leader)
        self.memory.tracker.reigns["concept"][0] = self.leading

    def rename(self, old: int, new: int) -> None:
        """Let all that was credited to one concept count for another."""
        reigns = self.memory.tracker.reigns
        reigns["concept"][reigns["concept"] == old] = new
        for field in ("hint", "announced"):
            if self.status[field] == old:
                self.status[field] = max(new, NONE)

    def _give_id(self, lane: int) -> None:
        self.about["id"][lane], self.about["used"][lane] = self.status["next_id"], self.now
        self.status["next_id"] += 1

    def _begin_reign(self, lane: int, records: int, epoch: int) -> None:
        """The last `records` labelled records are the first of the reign."""
        status, (_, _, cusum, reigns) = self.status, self.memory.tracker
        lines = np.arange(self.now - records, self.now) % RECENT
        first = self.memory.recent.outcome["record"][lines].min() if records else NONE
        reigns[1:] = reigns[:-1].copy()
        reigns[0] = (self.id_of(lane), first, epoch)
        status["leader"], status["led"], status["trial"], status["warned"] = lane, 0, NONE, 0
        status["hint"], status["review_at"], cusum[:] = NONE, RECENT, 0

    def _claim_to_stay(self, lane: int) -> tuple[bool, float]:
        """The ensemble is for the near future, so it goes by last use and not by retention."""
        contending = lane == self.status["trial"] or self.id_of(lane) == self.status["announced"]
        return bool(contending), float(self.about["used"][lane])
