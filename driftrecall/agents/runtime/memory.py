"""Keeps a worker within `--memory`, by putting away the streams that have been idle longest.

It goes by the process's resident size, which counts everything. But freed memory is mostly reused
and not given back, so that size seldom falls. Therefore it is not a threshold but a slope: past a
mark, the larger the process, the fewer streams it may keep.
"""

import ctypes
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from driftrecall.agents.runtime.stage import log
from driftrecall.topics.storage.shard import Shard

# Shares of the budget. What lies above is for a round's messages and a checkpoint's index.
_MARK, _TOP = 0.7, 0.9
_SMALL_STREAM_BYTES = 100_000
_MOST_SECONDS = 0.2  # After one round.
_TRIM_SECONDS = 2
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # In cgroup v2 and v1.


def default_budget() -> int:
    machine = psutil.virtual_memory().total
    limit = min(_limits(), default=machine)
    return limit * 4 // 5 if limit < machine else machine // 2


def _limits() -> Iterator[int]:
    """Of its control group, be that a container or a service of systemd, and of those above it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        for group in (own, *Path(own).parents) if controller in _LIMIT_FILES else ():
            file = Path(f"{_GROUPS}/{controller}{group}", _LIMIT_FILES[controller])
            with suppress(OSError, ValueError):
                yield int(file.read_text())


class MemoryBudget:
    def __init__(self, size: int | None) -> None:
        self.size = size or default_budget()
        self._process = psutil.Process()
        self._at_mark = 0  # The streams that were in memory when it was last below the mark.
        self._trimmed_at = 0.0
        self._warned = False
        log.info("The budget of --memory is %s bytes", f"{self.size:,}")

    def enforce(self, shards: Sequence[Shard]) -> None:
        """The latest stream always stays, or a lone one would come and go for nothing."""
        held = sum(len(shard.in_memory) for shard in shards)
        end = time.monotonic() + _MOST_SECONDS
        while held > max(self._allowed(held), 1) and (now := time.monotonic()) < end:
            min(filter(lambda shard: shard.in_memory, shards), key=_idle_since).put_away_next()
            held -= 1
            if now > self._trimmed_at + _TRIM_SECONDS:
                self._trimmed_at = now
                _return_free_pages()

    def _allowed(self, held: int) -> float:
        used, mark, top = self._process.memory_info().rss, _MARK * self.size, _TOP * self.size
        if used < mark:
            self._at_mark = held
            return held
        if used > self.size and held <= 1 and not self._warned:
            self._warned = True
            log.warning("Even with idle streams put away, %d MB is over --memory", used / 1e6)
        most = max(self._at_mark, (top - mark) / _SMALL_STREAM_BYTES)
        return most * (top - used) / (top - mark)


def _return_free_pages() -> None:
    """glibc keeps those amid its heap unless it is asked."""
    with suppress(AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def _idle_since(shard: Shard) -> float:
    return next(iter(shard.in_memory.values())).served_at
