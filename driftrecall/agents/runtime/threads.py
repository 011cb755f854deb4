"""Runs calls that may never return."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def on_thread(work: Callable[[], None]) -> Future[None]:
    """A daemon's, so that a call stuck on a dead broker cannot keep the process alive."""
    done: Future[None] = Future()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)
        finally:
            # confluent-kafka can raise an object that is no `BaseException`.
            if not done.done():
                done.set_exception(RuntimeError("a thread died; its traceback is in the log"))

    done.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return done
