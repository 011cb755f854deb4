"""Workers with so little memory that they put streams away after every round."""

import random
import resource
import shutil
import signal
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import click
import msgspec
import psutil
import pytest

from driftrecall.agents.runtime import memory
from driftrecall.agents.runtime.checkpointing import CheckpointWriter
from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.cli.options import ByteSize
from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.progress import Progress
from driftrecall.topics.storage.shard import Shard
from tests.agents.configs import worker_config
from tests.deployments import eventually
from tests.journals import batch
from tests.streams import mixed_records

TIGHT = ("--memory=1MB", "--partitions=1", "--checkpoint-interval=0.2", "--session-timeout=6")
STREAMS = [f"tenant-{number}" for number in range(8)]


class Traffic:
    """Each label comes with the next wave. Every answer must be that of a lone stream."""

    def __init__(self, deployment):
        self._deployment, self._expected = deployment, {name: [] for name in STREAMS}
        self._streams = {name: Stream(name) for name in STREAMS}
        self._records = {name: [*mixed_records(400, seed=at)] for at, name in enumerate(STREAMS)}
        self._labels = {name: [] for name in STREAMS}

    def wave(self):
        for name, records in self._records.items():
            due, self._records[name] = records[:30], records[30:]
            asked = [msgspec.structs.replace(each, stream=name, label=None) for each in due]
            messages = [*self._labels[name], *asked]
            self._labels[name] = [Label(stream=name, id=each.id, label=each.label) for each in due]
            self._deployment.send(messages)
            made = self._streams[name].process(messages).predictions
            self._expected[name] += [(each.id, each.probabilities) for each in made]
        sent = self._deployment.read("predictions", sum(map(len, self._expected.values())))
        for name, expected in self._expected.items():
            assert [(p["id"], p["probabilities"]) for p in sent if p["stream"] == name] == expected


def test_outputs_are_the_same_with_a_cache_that_is_kept_deleted_damaged_or_full(deployment):
    traffic, worker = Traffic(deployment), deployment.start(*TIGHT).ready()
    traffic.wave()
    traffic.wave()
    eventually(lambda: worker.metrics()["streams_in_memory"] == 1)
    assert (worker.metrics()["streams"], worker.metrics()["labels_awaited"]) == (8, 240)
    assert "is over --memory" in worker.log
    assert "--memory is 1,000,000 bytes" in worker.log
    worker.stop()

    worker = deployment.start(*TIGHT).ready()
    traffic.wave()
    worker.stop()

    (file,) = deployment.cache.glob("*cache")
    file.write_bytes(random.Random(0).randbytes(file.stat().st_size))
    worker = deployment.start(*TIGHT).ready()
    assert "is damaged, and begins anew" in worker.log
    traffic.wave()
    worker.stop()

    # This damage shows only when a stream is needed.
    with closing(sqlite3.connect(file)) as database, database:
        rows = database.execute("SELECT rowid, value FROM items").fetchall()
        own = [[at] for at, value in rows if b"name\xa8tenant-7" in zlib.decompress(value)]
        database.executemany("UPDATE items SET value = x'00' WHERE rowid = ?", own)
    worker = deployment.start(*TIGHT).ready()
    traffic.wave()
    assert "failed: a value is missing or altered" in worker.log

    full = file.stat().st_size // 2
    psutil.Process(worker.process.pid).rlimit(resource.RLIMIT_FSIZE, (full, full))
    traffic.wave()
    worker.says("cannot take stays in memory")
    traffic.wave()
    worker.stop(signal.SIGKILL)

    shutil.rmtree(deployment.cache)
    deployment.start(*TIGHT)
    traffic.wave()
    assert not deployment.read("rejected")


def test_a_restart_reads_only_what_is_new_and_a_deleted_stream_leaves_the_cache(deployment):
    options = (*TIGHT, "--strategy=majority")
    worker = deployment.start(*options).ready()
    deployment.send({"stream": name, "id": 1, "text": f"{name} secret"} for name in STREAMS)
    deployment.read("predictions", 8)
    eventually(lambda: worker.metrics()["checkpoints_total"] and not deployment.raw("journal"))
    deployment.send([{"type": "delete", "stream": STREAMS[0]}], "commands")
    eventually(lambda: worker.metrics()["streams"] == 7)
    worker.stop()

    (file,) = deployment.cache.glob("*cache")
    with closing(sqlite3.connect(file)) as database:
        values = [value for (value,) in database.execute("SELECT value FROM items")]
        [(bookmark,)] = database.execute("SELECT offset FROM bookmark")
    stored = b"".join(map(zlib.decompress, values))
    assert [f"{name} secret".encode() in stored for name in STREAMS] == [False] + [True] * 7
    since = [each.key() for each in deployment.raw("state") if each.offset() >= bookmark]
    assert {b"manifest", b"progress"} <= set(since)
    assert len(since) < 7


def test_streams_that_come_and_go_between_checkpoints_do_not_fill_the_cache():
    shard, counts = Shard({}), []
    writer = CheckpointWriter([], shard.chunks)
    partition = JournalPartition(("journal", 0), shard, writer, Checkpoint(), Progress(0), False)
    for number in range(800):
        record = Record(stream=STREAMS[number % 8], text="a", label="x")
        shard.process([batch([record], max_streams=8)])
        shard.put_away_next()
        partition.sweep()
        shard.chunks.erase_some()
        counts.append(len(shard.chunks.cache.sizes()))
    assert max(counts) < 300
    assert [each.counters.records for each in shard.streams.values()] == [100] * 8


def test_the_longest_idle_streams_go_first_and_more_go_as_the_process_grows(monkeypatch):
    usage = SimpleNamespace(rss=0)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: usage)
    monkeypatch.setattr(memory, "_MOST_SECONDS", 60)
    budget, shards = memory.MemoryBudget(10**7), [Shard({}), Shard({})]
    for number in range(101):
        shard = shards[number % 2]
        shard.process([batch([Record(stream=str(number), text="a")], max_streams=99)])
        shard.lanes[str(number)].served_at = number
    for usage.rss, kept in [(6e6, 101), (8e6, 50), (8e6, 50), (8.5e6, 25), (2e7, 1)]:
        budget.enforce(shards)
        assert {int(name) for each in shards for name in each.in_memory} == {
            *range(101 - kept, 101)
        }


@pytest.mark.parametrize(
    ("own", "limits", "budget"),
    [
        ("0::/", {"memory.max": 1000}, 800),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/a/b", {"a/memory.max": 1000, "a/b/memory.max": 2000, "c/memory.max": 5}, 800),
        ("4:memory:/docker/1\n3:cpu:/\n0::/", {"memory/memory.limit_in_bytes": 1000}, 800),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_the_default_budget_follows_the_control_group(monkeypatch, tmp_path, own, limits, budget):
    for name, content in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.default_budget() == (budget or psutil.virtual_memory().total // 2)


@pytest.mark.parametrize(("given", "meant"), [("~/cache", Path.home() / "cache"), ("", None)])
def test_the_cache_folder_may_begin_with_a_tilde_or_be_left_empty(given, meant):
    nowhere = SimpleNamespace(broker="127.0.0.1:1")
    deployment = SimpleNamespace(connection=nowhere, topics=SimpleNamespace(prefix="p"))
    assert worker_config(deployment, f"--cache-dir={given}").cache_dir == meant


def test_sizes_are_read_as_kubernetes_reads_them():
    sizes = {"1GB": 10**9, "1.5g": 15 * 10**8, "512Mi": 2**29, "2 GiB": 2**31, 4096: 4096}
    assert {given: ByteSize()(given) for given in sizes} == sizes
    for wrong in ("", "lots", "0MB", "-1GB", "1,5GB", "1ib"):
        with pytest.raises(click.BadParameter):
            ByteSize()(wrong)
