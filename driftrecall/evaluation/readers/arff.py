"""Weka's ARFF, dense or sparse. Attributes go by position, since names may repeat."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice, repeat
from typing import NamedTuple

from driftrecall.errors import InputError
from driftrecall.evaluation.readers.roles import Kind
from driftrecall.evaluation.readers.table import (
    Chunks,
    LineError,
    NumberedRow,
    Row,
    Table,
    distinct_names,
    quoted,
)

_BLOCK_LINES = 100
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_SPARSE_CELL = re.compile(
    rf"""\s*+([0-9]{{1,9}})\s++({_QUOTED}|(?!['"])[^,}}]++)\s*+(,|\}}\s*+(?:%.*)?$)"""
)
_EMPTY_ROW = re.compile(r"\{\s*\}\s*(%.*)?")
_NOMINAL = re.compile(r"\{(.*)\}\s*(%.*)?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_STRPTIME = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "%": "%%"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "z": "%Z", "Z": "%z", "X": "%z", "XXX": "%z"},
}


class _Attribute(NamedTuple):
    name: str
    kind: Kind | None  # A string may be a category or a text.
    omitted: str  # What a sparse row means by leaving it out.
    date_format: str | None = None


def read_arff(lines: Iterable[str]) -> Table:
    stripped = enumerate(map(str.strip, lines), 1)
    attributes = _header(_content(stripped))
    names = distinct_names([attribute.name for attribute in attributes])
    declared = {name: own.kind for name, own in zip(names, attributes, strict=True) if own.kind}
    return Table(Chunks(names, _rows(stripped, attributes)), declared=declared, decimal=".")


def _content(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in lines if line and line[0] != "%")


def _header(content: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in content:
        keyword = line.split(None, 1)[0].lower()
        if keyword == "@data":
            if not attributes:
                raise LineError(number, "no @attribute comes before @data")
            return attributes
        if match := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(match[1]), match[2], number))
        elif keyword != "@relation":
            raise LineError(number, f"expected `@attribute NAME TYPE` or @data: {quoted(line)}")
    raise InputError("the ARFF header has no @data line")


def _attribute(name: str, declaration: str, number: int) -> _Attribute:
    if nominal := _NOMINAL.fullmatch(declaration):
        return _Attribute(name, "category", _cells(nominal[1], number)[0])
    word, *rest = declaration.split(None, 1)
    if word.lower() in ("numeric", "real", "integer"):
        return _Attribute(name, "number", "0")
    if word.lower() == "string":
        return _Attribute(name, None, "?")
    if word.lower() == "date":
        pattern = _cells("".join(rest), number)[0]
        return _Attribute(name, "date", "?", _JAVA_DATE.sub(_directive, pattern) or None)
    raise LineError(
        number, f"the type {quoted(declaration)} is not numeric, string, date or a list in braces"
    )


def _directive(java: re.Match[str]) -> str:
    return _STRPTIME.get(java[0], java[0].strip("'"))


def _rows(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute]
) -> Iterator[tuple[int, Row]]:
    """Lines that need only be split at their commas are left whole."""
    has_dates = any(attribute.date_format for attribute in attributes)
    while block := list(islice(lines, _BLOCK_LINES)):
        texts = [line for _, line in block]
        commas = set(map(str.count, texts, repeat(",")))
        whole = "".join(texts)
        if has_dates or commas != {len(attributes) - 1} or any(mark in whole for mark in "'\"%{"):
            yield from _split_rows(_content(block), attributes)
        else:
            yield from block


def _split_rows(
    content: Iterator[tuple[int, str]], attributes: list[_Attribute]
) -> Iterator[NumberedRow]:
    omitted = [attribute.omitted for attribute in attributes]
    dates = [(at, own.date_format) for at, own in enumerate(attributes) if own.date_format]
    for number, line in content:
        if line[0] == "{":
            row = _sparse_cells(line, omitted, number)
        else:
            needs_care = "'" in line or '"' in line or "%" in line
            row = _cells(line, number) if needs_care else line.split(",")
            if len(row) != len(omitted):
                row = _fitted(row, len(omitted), number)
        for at, form in dates:
            row[at] = _iso_date(row[at].strip(), form, number)
        yield number, row


def _cells(line: str, number: int) -> list[str]:
    cells, at = [], 0
    while match := _CELL.match(line, at):
        cells.append(_unquoted(match[1].rstrip()))
        if match[2] != ",":
            return cells
        at = match.end()
    raise LineError(number, f"a quote is not closed where its value ends: {quoted(line[at:])}")


def _fitted(row: list[str], width: int, number: int) -> list[str]:
    """Weka also takes white space between values, and a comma after the last."""
    if len(row) == width + 1 and row[-1].strip().startswith("{"):
        raise LineError(number, "the row has a weight, and records cannot be weighted")
    for cells in (row[:-1] if not row[-1].strip() else row, row[0].split() * (len(row) == 1)):
        if len(cells) == width:
            return cells
    raise LineError(number, f"{len(row)} values where the header has {width} attributes")


def _sparse_cells(line: str, omitted: list[str], number: int) -> list[str]:
    row, at = omitted.copy(), 1
    if _EMPTY_ROW.fullmatch(line):
        return row
    while match := _SPARSE_CELL.match(line, at):
        if int(match[1]) >= len(row):
            raise LineError(number, f"index {match[1]} is past the last attribute, {len(row) - 1}")
        row[int(match[1])] = _unquoted(match[2].rstrip())
        if match[3] != ",":
            return row
        at = match.end()
    raise LineError(
        number, f"expected `INDEX VALUE` and a comma or last brace: {quoted(line[at:])}"
    )


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _iso_date(cell: str, form: str, number: int) -> str:
    if cell in ("", "?"):
        return ""
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error) as error:
        raise LineError(number, f"{quoted(cell)} is not a date in the declared format") from error
    return (moment if re.search("%[HI]", form) else moment.date()).isoformat()
