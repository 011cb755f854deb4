"""The mirror's streams are the worker's, wherever checkpoints fall and whatever it has missed."""

import gc
import random
import zlib
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from driftrecall.models.messages import ImportPart, Label, Record, RenameClass
from driftrecall.models.stream import Stream, join
from driftrecall.models.stream.describing import overview
from driftrecall.models.stream.pages import Pages
from driftrecall.topics.mirror import Copy, listing
from driftrecall.topics.mirror.partitions import Partition
from driftrecall.topics.mirror.tables import Tables
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.journal import decode_entry, model_entries
from driftrecall.topics.storage.shard import Shard
from driftrecall.topics.wire.commands import DeleteStream
from tests.journals import batch, checkpointed


@pytest.fixture
def mirror():
    tables = Tables()
    with tables.locked() as db:
        own = SimpleNamespace(tables=tables, db=db, partitions={0: Partition(0, db)}, faults_seen=0)
    own.partitions[0].adopt_checkpoint()
    return own


def adopt(mirror, messages):
    for key, value in messages:
        mirror.partitions[0].state.put(key, value)
    mirror.partitions[0].adopt_checkpoint()


def entries(rng):
    for number in range(60):
        if number % 20 == 0:
            model = Stream(strategy="majority")
            model.process([Record(text="a", label=f"warm{number}")])
            yield from map(decode_entry, model_entries(model.dump()))
        messages = []
        for name in rng.choices("abcdef", k=rng.randrange(1, 6)):
            kinds = [
                Record(stream=name, id=rng.randrange(9), text="a"),
                Label(stream=name, id=rng.randrange(9), label=rng.randrange(3)),
                RenameClass(stream=name, old=0, new=1),
                DeleteStream(name),
            ]
            messages += rng.choices(kinds, [10, 6, 1, 2])
        yield batch(messages, max_streams=4, warm_start=rng.random() < 0.5)


@pytest.mark.parametrize("seed", range(6))
def test_copies_and_the_list_follow_the_worker(mirror, monkeypatch, seed):
    monkeypatch.setattr(join, "UNPAGED_RECORDS", seed)
    rng, shard, partition = random.Random(seed), Shard({}), mirror.partitions[0]
    state, unread_state, unread, copies = (
        [],
        [],
        [],
        {name: Copy(mirror, name) for name in "abcdef"},
    )
    for entry in entries(rng):
        unread.append((shard.head, entry))
        shard.process([entry])
        if rng.random() < 0.2:
            unread_state.append(checkpointed(shard, Checkpoint.read(state)[0]))
            state += unread_state[-1]
        while unread_state and rng.random() < 0.5:
            adopt(mirror, unread_state.pop(0))
        if rng.random() < 0.5:
            continue
        for offset, own in unread:
            if offset >= partition.head:
                partition.file(offset, own)
        unread, streams = [], shard.streams
        records = {each.stream: each.records for each in listing.overviews(mirror.db, "", 0, -1)}
        assert records == {name: stream.counters.records for name, stream in streams.items()}
        for name in rng.sample(sorted(streams), len(streams) // 2):
            copies[name].advance()
            assert zlib.crc32(copies[name].stream.dump()) == zlib.crc32(streams[name].dump())
            (line,) = listing.overviews(mirror.db, name.upper(), 0, -1)
            assert replace(line, size=0) == overview(streams[name])


@pytest.mark.parametrize("from_checkpoint", [True, False])
def test_a_copy_keeps_its_pages_in_the_mirror_until_it_goes(mirror, monkeypatch, from_checkpoint):
    monkeypatch.setattr(join, "UNPAGED_RECORDS", 4)
    shard, state = Shard({}), []

    def take(messages, checkpoint=True):
        mirror.partitions[0].file(shard.head, entry := batch(messages))
        shard.process([entry])
        if checkpoint:
            state.extend(news := checkpointed(shard, Checkpoint.read(state)[0]))
            adopt(mirror, news)

    take([Record(id=id, text=f"text {id}") for id in range(1_000)], from_checkpoint)
    (copy := Copy(mirror, "default")).advance()
    expected = shard.streams["default"].dump()
    assert copy.stream.shelved
    take([Label(id=id, label="a") for id in range(1_000)])
    take([Record(text="later")])
    assert copy.stream.dump() == expected

    del copy
    gc.collect()
    take([Record(text="last")])
    held = {key for (key,) in mirror.db.execute("SELECT key FROM state")}
    assert held == {key for key, value in dict(state).items() if value is not None}


def test_a_stream_is_sized_without_gathering_its_waiting_records(mirror, monkeypatch):
    monkeypatch.setattr(join, "UNPAGED_RECORDS", 4)
    rng, shard = random.Random(0), Shard({})
    entry = batch([Record(id=id, text=rng.randbytes(100).hex()) for id in range(1_000)])
    shard.process([entry])
    checkpoint, _ = Checkpoint.read(checkpointed(shard, Checkpoint()))
    mirror.partitions[0].file(0, entry)
    monkeypatch.delattr(Pages, "records")
    (copy := Copy(mirror, "default")).advance()
    assert copy.size == pytest.approx(checkpoint.size, rel=0.05)


def test_an_imported_stream_puts_its_older_waiting_records_away_at_once(monkeypatch):
    monkeypatch.setattr(join, "UNPAGED_RECORDS", 4)
    model, shard = Stream(strategy="majority"), Shard({})
    model.process([Record(id=id, text="a") for id in range(100)])
    shard.process([batch([ImportPart(upload="u", part=0, last=True, content=model.dump())])])
    assert shard.streams["default"].shelved
    assert shard.streams["default"].dump() == model.dump()


def test_a_list_unpacks_no_stream_and_puts_trouble_first(mirror, monkeypatch):
    shard = Shard({})
    troubled = [Record(stream="z", text="a")] * 1_000
    shard.process([batch([*(Record(stream=name, text="a", label=1) for name in "cab"), *troubled])])
    monkeypatch.delattr(Stream, "load")
    adopt(mirror, checkpointed(shard, Checkpoint()))
    lines = listing.overviews(mirror.db, "", 0, 3)
    assert [(each.stream, each.labels, each.attention) for each in lines] == [
        ("z", 0, ["no_labels"]),
        ("a", 1, []),
        ("b", 1, []),
    ]
    assert (listing.outdated(mirror.db), listing.totals(mirror.db, "")) == ([], (4, 1))
