"""One partition of the state topic, as the mirror's database holds it."""

import zlib
from sqlite3 import Connection as Database
from typing import Any
from weakref import WeakSet

import msgspec

from driftrecall.errors import SnapshotError
from driftrecall.models.outputs import Overview
from driftrecall.models.persistence.snapshot import PREFACE_BYTES, preface_of
from driftrecall.topics.mirror.shelves import MirrorShelf
from driftrecall.topics.storage.checkpoints import (
    MANIFEST,
    Checkpoint,
    Filed,
    Manifest,
    Standing,
    chunk_key,
    digest_in,
    understood,
)
from driftrecall.topics.storage.checkpoints_1 import Manifest1
from driftrecall.topics.storage.chunks import digest_of, split

_decode_overview = msgspec.msgpack.Decoder(Overview).decode


class StoredState:
    """The latest value of each key, and the chunks that its borrowers still need."""

    def __init__(self, number: int, db: Database) -> None:
        self._number, self._db = number, db
        self.borrowers = WeakSet[MirrorShelf]()
        self._lent: set[bytes] = set()  # The digests of the chunks that the topic does not hold.

    def put(self, key: bytes, value: bytes | None) -> None:
        digest = digest_in(key)
        if value is None and digest and self._is_borrowed(digest):
            self._lent.add(digest)
            return
        self._lent.discard(digest)
        self._write(key, value)
        if key == MANIFEST:
            for returned in [each for each in self._lent if not self._is_borrowed(each)]:
                self._lent.remove(returned)
                self._write(chunk_key(returned), None)

    def lend(self, chunk: bytes) -> bytes:
        """Stores a borrower's own. Returns its digest."""
        key = chunk_key(digest := digest_of(chunk))
        if self._query("1", key) is None:
            self._write(key, zlib.compress(chunk, level=1))
            self._lent.add(digest)
        return digest

    def read_index(self) -> tuple[int, dict[str, Filed]]:
        """The checkpoint's offset in the journal, and its snapshots by name."""
        with understood():
            found = self._query("value", MANIFEST)
            manifest = found and msgspec.json.decode(found, type=Manifest | Manifest1)
            if isinstance(manifest, Manifest):
                index = self.joined(manifest.index)
                return manifest.offset, msgspec.msgpack.decode(index, type=dict[str, Filed])
        # Version 1 has no chunks, so each of its snapshots becomes one here.
        pairs = self._db.execute("SELECT key, value FROM state WHERE part=?", [self._number])
        own = [(key, value) for key, value in pairs if not key.startswith(b"chunk/")]
        checkpoint, snapshots = Checkpoint.read(own)
        filed = {}
        for name, snapshot in snapshots.items():
            filed[name] = Filed(digest_of(snapshot), Standing())
            self.put(_keys(filed[name].digests)[0], zlib.compress(snapshot, level=0))
        return checkpoint.offset, filed

    def joined(self, digests: bytes) -> bytes:
        with understood():
            chunks = [zlib.decompress(self._needed("value", key)) for key in _keys(digests)]
            if b"".join(map(digest_of, chunks)) != digests:
                raise ValueError("a chunk has other content")
        return b"".join(chunks)

    def glance(self, digests: bytes) -> tuple[Overview | None, int]:
        """What a snapshot says of itself, unless an earlier release wrote it, and its size."""
        if not (keys := _keys(digests)):
            return None, 0
        with understood():
            first = self._needed("value", keys[0])
            size = len(first) + sum(self._needed("length(value)", key) for key in keys[1:])
            preface = preface_of(zlib.decompressobj().decompress(first, PREFACE_BYTES))
            return (_decode_overview(preface) if preface else None), size

    def _is_borrowed(self, digest: bytes) -> bool:
        return any(each.needs(digest) for each in self.borrowers)

    def _write(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self._db.execute("DELETE FROM state WHERE part=? AND key=?", (self._number, key))
        else:
            self._db.execute("REPLACE INTO state VALUES (?, ?, ?)", (self._number, key, value))

    def _query(self, column: str, key: bytes) -> Any:
        query = f"SELECT {column} FROM state WHERE part=? AND key=?"
        found = self._db.execute(query, (self._number, key)).fetchone()
        return found and found[0]

    def _needed(self, column: str, key: bytes) -> Any:
        if (found := self._query(column, key)) is None:
            raise SnapshotError(f"the checkpoint is damaged: it lacks {key.decode()}")
        return found


def _keys(digests: bytes) -> list[bytes]:
    return list(map(chunk_key, split(digests)))
