"""What the drift topic has been told, so that each change is announced once."""

from typing import Any

from driftrecall.models.jit.arrays import Fields, one_line
from driftrecall.models.jit.compiled import small_part
from driftrecall.models.messages import EventKind
from driftrecall.models.steps import NONE
from driftrecall.models.strategy import Event

Announcements = Any  # The one line of `nothing_announced`.


def nothing_announced() -> Fields:
    return one_line(
        concept=NONE,  # The one that the latest event named.
        warned=0,  # Whether a warning stands.
        epoch=0,  # Of the latest context, which labels may have yet to reach.
        expected=0,  # The concept that goes with that context.
    )


@small_part
def expect(announcements: Announcements, concept: int, epoch: int) -> None:
    announcements["expected"], announcements["epoch"] = concept, epoch


def end_warning(announcements: Announcements) -> None:
    announcements["warned"] = 0


def rename_announced(announcements: Announcements, old: int, new: int) -> None:
    if announcements["concept"] == old:
        announcements["concept"] = new


class Announcer:
    """For the events of one step."""

    def __init__(self, announcements: Announcements, events: list[Event], step: int) -> None:
        self._said, self._events, self._step = announcements, events, step

    def warn(self, concept: int) -> None:
        self._said["warned"] = 1
        self.emit("warning", concept)

    def call_off_warning(self, concept: int) -> None:
        end_warning(self._said)
        self.emit("false_alarm", concept)

    def change(self, kind: EventKind, concept: int, cause: str) -> None:
        """Unless the latest event already named this concept."""
        if concept != self._said["concept"]:
            self.emit(kind, int(concept), int(self._said["concept"]), cause)
            self._said["concept"] = concept

    def emit(
        self, kind: EventKind, concept: int, previous: int = NONE, cause: str | None = None
    ) -> None:
        self._events.append(Event(self._step, kind, concept, previous, cause))
