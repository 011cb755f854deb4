"""A stream's time: the latest that it has seen and has reason to believe."""

from msgspec import Struct

from driftrecall.models.times import DAY

# No stream pauses for this long, so the times before such a leap, or those after it, are wrong.
_LEAP = 3_650 * DAY
# The clock has gone astray if so many records in a row lie so far behind it.
_ASTRAY_RECORDS, _ASTRAY = 100, 365 * DAY


class Clock(Struct):
    """A time that would end every wait at once is believed only when a second one backs it."""

    now: int | None = None
    doubted: int | None = None  # A time far ahead, or the very first.
    behind: int = 0  # Records in a row that lay far in the past.

    def doubts(self, time: int, wait: int) -> bool:
        return self.now is None or time >= self.now + wait

    def settle_doubt(self, time: int, wait: int, of_record: bool) -> bool:
        """Weighs `time` against the doubted one. Returns whether the clock has been reset."""
        if self.doubted is not None and not self.doubts(self.doubted, wait):
            self.advance(self.doubted, wait)  # The clock has caught up with it.
            self.doubted = None
        if self.doubted is not None and self.doubts(time, wait):
            before, self.now = self.now, min(time, self.doubted)
            self.doubted, self.behind = None, 0
            return before is not None and self.now > before + wait + _LEAP
        # A label may well bear its record's old time, so only a record speaks for the present.
        if not of_record or self.now is None:
            return False
        self.doubted = None
        self.behind = self.behind + 1 if time < self.now - wait - _ASTRAY else 0
        if self.behind < _ASTRAY_RECORDS:
            return False
        self.now, self.behind = time, 0
        return True

    def advance(self, time: int, wait: int) -> None:
        """To be called after `settle_doubt`."""
        if self.now is None or self.doubts(time, wait):
            self.doubted = time
        else:
            self.now = max(self.now, time)
