"""The learner's side of Kafka: restores partitions, commits outputs, and writes checkpoints."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from confluent_kafka import TopicPartition

from driftrecall.agents.config import WorkerConfig
from driftrecall.agents.learner import Learnt, Lesson
from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.provisioning import repartitioned
from driftrecall.agents.runtime.stage import Stage, log
from driftrecall.agents.runtime.transactions import Outgoing
from driftrecall.errors import BrokerError, SnapshotError
from driftrecall.topics.reading import Place, Reader
from driftrecall.topics.storage.checkpoints import Checkpoint, KeyValue
from driftrecall.topics.storage.journal import Setup
from driftrecall.topics.storage.shard import Shard

# Under a backlog, a batch this large gives each of a thousand streams a worthwhile run.
_BATCH_BYTES = 2**23
# Records with many classes cost far more time and memory than their bytes suggest. So batches start
# at one entry and grow only while they stay quick: one that failed is never retried at its size.
_ENTRY_BYTES = 2**19
_BATCH_SECONDS = 4.0
_CHECKPOINT_SHARE = 0.1  # The most of its time that a learner spends on checkpoints.


@dataclass(eq=False)
class _Partition:
    place: Place
    shard: Shard
    checkpoint: Checkpoint
    position: int  # The first entry that the shard has not taken.
    committed: int  # Entries before this are replayed in silence.
    read: int  # The offset after the last that was fetched.
    fetched: list[Any] = field(default_factory=list)


class Learner(Stage):
    name = "learner"
    # A rebalance moves only the partitions that must move, and the others keep their state.
    consumer_config: ClassVar = {
        "partition.assignment.strategy": "cooperative-sticky",
        "queued.max.messages.kbytes": 2**14,
        "max.partition.fetch.bytes": 2**22,
    }

    def __init__(
        self,
        config: WorkerConfig,
        metrics: Metrics,
        agent: Callable[[list[Lesson]], Learnt],
        setup: Setup,
        partitions: int,
    ) -> None:
        super().__init__(config, metrics, [config.topics.journal])
        self._agent, self._setup, self._partition_count = agent, setup, partitions
        self._partitions: dict[Place, _Partition] = {}
        # Nothing polls this client, so its log lines would only pile up.
        quiet = {**config.connection.properties, "log_level": "0"}
        self._admin = replace(config.connection, properties=quiet).admin()
        self._checkpoint_at = time.monotonic() + config.checkpoint_interval
        self._batch_bytes = _ENTRY_BYTES
        metrics.watch_state(self._holdings)

    @property
    def restored(self) -> bool:
        return all(each.read >= each.committed for each in list(self._partitions.values()))

    def take_over(self, committed: dict[Place, int | None]) -> dict[Place, int]:
        with self.reader() as reader:
            taken = {place: self._restore(reader, place, at) for place, at in committed.items()}
        self._partitions |= taken
        return {place: partition.position for place, partition in taken.items()}

    def hand_over(self, places: Collection[Place]) -> None:
        for place in places:
            self._checkpoint(self._partitions[place], closed=True)

    def forget(self, places: Collection[Place]) -> None:
        for place in places:
            del self._partitions[place]

    def step(self) -> None:
        size, began = self._fetch(), time.monotonic()
        if busy := [each for each in self._partitions.values() if each.fetched]:
            self._learn(busy)
            self._batch_bytes = next_batch_bytes(self._batch_bytes, size, time.monotonic() - began)
        lags = (self.high_watermark(at) - each.read for at, each in self._partitions.items())
        self.metrics.lag.labels(self.name).set(sum(max(lag, 0) for lag in lags))
        if (began := time.monotonic()) >= self._checkpoint_at:
            for partition in self._partitions.values():
                self._checkpoint(partition, closed=False)
            now = time.monotonic()
            self._checkpoint_at = max(
                now + self.config.checkpoint_interval, began + (now - began) / _CHECKPOINT_SHARE
            )

    def _holdings(self) -> list[tuple[Shard, Checkpoint]]:
        return [(each.shard, each.checkpoint) for each in list(self._partitions.values())]

    def _restore(self, reader: Reader, place: Place, committed: int | None) -> _Partition:
        journal, number = place
        if number >= self._partition_count:
            raise repartitioned(journal, self._partition_count)
        try:
            checkpoint, snapshots = Checkpoint.read(reader.pairs((self.topics.state, number)))
            shard = Shard(snapshots)
        except SnapshotError as error:
            raise SnapshotError(
                f"in {self.topics.state}, partition {number}, {error}. Nothing was changed: use "
                "the release that wrote it, repair the topic, or begin anew with another --prefix"
            ) from error
        start, (first, end) = checkpoint.offset, reader.bounds([place])[place]
        if not first <= start <= end or (committed or 0) > end:
            raise SnapshotError(
                f"{journal}, partition {number}, holds offsets {first} to {end}, but its streams "
                f"need it from {start}, where their checkpoint in {self.topics.state} ends. Put "
                "the lost messages back, or begin anew with another --prefix"
            )
        in_doubt = committed is None and not checkpoint.closed
        if in_doubt and next(reader.read(place, start, end), None) is not None:
            raise BrokerError(
                f"the group {self.group} has lost its offset in {journal}, partition {number}, and "
                "its last reader did not stop cleanly. The models are safe. Set the offset with "
                "kafka-consumer-groups --reset-offsets: --to-earliest may repeat the predictions "
                "since the last checkpoint, and --to-latest may leave some of them unsent"
            )
        log.info("Took over partition %d with %d streams", number, len(shard.streams))
        if others := sum(each.settings != self._setup.settings for each in shard.streams.values()):
            log.warning("%d of them keep the settings that they began with, not ours", others)
        return _Partition(place, shard, checkpoint, start, max(committed or 0, start), start)

    def _fetch(self) -> int:
        size, most = 0, min(self._batch_bytes // _ENTRY_BYTES + 2, 8)
        while size < self._batch_bytes and (polled := self.poll(most, wait=not size)):
            for message in polled:
                at_end = bool(message.error())
                partition = self._partitions[message.topic(), message.partition()]
                partition.read = message.offset() + (not at_end)
                if not at_end:
                    partition.fetched.append(message)
            size += sum(map(len, polled)) or 1
        return size

    def _learn(self, partitions: list[_Partition]) -> None:
        lessons: list[Lesson] = []
        for partition in partitions:
            old = sum(message.offset() < partition.committed for message in partition.fetched)
            values = [message.value() for message in partition.fetched]
            lessons += [
                Lesson(partition.shard, values[:old], silent=True),
                Lesson(partition.shard, values[old:], silent=False),
            ]
            partition.position = partition.fetched[-1].offset() + 1
            partition.fetched = []
        learnt = self._agent([lesson for lesson in lessons if lesson.entries])
        if advanced := [each for each in partitions if each.position > each.committed]:
            for partition in advanced:
                if (checkpoint := partition.checkpoint).closed:
                    reopening = checkpoint.advance({}, checkpoint.offset, closed=False)
                    learnt.outgoing += self._to_state(partition, reopening)
                partition.committed = partition.position
            self.transactions.commit(
                learnt.outgoing, {each.place: each.position for each in advanced}
            )
            self.metrics.count_learning(
                learnt.counts, learnt.events, learnt.rejections, learnt.times
            )

    def _checkpoint(self, partition: _Partition, closed: bool) -> None:
        checkpoint, offset = partition.checkpoint, partition.position
        closed = closed and offset >= partition.committed
        current = offset == checkpoint.offset and (checkpoint.closed or not closed)
        if current or not partition.shard.settled:
            return
        messages = checkpoint.advance(partition.shard.take_changes(), offset, closed)
        # The offset is unchanged, but committing it proves that the partition is still ours.
        self.transactions.commit(
            self._to_state(partition, messages), {partition.place: partition.committed}
        )
        self.metrics.checkpoints.inc()
        if not self.config.embedded_broker:
            trims = self._admin.delete_records([TopicPartition(*partition.place, offset)])
            for trim in trims.values():
                trim.add_done_callback(_report_trim)

    def _to_state(self, partition: _Partition, messages: list[KeyValue]) -> list[Outgoing]:
        return [(self.topics.state, value, key, partition.place[1]) for key, value in messages]


def next_batch_bytes(limit: int, size: int, seconds: float) -> int:
    """The next limit, after `size` bytes took `seconds`."""
    if seconds > _BATCH_SECONDS:
        return max(int(size * _BATCH_SECONDS / seconds), 1)
    quick_and_full = size >= limit and seconds < _BATCH_SECONDS / 2
    return min(2 * max(limit, size), _BATCH_BYTES) if quick_and_full else limit


def _report_trim(trim: Future[Any]) -> None:
    if error := trim.exception():
        log.warning("The journal was not trimmed, which the next checkpoint will retry: %s", error)
