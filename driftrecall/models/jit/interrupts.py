"""Keeps Ctrl-C out of LLVM's callbacks and destructors, where its exception would be lost."""

import ctypes
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGACTION_BYTES = 256  # More than any system's struct.
_presses: list[int] = []


@contextmanager
def interrupt_put_off() -> Iterator[None]:
    """Until this block ends, or one within it. A program's own handler is left alone."""
    is_usual = signal.getsignal(signal.SIGINT) in (signal.default_int_handler, _note)
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_usual and is_main and os.name == "posix"):
        yield
        return
    # Python does not know of a handler that was set in C, as Polars's is, and would lose it.
    sigaction, in_c = ctypes.CDLL(None).sigaction, ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(signal.SIGINT, None, in_c)
    before = signal.signal(signal.SIGINT, _note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        sigaction(signal.SIGINT, in_c, None)
        if _presses:
            _presses.clear()
            raise KeyboardInterrupt


def _note(number: int, frame: object) -> None:
    _presses.append(number)
