"""A worker from start to exit. Whatever ends one of its parts ends it, with the cause."""

import asyncio
import gc
import os
import signal
import threading
import time
from contextlib import ExitStack
from typing import Any

from confluent_kafka import KafkaException

from driftrecall.agents.app import App
from driftrecall.agents.runtime.calls import from_thread
from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.encoders import change_of_encoder, load_encoder
from driftrecall.agents.runtime.input_stage import InputStage
from driftrecall.agents.runtime.journal_stage import JournalStage
from driftrecall.agents.runtime.metrics import Metrics
from driftrecall.agents.runtime.preparation import prepare
from driftrecall.agents.runtime.provisioning import patiently, provision
from driftrecall.agents.runtime.rehearsal import rehearse
from driftrecall.agents.runtime.stage import log
from driftrecall.agents.runtime.threads import on_thread
from driftrecall.agents.runtime.topic_watch import TopicWatch
from driftrecall.agents.runtime.transactions import Outgoing
from driftrecall.agents.runtime.web import web_server
from driftrecall.embedding.encoder import Encoder
from driftrecall.errors import BrokerError
from driftrecall.topics.storage.journal import Setup, model_entries

_STOP_SECONDS = 25  # Kubernetes kills a process 30 seconds after it asks it to stop.
_PROBE_SECONDS = 2
_STUCK_SECONDS = 300  # After as long without a poll, a consumer leaves its group.


class Worker:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._metrics = Metrics()
        self._stages: tuple[InputStage, JournalStage] | None = None
        self._reachable = True
        self._topic_watch: TopicWatch | None = None
        self._stopping = threading.Event()

    def run(self) -> None:
        """Returns after SIGTERM or SIGINT, once its partitions are handed over."""
        config = self._config
        with ExitStack() as stack:
            # Until it joins the group a worker holds nothing. The compiler may swallow SystemExit.
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: os._exit(0))
            if config.web_port is not None:
                address = config.web_host, config.web_port
                stack.enter_context(web_server(*address, self._metrics.registry, self._hindrance))
            setup, model = prepare(config)
            encoder = load_encoder(config)
            config.connection.check()
            partitions = patiently(config, lambda: provision(config))
            notes = patiently(config, lambda: change_of_encoder(config, encoder))
            if not config.embedded_broker:
                self._topic_watch = TopicWatch(config, partitions)
            log.info("Compiling before joining the group. Only a first run takes long")
            rehearse(setup.strategy, setup.settings, config.explain)
            preface: list[Outgoing] = [
                (config.topics.journal, entry, None, partition)
                for entry in model_entries(model or b"")
                for partition in range(partitions)
            ]
            # Batches make many objects and no cycles, and each collection would visit them all.
            gc.freeze()
            gc.set_threshold(200_000)
            asyncio.run(self._serve(setup, partitions, preface + notes, encoder))

    async def _serve(
        self, setup: Setup, partitions: int, preface: list[Outgoing], encoder: Encoder | None
    ) -> None:
        config, asked = self._config, asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, asked.set)
        app = App(config, setup, partitions, encoder)
        self._stages = stages = (
            InputStage(config, self._metrics, from_thread(app.intake), preface),
            JournalStage(config, self._metrics, from_thread(app.learner), setup, partitions),
        )
        async with app:
            parts = [asyncio.wrap_future(on_thread(stage.run)) for stage in stages]
            watch = asyncio.wrap_future(on_thread(self._watch))
            request: asyncio.Future[Any] = asyncio.ensure_future(asked.wait())
            await asyncio.wait([*parts, watch, request], return_when=asyncio.FIRST_COMPLETED)
            self._stopping.set()
            for stage in stages:
                stage.stopping.set()
            _, late = await asyncio.wait(parts, timeout=_STOP_SECONDS if self._reachable else 2)
        # What the watch found is the cause of whatever then befell the stages.
        for error in [part.exception() for part in (watch, *parts) if part.done()]:
            if error:
                raise error
        if late:
            raise BrokerError("stopped without handing over; the next owner will replay instead")
        log.info("Stopped")

    def _hindrance(self) -> str | None:
        if self._stages is None:
            return "starting"
        if self._stopping.is_set():
            return "stopping"
        if not self._reachable:
            return "Kafka does not answer"
        if self._topic_watch and (absence := self._topic_watch.hindrance):
            return absence
        if stall := self._stall():
            return stall
        if not all(stage.joined for stage in self._stages):
            return "joining the group"
        return None if self._stages[1].restored else "restoring"

    def _stall(self) -> str | None:
        return next(filter(None, (stage.stall for stage in self._stages or ())), None)

    def _watch(self) -> None:
        """An idle consumer does not say that its broker is gone, so ask."""
        config = self._config
        probe = config.connection.producer(
            {"allow.auto.create.topics": False, "reconnect.backoff.max.ms": 1000, "log_level": 0}
        )
        announced, failing_since = False, None
        stall: str | None = None
        while not self._stopping.wait(_PROBE_SECONDS if announced else 0.05):
            began = time.monotonic()
            try:
                probe.list_topics(config.topics.ledger, 2 * _PROBE_SECONDS)
                failing_since = None
            except KafkaException:
                if failing_since is None:
                    log.warning("Kafka at %s does not answer", config.connection.broker)
                failing_since = failing_since or began
            self._reachable = failing_since is None
            if failing_since and time.monotonic() - failing_since > config.give_up_after:
                raise BrokerError(
                    f"Kafka at {config.connection.broker} has not answered for "
                    f"{config.give_up_after:g} seconds"
                )
            if self._topic_watch and self._reachable:
                self._topic_watch.look()
            before, stall = stall, self._stall()
            if stall != before:
                log.warning("Not ready: %s" if stall else "No longer so: %s", stall or before)
            for stage in self._stages or ():
                if time.monotonic() > stage.active_at + _STUCK_SECONDS:
                    stuck = f"the {stage.name} was stuck for {_STUCK_SECONDS} seconds"
                    raise BrokerError(f"{stuck}: {stall}" if stall else stuck)
            if not announced and not self._hindrance():
                announced = True
                log.info("Ready: serving %s by %s", config.topics.records, config.strategy)
