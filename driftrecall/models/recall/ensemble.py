"""The few concepts at hand, and the moves between their lanes and the repository."""

import numpy as np

from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.jit.pinning import pinned
from driftrecall.models.recall.detector.announcements import end_warning, rename_announced
from driftrecall.models.recall.detector.evidence import (
    CHALLENGER,
    believe_only,
    drop_cases,
    withdraw,
)
from driftrecall.models.recall.detector.hints import drop_hint, drop_trial, rename_hint
from driftrecall.models.recall.detector.recent import RECENT, first_record, latest, let_go
from driftrecall.models.recall.detector.reigns import (
    begin_reign,
    leader_of,
    rename_reigns,
    replace_ruler,
)
from driftrecall.models.recall.growth import with_another_lane, with_spare_chunks
from driftrecall.models.recall.learners.boosting.examples import (
    claim_latest,
    latest_examples,
    rename_examples,
    without_concept,
)
from driftrecall.models.recall.learners.pairs import has_pairs
from driftrecall.models.recall.learners.trees import fell
from driftrecall.models.recall.memory import (
    Memory,
    Scratch,
    Workspace,
    new_memory,
    new_scratch,
    scratch_sizes,
)
from driftrecall.models.recall.refitting import refit_concept
from driftrecall.models.recall.repository.catalogue import count_stored, new_id
from driftrecall.models.recall.repository.repository import Store
from driftrecall.models.recall.repository.stored import Stored, copy_lane, merge_into, put, take
from driftrecall.models.recall.training import chunks_needed, keep_example, settle
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import Dialogue

# Labels before a leader's first search for look-alikes. A new concept is likelier to have one.
_REVIEW_IF_NEW, _REVIEW_IF_RECALLED = RECENT, 4 * RECENT
_REFITS_ON_HANDOVER = 2  # They replace the trees that were grown since a slight change.


class Ensemble:
    """Owns the memory, which growth replaces, and says which concept is in which lane."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._scratch: tuple[tuple[int, ...], Scratch] | None = None  # After its sizes.
        self._workspace: Workspace | None = None
        self._explains = False
        self.replace(new_memory())

    @property
    def scratch(self) -> Scratch:
        """Made when it is needed, since the memory often grows several times in a row."""
        sizes = scratch_sizes(self.memory)
        if self._scratch is None or self._scratch[0] != sizes:
            self._scratch = sizes, new_scratch(self.memory, self._explains)
        return self._scratch[1]

    @property
    def workspace(self) -> Workspace:
        """For the compiled loops."""
        if self._workspace is None:
            self._workspace = pinned(Workspace(self.memory, self.scratch))
        return self._workspace

    def replace(self, memory: Memory) -> None:
        self.memory, self._workspace = memory, None
        self.about, self.catalogue = memory.concepts.about, memory.catalogue[0]

    def make_room_to_explain(self) -> None:
        """Most streams are never asked to, and a small one would be a sixth larger."""
        if not self._explains:
            self._scratch, self._workspace, self._explains = None, None, True

    def make_room_for_pairs(self) -> None:
        if has_pairs(self.memory.concepts.models.pairs):
            self.replace(with_spare_chunks(self.memory, chunks_needed(self.memory)))

    @property
    def leader(self) -> int:
        """Its lane."""
        return leader_of(self.memory.reigns)

    @property
    def leader_id(self) -> int:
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

    def lane_of(self, concept: int) -> int:
        """NONE if it is not at hand."""
        return next((lane for lane in self.lanes() if self.id_of(lane) == concept), NONE)

    def id_of(self, lane: int) -> int:
        return int(self.about["id"][lane])

    def admit(self, concept: Stored) -> Dialogue[int]:
        """Give a lane to a concept that the repository has handed over."""
        count_stored(self.catalogue, -1)
        lane = yield from self._free_lane()
        self._put(lane, concept)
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
        """It keeps the records that it has learnt. Held ones from before it go to no concept."""
        lane = yield from self._free_lane()
        if self.leader != NONE:  # Before a first concept, both lanes are blank.
            self._copy(CHALLENGER, lane)
        self._give_id(lane)
        believe_only(self.memory.evidence, lane)
        learnt, held = int(self.about["records"][lane]), int(self.memory.recent.tally[0]["held"])
        inputs, _, outcomes = latest(self.memory.recent, held)
        for columns, outcome in zip(inputs.columns, outcomes, strict=True):
            keep_example(self.memory, columns, outcome["record"], NONE, outcome["label"])
        claim_latest(self.memory.examples, learnt, self.id_of(lane))
        let_go(self.memory.recent)
        self._lead(lane, first_record(self.memory.recent, learnt), NONE, _REVIEW_IF_NEW)

    def crown(self, lane: int, epoch: int = NONE) -> None:
        """Make a known concept the leader. With `epoch`, context has told where its reign began."""
        self.about["recalls"][lane] += 1
        first = first_record(self.memory.recent, int(self.memory.recent.tally[0]["held"]))
        self._lead(lane, first, epoch, _REVIEW_IF_RECALLED)

    def crown_by_decree(self, lane: int) -> None:
        """Make a known concept the leader, though no label speaks for it, nor is taught to it."""
        let_go(self.memory.recent)
        believe_only(self.memory.evidence, lane)
        self.crown(lane)

    def split_leader(self, since: int) -> Dialogue[None]:
        """A copy of the leader becomes a new concept, and takes its latest examples."""
        lane = yield from self._free_lane()
        self.about["subtle"][self.leader] = 1
        self._copy(self.leader, lane)
        for total in ("judged", "correct", "recalls", "pinned"):
            self.about[total][lane] = 0
        self.about["records"][lane] = since
        self._give_id(lane)
        self._hand_over(lane, since)

    def crown_in_hindsight(self, lane: int, since: int) -> None:
        """Make a known concept the leader, and give it the latest examples."""
        self.about["recalls"][lane] += 1
        self._hand_over(lane, since)

    def stand_by_leader(self) -> None:
        """Drop every case against it, and give it the held records."""
        believe_only(self.memory.evidence, self.leader)
        drop_cases(self.memory.evidence)
        self._settle()

    def blank_leader(self) -> None:
        """Put a new concept that knows nothing in its place."""
        self._put(self.leader, None)
        self._give_id(self.leader)
        replace_ruler(self.memory.reigns, self.leader_id)

    def disown(self, concept: int) -> None:
        """The examples of a concept that is gone serve only the stream's forest."""
        rename_examples(self.memory.examples, concept, NONE)

    def purge(self, concept: int) -> None:
        """Rid the stream's forest of a concept too."""
        self.replace(self.memory._replace(examples=without_concept(self.memory.examples, concept)))
        fell(self.memory.forest, 0, int(self.memory.examples.tally["kept"][0]))

    def merge(self, other: Stored) -> tuple[int, int]:
        """Into the leader. Returns the older id, which users know and lives on, and the other."""
        kept, gone = sorted((other.id, self.leader_id))
        concepts = merge_into(self.memory.concepts, self.leader, other)
        self.replace(self.memory._replace(concepts=concepts))
        self.about["id"][self.leader] = kept
        self.rename(gone, kept)
        return kept, gone

    def rename(self, old: int, new: int) -> None:
        """Let all that was credited to one concept count for another, or for FORGOTTEN."""
        rename_reigns(self.memory.reigns, old, new)
        rename_examples(self.memory.examples, old, new)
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

    def _hand_over(self, lane: int, since: int) -> None:
        memory, former = self.memory, self.leader
        claim_latest(memory.examples, since, self.id_of(lane))
        for each in (former, lane) * _REFITS_ON_HANDOVER:
            refit_concept(memory, each)
        believe_only(memory.evidence, lane)
        first = int(latest_examples(memory.examples, since)[1]["record"].min())
        self._lead(lane, first, NONE, _REVIEW_IF_RECALLED)

    def _lead(self, lane: int, first: int, epoch: int, review_at: int) -> None:
        """`first` is the first record of the reign."""
        memory = self.memory
        begin_reign(memory.reigns, lane, self.id_of(lane), first, epoch, review_at)
        drop_cases(memory.evidence)
        drop_hint(memory.hints[0])
        end_warning(memory.announcements[0])
        self._settle()

    def _put(self, lane: int, concept: Stored | None) -> None:
        self.replace(self.memory._replace(concepts=put(self.memory.concepts, lane, concept)))

    def _copy(self, source: int, lane: int) -> None:
        self.replace(self.memory._replace(concepts=copy_lane(self.memory.concepts, source, lane)))

    def _settle(self) -> None:
        self.make_room_for_pairs()
        unchecked(settle)(self.workspace)
