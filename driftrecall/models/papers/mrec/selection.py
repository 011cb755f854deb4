"""Feature evaluation and selection (section IV-B.1), from a model's own counts."""

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.papers.mrec.settings import MrecSettings, Score
from driftrecall.models.papers.naive_bayes.bank import Estimators
from driftrecall.models.papers.naive_bayes.gaussian import estimates
from driftrecall.models.papers.naive_bayes.model import BINARY

_QUARTILES = ndtri(np.linspace(0, 1, 5))


def select(model: Estimators, fields: Ints, settings: MrecSettings) -> Estimators:
    """The model with only its predictive features. `fields` is `Models.field`."""
    if settings.selection == "none" or not len(model.slots):
        return model
    table, row_feature, feature = _contingency_tables(model, fields)
    scores = _scores(table, row_feature, settings.score, settings.gain_guard)
    if settings.selection == "top":
        count = settings.top
    elif settings.selection == "threshold":
        count = int(np.sum(scores > settings.threshold))
    else:
        cut = percentile(scores, settings.percentile)
        count = int(np.sum(scores >= cut if cut else scores > 0))
    chosen = np.argsort(-scores, kind="stable")[: min(count, settings.max_selected)]
    return model.only(np.isin(feature, chosen))


def percentile(scores: Floats, p: float) -> float:
    """The score at position p (n + 1) / 100 in rising order, rounded to the nearest."""
    position = int(p * (len(scores) + 1) / 100 + 0.5)
    return float(np.sort(scores)[min(max(position, 1), len(scores)) - 1])


def best_features(
    model: Estimators, fields: Ints, settings: MrecSettings, top: int
) -> tuple[tuple[int, int, float], ...]:
    """(slot, the class that has it most often or in which a number is highest, score).

    The values of a categorical field share its score.
    """
    if not top or not len(model.slots):
        return ()
    table, row_feature, feature = _contingency_tables(model, fields)
    scores = _scores(table, row_feature, settings.score, settings.gain_guard)[feature]
    rates = model.counts / np.maximum(model.records, 1)
    count, mean, _ = estimates(model.moments)
    rates[np.searchsorted(model.slots, model.numbers)] = np.where(count > 0, mean, -np.inf)
    return tuple(
        (int(model.slots[row]), int(rates[row].argmax()), float(scores[row]))
        for row in np.argsort(-scores, kind="stable")[:top]
    )


def _contingency_tables(model: Estimators, fields: Ints) -> tuple[Floats, Ints, Ints]:
    """All tables as one [feature's value, class], the feature of each row, and of each slot."""
    field = fields[model.slots]
    binary, numeric = field == BINARY, np.isin(model.slots, model.numbers)
    _, feature = np.unique(np.where(binary, model.slots, -field), return_inverse=True)
    quarters = _quarters(model)
    parts = (
        (model.counts[~numeric], feature[~numeric]),
        (model.records - model.counts[binary], feature[binary]),
        *((quarter, feature[numeric]) for quarter in quarters),
    )
    table, row_feature = map(np.concatenate, zip(*parts, strict=True))
    return table, row_feature, feature


def _quarters(model: Estimators) -> Floats:
    """[quarter, number, class]: the records that each class's normal puts in a number's quarter."""
    count, mean, squares = estimates(model.moments)
    share = count / np.maximum(count.sum(axis=1, keepdims=True), 1)
    offset = mean - (share * mean).sum(axis=1, keepdims=True)
    variance = squares / np.maximum(count, 1)
    spread = np.sqrt((share * (variance + offset**2)).sum(axis=1, keepdims=True)) + 1e-150
    cuts = _QUARTILES[:, None, None] * spread
    below = ndtr((cuts - offset) / np.maximum(np.sqrt(variance), 1e-6 * spread))
    return np.asarray(count * np.diff(below, axis=0))


def _scores(table: Floats, row_feature: Ints, score: Score, gain_guard: bool) -> Floats:
    def per_feature(rows: Floats) -> Floats:
        return np.asarray(np.bincount(row_feature, rows), np.float64)

    by_class = np.stack([per_feature(column) for column in table.T], axis=1)
    by_value, total = table.sum(axis=1), by_class.sum(axis=1)
    if score == "chi_squared":
        expected = by_class[row_feature] * (by_value / total[row_feature])[:, None]
        cells = (table - expected) ** 2 / np.where(expected > 0, expected, 1)
        return per_feature(cells.sum(axis=1))
    # Each entropy is in nats, and times the number of records.
    whole = xlogy(total, total)
    of_class = whole - xlogy(by_class, by_class).sum(axis=1)
    of_value = whole - per_feature(xlogy(by_value, by_value))
    joint = whole - per_feature(xlogy(table, table).sum(axis=1))
    gain = np.maximum(of_class + of_value - joint, 0)
    bits: Floats = gain / total / np.log(2)
    if score == "information_gain":
        return bits
    ratio = gain / np.where(of_value > 1e-6, of_value, np.inf)
    # A word seen once has next to no entropy to divide by. C4.5 guards against that in this way.
    return np.where(bits >= bits.mean() - 1e-12, ratio, 0) if gain_guard else ratio
