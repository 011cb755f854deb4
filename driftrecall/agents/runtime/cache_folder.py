"""The folder of `--cache-dir`: a file for each partition, which its owner keeps locked.

Workers may share it, and then a partition's next owner takes over its file too.
"""

import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.stage import log
from driftrecall.agents.runtime.threads import on_thread
from driftrecall.topics.storage.cache import Cache, delete_unless_in_use

_SUFFIX = ".driftrecall-cache"
# A partition that has left may come back. If not, its file must go: it may hold deleted streams.
_UNUSED_SECONDS = 600


class CacheFolder:
    def __init__(self, config: WorkerConfig) -> None:
        self._path = config.cache_dir or platformdirs.user_cache_path("driftrecall") / "streams"
        self._topic, self._lasting = config.topics.state, not config.embedded_broker
        self._looked_at = time.monotonic()
        if self._lasting:
            log.info("The cache is in %s", self._path.absolute())

    def open(self, partition: int) -> Cache:
        return Cache(self._path / f"{self._topic}-{partition}{_SUFFIX}" if self._lasting else None)

    def remove_unused(self) -> None:
        """Now and then, in the background."""
        if self._lasting and time.monotonic() > self._looked_at + _UNUSED_SECONDS:
            self._looked_at = time.monotonic()
            on_thread(lambda: remove_unused(self._path, self._topic, time.time() - _UNUSED_SECONDS))


def remove_unused(folder: Path, topic: str, before: float) -> None:
    """Another deployment's files are left for its own next start."""
    for path in folder.glob(f"{topic}-[0-9]*{_SUFFIX}"):
        with suppress(OSError):
            if path.stat().st_mtime < before:
                delete_unless_in_use(path)
