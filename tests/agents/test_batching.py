import pytest

from driftrecall.agents.runtime.batching import CheckpointPace, TransactionSize, next_limit

MIB = 2**20


def settled_size(round_trips, bytes_a_second):
    size = TransactionSize(0.2)
    size.observe(100, round_trips)
    for _ in range(20):
        size.observe(size.limit, round_trips + size.limit / bytes_a_second)
    return size.limit


def test_a_transaction_is_as_large_as_the_link_carries_quickly():
    assert settled_size(0.01, 100 * MIB) == 4 * MIB
    assert settled_size(0.01, 4 * MIB) == MIB // 2
    assert settled_size(0.01, MIB // 4) == MIB // 8


def test_a_distant_broker_is_not_taken_for_a_slow_link():
    assert settled_size(0.3, 100 * MIB) > settled_size(0.01, MIB // 4)


def test_a_limit_falls_at_once_and_a_trickle_does_not_raise_it():
    assert next_limit(1024, 1024, seconds=8, target=1) == 128
    assert next_limit(64, 3, seconds=0.001, target=1) == 64
    assert next_limit(64, 64, seconds=0.001, target=1) == 128


def written(round_seconds, bytes_a_second=1e8):
    """A part's time and the pause after it, once they are steady. A round trip takes 2 ms."""
    pace, now = CheckpointPace(), 0.0
    for _ in range(20):
        if round_seconds:
            pace.after_round(now, now := now + round_seconds)
        took = 0.002 + pace.size.limit / bytes_a_second
        pace.after_part(pace.size.limit, now, now + took)
        pause, now = pace.next_at - now - took, pace.next_at
    return took, pause


def test_a_checkpoint_gives_way_to_quick_predictions():
    took, pause = written(round_seconds=0.004)
    assert took < 0.009
    assert pause > 10 * took


def test_a_checkpoint_keeps_up_with_a_backlog():
    took, pause = written(round_seconds=0.1)
    assert took > 0.012
    assert pause == pytest.approx(0.1)  # One part after each round.


def test_an_idle_worker_and_a_slow_link_give_a_checkpoint_half_of_the_time():
    for took, pause in (written(round_seconds=0), written(0.004, bytes_a_second=250_000)):
        assert took > 0.012
        assert pause == pytest.approx(took)
