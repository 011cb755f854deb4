"""Compiled loops are kept until anything that they could call changes."""

import os
import shutil
import subprocess
import sys
import time

import numba
import pytest

from driftrecall.models.jit import cache
from tests.deployments import ROOT

PART = """
from driftrecall.models.jit.compiled import part_of_loop

@part_of_loop
def part():
    return {}
"""
LOOP = """
from driftrecall.models.jit.compiled import compiled
from ..models.features.far import part as far
from .near import part as near

@compiled
def loop():
    return far() + near()

print(loop(), "loaded" if loop.stats.cache_hits else "compiled")
"""


@pytest.mark.slow
def test_an_edit_to_a_relatively_imported_part_is_noticed(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "driftrecall", tmp_path / "driftrecall", ignore=ignore)
    near, far = package / "topics" / "near.py", package / "models" / "features" / "far.py"
    near.write_text(PART.format(1))
    far.write_text(PART.format(10))
    near.with_name("loop.py").write_text(LOOP)

    def run():
        command = [sys.executable, "-B", "-m", "driftrecall.topics.loop"]
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert (run(), run()) == ("11 compiled", "11 loaded")
    near.write_text(PART.format(2))
    assert run() == "12 compiled"
    far.write_text(PART.format(20))
    assert run() == "22 compiled"


ON_DEMAND = """
import numba
from driftrecall.models.jit.compiled import compiled_in_place
from driftrecall.models.jit.on_demand import UNITS, part_on_demand

@part_on_demand
def halved(number) -> float:
    return number / 2

@part_on_demand
def unfit(number) -> float:
    return number.no_such_field

@compiled_in_place
def loop(number):
    return unfit(number) if number < 0 else halved(number) if number else 0.0

def main():
    unit = UNITS[halved]
    print(loop(0), len(unit.overloads), loop(3), loop(5), len(unit.overloads), end=" ")
    print("loaded" if loop.stats.cache_hits and unit.stats.cache_hits else "compiled", end=" ")
    try:
        loop(-1)
    except numba.TypingError as error:
        print("no_such_field" in str(error), loop(7))
"""


COMPILED, LOADED = (f"0.0 0 1.5 2.5 1 {how} True 3.5\n" for how in ("compiled", "loaded"))
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
# Permissions do not stop root.
READ_ONLY = """
import os, sys
def refuse_writing(event, arguments):
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError(30, "Read-only file system")
sys.addaudithook(refuse_writing)
"""
FORKED_WHILE_COMPILING = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock
import driftrecall.models.jit.compiled
began = threading.Event()
threading.Thread(target=global_compiler_lock(lambda: began.set() or time.sleep(0.5))).start()
began.wait()
if os.fork():
    os._exit(os.wait()[1])
signal.alarm(60)
"""
# Ctrl-C comes within one of LLVM's calls to Python, and the loops are then run once more.
INTERRUPTED = """
import signal
from numba.core.codegen import JITCodeLibrary
hook, presses = JITCodeLibrary.{0}, [signal.SIGINT]
def pressed_within(module, *more):
    if presses and "loop" in module.name:
        signal.raise_signal(presses.pop())
    return hook(module, *more)
JITCodeLibrary.{0} = staticmethod(pressed_within)
signal.signal(signal.SIGINT, signal.default_int_handler)
import loops
try:
    loops.main()
except KeyboardInterrupt:
    print("heard", signal.getsignal(signal.SIGINT) is signal.default_int_handler, end=" ")
"""


@pytest.fixture
def run_loops(tmp_path):
    (tmp_path / "loops.py").write_text(ON_DEMAND)
    environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}

    def run(first=""):
        command = [sys.executable, "-B", "-c", f"{first}\nimport loops; loops.main()"]
        return subprocess.check_output(
            command, cwd=tmp_path, env=environment, text=True, stderr=subprocess.PIPE
        )

    return run


@pytest.mark.slow
def test_a_part_on_demand_is_compiled_when_reached_and_kept_even_if_read_only(run_loops):
    assert (run_loops(), run_loops(), run_loops(READ_ONLY)) == (COMPILED, LOADED, LOADED)


@pytest.mark.slow
def test_a_full_disk_stops_no_loop(run_loops):
    assert (run_loops(FULL_DISK), run_loops()) == (COMPILED, COMPILED)


@pytest.mark.slow
@pytest.mark.parametrize("files", ["*.nbc", "*.nbi"])
def test_damaged_code_is_made_anew(run_loops, tmp_path, files):
    run_loops()
    for file in tmp_path.rglob(files):
        os.truncate(file, file.stat().st_size // 2)
    assert (run_loops(), run_loops()) == (COMPILED, LOADED)


@pytest.mark.slow
def test_a_child_can_compile_though_its_parent_was_compiling(run_loops):
    assert run_loops(FORKED_WHILE_COMPILING) == COMPILED


@pytest.mark.slow
def test_ctrl_c_is_heard_while_a_loop_is_compiled_or_loaded(run_loops):
    assert run_loops(INTERRUPTED.format("_object_compiled_hook")) == f"heard True {COMPILED}"
    assert run_loops(INTERRUPTED.format("_object_getbuffer_hook")) == f"heard True {LOADED}"


HANDLED_IN_C = """
import atexit, ctypes, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
ctypes.CDLL(None).signal(signal.SIGINT, ctypes.c_void_p(signal.SIG_IGN))
atexit.register(lambda: signal.raise_signal(signal.SIGINT) or print("kept"))
"""


@pytest.mark.slow
def test_a_handler_of_ctrl_c_that_was_set_in_c_is_kept(run_loops):
    assert run_loops(HANDLED_IN_C) == f"{COMPILED}kept\n"


UNREHEARSED = """
import gc
from numba.core.dispatcher import Dispatcher
from driftrecall.agents.runtime.rehearsal import rehearse
from driftrecall.models.jit.cache import KeptCode

rehearse("recall", {"context": False, "max_classes": 2}, explain=1)
loops = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
loops = [each for each in loops if type(each._cache) is KeptCode]
loops = [each for each in loops if ".papers." not in each.py_func.__module__]
print(len(loops) > 50, [each.__name__ for each in loops if not each.overloads])
"""


@pytest.mark.slow
def test_a_rehearsal_reaches_every_loop_and_part_whatever_the_settings():
    said = subprocess.check_output([sys.executable, "-c", UNREHEARSED], cwd=ROOT, text=True)
    assert said == "True []\n"


@pytest.fixture
def folder_at_start(tmp_path, monkeypatch):
    """The folder that a new process would choose."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", cache._folder.__wrapped__)
    return lambda: cache.cache_folder(ROOT / "driftrecall" / "models" / "recall")


def test_another_numba_has_another_folder(folder_at_start, monkeypatch):
    usual = folder_at_start()
    monkeypatch.setattr(numba, "__version__", "0.0")
    assert folder_at_start() != usual


def test_only_our_folders_unused_for_two_weeks_are_removed(folder_at_start):
    own = folder_at_start()
    days_unused = {own.name: 90, "a" * 16: 15, "b" * 16: 13, "notes": 90}
    for name, days in days_unused.items():
        (own.parent / name / "loops").mkdir(parents=True)
        os.utime(own.parent / name, (time.time() - days * 24 * 3600,) * 2)
    folder_at_start()
    left = {loops.parent.name for loops in own.parent.glob("*/loops")}
    assert left == {own.name, "b" * 16, "notes"}
