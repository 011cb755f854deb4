"""A partition's compressed chunks on local disk, each under the digest of its content.

They are those of its checkpoint, and those of what has been put away since. A chunk from Kafka is
checked against its digest, and from then on the cache vouches for it.
"""

import hashlib
import threading
from collections.abc import Container, Iterable
from itertools import chain

from isal import isal_zlib

from driftrecall.models.persistence import chunking
from driftrecall.models.stream import Stream
from driftrecall.topics.storage.cache import Cache

DIGEST_BYTES = 16
_ERASED_AT_ONCE = 64
_WORTH_A_SWEEP = 256  # Chunks.


class Chunks:
    def __init__(self, cache: Cache | None = None) -> None:
        self.cache = cache or Cache()
        self.doomed: set[bytes] = set()  # Nothing needs them, and they are yet to be erased.
        self._loose: set[bytes] = set()  # The checkpoint may not need them.
        self._kept = 0  # Of the loose ones, by the last sweep.
        self._lock = threading.Lock()

    @property
    def is_littered(self) -> bool:
        """Whether to sweep. The more a sweep has to go through, the more must have come since."""
        return len(self._loose) > self._kept * 3 // 2 + _WORTH_A_SWEEP

    def put(self, content: bytes) -> bytes:
        """Returns its chunks' digests, end to end."""
        return b"".join(map(self.add, chunking.chunks(content)))

    def get(self, digests: bytes) -> bytes:
        each = split(digests)
        unpacked = {at: isal_zlib.decompress(self.cache.get(at)) for at in dict.fromkeys(each)}
        return b"".join(map(unpacked.__getitem__, each))

    def add(self, chunk: bytes | memoryview) -> bytes:
        digest = digest_of(chunk)
        with self._lock:
            self.doomed.discard(digest)
            self._loose.add(digest)
        if digest not in self.cache:
            self.cache.put(digest, isal_zlib.compress(chunk))
        return digest

    def receive(self, digest: bytes, packed: bytes) -> bool:
        """From Kafka. Returns whether it is sound."""
        if sound := _is_sound(digest, packed):
            self.doomed.discard(digest)
            self.cache.put(digest, packed)
        return sound

    def withdraw(self, digest: bytes) -> None:
        """Kafka no longer holds it. Were it kept for a sweep, old checkpoints would pile up."""
        self.doomed.add(digest)
        if len(self.doomed) >= _ERASED_AT_ONCE:
            self.erase_some()

    def release(self, digests: Iterable[bytes]) -> None:
        """The checkpoint no longer needs these."""
        with self._lock:
            self._loose.update(digests)

    def sweep(self, checkpointed: Container[bytes], held: Iterable[bytes]) -> None:
        """Dooms what is neither. Each of `held` is digests end to end."""
        with self._lock:
            loose = {digest for digest in self._loose if digest not in checkpointed}
            self._loose = loose.intersection(split(b"".join(held)))
            self.doomed |= loose - self._loose
            self._kept = len(self._loose)

    def erase_some(self) -> bool:
        """Of the doomed. Returns whether to go on."""
        with self._lock:
            some = [self.doomed.pop() for _ in range(min(len(self.doomed), _ERASED_AT_ONCE))]
            if some and not self.cache.remove(some):
                self.doomed.update(some)
                return False
            return bool(self.doomed)


def stored_size(stream: Stream) -> int:
    """About its bytes in a checkpoint. Unlike a dump, this never holds all its waiting records."""
    pages = map(stream.shelf.get, split(stream.shelved))
    return sum(len(isal_zlib.compress(each)) for each in chain(stream.dump_in_pieces(), pages))


def split(digests: bytes) -> list[bytes]:
    return [digests[at : at + DIGEST_BYTES] for at in range(0, len(digests), DIGEST_BYTES)]


def digest_of(chunk: bytes | memoryview) -> bytes:
    return hashlib.sha256(chunk).digest()[:DIGEST_BYTES]


def _is_sound(digest: bytes, packed: bytes) -> bool:
    try:
        return digest_of(isal_zlib.decompress(packed)) == digest
    except isal_zlib.error:  # type: ignore[misc]  # Its stub declares an instance.
        return False
