"""Stored data as bytes: MessagePack compressed with zlib, whose checksum reveals damage.

An array is extension type 1, which holds `[dtype, shape, bytes]` with the dtype described as in a
.npy file. It is all data: decoding runs nothing that the bytes name.
"""

import zlib
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from driftrecall.errors import SnapshotError

Stored = dict[str, Any]

_ARRAY = 1


def encode(stored: Stored) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(stored, enc_hook=_from_numpy), level=1)


def decode(body: bytes) -> Stored:
    try:
        return msgspec.msgpack.decode(zlib.decompress(body), type=Stored, ext_hook=_to_array)
    except (zlib.error, msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        raise SnapshotError(f"the snapshot is damaged: {error}") from error


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    described = (_description(value.dtype), value.shape, value.tobytes())
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(described))


@cache
def _description(dtype: np.dtype[Any]) -> Any:
    return dtype_to_descr(dtype)


def _to_array(code: int, payload: memoryview) -> Any:
    if code != _ARRAY:
        raise ValueError(f"unknown extension type {code}")
    dtype, shape, content = msgspec.msgpack.decode(payload)
    return np.frombuffer(content, descr_to_dtype(dtype)).reshape(shape).copy()
