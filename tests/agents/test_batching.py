from driftrecall.agents.runtime.batching import next_batch_bytes

MIB = 2**20


def settled_limit(seconds_per_mib):
    limit, longest = MIB // 2, 0
    for _ in range(20):
        seconds = limit / MIB * seconds_per_mib
        limit, longest = next_batch_bytes(limit, limit, seconds), max(longest, seconds)
    return limit, longest


def test_cheap_records_get_the_largest_batches():
    assert settled_limit(0.1) == (8 * MIB, 0.8)


def test_costly_records_never_get_a_batch_that_takes_long():
    assert settled_limit(3) == (MIB, 3)
    assert next_batch_bytes(8 * MIB, 8 * MIB, seconds=32) == MIB


def test_a_trickle_of_input_does_not_raise_the_limit():
    assert next_batch_bytes(MIB, 300, seconds=0.001) == MIB
