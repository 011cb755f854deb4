"""Writes checkpoints, so that the next owner replays little, and trims the journal behind them."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from confluent_kafka import TopicPartition

from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.stage import log
from driftrecall.agents.runtime.transactions import Outgoing, Transactions
from driftrecall.topics.storage.checkpoints import KeyValue

_CHECKPOINT_SHARE = 0.1  # The most of its time that a learner spends on checkpoints.


class Checkpointer:
    """A checkpoint is `closed` while no output has been sent for any entry after it."""

    def __init__(self, config: WorkerConfig, metrics: Metrics) -> None:
        self._config, self._metrics = config, metrics
        # Nothing polls this client, so its log lines would only pile up.
        quiet = {**config.connection.properties, "log_level": "0"}
        self._admin = replace(config.connection, properties=quiet).admin()
        self._due_at = time.monotonic() + config.checkpoint_interval

    def write_if_due(
        self, transactions: Transactions, partitions: Iterable[JournalPartition]
    ) -> None:
        if (began := time.monotonic()) >= self._due_at:
            for partition in partitions:
                self.write(transactions, partition, closed=False)
            now = time.monotonic()
            self._due_at = max(
                now + self._config.checkpoint_interval, began + (now - began) / _CHECKPOINT_SHARE
            )

    def write(self, transactions: Transactions, partition: JournalPartition, closed: bool) -> None:
        checkpoint, offset = partition.checkpoint, partition.position
        closed = closed and offset >= partition.committed
        current = offset == checkpoint.offset and (checkpoint.closed or not closed)
        if current or not partition.shard.settled:
            return
        messages = checkpoint.advance(partition.shard.take_changes(), offset, closed)
        # The offset is unchanged, but committing it proves that the partition is still ours.
        transactions.commit(
            self._to_state(partition, messages), {partition.place: partition.committed}
        )
        self._metrics.checkpoints.inc()
        if not self._config.embedded_broker:
            trims = self._admin.delete_records([TopicPartition(*partition.place, offset)])
            for trim in trims.values():
                trim.add_done_callback(_report_trim)

    def reopening(self, partition: JournalPartition) -> list[Outgoing]:
        """What must be committed with a partition's outputs, if they follow a closed checkpoint."""
        checkpoint = partition.checkpoint
        if not checkpoint.closed:
            return []
        return self._to_state(partition, checkpoint.advance({}, checkpoint.offset, closed=False))

    def _to_state(self, partition: JournalPartition, messages: list[KeyValue]) -> list[Outgoing]:
        state, number = self._config.topics.state, partition.place[1]
        return [(state, value, key, number) for key, value in messages]


def _report_trim(trim: Future[Any]) -> None:
    if error := trim.exception():
        log.warning("The journal was not trimmed, which the next checkpoint will retry: %s", error)
