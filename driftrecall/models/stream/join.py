"""Joins labels to records by id. Its limits count the stream's own records, never time."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import chain, islice, repeat, takewhile

import msgspec

from driftrecall.models.messages import ClassLabel, Label
from driftrecall.models.outputs import Counters
from driftrecall.models.strategy import Settings, State
from driftrecall.models.stream.correctable import Correctable
from driftrecall.models.stream.early_labels import EarlyLabels
from driftrecall.models.stream.held import Held, charge_for_notes
from driftrecall.models.stream.pages import Pages, Shelf, Spot

MAX_WAITING_BYTES = 2**31
# So many of the latest waiting records stay as they are. At a quarter more, the older go to pages.
UNPAGED_RECORDS, _UNPAGED_BYTES = 2**13, 2**22
# How many labelled ids are remembered at least, to tell a repeated label from an early one.
REMEMBERED_IDS = 10_000
# In a queue, a label looks at no more records of its id. Or each would pass all labelled before it.
SEARCHED_NAMESAKES = 1_000


class LabelJoin:
    """A record waits here until its label comes."""

    def __init__(self, settings: Settings, notes: int, counters: Counters) -> None:
        self.learnt = Correctable(settings.correction_window)
        self._wait = settings.label_wait
        self._bytes_a_class = charge_for_notes(notes)
        self._counters = counters
        self._records: OrderedDict[int, Held] = OrderedDict()
        self._records_by_id: dict[str, list[Held]] = {}
        self._pages: Pages | None = None  # Older than all of those. It is never empty.
        self._record_bytes = 0  # Of both.
        self._safe_until = 0  # No record need go until a later one than this has come.
        self._early = EarlyLabels()
        # Two generations: forgetting one whole is cheaper than expiring each id.
        self._labelled: dict[str, None] = {}
        self._labelled_before: dict[str, None] = {}

    @property
    def awaited(self) -> int:
        return len(self._records) + (self._pages.count if self._pages else 0)

    @property
    def shelved(self) -> bytes:
        """The keys of its pages on the shelf, end to end."""
        return b"".join([page.key for page in self._pages.state()]) if self._pages else b""

    @property
    def idle(self) -> bool:
        """Whether neither a record nor a label is waiting."""
        return not (self._records or self._pages or self._early.by_id)

    def remember_all(self, ids: list[str]) -> None:
        """As `label_for` does for records that have their own labels, while the join is idle."""
        if len(self._labelled) + len(ids) <= REMEMBERED_IDS:
            self._labelled.update(zip(ids, repeat(None)))
        else:
            for id in ids:
                self._remember(id)

    def label_for(self, id: str, own: ClassLabel | None, now: int) -> ClassLabel | None:
        """The label that record number `now` can be learnt with at once. The first to come wins."""
        if now > self._safe_until or self._early.by_id:
            self._expire(now)
            if id in self._early.by_id:
                self._counters.duplicate_labels += own is not None
                own = self._early.take(id)
        if own is not None:
            self._remember(id)
        return own

    def hold(self, record: Held) -> None:
        self._records[record.record] = record
        if record.id:
            self._records_by_id.setdefault(record.id, []).append(record)
        self._record_bytes += record.size(self._bytes_a_class)
        if self._record_bytes > MAX_WAITING_BYTES:
            self._safe_until = -1

    def record_for(self, message: Label, now: int) -> Held | None:
        """The id's latest unlabelled record, or for a correction its latest of all.

        Without one, a first label waits for it.
        """
        id = str(message.id)
        if now - 1 > self._safe_until or self._early.by_id:
            self._expire(now - 1)
        namesakes = self._records_by_id.get(id)
        if namesakes and not message.correction:
            self._remember(id)
            return self._release(namesakes[-1], -1)
        spot = next(self._pages.named(id), None) if self._pages and not namesakes else None
        waiting = namesakes[-1] if namesakes else spot.record if spot else None
        learnt = self.learnt.named(id) if message.correction else ()
        if learnt and not (waiting and waiting.record > learnt[-1].record):
            return learnt[-1]
        if waiting:
            self._remember(id)
            return self._release_paged(spot) if spot else self._release(waiting, -1)
        self._unmatched(id, message, now, corrects=message.correction)
        return None

    def page_out(self, shelf: Shelf) -> None:
        """Between plans, when every record that waits has its answers."""
        if self._pages:
            self._pages.tidy()
        if len(self._records) <= UNPAGED_RECORDS * 1.25 and self._unpaged <= _UNPAGED_BYTES * 1.25:
            return
        before, leaving = self._record_bytes, []
        while len(self._records) > UNPAGED_RECORDS or self._unpaged > _UNPAGED_BYTES:
            leaving.append(self._release(next(iter(self._records.values())), 0))
        self._pages = self._pages or Pages(shelf, self._bytes_a_class)
        self._pages.add(leaving)
        self._record_bytes = before

    def oldest(self) -> Held | None:
        if self._pages:
            return self._pages.oldest().record
        return next(iter(self._records.values()), None)

    def waiting(self) -> Iterator[Held]:
        return chain(self._pages.records() if self._pages else (), self._records.values())

    def state(self, paged: bool) -> State:
        """If not `paged`, it needs no shelf, and is the same however the messages were batched."""
        return {
            "pages": self._pages.state() if paged and self._pages else [],
            "records": list(self._records.values() if paged else self.waiting()),
            "learnt": self.learnt.records(),
            "early_labels": [[id, *early] for id, early in self._early.by_id.items()],
            "labelled": [list(self._labelled), list(self._labelled_before)],
        }

    def restore(self, state: State, shelf: Shelf) -> None:
        if state["pages"]:
            self._pages = Pages(shelf, self._bytes_a_class, state["pages"])
            self._record_bytes = self._pages.size
        for record in state["records"]:
            self.hold(Held(*msgspec.structs.astuple(record)))
        for record in state["learnt"]:
            self.learnt.add(Held(*msgspec.structs.astuple(record)))
        for early in state["early_labels"]:
            self._early.add(*early)
        self._labelled, self._labelled_before = map(dict.fromkeys, state["labelled"])

    @property
    def _unpaged(self) -> int:
        return self._record_bytes - (self._pages.size if self._pages else 0)

    def _unmatched(self, id: str, message: Label, now: int, corrects: bool) -> None:
        if id in self._early.by_id and message.correction:
            self._early.add(id, message.label, now)
        elif id in self._early.by_id:
            self._counters.duplicate_labels += 1
        elif id not in self._labelled and id not in self._labelled_before:
            self._early.add(id, message.label, now)
        elif corrects:
            self._counters.late_corrections += 1
        else:
            self._counters.duplicate_labels += 1

    def _has_no_room_for(self, oldest: Held, newest: int) -> bool:
        return oldest.record < newest - self._wait or self._record_bytes > MAX_WAITING_BYTES

    def _expire(self, newest: int) -> None:
        if newest > self._safe_until:
            self._expire_records(newest)
        if self._early.by_id:
            self._expire_labels(newest)

    def _expire_records(self, newest: int) -> None:
        while (oldest := self.oldest()) and self._has_no_room_for(oldest, newest):
            self._release_oldest()
            self._counters.expired_records += 1
        self._safe_until = (oldest.record if oldest else newest) + self._wait

    def _expire_labels(self, newest: int) -> None:
        self._counters.expired_labels += self._early.expire(newest, self._wait)

    def _release(self, record: Held, position: int) -> Held:
        """`position` is its place among the waiting records of its id."""
        if (namesakes := self._records_by_id.pop(record.id, None)) and len(namesakes) > 1:
            del namesakes[position]
            self._records_by_id[record.id] = namesakes
        del self._records[record.record]
        self._record_bytes -= record.size(self._bytes_a_class)
        return record

    def _release_paged(self, spot: Spot) -> Held:
        assert self._pages
        self._record_bytes -= self._pages.release(spot)
        if not self._pages.count:
            self._pages = None
        return spot.record

    def _release_oldest(self) -> Held:
        if self._pages:
            return self._release_paged(self._pages.oldest())
        return self._release(next(iter(self._records.values())), 0)

    def _remember(self, id: str) -> None:
        if len(self._labelled) >= REMEMBERED_IDS:
            self._labelled, self._labelled_before = {}, self._labelled
        self._labelled[id] = None


class QueuedJoin(LabelJoin):
    """A record stays until it is taken from the head of the queue, even once it has its label."""

    def is_waiting(self, record: Held) -> bool:
        if record.record in self._records:
            return True
        if not self._pages or record.record < self._pages.oldest().record.record:
            return False
        return self._pages.find(record) is not None

    def is_crowded(self, oldest: Held, now: int) -> bool:
        """Whether the oldest record must leave to keep within the limits."""
        return self._has_no_room_for(oldest, now - 1)

    def give_label(self, record: Held, label: ClassLabel) -> None:
        record.label = label
        if self._pages and record.record not in self._records:
            spot = self._pages.find(record)
            assert spot
            self._pages.give_label(spot, label)

    def begin_waits(self, now: int, anew: bool) -> None:
        """Those that have yet to begin, which are the latest, or else all of them."""
        newest_first = reversed(self._records.values())
        for record in takewhile(lambda each: anew or each.since is None, newest_first):
            record.since = now
        if self._pages:
            self._pages.begin_waits(now, anew)

    def take_oldest(self) -> Held:
        record = self._release_oldest()
        if record.id:
            self._remember(record.id)
        return record

    def record_for(self, message: Label, now: int) -> Held | None:
        """As in any join, but a record that has only the default label counts as unlabelled."""
        id = str(message.id)
        self._expire(now - 1)
        paged, waiting = self._pages.named(id) if self._pages else (), None
        namesakes = chain(reversed(self._records_by_id.get(id, ())), (s.record for s in paged))
        for waiting in islice(namesakes, SEARCHED_NAMESAKES):
            if message.correction or waiting.label is None:
                return waiting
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
