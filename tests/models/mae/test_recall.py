import math

import numpy as np
import pytest
from scipy.stats import binomtest

from driftrecall.models.papers.mae.ace import by_latest, confidence_interval
from driftrecall.models.papers.mae.baselines import by_error, by_quality, sea_quality
from driftrecall.models.papers.mae.recall import Validation, mdsq, mdsq_and_newest


def validation(truth, *predicted, belief=None, voters=()):
    """Classes are given as digits."""
    truth, *predicted = (np.array([int(digit) for digit in row]) for row in (truth, *predicted))
    voted = np.isin(np.arange(len(predicted)), voters)
    return Validation(truth, np.array(predicted), np.array(belief), voted)


def test_mdsq_prefers_a_classifier_that_mends_errors_to_a_better_one_that_repeats_them():
    # Step 1, p = 0.71: 0 and 1 tie at 3(0.29)² + 1.71², and the older is taken.
    # Step 2, p = 1: margins (1, 1, 1, -1) cost 4, (1, 0, 0, 0) cost 3, (0, 0, 0, -1) cost 7.
    found = mdsq(validation("1111", "1110", "1110", "1001", "0000"), 2)
    assert list(found.items()) == [(0, 1.0), (2, 1.0)]


@pytest.mark.parametrize("seed", range(5))
def test_mdsq_minimises_the_distance_as_it_is_published(seed):
    right = np.random.default_rng(seed).random((30, 200)) < np.linspace(0.5, 0.9, 30)[:, None]
    signatures, chosen = np.where(right, 1, -1), []
    for u in range(1, 11):
        margins = (signatures[chosen].sum(axis=0) + signatures) / u
        distance = ((margins - 2 * math.sqrt(2 * u) / 30) ** 2).sum(axis=1).round(9)
        chosen.append(min((j for j in range(30) if j not in chosen), key=distance.__getitem__))
    assert list(mdsq(Validation(np.ones(200), right, None, None), 10)) == chosen


@pytest.mark.parametrize(("k", "expected"), [(1, [2]), (2, [2, 1]), (5, [2, 1, 0])])
def test_the_librarys_variant_recalls_the_newest_however_bad(k, expected):
    assert list(mdsq_and_newest(validation("111", "100", "111", "000"), k)) == expected


def test_awe_weighs_by_the_squared_error_saved_over_chance():
    # MSE_r = 0.75(0.25)² + 0.25(0.75)² = 0.1875, and MSE_i = 0.25, 0.04 and 0.0625.
    belief = [[1, 1, 1, 0], [0.8] * 4, [1, 1, 1, 0.5]]
    chunk = validation("0001", "0000", "0001", "0000", belief=belief)
    assert by_error(chunk, 3) == pytest.approx({1: 0.1475, 2: 0.125, 0: 0})
    assert list(by_error(chunk, 2)) == [1, 2]


def test_sea_scores_by_the_closeness_of_the_vote():
    # The true class is 0, and the three voters give it 3, 2 and 1 votes. To be right earns
    # 1 - |P1 - P2| = 0 and 2/3, then 1 - |P1 - PC| = 2/3. To say 1 costs 0, 2/3 and 2/3.
    chunk = validation("000", "000", "001", "011", "111", "000", voters=(0, 1, 2))
    assert sea_quality(chunk) == pytest.approx([4 / 3, 0, -4 / 3, -4 / 3, 4 / 3])


def test_seas_newcomer_waits_a_chunk_unless_there_is_room():
    chunk = validation("000", "011", "001", "000", "000", voters=(0, 1))
    assert set(by_quality(chunk, 2)) == {1, 2}
    assert set(by_quality(chunk, 4)) == {0, 1, 2, 3}


def test_ace_keeps_the_newest_and_the_best_on_the_last_thirty():
    chunk = validation("1" * 100, "1" * 80 + "0" * 20, "0" * 70 + "1" * 30, "0" * 100)
    assert list(by_latest(chunk, 2)) == [2, 1]


def test_aces_interval_is_wilsons():
    wilson = binomtest(24, 30).proportion_ci(0.99, "wilson")
    assert confidence_interval(0.8) == pytest.approx(tuple(wilson))
