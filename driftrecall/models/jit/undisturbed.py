"""Spares the compiler two costs of CPython's, which are a sixth of its time."""

import gc
from collections.abc import Callable
from typing import Any


def undisturbed(work: Callable[[], Any]) -> Any:
    collecting = gc.isenabled()
    gc.disable()  # It would walk all that the compiler has made, again and again.
    try:
        return work()
    finally:
        if collecting:
            gc.enable()


# CPython keeps its stack of frames in blocks of 16 kB. Each call across the end of one maps and
# unmaps the next, and the compiler recurses deeply. This makes one frame ask for just over 1 MB,
# so it gets a block of 2 MB, whose rest holds all the calls beneath it.
undisturbed.__code__ = undisturbed.__code__.replace(co_stacksize=2**17)
