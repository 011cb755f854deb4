"""Where compiled loops are kept.

numba watches only a loop's own file, and would miss an edit to a part that the loop calls. So each
folder is named after all the sources that its loops could call, and after numba's version.
"""

import hashlib
import logging
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult

from driftrecall.models.jit.interrupts import interrupt_put_off

_MODELS = Path(__file__).parents[1]
_NAME_LENGTH = 16
_KEPT_UNUSED_SECONDS = 14 * 24 * 3600

UNWRITABLE: set[Path] = set()  # The folders in which this process could not keep a loop.


class KeptCode(NullCache):  # type: ignore[misc]
    """A loop's cache. It may be asked amid a record, so no trouble with a file is an error.

    numba's own would also pass over a read-only folder, for one whose name misses edits.
    """

    def __init__(self, loop: Callable[..., Any]) -> None:
        self._folder = cache_folder(Path(loop.__code__.co_filename).parent)
        self._name = f"{loop.__module__}.{loop.__qualname__}"

    @interrupt_put_off()
    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        files = self._files(signature, context.codegen())
        try:
            kept = files.load(signature)
            return kept and CompileResult._rebuild(context, *kept)
        except Exception:  # A damaged file can raise anything.
            with suppress(OSError):
                files.flush()
            return None

    @interrupt_put_off()
    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Addresses that hold in this process alone.
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._files(signature, compiled.codegen).save(signature, compiled._reduce())
        except OSError as error:
            if self._folder not in UNWRITABLE:
                UNWRITABLE.add(self._folder)
                logging.getLogger("driftrecall").warning(
                    "Compiled code cannot be kept in %s (%s), so each run makes it anew: "
                    "name a writable folder in NUMBA_CACHE_DIR",
                    *(self._folder, error.strerror),
                )

    def _files(self, signature: Any, codegen: Any) -> Any:
        """Each version has its own, or two processes could file different code under one number."""
        version = f"{signature} {codegen.magic_tuple()} {sys.implementation.cache_tag}"
        name = f"{self._name}-{hashlib.sha256(version.encode()).hexdigest()[:_NAME_LENGTH]}"
        return IndexDataCacheFile(str(self._folder), name, source_stamp=None)


def cache_folder(package: Path) -> Path:
    """For loops in that package, which may call its own parts and those under `models`."""
    return _folder(_MODELS) if package.is_relative_to(_MODELS) else _folder(_MODELS, package)


@cache
def _folder(*packages: Path) -> Path:
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for package in packages:
        for source in sorted(filter(Path.is_file, package.rglob("*.py"))):
            digest.update(bytes(source.relative_to(package)) + b"\0" + source.read_bytes() + b"\0")
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("driftrecall")
    folder = Path(root, "compiled", digest.hexdigest()[:_NAME_LENGTH])
    with suppress(OSError):  # A folder that cannot be written may still be read.
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        _remove_unused(folder.parent, before=folder.stat().st_mtime - _KEPT_UNUSED_SECONDS)
    return folder


def _remove_unused(root: Path, before: float) -> None:
    """A process that has been running all this time keeps its loops, or compiles them again."""
    for folder in root.glob("[0-9a-f]" * _NAME_LENGTH):
        if folder.stat().st_mtime < before:
            shutil.rmtree(folder, ignore_errors=True)
