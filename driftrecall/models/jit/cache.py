"""Where compiled loops are kept.

numba watches only a loop's own file, and would miss an edit to a part that the loop calls. So each
folder is named after all the sources that its loops could call, and after numba's version.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
import platformdirs

_MODELS = Path(__file__).parents[1]
_NAME_LENGTH = 16
_KEPT_UNUSED_SECONDS = 14 * 24 * 3600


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
    # Whether loops can be kept at all is for numba to find out.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        _remove_unused(folder.parent, before=folder.stat().st_mtime - _KEPT_UNUSED_SECONDS)
    return folder


def _remove_unused(root: Path, before: float) -> None:
    """A process that has been running all this time keeps its loops, or compiles them again."""
    for folder in root.glob("[0-9a-f]" * _NAME_LENGTH):
        if folder.stat().st_mtime < before:
            shutil.rmtree(folder, ignore_errors=True)
