"""Keeps Ctrl-C out of LLVM's callbacks and destructors, where its exception would be lost."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_presses: list[int] = []


@contextmanager
def interrupt_put_off() -> Iterator[None]:
    """Until this block ends, or one within it. A program's own handler is left alone."""
    is_usual = signal.getsignal(signal.SIGINT) in (signal.default_int_handler, _note)
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, _note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if _presses:
            _presses.clear()
            raise KeyboardInterrupt


def _note(number: int, frame: object) -> None:
    _presses.append(number)
