"""Models that earlier releases saved. `snapshots/observing.py` says what is recorded of them."""

import msgspec
import numpy as np
import pytest

from driftrecall.models.persistence import snapshot
from driftrecall.models.registry import STRATEGIES
from tests.models.snapshots.observing import (
    FOLDER,
    SAVED,
    going_on,
    on_opening,
    open_saved,
    recorded,
    repinned_file,
    stored_messages,
)


def assert_as_recorded(found, expected, path=""):
    """Equal, but for rounding and for the fields that have been added since."""
    if isinstance(expected, dict):
        assert expected.keys() <= found.keys(), path
        for key, value in expected.items():
            assert_as_recorded(found[key], value, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for at, value in enumerate(expected):
            assert_as_recorded(found[at], value, f"{path}/{at}")
    elif isinstance(expected, float):
        assert abs(found - expected) <= 1e-9, path
    else:
        assert found == expected, path


def test_every_strategy_has_a_saved_model():
    assert {recorded(name)["on_opening"]["strategy"] for name in SAVED} == set(STRATEGIES)


@pytest.mark.parametrize("name", SAVED)
def test_it_opens_whole(name):
    answers = recorded(name)
    found = on_opening(name, stored_messages(answers["messages"]))
    assert_as_recorded(found, answers["on_opening"])


@pytest.mark.parametrize("name", SAVED)
def test_saving_it_again_loses_nothing(name):
    held = snapshot.upgraded((FOLDER / name).read_bytes())
    np.testing.assert_equal(snapshot.upgraded(open_saved(name).dump()), held)


@pytest.mark.parametrize("name", SAVED)
def test_it_goes_on_as_it_did(name):
    answers, repinned = recorded(name), repinned_file(name)
    expected = (
        msgspec.json.decode(repinned.read_bytes()) if repinned.exists() else answers["going_on"]
    )
    assert_as_recorded(going_on(name, stored_messages(answers["messages"])), expected)
