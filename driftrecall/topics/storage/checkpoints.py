"""The state topic: each journal partition's latest checkpoint, in the partition of that number.

| Key              | Value                                                                    |
|------------------|--------------------------------------------------------------------------|
| `manifest`       | JSON: the format's version, the journal's offset and the index's chunks  |
| `chunk/<digest>` | Compressed bytes of a snapshot, or of the index of each snapshot's chunks |
| `progress`       | Which outputs have been sent, if the group's offset does not say it all  |

A chunk is named by its content. So one that is lost or altered cannot go unnoticed, one that has
not changed is not written again, and a new one does no harm to the checkpoint before it. That lets
a checkpoint take any number of transactions: new chunks, the manifest, then tombstones.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple, Self

import msgspec
from msgspec import Struct

from driftrecall.errors import SnapshotError
from driftrecall.models.persistence import chunking
from driftrecall.models.persistence.loose_encoding import PIECE_BYTES
from driftrecall.models.persistence.snapshot import FORMAT_VERSION
from driftrecall.models.stream import Stream
from driftrecall.topics.storage import checkpoints_1
from driftrecall.topics.storage.checkpoints_1 import Manifest1
from driftrecall.topics.storage.chunks import Chunks, split
from driftrecall.topics.storage.progress import Progress, decode_progress

MODEL = ""  # Stands for the warm start's model among the streams, none of which has this name.
MANIFEST, PROGRESS = b"manifest", b"progress"

KeyValue = tuple[bytes, bytes | None]
Unsent = KeyValue | bytes  # A chunk's digest stands for its message, which is read only when due.

_CHUNK_KEY = re.compile(rb"chunk/([0-9a-f]{32})")
_EMPTY = Manifest1(offset=0, closed=True, snapshots=0, checksum=0)


class Manifest(
    Struct, tag_field="version", tag=2, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    offset: Annotated[int, msgspec.Meta(ge=0)]  # The first journal entry that is not included.
    index: bytes  # The digests of its chunks, end to end.
    # Of its newest snapshots. They are unpacked only when needed, which is too late to refuse them.
    format: Annotated[int, msgspec.Meta(le=FORMAT_VERSION)] = 2


class Standing(Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """How a stream's learner has behaved."""

    debt: int = 0  # Each failure adds to it, and each message that is learnt takes one off.
    aside: str = ""  # The cause for which it was set aside, if it was.


class Filed(Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """What is known of a stream without unpacking it. A worker holds one for every stream."""

    digests: bytes  # Of its snapshot's chunks, end to end.
    standing: Standing
    awaited: int = 0  # Its records that wait for a label.
    pages: bytes = b""  # The digests of the old ones among those, to which its snapshot refers.

    @property
    def needed(self) -> bytes:
        return self.digests + self.pages


class Change(NamedTuple):
    filed: Filed  # Without digests, if its snapshot comes in pieces.
    keeps_snapshot: bool = False  # A stream that is set aside has no new one.


class Snapshots(Mapping[str, bytes]):
    """Each is unpacked when it is asked for."""

    def __init__(self, index: Mapping[str, Filed], chunks: Chunks) -> None:
        self.index, self.chunks = index, chunks

    @classmethod
    def of(cls, snapshots: Mapping[str, bytes], chunks: Chunks) -> Self:
        index = {name: Filed(chunks.put(each), Standing()) for name, each in snapshots.items()}
        return cls(index, chunks)

    def stream(self, name: str) -> Stream:
        return Stream.load(self[name], shelf=self.chunks)

    def __getitem__(self, name: str) -> bytes:
        return self.chunks.get(self.index[name].digests)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index)

    def __len__(self) -> int:
        return len(self.index)


@dataclass(frozen=True)
class Checkpoint:
    """What one partition of the state topic holds."""

    manifest: Manifest | Manifest1 = field(default_factory=lambda: _EMPTY)
    progress: Progress | None = None  # As it was read.
    strays: list[bytes] = field(default_factory=list)  # Keys that a cut-off writer may have left.
    index: Mapping[str, Filed] = field(default_factory=dict)
    uses: Counter[bytes] = field(default_factory=Counter)  # Of each chunk, by digest.
    size: int = 0  # Of the values that it needs.
    unconverted: list[bytes] = field(default_factory=list)  # The keys of version 1.

    @property
    def offset(self) -> int:
        return self.manifest.offset

    @property
    def closed(self) -> bool:
        """Whether its manifest vouches that no output has been sent for any entry after it."""
        return isinstance(self.manifest, Manifest1) and self.manifest.closed

    @classmethod
    def read(
        cls, messages: Iterable[KeyValue], chunks: Chunks | None = None
    ) -> tuple[Self, Snapshots]:
        """The checkpoint in a partition's messages. They may leave out what `chunks` has."""
        chunks = chunks or Chunks()
        latest, sizes, unsound = _received(messages, chunks)
        if not (latest or sizes or unsound):
            return cls(), Snapshots({}, chunks)
        if MANIFEST not in latest:
            raise SnapshotError("the checkpoint is damaged: its manifest is missing")
        with understood():
            manifest = msgspec.json.decode(latest.pop(MANIFEST), type=Manifest | Manifest1)
            progress = decode_progress(latest.pop(PROGRESS)) if PROGRESS in latest else None
            for key in latest:
                if not checkpoints_1.KEY.fullmatch(key):
                    raise ValueError(f"unknown key {key[:80]!r}")
            if isinstance(manifest, Manifest1):
                index = Snapshots.of(checkpoints_1.read_snapshots(manifest, latest), chunks).index
                uses, size = Counter[bytes](), sum(map(len, latest.values()))
                strays, unconverted = [], list(latest)
            else:
                _size_of(split(manifest.index), sizes)
                index = msgspec.msgpack.decode(chunks.get(manifest.index), type=dict[str, Filed])
                uses = Counter(_needed(manifest.index, index.values()))
                size, strays, unconverted = _size_of(uses, sizes), list(latest), []
        chunks.release(unused := sorted((sizes.keys() | unsound) - uses.keys()))
        strays += map(chunk_key, unused)
        checkpoint = cls(manifest, progress, strays, index, uses, size, unconverted)
        return checkpoint, Snapshots(index, chunks)

    def reopened(self) -> "Checkpoint":
        return replace(self, manifest=msgspec.structs.replace(self.manifest, closed=False))

    def message(self) -> KeyValue:
        return MANIFEST, msgspec.json.encode(self.manifest)


class Draft:
    """The checkpoint after another."""

    def __init__(self, before: Checkpoint, chunks: Chunks) -> None:
        self._before, self._chunks = before, chunks
        self._digests: dict[str, bytearray] = defaultdict(bytearray)
        self._leftovers: dict[str, bytes] = {}

    def add(self, name: str, piece: bytes) -> None:
        """The next piece of a snapshot."""
        parts = list(chunking.chunks(self._leftovers.pop(name, b"") + piece))
        # A snapshot's later pieces must not move the cuts. Small ones are not worth the room.
        if len(piece) >= PIECE_BYTES:
            self._leftovers[name] = bytes(parts.pop())
        self._digests[name] += b"".join(map(self._chunks.add, parts))

    def finish(
        self, offset: int, changes: Mapping[str, Change | None]
    ) -> tuple[Checkpoint, list[Unsent]]:
        """A stream whose change is None is deleted. Send the messages in order.

        The checkpoint holds from its manifest on.
        """
        before, chunks = self._before, self._chunks
        index = self._index(changes)
        packed = chunks.put(msgspec.msgpack.encode(index))
        manifest = Manifest(offset=offset, index=packed, format=FORMAT_VERSION)
        if isinstance(before.manifest, Manifest1):
            added, dropped, size = _needed(packed, index.values()), [], 0
        else:
            added = _needed(packed, filter(None, map(index.get, changes)))
            dropped = _needed(before.manifest.index, filter(None, map(before.index.get, changes)))
            size = before.size
        uses = before.uses.copy()
        new = [digest for digest in dict.fromkeys(added) if digest not in uses]
        uses.update(added)
        uses.subtract(dropped)
        gone = [digest for digest in dict.fromkeys(dropped) if not uses[digest]]
        for digest in gone:
            del uses[digest]
        chunks.release(gone)
        size += chunks.cache.size_of(new) - chunks.cache.size_of(gone)
        checkpoint = Checkpoint(manifest, index=index, uses=uses, size=size)
        tombstones = [(key, None) for key in (*before.unconverted, *map(chunk_key, gone))]
        return checkpoint, [*new, checkpoint.message(), *tombstones]

    def _index(self, changes: Mapping[str, Change | None]) -> dict[str, Filed]:
        for owner, leftover in self._leftovers.items():
            self._digests[owner] += self._chunks.add(leftover)
        index = dict(self._before.index)
        for name, change in changes.items():
            # Streams that change gather at the end, so that the index's other chunks stay.
            last = index.pop(name, None)
            if change and change.keeps_snapshot and last:
                index[name] = msgspec.structs.replace(last, standing=change.filed.standing)
            elif change and name in self._digests and not change.filed.digests:
                digests = bytes(self._digests[name])
                index[name] = msgspec.structs.replace(change.filed, digests=digests)
            elif change:
                index[name] = change.filed
        return index


def message_for(unsent: Unsent, chunks: Chunks) -> KeyValue:
    return (chunk_key(unsent), chunks.cache.get(unsent)) if isinstance(unsent, bytes) else unsent


def _received(
    messages: Iterable[KeyValue], chunks: Chunks
) -> tuple[dict[bytes, bytes], dict[bytes, int], set[bytes]]:
    """The values that are no chunks, the size of each sound chunk, and the others' digests."""
    latest: dict[bytes, bytes | None] = {}
    sizes, unsound = chunks.cache.sizes(), set()
    for key, value in messages:
        if not (digest := digest_in(key)):
            latest[key] = value
            continue
        unsound.discard(digest)
        if value is not None and chunks.receive(digest, value):
            sizes[digest] = len(value)
            continue
        if sizes.pop(digest, None):
            chunks.withdraw(digest)
        if value is not None:
            unsound.add(digest)
    return {key: value for key, value in latest.items() if value is not None}, sizes, unsound


@contextmanager
def understood() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, zlib.error, ValueError, RecursionError) as error:
        raise SnapshotError(
            f"the checkpoint is damaged, or needs a newer release of driftrecall: {error}"
        ) from error


def _size_of(digests: Iterable[bytes], sizes: Mapping[bytes, int]) -> int:
    try:
        return sum(map(sizes.__getitem__, digests))
    except KeyError as error:
        key = chunk_key(error.args[0]).decode()
        raise SnapshotError(f"the checkpoint is damaged: {key} is missing or altered") from None


def chunk_key(digest: bytes) -> bytes:
    return b"chunk/" + digest.hex().encode()


def digest_in(key: bytes) -> bytes:
    """Empty unless it is a chunk's."""
    return bytes.fromhex(match[1].decode()) if (match := _CHUNK_KEY.fullmatch(key)) else b""


def _needed(of_index: bytes, streams: Iterable[Filed]) -> list[bytes]:
    """A lone digest stays the object that the index has, which saves a copy for each stream."""
    return split(of_index) + [digest for filed in streams for digest in split(filed.needed)]
