"""A partition of the journal that this worker holds: its streams, and how far they have come."""

from dataclasses import dataclass, field

from driftrecall.topics.reading import Place
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.journal import Entry, decode_entry
from driftrecall.topics.storage.shard import Shard


@dataclass(eq=False)
class JournalPartition:
    place: Place
    shard: Shard
    checkpoint: Checkpoint
    position: int  # The first entry that the shard has not taken.
    committed: int  # The outputs of the entries before this have been sent.
    read: int  # The offset after the last that was fetched.
    fetched: list[tuple[int, bytes | None]] = field(default_factory=list)  # Offsets and values.

    def take_entries(self) -> tuple[list[Entry], list[Entry]]:
        """What was fetched: the entries whose outputs have been sent, and then the others."""
        fetched, self.fetched = self.fetched, []
        self.position = fetched[-1][0] + 1
        entries = [decode_entry(value) for _, value in fetched]
        answered = sum(offset < self.committed for offset, _ in fetched)
        return entries[:answered], entries[answered:]
