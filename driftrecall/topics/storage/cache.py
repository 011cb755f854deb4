"""Values by key in a local SQLite file, which may be lost, full or damaged at any moment.

What the disk will not take stays in memory. What it does not give back unchanged raises
`DamagedCacheError`, and whoever holds the cache must then begin again from Kafka.
"""

import logging
import sqlite3
import threading
import time
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from isal.isal_zlib import crc32

log = logging.getLogger("driftrecall.worker")

_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = OFF;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1024;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS items (key BLOB, size INTEGER, checksum INTEGER, value BLOB);
    CREATE UNIQUE INDEX IF NOT EXISTS listing ON items (key, size);
    CREATE TABLE IF NOT EXISTS bookmark (offset INTEGER);
    DELETE FROM bookmark WHERE FALSE;  -- Fails on a read-only file, but not on a full disk.
    COMMIT;
"""
_UNWRITTEN_BYTES = 2**19
_ROWS = 256  # In one statement. Each statement gives up the GIL, and must wait to get it back.
_KEPT_STATEMENTS = 4  # Each holds a copy of its last values. The usual 128 come to 70 MB.
_LOCK_SECONDS = 0.3
_RETRY_SECONDS = 5
# The last means that a statement does not fit the schema.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
# The file may be sound, and in another process's hands or another user's.
_OUT_OF_REACH = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN)
# SQLite's message about a damaged schema quotes it, and may then be no UTF-8.
_UNUSABLE = (sqlite3.Error, OSError, UnicodeDecodeError)


class DamagedCacheError(OSError):
    pass


class Cache:
    """Any thread may use it. Without a path that it can have to itself, its file is temporary."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._unwritten: dict[bytes, bytes] = {}
        self._unwritten_bytes = 0
        self._retry_at = 0.0
        self._damaged = self._cramped = False
        try:
            self._connect()
        except _UNUSABLE as error:
            if isinstance(error, OSError) or _code(error) in _OUT_OF_REACH:
                self._fall_back(error)
                return
            _delete(path)
            self._reconnect()
            if self.path:
                log.warning("The cache %s is damaged, and begins anew: %s", path, error)

    def __contains__(self, key: bytes) -> bool:
        with self._lock:
            return key in self._unwritten or bool(self.size_of([key]))

    def put(self, key: bytes, value: bytes) -> None:
        """A key's value never changes."""
        with self._lock:
            self._unwritten[key] = value
            self._unwritten_bytes += len(value)
            if self._unwritten_bytes > _UNWRITTEN_BYTES:
                self.flush()

    def get(self, key: bytes) -> bytes:
        with self._lock:
            if key in self._unwritten:
                return self._unwritten[key]
            match self._rows("SELECT checksum, value FROM items WHERE key = ?", [key]):
                case [(checksum, bytes() as value), *_] if checksum == _checksum(key, value):
                    return value
            raise self._damage("a value is missing or altered")

    def sizes(self) -> dict[bytes, int]:
        with self._lock:
            sizes = dict(self._rows("SELECT key, size FROM items"))
            if any(type(key) is not bytes or type(sizes[key]) is not int for key in sizes):
                raise self._damage("its listing is garbled")
            return sizes | {key: len(value) for key, value in self._unwritten.items()}

    def size_of(self, keys: Collection[bytes]) -> int:
        total = 0
        for some in _batches(keys):
            with self._lock:
                total += sum(len(self._unwritten.get(key, b"")) for key in some)
                written = [key for key in some if key not in self._unwritten]
                query = f"SELECT total(size) FROM items WHERE key IN ({_marks(written)})"
                total += int(self._rows(query, written)[0][0])
        return total

    def remove(self, keys: Collection[bytes]) -> bool:
        """Overwrites them on the disk. Returns whether it could."""
        with self._lock:
            for key in keys:
                self._unwritten.pop(key, None)
            query = "DELETE FROM items WHERE key IN ({})"
            return all(self._write(query.format(_marks(some)), some) for some in _batches(keys))

    def flush(self) -> bool:
        """Returns whether the disk has taken everything."""
        with self._lock:
            while self._unwritten and time.monotonic() >= self._retry_at:
                some = list(islice(self._unwritten.items(), _ROWS))
                rows = [(key, len(value), _checksum(key, value), value) for key, value in some]
                insert = f"INSERT OR IGNORE INTO items VALUES {_marks(rows, '(?, ?, ?, ?)')}"
                if not self._write(insert, list(chain(*rows))):
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
                    break
                for key, _ in some:
                    del self._unwritten[key]
            self._unwritten_bytes = 0
            return not self._unwritten

    @property
    def bookmark(self) -> int | None:
        """A number that is stored only once all that was put before it is."""
        with self._lock:
            [(offset,)] = self._rows("SELECT max(offset) FROM bookmark")
        return offset if type(offset) is int else None

    @bookmark.setter
    def bookmark(self, offset: int) -> None:
        with self._lock:
            if self.flush():
                self._write("REPLACE INTO bookmark (rowid, offset) VALUES (1, ?)", [offset])

    def clear(self) -> None:
        with self._lock:
            self._discard()
            self._damaged, self._cramped, self._retry_at = False, False, 0.0
            self._reconnect()

    def close(self) -> None:
        with self._lock:
            if self._damaged and self._close.alive:
                self._discard()
            self._close()

    def _damage(self, cause: object) -> DamagedCacheError:
        """To be raised. Its file goes when it is closed."""
        self._damaged = True
        return DamagedCacheError(f"the cache {self.path or 'in a temporary file'} failed: {cause}")

    def _discard(self) -> None:
        self._unwritten.clear()
        self._close()
        _delete(self.path)

    def _reconnect(self) -> None:
        try:
            self._connect()
        except _UNUSABLE as error:
            self._fall_back(error)

    def _fall_back(self, cause: Exception) -> None:
        log.warning("Using a temporary file in place of %s: %s", self.path, cause)
        self.path = None
        self._connect()

    def _connect(self) -> None:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Merely opening the file would end any lock that this process has on it.
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
        self._database = sqlite3.connect(
            self.path or "",
            _LOCK_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=_KEPT_STATEMENTS,
        )
        self._close = weakref.finalize(self, self._database.close)
        self._close.atexit = False  # A daemon thread may be amid a statement.
        try:
            self._database.executescript(_SETUP)
        except _UNUSABLE:
            self._close()
            raise

    def _rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        try:
            return self._database.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._damage(error) from None

    def _write(self, statement: str, parameters: Sequence[object]) -> bool:
        """Returns whether it could. A failure leaves the file as it was."""
        try:
            self._database.execute(statement, parameters)
        except sqlite3.Error as error:
            if _code(error) in _DAMAGE:
                raise self._damage(error) from None
            if not self._cramped:
                self._cramped = True
                log.warning("What %s cannot take stays in memory: %s", self.path or "disk", error)
                self._move_journal_to_memory()
            return False
        return True

    def _move_journal_to_memory(self) -> None:
        """On the disk it needs room even to erase. But a crash may now damage the file."""
        self._rows("PRAGMA journal_mode = OFF")  # Only this closes the journal's file.
        self._rows("PRAGMA journal_mode = MEMORY")


def delete_unless_in_use(path: Path) -> None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, 0)) as database:
        try:
            database.execute("BEGIN EXCLUSIVE")
        except _UNUSABLE as error:
            if _code(error) in _OUT_OF_REACH:
                return
        _delete(path)


def _delete(path: Path | None) -> None:
    with suppress(OSError):
        for name in (f"{path}-journal", path) if path else ():
            Path(name).unlink(missing_ok=True)


def _checksum(key: bytes, value: bytes) -> int:
    """Of both, since a damaged index may lead to another key's row."""
    return crc32(value, crc32(key))


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _batches(keys: Collection[bytes]) -> Iterator[list[bytes]]:
    rest = iter(keys)
    while some := list(islice(rest, _ROWS)):
        yield some


def _marks(items: Collection[object], mark: str = "?") -> str:
    return ", ".join([mark] * len(items))
