"""Keeps a copy's pages of waiting records among the mirror's chunks, for as long as it needs them.

A newer checkpoint may drop a page while a copy from an older one is still being read.
"""

from typing import TYPE_CHECKING

from driftrecall.topics.storage.chunks import split

if TYPE_CHECKING:
    from driftrecall.topics.mirror.following import Mirror


class MirrorShelf:
    """Make it under the lock that its snapshot is read under. It needs all until `keep_only`."""

    def __init__(self, mirror: "Mirror", part: int) -> None:
        self._tables, self._state = mirror.tables, mirror.partitions[part].state
        self._needed: set[bytes] = set()
        self._kept: int | None = None  # How many those were when the stream last said.
        self._state.borrowers.add(self)

    @property
    def is_outdated(self) -> bool:
        return self._kept is None or len(self._needed) > 2 * self._kept

    def needs(self, digest: bytes) -> bool:
        return self._kept is None or digest in self._needed

    def keep_only(self, keys: bytes) -> None:
        with self._tables.locked():
            self._needed = set(split(keys))
            self._kept = len(self._needed)
            if not keys:
                self._state.borrowers.discard(self)

    def put(self, content: bytes) -> bytes:
        with self._tables.locked():
            self._needed.add(digest := self._state.lend(content))
            self._state.borrowers.add(self)
        return digest

    def get(self, key: bytes, /) -> bytes:
        with self._tables.locked():
            return self._state.joined(key)
