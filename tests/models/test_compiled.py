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


@pytest.mark.slow
def test_a_part_on_demand_is_compiled_when_reached_and_kept(tmp_path):
    (tmp_path / "loops.py").write_text(ON_DEMAND)
    command = [sys.executable, "-c", "import loops; loops.main()"]
    environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
    for how in ("compiled", "loaded"):
        said = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert said == f"0.0 0 1.5 2.5 1 {how} True 3.5\n"


@pytest.mark.slow
def test_a_rehearsal_reaches_every_part_on_demand():
    code = (
        "import tests.preloaded; from driftrecall.models.jit.on_demand import UNITS; "
        "print(len(UNITS) > 20, [each.__name__ for each in UNITS if not UNITS[each].overloads])"
    )
    said = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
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
