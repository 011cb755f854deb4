"""The saved form of a stream, shared by the library's files and the worker's checkpoints.

Eight magic bytes, a big-endian 16-bit format version, then MessagePack compressed with zlib, whose
checksum reveals damage. An array is extension type 1, which holds `[dtype, shape, bytes]` with the
dtype described as in a .npy file. It is all data: loading runs nothing that a snapshot names.
"""

import zlib
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from driftrecall.errors import SnapshotError
from driftrecall.models.strategy import State

FORMAT_VERSION = 1
_MAGIC = b"DRIFTREC"
_HEADER_BYTES = len(_MAGIC) + 2
_ARRAY = 1


def dump(state: State) -> bytes:
    body = msgspec.msgpack.encode(state, enc_hook=_from_numpy)
    return _MAGIC + FORMAT_VERSION.to_bytes(2) + zlib.compress(body, level=1)


def load(snapshot: bytes) -> State:
    if not snapshot.startswith(_MAGIC) or len(snapshot) < _HEADER_BYTES:
        raise SnapshotError("this is not a driftrecall snapshot, or its start is damaged")
    version = int.from_bytes(snapshot[len(_MAGIC) : _HEADER_BYTES])
    if version != FORMAT_VERSION:
        raise SnapshotError(
            f"the snapshot has format version {version} and this release reads version "
            f"{FORMAT_VERSION}: upgrade driftrecall"
        )
    try:
        body = zlib.decompress(snapshot[_HEADER_BYTES:])
        return msgspec.msgpack.decode(body, type=State, ext_hook=_to_array)
    except (zlib.error, msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        raise SnapshotError(f"the snapshot is damaged: {error}") from error


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    described = (dtype_to_descr(value.dtype), value.shape, value.tobytes())
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(described))


def _to_array(code: int, payload: memoryview) -> Any:
    if code != _ARRAY:
        raise ValueError(f"unknown extension type {code}")
    dtype, shape, content = msgspec.msgpack.decode(payload)
    return np.frombuffer(content, descr_to_dtype(dtype)).reshape(shape).copy()
