"""Turns a stream's messages into a plan of steps: what to predict and learn, and in what order."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, ClassVar, cast

import msgspec
import numpy as np

from driftrecall.models.features.packing import pack_context, pack_record, pack_together
from driftrecall.models.features.slots import CLOCK, LABEL, RECORD, ROW
from driftrecall.models.features.spaces import Packed, Spaces
from driftrecall.models.messages import (
    ClassLabel,
    Context,
    ContextFields,
    Label,
    Record,
    class_name,
)
from driftrecall.models.outputs import Counters, Refusal, RefusedRecord
from driftrecall.models.steps import CONTEXT, CORRECT, LEARN, NONE, PREDICT, RETRACT
from driftrecall.models.strategy import State, Strategy
from driftrecall.models.stream.held import Held, HeldRun
from driftrecall.models.stream.join import LabelJoin
from driftrecall.models.stream.one_class import ONE_CLASS_WARNING, Coverage
from driftrecall.models.stream.plan import STEP, STEP_WIDTH, Correction, NewClass, Plan

_step = STEP.pack
_WORTH_A_BULK = 16  # Fewer records are quicker one by one.

# Keeps a plan's arrays in the processor's cache, however long the batch.
MESSAGES_PER_PLAN = 1024
# What each routine record adds to the first one's two steps.
_ADVANCE = np.zeros((MESSAGES_PER_PLAN, 2, STEP_WIDTH), np.int64)
_ADVANCE[:, :, [ROW, RECORD, CLOCK]] = np.arange(MESSAGES_PER_PLAN)[:, None, None]


class Planner:
    """Owns what is settled before any model is asked: classes, context and the label join."""

    join_type: ClassVar[type[LabelJoin]] = LabelJoin

    def __init__(self, strategy: Strategy[Any], counters: Counters) -> None:
        settings = strategy.settings
        self.labels: list[ClassLabel] = []  # Each class, as it was first spelt.
        self.classes: dict[str, int] = {}  # By name, and by any name that a class once had.
        self.names: list[str] = []  # The present ones. Merged classes share theirs.
        self.spaces = Spaces()
        self.clock = 0
        self.join = self.join_type(settings, strategy.notes, counters)
        self._counters = counters
        self._coverage = Coverage()
        self._warned: list[str] = []  # The subjects of the warnings so far.
        self._retracts = strategy.takes_corrections
        self._note_columns = strategy.note_columns
        self._max_classes = settings.max_classes
        self._epoch = 0
        self._context = pack_context({})
        self._context_as_given: ContextFields | None = None

    def blank_plan(self) -> Plan:
        return Plan([self._context], self.clock, self.spaces)

    def plans(
        self, messages: Sequence[Record | Label | Context], first: int, stamps: Sequence[int] = ()
    ) -> Iterable[Plan]:
        """At most `MESSAGES_PER_PLAN`. `first` is their position in their batch and in `stamps`.

        There is seldom more than one. Each must be carried out before the next is taken.
        """
        plan, classes = self.blank_plan(), self.classes
        # Records that bring a known class, have no vectors and change no context.
        routine: list[Record] = []
        indexes: list[int] = []  # Of their classes.
        for position, message in enumerate(messages, first):
            if (
                type(message) is Record
                and (label := message.label) is not None
                and (name := label if type(label) is str else class_name(label)) in classes
                and (message.context is None or message.context == self._context_as_given)
                and message.vectors is None
            ):
                routine.append(message)
                indexes.append(classes[name])
                continue
            if routine:
                self._routine(plan, position - len(routine), routine, indexes)
                routine, indexes = [], []
            if type(message) is Label:
                self._label(plan, position, message)
            elif isinstance(message, Record):
                if message.vectors is None or self._takes_vectors(plan, position, message):
                    self._record(plan, position, message)
            elif isinstance(message, Context):
                self._change_context(plan, message.context)
        if routine:
            self._routine(plan, first + len(messages) - len(routine), routine, indexes)
        return (plan,)

    def add_question(self, plan: Plan, record: Record) -> None:
        """A prediction that is not counted and awaits no label. Its context does take effect."""
        self._predict(plan, record)

    def suppose(self, record: Record) -> Plan:
        """The plan of one question, whose context does not take effect here."""
        plan = self.blank_plan()
        # A change of context only rebinds attributes, so a shallow copy takes all of it.
        copy(self).add_question(plan, record)
        return plan

    def closing_warnings(self) -> list[str]:
        """What there was too little evidence for, as long as more messages could come."""
        if len(self.labels) == 1 and self._coverage.ends_thin:
            return [ONE_CLASS_WARNING.format(self.labels[0])]
        return []

    def waits(self) -> State:
        """What belongs to this stream's own messages, and which a warm start leaves behind."""
        coverage = msgspec.structs.asdict(self._coverage)
        return {"coverage": coverage, "warned": self._warned, "default": None}

    def restore_waits(self, state: State) -> None:
        self._coverage, self._warned = Coverage(**state["coverage"]), state["warned"]

    def state(self) -> State:
        return {
            "labels": self.labels,
            "clock": self.clock,
            "epoch": self._epoch,
            "context": self._context,
            "spaces": list(self.spaces.lengths.items()),
            "former_names": self.former_names(),
        }

    def restore(self, state: State) -> None:
        self.classes = dict(state["former_names"])
        self.relabel(state["labels"])
        self.clock, self._epoch, self._context = state["clock"], state["epoch"], state["context"]
        self.spaces.lengths = dict(state["spaces"])

    def relabel(self, labels: list[ClassLabel]) -> None:
        """Classes with one label are merged into the oldest of them. Old names still lead there."""
        present: dict[str, int] = {}
        heirs = [present.setdefault(class_name(label), at) for at, label in enumerate(labels)]
        self.classes = {name: heirs[index] for name, index in self.classes.items()} | present
        self.labels, self.names = labels, list(present)

    def former_names(self) -> list[tuple[str, int]]:
        return sorted((name, self.classes[name]) for name in self.classes.keys() - self.names)

    def _routine(self, plan: Plan, first: int, records: list[Record], indexes: list[int]) -> None:
        """As `_record` for each, but in bulk where the join has nothing to match or expire."""
        in_bulk = len(records) >= _WORTH_A_BULK and self.join.idle
        ids = [str(each.id) for each in records if each.id is not None] if in_bulk else []
        if not in_bulk or 0 < len(ids) < len(records):
            for position, record in enumerate(records, first):
                if record.id is None and len(self.labels) > 1:
                    self._anonymous(plan, record, indexes[position - first])
                else:
                    self._record(plan, position, record)
            return
        row, number, count = len(plan.rows), self.clock, len(records)
        pair = _step(PREDICT, row, NONE, number, self._epoch, number, plan.context_row)
        pair += _step(LEARN, row, NONE, number, self._epoch, number + 1, plan.context_row)
        steps = np.frombuffer(pair * count, np.int64).reshape(count, 2, -1) + _ADVANCE[:count]
        steps[:, 1, LABEL] = indexes
        plan.steps += steps.data
        # Rows are scanned end to end, and none of these is needed alone.
        plan.rows += [pack_together(records), *[b""] * (count - 1)]
        plan.records += records
        plan.record_rows += range(row, row + count)
        self.clock += count
        self._coverage.records += count
        if len(self.labels) == 1:
            self._coverage.add_labels(count, delay=0)
        if ids:
            self.join.remember_all(ids)
            labels, content = [each.label for each in records], plan.rows[row]
            run = HeldRun(ids, labels, number, content, self._context, self._epoch, row)
            self.join.learnt.add(run, count)
            plan.held.append(run)

    def _anonymous(self, plan: Plan, record: Record, index: int) -> None:
        """A labelled record with no id, of which nothing need be kept."""
        row, number = self._predict(plan, record), self.clock
        self.clock += 1
        self._coverage.records += 1
        plan.steps += _step(LEARN, row, index, number, self._epoch, self.clock, plan.context_row)

    def _takes_vectors(self, plan: Plan, position: int, record: Record) -> bool:
        """If not, the whole record is refused."""
        vectors = cast(Packed, record.vectors)
        if reason := self.spaces.objection(vectors):
            plan.refusals.append(RefusedRecord(position, reason))
        else:
            self.spaces.add(vectors)
        return not reason

    def _record(self, plan: Plan, position: int, record: Record) -> None:
        held, label = self._arrive(plan, record)
        self._coverage.records += 1
        if held.id:
            plan.held.append(held)
        if label is not None:
            self._learn(plan, position, held, label)
            return
        if held.id:
            self.join.hold(held)
        if len(self.labels) == 1 and self._coverage.is_thin:
            self._warn(plan, "one class", ONE_CLASS_WARNING.format(self.labels[0]))

    def _arrive(self, plan: Plan, record: Record) -> tuple[Held, ClassLabel | None]:
        """Predicts and counts a record. Its label is its own, or one that came before it."""
        row = self._predict(plan, record)
        id, number, label = "", self.clock, record.label
        self.clock += 1
        if record.id is not None:
            id = str(record.id)
            label = self.join.label_for(id, label, number)
        content, classes = plan.rows[row], len(self.labels)
        if classes > self._note_columns:
            classes = self._note_columns
        held = Held(id, number, content, self._context, self._epoch, classes, row)
        if record.vectors:
            held.vectors = msgspec.msgpack.encode(record.vectors)
        return held, label

    def _predict(self, plan: Plan, record: Record) -> int:
        if record.context is not None and record.context != self._context_as_given:
            self._change_context(plan, record.context)
        row, number = len(plan.rows), self.clock
        plan.rows.append(pack_record(record))
        plan.steps += _step(PREDICT, row, NONE, number, self._epoch, number, plan.context_row)
        plan.records.append(record)
        plan.record_rows.append(row)
        if record.vectors:
            plan.vectors[row] = cast(Packed, record.vectors)
        return row

    def _label(self, plan: Plan, position: int, message: Label) -> None:
        record = self.join.record_for(message, self.clock)
        if record is None:
            self._note_unmatched(plan)
        elif record.label is None:
            self._learn(plan, position, record, message.label)
        else:
            self._correct(plan, position, record, message.label)

    def _note_unmatched(self, plan: Plan) -> None:
        if self._counters.late_corrections:
            self._warn(
                plan,
                "late correction",
                "a label came too late to correct what its record was learnt as, and was dropped: "
                "raise correction_window",
            )

    def _learn(self, plan: Plan, position: int, record: Held, label: ClassLabel) -> None:
        index = self.classes.get(label) if type(label) is str else None
        if index is None and (index := self._class(plan, position, label)) == NONE:
            return
        row, context_row = record.row, plan.context_row
        if row == NONE or record.epoch != self._epoch:
            row, context_row = self._rows(plan, record)
        plan.steps += _step(LEARN, row, index, record.record, record.epoch, self.clock, context_row)
        if len(self.labels) == 1:
            self._coverage.add_labels(1, delay=self.clock - 1 - record.record)
        record.label, record.classes, record.notes = label, 0, b""
        if record.id:
            self.join.learnt.add(record)

    def _correct(self, plan: Plan, position: int, record: Held, label: ClassLabel) -> None:
        assert record.label is not None
        old, new = self.classes[class_name(record.label)], self._class(plan, position, label)
        if new == NONE:
            return
        record.defaulted = False
        if new != old:
            rows = self._rows(plan, record)
            if self._retracts:
                self._add_step(plan, RETRACT, record, rows, old)
            self._add_step(plan, CORRECT if self._retracts else LEARN, record, rows, new)
            plan.corrections.append(Correction(rows[0], old, new))
            self._counters.corrections += 1
            record.label = label

    def _rows(self, plan: Plan, record: Held) -> tuple[int, int]:
        """Where the plan has the record's content and its context, which are added if need be."""
        row, context_row = record.row, plan.context_row
        if row == NONE:
            row = len(plan.rows)
            plan.rows.append(record.content)
            plan.resumed.append((row, record.predicted, record.classes, record.notes))
            if record.vectors:
                plan.vectors[row] = msgspec.msgpack.decode(record.vectors)
        if record.epoch != self._epoch:
            context_row = len(plan.rows)
            plan.rows.append(record.context)
        return row, context_row

    def _add_step(
        self, plan: Plan, action: int, record: Held, rows: tuple[int, int], label: int
    ) -> None:
        plan.steps += _step(
            action, rows[0], label, record.record, record.epoch, self.clock, rows[1]
        )

    def _warn(self, plan: Plan, subject: str, warning: str) -> None:
        if subject not in self._warned:
            self._warned.append(subject)
            plan.warnings.append(warning)

    def _change_context(self, plan: Plan, context: ContextFields) -> None:
        packed = pack_context(context)
        # To Python True equals 1, so only a context of plain text is safe to compare unpacked.
        plain = all(isinstance(value, str) for value in context.values())
        self._context_as_given = dict(context) if plain else None
        if packed != self._context:
            self._context = packed
            self._epoch += 1
            plan.context_row = row = len(plan.rows)
            plan.rows.append(packed)
            plan.steps += _step(CONTEXT, row, NONE, self.clock, self._epoch, self.clock, row)

    def _class(self, plan: Plan, position: int, label: ClassLabel) -> int:
        name = label if isinstance(label, str) else class_name(label)
        if name not in self.classes:
            if not self._admits(plan, position, name):
                return NONE
            self.classes[name] = len(self.labels)
            self.labels.append(label)
            self.names.append(name)
            plan.new_classes.append(NewClass(len(plan.steps) // STEP.size, len(plan.records)))
        return self.classes[name]

    def _admits(self, plan: Plan, position: int, name: str) -> bool:
        """Whether there is room for a new class. If not, its label is refused."""
        if self._class_count() < self._max_classes:
            return True
        reason = (
            f"label {name!r} was not learnt: the stream already has {self._max_classes} "
            "classes, the limit set by max_classes"
        )
        plan.refusals.append(Refusal(position, reason))
        return False

    def _class_count(self) -> int:
        return len(self.labels)
