"""Joins labels to records by id. Waits count the stream's own messages, never time."""

from collections import OrderedDict
from itertools import repeat

import msgspec

from driftrecall.models.messages import ClassLabel
from driftrecall.models.outputs import Counters
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import State

MAX_WAITING_BYTES = 64 * 2**20
# How many labelled ids are remembered at least, to tell a repeated label from an early one.
REMEMBERED_IDS = 10_000


class Waiting(msgspec.Struct, array_like=True, gc=False):
    """A predicted record, with all that is needed to learn from it when its label comes."""

    id: str
    record: int
    content: bytes
    context: bytes
    epoch: int
    classes: int  # Known when it was predicted.
    row: int  # In the batch at hand, or NONE once that is over and the next two are filled.
    predicted: int = NONE
    notes: bytes = b""


class LabelJoin:
    def __init__(self, wait: int, note_bytes_per_class: int, counters: Counters) -> None:
        self._wait = wait
        self._note_bytes_per_class = note_bytes_per_class
        self._counters = counters
        self._records: OrderedDict[int, Waiting] = OrderedDict()
        self._records_by_id: dict[str, list[Waiting]] = {}
        self._record_bytes = 0
        self._early_labels: OrderedDict[str, tuple[ClassLabel, int]] = OrderedDict()
        # Two generations: forgetting one whole is cheaper than expiring each id.
        self._labelled: dict[str, None] = {}
        self._labelled_before: dict[str, None] = {}

    @property
    def awaited(self) -> int:
        return len(self._records)

    @property
    def idle(self) -> bool:
        """Whether neither a record nor a label is waiting."""
        return not self._records and not self._early_labels

    def remember_all(self, ids: list[str]) -> None:
        """As `label_for` does for records that have their own labels, while the join is idle."""
        if len(self._labelled) + len(ids) <= REMEMBERED_IDS:
            self._labelled.update(zip(ids, repeat(None)))
        else:
            for id in ids:
                self._remember(id)

    def label_for(self, id: str, own: ClassLabel | None, now: int) -> ClassLabel | None:
        """The label that record number `now` can be learnt with at once. The first to come wins."""
        if self._records or self._early_labels:
            self._expire(now)
            if early := self._early_labels.pop(id, None):
                self._counters.duplicate_labels += own is not None
                own = early[0]
        if own is not None:
            self._remember(id)
        return own

    def hold(self, record: Waiting) -> None:
        self._records[record.record] = record
        self._records_by_id.setdefault(record.id, []).append(record)
        self._record_bytes += self._size(record)

    def record_for(self, id: str, label: ClassLabel, now: int) -> Waiting | None:
        """The latest unlabelled record of this id. Without one, a first label waits for it."""
        self._expire(now - 1)
        if id in self._records_by_id:
            self._remember(id)
            return self._release(id, -1)
        if id in self._labelled or id in self._labelled_before or id in self._early_labels:
            self._counters.duplicate_labels += 1
        else:
            self._early_labels[id] = (label, now)
        return None

    def state(self) -> State:
        return {
            "records": list(self._records.values()),
            "early_labels": [[id, *early] for id, early in self._early_labels.items()],
            "labelled": [list(self._labelled), list(self._labelled_before)],
        }

    def restore(self, state: State) -> None:
        for record in state["records"]:
            self.hold(Waiting(*msgspec.structs.astuple(record)))
        self._early_labels.update((id, (label, at)) for id, label, at in state["early_labels"])
        self._labelled, self._labelled_before = map(dict.fromkeys, state["labelled"])

    def _expire(self, newest: int) -> None:
        horizon = newest - self._wait
        while self._records:
            oldest = next(iter(self._records.values()))
            if oldest.record >= horizon and self._record_bytes <= MAX_WAITING_BYTES:
                break
            self._release(oldest.id, 0)
            self._counters.expired_records += 1
        while self._early_labels:
            _, arrived = next(iter(self._early_labels.values()))
            if arrived >= horizon and len(self._early_labels) <= self._wait:
                break
            self._early_labels.popitem(last=False)
            self._counters.expired_labels += 1

    def _release(self, id: str, position: int) -> Waiting:
        namesakes = self._records_by_id[id]
        record = namesakes.pop(position)
        if not namesakes:
            del self._records_by_id[id]
        del self._records[record.record]
        self._record_bytes -= self._size(record)
        return record

    def _remember(self, id: str) -> None:
        if len(self._labelled) >= REMEMBERED_IDS:
            self._labelled, self._labelled_before = {}, self._labelled
        self._labelled[id] = None

    def _size(self, record: Waiting) -> int:
        notes = record.classes * self._note_bytes_per_class
        return len(record.id) + len(record.content) + len(record.context) + notes
