"""The records that were learnt last, whose labels can still be corrected."""

from collections import deque
from collections.abc import Iterable, Sequence

from driftrecall.models.stream.held import Held, HeldRun

# The bound in bytes grows with the window, between these two.
BYTES_A_RECORD = 400
LEAST_BYTES, MOST_BYTES = 4 * 2**20, 64 * 2**20
_SLACK = 1.05  # Records that have left the window are dropped many at a time.


class Correctable:
    """The latest records that fit both the window and the bound in bytes.

    Most streams never correct a label, so records are filed by id only when one is looked for.
    A run stays whole until then, or until it is saved, even if its first records have left.
    """

    def __init__(self, window: int) -> None:
        self._window = window
        self._max_bytes = min(max(window * BYTES_A_RECORD, LEAST_BYTES), MOST_BYTES)
        self._trim_at_count = int(window * _SLACK)
        self._trim_at_bytes = int(self._max_bytes * _SLACK)
        self._count = self._bytes = 0
        self._filed: deque[Held] = deque()
        self._by_id: dict[str, list[Held]] | None = None
        self._unfiled: deque[Held | HeldRun] = deque()
        self._sizes: deque[int] = deque()  # Of those. Pairs would keep the garbage collector busy.

    def add(self, learnt: Held | HeldRun, count: int = 1) -> None:
        size = learnt.size()
        self._unfiled.append(learnt)
        self._sizes.append(size)
        self._count += count
        self._bytes += size
        if self._count > self._trim_at_count or self._bytes > self._trim_at_bytes:
            self._trim_filed()
            self._trim_unfiled()

    def named(self, id: str) -> Sequence[Held]:
        """The records of this id, in the order in which they were learnt."""
        self._file()
        if self._by_id is None:
            self._by_id = {}
            _index(self._filed, self._by_id)
        return self._by_id.get(id, ())

    def records(self) -> list[Held]:
        self._file()
        return list(self._filed)

    def _file(self) -> None:
        while self._unfiled:
            learnt = self._unfiled.popleft()
            records = learnt.apart() if isinstance(learnt, HeldRun) else [learnt]
            self._filed += records
            if self._by_id is not None:
                _index(records, self._by_id)
        self._sizes.clear()
        self._trim_filed()

    def _trim_unfiled(self) -> None:
        while self._unfiled:
            oldest, size = self._unfiled[0], self._sizes[0]
            count = len(oldest.ids) if type(oldest) is HeldRun else 1
            if self._count - count < self._window and self._bytes - size <= self._max_bytes:
                break
            self._unfiled.popleft()
            self._count -= count
            self._bytes -= self._sizes.popleft()

    def _trim_filed(self) -> None:
        while self._filed and (self._count > self._window or self._bytes > self._max_bytes):
            oldest = self._filed.popleft()
            self._count -= 1
            self._bytes -= oldest.size()
            if self._by_id is not None:
                del self._by_id[oldest.id][0]
                if not self._by_id[oldest.id]:
                    del self._by_id[oldest.id]


def _index(records: Iterable[Held], by_id: dict[str, list[Held]]) -> None:
    for record in records:
        by_id.setdefault(record.id, []).append(record)
