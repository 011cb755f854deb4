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


# Frames lie in blocks of 16 kB, and each call across the end of one maps and unmaps the next. So
# many words make a frame of just over 1 MB. It gets a block of 2 MB, which holds all later calls.
undisturbed.__code__ = undisturbed.__code__.replace(co_stacksize=2**17)
