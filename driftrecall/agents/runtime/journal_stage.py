"""Reads the journal for the learner agent, and commits what it makes of the entries."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from driftrecall.agents.runtime.batching import CheckpointPace, TransactionSize
from driftrecall.agents.runtime.cache_folder import CacheFolder
from driftrecall.agents.runtime.checkpointing import size_of
from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.journal_partition import JournalPartition, Parcel
from driftrecall.agents.runtime.memory import MemoryBudget
from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.agents.runtime.provisioning import repartitioned
from driftrecall.agents.runtime.recovery import Recovery
from driftrecall.agents.runtime.rounds import Round
from driftrecall.agents.runtime.stage import IDLE_SECONDS, STALL_SECONDS, Stage, log
from driftrecall.agents.runtime.transactions import Outgoing, eviction
from driftrecall.topics.reading import Place, wake
from driftrecall.topics.storage.cache import DamagedCacheError
from driftrecall.topics.storage.checkpoints import PROGRESS, Checkpoint
from driftrecall.topics.storage.journal import Setup
from driftrecall.topics.storage.progress import encode_progress
from driftrecall.topics.storage.shard import Shard

_FETCH_BYTES = 2**22  # Of the journal, for one round.
# A stream may lag by so much of the journal before the others of its partition must wait for it.
# Decoded, that takes ten times the room, so a small budget gets less.
_READ_AHEAD_BYTES, _BUDGET_A_BYTE_AHEAD = 2**24, 50
# Pausing a partition throws away what the client has fetched, so first see if its backlog shrinks.
_UNPOLLED_SECONDS = 0.3
_BACKGROUND_SECONDS = 0.01  # How often it looks up while another thread works for it.
_HANDOVER_SECONDS = 15
_ASKING_SECONDS = 5
_ERASING_SECONDS = 0.01  # After a round, or a quarter of its time, so that erasing keeps up.
# Kafka compacts away what was deleted only once a later message has closed its segment.
_NUDGE_SECONDS = 3600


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
        agent: Callable[[Round], None],
        setup: Setup,
        partitions: int,
    ) -> None:
        super().__init__(config, metrics, [config.topics.journal])
        self._agent, self._partition_count = agent, partitions
        self._partitions: dict[Place, JournalPartition] = {}
        self._budget, self._folder = MemoryBudget(config.memory), CacheFolder(config)
        affordable = max(self._budget.size // _BUDGET_A_BYTE_AHEAD, _FETCH_BYTES)
        self._read_ahead = min(_READ_AHEAD_BYTES, affordable)
        self._recovery = Recovery(config, self.group, setup, self._folder)
        self._round: Round | None = None
        self._output_size, self._pace = TransactionSize(0.2), CheckpointPace()
        self._nudge_at: dict[Place, float] = {}
        # Nothing polls this client, so its log lines would only pile up.
        quiet = {**config.connection.properties, "log_level": "0"}
        self._admin = replace(config.connection, properties=quiet).admin()
        metrics.watch_state(self._holdings)

    @property
    def restored(self) -> bool:
        loading = self._recovery.loading
        return not loading and not any(shard.replaying for shard, _ in self._holdings())

    @property
    def stall(self) -> str | None:
        running = self._round and self._round.running
        if running and time.monotonic() > running[1] + STALL_SECONDS:
            return f"stream {running[0]!r} has held up the learner for over {STALL_SECONDS} seconds"
        for partition in list(self._partitions.values()):
            if partition.paused and time.monotonic() > partition.paused_at + STALL_SECONDS:
                return (
                    f"partition {partition.place[1]} of {self.topics.journal} is read no "
                    f"further until stream {partition.shard.laggard()!r} has caught up"
                )
        return super().stall

    def take_over(self, committed: dict[Place, int | None]) -> dict[Place, int]:
        if any(number >= self._partition_count for _, number in committed):
            raise repartitioned(self.topics.journal, self._partition_count)
        kept = self._recovery.take_over(committed, self.receipts)
        self._partitions |= kept
        return {at: kept[at].read if at in kept else OFFSET_BEGINNING for at in committed}

    def assigned(self, places: Collection[Place]) -> None:
        loading = [TopicPartition(*place) for place in places if place not in self._partitions]
        self.consumer.pause(loading)

    def hand_over(self, places: Collection[Place]) -> None:
        leaving = [self._partitions[place] for place in places if place in self._partitions]
        with self._trusting_the_cache():
            self._wind_up(leaving)
        # librdkafka keeps a partition paused even if it is taken away and given back.
        self.consumer.resume([TopicPartition(*place) for place in places])
        for partition in leaving:
            self._partitions.pop(partition.place).close()

    def forget(self, places: Collection[Place]) -> None:
        for place in places:
            self._recovery.interrupt(place, self._partitions.pop(place, None))

    def step(self) -> None:
        with self._trusting_the_cache():
            self._fetch()
            self._take_loaded()
            self._settle_doubts()
            partitions, began = list(self._partitions.values()), time.monotonic()
            self._learn(partitions)
            now = time.monotonic()
            self._erase(partitions, now + max(_ERASING_SECONDS, (now - began) / 4))
            self._checkpoint_if_due(partitions)
        self._folder.remove_unused()
        lags = (self.high_watermark(each.place) - each.answered for each in partitions)
        self.metrics.lag.labels(self.name).set(sum(max(lag, 0) for lag in lags))

    @contextmanager
    def _trusting_the_cache(self) -> Iterator[None]:
        """A round that was broken off has lost outputs of any partition, so none is kept."""
        try:
            yield
        except DamagedCacheError as error:
            while self._partitions:
                self._partitions.popitem()[1].close()
            raise eviction(str(error)) from None

    def _wind_up(self, leaving: list[JournalPartition]) -> None:
        """What there is no time to finish, the next owner replays."""
        deadline = time.monotonic() + min(self.config.session_timeout, _HANDOVER_SECONDS)
        self._settle_doubts()
        while time.monotonic() < deadline:
            self._learn(leaving)
            for partition in leaving:
                partition.begin_checkpoint()
            if not (writing := [each for each in leaving if not each.writer.idle]):
                break
            if all(each.shard.replaying and not each.active for each in writing):
                break
            if not self._write(writing) and not any(each.has_work for each in writing):
                time.sleep(_BACKGROUND_SECONDS)
        # The next owner can then go on even if the group's offsets have expired.
        for each in leaving:
            if not each.recorded and not each.checkpoint.closed:
                parcel = each.writes(Outbox(self.topics), [(PROGRESS, encode_progress(each.sent))])
                self._commit({each: parcel._replace(recorded=True)})
        self._erase(leaving, deadline)

    def _holdings(self) -> list[tuple[Shard, Checkpoint]]:
        return [(each.shard, each.checkpoint) for each in list(self._partitions.values())]

    def _take_loaded(self) -> None:
        self._taking_over = True
        for partition in (loaded := self._recovery.loaded(self.joined)):
            self._partitions[partition.place] = partition
        for partition in loaded:
            # This only saves fetching entries that the checkpoint holds, which are skipped anyway.
            with suppress(KafkaException):
                self.consumer.seek(TopicPartition(*partition.place, partition.read))
            self._resume(partition)
        self._taking_over = False

    def _fetch(self) -> None:
        if not self._throttle():
            return
        held, size = self._partitions.values(), 0
        idle = not any(each.has_work for each in held)
        expecting = self._recovery.loading or any(each.active for each in held)
        seconds = _BACKGROUND_SECONDS if expecting else IDLE_SECONDS
        while size < _FETCH_BYTES and (polled := self.poll(4, idle and not size, seconds)):
            for message in polled:
                if partition := self._partitions.get((message.topic(), message.partition())):
                    partition.file(message.offset(), message.value(), bool(message.error()))
            size += sum(map(len, polled)) or 1

    def _throttle(self) -> bool:
        """Keeps what waits in memory within bounds. Returns whether to poll."""
        held = self._partitions.values()
        total, share = sum(each.backlog for each in held), self._read_ahead // max(len(held), 1)
        for each in held:
            if each.paused and (total < self._read_ahead * 3 // 4 or each.backlog < share // 2):
                self._resume(each)
        over = [each for each in held if each.backlog > share and not each.paused]
        if total > self._read_ahead and over:
            unpolled = time.monotonic() - self.active_at
            if unpolled < _UNPOLLED_SECONDS and all(each.has_work for each in over):
                return False
            self.consumer.pause([TopicPartition(*each.place) for each in over])
            for each in over:
                each.paused, each.paused_at = True, time.monotonic()
        return True

    def _resume(self, partition: JournalPartition) -> None:
        self.consumer.resume([TopicPartition(*partition.place)])
        wake(self.consumer, partition.place)
        partition.paused = False

    def _learn(self, partitions: list[JournalPartition]) -> None:
        for partition in partitions:
            self._recovery.mend(partition)
        if outboxes := {each: Outbox(self.topics) for each in partitions if each.has_work}:
            self._play_round(outboxes)
        with self._working():
            self._budget.enforce([each.shard for each in self._partitions.values()])

    @contextmanager
    def _working(self) -> Iterator[None]:
        """On what a replay would have to do again."""
        began = time.monotonic()
        yield
        took = time.monotonic() - began
        for each in self._partitions.values():
            each.since_cut.worked += took

    def _play_round(self, outboxes: dict[JournalPartition, Outbox]) -> None:
        self._round, began = Round(outboxes, self._output_size.limit), time.monotonic()
        with self._working():
            self._agent(self._round)
        self._round = None
        if parcels := {each: own for each, box in outboxes.items() if (own := each.outputs(box))}:
            size = sum(outbox.size for outbox in outboxes.values())
            self._output_size.observe(size, self._commit(parcels))
            self._pace.after_round(began, time.monotonic())

    def _erase(self, partitions: list[JournalPartition], deadline: float) -> None:
        for each in partitions:
            each.sweep()
            while each.shard.chunks.erase_some() and time.monotonic() < deadline:
                pass

    def _checkpoint_if_due(self, partitions: list[JournalPartition]) -> None:
        now = time.monotonic()
        # One at a time, so that only one partition's streams are ever in memory twice.
        if not any(each.writer.flowing or each.shard.uncopied for each in partitions):
            for each in sorted(partitions, key=lambda each: each.writer.finished_at):
                pause = self.config.checkpoint_interval or each.since_cut.interval()
                if now < each.writer.finished_at + pause:
                    continue
                if each.begin_checkpoint():
                    break
                if each.writer.idle and now >= self._nudge_at.get(each.place, now):
                    self._nudge(each)
        if now >= self._pace.next_at:
            self._write(partitions)

    def _write(self, partitions: list[JournalPartition]) -> bool:
        """The next small part of a checkpoint, if any is ready."""
        for each in partitions:
            began = time.monotonic()
            completed, messages = each.writer.take(self._pace.size.limit)
            if messages:
                if completed:
                    self._bookmark(each)
                each.since_cut.written += (size := size_of(messages))
                self._commit({each: each.writes(Outbox(self.topics), messages, completed)})
                self.metrics.checkpoint_bytes.inc(size)
                self._pace.after_part(size, began, time.monotonic())
                return True
        return False

    def _bookmark(self, partition: JournalPartition) -> None:
        """Just before a manifest is written, so that a restart reads the state topic from there."""
        cache, place = partition.shard.chunks.cache, (self.topics.state, partition.place[1])
        if cache.path:
            asked = {TopicPartition(*place): OffsetSpec.latest()}  # type: ignore[no-untyped-call]
            with suppress(KafkaException, TimeoutError):
                (end,) = self._admin.list_offsets(asked, request_timeout=_ASKING_SECONDS).values()
                cache.bookmark = end.result(_ASKING_SECONDS).offset

    def _nudge(self, partition: JournalPartition) -> None:
        self._nudge_at[partition.place] = time.monotonic() + _NUDGE_SECONDS
        if partition.checkpoint.offset:
            manifest = partition.checkpoint.message()
            self._commit({partition: partition.writes(Outbox(self.topics), [manifest])})

    def _settle_doubts(self) -> None:
        """Of a transaction that failed in some way: its receipt shows whether it took effect."""
        for partition in self._partitions.values():
            if partition.unconfirmed and partition.unconfirmed[1] == partition.receipt:
                self._confirm(partition)
            elif partition.unconfirmed:
                self._commit({partition: partition.unconfirmed[0]})

    def _commit(self, parcels: Mapping[JournalPartition, Parcel]) -> float:
        """Returns how long it took. Even an unchanged offset proves that a partition is ours."""
        began, receipt, state = time.monotonic(), uuid4().hex, self.topics.state
        messages: list[Outgoing] = []
        for partition, parcel in parcels.items():
            partition.unconfirmed = parcel, receipt
            messages += parcel.outbox.messages
            messages += [(state, value, key, partition.place[1]) for key, value in parcel.state]
        offsets = {each.place: parcel.progress.offset for each, parcel in parcels.items()}
        self.transactions.commit(messages, offsets, receipt)
        took = time.monotonic() - began
        for partition in parcels:
            self._confirm(partition)
        return took

    def _confirm(self, partition: JournalPartition) -> None:
        before = partition.checkpoint.offset
        self.metrics.count(partition.confirm())
        if (offset := partition.checkpoint.offset) > before:
            self.metrics.checkpoints.inc()
            if not self.config.embedded_broker:
                trims = self._admin.delete_records([TopicPartition(*partition.place, offset)])
                for trim in trims.values():
                    trim.add_done_callback(_report_trim)


def _report_trim(trim: Future[Any]) -> None:
    if error := trim.exception():
        log.warning("The journal was not trimmed, which the next checkpoint will retry: %s", error)
