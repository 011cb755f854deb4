"""Plans a stream in which no label, after a while, means the default one.

If labels were learnt as they came, the latest records learnt would all be of the reported class.
So every record waits equally long, and is then learnt with its label or else with the default.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

import msgspec

from driftrecall.models.messages import ClassLabel, Context, Integer, Label, Record, class_name
from driftrecall.models.outputs import Counters
from driftrecall.models.steps import NOTICE
from driftrecall.models.strategy import State, Strategy
from driftrecall.models.stream.clock import Clock
from driftrecall.models.stream.held import Held
from driftrecall.models.stream.join import QueuedJoin
from driftrecall.models.stream.plan import Plan
from driftrecall.models.stream.planner import Planner
from driftrecall.models.times import milliseconds, wait_length

# One message can end a million waits, and a plan holds every record that it learns.
_ENDED_BYTES_A_PLAN, _BYTES_A_ROW = 2**21, 512


class DefaultLabelPlanner(Planner):
    join_type = QueuedJoin
    join: QueuedJoin

    def __init__(self, strategy: Strategy[Any], counters: Counters) -> None:
        super().__init__(strategy, counters)
        self._default: ClassLabel = strategy.settings.default_label
        self._after = strategy.settings.default_label_after
        self._wait, self._timed = wait_length(self._after)
        self._notices = strategy.takes_notices
        self._time = Clock()
        self._has_own_times = False  # Whether any record has brought a `time`.
        # Classes that have a place under `max_classes`, though no step has named them yet.
        self._promised = {class_name(self._default)}
        self._ended_bytes = 0  # In the plan at hand.

    def blank_plan(self) -> Plan:
        self._ended_bytes = 0
        return super().blank_plan()

    def plans(
        self, messages: Sequence[Record | Label | Context], first: int, stamps: Sequence[int] = ()
    ) -> Iterator[Plan]:
        plan = self.blank_plan()
        for position, message in enumerate(messages, first):
            has_vectors = type(message) is Record and message.vectors
            if has_vectors and not self._takes_vectors(plan, position, cast(Record, message)):
                continue
            if self._timed:
                self._read_time(plan, message, stamps[position] if stamps else -1)
            if isinstance(message, Record):
                while self._end_waits(plan, position):
                    yield plan
                    plan = self.blank_plan()
                self._record(plan, position, message)
            elif isinstance(message, Label):
                self._label(plan, position, message)
            else:
                self._change_context(plan, message.context)
            while self._end_waits(plan, position):
                yield plan
                plan = self.blank_plan()
        yield plan

    def closing_warnings(self) -> list[str]:
        return []

    def waits(self) -> State:
        return super().waits() | {
            "default": {
                "clock": msgspec.structs.asdict(self._time),
                "has_own_times": self._has_own_times,
                "promised": sorted(self._promised),
            }
        }

    def restore_waits(self, state: State) -> None:
        super().restore_waits(state)
        if own := state["default"]:  # Unless the default label has only now been set.
            self._time, self._has_own_times = Clock(**own["clock"]), own["has_own_times"]
            self._promised |= set(own["promised"])

    def relabel(self, labels: list[ClassLabel]) -> None:
        super().relabel(labels)
        self._promised -= self.classes.keys()

    def _record(self, plan: Plan, position: int, record: Record) -> None:
        held, label = self._arrive(plan, record)
        self._coverage.records += 1
        if self._time.doubted is None:
            held.since = self._time.now
        self.join.hold(held)
        plan.held.append(held)
        if label is not None:
            self._notice(plan, position, held, label)

    def _label(self, plan: Plan, position: int, message: Label) -> None:
        record = self.join.record_for(message, self.clock)
        if record is None:
            self._note_unmatched(plan)
        elif self.join.is_waiting(record):
            self._notice(plan, position, record, message.label)
        else:
            self._correct(plan, position, record, message.label)

    def _notice(self, plan: Plan, position: int, record: Held, label: ClassLabel) -> None:
        name = class_name(label)
        if record.label is not None and name == class_name(record.label):
            return
        if name not in self.classes:
            if not self._admits(plan, position, name):
                return
            self._promised.add(name)
        self._counters.corrections += record.label is not None
        self.join.give_label(record, label)
        if self._notices:
            index = self._class(plan, position, label)
            self._add_step(plan, NOTICE, record, self._rows(plan, record), index)

    def _end_waits(self, plan: Plan, position: int) -> bool:
        """Returns whether the plan filled up first."""
        while (record := self.join.oldest()) is not None:
            if self._ended_bytes > _ENDED_BYTES_A_PLAN:
                plan.cut_short = True
                break
            if not self._is_due(record):
                if not self.join.is_crowded(record, self.clock):
                    break
                self._counters.shortened_waits += 1
                self._warn(
                    plan,
                    "crowded",
                    f"records are being learnt before default_label_after={self._after} has "
                    "passed, because no more than label_wait records, or 2 GiB of them, can "
                    "wait: raise label_wait, or shorten the wait",
                )
            self.join.take_oldest()
            record.defaulted = record.label is None
            self._counters.defaulted += record.defaulted
            label = self._spelt_default() if record.label is None else record.label
            self._learn(plan, position, record, label)
            self._ended_bytes += record.size() + _BYTES_A_ROW
        return plan.cut_short

    def _is_due(self, record: Held) -> bool:
        if not self._timed:
            return self.clock > record.record + self._wait
        now = self._time.now
        return now is not None and record.since is not None and now >= record.since + self._wait

    def _read_time(self, plan: Plan, message: Record | Label | Context, stamp: int) -> None:
        of_record = isinstance(message, Record)
        time = None if message.time is None else milliseconds(message.time)
        self._has_own_times |= of_record and time is not None
        if time is None and message.time is not None:
            self._warn(
                plan,
                "unreadable time",
                f"a `time` such as {str(message.time)[:40]!r} is neither ISO 8601 nor "
                "milliseconds since 1970, so it counts as missing",
            )
        if isinstance(message.time, int | float) and 1e9 <= message.time < 1e10:
            self._warn(
                plan,
                "seconds",
                f"a `time` such as {message.time:.0f} looks like seconds, but is read as "
                "milliseconds since 1970, so waits will last a thousand times too long",
            )
        # When old records are sent again with their times, their labels' stamps say nothing.
        if time is None and stamp >= 0 and (of_record or not self._has_own_times):
            time = stamp
        if time is not None:
            self._move_clock(time, of_record)
        elif of_record and not self._has_own_times:
            self._warn(
                plan,
                "no time",
                f"default_label_after={self._after} is a duration, but the records have no `time` "
                "and there is no Kafka timestamp to stand in, so no wait will end: give each "
                "record a `time`, or set default_label_after to a count of records",
            )

    def _move_clock(self, time: int, of_record: bool) -> None:
        clock = self._time
        was_reset = clock.settle_doubt(time, self._wait, of_record)
        if clock.doubted is None and clock.now is not None:
            # Waits that began amid a doubt begin now. After a reset, all begin anew.
            self.join.begin_waits(clock.now, anew=was_reset)
        clock.advance(time, self._wait)

    def _spelt_default(self) -> ClassLabel:
        """A command line gives 0 and false as text, which suits only labels that are text."""
        default = self._default
        if not isinstance(default, str) or default in self.classes:
            return default
        others = self.labels or (each.label for each in self.join.waiting())
        if not any(isinstance(label, str) for label in others):
            with suppress(msgspec.DecodeError):
                value: ClassLabel = msgspec.json.decode(default, type=Integer | bool)
                if class_name(value) == default:
                    return value
        return default

    def _class(self, plan: Plan, position: int, label: ClassLabel) -> int:
        index = super()._class(plan, position, label)
        if self._promised:
            self._promised.discard(class_name(label))
        return index

    def _admits(self, plan: Plan, position: int, name: str) -> bool:
        return name in self._promised or super()._admits(plan, position, name)

    def _class_count(self) -> int:
        return len(self.labels) + len(self._promised)
