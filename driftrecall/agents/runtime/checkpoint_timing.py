"""When a partition's next checkpoint begins.

A checkpoint rewrites much of every stream that has had a message. If a crowd of streams has had a
few each, that is many times the journal that it replaces, and saves little work after a crash. So
by default it then waits.
"""

import time
from dataclasses import dataclass

from driftrecall.topics.storage.journal import Batch, Entry
from driftrecall.topics.wire.commands import DeleteStream

_USUAL_SECONDS, _MOST_SECONDS = 30, 300
_SLIGHT_BYTES = 2**20


@dataclass
class SinceCut:
    """What a partition has done since its last checkpoint began."""

    written: int = 0  # The bytes of that checkpoint, which foretell the next one's.
    journalled: int = 0  # Bytes.
    latest_entry_at: float = 0.0
    worked: float = 0.0  # Seconds, for any of the worker's partitions, since they crash together.
    deleted: bool = False  # A stream, which only a checkpoint erases.

    def note(self, entry: Entry, size: int) -> None:
        self.journalled += size
        self.latest_entry_at = time.monotonic()
        self.deleted |= isinstance(entry, Batch) and DeleteStream in map(type, entry.messages)

    def interval(self) -> float:
        """From the end of the last checkpoint, if `--checkpoint-interval` does not say."""
        is_wasteful = self.written > self.journalled + _SLIGHT_BYTES
        # Once the messages stop, waiting saves nothing.
        is_quiet = time.monotonic() >= self.latest_entry_at + _USUAL_SECONDS
        is_needed = self.deleted or self.worked >= _USUAL_SECONDS
        return _MOST_SECONDS if is_wasteful and not (is_quiet or is_needed) else _USUAL_SECONDS
