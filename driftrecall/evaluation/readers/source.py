"""One input file: where its bytes are, and which format they are in."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from driftrecall.errors import InputError

Format = Literal["parquet", "arff", "json", "delimited"]

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_ARFF_START = re.compile(r"\s*+(?:%.*+\s*+)*+@(relation|attribute)\s", re.IGNORECASE)
_JSON_START = re.compile(r"""\s*(\{\s*["}]|\[\s*\{)""")


class Source:
    """A pipe is copied to a temporary file, so that it can be sampled and read more than once."""

    def __init__(self, given: str | os.PathLike[str]) -> None:
        self.path = Path(given)
        self.name = "standard input" if given == "-" else self.path.name
        with self.blamed():
            if given == "-":
                self._keep(sys.stdin.buffer)
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self._keep(pipe)
            self.format = self._format()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Names this file in whatever goes wrong with reading it."""
        try:
            yield
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.name}: it is not UTF-8 text (near {error.object[error.start :][:20]!r}). "
                'Save it as UTF-8; in a spreadsheet, as "CSV UTF-8"'
            ) from error
        except RecursionError as error:
            raise InputError(f"{self.name}: a value is nested too deeply") from error
        except (InputError, OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name}: {error}") from error

    def open(self) -> IO[str]:
        opener = gzip.open if self._starts_with(_GZIP) else open
        return opener(self.path, "rt", encoding="utf-8-sig")

    def _format(self) -> Format:
        if self._starts_with(_GZIP):
            with gzip.open(self.path) as unzipped:
                if unzipped.peek(len(_PARQUET)).startswith(_PARQUET):
                    self._keep(unzipped)
        if self._starts_with(_PARQUET + b"\x15") or self.name.lower().endswith(".parquet"):
            return "parquet"
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        with self.open() as text:
            start = text.read(2**16)
        if suffix == ".arff" or _ARFF_START.match(start):
            return "arff"
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
            return "json"
        return "delimited"

    def _starts_with(self, magic: bytes) -> bool:
        with self.path.open("rb") as file:
            return file.read(len(magic)) == magic

    def _keep(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        with tempfile.NamedTemporaryFile(prefix="driftrecall-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
