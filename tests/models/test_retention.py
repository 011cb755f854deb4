import pytest

from driftrecall.models.papers.retention import retention


@pytest.mark.parametrize(
    ("idle", "recalls", "alpha", "expected"),
    [
        (0, 0, 1.0, 1.0),
        (1, 0, 1.0, 0.367879),  # exp(-1)
        (2, 3, 1.0, 0.606531),  # exp(-2 / 4)
        (6, 1, 0.5, 0.223130),  # exp(-6 * 0.5 / 2)
        (10**9, 0, 1.0, 0.0),
    ],
)
def test_retention_fades_with_time_and_more_slowly_after_each_recall(
    idle, recalls, alpha, expected
):
    assert retention(idle, recalls, alpha) == pytest.approx(expected, abs=1e-6)
