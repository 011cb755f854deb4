"""The few concepts at hand, and the moves between their lanes and the repository."""

import numpy as np

from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.recall.detector.announcements import end_warning, rename_announced
from driftrecall.models.recall.detector.evidence import (
    CHALLENGER,
    believe_only,
    drop_cases,
    withdraw,
)
from driftrecall.models.recall.detector.hints import drop_hint, drop_trial, rename_hint
from driftrecall.models.recall.detector.recent import RECENT, first_record, let_go
from driftrecall.models.recall.detector.reigns import (
    begin_reign,
    leader_of,
    rename_reigns,
    replace_ruler,
)
from driftrecall.models.recall.memory import Memory, new_memory, new_scratch, with_another_lane
from driftrecall.models.recall.repository.catalogue import count_stored, new_id
from driftrecall.models.recall.repository.repository import Store
from driftrecall.models.recall.repository.stored import Stored, merge_into, put, take
from driftrecall.models.recall.training import settle
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import Dialogue

# Labels before a leader's first search for look-alikes. A new concept is likelier to have one.
_REVIEW_IF_NEW, _REVIEW_IF_RECALLED = RECENT, 4 * RECENT


class Ensemble:
    """Owns the memory, which growth replaces, and says which concept is in which lane."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.replace(new_memory())

    def replace(self, memory: Memory) -> None:
        self.memory, self.scratch = memory, new_scratch(memory)
        self.about, self.catalogue = memory.concepts.about, memory.catalogue[0]

    @property
    def leader(self) -> int:
        return leader_of(self.memory.reigns)

    @property
    def leading(self) -> int:
        """The leader's id."""
        return self.id_of(self.leader)

    @property
    def now(self) -> int:
        """Concepts age by labels."""
        return int(self.memory.recent.tally[0]["labels"])

    @property
    def records_in_doubt(self) -> int:
        return int(max(self.memory.recent.tally[0]["held"], self.about["records"][CHALLENGER]))

    def lanes(self) -> list[int]:
        return np.flatnonzero(self.about["id"] != NONE).tolist()

    def resting(self) -> list[int]:
        return [lane for lane in self.lanes() if lane != self.leader]

    def id_of(self, lane: int) -> int:
        return int(self.about["id"][lane])

    def admit(self, concept: Stored) -> Dialogue[int]:
        """Give a lane to a concept that the repository has handed over."""
        count_stored(self.catalogue, -1)
        lane = yield from self._free_lane()
        put(self.memory.concepts, lane, concept)
        return lane

    def store(self, lane: int) -> Dialogue[None]:
        yield Store(self.remove(lane))
        count_stored(self.catalogue, 1)

    def remove(self, lane: int) -> Stored:
        concept = take(self.memory.concepts, lane)
        self.about["id"][lane] = NONE
        withdraw(self.memory.evidence, lane, self.leader)
        drop_trial(self.memory.hints[0], lane)
        return concept

    def promote_challenger(self) -> Dialogue[None]:
        """It keeps the records that it has learnt. Held ones from before it go to no one."""
        lane = yield from self._free_lane()
        put(self.memory.concepts, lane, take(self.memory.concepts, CHALLENGER))
        self._give_id(lane)
        believe_only(self.memory.evidence, lane)
        let_go(self.memory.recent)
        self._lead(lane, int(self.about["records"][lane]), NONE, _REVIEW_IF_NEW)

    def crown(self, lane: int, epoch: int = NONE) -> None:
        """Make a known concept the leader. With `epoch`, context has told where its reign began."""
        self.about["recalls"][lane] += 1
        self._lead(lane, int(self.memory.recent.tally[0]["held"]), epoch, _REVIEW_IF_RECALLED)

    def blank_leader(self) -> None:
        """Put a new concept that knows nothing in its place."""
        put(self.memory.concepts, self.leader, None)
        self._give_id(self.leader)
        replace_ruler(self.memory.reigns, self.leading)

    def merge(self, other: Stored) -> tuple[int, int]:
        """Into the leader. Returns the older id, which users know and lives on, and the other."""
        kept, gone = sorted((other.id, self.leading))
        merge_into(self.memory.concepts, self.leader, other)
        self.about["id"][self.leader] = kept
        self.rename(gone, kept)
        return kept, gone

    def rename(self, old: int, new: int) -> None:
        """Let all that was credited to one concept count for another, or for FORGOTTEN."""
        rename_reigns(self.memory.reigns, old, new)
        rename_hint(self.memory.hints[0], old, max(new, NONE))
        rename_announced(self.memory.announcements[0], old, max(new, NONE))

    def _free_lane(self) -> Dialogue[int]:
        """A lane for one more concept. Another is stored if need be, but never the leader."""
        if len(self.lanes()) >= self._size:
            yield from self.store(min(self.resting(), key=self._claim_to_stay))
        if len(self.lanes()) + 1 == len(self.about):
            self.replace(with_another_lane(self.memory))
        return int(np.flatnonzero(self.about["id"] == NONE)[1])

    def _claim_to_stay(self, lane: int) -> tuple[bool, float]:
        """The ensemble is for the near future, so it goes by last use and not by retention."""
        on_trial = lane == self.memory.hints[0]["trial"]
        announced = self.id_of(lane) == self.memory.announcements[0]["concept"]
        return bool(on_trial or announced), float(self.about["used"][lane])

    def _give_id(self, lane: int) -> None:
        self.about["id"][lane], self.about["used"][lane] = new_id(self.catalogue), self.now

    def _lead(self, lane: int, records: int, epoch: int, review_at: int) -> None:
        """The last `records` labelled records are the first of the reign."""
        memory = self.memory
        first = first_record(memory.recent, records) if records else NONE
        begin_reign(memory.reigns, lane, self.id_of(lane), first, epoch, review_at)
        drop_cases(memory.evidence)
        drop_hint(memory.hints[0])
        end_warning(memory.announcements[0])
        unchecked(settle)(memory, self.scratch)
