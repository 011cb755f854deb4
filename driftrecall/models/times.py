"""Moments and durations as users write them, in milliseconds."""

import re
from datetime import UTC, datetime

from driftrecall.errors import InputError
from driftrecall.models.messages import Time

DAY = 86_400_000

_UNITS = {"ms": 1, "s": 1_000, "m": 60_000, "h": 3_600_000, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(rf"([0-9]{{1,12}}(?:\.[0-9]+)?) ?({'|'.join(_UNITS)})")
_COUNT = re.compile(r"[0-9]{1,12}")
# Eight digits are a date in ISO 8601's basic form.
_NUMBER = re.compile(r"(?![0-9]{8}$)-?[0-9]+(\.[0-9]+)?")
_FURTHEST = 2**62


def milliseconds(time: Time) -> int | None:
    """Since 1970, or None if this is no time. One without a zone is in UTC."""
    if isinstance(time, str):
        try:
            if not _NUMBER.fullmatch(time):
                moment = datetime.fromisoformat(time)
                return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
        except (ValueError, OverflowError):
            return None
        time = float(time)
    return int(time) if -_FURTHEST < time < _FURTHEST else None


def wait_length(wait: int | str) -> tuple[int, bool]:
    """A wait's length, and whether that is in milliseconds rather than in records."""
    if _COUNT.fullmatch(str(wait)):
        return int(wait), False
    match = _DURATION.fullmatch(str(wait))
    if match and (length := round(float(match[1]) * _UNITS[match[2]])):
        return length, True
    raise InputError(
        f"{wait!r} is no wait: give a count of records, or a duration such as 90s, 15m, 12h or 30d"
    )
