"""How much is done at once: enough to be efficient, and so little that no one waits long."""

from dataclasses import dataclass
from itertools import accumulate, takewhile

import msgspec

from driftrecall.models.messages import Label
from driftrecall.models.stream.planner import MESSAGES_PER_PLAN
from driftrecall.topics.storage.lanes import Lane

_TURN_SECONDS = 0.02
_TURN_INPUT_BYTES, _TURN_OUTPUT_BYTES = 2**20, 2**21
_BYTES_A_CLASS = 24  # In a prediction, besides its name.
_LEAST_BYTES, _MOST_BYTES = 2**17, 2**22  # In a transaction.
_PART_SECONDS = 0.02  # Of a checkpoint, at most.
_PAUSE_A_PART, _PAUSE_SECONDS = 12, 0.1
_IDLE_SECONDS = 1

_encode = msgspec.json.Encoder().encode


def next_limit(limit: int, used: int, seconds: float, target: float) -> int:
    """After `used` took `seconds`. A limit falls at once, and rises only if it is what binds."""
    if seconds > target:
        return max(min(int(used * target / seconds), limit), 1)
    return 2 * limit if used >= limit and seconds < target / 2 else limit


def turn_length(lane: Lane) -> int:
    """Its pace follows from its past turns. The rest guards against a sudden change."""
    waiting = lane.waiting[: lane.pace]
    messages, sizes = [each[1] for each in waiting], [each[4] for each in waiting]
    lane.largest = max([lane.largest, *sizes])
    if (most := len(waiting)) < 2:
        return 1
    if sum(sizes) > _TURN_INPUT_BYTES:
        most = len(list(takewhile(_TURN_INPUT_BYTES.__ge__, accumulate(sizes))))
    # A label, however short, has its whole record read again.
    if most * lane.largest > 4 * _TURN_INPUT_BYTES and Label in map(type, messages):
        most = 4 * _TURN_INPUT_BYTES // lane.largest
    classes = {getattr(message, "label", None) for message in messages}
    classes.update(lane.stream.labels if lane.stream else ())
    width = len(_encode(classes)) + _BYTES_A_CLASS * len(classes)
    return max(min(most, _TURN_OUTPUT_BYTES // width), 1)


def set_pace(lane: Lane, taken: int, seconds: float) -> None:
    if taken:
        lane.pace = min(next_limit(lane.pace, taken, seconds, _TURN_SECONDS), MESSAGES_PER_PLAN)


@dataclass
class TransactionSize:
    """The bytes that the link to Kafka carries in about `seconds`, beyond its round trips."""

    seconds: float
    limit: int = _LEAST_BYTES
    _quickest: float = float("inf")

    def observe(self, size: int, seconds: float) -> None:
        self._quickest = min(self._quickest, seconds, 0.5)
        limit = next_limit(self.limit, size, seconds, self.seconds + 2 * self._quickest)
        self.limit = min(max(limit, _LEAST_BYTES), _MOST_BYTES)


class CheckpointPace:
    """Keeps the parts of a checkpoint out of the way of predictions, which wait behind them."""

    def __init__(self) -> None:
        self.size = TransactionSize(_PART_SECONDS)
        self.next_at = 0.0
        self._idle_at = 0.0

    def after_round(self, began: float, ended: float) -> None:
        self.size.seconds = min((ended - began) / 2, _PART_SECONDS)
        self._idle_at = ended + _IDLE_SECONDS

    def after_part(self, size: int, began: float, ended: float) -> None:
        """Predictions get half of the time on the slowest link, and most of it on a quick one."""
        took = pause = ended - began
        if ended < self._idle_at:
            pause = max(took, min(_PAUSE_A_PART * took, _PAUSE_SECONDS))
        else:
            self.size.seconds = _PART_SECONDS
        self.size.observe(size, took)
        self.next_at = ended + pause
