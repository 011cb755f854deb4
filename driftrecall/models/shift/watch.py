"""Takes a stream's records as they come, and hands them on block by block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftrecall.models.features.scanner import Rows, scan
from driftrecall.models.messages import Record
from driftrecall.models.shift.fields import WatchedFields
from driftrecall.models.shift.histories import BLOCK
from driftrecall.models.strategy import State

_UNWATCHED = 32  # A stream's first records, so that a small stream holds nothing.
_MOST_PUT_OFF = 4_096  # The bytes of a record that is cheaper to scan again than to count alone.


class Shift(NamedTuple):
    position: int  # Of the record at which it is told, among those given.
    fields: list[str]


class ShiftWatch:
    """What it tells and stores follows from the records alone, however they are batched."""

    __slots__ = ("_fields", "_put_off", "_records")

    def __init__(self) -> None:
        self._records = 0
        self._fields: WatchedFields | None = None
        self._put_off: list[bytes] = []  # The latest records, if they came one by one.

    def watch(
        self,
        records: Sequence[Record],
        places: list[int],
        packed: list[bytes],
        rows: Rows,
        has_vectors: bool = False,
    ) -> list[Shift]:
        """Each record is at its place in `packed`, and in `rows`, which were scanned from that."""
        first, count = self._records - _UNWATCHED, len(records)
        if not count or first + count <= 0:
            self._records += count
            return []
        # A call into compiled code costs more than a record, and only a block's end can tell.
        is_alone = count == 1 and not records[0].vectors
        if is_alone and (first + 1) % BLOCK and len(packed[places[0]]) <= _MOST_PUT_OFF:
            self._put_off.append(packed[places[0]])
            self._records += 1
            return []
        fields, shifts, at = self._caught_up(), [], max(-first, 0)
        self._records += count
        record_rows = np.array(places, np.int64)
        # With vectors, one by one: fields must get their lines in the order in which they came.
        while at < count:
            stop = at + 1 if has_vectors else min(at + BLOCK - (first + at) % BLOCK, count)
            fields.count_tokens(rows, record_rows, at, stop, first)
            if has_vectors:
                fields.count_vectors(records[at], first + at)
            if (first + stop) % BLOCK == 0 and (names := fields.end_block((first + at) // BLOCK)):
                shifts.append(Shift(stop - 1, names))
            at = stop
        return shifts

    def state(self) -> State:
        fields = self._caught_up().state() if self._records > _UNWATCHED else None
        return {"records": self._records, "fields": fields}

    def restore(self, state: State) -> None:
        self._records = state["records"]
        if state["fields"] is not None:
            self._caught_up().restore(state["fields"])

    def _caught_up(self) -> WatchedFields:
        if self._fields is None:
            self._fields = WatchedFields()
        if count := len(self._put_off):
            first = self._records - _UNWATCHED - count
            self._fields.count_tokens(scan(self._put_off), np.arange(count), 0, count, first)
            self._put_off.clear()
        return self._fields
