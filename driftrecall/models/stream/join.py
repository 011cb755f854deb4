"""Joins labels to records by id. Its limits count the stream's own records, never time."""

from collections import OrderedDict
from collections.abc import Reversible
from itertools import repeat

import msgspec

from driftrecall.models.messages import ClassLabel, Label
from driftrecall.models.outputs import Counters
from driftrecall.models.strategy import Settings, State
from driftrecall.models.stream.correctable import Correctable
from driftrecall.models.stream.held import Held, charge_for_notes

MAX_WAITING_BYTES = 64 * 2**20
# How many labelled ids are remembered at least, to tell a repeated label from an early one.
REMEMBERED_IDS = 10_000


class LabelJoin:
    """A record waits here until its label comes."""

    def __init__(self, settings: Settings, notes: int, counters: Counters) -> None:
        self.learnt = Correctable(settings.correction_window)
        self._wait = settings.label_wait
        self._bytes_a_class = charge_for_notes(notes)
        self._counters = counters
        self._records: OrderedDict[int, Held] = OrderedDict()
        self._records_by_id: dict[str, list[Held]] = {}
        self._record_bytes = 0
        self._safe_until = 0  # No record is too old until a later one than this has come.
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

    def hold(self, record: Held) -> None:
        self._records[record.record] = record
        if record.id:
            self._records_by_id.setdefault(record.id, []).append(record)
        self._record_bytes += record.size(self._bytes_a_class)

    def record_for(self, message: Label, now: int) -> Held | None:
        """The id's latest unlabelled record, or for a correction its latest of all.

        Without one, a first label waits for it.
        """
        id = str(message.id)
        self._expire(now - 1)
        waiting = self._records_by_id.get(id)
        learnt = self.learnt.named(id) if message.correction else ()
        if learnt and not (waiting and waiting[-1].record > learnt[-1].record):
            return learnt[-1]
        if waiting:
            self._remember(id)
            return self._release(waiting[-1], -1)
        self._unmatched(id, message, now, corrects=message.correction)
        return None

    def state(self) -> State:
        return {
            "records": list(self._records.values()),
            "learnt": self.learnt.records(),
            "early_labels": [[id, *early] for id, early in self._early_labels.items()],
            "labelled": [list(self._labelled), list(self._labelled_before)],
        }

    def restore(self, state: State) -> None:
        for record in state["records"]:
            self.hold(Held(*msgspec.structs.astuple(record)))
        for record in state["learnt"]:
            self.learnt.add(Held(*msgspec.structs.astuple(record)))
        self._early_labels.update((id, (label, at)) for id, label, at in state["early_labels"])
        self._labelled, self._labelled_before = map(dict.fromkeys, state["labelled"])

    def _unmatched(self, id: str, message: Label, now: int, corrects: bool) -> None:
        if id in self._early_labels and message.correction:
            self._early_labels[id] = (message.label, self._early_labels[id][1])
        elif id in self._early_labels:
            self._counters.duplicate_labels += 1
        elif id not in self._labelled and id not in self._labelled_before:
            self._early_labels[id] = (message.label, now)
        elif corrects:
            self._counters.late_corrections += 1
        else:
            self._counters.duplicate_labels += 1

    def _has_no_room_for(self, oldest: Held, newest: int) -> bool:
        return oldest.record < newest - self._wait or self._record_bytes > MAX_WAITING_BYTES

    def _expire(self, newest: int) -> None:
        if newest > self._safe_until or self._record_bytes > MAX_WAITING_BYTES:
            self._expire_records(newest)
        if self._early_labels:
            self._expire_labels(newest)

    def _expire_records(self, newest: int) -> None:
        while self._records:
            oldest = next(iter(self._records.values()))
            if not self._has_no_room_for(oldest, newest):
                self._safe_until = oldest.record + self._wait
                break
            self._release(oldest, 0)
            self._counters.expired_records += 1

    def _expire_labels(self, newest: int) -> None:
        horizon = newest - self._wait
        while self._early_labels:
            _, arrived = next(iter(self._early_labels.values()))
            if arrived >= horizon and len(self._early_labels) <= self._wait:
                break
            self._early_labels.popitem(last=False)
            self._counters.expired_labels += 1

    def _release(self, record: Held, position: int) -> Held:
        """`position` is its place among the waiting records of its id."""
        if namesakes := self._records_by_id.get(record.id):
            del namesakes[position]
            if not namesakes:
                del self._records_by_id[record.id]
        del self._records[record.record]
        self._record_bytes -= record.size(self._bytes_a_class)
        return record

    def _remember(self, id: str) -> None:
        if len(self._labelled) >= REMEMBERED_IDS:
            self._labelled, self._labelled_before = {}, self._labelled
        self._labelled[id] = None


class QueuedJoin(LabelJoin):
    """A record stays until it is taken from the head of the queue, even once it has its label."""

    @property
    def queue(self) -> Reversible[Held]:
        return self._records.values()

    def is_waiting(self, record: Held) -> bool:
        return record.record in self._records

    def is_crowded(self, now: int) -> bool:
        """Whether the oldest record must leave to keep within the limits."""
        return self._has_no_room_for(next(iter(self.queue)), now - 1)

    def take_oldest(self) -> Held:
        record = self._release(next(iter(self.queue)), 0)
        if record.id:
            self._remember(record.id)
        return record

    def record_for(self, message: Label, now: int) -> Held | None:
        """As in any join, but a record that has only the default label counts as unlabelled."""
        id = str(message.id)
        self._expire(now - 1)
        waiting = self._records_by_id.get(id, ())
        for record in reversed(waiting):
            if message.correction or record.label is None:
                return record
        learnt = self.learnt.named(id)
        for record in reversed(learnt):
            if message.correction or record.defaulted:
                return record
        if waiting or learnt:
            self._counters.duplicate_labels += 1
        else:
            self._unmatched(id, message, now, corrects=True)
        return None

    def _expire(self, newest: int) -> None:
        self._expire_labels(newest)
