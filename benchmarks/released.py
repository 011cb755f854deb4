"""Text streams against the released version, which they must not fall behind.

Each version runs this file in a process of its own, so it uses only what both of them have.
"""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.datasets import SHARED
from driftrecall import Classifier
from driftrecall.models.messages import Message, Record
from driftrecall.models.stream import Stream
from tests.streams import text_stream, with_late_labels

RELEASE = "0909b2c"
ROOT = Path(__file__).parents[1]
PROCESSES, ROUNDS = 7, 5  # Where its memory happens to lie makes one process a tenth slower.
LABEL_DELAY = 100
WAYS = ("in batches", "one at a time", f"with labels {LABEL_DELAY} late")


def in_batches(messages: Sequence[Message]) -> None:
    Stream().process(messages)


def one_at_a_time(records: Sequence[Record]) -> None:
    model = Classifier()
    for record in records:
        model.predict_one(text=record.text, context=record.context)
        model.learn_one(None, record.label, text=record.text)


@contextmanager
def release_folder() -> Iterator[str]:
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield folder


def lines() -> Iterator[str]:
    turns = {way: [] for way in WAYS}
    with release_folder() as folder:
        for root in (ROOT, folder):
            # Compiling leaves a process slower, so other processes do it.
            _start_timer(root).communicate("\n".join(WAYS))
        for _ in range(PROCESSES):
            with _start_timer(ROOT) as now, _start_timer(folder) as then:
                for way in WAYS:
                    _, *warm = ((_ask(now, way), _ask(then, way)) for _ in range(1 + ROUNDS))
                    turns[way] += warm
    for way, times in turns.items():
        ours, theirs = map(median, zip(*times, strict=True))
        ratio = median(then / now for now, then in times)
        name = f"R8 {way}, against {RELEASE}"
        yield f"{name:52} {ours * 1e6:6.1f} µs against {theirs * 1e6:7.1f}: {ratio:.2f}x (goal 1x)"


def _start_timer(root: Path | str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__, SHARED],
        env=os.environ | {"PYTHONPATH": str(root)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _ask(timer: subprocess.Popen[str], way: str) -> float:
    print(way, file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def _time_on_request(shared: Path) -> None:
    """Answers each way's name with its CPU seconds a record."""
    # Both on one core, since two that share a host with others can differ by half.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    records = text_stream(shared, "r8")
    late = list(with_late_labels(records, LABEL_DELAY))
    works = (in_batches, records), (one_at_a_time, records), (in_batches, late)
    gc.freeze()
    for way in sys.stdin:
        work, messages = works[WAYS.index(way.strip())]
        start = time.process_time()
        work(messages)
        print((time.process_time() - start) / len(records), flush=True)


if __name__ == "__main__":
    _time_on_request(Path(sys.argv[1]))
