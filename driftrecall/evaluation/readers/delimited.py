"""CSV, TSV and their kin, and lines of a label, a tab and a text."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee

from driftrecall.errors import InputError
from driftrecall.evaluation.readers.header import find_header
from driftrecall.evaluation.readers.numbers import is_missing, written_number
from driftrecall.evaluation.readers.roles import Dialect
from driftrecall.evaluation.readers.table import Chunks, LineError, NumberedRow, Table

_log = logging.getLogger("driftrecall")

MAX_CELL_LENGTH = 2**24
_HEAD_LINES = 200
_DELIMITERS = "\t;,|"  # The rarer in prose and numbers come first, and win a tie.
_TOTALS = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


def read_delimited(lines: Iterator[str], dialect: Dialect, file: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    head = list(islice(lines, _HEAD_LINES + (dialect.header_line or 0)))
    if not dialect.header_line and not dialect.delimiter and _is_labelled_text(head):
        texts = Chunks(["label", "text"], _labelled_texts(chain(head, lines)))
        return Table(texts, label="label", declared={"text": "text"})
    skipped = max((dialect.header_line or 0) - 1, 0)
    delimiter = dialect.delimiter or max(_DELIMITERS, key=lambda d: _fit(head[skipped:], d))
    rows = _rows(chain(head[skipped:], lines), delimiter, skipped)
    first_rows = list(islice(rows, _HEAD_LINES))
    if not first_rows:
        return Table(iter(()))
    header = find_header(first_rows, dialect.header_line)
    if len(header.names) < 2:
        raise InputError(
            "it has only one column, but needs a label and something to learn from. "
            "If it should have more, set --delimiter"
        )
    if header.rows_above:
        _log.warning(
            f"{file}: the table is read from line {first_rows[header.rows_above][0]}. "
            "If it starts elsewhere, set --header-line"
        )
    body = chain(first_rows[header.rows_above + bool(header.cells) :], rows)
    records = _records(body, len(header.names), header.cells, file)
    return Table(Chunks(header.names, records), semicolons=delimiter == ";")


def _fit(head: list[str], delimiter: str) -> int:
    """How many lines it splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for row in csv.reader(head, delimiter=delimiter, skipinitialspace=delimiter != " "):
            widths[len(row)] += len(row) > 1
    return max(widths.values(), default=0)


def _rows(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[NumberedRow]:
    """Those that are not blank, each with its first line."""
    lines, copy = tee(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for row, first_line in zip(reader, copy, strict=False):
            if more := skipped + reader.line_num - line:
                # A stray quote would swallow the rows after it in silence.
                next(csv.reader([first_line, *islice(copy, more)], reader.dialect, strict=True))
            if row and (row[0].strip() or "".join(row).strip()):
                yield line, row
            line += 1 + more
    except csv.Error as error:
        raise LineError(line, f"a quote opens here, and no cell ends with it ({error})") from error


def _records(
    rows: Iterable[NumberedRow], width: int, header: list[str], file: str
) -> Iterator[NumberedRow]:
    """Leaves out comments, a header repeated where files were joined, and a last row of totals."""
    held = None
    for numbered in rows:
        line, row = numbered
        if row == header:
            continue
        if len(row) != width:
            if len(row) > width and not "".join(row[width:]).strip():
                numbered = line, row[:width]
            elif row[0].startswith("#"):
                continue
            else:
                raise LineError(
                    line,
                    f"{len(row)} cell{'s' * (len(row) > 1)} where the table has {width} columns. "
                    "Correct the line, or set --delimiter or --header-line",
                )
        if held:
            yield held
        held = numbered
    if held and _are_totals(*held[1]):
        _log.warning(f"{file}: line {held[0]} is left out as a row of totals")
    elif held:
        yield held


def _are_totals(first: str, *others: str) -> bool:
    return bool(_TOTALS.fullmatch(first)) and all(
        is_missing(cell) or written_number(cell) for cell in others
    )


def _is_labelled_text(head: list[str]) -> bool:
    """Short labels before the only tab, prose after it, and no header."""
    parts = (line.partition("\t") for line in head if line.strip())
    rows = [[label, *text.rstrip().split("\t")] if tab else [label] for label, tab, text in parts]
    pairs = [row for row in rows if len(row) == 2]
    if not rows or len(pairs) < 0.9 * len(rows) or len(rows[0]) != 2:
        return False
    labels = Counter(label for label, _ in pairs)
    if sum(len(text) for _, text in pairs) <= sum(len(label) for label, _ in pairs):
        return False
    if sum(len(text.split()) > 1 or not text.isascii() for _, text in pairs) < len(pairs) / 2:
        return False
    first_label, first_text = rows[0]
    return labels[first_label] > 1 or len(first_text.split()) > 2 or not first_text.isascii()


def _labelled_texts(lines: Iterable[str]) -> Iterator[NumberedRow]:
    """Quotes in a text are part of it."""
    for number, line in enumerate(lines, 1):
        label, tab, text = line.rstrip("\r\n").partition("\t")
        # An editor may have trimmed the tab before an empty text.
        if not tab and len(label.split()) > 1:
            raise LineError(number, "there is no tab between a label and a text")
        if label.strip() or text.strip():
            yield number, (label.strip('"'), text.rstrip("\t"))
