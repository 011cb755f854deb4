"""ADWIN, the adaptive window of Bifet and Gavaldà (2007), with MOA's constants.

The window grows while the error rate is steady. When an older and a newer part differ by more
than chance allows, the oldest records go. They are held in buckets whose sizes are powers of two,
at most five of each size, so memory is logarithmic in the window's length.
"""

import math
from typing import Any

import numpy as np

from driftrecall.models.jit.arrays import Fields
from driftrecall.models.jit.compiled import compiled

_BUCKETS_OF_A_SIZE = 5
_BUCKETS = 48 * _BUCKETS_OF_A_SIZE
_CHECK_EVERY = 32
_SHORTEST_PART = 5

_ADWIN = np.dtype(
    [
        ("time", np.int64),
        ("width", np.int64),
        ("errors", np.int64),
        ("buckets", np.int64),
        ("bucket_width", np.int64, (_BUCKETS,)),  # The oldest first.
        ("bucket_errors", np.int64, (_BUCKETS,)),
    ]
)


def new_adwins(count: int) -> Fields:
    return np.zeros(count, _ADWIN)


@compiled
def update_adwin(adwin: Any, wrong: bool, delta: float) -> bool:
    """Add a prediction, and say whether the window shrank. `delta` bounds false alarms."""
    widths, errors, newest = adwin["bucket_width"], adwin["bucket_errors"], adwin["buckets"]
    widths[newest], errors[newest] = 1, wrong
    adwin["buckets"] += 1
    adwin["time"] += 1
    adwin["width"] += 1
    adwin["errors"] += wrong
    oldest = newest - _BUCKETS_OF_A_SIZE
    while oldest >= 0 and widths[oldest] == widths[oldest + _BUCKETS_OF_A_SIZE]:
        widths[oldest] *= 2
        errors[oldest] += errors[oldest + 1]
        _remove_bucket(adwin, oldest + 1)
        oldest -= _BUCKETS_OF_A_SIZE
    width = adwin["width"]
    while adwin["time"] % _CHECK_EVERY == 0 and _has_cut(adwin, delta):
        adwin["width"] -= widths[0]
        adwin["errors"] -= errors[0]
        _remove_bucket(adwin, np.int64(0))
    return bool(adwin["width"] < width)


@compiled
def error_rate(adwin: Any) -> float:
    return float(adwin["errors"] / max(adwin["width"], 1))


@compiled
def reset_adwin(adwin: Any) -> None:
    adwin["time"] = adwin["width"] = adwin["errors"] = adwin["buckets"] = 0


@compiled
def _has_cut(adwin: Any, delta: float) -> bool:
    rate, older, older_errors = error_rate(adwin), 0, 0
    for bucket in range(adwin["buckets"]):
        older += adwin["bucket_width"][bucket]
        older_errors += adwin["bucket_errors"][bucket]
        newer = adwin["width"] - older
        if min(older, newer) >= _SHORTEST_PART:
            confidence = math.log(2 * math.log(adwin["width"]) / delta)
            spread = 1 / (older - _SHORTEST_PART + 1) + 1 / (newer - _SHORTEST_PART + 1)
            chance = math.sqrt(2 * spread * rate * (1 - rate) * confidence)
            gap = older_errors / older - (adwin["errors"] - older_errors) / newer
            if abs(gap) > chance + 2 / 3 * confidence * spread:
                return True
    return False


@compiled
def _remove_bucket(adwin: Any, bucket: int | np.int64) -> None:
    adwin["buckets"] -= 1
    for later in range(bucket, adwin["buckets"]):
        adwin["bucket_width"][later] = adwin["bucket_width"][later + 1]
        adwin["bucket_errors"][later] = adwin["bucket_errors"][later + 1]
