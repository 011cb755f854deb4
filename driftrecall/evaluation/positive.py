"""How well one class's probability ranks the records, and how far it can be believed."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

# Closer at both ends, where the probabilities of a rare class lie.
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# In the log loss only: one confident mistake would otherwise make it infinite.
LEAST_PROBABILITY = 0.001


class Threshold(Struct):
    """What acting on every record of at least this probability would give."""

    threshold: float
    flagged: int
    precision: float | None
    recall: float | None


class Bin(NamedTuple):
    """The records whose probability lies between two neighbouring thresholds."""

    records: int
    mean_probability: float
    share: float  # That were of the class.


class Forecasts(NamedTuple):
    """One entry for each answered record. A measure is None where it is not defined."""

    happened: NDArray[np.bool_]
    probability: NDArray[np.float64]

    def auc(self) -> float | None:
        """The chance that a record of the class outranks another record. A tie counts half."""
        if self.happened.all() or not self.happened.any():
            return None
        found, flagged = (np.insert(counts, 0, 0) for counts in self._ranked())
        mistaken = flagged - found
        return float(np.trapezoid(found / found[-1], mistaken / mistaken[-1]))

    def average_precision(self) -> float | None:
        if not self.happened.any():
            return None
        precision, recall = self.precision_and_recall()
        return float(precision @ np.diff(recall, prepend=0))

    def log_loss(self) -> float | None:
        if not len(self.happened):
            return None
        of_truth = np.where(self.happened, self.probability, 1 - self.probability)
        return float(-np.log(of_truth.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)).mean())

    def precision_and_recall(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """At each distinct probability, from the highest. The class must occur."""
        found, flagged = self._ranked()
        return found / flagged, found / found[-1]

    def thresholds(self) -> list[Threshold]:
        rows, positives = [], int(self.happened.sum())
        for threshold in THRESHOLDS:
            chosen = self.happened[self.probability >= threshold]
            flagged, found = len(chosen), int(chosen.sum())
            precision = found / flagged if flagged else None
            recall = found / positives if positives else None
            rows.append(Threshold(threshold, flagged, precision, recall))
        return rows

    def calibration(self) -> list[Bin]:
        """Bins of equal counts would drown the few high probabilities, on which people act."""
        bins = np.digitize(self.probability, THRESHOLDS)
        return [
            Bin(int(own.sum()), self.probability[own].mean(), self.happened[own].mean())
            for own in (bins == each for each in np.unique(bins))
        ]

    def _ranked(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The records of the class, and all records, at or above each distinct probability."""
        _, rank, counts = np.unique(-self.probability, return_inverse=True, return_counts=True)
        return np.bincount(rank[self.happened], minlength=len(counts)).cumsum(), counts.cumsum()
