"""Records as sparse rows, and the buffer in which labelled ones gather into a chunk."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Floats, Ints, Keys
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.steps import NONE, Steps
from driftrecall.models.strategy import State

MAX_CHUNK = 10_000


class Records(NamedTuple):
    """Record `r` has the entries `start[r]:stop[r]`. The other fields are as in `Steps`."""

    start: Ints
    stop: Ints
    label: Ints
    slot: Ints
    value: Floats
    kind: Bytes
    field: Keys


def records_of(steps: Steps, chosen: Ints) -> Records:
    """The chosen steps without their context, which MAE does not use."""
    spans = steps.start[chosen], steps.split[chosen]
    return Records(*spans, steps.label[chosen], steps.slot, steps.value, steps.kind, steps.field)


class Renumbering:
    """Where each slot went at an eviction. An evicted slot becomes NONE, which stays NONE."""

    def __init__(self, kept: Ints) -> None:
        self.kept = kept
        self._moved = np.full(kept.max(initial=0) + 2, NONE)
        self._moved[kept] = np.arange(len(kept))

    def __call__(self, slots: Ints) -> Ints:
        return self._moved[np.minimum(slots, len(self._moved) - 1)]


class _Piece(NamedTuple):
    length: Ints
    label: Ints
    slot: Ints
    value: Floats


_NOTHING = _Piece(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


class ChunkBuffer:
    def __init__(self) -> None:
        self._pieces = [_NOTHING]
        self.size = 0

    def add(self, records: Records) -> None:
        length = records.stop - records.start
        if len(length):
            piece = _Piece(length, records.label, *_entries(records, int(length.sum())))
            self._pieces.append(piece)
            self.size += len(length)

    def take(self, steps: Steps) -> Records:
        """Empty the buffer. The chunk's entries lie in order, with no gaps."""
        length, label, slot, value = self._joined()
        self._pieces, self.size = [_NOTHING], 0
        stop = np.cumsum(length)
        return Records(stop - length, stop, label, slot, value, steps.kind, steps.field)

    def keep_features(self, renumber: Renumbering) -> None:
        length, label, slot, value = self._joined()
        slot = renumber(slot)
        kept = slot != NONE
        length = np.bincount(np.repeat(np.arange(self.size), length)[kept], minlength=self.size)
        self._pieces = [_Piece(length, label, slot[kept], value[kept])]

    def state(self) -> State:
        return self._joined()._asdict()

    def restore(self, state: State) -> None:
        self._pieces, self.size = [_Piece(**state)], len(state["label"])

    def _joined(self) -> _Piece:
        return _Piece._make(np.concatenate(parts) for parts in zip(*self._pieces, strict=True))


@compiled
def _entries(records: Records, total: int) -> tuple[Ints, Floats]:
    slot, value, count = np.empty(total, np.int64), np.empty(total), 0
    for record in range(len(records.start)):
        for entry in range(records.start[record], records.stop[record]):
            slot[count], value[count] = records.slot[entry], records.value[entry]
            count += 1
    return slot, value
