"""The geometry of the two square charts for one class. Both axes run from 0 to 1."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from driftrecall.evaluation.positive import Forecasts
from driftrecall.evaluation.report.charts import Line, Tick

SIDE = 300
_TICKS = [Tick(SIDE * percent / 100, f"{percent}%") for percent in range(0, 101, 20)]


class Dot(NamedTuple):
    x: float
    y: float
    hint: str
    whisker: tuple[float, float] | None = None  # Its two ends' y.


class Square(NamedTuple):
    lines: list[Line]
    dots: list[Dot]
    side: int = SIDE
    ticks: list[Tick] = _TICKS


def precision_chart(forecasts: Forecasts, forgetful: Forecasts | None) -> Square:
    """Precision against recall, with a dot for each threshold. The class must occur."""
    share = float(forecasts.happened.mean())
    lines = [_line("guide", "Chance", [(0, share), (1, share)])]
    if forgetful and forgetful.happened.any():
        lines.append(_line("forgetful", "With no memory", _steps(forgetful)))
    lines.append(_line("learner", "This learner", _steps(forecasts)))
    dots = [
        Dot(
            _x(each.recall),
            _y(each.precision),
            f"From {each.threshold:.0%}: precision {each.precision:.1%}, recall {each.recall:.1%}",
        )
        for each in forecasts.thresholds()
        if each.precision and each.recall
    ]
    return Square(lines, dots)


def calibration_chart(forecasts: Forecasts) -> Square:
    """A whisker is Wilson's 95% interval, so a bin of few records shows how little it says."""
    bins, dots = forecasts.calibration(), []
    for records, said, share in bins:
        low, high = stats.binomtest(round(records * share), records).proportion_ci(method="wilson")
        hint = f"Said {said:.1%}, was {share:.1%}, of {records:,}"
        dots.append(Dot(_x(said), _y(share), hint, (_y(low), _y(high))))
    lines = [
        _line("guide", "Perfect", [(0, 0), (1, 1)]),
        _line("learner", "This learner", [(each.mean_probability, each.share) for each in bins]),
    ]
    return Square(lines, dots)


def _steps(forecasts: Forecasts) -> list[tuple[float, float]]:
    """The steps whose area is the average precision. A slope would flatter tied probabilities."""
    precision, recall = forecasts.precision_and_recall()
    across = np.linspace(np.finfo(float).tiny, 1, SIDE + 1)
    return list(zip(across, precision[np.searchsorted(recall, across)], strict=True))


def _line(style: str, name: str, points: list[tuple[float, float]]) -> Line:
    return Line(style, name, " ".join(f"{_x(x)},{_y(y)}" for x, y in points))


def _x(share: float) -> float:
    return round(SIDE * float(share), 1)


def _y(share: float) -> float:
    return _x(1 - share)
