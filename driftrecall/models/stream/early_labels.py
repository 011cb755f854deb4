"""Labels that came before their records, and wait for them."""

from collections import OrderedDict

from driftrecall.models.messages import ClassLabel

MAX_CHARACTERS = 2**26  # Of ids and labels. A million UUIDs fit.


class EarlyLabels:
    def __init__(self) -> None:
        # Each with the count of records when it came. Only this class changes it.
        self.by_id: OrderedDict[str, tuple[ClassLabel, int]] = OrderedDict()
        self._characters = 0

    def add(self, id: str, label: ClassLabel, now: int) -> None:
        """One that replaces another keeps that one's place."""
        if replaced := self.by_id.get(id):
            self._characters -= _length(id, replaced[0])
        self.by_id[id] = (label, replaced[1] if replaced else now)
        self._characters += _length(id, label)

    def take(self, id: str) -> ClassLabel:
        label, _ = self.by_id.pop(id)
        self._characters -= _length(id, label)
        return label

    def expire(self, newest: int, wait: int) -> int:
        """Returns how many were too old, or too many."""
        before = len(self.by_id)
        while self.by_id:
            id, (_, arrived) = next(iter(self.by_id.items()))
            has_room = len(self.by_id) <= wait and self._characters <= MAX_CHARACTERS
            if has_room and arrived >= newest - wait:
                break
            self.take(id)
        return before - len(self.by_id)


def _length(id: str, label: ClassLabel) -> int:
    return len(id) + len(str(label))
