"""The one shape in which every format hands over its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from driftrecall.errors import InputError
from driftrecall.evaluation.readers.roles import Kind

SAMPLE_ROWS = 1_000
BATCH_ROWS = 256  # Also the sample of a column that is empty at first.
_CHUNK_CELLS = 500_000

Row = str | Sequence[Any]  # Its cells, or one text with a comma between each two and no other.
NumberedRow = tuple[int, Sequence[Any]]


class LineError(InputError):
    """A fault at one place in a file. Whoever opened the file adds its name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class CellError(InputError):
    """A cell that cannot be read. Whoever holds its chunk adds the line and the column."""

    def __init__(self, cell: object, problem: str) -> None:
        super().__init__(f"{quoted(cell)} {problem}")
        self.cell = cell


class Columns(Mapping[str, Sequence[Any]]):
    """Rows, which are split and turned into columns only when one is asked for."""

    def __init__(self, names: Sequence[str], rows: Sequence[Row]) -> None:
        self._names, self._rows = names, rows
        self.rows = len(rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Sequence[Any]:
        return self._columns[name]

    def joined(self) -> str:
        """Cells of text, row by row, with a comma after each."""
        return ",".join([row if type(row) is str else ",".join(row) for row in self._rows]) + ","

    @cached_property
    def _columns(self) -> dict[str, Sequence[Any]]:
        cells = [row.split(",") if type(row) is str else row for row in self._rows]
        return dict(zip(self._names, zip(*cells, strict=True), strict=True))


class Chunk(NamedTuple):
    columns: Mapping[str, Sequence[Any]]  # In the file's order.
    lines: Sequence[int]


class Table(NamedTuple):
    chunks: Iterator[Chunk]  # The first is the sample from which types are inferred.
    label: str | None = None  # Where the format has it, if not in the last column.
    declared: Mapping[str, Kind] = {}
    typed: bool = False  # Whether cells are Python values rather than text.
    decimal: str | None = None  # The mark that the format prescribes.
    semicolons: bool = False  # They come from places where 1.234 is over a thousand.


class Chunks(Iterator[Chunk]):
    """The sample, and then `batch_rows` rows at a time."""

    def __init__(self, names: Sequence[str], rows: Iterable[tuple[int, Row]]) -> None:
        self._names, self._rows = names, iter(rows)
        self._sampled = False
        self.batch_rows = BATCH_ROWS

    def __next__(self) -> Chunk:
        size = self.batch_rows if self._sampled else SAMPLE_ROWS
        taken = list(islice(self._rows, min(size, _CHUNK_CELLS // len(self._names) + 1)))
        if not taken:
            raise StopIteration
        self._sampled = True
        lines, cells = zip(*taken, strict=True)
        return Chunk(Columns(self._names, cells), lines)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Namesakes and the nameless are told apart by position, as in `word#12` and `#1`."""
    uses = Counter(names)
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        own = name if name and uses[name] == 1 else f"{name}#{position}"
        while own in distinct:
            own += f"#{position}"
        distinct[own] = None
    return list(distinct)


def quoted(cell: object) -> str:
    """Short, and with no control character left for a terminal to obey."""
    text = str(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
