"""Where a record's time goes, with no broker."""

import gc
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from unittest.mock import patch

from benchmarks.datasets import SHARED, TABLES, table_records
from driftrecall.evaluation.readers.dataset import Dataset
from driftrecall.models.features.vocabulary import Vocabulary
from driftrecall.models.jit.compiled import unchecked
from driftrecall.models.messages import Record
from driftrecall.models.recall import strategy
from driftrecall.models.stream import Stream, runner, stream
from driftrecall.models.stream.planner import Planner
from tests.streams import text_stream

ROUNDS = 5
STAGES = {
    "pack and join": (Planner, "plans"),
    "tokenise": (runner, "scan"),
    "look up": (Vocabulary, "steps"),
    "predict and learn": (strategy, "run_steps"),
    "build predictions": (stream, "predictions"),
}


def profile(records: Sequence[Record]) -> Counter[str]:
    """Each stage is called once for hundreds of records, so timing it costs next to nothing."""
    seconds: Counter[str] = Counter()

    def timed(stage, function):
        def call(*arguments):
            start = time.process_time()
            result = function(*arguments)
            seconds[stage] += time.process_time() - start
            return result

        return call

    with ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            function = timed(stage, unchecked(getattr(owner, name)))
            patches.enter_context(patch.object(owner, name, function))
        start = time.process_time()
        Stream().process(records)
    seconds["grow, change concepts, and the rest"] = time.process_time() - start - seconds.total()
    return seconds


def reading(dataset: Dataset) -> float:
    """Seconds a record. As in `evaluate`, no batch is kept and the collector rests."""
    gc.disable()
    start = time.process_time()
    records = sum(map(len, dataset.batches()))
    seconds = time.process_time() - start
    gc.enable()
    return seconds / records


def lines() -> Iterator[str]:
    dataset = Dataset([SHARED / "data" / TABLES["covertype"]])
    yield f"covertype: read {min(reading(dataset) for _ in range(ROUNDS)) * 1e6:.1f} µs"
    covertype = table_records(SHARED / "data", "covertype")
    for name, records in (("r8", text_stream(SHARED, "r8")), ("covertype", covertype)):
        gc.freeze()  # Or the collector's walks over the data sets would count as a stage.
        best = min((profile(records) for _ in range(ROUNDS)), key=Counter.total)
        each = (f"{stage} {seconds / len(records) * 1e6:.1f}" for stage, seconds in best.items())
        yield f"{name}: {'; '.join(each)} µs"
