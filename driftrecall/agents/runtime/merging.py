"""Merges input partitions by Kafka's timestamps, keeping the order within each."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any

from driftrecall.topics.reading import Place

# At one timestamp, a context comes before the record that it frames, and a label after it.
_RANKS = {"command": 0, "context": 1, "record": 2, "label": 3}


@dataclass(eq=False)
class Lane:
    """One input partition, with the messages that were read from it and wait for their turn."""

    place: Place
    kind: str
    position: int  # Of the first message that has not been released.
    waiting: list[Any] = field(default_factory=list)
    waiting_bytes: int = 0
    turns: list[int] = field(default_factory=list)  # Timestamp and rank. They never fall.
    latest: float = -math.inf  # The turn of the last message that was read.

    def add(self, messages: list[Any]) -> None:
        rank, ranks = _RANKS[self.kind], len(_RANKS)
        own = [message.timestamp()[1] * ranks + rank for message in messages]
        if self.turns:
            own[0] = max(own[0], self.turns[-1])
        # They are nearly always in order, and checking that is cheaper than a `max` for each.
        self.turns += own if own == sorted(own) else accumulate(own, max)
        self.waiting += messages
        self.waiting_bytes += sum(map(len, messages))
        self.latest = self.turns[-1]

    def take(self, count: int) -> list[Any]:
        taken = self.waiting[:count]
        del self.waiting[:count], self.turns[:count]
        self.waiting_bytes = self.waiting_bytes - sum(map(len, taken)) if self.waiting else 0
        self.position = taken[-1].offset() + 1
        return taken

    def put_back(self, messages: list[Any], turns: list[int]) -> None:
        self.waiting[:0], self.turns[:0] = messages, turns
        self.waiting_bytes += sum(map(len, messages))
        self.position = messages[0].offset()


@dataclass
class Merged:
    """Message `i` came from `lanes[origins[i]]`."""

    lanes: list[Lane]
    origins: list[int]
    messages: list[Any]
    turns: list[list[int]] = field(default_factory=list)  # Of each lane's messages.

    def put_back(self, taken: int) -> None:
        """All but the first `taken` messages wait in their lanes again."""
        left = defaultdict(list)
        for origin, message in zip(self.origins[taken:], self.messages[taken:], strict=True):
            left[origin].append(message)
        for origin, messages in left.items():
            self.lanes[origin].put_back(messages, self.turns[origin][-len(messages) :])


def release(lanes: Collection[Lane], unread: Collection[Lane]) -> Merged:
    """All that no message still to be read from another topic should come before.

    The lane that is furthest behind is never held back, so waiting cannot go round in a circle.
    """
    merged = Merged([], [], [])
    for lane in lanes:
        horizon = min((other.latest for other in unread if other.kind != lane.kind), default=None)
        count = len(lane.turns) if horizon is None else bisect_right(lane.turns, horizon)
        if count:
            merged.turns.append(lane.turns[:count])
            merged.origins += [len(merged.lanes)] * count
            merged.messages += lane.take(count)
            merged.lanes.append(lane)
    if len(merged.lanes) > 1:
        turns = list(chain.from_iterable(merged.turns))
        order = sorted(range(len(turns)), key=turns.__getitem__)
        merged.origins = [merged.origins[at] for at in order]
        merged.messages = [merged.messages[at] for at in order]
    return merged
