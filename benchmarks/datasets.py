"""The real streams that the benchmarks and the pinned accuracies use."""

from itertools import chain, islice
from pathlib import Path

from driftrecall.evaluation.readers.dataset import Dataset
from driftrecall.models.messages import Record

SHARED = Path(__file__).parents[2] / "shared"
TEXT_STREAMS = ("elist", "r8", "webkb")
TABLES = {
    "elec": "elec.arff.gz",
    "weather": "weather.csv.gz",
    "robot": "robot.csv.gz",
    "page-blocks": "page-blocks.arff.gz",
    "eeg": "eeg.arff.gz",
    "bank": "bank.csv.gz",
    "adult": "adult-train.csv.gz",
    "connect4": "connect4.csv.gz",
    "covertype": "covertype.csv.gz",
    "poker": "poker-lsn.arff.gz",
}


def table_records(
    data: Path, name: str, count: int = 100_000, packed: bool = False
) -> list[Record]:
    batches = Dataset([data / TABLES[name]], packed=packed).batches()
    return list(islice(chain.from_iterable(batches), count))
