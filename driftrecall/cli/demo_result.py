"""What the demo shows: each drift and recall, and what memory was worth."""

from collections.abc import Callable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from driftrecall.cli.notices import printable
from driftrecall.cli.results import percent
from driftrecall.evaluation.scoring import score
from driftrecall.evaluation.trial import Result, Trial

_MOST_EVENTS = 30
_WORDING = {
    "drift": "drift",
    "new_concept": "new concept {concept}",
    "recalled": "recalled concept {concept}",
}


def print_events(trial: Trial, true_place: Callable[[int], str] | None) -> None:
    console, several = Console(highlight=False), len(trial.ledgers) > 1
    events = [event for event in trial.events if event.kind in _WORDING]
    table = Table(box=None, pad_edge=False)
    table.add_column("Record", justify="right")
    table.add_column("Event")
    table.add_column("Cause")
    table.add_column("True place" if true_place else "Stream" * several)
    for event in events[:_MOST_EVENTS]:
        where = true_place(event.record) if true_place else printable(event.stream) * several
        what = _WORDING[event.kind].format(concept=event.concept)
        cells = map(Text, (f"{event.record:,}", what, event.cause or "", where))
        table.add_row(*cells, style="green" if event.kind == "recalled" else None)
    console.print()
    console.print(table if events else "No drift.")
    if len(events) > _MOST_EVENTS:
        console.print(f"and {len(events) - _MOST_EVENTS:,} more: `evaluate --events` writes all")


def print_accuracy(trial: Trial, strategy: str, baseline: Result, rival: str) -> None:
    scores = Table.grid(padding=(0, 3))
    scores.add_row(percent(score(trial.outcomes()).accuracy), strategy, style="bold")
    scores.add_row(percent(baseline.accuracy), rival)
    scores.add_row(percent(baseline.late_previous_label_accuracy), "repeating the previous label")
    heading = f"\nAccuracy over {trial.predicted:,} records, each predicted before its label:"
    Console(highlight=False).print(heading, scores)
