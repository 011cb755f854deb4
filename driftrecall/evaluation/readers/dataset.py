"""Several files read as one stream of messages."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from driftrecall.errors import InputError
from driftrecall.evaluation.readers import jsonlines
from driftrecall.evaluation.readers.arff import read_arff
from driftrecall.evaluation.readers.delimited import read_delimited
from driftrecall.evaluation.readers.messages import MessageReader
from driftrecall.evaluation.readers.records import RecordMaker
from driftrecall.evaluation.readers.roles import Column, Dialect, Roles
from driftrecall.evaluation.readers.source import Source
from driftrecall.evaluation.readers.table import SAMPLE_ROWS
from driftrecall.models.messages import Message, Record


class Dataset:
    """Files that can be read any number of times, a batch at a time. `-` is standard input.

    The start of each is read at once, so that a wrong option stops a run before it begins.

    With `packed`, a record's features may be MessagePack already, which only a `Stream` can read.
    For a table of plain numbers, that is several times as fast.
    """

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        roles: Roles | None = None,
        dialect: Dialect | None = None,
        packed: bool = False,
    ) -> None:
        self._sources = [Source(path) for path in paths]
        self._roles, self._dialect = roles or Roles(), dialect or Dialect()
        self._packed = packed
        self._message_columns: dict[Column, None] = {}
        self.name = ", ".join(source.name for source in self._sources)
        maker, has_rows = RecordMaker(self._roles, self._dialect), False
        for source in self._sources:
            with closing(self._read(source, maker)) as batches:
                has_rows |= bool(next(batches, None))
        if not has_rows:
            raise InputError(f"{self.name}: there are no records")
        self.columns = list(dict.fromkeys([*maker.columns, *self._message_columns]))

    def batches(self) -> Iterator[list[Message]]:
        """New messages, which the caller may change. A record without an id is given `row-N`."""
        maker, records = RecordMaker(self._roles, self._dialect, self._packed), 0
        for source in self._sources:
            for batch in self._read(source, maker):
                for message in batch:
                    if type(message) is Record:
                        if message.id is None:
                            message.id = f"row-{records}"
                        records += 1
                yield batch

    def _read(self, source: Source, maker: RecordMaker) -> Generator[list[Message], None, None]:
        with source.blamed():
            if source.format == "parquet":
                from driftrecall.evaluation.readers.parquet import read_parquet

                yield from maker.batches(read_parquet(source.path), source.name)
                return
            with source.open() as lines:
                if source.format == "json":
                    yield from self._read_json(lines, source.name, maker)
                elif source.format == "arff":
                    yield from maker.batches(read_arff(lines), source.name)
                else:
                    table = read_delimited(lines, self._dialect, source.name)
                    yield from maker.batches(table, source.name)

    def _read_json(
        self, lines: Iterator[str], file: str, maker: RecordMaker
    ) -> Iterator[list[Message]]:
        numbered = jsonlines.numbered_lines(lines)
        head = list(islice(numbered, SAMPLE_ROWS))
        sample = [jsonlines.parse_object(number, line) for number, line in head]
        if not jsonlines.are_messages(sample, self._roles.label):
            return maker.batches(jsonlines.read_flat_objects(chain(head, numbered)), file)
        reader = MessageReader(self._roles, sample, file)
        self._message_columns |= dict.fromkeys(reader.columns)
        return reader.batches(chain(head, numbered))
