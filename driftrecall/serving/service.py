"""What a server does, apart from HTTP. Whatever may take long runs on a thread."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import TypeVar

import msgspec

from driftrecall.embedding.encoder import Encoder, add_vectors
from driftrecall.errors import BrokerError, DriftrecallError, InputError, SnapshotError
from driftrecall.models.messages import Prediction, Record
from driftrecall.models.outputs import Asked, Details, Overview
from driftrecall.models.stream import Stream
from driftrecall.models.stream.describing import details
from driftrecall.serving.answers import Answers, TimedRejection
from driftrecall.serving.config import ServeConfig
from driftrecall.serving.lag import Lag, LagMeter
from driftrecall.serving.pool import CopyPool
from driftrecall.serving.refusals import RefusalError
from driftrecall.serving.sending import Outlet
from driftrecall.topics.catching_up import await_commands
from driftrecall.topics.mirror import listing
from driftrecall.topics.mirror.copies import NoSuchStreamError
from driftrecall.topics.steering import Change, check_imported, import_commands, obeyed
from driftrecall.topics.storage.journal import partition_of
from driftrecall.topics.storage.ledger import Deployment
from driftrecall.topics.wire.commands import Command, DeleteStream

Result = TypeVar("Result")

# How long a request lets a copy catch up before it answers from what there is.
_PREDICT_SECONDS, _SHOW_SECONDS, _LIST_SECONDS, _SHORT_LIST_SECONDS = 0.25, 2.0, 0.3, 5.0
_KAFKA_SECONDS = 1.0
_COMMAND_SECONDS = 30.0
_REFRESHED = 200  # Lines of a list.


class Behind(msgspec.Struct):
    messages: int  # That this server has read, and the copy has yet to take.
    seconds: float | None  # The copy has all that the journal held so long ago.


class Status(msgspec.Struct, kw_only=True):
    prefix: str
    strategy: str
    partitions: int
    streams: int
    needing_attention: int
    lag: Lag
    seconds_behind: float | None  # This server has all that the journal held so long ago.
    rejections: list[TimedRejection]  # The latest 200.
    may_change: bool  # With the token that asked.


class Service:
    def __init__(
        self,
        config: ServeConfig,
        deployment: Deployment,
        encoder: Encoder | None,
        copies: CopyPool,
        meter: LagMeter,
    ) -> None:
        self.config, self._deployment, self._encoder = config, deployment, encoder
        self.copies, self._mirror, self._meter = copies, copies.mirror, meter
        self.outlet = Outlet(config.connection, config.answer_timeout)
        self.answers = Answers(config, self.outlet)
        self.workers_encoder: str | None = None
        # Apart, so that no look at the console and no change keeps a prediction waiting.
        self._predicting, self._looking, self._changing = (ThreadPoolExecutor(4) for _ in range(3))
        self._refresher = ThreadPoolExecutor(1)

    def close(self) -> None:
        for pool in (self._predicting, self._looking, self._changing, self._refresher):
            pool.shutdown(wait=False, cancel_futures=True)

    async def predict(
        self, record: Record, explain: int, fresh: bool, is_short: bool
    ) -> tuple[Prediction, Behind]:
        def work() -> tuple[Prediction, Behind]:
            self._embed(record)
            if fresh:
                self._catch_up(record.stream, self.config.answer_timeout)
            try:
                return peek()
            except NoSuchStreamError:
                self._catch_up_if_possible(record.stream)
                return peek()

        def peek() -> tuple[Prediction, Behind]:
            seconds = math.inf if fresh else _PREDICT_SECONDS
            with self.copies.using(record.stream, seconds, follow=True) as pooled:
                prediction = pooled.copy.stream.peek(record, explain)
                return prediction, Behind(pooled.copy.behind, pooled.seconds_behind)

        # Going to a thread and back takes longer than such a prediction. A context may take long.
        is_quick = is_short and not (fresh or self._encoder or record.context is not None)
        if is_quick and self.copies.is_at_hand(record.stream):
            return work()
        return await _on(self._predicting, work)

    async def overviews(self, search: str, offset: int, limit: int) -> tuple[list[Overview], int]:
        """Some lines of the list, and how many it has."""

        def lines(most: int) -> tuple[list[Overview], int]:
            with self._mirror.tables.locked() as db:
                return listing.overviews(db, search, offset, most), listing.totals(
                    db, search
                ).streams

        await _on(self._looking, lambda: self._catch_up_if_possible(None))
        first, total = await _on(
            self._looking, lambda: lines(min(limit, _REFRESHED) if limit >= 0 else _REFRESHED)
        )
        if names := [each.stream for each in first if each.behind or not each.records]:
            # A page is asked for again and again. A short list as a whole is worth a wait.
            seconds = _SHORT_LIST_SECONDS if limit < 0 and total <= _REFRESHED else _LIST_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._refreshed(names), seconds)
        return await _on(self._looking, lambda: lines(limit))

    async def details(self, name: str, top: int) -> tuple[Details, Behind]:
        def work() -> tuple[Details, Behind]:
            self._catch_up_if_possible(name)
            with self.copies.using(name, _SHOW_SECONDS) as pooled:
                shown = details(pooled.copy.stream, pooled.copy.size, top)
                shown.behind = pooled.copy.behind
                return shown, Behind(shown.behind, pooled.seconds_behind)

        return await _on(self._looking, work)

    async def asked(self, name: str) -> list[Asked]:
        def work() -> list[Asked]:
            self._catch_up_if_possible(name)
            with self.copies.using(name, _SHOW_SECONDS) as pooled:
                return pooled.copy.stream.asked()

        return await _on(self._looking, work)

    async def status(self, may_change: bool) -> Status:
        def work() -> tuple[listing.Totals, Lag]:
            lag = self._meter.lag()
            with self._mirror.tables.locked() as db:
                return listing.totals(db, ""), lag

        totals, lag = await _on(self._looking, work)
        return Status(
            prefix=self.config.topics.prefix,
            strategy=self._deployment.strategy,
            partitions=self._deployment.partitions,
            streams=totals.streams,
            needing_attention=totals.needing_attention,
            lag=lag,
            seconds_behind=self._mirror.seconds_behind,
            rejections=self.answers.rejections(),
            may_change=may_change,
        )

    async def export(self, name: str) -> bytes:
        def dumped() -> bytes:
            with self._latest(name) as stream:
                return stream.dump()

        return await _on(self._changing, dumped)

    async def change(self, command: Change) -> None:
        def tried() -> Change:
            with self._latest(command.stream) as stream:
                twin = Stream.load(b"".join(stream.dump_in_pieces()), shelf=stream.shelf)
                return obeyed(twin, command)

        await self._obeyed([await _on(self._changing, tried)])

    async def delete(self, name: str) -> None:
        def check() -> None:
            self._catch_up(name, self.config.answer_timeout)
            if self._mirror.aside(name) is None:
                raise NoSuchStreamError(f"there is no stream {name!r}")

        await _on(self._changing, check)
        await self._obeyed([DeleteStream(name)])

    async def import_model(self, name: str, model: bytes, learnt_only: bool) -> None:
        def commands() -> list[Command]:
            strategy = self._deployment.strategy
            try:
                return import_commands(self._mirror, name, model, strategy, learnt_only)
            except SnapshotError as error:
                raise InputError(str(error)) from None

        await self._obeyed(await _on(self._changing, commands))
        await _on(self._changing, lambda: check_imported(self._mirror, name))

    async def _obeyed(self, commands: Sequence[Command]) -> None:
        """Once the last is in the journal, every later message of its stream comes after it."""
        config, name = self.config, commands[0].stream
        for command in commands:
            _, partition, offset = await self.outlet.send(config.topics.commands, command)

        def await_worker() -> None:
            seconds = _COMMAND_SECONDS if config.embedded_broker else _KAFKA_SECONDS
            if not self._mirror.await_command(self._partition(name), (partition, offset), seconds):
                # The journal may have been trimmed before we saw it there.
                await_commands(config.connection, config.topics, _COMMAND_SECONDS)
                self._catch_up(name, config.answer_timeout)

        await _on(self._changing, await_worker)

    @contextmanager
    def _latest(self, name: str) -> Iterator[Stream]:
        """After all that the journal now holds."""
        self._catch_up(name, self.config.answer_timeout)
        with self.copies.using(name, math.inf) as pooled:
            yield pooled.copy.stream

    async def _refreshed(self, names: list[str]) -> None:
        """Work that has begun goes on if this is cancelled, and the next list shows it."""

        def work() -> None:
            for name in names:
                with suppress(DriftrecallError), self.copies.using(name, _SHOW_SECONDS):
                    pass

        await _on(self._refresher, work)

    def _embed(self, record: Record) -> None:
        ours, theirs = self._encoder and self._encoder.name, self.workers_encoder
        if record.text and theirs not in (None, ours) and not record.vectors:
            why = f"the workers embed texts with {theirs}: start serve with the same --embed"
            raise RefusalError(HTTPStatus.CONFLICT, why)
        if record.text and self._encoder:
            add_vectors(self._encoder, [record])

    def _partition(self, name: str) -> int:
        return partition_of(name, self._deployment.partitions)

    def _catch_up(self, name: str | None, timeout: float) -> None:
        self._mirror.catch_up(None if name is None else self._partition(name), timeout)

    def _catch_up_if_possible(self, name: str | None) -> None:
        """While Kafka is away, what we have is still worth showing."""
        if (self._mirror.seconds_behind or 0) < 5 * _KAFKA_SECONDS:
            with suppress(BrokerError):
                self._catch_up(name, _KAFKA_SECONDS)


async def _on(pool: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(pool, work)
