"""DDM, the drift detection method of Gama and others (2004), with MOA's constants.

With error rate p over n records and s = sqrt(p (1 - p) / n), it remembers the p* and s* that had
the least sum. From n = 30, p + s above p* + 2 s* is a warning, and above p* + 3 s* a drift.
"""

import math

import numpy as np

from driftrecall.models.jit.arrays import Fields
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.messages import EventKind

NORMAL, WARNING, DRIFT = range(3)
EVENT_ON_REACHING: tuple[EventKind, ...] = ("false_alarm", "warning", "drift")  # By level.

_DDM = np.dtype(
    [("records", np.int64), ("errors", np.int64), ("p_min", np.float64), ("s_min", np.float64)]
)
_MIN_RECORDS = 30


def new_ddm() -> Fields:
    return np.zeros(1, _DDM)


@compiled
def update_ddm(detector: Fields, wrong: bool) -> int:
    """The level after one more prediction. It starts afresh after a drift."""
    ddm = detector[0]
    ddm["records"] += 1
    ddm["errors"] += wrong
    if ddm["records"] < _MIN_RECORDS:
        return NORMAL
    p = ddm["errors"] / ddm["records"]
    s = math.sqrt(p * (1 - p) / ddm["records"])
    if ddm["records"] == _MIN_RECORDS or p + s <= ddm["p_min"] + ddm["s_min"]:
        ddm["p_min"], ddm["s_min"] = p, s
    if p + s > ddm["p_min"] + 3 * ddm["s_min"]:
        ddm["records"] = ddm["errors"] = 0
        return DRIFT
    return WARNING if p + s > ddm["p_min"] + 2 * ddm["s_min"] else NORMAL
