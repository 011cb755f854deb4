"""A million streams, and a million waiting records, in one worker on real Kafka. Linux only.

python -m benchmarks.memory [--scale SHARE] [PART]...

The parts are streams, waiting and restart. All run by default. `--scale 0.1` takes a tenth of the
streams and records, and a tenth of what each budget leaves beyond a busy worker's own 600 MB.
"""

import argparse
import re
import shutil
import signal
import sys
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

import orjson

from benchmarks.datasets import SHARED, table_records
from benchmarks.kafka.rig import Rig, kafka
from tests.deployments import eventually

MILLION, OWN_MB = 1_000_000, 600
ACTIVE_STREAMS = 1_000


def elec():
    return [
        {"features": r.features, "label": r.label} for r in table_records(SHARED / "data", "elec")
    ]


def young_streams(count, length):
    """A thousand at a time are active, with their records interleaved."""
    records = elec()
    for first in range(0, count, ACTIVE_STREAMS):
        for turn in range(length):
            for stream in range(first, min(first + ACTIVE_STREAMS, count)):
                record = records[(stream * 7 + turn) % len(records)]
                yield record | {"id": f"{stream}-{turn}", "stream": f"stream-{stream}"}


def budget(megabytes, scale):
    return f"--memory={OWN_MB + scale * (megabytes - OWN_MB):.0f}MB"


def peak_megabytes(rig):
    status = Path(f"/proc/{rig.processes[-1].pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def metrics(rig):
    return rig.deployment.workers[-1].metrics()


def serve(rig, messages, count):
    """With no more than 200,000 unanswered."""
    for done in range(0, count, 100_000):
        rig.send(messages, min(100_000, count - done))
        rig.drain(leaving=100_000)
        print(f"{done:,} of {count:,}: {peak_megabytes(rig):.0f} MB", end="\r", file=sys.stderr)
    rig.drain()


def await_checkpoints(rig):
    """Until they have trimmed all of the journal."""

    def trimmed():
        time.sleep(1)
        return all(end - first <= 1 for first, end in rig.deployment.bounds("journal").values())

    eventually(trimmed, 3600)


@contextmanager
def crowded(broker, scale, length):
    count, option = round(scale * MILLION), budget(2000, scale)
    with Rig(broker, "worker", option).start() as rig:
        serve(rig, young_streams(count, length), count * length)
        await_checkpoints(rig)
        seen, disk = metrics(rig), sum(f.stat().st_size for f in rig.deployment.cache.iterdir())
        assert seen["streams"] == count
        print(
            f"{count:,} streams of {length} Elec records, {option}: a peak of "
            f"{peak_megabytes(rig):.0f} MB, {seen['streams_in_memory']:,.0f} left in memory, "
            f"{seen['state_bytes'] / 1e6:,.0f} MB of state, {disk / 1e6:,.0f} MB of cache, "
            f"{rig.cpu_seconds():.0f} s of CPU"
        )
        yield rig, count


def streams(broker, scale):
    with crowded(broker, scale, length=20):
        pass


def waiting(broker, scale):
    """The worker is killed with every record waiting, and its successor gets the labels."""
    count, option, records = round(scale * MILLION), budget(1000, scale), elec()

    def numbered(field):
        for id, record in enumerate(islice(cycle(records), count)):
            yield {"id": id, "stream": "one", field: record[field]}

    with Rig(broker, "worker", option).start() as rig:
        # With classes known, each waiting record also holds what the learners said of it.
        serve(rig, (record | {"stream": "one"} for record in records), 5_000)
        serve(rig, numbered("features"), count)
        before = peak_megabytes(rig)
        rig.deployment.workers[-1].stop(signal.SIGKILL)
        rig.start()
        labels = numbered("label")
        while some := list(islice(labels, 50_000)):
            rig.deployment.send(some, "labels")
        await_checkpoints(rig)
        seen = metrics(rig)
        print(
            f"{count:,} waiting Elec records, {option}: {seen['labels_learnt_total']:,.0f} labels "
            f"joined, {seen['labels_awaited']:,.0f} records still wait, peaks of {before:.0f} MB "
            f"before the kill and {peak_megabytes(rig):.0f} MB after it"
        )


def restart(broker, scale):
    """With 100,000 streams of two records, whose first answers are then timed."""
    with crowded(broker, scale / 10, 2) as (full, count), Rig(broker, "worker").start() as empty:
        pairs = [(seconds_to_restart(empty), seconds_to_restart(full)) for _ in range(3)]
        bare, cached = map(median, zip(*pairs, strict=True))
        print(f"Ready in {bare:.1f} s when empty, and in {cached:.1f} s: {cached / bare:.2f}x")
        first_answers(full, count)
        shutil.rmtree(full.deployment.cache)
        print(f"Without the cache, ready in {seconds_to_restart(full):.1f} s")


def seconds_to_restart(rig):
    rig.deployment.workers[-1].stop()
    began = time.perf_counter()
    rig.start()
    return time.perf_counter() - began


def first_answers(rig, count):
    """Every stream is on disk. The second time that one is asked, it is not."""
    assert metrics(rig)["streams_in_memory"] == 0
    features, producer = elec()[0]["features"], rig.deployment.producer

    def milliseconds(stream):
        value, began = orjson.dumps({"stream": stream, "features": features}), time.perf_counter()
        producer.produce(rig.deployment.topics.records, value, stream)
        producer.flush()
        while rig.consumer.poll(60).error():
            pass
        return 1000 * (time.perf_counter() - began)

    names = [f"stream-{number}" for number in range(0, count, max(count // 300, 1))]
    pairs = [(milliseconds(name), milliseconds(name)) for name in names]
    for what, times in zip(("An idle", "A busy"), zip(*pairs, strict=True), strict=True):
        slow = quantiles(times, n=20)[-1]
        print(f"{what} stream answers in {median(times):.1f} ms, and {slow:.1f} ms at p95")


PARTS = {part.__name__: part for part in (streams, waiting, restart)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    with kafka() as address:
        for part in arguments.parts or PARTS:
            PARTS[part](address, arguments.scale)
