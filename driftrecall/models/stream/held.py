"""Predicted records, with all that is needed to learn from them later."""

import msgspec
import numpy as np

from driftrecall.models.messages import ClassLabel
from driftrecall.models.steps import NONE, Answers

NOTE_BYTES = 4
# A record is charged for at most so many notes, as in format version 1. Charging for more would
# expire records that a stored stream holds.
_CHARGED_NOTES = 6
_ARRAY_32 = b"\xdd"  # MessagePack's type byte.
_split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def charge_for_notes(notes: int) -> int:
    """The bytes that each class adds to the size of a waiting record."""
    return min(notes, _CHARGED_NOTES) * NOTE_BYTES


class Held(msgspec.Struct, array_like=True, gc=False):
    id: str  # Empty if it has none.
    record: int
    content: bytes
    context: bytes
    epoch: int
    classes: int  # The columns of its notes, of which it has none once learnt.
    row: int  # In the plan at hand, or NONE once that is over and the next two are filled.
    predicted: int = NONE
    notes: bytes = b""  # Less any zeros at their end.
    label: ClassLabel | None = None
    defaulted: bool = False  # Whether that label is only the default.
    since: int | None = None  # When its wait for a default label began, once that is settled.
    vectors: bytes = b""  # As MessagePack, if it has any.

    def size(self, bytes_a_class: int = 0) -> int:
        given = len(self.id) + len(self.content) + len(self.context) + len(self.vectors)
        return given + self.classes * bytes_a_class

    def keep(self, answers: Answers) -> None:
        self.predicted = answers.label.item(self.row)
        if self.classes:
            self.notes = answers.notes[self.row, :, : self.classes].tobytes().rstrip(b"\0")
        self.row = NONE


class HeldRun(msgspec.Struct):
    """Labelled records in a row, as they were planned in bulk. Few are ever needed one by one."""

    ids: list[str]
    labels: list[ClassLabel | None]
    record: int  # The first one's.
    content: bytes = b""  # End to end.
    context: bytes = b""
    epoch: int = 0
    row: int = NONE
    predicted: bytes = b""
    taken_apart: list[Held] = []  # Before their answers came.

    def size(self) -> int:
        return len("".join(self.ids)) + len(self.content) + len(self.ids) * len(self.context)

    def keep(self, answers: Answers) -> None:
        rows = slice(self.row, self.row + len(self.ids))
        self.predicted = answers.label[rows].tobytes()
        self.row = NONE
        for record in self.taken_apart:
            record.keep(answers)

    def apart(self) -> list[Held]:
        count, contents = len(self.ids), [b""] * len(self.ids)
        if self.content:
            contents = list(map(bytes, _split(_ARRAY_32 + count.to_bytes(4) + self.content)))
        predicted = np.frombuffer(self.predicted, np.int64).tolist() or [NONE] * count
        rows = [NONE] * count if self.row == NONE else range(self.row, self.row + count)
        columns = zip(self.ids, contents, rows, predicted, self.labels, strict=True)
        records = [
            Held(id, number, content, self.context, self.epoch, 0, row, said, b"", label)
            for number, (id, content, row, said, label) in enumerate(columns, self.record)
        ]
        if self.row != NONE:
            self.taken_apart = records
        return records
