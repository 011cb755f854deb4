"""The default strategy's accuracy beside its ablations and its peers. Rewrites docs/accuracy.md.

python -m benchmarks.accuracy
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click
import orjson

from benchmarks import moa, text_peers
from benchmarks.datasets import SHARED, TABLES, TEXT_STREAMS, table_records
from benchmarks.papers.markdown import table
from driftrecall.models.messages import Record
from driftrecall.models.stream import Stream
from tests.streams import text_stream, with_late_labels

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
WEBKB_DOCUMENTS = 4_199  # After these the stream repeats them.

Contender = Callable[[Sequence[Record]], float]


def share_right(predicted: Sequence[object], records: Sequence[Record]) -> float:
    return mean(label == record.label for label, record in zip(predicted, records, strict=True))


def ours(records: Sequence[Record], strategy: str = "recall", delay: int = 0, **settings) -> float:
    messages = list(with_late_labels(records, delay)) if delay else records
    predictions = Stream(strategy=strategy, settings=settings).process(messages).predictions
    return share_right([prediction.label for prediction in predictions], records)


def in_moa(learner: str, write: Callable[..., Path], records: Sequence[Record]) -> float:
    with TemporaryDirectory() as folder:
        return moa.run(learner, write(records, Path(folder, "stream.arff")))[-1].accuracy


ON_TEXT: dict[str, Contender] = {
    "**`recall`**": ours,
    "no context": partial(ours, context=False),
    "no memory": partial(ours, memory=False),
    "Naive Bayes alone": partial(ours, blend=False),
    "**`recall`**, labels 100 late": partial(ours, delay=100),
    "no context, labels 100 late": partial(ours, delay=100, context=False),
    "no memory, labels 100 late": partial(ours, delay=100, memory=False),
    "`mrec`": partial(ours, strategy="mrec"),
}
TEXT_PEERS: dict[str, Contender] = {
    "MOA multinomial NB, DDM": partial(in_moa, moa.MULTINOMIAL_DDM, moa.write_texts),
    "River multinomial NB, DDM": lambda records: share_right(text_peers.river(records), records),
    "Vowpal Wabbit": lambda records: share_right(text_peers.vowpal_wabbit(records), records),
}
ON_TABLES: dict[str, Contender] = {
    "**`recall`**": ours,
    "no memory": partial(ours, memory=False),
    "Naive Bayes alone": partial(ours, blend=False),
    "`previous-label`": partial(ours, strategy="previous-label"),
}
TABLE_PEERS: dict[str, Contender] = {
    "MOA NB, DDM": partial(in_moa, moa.NAIVE_BAYES_DDM, moa.write_table),
    "MOA adaptive tree": partial(in_moa, moa.ADAPTIVE_TREE, moa.write_table),
    "MOA forest": partial(in_moa, moa.FOREST, moa.write_table),
}


class Scores:
    """Peers' scores are kept in a file if one is named, because the forest takes half an hour."""

    def __init__(self, kept: Path | None) -> None:
        self._kept = kept
        self._peers = orjson.loads(kept.read_bytes()) if kept and kept.exists() else {}

    def of(self, name: str, records: Sequence[Record], own: dict, peers: dict) -> list[float]:
        click.echo(name, err=True)
        known = self._peers.setdefault(name, {})
        for peer in peers.keys() - known.keys():
            known[peer] = peers[peer](records)
            if self._kept:
                self._kept.write_bytes(orjson.dumps(self._peers, option=orjson.OPT_SERIALIZE_NUMPY))
        return [*(contender(records) for contender in own.values()), *map(known.get, peers)]


def percents(shares: Sequence[float]) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]


def text_table(shared: Path, scores: Scores) -> str:
    streams = {name: text_stream(shared, name) for name in TEXT_STREAMS}
    streams[f"webkb, first {WEBKB_DOCUMENTS:,}"] = streams["webkb"][:WEBKB_DOCUMENTS]
    columns = [scores.of(name, records, ON_TEXT, TEXT_PEERS) for name, records in streams.items()]
    rows = zip(ON_TEXT | TEXT_PEERS, *columns, strict=True)
    return table(["", *streams], ([name, *percents(shares)] for name, *shares in rows))


def tables_table(shared: Path, scores: Scores) -> str:
    rows = {
        name: scores.of(name, table_records(shared / "data", name), ON_TABLES, TABLE_PEERS)
        for name in TABLES
    }
    rows["mean"] = [mean(column) for column in zip(*rows.values(), strict=True)]
    header = ["", *ON_TABLES, *TABLE_PEERS]
    return table(header, ([name, *percents(shares)] for name, shares in rows.items()))


@click.command()
@click.option("--shared", type=click.Path(exists=True, path_type=Path), default=SHARED)
@click.option("--peers", type=click.Path(path_type=Path), help="Keep and reuse peers' scores here.")
def main(shared: Path, peers: Path | None) -> None:
    """Score everything, and replace the accuracy page's two tables for labels at once."""
    scores = Scores(peers)
    tables = [text_table(shared, scores), tables_table(shared, scores)]
    click.echo("\n\n".join(tables))
    before, heading, rest = PAGE.read_text().partition("## Labels at once")
    rest = re.sub(r"(?m)(^\|.*\n)+", lambda _: tables.pop(0) + "\n", rest, count=2)
    PAGE.write_text(before + heading + rest)


if __name__ == "__main__":
    main()
