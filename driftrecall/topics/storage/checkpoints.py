"""The state topic: each journal partition's latest checkpoint, in the partition of that number.

| Key                     | Value                                                  |
|-------------------------|--------------------------------------------------------|
| `manifest`              | JSON: the format's version, the offset and a checksum  |
| `stream/<index>/<name>` | A chunk of that stream's snapshot                      |
| `model/<index>/`        | A chunk of the snapshot that new streams start from    |

The checksum covers every snapshot, so a chunk that is lost, stale or altered cannot go unnoticed.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, NamedTuple, Self

import msgspec

from driftrecall.errors import SnapshotError

CHUNK_BYTES = 900_000
MODEL = ""  # Stands for the warm start's model among the streams, none of which has this name.

KeyValue = tuple[bytes, bytes | None]

_MANIFEST = b"manifest"
_CHUNK_KEY = re.compile(rb"(?:stream|model)/(\d{1,9})/(.*)", re.DOTALL)


class Manifest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    offset: Annotated[int, msgspec.Meta(ge=0)]  # The first journal entry that is not included.
    closed: bool  # No output has been sent for any entry from `offset` on.
    snapshots: int
    checksum: int


class _Stored(NamedTuple):
    size: int
    checksum: int


class Checkpoint:
    """What one partition of the state topic holds, and the messages that change it."""

    def __init__(self) -> None:
        self.offset = 0
        self.closed = True
        self._stored: dict[str, _Stored] = {}

    @property
    def size(self) -> int:
        return sum(stored.size for stored in list(self._stored.values()))

    @classmethod
    def read(cls, messages: Iterable[KeyValue]) -> tuple[Self, dict[str, bytes]]:
        """The checkpoint in a partition's messages, and its snapshots by name."""
        latest = {key: value for key, value in dict(messages).items() if value is not None}
        checkpoint = cls()
        if not latest:
            return checkpoint, {}
        if _MANIFEST not in latest:
            raise SnapshotError("the checkpoint is damaged: its manifest is missing")
        try:
            manifest = msgspec.json.decode(latest.pop(_MANIFEST), type=Manifest)
            snapshots = _joined(latest)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise SnapshotError(
                f"the checkpoint is damaged, or needs a newer release of driftrecall: {error}"
            ) from error
        checkpoint.offset, checkpoint.closed = manifest.offset, manifest.closed
        checkpoint._stored = {name: _stored(name, each) for name, each in snapshots.items()}
        if checkpoint._manifest() != manifest:
            raise SnapshotError("the checkpoint is damaged: its chunks do not match its manifest")
        return checkpoint, snapshots

    def advance(
        self, changes: Mapping[str, bytes | None], offset: int, closed: bool
    ) -> list[KeyValue]:
        """The messages of the next checkpoint. A snapshot of None is deleted."""
        messages: list[KeyValue] = []
        for name, snapshot in changes.items():
            before = self._stored.pop(name, _Stored(0, 0)).size
            if snapshot:
                self._stored[name] = _stored(name, snapshot)
            snapshot = snapshot or b""
            for index, start in enumerate(range(0, max(before, len(snapshot)), CHUNK_BYTES)):
                key = f"{'model' if name == MODEL else 'stream'}/{index}/{name}".encode()
                messages.append((key, snapshot[start : start + CHUNK_BYTES] or None))
        self.offset, self.closed = offset, closed
        return [*messages, (_MANIFEST, msgspec.json.encode(self._manifest()))]

    def _manifest(self) -> Manifest:
        return Manifest(
            offset=self.offset,
            closed=self.closed,
            snapshots=len(self._stored),
            checksum=sum(stored.checksum for stored in self._stored.values()),
        )


def _stored(name: str, snapshot: bytes) -> _Stored:
    return _Stored(len(snapshot), zlib.crc32(snapshot, zlib.crc32(name.encode())))


def _joined(latest: Mapping[bytes, bytes]) -> dict[str, bytes]:
    chunks: dict[str, list[tuple[int, bytes]]] = {}
    for key, value in latest.items():
        if not (match := _CHUNK_KEY.fullmatch(key)):
            raise ValueError(f"unknown key {key[:80]!r}")
        chunks.setdefault(match[2].decode(), []).append((int(match[1]), value))
    return {name: b"".join(value for _, value in sorted(own)) for name, own in chunks.items()}
