"""CPU time per record with no broker, as ratios to peers that are measured in the same run.

python -m benchmarks.speed [SECTION...]
"""

import gc
import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import frames, growth, mae_speed, many_classes, moa, released, stages, text_peers
from benchmarks.datasets import SHARED, TABLES, table_records
from benchmarks.released import in_batches, one_at_a_time
from driftrecall.models.messages import Record
from tests.streams import text_stream, text_stream_lines

DATA = SHARED / "data"
ROUNDS, PROCESS_ROUNDS = 5, 3
FOREST_WARM_UP, FOREST_RECORDS = 2_000, 6_000
R8_REPEATS = 200
DRIFTRECALL = [sys.executable, "-m", "driftrecall"]

Work = Callable[[Sequence[Record]], object]


def costs(records: Sequence[Record], *contenders: Work) -> list[float]:
    """Seconds a record: each one's best round. They take turns, to share a busy machine alike."""
    gc.freeze()  # The collector would charge whoever allocates for walking the data sets.
    best = [float("inf")] * len(contenders)
    for _ in range(ROUNDS):
        for index, work in enumerate(contenders):
            start = time.process_time()
            work(records)
            best[index] = min(best[index], (time.process_time() - start) / len(records))
    return best


def whole_process(command: Sequence[object], **options) -> tuple[float, float]:
    """CPU seconds in all threads, and peak megabytes."""
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    # A child's peak starts from its parent's size in `rusage`, but not in its own status file.
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak = int(line.split()[1])
        time.sleep(0.1)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def line(name: str, ours: float, theirs: float, goal: float) -> str:
    ratio = f"{theirs / ours:.2f}x (goal {goal}x)"
    return f"{name:52} {ours * 1e6:6.1f} µs against {theirs * 1e6:7.1f}: {ratio}"


def text() -> Iterator[str]:
    contenders = (in_batches, one_at_a_time, text_peers.river, text_peers.vowpal_wabbit)
    batched, single, river, wabbit = costs(text_stream(SHARED, "r8"), *contenders)
    yield line("R8, against River", batched, river, 75)
    yield line("R8, against Vowpal Wabbit", batched, wabbit, 5)
    yield line("R8 one record at a time, against River", single, river, 5)


def tables() -> Iterator[str]:
    for name in ("elec", "covertype"):
        records = table_records(DATA, name)
        with TemporaryDirectory() as folder:
            arff = moa.write_table(records[:FOREST_RECORDS], Path(folder, "start.arff"))
            warm, *_, end = moa.run(moa.FOREST, arff, every=FOREST_WARM_UP)
        forest = (end.cpu_seconds - warm.cpu_seconds) / (end.records - warm.records)
        yield line(f"{name}, against MOA's forest", *costs(records, in_batches), forest, 100)
        yield line(f"mae on {name}, against scikit-learn", *mae_speed.measure(records[:30_000]), 1)


def files() -> Iterator[str]:
    in_batches(text_stream(SHARED, "r8"))  # Compiles.
    with TemporaryDirectory() as folder:
        with gzip.open(DATA / TABLES["covertype"], "rt") as csv:
            *names, _ = next(csv).split(",")
            rows = csv.read().splitlines()
        types = ["numeric"] * len(names) + ["{1,2,3,4,5,6,7}"]
        arff = moa.write_arff(Path(folder, "covertype.arff"), types, rows)
        commands = [*DRIFTRECALL, "evaluate", arff], moa.command(moa.NAIVE_BAYES_DDM, arff)
        turns = [
            [whole_process(each, cwd=folder) for each in commands] for _ in range(PROCESS_ROUNDS)
        ]
        (ours, peak), (theirs, _) = map(min, zip(*turns, strict=True))
        name = "evaluate Covertype, against MOA's NB with DDM"
        yield f"{line(name, ours / len(rows), theirs / len(rows), 1)}, {peak:.0f} MB"

        lines, long = text_stream_lines(SHARED, "r8"), Path(folder, "r8.jsonl")
        long.write_bytes(lines * R8_REPEATS)
        ours, peak = whole_process([*DRIFTRECALL, "evaluate", long])
    start = time.process_time()
    text_peers.river(records := text_stream(SHARED, "r8") * 2)
    river = (time.process_time() - start) / len(records)
    ours /= lines.count(b"\n") * R8_REPEATS
    yield f"{line('evaluate a long R8 file, against River', ours, river, 25)}, {peak:.0f} MB"


def start_up() -> Iterator[str]:
    with TemporaryDirectory() as folder, released.release_folder() as release:
        r8 = Path(folder, "r8.jsonl")
        r8.write_bytes(text_stream_lines(SHARED, "r8"))
        for name, file, goal in (("R8", r8, 0.5), ("Elec", DATA / TABLES["elec"], 1)):
            command = [*DRIFTRECALL, "evaluate", file]
            cache = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, name))}
            first, later, theirs = (
                whole_process(command, env=cache, cwd=root)[0]
                for root in (released.ROOT, released.ROOT, release)
            )
            yield (
                f"evaluate {name}: {first:.1f} s the first time and {later:.1f} s with the cache, "
                f"{first / theirs:.2f}x the {theirs:.1f} s of {released.RELEASE} (goal {goal}x)"
            )


SECTIONS = {
    "text": text,
    "released": released.lines,
    "tables": tables,
    "files": files,
    "frames": frames.lines,
    "growth": growth.lines,
    "classes": many_classes.lines,
    "stages": stages.lines,
    "start-up": start_up,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Run these sections, or all."""
    for section in sections or SECTIONS:
        for result in SECTIONS[section]():
            click.echo(result)


if __name__ == "__main__":
    main()
