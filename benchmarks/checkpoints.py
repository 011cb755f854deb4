"""What checkpoints cost when many streams get a few records each, on real Kafka.

python -m benchmarks.checkpoints

Two workers run at once on the same input: one by default, and one with a fixed interval.
"""

import time
from contextlib import ExitStack

import numpy as np

from benchmarks.kafka.rig import Rig, data_sets, interleaved, kafka

STREAMS, AGE = 1000, 500
RATE, SECONDS = 100, 600
SETTLING_SECONDS = 150  # The checkpoints of the streams' first records end meanwhile.
WAYS = {"by default": (), "every 30 s": ("--checkpoint-interval=30",)}


def trickle(feeds, seconds):
    began = time.perf_counter()
    for second in range(1, seconds + 1):
        for rig, messages in feeds:
            rig.send(messages, RATE)
        for rig, _ in feeds:
            rig.drain()
        time.sleep(max(began + second - time.perf_counter(), 0))


def spent(rig):
    metrics = rig.deployment.workers[0].metrics()
    return metrics["checkpoints_total"], metrics["checkpoint_bytes_total"], rig.cpu_seconds()


def main():
    records = data_sets()["R8"]
    with kafka() as broker, ExitStack() as stack:
        rigs = [stack.enter_context(Rig(broker, "worker", *each)).start() for each in WAYS.values()]
        feeds = [(rig, interleaved(records, STREAMS)) for rig in rigs]
        for rig, messages in feeds:
            rig.send(messages, STREAMS * AGE)
            rig.drain()
        trickle(feeds, SETTLING_SECONDS)
        before = list(map(spent, rigs))
        trickle(feeds, SECONDS)
        totals = np.subtract(list(map(spent, rigs)), before)
    print(f"{STREAMS:,} R8 streams share {RATE} records a second, for {SECONDS} s")
    for way, (checkpoints, written, cpu) in zip(WAYS, totals, strict=True):
        print(
            f"  {way}: {checkpoints:.0f} checkpoints of {written / 1e6:,.0f} MB, {cpu:.0f} s of CPU"
        )


if __name__ == "__main__":
    main()
