"""The default strategy beside LightGBM, fitted again and again, where labels come late.

python -m benchmarks.late_labels [--no-peer] [SECTION or STREAM...]
"""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numba.core import event

from benchmarks import datasets
from benchmarks.datasets import DISRUPTED, LabelledApart
from benchmarks.papers.markdown import table
from driftrecall.evaluation.positive import Forecasts
from driftrecall.models.messages import Message
from driftrecall.models.stream import Stream

CPU_GOAL = 0.25  # Of LightGBM's, on the tables.
OURS, FORGETFUL, PEER = "driftrecall", "`memory=false`", "LightGBM"
SECTIONS = {
    "tables": tuple(datasets.TABLES),
    "recurring": datasets.RECURRING,
    "flights": ("all-labels", "one-class"),
}


class Run(NamedTuple):
    labels: list  # None where there was no answer.
    probabilities: list[float]  # Of a disrupted flight.
    microseconds: float  # Of CPU in all threads, for each record.

    def accuracy(self, truth: Sequence) -> float:
        return np.mean([label == true for label, true in zip(self.labels, truth, strict=True)])

    def forecasts(self, truth: Sequence) -> Forecasts:
        answered = np.array([label is not None for label in self.labels])
        happened = np.array(truth) == DISRUPTED
        return Forecasts(happened[answered], np.array(self.probabilities)[answered])


def timed(work: Callable[[], object]) -> tuple[object, float]:
    gc.collect()
    gc.freeze()  # The collector would charge whoever allocates for walking the data set.
    start = time.process_time()
    done = work()
    seconds = time.process_time() - start
    gc.unfreeze()
    return done, seconds


def ours(messages: Sequence[Message], **settings: object) -> Run:
    """From parsed messages to whole predictions. A run that had to compile is repeated."""

    def work():
        return Stream(settings=settings).process(messages).predictions

    with event.install_recorder("numba:compiler_lock") as compiling:
        predictions, seconds = timed(work)
    if compiling.buffer:
        predictions, seconds = timed(work)
    return Run(
        [each.label for each in predictions],
        [each.probabilities.get(DISRUPTED, 0) for each in predictions],
        1e6 * seconds / len(predictions),
    )


def lightgbm(shared: Path, stream: LabelledApart, rates: bool = False) -> Run:
    """With `rates`, the recent shares of disrupted flights are features too."""
    peer = datasets.script(shared, "retrained")

    def work():
        lines = peer.with_recent_rates(stream.lines, DISRUPTED) if rates else stream.lines
        return peer.probabilities(lines)

    (rows, classes), seconds = timed(work)
    return Run(
        [classes[row.argmax()] if row.any() else None for row in rows],
        (rows @ [name == DISRUPTED for name in classes]).tolist(),
        1e6 * seconds / len(rows),
    )


def our_runs(stream: LabelledApart, **settings: object) -> dict[str, Run]:
    messages = stream.messages()
    return {OURS: ours(messages, **settings), FORGETFUL: ours(messages, **settings, memory=False)}


def accuracy_table(
    shared: Path, build: Callable[[str], LabelledApart], names: Sequence[str], peer: bool
) -> tuple[str, float | None]:
    """The table, and our mean CPU time as a share of the peer's."""
    rows = {}
    for name in announced(names):
        stream = build(name)
        runs = our_runs(stream) | ({PEER: lightgbm(shared, stream)} if peer else {})
        percents = {who: 100 * run.accuracy(stream.truth) for who, run in runs.items()}
        costs = {f"{who}, µs": run.microseconds for who, run in runs.items() if who != FORGETFUL}
        rows[name] = percents | costs
    means = {column: np.mean([row[column] for row in rows.values()]) for column in rows[names[0]]}
    rows["**Mean**"] = means
    cells = ([name, *(f"{figure:.1f}" for figure in row.values())] for name, row in rows.items())
    return table(["", *means], cells), means[f"{OURS}, µs"] / means[f"{PEER}, µs"] if peer else None


def flights_table(shared: Path, name: str, peer: bool) -> str:
    if name == "one-class":
        stream = datasets.flights_of_one_class(shared)
        runs = our_runs(stream, **datasets.ONE_CLASS_SETTINGS)
        if peer:
            who = f"{PEER} with recent rates, every label after {datasets.HOURS_TO_DEFAULT} hours"
            runs[who] = lightgbm(shared, datasets.flights_after_the_wait(shared), rates=True)
    else:
        stream = datasets.flights(shared)
        runs = our_runs(stream)
        if peer:
            runs[f"{PEER} with recent rates"] = lightgbm(shared, stream, rates=True)
    header = ["", "AUC", "Average precision", "Log loss", "Mean probability", "True share", "µs"]
    return table(header, ([who, *flight_scores(run, stream.truth)] for who, run in runs.items()))


def flight_scores(run: Run, truth: Sequence) -> list[str]:
    forecasts = run.forecasts(truth)
    return [
        f"{100 * forecasts.auc():.1f}",
        f"{100 * forecasts.average_precision():.1f}",
        f"{forecasts.log_loss():.3f}",
        f"{forecasts.probability.mean():.3f}",
        f"{forecasts.happened.mean():.3f}",
        f"{run.microseconds:.1f}",
    ]


def announced(names: Sequence[str]) -> Iterator[str]:
    for name in names:
        click.echo(name, err=True)
        yield name


@click.command()
@click.argument(
    "wanted",
    nargs=-1,
    type=click.Choice([*SECTIONS, *(name for names in SECTIONS.values() for name in names)]),
)
@click.option("--peer/--no-peer", default=True, help="Whether LightGBM runs too.")
@click.option("--shared", type=click.Path(exists=True, path_type=Path), default=datasets.SHARED)
def main(wanted: Sequence[str], peer: bool, shared: Path) -> None:
    """Print Markdown tables for the sections or streams named, or for all."""
    chosen = {
        section: [name for name in names if not wanted or section in wanted or name in wanted]
        for section, names in SECTIONS.items()
    }
    ratio = None
    if names := chosen["tables"]:
        shown, ratio = accuracy_table(shared, partial(datasets.late_table, shared), names, peer)
        click.echo(f"Tables with labels 500 late: percent right, and CPU a record.\n\n{shown}\n")
    if names := chosen["recurring"]:
        shown, _ = accuracy_table(shared, datasets.recurring, names, peer)
        click.echo(f"Recurring concepts: percent right, and CPU a record.\n\n{shown}\n")
    for name in announced(chosen["flights"]):
        labels = f"only `{DISRUPTED}` labels" if name == "one-class" else "labels on landing"
        click.echo(f"Flights, with {labels}.\n\n{flights_table(shared, name, peer)}\n")
    if ratio is not None:
        click.echo(
            f"On the tables, the mean CPU a record is {ratio:.2f} of {PEER}'s. "
            f"The goal of at most {CPU_GOAL} is {'met' if ratio <= CPU_GOAL else 'missed'}."
        )


if __name__ == "__main__":
    main()
