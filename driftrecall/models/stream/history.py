"""A stream's accuracy over time and its latest events, in a bounded space."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import astuple

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.jit.compiled import compiled_in_place, unchecked
from driftrecall.models.messages import DriftEvent
from driftrecall.models.outputs import Span
from driftrecall.models.steps import LEARN, Steps
from driftrecall.models.strategy import State

RECENT_LABELS = 200

_STRIDE = 20  # Labels between two marks.
_LATEST_MARKS, _LIFETIME_MARKS, _EVENTS = 200, 128, 200
_MARK_BYTES = 3 * 8
_PASSING = ("warning", "false_alarm")


class History:
    """A mark is the stream's clock, labels and hits at a round number of labels.

    A label counts as it first came, whatever correction follows.
    """

    __slots__ = ("_events", "_latest", "_lifetime", "hits", "labels")

    def __init__(self) -> None:
        self.labels = self.hits = 0
        self._latest = self._lifetime = b""  # Marks, end to end.
        self._events: list[tuple[Any, ...]] = []

    def add_labels(self, steps: Steps, predicted: Ints) -> tuple[int, int]:
        """Returns the labels among the steps, and how many of them were predicted."""
        marks = np.empty((len(steps.action) // _STRIDE + 1, 3), "<i8")
        before, lines = (
            (self.labels, self.hits),
            (steps.action, steps.row, steps.label, steps.clock),
        )
        labels, hits, marked = unchecked(_tally)(*lines, predicted, *before, marks)
        if marked:
            self._mark(marks[:marked], labels)
        self.labels, self.hits = labels, hits
        return labels - before[0], hits - before[1]

    def add_events(self, events: Iterable[DriftEvent]) -> None:
        self._events += [astuple(event)[1:] for event in events if event.kind not in _PASSING]
        del self._events[:-_EVENTS]

    def events(self, stream: str) -> list[DriftEvent]:
        return [DriftEvent(stream, *event) for event in self._events]

    def latest_shift(self) -> int | None:
        """The record at which it was told."""
        return next((event[1] for event in reversed(self._events) if event[0] == "shift"), None)

    def recent_and_before(self) -> tuple[float | None, float | None]:
        """The accuracy over about `RECENT_LABELS` labels, and over some thousands before those."""
        if self.labels < RECENT_LABELS + _STRIDE:
            return (self.hits / self.labels if self.labels else None), None
        marks = _marks(self._latest)
        _, labels, hits = marks[-1 - RECENT_LABELS // _STRIDE].tolist()
        _, first_labels, first_hits = marks[0].tolist()
        earlier = labels - first_labels
        before = (hits - first_hits) / earlier if earlier >= RECENT_LABELS / 2 else None
        return (self.hits - hits) / (self.labels - labels), before

    def spans(self, clock: int, origin: int) -> tuple[list[Span], list[Span]]:
        """Short ones of the latest labels, and longer ones that cover them all."""
        start, now = [[origin, 0, 0]], [[clock, self.labels, self.hits]]
        latest = _marks(self._latest).tolist()
        is_whole = self.labels // _STRIDE <= _LATEST_MARKS
        lifetime = start + _marks(self._lifetime).tolist() + now
        return _spans(start * is_whole + latest + now, origin), _spans(lifetime, origin)

    def state(self) -> State:
        marks = {"latest": self._latest, "lifetime": self._lifetime}
        return {"labels": self.labels, "hits": self.hits, **marks, "events": self._events}

    def restore(self, state: State) -> None:
        self.labels, self.hits = state["labels"], state["hits"]
        self._latest, self._lifetime = state["latest"], state["lifetime"]
        self._events = list(map(tuple, state["events"]))

    def _mark(self, marks: Ints, labels: int) -> None:
        self._latest = (self._latest + marks.tobytes())[-_LATEST_MARKS * _MARK_BYTES :]
        stride = _STRIDE << (labels // (_STRIDE * _LIFETIME_MARKS)).bit_length()
        if stride == _STRIDE:
            self._lifetime += marks.tobytes()
        elif labels // stride > self.labels // stride:
            every = _marks(self._lifetime + marks.tobytes())
            self._lifetime = every[every[:, 1] % stride == 0].tobytes()


@compiled_in_place
def _tally(
    action: Ints,
    row: Ints,
    truth: Ints,
    clock: Ints,
    predicted: Ints,
    labels: int,
    hits: int,
    marks: Ints,
) -> tuple[int, int, int]:
    """Counts on from `labels` and `hits`. Returns those, and how many marks it has written."""
    marked = 0
    for step in range(len(action)):
        if action[step] == LEARN:
            labels, hits = labels + 1, hits + int(predicted[row[step]] == truth[step])
            if labels % _STRIDE == 0:
                marks[marked, 0], marks[marked, 1], marks[marked, 2] = clock[step], labels, hits
                marked += 1
    return labels, hits, marked


def _marks(packed: bytes) -> Ints:
    return np.frombuffer(packed, "<i8").reshape(-1, 3)


def _spans(marks: list[list[int]], origin: int) -> list[Span]:
    return [
        Span(clock - origin, labels - labels_before, hits - hits_before)
        for (_, labels_before, hits_before), (clock, labels, hits) in pairwise(marks)
        if labels > labels_before
    ]
