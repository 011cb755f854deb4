"""Some messages as steps, and what has come of them besides the strategy's answers."""

import struct
from typing import NamedTuple

import msgspec
import numpy as np

from driftrecall.models.features.scanner import Rows
from driftrecall.models.features.spaces import Packed, Spaces
from driftrecall.models.jit.arrays import Ints
from driftrecall.models.messages import Evidence, Record
from driftrecall.models.outputs import Refusal
from driftrecall.models.strategy import Event
from driftrecall.models.stream.held import Held, HeldRun

STEP_WIDTH = 7  # The lines of `features.slots`, from ACTION to CONTEXT_ROW.
STEP = struct.Struct(f"{STEP_WIDTH}q")


class Correction(NamedTuple):
    row: int
    old: int
    new: int


class NewClass(NamedTuple):
    """How much of a plan comes before a class's first label."""

    steps: int
    predictions: int


class Plan(msgspec.Struct):
    rows: list[bytes]  # Packed records and contexts.
    first_record: int
    spaces: Spaces
    context_row: int = 0
    cut_short: bool = False  # Whether another plan follows for the same messages.
    vectors: dict[int, Packed] = {}  # By row.
    steps: bytearray = bytearray()
    records: list[Record] = []  # To predict. A prediction takes its record's fields from here.
    record_rows: list[int] = []  # The row of each.
    new_classes: list[NewClass] = []
    held: list[Held | HeldRun] = []  # Predicted in this plan, and kept beyond it.
    # Records from earlier plans: each one's row, predicted class, classes and notes.
    resumed: list[tuple[int, int, int, bytes]] = []
    corrections: list[Correction] = []
    refusals: list[Refusal] = []
    warnings: list[str] = []
    # The runner fills these.
    scanned: Rows | None = None
    # Each after the count of records predicted by then, and the number of the record it is told at.
    events: list[tuple[int, int, Event]] = []
    explanations: dict[int, list[Evidence]] = {}  # By row.

    @property
    def lines(self) -> Ints:
        """The steps, one in each column."""
        return np.frombuffer(self.steps, np.int64).reshape(-1, STEP_WIDTH).T

    @property
    def changes_context(self) -> bool:
        return self.context_row != 0

    def keep_last_step(self) -> None:
        del self.steps[: -STEP.size]
