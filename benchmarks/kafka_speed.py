"""The worker through real Kafka, with the default strategy and exactly-once, beside its peers.

python -m benchmarks.kafka_speed [PART]...

The parts are cost, latency, backlog and workers. All run by default.
"""

import statistics
import sys
import threading
import time

import numpy as np
import orjson

from benchmarks.kafka.rig import Rig, data_sets, interleaved, kafka

RECORDS, GLUE_RECORDS, ROUNDS = 200_000, 5_000, 3
RATE, LATENCY_SECONDS = 500, 20
# The rig pauses a contender while it produces a backlog, and the group must sit that out.
PATIENT = "--session-timeout=45"


def median_cost(broker, contender, records, streams=1, workers=1):
    number = GLUE_RECORDS if contender == "glue" else RECORDS
    with Rig(broker, contender, PATIENT) as rig:
        for _ in range(workers):
            rig.start()
        messages = interleaved(records, streams)
        rig.send(messages, number)
        rig.drain()
        return statistics.median_low(rig.cost(messages, number) for _ in range(ROUNDS))


def cost(broker, data):
    for name, records in data.items():
        # A shared machine's speed drifts, so each close ratio is of two runs in a row.
        turns = ("direct", 1), ("bare", 1), ("worker", 1), ("worker", 1000), ("glue", 1)
        direct, bare, ours, many, glue = (
            median_cost(broker, contender, records, streams).cpu for contender, streams in turns
        )
        print(f"{name}: the worker takes {ours * 1e6:.1f} µs of CPU a record")
        print(f"  Faust with River takes {glue * 1e6:.0f} µs, {glue / ours:.0f}x as much")
        print(f"  {ours / bare:.1f}x the bare loop's {bare * 1e6:.1f} µs")
        print(f"  the library in that loop, with no journal: {direct / bare:.1f}x the bare loop")
        print(f"  1,000 interleaved streams: {many * 1e6:.1f} µs, {many / ours:.1f}x one stream")


def delays(broker, contender, records):
    """Milliseconds from each `produce` to the `read_committed` consumer, at a steady rate."""
    with Rig(broker, contender).start() as rig:
        messages = interleaved(records, 1)
        rig.send(messages, 5_000)
        rig.drain()
        warm_up, total = 5 * RATE, (5 + LATENCY_SECONDS) * RATE
        sent, received = [], []

        def produce():
            producer = rig.deployment.connection.producer({"linger.ms": 0})
            began = time.perf_counter()
            for number in range(total):
                time.sleep(max(began + number / RATE - time.perf_counter(), 0))
                value = orjson.dumps(next(messages))
                sent.append(time.perf_counter())
                producer.produce(rig.deployment.topics.records, value, "stream-0")
            producer.flush()

        threading.Thread(target=produce, daemon=True).start()
        while len(received) < total:
            assert not rig.consumer.poll(60).error()
            received.append(time.perf_counter())
        return 1000 * np.subtract(received, sent)[warm_up:]


def latency(broker, data):
    # In turns, so that both meet the same broker and the same noise.
    runs = [[delays(broker, each, data["R8"]) for each in ("worker", "echo")] for _ in range(2)]
    ours, echo = (np.percentile(np.concatenate(own), (50, 99)) for own in zip(*runs, strict=True))
    print(f"Latency at {RATE} records a second: p50 {ours[0]:.0f} ms, p99 {ours[1]:.0f} ms")
    print(f"  two-hop transactional echo: p50 {echo[0]:.0f} ms, p99 {echo[1]:.0f} ms")
    print(f"  p99 is {ours[1] / echo[1]:.2f}x the echo's")


def backlog(broker, data):
    with Rig(broker, "worker") as rig:
        rig.send(interleaved(data["R8"], 1), 1_000_000)
        rig.start()
        began, peaks = time.perf_counter(), []
        for leaving in range(800_000, -1, -200_000):
            seen = [rig.memory()]
            rig.drain(leaving, lambda seen=seen: seen.append(rig.memory()))
            peaks.append(f"{max(seen):.0f}")
        elapsed, metrics = time.perf_counter() - began, rig.deployment.workers[0].metrics()
        rejoins = sum(value for name, value in metrics.items() if name.startswith("rejoins_total"))
        print(f"A backlog of a million R8 records: {elapsed:.0f} s, {rejoins:.0f} rejoins")
        print(f"  peak memory in each fifth of it: {', '.join(peaks)} MB")


def workers(broker, data):
    one, two = (median_cost(broker, "worker", data["R8"], 16, count).wall for count in (1, 2))
    print(f"16 R8 streams: one worker serves {1 / one:,.0f} records a second")
    print(f"  two serve {1 / two:,.0f}, {one / two:.2f}x as many")


PARTS = {part.__name__: part for part in (cost, latency, backlog, workers)}


def main(names=()):
    data = data_sets()
    with kafka() as broker:
        for name in names or PARTS:
            PARTS[name](broker, data)


if __name__ == "__main__":
    main(sys.argv[1:])
