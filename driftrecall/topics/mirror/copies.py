"""A stream of our own, which takes the journal's messages as the worker's does."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from driftrecall.errors import DriftrecallError, InputError
from driftrecall.models.stream import Stream
from driftrecall.models.stream.describing import overview
from driftrecall.models.stream.driving import drive
from driftrecall.topics.mirror.listing import describe
from driftrecall.topics.mirror.runs import Run, decode_run
from driftrecall.topics.mirror.shelves import MirrorShelf
from driftrecall.topics.storage.chunks import stored_size
from driftrecall.topics.storage.journal import Setup
from driftrecall.topics.storage.lanes import Beginning
from driftrecall.topics.storage.progress import INDEX_BITS
from driftrecall.topics.storage.turns import aside_reason

if TYPE_CHECKING:
    from driftrecall.topics.mirror.following import Mirror

_MESSAGES_AT_ONCE = 512


class NoSuchStreamError(InputError):
    pass


class SetAsideError(InputError):
    pass


class Copy:
    """For one thread at a time. It is loaded by the first `advance`, and again whenever need be."""

    stream: Stream
    _shelf: MirrorShelf

    def __init__(self, mirror: "Mirror", name: str) -> None:
        self._mirror, self.name = mirror, name
        self.id: int | None = None  # Of its row.
        self.behind = 0  # Messages, when `advance` last looked.
        self.size = 0  # Of its checkpoint, or else as it was when first asked for.
        self._taken = self._faults_seen = 0

    def advance(self, seconds: float = math.inf) -> None:
        """Takes what the mirror has, for about so long, and brings the list up to date."""
        deadline = time.monotonic() + seconds
        while runs := self._next_runs():
            self._take(runs)
            if time.monotonic() > deadline:
                break
        if self._shelf.is_outdated:
            self._shelf.keep_only(self.stream.shelved)
        self.size = self.size or stored_size(self.stream)
        with self._mirror.tables.locked() as db:
            assert self.id
            describe(db, self.id, overview(self.stream), self._taken)
            db.execute("UPDATE streams SET size=? WHERE id=? AND size=0", (self.size, self.id))

    def _next_runs(self) -> list[tuple[int, int, bytes]]:
        """Each with its partition and its entry's offset."""
        mirror, snapshot, beginning = self._mirror, None, None
        with mirror.tables.locked() as db:
            query = (
                "SELECT id, part, aside, size, received, stored, digests, beginning FROM streams"
            )
            if not (row := db.execute(f"{query} WHERE name=?", [self.name]).fetchone()):
                raise NoSuchStreamError(f"there is no stream {self.name!r}")
            id, part, aside, size, received, stored, digests, begun = row
            if aside:
                raise SetAsideError(aside_reason(self.name, aside))
            if (id, mirror.faults_seen) != (self.id, self._faults_seen) or self._taken < stored:
                self.id, self._taken, self._faults_seen = None, stored, mirror.faults_seen
                shelf = MirrorShelf(mirror, part)
                if digests:
                    snapshot = mirror.partitions[part].state.joined(digests)
                else:
                    query = "SELECT setup, model FROM beginnings WHERE id=?"
                    setup, model = db.execute(query, [begun]).fetchone()
                    beginning = Beginning(msgspec.msgpack.decode(setup, type=Setup), model)
            runs = db.execute(
                "SELECT part, entry, content FROM runs WHERE stream=?1 AND received > ?2 AND "
                "received <= (SELECT min(received) FROM runs WHERE stream=?1 AND received >= ?3) "
                "ORDER BY received",
                (id, self._taken, min(self._taken + _MESSAGES_AT_ONCE, received)),
            ).fetchall()
        if snapshot:
            self.stream, self._shelf = Stream.load(snapshot, shelf=shelf), shelf
        elif beginning:
            self.stream = beginning.stream(self.name)
            self.stream.shelf = self._shelf = shelf
        self.id, self.size, self.behind = id, size, received - self._taken
        return runs

    def _take(self, runs: Sequence[tuple[int, int, bytes]]) -> None:
        taken = Run()
        for part, entry, content in runs:
            run, faults = decode_run(content), self._mirror.partitions[part].faults
            self._taken += len(run.messages)
            self.behind -= len(run.messages)
            for index, stamp, message in zip(run.indexes, run.stamps, run.messages, strict=True):
                if (entry << INDEX_BITS) + index not in faults:
                    taken.stamps.append(stamp)
                    taken.messages.append(message)
        try:
            drive(self.stream.run(taken.messages, 0, taken.stamps), self.stream.ask_repository)
        except Exception as error:
            self.id = None
            raise DriftrecallError(
                f"stream {self.name!r} fails on a message that no worker has rejected yet "
                f"({error!r}): try again once one has"
            ) from error
