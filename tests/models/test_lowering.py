"""Our shorter way through numba gives what numba's own does."""

import gc
from copy import deepcopy
from itertools import product
from typing import NamedTuple

import numba
import numpy as np
import pytest

from driftrecall.models.jit.linking import LoopCompiler
from driftrecall.models.jit.pinning import _lay_out, _Order
from driftrecall.models.jit.undisturbed import undisturbed

NUMBERS = range(-3, 4)
CUBE = np.arange(4 * 5 * 6, dtype=np.float32).reshape(4, 5, 6)


def ranges(start, stop, step):
    trace = 0
    for number in range(stop):
        trace = trace * 3 + number + 1
    for number in range(start, stop):
        trace = trace * 5 + number + 1
    for number in range(np.uint64(abs(start)), np.uint64(abs(stop))):
        trace = trace * 3 + np.int64(number) + 1
    for number in range(start, stop, step):
        trace = trace * 7 + number + 1
    return trace


def reads(cube, one, other):
    plane, line, unsigned = cube[one], cube[one, other], np.uint32(abs(other))
    sizes = len(plane), plane.shape[1], plane.size, plane.strides[0], len(line), line.size
    return sizes, cube[one, other, -1], plane[other, one], line[unsigned], cube[one, :, other][1]


def writes(cube, one, other):
    cube[one, other, one] = 1000
    cube[other][one, np.uint8(2)] += 0.1
    flags = cube[one, other, 0] > 50, cube[other, one, 0] > 50
    cube[0, 0, 0] = flags[0] + flags[1]
    return cube[one, other, one], cube[other, one, 2], cube[0, 0, 0]


def choices(one, other):
    small, single = np.uint8(one) if one > 0 else np.uint8(0), np.float32(0.1)
    return max(one, other), min(other, one, 2), max(small, -1), min(single, other), small in (1, 3)


def choices_in_tuples(one, other):
    return max((one, other)), min((one, other, 2)), max(one > 0, other > 0)


def arithmetic(one, other):
    mixed = one
    if other > 0:
        mixed = one / other
    mixed += 1
    return mixed, one // other, one % other, one**2, np.float32(one) * 0.1, one << 2, one <= other


CASES = {
    ranges: [each for each in product(NUMBERS, repeat=3) if each[2]],
    reads: [(CUBE, *at) for at in product(NUMBERS, repeat=2)],
    writes: [(CUBE, *at) for at in product(NUMBERS, repeat=2)],
    choices: list(product((-1.5, 1.0, 2.0, 3.0, np.nan), repeat=2)),
    choices_in_tuples: list(product(NUMBERS, repeat=2)),
    arithmetic: list(product(NUMBERS, repeat=2)),
}


@pytest.mark.slow
@pytest.mark.parametrize("function", CASES)
def test_results_are_numbas_own(function):
    ours = numba.njit(function, error_model="numpy", _nrt=False, pipeline_class=LoopCompiler)
    usual = numba.njit(function, error_model="numpy")
    for case in CASES[function]:
        assert repr(ours(*deepcopy(case))) == repr(usual(*deepcopy(case))), case[-2:]
    assert ours.nopython_signatures == usual.nopython_signatures


@pytest.mark.slow
def test_indexes_are_checked_on_request():
    checked = numba.njit(writes, boundscheck=True, _nrt=False, pipeline_class=LoopCompiler)
    with pytest.raises(IndexError):
        checked(CUBE.copy(), 0, 5)


class Group(NamedTuple):
    numbers: object
    inner: tuple


@pytest.mark.slow
def test_a_group_is_laid_out_whole_or_refused():
    lay_out = numba.njit(_lay_out.py_func, _nrt=False, pipeline_class=LoopCompiler)
    group, words = Group(np.zeros(3), (CUBE[0],)), np.zeros(7 + 9, np.intp)
    lay_out(_Order(group, words.ctypes.data))
    assert words[2:7].tolist() == [3, 8, group.numbers.ctypes.data, 3, 8]
    assert words[9:].tolist() == [30, 4, CUBE.ctypes.data, 5, 6, 24, 4]
    (compiled,) = lay_out.overloads.values()
    for wrong in (np.zeros(3, np.float32), [0.0]):
        with pytest.raises(TypeError, match="differs in type"):
            compiled.entry_point(_Order(group._replace(numbers=wrong), words.ctypes.data))


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_is_left_as_it_was_found(collecting):
    def fail():
        raise ValueError(gc.isenabled())

    try:
        (gc.enable if collecting else gc.disable)()
        with pytest.raises(ValueError, match="False"):
            undisturbed(fail)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
