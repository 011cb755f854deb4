"""Turns a stream's messages into a plan of steps: what to predict and learn, and in what order."""

import struct
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import msgspec
import numpy as np

from driftrecall.models.features.packing import pack_context, pack_record, pack_together
from driftrecall.models.features.slots import CLOCK, LABEL, RECORD, ROW
from driftrecall.models.jit.arrays import Ints
from driftrecall.models.messages import (
    ClassLabel,
    Context,
    ContextFields,
    Evidence,
    Label,
    Record,
    class_name,
)
from driftrecall.models.outputs import Counters, Refusal
from driftrecall.models.steps import CONTEXT, LEARN, NONE, PREDICT
from driftrecall.models.strategy import Event, Settings, State
from driftrecall.models.stream.join import LabelJoin, Waiting

STEP_WIDTH = 7  # The lines of `features.slots`, from ACTION to CONTEXT_ROW.
_STEP = struct.Struct(f"{STEP_WIDTH}q")
_step = _STEP.pack
_NOTE_BYTES = 4
_WORTH_A_BULK = 16  # Fewer records are quicker one by one.

# Keeps a plan's arrays in the processor's cache, however long the batch.
MESSAGES_PER_PLAN = 1024
# What each routine record adds to the first one's two steps.
_ADVANCE = np.zeros((MESSAGES_PER_PLAN, 2, STEP_WIDTH), np.int64)
_ADVANCE[:, :, [ROW, RECORD, CLOCK]] = np.arange(MESSAGES_PER_PLAN)[:, None, None]


class NewClass(NamedTuple):
    """How much of a plan comes before a class's first label."""

    steps: int
    predictions: int


class Plan(msgspec.Struct):
    """Some messages as steps, and what has come of them besides the strategy's answers."""

    rows: list[bytes]  # Packed records and contexts.
    first_record: int
    context_row: int = 0
    steps: bytearray = bytearray()
    records: list[Record] = []  # To predict. A prediction takes its record's fields from here.
    new_classes: list[NewClass] = []
    held: list[Waiting] = []  # Predicted in this plan, and waiting for a label.
    resumed: list[tuple[int, Waiting]] = []  # (row, a record from an earlier plan)
    refusals: list[Refusal] = []
    # The runner fills these.
    events: list[tuple[int, Event]] = []  # Each with the number of the record at which it happened.
    explanations: dict[int, list[Evidence]] = {}  # By row.
    warnings: list[str] = []

    @property
    def lines(self) -> Ints:
        """The steps, one in each column."""
        return np.frombuffer(self.steps, np.int64).reshape(-1, STEP_WIDTH).T

    @property
    def changes_context(self) -> bool:
        return self.context_row != 0

    def keep_last_step(self) -> None:
        del self.steps[: -_STEP.size]


class Planner:
    """Owns what is settled before any model is asked: classes, context and the label join."""

    def __init__(self, settings: Settings, notes: int, counters: Counters) -> None:
        self.labels: list[ClassLabel] = []  # Each class, as it was first spelt.
        self.classes: dict[str, int] = {}
        self.clock = 0
        self.join = LabelJoin(settings.label_wait, notes * _NOTE_BYTES, counters)
        self._max_classes = settings.max_classes
        self._epoch = 0
        self._context = pack_context({})
        self._context_as_given: ContextFields | None = None

    def plan(self, messages: Sequence[Record | Label | Context], first: int) -> Plan:
        """At most `MESSAGES_PER_PLAN`. `first` is their position in their batch."""
        plan, classes = Plan([self._context], self.clock), self.classes
        # Records that bring a known class, and change no context.
        routine: list[Record] = []
        indexes: list[int] = []  # Of their classes.
        for position, message in enumerate(messages, first):
            if (
                type(message) is Record
                and (label := message.label) is not None
                and (name := label if type(label) is str else class_name(label)) in classes
                and (message.context is None or message.context == self._context_as_given)
            ):
                routine.append(message)
                indexes.append(classes[name])
                continue
            if routine:
                self._routine(plan, position - len(routine), routine, indexes)
                routine, indexes = [], []
            if isinstance(message, Record):
                self._record(plan, position, message)
            elif isinstance(message, Label):
                self._label(plan, position, message)
            else:
                self._change_context(plan, message.context)
        self._routine(plan, first + len(messages) - len(routine), routine, indexes)
        return plan

    def add_question(self, plan: Plan, record: Record) -> None:
        """A prediction that is not counted and awaits no label. Its context does take effect."""
        self._predict(plan, record)

    def suppose(self, record: Record) -> Plan:
        """The plan of one question, whose context does not take effect here."""
        plan = Plan([self._context], self.clock)
        # A change of context only rebinds attributes, so a shallow copy takes all of it.
        copy(self).add_question(plan, record)
        return plan

    def state(self) -> State:
        return {
            "labels": self.labels,
            "clock": self.clock,
            "epoch": self._epoch,
            "context": self._context,
        }

    def restore(self, state: State) -> None:
        self.labels = state["labels"]
        self.classes = {class_name(label): index for index, label in enumerate(self.labels)}
        self.clock, self._epoch, self._context = state["clock"], state["epoch"], state["context"]

    def _routine(self, plan: Plan, first: int, records: list[Record], indexes: list[int]) -> None:
        """As `_record` for each, but in bulk where the join has nothing to match or expire."""
        if len(records) < _WORTH_A_BULK or not self.join.idle:
            for position, record in enumerate(records, first):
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
        self.join.remember_all([str(each.id) for each in records if each.id is not None])
        self.clock += count

    def _record(self, plan: Plan, position: int, record: Record) -> None:
        row = self._predict(plan, record)
        number, label = self.clock, record.label
        self.clock += 1
        if record.id is not None:
            id = str(record.id)
            label = self.join.label_for(id, label, number)
            if label is None:
                content, classes = plan.rows[row], len(self.labels)
                waiting = Waiting(id, number, content, self._context, self._epoch, classes, row)
                self.join.hold(waiting)
                plan.held.append(waiting)
        if label is not None and (index := self._class(plan, position, label)) != NONE:
            plan.steps += _step(
                LEARN, row, index, number, self._epoch, self.clock, plan.context_row
            )

    def _predict(self, plan: Plan, record: Record) -> int:
        if record.context is not None and record.context != self._context_as_given:
            self._change_context(plan, record.context)
        row, number = len(plan.rows), self.clock
        plan.rows.append(pack_record(record))
        plan.steps += _step(PREDICT, row, NONE, number, self._epoch, number, plan.context_row)
        plan.records.append(record)
        return row

    def _label(self, plan: Plan, position: int, message: Label) -> None:
        record = self.join.record_for(str(message.id), message.label, self.clock)
        if record is None or (index := self._class(plan, position, message.label)) == NONE:
            return
        row, context_row = record.row, plan.context_row
        if row == NONE:
            row = len(plan.rows)
            plan.rows.append(record.content)
            plan.resumed.append((row, record))
        if record.epoch != self._epoch:
            context_row = len(plan.rows)
            plan.rows.append(record.context)
        plan.steps += _step(LEARN, row, index, record.record, record.epoch, self.clock, context_row)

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
            if len(self.labels) >= self._max_classes:
                reason = (
                    f"label {name!r} was not learnt: the stream already has {self._max_classes} "
                    "classes, the limit set by max_classes"
                )
                plan.refusals.append(Refusal(position, reason))
                return NONE
            self.classes[name] = len(self.labels)
            self.labels.append(label)
            plan.new_classes.append(NewClass(len(plan.steps) // _STEP.size, len(plan.records)))
        return self.classes[name]
