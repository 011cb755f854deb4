"""Reads the journal for the learner agent, and commits what it makes of the entries."""

import time
from collections.abc import Callable, Collection
from typing import ClassVar

from driftrecall.agents.runtime.batching import ENTRY_BYTES, next_batch_bytes
from driftrecall.agents.runtime.checkpointing import Checkpointer
from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.agents.runtime.provisioning import repartitioned
from driftrecall.agents.runtime.recovery import recover
from driftrecall.agents.runtime.stage import Stage, log
from driftrecall.topics.reading import Place, Reader
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.journal import Setup
from driftrecall.topics.storage.shard import Shard


class JournalStage(Stage):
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
        agent: Callable[[list[JournalPartition]], Outbox],
        setup: Setup,
        partitions: int,
    ) -> None:
        super().__init__(config, metrics, [config.topics.journal])
        self._agent, self._setup, self._partition_count = agent, setup, partitions
        self._partitions: dict[Place, JournalPartition] = {}
        self._checkpointer = Checkpointer(config, metrics)
        self._batch_bytes = ENTRY_BYTES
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
            self._checkpointer.write(self.transactions, self._partitions[place], closed=True)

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
        self._checkpointer.write_if_due(self.transactions, self._partitions.values())

    def _holdings(self) -> list[tuple[Shard, Checkpoint]]:
        return [(each.shard, each.checkpoint) for each in list(self._partitions.values())]

    def _restore(self, reader: Reader, place: Place, committed: int | None) -> JournalPartition:
        journal, number = place
        if number >= self._partition_count:
            raise repartitioned(journal, self._partition_count)
        partition = recover(reader, self.topics, self.group, place, committed)
        streams = partition.shard.streams.values()
        log.info("Took over partition %d with %d streams", number, len(streams))
        if others := sum(each.settings != self._setup.settings for each in streams):
            log.warning("%d of them keep the settings that they began with, not ours", others)
        return partition

    def _fetch(self) -> int:
        size, most = 0, min(self._batch_bytes // ENTRY_BYTES + 2, 8)
        while size < self._batch_bytes and (polled := self.poll(most, wait=not size)):
            for message in polled:
                at_end = bool(message.error())
                partition = self._partitions[message.topic(), message.partition()]
                partition.read = message.offset() + (not at_end)
                if not at_end:
                    partition.fetched.append((message.offset(), message.value()))
            size += sum(map(len, polled)) or 1
        return size

    def _learn(self, partitions: list[JournalPartition]) -> None:
        outbox = self._agent(partitions)
        if advanced := [each for each in partitions if each.position > each.committed]:
            for partition in advanced:
                outbox.messages += self._checkpointer.reopening(partition)
                partition.committed = partition.position
            self.transactions.commit(
                outbox.messages, {each.place: each.position for each in advanced}
            )
            self.metrics.count(outbox)
