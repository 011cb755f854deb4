"""Saved models open whole, and damaged ones are refused."""

import random
import zlib
from pathlib import Path

import msgspec
import pytest

from driftrecall.errors import SnapshotError
from driftrecall.models.persistence import snapshot
from driftrecall.models.registry import STRATEGIES
from driftrecall.models.stream import Stream
from tests.models.snapshots.make import LATER, RELEASED, described
from tests.streams import mixed_records


@pytest.fixture(scope="module")
def dumped():
    stream = Stream("s")
    stream.process(list(mixed_records(400)))
    return stream.dump()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_version_1_snapshot_opens_and_goes_on_as_it_did(strategy):
    stream = Stream.load(Path(RELEASED, f"{strategy}.v1").read_bytes())
    expected = msgspec.json.decode(Path(RELEASED, "v1.json").read_bytes())[strategy]
    assert described(stream, LATER) == expected


def test_any_damage_is_refused(dumped):
    rng = random.Random(0)
    for _ in range(300):
        at = rng.randrange(len(dumped) if rng.random() < 0.7 else 40)
        flipped = bytes([dumped[at] ^ rng.randrange(1, 256)])
        damaged = dumped[:at] + rng.choice([b"", flipped + dumped[at + 1 :], dumped[at + 9 :]])
        try:
            # A few bits of a zlib stream carry nothing.
            assert Stream.load(damaged).dump() == dumped
        except SnapshotError:
            continue


@pytest.mark.parametrize("part", ["vocabulary", "strategy"])
@pytest.mark.parametrize("change", [lambda array: array.astype("f2"), lambda array: array[:, None]])
def test_an_array_of_another_type_never_reaches_a_loop(dumped, part, change):
    state = snapshot.load(dumped)
    own = state["runner"][part]
    arrays, name = (own["slots"], "uses") if part == "vocabulary" else (own["memory"], "stack")
    arrays[name] = change(arrays[name])
    with pytest.raises(SnapshotError, match="axes of"):
        Stream.load(snapshot.dump(state))


def test_damage_under_a_good_checksum_does_not_crash_the_loader(dumped):
    rng, header, body, refused = random.Random(0), dumped[:10], zlib.decompress(dumped[10:]), 0
    names = [at for at in range(len(body)) if body[at : at + 3].isalpha()]
    for _ in range(200):
        at = rng.choice(names) + rng.randrange(-2, 12)
        damaged = body[:at] + bytes([rng.randrange(256)]) + body[at + 1 :]
        try:
            Stream.load(header + zlib.compress(damaged, 0))
        except SnapshotError:
            refused += 1
    assert refused > 10


def test_a_newer_snapshot_asks_for_an_upgrade(dumped, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(snapshot, "FORMAT_VERSION", 2)
        newer = Stream.load(dumped[:8] + b"\0\2" + dumped[10:]).dump()
    with pytest.raises(SnapshotError, match=r"format version 2 .* upgrade driftrecall"):
        Stream.load(newer)


def test_a_warm_start_takes_the_model_and_leaves_the_counts(dumped):
    records = list(mixed_records(420))[400:]
    resumed = Stream.load(dumped).process(records).predictions
    warm = Stream.load(dumped, warm_start="new")
    started = Stream.load(warm.dump()).process(records).predictions
    assert [(each.stream, each.record) for each in started] == [("new", n) for n in range(20)]
    assert [each.probabilities for each in started] == [each.probabilities for each in resumed]
