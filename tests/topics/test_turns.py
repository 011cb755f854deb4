"""Turns, failures, putting away, checkpoints and crashes in any order, over plain lists."""

import random
from collections import defaultdict
from types import SimpleNamespace
from zlib import crc32

import pytest

from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream, join
from driftrecall.models.stream.driving import drive
from driftrecall.topics.names import TopicNames
from driftrecall.topics.rebuilding import rebuilt, replayed
from driftrecall.topics.storage.checkpoints import MANIFEST, PROGRESS, Checkpoint, Snapshots
from driftrecall.topics.storage.journal import decode_entry, encode_entry, message_sizes
from driftrecall.topics.storage.progress import Progress, encode_progress
from driftrecall.topics.storage.shard import Shard
from driftrecall.topics.storage.turns import Results, answer
from driftrecall.topics.wire.commands import DeleteStream
from tests.journals import batch, checkpointed, written

TOPICS = TopicNames.under()


@pytest.fixture
def poisons(monkeypatch):
    """A learner fails on these texts, but only once it has learnt from its whole turn."""
    run, texts = Stream.run, {"poison"}

    def failing(self, messages, *rest):
        outputs = yield from run(self, messages, *rest)
        if any(getattr(message, "text", None) in texts for message in messages):
            raise ZeroDivisionError("on purpose")
        return outputs

    monkeypatch.setattr(Stream, "run", failing)
    return texts


@pytest.fixture(autouse=True)
def few_unpaged_records(monkeypatch):
    monkeypatch.setattr(join, "UNPAGED_RECORDS", 4)


class Partition:
    """What Kafka holds, and an owner that takes each step at random."""

    def __init__(self, messages, seed=0):
        self.rng, self.journal, self.state, self.trimmed = random.Random(seed), [], [], 0
        self.predictions, self.rejections = defaultdict(list), []
        first = 0
        while first < len(messages):
            stop = first + self.rng.randint(1, 12)
            self.journal.append(encode_entry(batch(messages[first:stop], first, max_streams=3)))
            first = stop
        self.crash()

    def pairs(self, place):
        return self.state

    def bounds(self, places):
        return dict.fromkeys(places, (self.trimmed, len(self.journal)))

    def read(self, place, start, end):
        assert start >= self.trimmed
        for at in range(start, end):
            yield SimpleNamespace(offset=lambda at=at: at, value=lambda at=at: self.journal[at])

    def latest(self):
        return Checkpoint.read(dict(self.state).items())[0]

    def crash(self):
        checkpoint, snapshots = Checkpoint.read(self.state)
        self.state = self.state or [checkpoint.message()]
        self.state += [(key, None) for key in checkpoint.strays]
        sent = checkpoint.progress or Progress(0)
        self.shard = Shard(snapshots, None, checkpoint.offset, sent)
        self.results, self.cut, self.unsent = Results(), None, []

    def put_away(self):
        if self.shard.in_memory:
            self.shard.put_away_next()
            if not (self.cut or self.unsent):
                self.sweep()

    def sweep(self):
        self.shard.chunks.sweep(self.latest().uses, self.shard.held_chunks())
        while self.shard.chunks.erase_some():
            pass

    def admit(self):
        if (offset := self.shard.head) < len(self.journal):
            entry, sizes = decode_entry(self.journal[offset]), message_sizes(self.journal[offset])
            self.results.rejections += self.shard.admit(offset, entry, sizes)

    def turn(self):
        shard = self.shard
        if queue := self.rng.choice([shard.woken, shard.ongoing, shard.newcomers]):
            queue.rotate(self.rng.randrange(3))
            drive(shard.turn(queue.popleft(), self.rng.randint(1, 6), self.results), answer)
        elif shard.copying or shard.uncopied:
            shard.copy_next(self.results)

    def mend(self):
        if positions := {name: lane.failure.position for name, lane in self.shard.failed.items()}:
            faults = self.shard.progress().faults
            at_hand = self.latest(), Snapshots(self.latest().index, self.shard.chunks)
            outcomes = rebuilt(self, TOPICS, 0, positions, faults, lambda: at_hand)
            self.shard.mend(outcomes, self.results)

    def commit(self):
        for name, outputs in self.results.outputs:
            self.predictions[name] += outputs.predictions
        self.rejections += self.results.rejections
        self.results = Results()
        self.state.append((PROGRESS, encode_progress(self.shard.progress())))

    def checkpoint(self):
        self.commit()
        if self.unsent:
            self.state.append(self.unsent.pop(0))
            if self.state[-1][0] == MANIFEST:
                self.trimmed = self.latest().offset
                self.shard.forget_faults(self.trimmed)
        elif not self.cut:
            self.sweep()
            self.cut = self.shard.cut()
        elif not self.cut.missing:
            self.cut, self.unsent = None, written(self.cut, self.latest())

    def run(self, crashes=0.0):
        steps = [self.admit, self.turn, self.mend, self.commit, self.checkpoint]
        while self.shard.head < len(self.journal) or self.shard.busy or self.shard.failed:
            self.rng.choices([*steps, self.put_away, self.crash], (2, 12, 1, 2, 4, 4, crashes))[0]()
        self.commit()
        assert self.shard.backlog == 0
        return self

    def reasons(self):
        assert len({each.offset for each in self.rejections}) == len(self.rejections)
        return {each.offset: each.reason for each in self.rejections}


def traffic(seed):
    """Four streams compete for three places. The majority's probabilities count the labels."""
    rng, messages = random.Random(seed), []
    for number in range(400):
        stream, luck = rng.choices("abcd", (8, 2, 1, 1))[0], rng.random()
        if luck < 0.02:
            messages.append(DeleteStream(rng.choice("bcd")))
        elif luck < 0.3:
            messages.append(Label(stream=stream, id=number - 3, label=rng.choice("xyz")))
        else:
            text, label = "poison" if luck > 0.985 else "a", rng.choice(["x", "y", None])
            messages.append(Record(stream=stream, id=number, text=text, label=label))
    return messages


@pytest.mark.parametrize("seed", range(12))
def test_outputs_are_as_if_each_poison_had_never_come(poisons, seed):
    messages = traffic(seed)
    partition = Partition(messages, seed).run(crashes=0.15)
    assert partition.trimmed

    # A label that no record will claim changes no prediction, yet it too begins its stream.
    poisoned = {at for at, each in enumerate(messages) if getattr(each, "text", "") == "poison"}
    harmless = [
        Label(stream=each.stream, id="none", label="x") if at in poisoned else each
        for at, each in enumerate(messages)
    ]
    expected, predictions = Shard({}).process([batch(harmless, max_streams=3)]), defaultdict(list)
    for name, outputs in expected.outputs:
        predictions[name] += outputs.predictions
    assert partition.predictions == predictions
    refused = {each.offset: each.reason for each in expected.rejections}
    failed = {
        at: f"the learner of stream {messages[at].stream!r} failed: ZeroDivisionError: on purpose"
        for at in poisoned
    }
    assert partition.reasons() == failed | refused


def test_a_rejected_message_stays_unlearnt_even_if_it_would_no_longer_fail(poisons):
    records = [Record(text=text, label=text) for text in ("a", "poison", "b")]
    partition = Partition(records)
    partition.checkpoint = lambda: None
    partition.run()
    poisons.clear()
    partition.crash()
    assert partition.run().shard.streams["default"].labels == ["a", "b"]
    assert replayed(partition, TOPICS, 0, ["default"]).streams["default"].labels == ["a", "b"]
    assert list(partition.reasons()) == [1]


@pytest.mark.parametrize("seed", range(4))
def test_a_stream_that_keeps_failing_is_set_aside_until_it_is_deleted(poisons, seed):
    good, bad = Record(text="a", label="x"), Record(text="poison")
    messages = [good, bad] * 11 + [good] * 30 + [DeleteStream("default"), good]
    partition = Partition(messages, seed).run(crashes=0.3)
    assert [each.record for each in partition.predictions["default"]] == [*range(11), 0]
    reasons = partition.reasons()
    assert sorted(reasons) == [*range(1, 22, 2), *range(22, 52)]
    assert {reasons[at] for at in range(22, 52)} == {
        "stream 'default' is set aside until it is deleted, since its learner fails too often: "
        "ZeroDivisionError: on purpose"
    }


def test_a_stream_that_cannot_be_saved_keeps_its_last_snapshot_and_harms_no_other(monkeypatch):
    def dump_in_pieces(stream, sound=Stream.dump_in_pieces):
        return 1 / 0 if stream.name == "odd" and stream.counters.records > 1 else sound(stream)

    monkeypatch.setattr(Stream, "dump_in_pieces", dump_in_pieces)
    shard, topic = Shard({}), []
    for _ in range(2):
        shard.process([batch([Record(stream=name, text="a") for name in ("odd", "even")])])
        shard.put_away_next()
        topic += checkpointed(shard, Checkpoint.read(topic)[0])
    _, snapshots = Checkpoint.read(topic)
    assert [Stream.load(snapshots[name]).counters.records for name in ("odd", "even")] == [1, 2]
    assert Shard(snapshots).set_aside == {
        "odd": "it could not be saved: ZeroDivisionError: division by zero"
    }


def random_records(seed, number, **fields):
    rng = random.Random(seed)
    return [
        Record(id=f"{seed}-{at}", text=rng.randbytes(500).hex(), **fields) for at in range(number)
    ]


def test_waiting_records_are_written_once_however_the_queue_moves():
    settings = {"label_wait": 6000}
    shard = Shard({})
    shard.process([batch(random_records(0, 6000), settings=settings)])
    topic = checkpointed(shard, Checkpoint())
    shard.process([batch([*random_records(1, 100), Label(id="0-3000", label="x")])])
    again = checkpointed(shard, Checkpoint.read(topic)[0])
    first, second = (sum(len(value or b"") for _, value in each) for each in (topic, again))
    assert first > 3_000_000 > 10 * second
    checkpoint, snapshots = Checkpoint.read(topic + again)
    assert not checkpoint.strays
    assert crc32(snapshots.stream("default").dump()) == crc32(shard.streams["default"].dump())


def test_a_large_stream_is_copied_in_steps_and_takes_no_message_meanwhile():
    words = Record(text=" ".join(map(str, range(130_000))), label="x")
    shard, results = Shard({}), Results()
    shard.process([batch([words])])
    before, cut = shard.streams["default"].dump(), shard.cut()
    shard.admit(1, batch([Record(text="new", label="y")]))
    drive(shard.turn(shard.woken.popleft(), 1, results), answer)
    assert (cut.missing, results.outputs) == (1, [])
    shard.work_off(results)
    assert len(results.outputs) == 1
    assert Stream.load(Checkpoint.read(written(cut, Checkpoint()))[1]["default"]).dump() == before
