"""A partition's cache, against a state topic that is a plain list."""

import gc
import os
import random
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from driftrecall.agents.runtime.cache_folder import remove_unused
from driftrecall.models.messages import Record
from driftrecall.topics.storage.cache import Cache, DamagedCacheError
from driftrecall.topics.storage.checkpoints import PROGRESS, Checkpoint
from driftrecall.topics.storage.chunks import Chunks
from driftrecall.topics.storage.fetching import fetch_checkpoint
from driftrecall.topics.storage.progress import Progress, encode_progress
from driftrecall.topics.storage.shard import Shard
from tests.journals import batch, checkpointed


class Topic:
    def __init__(self, seed=0):
        self.messages, self.fetched = [], 0
        self._shard, self._rng = Shard({}), random.Random(seed)

    def checkpoint(self, streams):
        texts = {str(name): self._rng.randbytes(30).hex() for name in streams}
        records = [Record(stream=name, id=1, text=text) for name, text in texts.items()]
        self._shard.process([batch(records, max_streams=999)])
        self.messages += checkpointed(self._shard, Checkpoint.read(self.messages)[0])
        self.messages.append((PROGRESS, encode_progress(Progress(self._shard.head))))
        return self

    def bounds(self, places):
        return dict.fromkeys(places, (0, len(self.messages)))

    def read(self, place, start, end):
        for at in range(start, end):
            self.fetched += 1
            key, value = self.messages[at]
            yield SimpleNamespace(
                offset=lambda a=at: a, key=lambda k=key: k, value=lambda v=value: v
            )

    def fetch(self, path):
        """Checks what comes through the cache, and returns how many messages that took."""
        expected, snapshots = Checkpoint.read(self.messages)
        self.fetched = 0
        with closing(Cache(path)) as cache:
            checkpoint, found = fetch_checkpoint(self, ("state", 0), Chunks(cache))
            same = dict(found) == dict(snapshots)
        assert same
        assert (checkpoint.progress, checkpoint.size) == (expected.progress, expected.size)
        return self.fetched


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state-0.driftrecall-cache"


def test_only_what_is_new_is_read_again(path):
    topic = Topic().checkpoint(range(50))
    assert topic.fetch(path) > 50
    assert topic.fetch(path) == 2
    assert 2 < topic.checkpoint([7]).fetch(path) < 10


@pytest.mark.parametrize("streams", [0, 3, 50, 90])
def test_the_cache_of_a_deleted_topic_misleads_no_successor(path, streams):
    Topic().checkpoint(range(50)).fetch(path)
    successor = Topic(seed=1)
    if streams:
        successor.checkpoint(range(streams))
    successor.fetch(path)


def test_a_progress_before_the_bookmark_is_not_missed(path):
    topic = Topic().checkpoint(range(5))
    topic.fetch(path)
    with closing(Cache(path)) as cache:
        cache.bookmark = len(topic.messages)
    topic.messages.append(Checkpoint.read(topic.messages)[0].message())
    topic.fetch(path)


def test_damage_anywhere_in_the_file_is_harmless_or_is_noticed_and_mended(path):
    topic, rng, noticed = Topic().checkpoint(range(30)), random.Random(0), 0
    topic.fetch(path)
    sound = path.read_bytes()
    for at in range(0, len(sound), 1024):
        cut_short = at % 5 == 0
        rest = b"" if cut_short else rng.randbytes(100) + sound[at + 100 :]
        path.write_bytes(sound[:at] + rest)
        try:
            topic.fetch(path)
        except DamagedCacheError:
            noticed += 1
            assert topic.fetch(path) > 30
    assert noticed


@pytest.mark.parametrize("change", ["value = x'00'", "checksum = checksum + 1", "key = x'02'"])
def test_a_value_that_is_altered_or_lies_under_another_key_is_refused(path, change):
    with closing(Cache(path)) as cache:
        cache.put(b"\1", b"value")
        assert cache.flush()
        cache._rows(f"UPDATE items SET {change}")
        (key,) = cache.sizes()
        with pytest.raises(DamagedCacheError, match="altered"):
            cache.get(key)
    assert not path.exists()


def test_no_flipped_bit_in_the_header_or_the_schema_outlasts_a_second_opening(path):
    with closing(Cache(path)) as cache:
        cache.put(b"old", b"value")
        cache.bookmark = 1
    sound, rng = path.read_bytes(), random.Random(0)

    def use():
        with closing(Cache(path)) as cache:
            cache.put(b"new", b"value")
            return cache.path, b"new" in cache.sizes(), cache.flush(), cache.remove([b"new"])

    for at in (*range(100), *range(sound.index(b"CREATE") - 30, 4096)):
        for bit in (0x80, 1 << rng.randrange(7)):
            path.write_bytes(sound[:at] + bytes([sound[at] ^ bit]) + sound[at + 1 :])
            with suppress(DamagedCacheError):
                use()
            assert use() == (path, True, True, True), (at, bit)


def test_a_file_of_another_layout_is_replaced_before_it_is_relied_on(path):
    topic = Topic().checkpoint(range(30))
    topic.fetch(path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("ALTER TABLE items DROP COLUMN checksum")
    assert topic.fetch(path) > 30
    assert topic.fetch(path) == 2


def test_a_read_only_file_that_cannot_be_replaced_gives_way_to_a_temporary_one(path, monkeypatch):
    Cache(path).close()
    # Permissions do not stop root.
    connect = sqlite3.connect

    def read_only(name, *more, **options):
        return connect(name and f"file:{name}?mode=ro", *more, **options, uri=True)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    monkeypatch.setattr(Path, "unlink", Mock(side_effect=PermissionError))
    with closing(Cache(path)) as cache:
        cache.put(b"key", b"value")
        assert (cache.path, cache.flush()) == (None, True)


def test_a_file_that_cannot_be_opened_is_left_to_whoever_has_it(path, monkeypatch, caplog):
    Topic().checkpoint(range(3)).fetch(path)
    sound, connect = path.read_bytes(), sqlite3.connect

    def barred(name, *more, **options):
        return connect(name and path / "unreachable", *more, **options)

    monkeypatch.setattr(sqlite3, "connect", barred)
    remove_unused(path.parent, "state", before=time.time() + 60)
    assert not caplog.text
    with closing(Cache(path)) as cache:
        assert (cache.path, path.read_bytes()) == (None, sound)


def test_on_a_full_disk_it_erases_without_a_journal_and_uses_that_room(path, monkeypatch):
    monkeypatch.setattr("driftrecall.topics.storage.cache._RETRY_SECONDS", 0)
    with closing(Cache(path)) as cache:
        cache.put(b"old", b"secret" * 10_000)
        assert cache.flush()
        cache._rows("PRAGMA max_page_count = 1")  # It keeps those that it has.
        cache.put(b"new", b"public" * 9_000)
        assert not cache.flush()
        os.utime(journal := path.with_name(f"{path.name}-journal"), (0, 0))
        assert (cache.remove([b"old"]), cache.flush(), journal.stat().st_mtime) == (True, True, 0)
    assert b"secret" not in path.read_bytes()


def test_old_checkpoints_that_kafka_has_yet_to_compact_do_not_pile_up(path):
    topic = Topic().checkpoint(range(100))
    topic.fetch(first := path.with_name("first"))
    for _ in range(6):
        topic.checkpoint(range(100))
    topic.fetch(path)
    assert path.stat().st_size < 3 * first.stat().st_size


def test_a_chunk_that_was_deleted_and_came_back_is_kept():
    topic, chunks = Topic().checkpoint(range(3)), Chunks()
    deletions = [(key, None) for key, _ in topic.messages]
    _, snapshots = Checkpoint.read([*topic.messages, *deletions, *topic.messages], chunks)
    chunks.erase_some()
    assert dict(snapshots) == dict(Checkpoint.read(topic.messages)[1])


def test_what_is_erased_leaves_no_trace_in_the_folder(path):
    rng, chunks = random.Random(0), Chunks(Cache(path))
    contents = [rng.randbytes(rng.choice([300, 3000, 30_000])) for _ in range(400)]
    digests = list(map(chunks.put, contents))
    assert chunks.cache.flush()
    chunks.sweep(set(digests[::4]), digests[1::4])
    while chunks.erase_some():
        pass
    stored = b"".join(each.read_bytes() for each in path.parent.iterdir())
    # zlib leaves random bytes as they are, but a page of the file may end amid them.
    found = [content[50:70] in stored or content[-70:-50] in stored for content in contents]
    assert found == [True, True, False, False] * 100


def test_writes_of_many_lengths_leave_few_statements_to_hold_their_values(path):
    def statements():
        return sum(repr(type(each)) == "<class 'sqlite3.Statement'>" for each in gc.get_objects())

    gc.collect()
    before = statements()
    with closing(Cache(path)) as cache:
        for rows in range(1, 40):
            for row in range(rows):
                cache.put(bytes([rows, row]), b"value")
            assert cache.flush()
        assert 0 < statements() - before <= 4


def test_a_file_has_one_owner_and_goes_once_it_has_long_had_none(path):
    others = {path.with_name("state-0.sqlite"), path.with_name(f"other.{path.name}")}
    for other in others:
        other.touch()
    with closing(Cache(path)):
        with closing(Cache(path)) as second:
            assert second.path is None
        remove_unused(path.parent, "state", before=time.time() + 60)
    remove_unused(path.parent, "state", before=time.time() - 60)
    assert path.exists()
    remove_unused(path.parent, "state", before=time.time() + 60)
    assert set(path.parent.iterdir()) == others


def test_an_unused_file_goes_even_if_it_is_damaged(path):
    path.write_bytes(b"no database" * 1000)
    remove_unused(path.parent, "state", before=time.time() + 60)
    assert not list(path.parent.iterdir())


def test_only_its_user_may_read_the_file(path):
    Topic().checkpoint(range(3)).fetch(path)
    assert path.stat().st_mode & 0o777 == 0o600
