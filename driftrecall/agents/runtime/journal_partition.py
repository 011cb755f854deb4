"""A partition of the journal that this worker holds: its streams, and how far they have come."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from driftrecall.agents.runtime.checkpoint_timing import SinceCut
from driftrecall.agents.runtime.checkpointing import CheckpointWriter
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.models.stream import Stream
from driftrecall.topics.reading import Place
from driftrecall.topics.storage.checkpoints import PROGRESS, Checkpoint, KeyValue
from driftrecall.topics.storage.journal import Batch, decode_entry, message_sizes
from driftrecall.topics.storage.progress import Progress, encode_progress
from driftrecall.topics.storage.shard import Shard
from driftrecall.topics.wire.rejections import Rejection


class Parcel(NamedTuple):
    """A partition's share of one transaction, and what holds once that is committed."""

    outbox: Outbox
    state: list[KeyValue]
    progress: Progress
    recorded: bool
    checkpoint: Checkpoint


@dataclass(eq=False)
class JournalPartition:
    place: Place
    shard: Shard
    writer: CheckpointWriter
    # What Kafka is known to hold.
    checkpoint: Checkpoint
    sent: Progress
    recorded: bool  # Whether `sent` is in the state topic, and not only in the group's offset.
    receipt: str = ""  # The metadata of that offset, which no two transactions share.
    unconfirmed: tuple[Parcel, str] | None = None  # With its receipt, if its commit has failed.

    read: int = 0  # The offset after the last that was fetched.
    paused: bool = False
    paused_at: float = 0.0
    fetched: list[tuple[int, bytes | None]] = field(default_factory=list)  # Offsets and values.
    times: deque[tuple[int, int]] = field(default_factory=deque)  # Of the unanswered entries.
    rebuilding: Future[dict[str, Stream | Exception]] | None = None
    swept: int = -1  # The offset of the checkpoint after which its chunks were last swept.
    since_cut: SinceCut = field(default_factory=SinceCut)

    @property
    def may_copy(self) -> bool:
        return bool(self.shard.copying or (self.shard.uncopied and self.writer.has_room))

    @property
    def has_work(self) -> bool:
        return bool(self.fetched) or self.shard.busy or self.may_copy

    @property
    def active(self) -> bool:
        """Whether anything would happen to it without further entries."""
        return self.has_work or self.writer.flowing or bool(self.shard.failed)

    @property
    def backlog(self) -> int:
        """The bytes that would shrink if no more were read, which a stalled replay's would not."""
        shard = self.shard
        return shard.backlog if shard.busy or shard.failed or not shard.replaying else 0

    @property
    def answered(self) -> int:
        return self.sent.offset if self.sent.behind else self.read

    def file(self, offset: int, value: bytes | None, at_end: bool) -> None:
        if offset >= self.read:
            self.read = offset + (not at_end)
            if not at_end:
                self.fetched.append((offset, value))
            elif not self.fetched:
                self.shard.found_nothing_before(offset)

    def admit_fetched(self) -> list[Rejection]:
        fetched, self.fetched, rejections = self.fetched, [], []
        for offset, value in fetched:
            entry = decode_entry(value)
            self.since_cut.note(entry, len(value or b""))
            rejections += self.shard.admit(offset, entry, message_sizes(value or b""))
            if isinstance(entry, Batch) and offset >= self.sent.offset:
                self.times.append((offset, entry.time))
        self.shard.found_nothing_before(self.read)
        return rejections

    def begin_checkpoint(self) -> bool:
        """Returns whether it could, and had anything new to save."""
        shard, writer = self.shard, self.writer
        if begins := writer.idle and shard.settled and shard.head > self.checkpoint.offset:
            writer.begin(shard.cut(), self.checkpoint)
            self.since_cut = SinceCut()
        return begins

    def outputs(self, outbox: Outbox) -> Parcel | None:
        """Of a round, unless it has only replayed."""
        progress, checkpoint = self.shard.progress(), self.checkpoint
        if progress == self.sent:
            return None
        while self.times and self.times[0][0] < progress.offset:
            outbox.times.append(self.times.popleft()[1])
        state = []
        if checkpoint.closed:
            checkpoint = checkpoint.reopened()
            state.append(checkpoint.message())
        # Whenever the state topic has a progress it is the truth, so it may never be left stale.
        if recorded := bool(progress.behind or progress.faults):
            state.append((PROGRESS, encode_progress(progress)))
        elif self.recorded:
            state.append((PROGRESS, None))
        return Parcel(outbox, state, progress, recorded, checkpoint)

    def writes(
        self, nothing: Outbox, messages: Sequence[KeyValue], completed: Checkpoint | None = None
    ) -> Parcel:
        """Messages for the state topic alone. They hold the manifest of `completed`, if any."""
        if completed is None:
            return Parcel(nothing, list(messages), self.sent, self.recorded, self.checkpoint)
        progress = self.sent.since(completed.offset)
        state = [*messages, (PROGRESS, encode_progress(progress))]
        return Parcel(nothing, state, progress, True, completed)

    def sweep(self) -> None:
        """Dooms the chunks that nothing needs, after each checkpoint and as they pile up.

        It waits for a draft or a rebuild to end, since their chunks are listed nowhere. Nor are
        those of version 1.
        """
        checkpoint, shard = self.checkpoint, self.shard
        due = self.swept != checkpoint.offset or shard.chunks.is_littered
        unlisted = self.unconfirmed or shard.failed or checkpoint.unconverted
        if due and self.writer.idle and not unlisted:
            shard.chunks.sweep(checkpoint.uses, shard.held_chunks())
            self.swept = checkpoint.offset

    def close(self) -> None:
        self.shard.chunks.cache.close()

    def knows(self, receipt: str) -> bool:
        """Whether no other worker has committed anything for it since we last did."""
        pending = self.unconfirmed[1] if self.unconfirmed else None
        return bool(receipt) and receipt in (self.receipt, pending)

    def confirm(self) -> Outbox:
        assert self.unconfirmed
        (parcel, self.receipt), self.unconfirmed = self.unconfirmed, None
        if parcel.checkpoint.offset > self.checkpoint.offset:
            self.shard.forget_faults(parcel.checkpoint.offset)
        self.sent, self.recorded = parcel.progress, parcel.recorded
        self.checkpoint = parcel.checkpoint
        return parcel.outbox
