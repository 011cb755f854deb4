"""The saved form of a stream, shared by the library's files and the worker's checkpoints.

Eight magic bytes, a big-endian 16-bit format version, then the declared state, encoded.
"""

from typing import Any

from driftrecall.errors import SnapshotError
from driftrecall.models.persistence.declaration import STREAMS
from driftrecall.models.persistence.encoding import Stored, decode, encode
from driftrecall.models.persistence.migrations import MIGRATIONS
from driftrecall.models.persistence.shapes import MismatchError

FORMAT_VERSION = 1 + len(MIGRATIONS)
_MAGIC = b"DRIFTREC"
_HEADER_BYTES = len(_MAGIC) + 2


def dump(state: dict[str, Any]) -> bytes:
    try:
        stored = STREAMS[state["strategy"]].write(state)
    except MismatchError as error:
        raise TypeError(f"the state differs from persistence/declaration: {error}") from None
    return _MAGIC + FORMAT_VERSION.to_bytes(2) + encode(stored)


def load(snapshot: bytes) -> dict[str, Any]:
    """The state under the code's names, with every field and array type as declared."""
    stored = upgraded(snapshot)
    strategy = stored.get("strategy")
    try:
        if not isinstance(strategy, str) or strategy not in STREAMS:
            raise MismatchError(f"has the unknown strategy {strategy!r}")
        state: dict[str, Any] = STREAMS[strategy].read(stored)
    except MismatchError as error:
        raise SnapshotError(f"the snapshot needs a newer release, or is damaged: {error}") from None
    return state


def upgraded(snapshot: bytes) -> Stored:
    """What the snapshot holds, in the present format and not yet checked."""
    if not snapshot.startswith(_MAGIC) or len(snapshot) < _HEADER_BYTES:
        raise SnapshotError("this is not a driftrecall snapshot, or its start is damaged")
    version = int.from_bytes(snapshot[len(_MAGIC) : _HEADER_BYTES])
    if version == 0:
        raise SnapshotError("the snapshot is damaged: there is no format version 0")
    if version > FORMAT_VERSION:
        raise SnapshotError(
            f"the snapshot has format version {version} and this release reads up to version "
            f"{FORMAT_VERSION}: upgrade driftrecall"
        )
    stored = decode(snapshot[_HEADER_BYTES:])
    try:
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(stored)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SnapshotError(
            f"the snapshot is damaged: it is not as format version {version} had it ({error!r})"
        ) from error
    return stored
