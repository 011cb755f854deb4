import numpy as np
import pytest
from river import drift

from driftrecall.models.papers.detectors.adwin import error_rate, new_adwins, update_adwin
from driftrecall.models.papers.detectors.ddm import DRIFT, NORMAL, WARNING, new_ddm, update_ddm


def errors(seed, *rates, each=1_000):
    return (np.random.default_rng(seed).random(each * len(rates)) < np.repeat(rates, each)).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_ddm_gives_rivers_level_at_every_record(seed):
    # River starts after its `warm_start` records, and MOA at the thirtieth.
    ours, peer, levels = new_ddm(), drift.binary.DDM(warm_start=29), set()
    for wrong in errors(seed, 0.1, 0.5, 0.05, 0.3, 0.9):
        peer.update(wrong)
        expected = DRIFT if peer.drift_detected else WARNING if peer.warning_detected else NORMAL
        assert update_ddm(ours, wrong) == expected
        levels.add(expected)
    assert levels == {NORMAL, WARNING, DRIFT}


def test_ddm_on_a_worked_example():
    # At 3 errors in 30, p* = 0.1 and s* = 0.0548: a warning above 0.2095, a drift above 0.2643.
    # Each further error takes p + s to 0.189, 0.220, 0.249 and 0.275.
    detector = new_ddm()
    levels = [update_ddm(detector, wrong) for wrong in [True] * 3 + [False] * 27 + [True] * 5]
    assert levels == [NORMAL] * 31 + [WARNING, WARNING, DRIFT, NORMAL]


@pytest.mark.parametrize("rates", [(0.1, 0.5), (0.3, 0.45), (0.6, 0.2), (0.0, 1.0)])
@pytest.mark.parametrize("seed", range(3))
def test_adwin_first_cuts_where_river_does(seed, rates):
    ours, peer = new_adwins(1)[0], drift.ADWIN()
    for wrong in errors(seed, *rates):
        peer.update(wrong)
        assert update_adwin(ours, wrong, 0.002) == peer.drift_detected
        if peer.drift_detected:
            break
        assert error_rate(ours) == pytest.approx(peer.estimation)
    assert peer.drift_detected


def test_adwin_ends_on_the_new_rate_with_few_buckets():
    detector = new_adwins(1)[0]
    for wrong in errors(0, 0.1, 0.5, each=10_000):
        update_adwin(detector, wrong, 0.002)
    assert error_rate(detector) == pytest.approx(0.5, abs=0.02)
    assert 5_000 < detector["width"] < 10_500
    assert detector["buckets"] <= 5 * 14
