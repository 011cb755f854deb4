"""Journal entries for tests."""

from driftrecall.topics.storage.journal import Batch, Setup


def batch(messages, first=0, strategy="majority", settings=None, max_streams=9, warm_start=False):
    return Batch(
        setup=Setup(strategy, settings or {}, max_streams, warm_start),
        time=0,
        partitions=[("records", 0)],
        origins=[0] * len(messages),
        offsets=list(range(first, first + len(messages))),
        messages=messages,
    )
