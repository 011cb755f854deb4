"""Notices a stream whose labels report one class and leave the other unsaid, as chargebacks do."""

from msgspec import Struct

ONE_CLASS_WARNING = (
    "every label so far is {!r} and most records get none, so every prediction is that class. "
    "If no label means another class, set default_label to it, and default_label_after to the "
    "wait for a label"
)

_DELAY_MARGIN = 1.25  # The longest delay so far is seldom the longest there is.
# So many overdue records are enough with so many labels, and many more with any.
_FEW_OVERDUE, _FEW_LABELS, _MANY_OVERDUE = 200, 10, 2_000


class Coverage(Struct):
    """How many of a stream's records get a label, and how late, while it has one class."""

    records: int = 0
    labels: int = 0
    longest_delay: int = 0
    reached: int = 0  # The records up to the latest one that has a label.

    def add_labels(self, count: int, delay: int) -> None:
        self.labels += count
        self.longest_delay = max(self.longest_delay, delay)
        self.reached = max(self.reached, self.records - delay)

    @property
    def is_thin(self) -> bool:
        """Whether most records go without a label, of those whose label would have come by now."""
        overdue = self.records - self.longest_delay * _DELAY_MARGIN
        enough = _FEW_OVERDUE if self.labels >= _FEW_LABELS else _MANY_OVERDUE
        return overdue >= enough and 0 < 2 * self.labels < overdue

    @property
    def ends_thin(self) -> bool:
        """As `is_thin`, when there will be no more evidence."""
        return 0 < 2 * self.labels < max(self.reached, self.records - self.longest_delay)
