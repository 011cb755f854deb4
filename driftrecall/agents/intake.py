"""The intake agent: puts each input into the journal, or rejects it and says why.

The journal fixes the one order in which a stream takes its records, labels and contexts. A stream
always goes to the same partition of it, and so to one learner. Texts are embedded here, so
that replaying the journal never needs the encoder.
"""

import asyncio
import time
from functools import partial
from typing import Any

import faust
import msgspec
from faust.types import AgentT, StreamT

from driftrecall.agents.runtime.calls import Call, calls
from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.merging import Merged
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.agents.runtime.stage import log
from driftrecall.agents.runtime.threads import on_thread
from driftrecall.embedding.encoder import Encoder, add_vectors
from driftrecall.errors import InputError
from driftrecall.models.messages import ConceptCommand, Record, Source
from driftrecall.models.mistaken_vectors import MistakenVectors
from driftrecall.topics.storage.journal import (
    MAX_VALUE_BYTES,
    Batch,
    Journalled,
    Setup,
    encode_entry,
    partition_of,
)
from driftrecall.topics.wire.commands import decode_command
from driftrecall.topics.wire.decoding import MAX_INPUT_BYTES, USUAL
from driftrecall.topics.wire.rejections import rejection

# Of input in one entry. Most entries then fit at the first try, though JSON may grow in mending.
_ENTRY_BYTES = 500_000
_ENVELOPE_BYTES = 40  # About what an entry adds to each message.
_BATCH_SECONDS = 1  # Then the rest of a batch waits for the next.
_REFUSAL_SECONDS = 60
_EMBEDDED_AT_ONCE = 32  # Enough to busy every core, and few enough to mind the clock.


def intake_agent(
    app: faust.App, config: WorkerConfig, setup: Setup, partitions: int, encoder: Encoder | None
) -> AgentT[Call[Merged, Outbox]]:
    admission = Admission(config, setup, partitions, encoder)

    @app.agent(app.channel(), name="intake")
    async def intake(batches: StreamT[Call[Merged, Outbox]]) -> None:
        """Takes the input topics' messages in order. Replies with entries and rejections."""
        async for call in calls(batches):
            with call:
                admit = partial(admission.admit, call.request)
                if config.input_format.registry or encoder:  # Slow, and all agents share the loop.
                    call.reply(await asyncio.wrap_future(on_thread(admit)))
                else:
                    call.reply(admit())

    return intake


class Admission:
    """Decodes and checks each input, and fills an entry for each partition of the journal."""

    def __init__(
        self, config: WorkerConfig, setup: Setup, partitions: int, encoder: Encoder | None = None
    ) -> None:
        self._topics, self._decode = config.topics, config.input_format.decode
        self._format, self._copies_headers = (
            config.input_format,
            bool(config.input_format.copied_headers),
        )
        # A message that takes a shortcut does not look at the clock.
        self._shortcuts = USUAL if config.input_format.native and not encoder else {}
        self._encoder = encoder
        self._unembedded: list[Record] = []
        self._setup, self._partitions = setup, partitions
        self._registry, self._refusals_until = config.input_format.registry, 0.0
        self._mistaken = MistakenVectors(log)

    def admit(self, merged: Merged) -> Outbox:
        """Takes the first `inputs` of the messages: all of them, unless that is slow."""
        outbox, began = Outbox(self._topics, inputs=len(merged.messages)), time.monotonic()
        # Unless the last batch was cut short, any new message may follow its schema's registration.
        if self._registry and began > self._refusals_until:
            self._registry.forget_refusals()
            self._refusals_until = began + _REFUSAL_SECONDS
        places = [lane.place for lane in merged.lanes]
        shortcuts = [self._shortcuts.get(lane.kind) for lane in merged.lanes]
        filling: dict[int, Batch] = {}
        room = [0] * self._partitions
        routes: dict[str, int] = {}
        for at, (origin, raw) in enumerate(zip(merged.origins, merged.messages, strict=True)):
            value, offset = raw.value(), raw.offset()
            if value is None:
                outbox.tombstones += 1
                continue
            size, shortcut = len(value), shortcuts[origin]
            try:
                message: Any = shortcut(value) if shortcut and size <= MAX_INPUT_BYTES else None
            except (msgspec.DecodeError, ValueError, RecursionError):
                message = None
            if message is None:
                if at and time.monotonic() > began + _BATCH_SECONDS:
                    outbox.inputs = at
                    break
                try:
                    message = self._message(value, raw, merged.lanes[origin].kind)
                except InputError as error:
                    outbox.reject(rejection(Source(*places[origin], offset), str(error), value))
                    continue
            if self._copies_headers:
                try:
                    own = raw.headers() if type(message) is Record else None
                    headers = self._format.headers_to_copy(own)
                except InputError as error:
                    outbox.reject(rejection(Source(*places[origin], offset), str(error), value))
                    continue
            if type(message) is Record and message.id is None:
                message.id = "{}-{}-{}".format(*places[origin], offset)
            if (partition := routes.get(message.stream)) is None:
                partition = routes[message.stream] = partition_of(message.stream, self._partitions)
            stamp = raw.timestamp()[1]
            room[partition] -= size + _ENVELOPE_BYTES
            if room[partition] < 0:
                # At once, while its messages are still in the processor's cache.
                if partition in filling:
                    self._embed()
                    _write(filling[partition], partition, outbox)
                room[partition] = _ENTRY_BYTES - size
                filling[partition] = self._empty(places, stamp)
            batch = filling[partition]
            batch.messages.append(message)
            batch.origins.append(origin)
            batch.offsets.append(offset)
            batch.stamps.append(stamp - batch.time)  # type: ignore[union-attr]
            if self._copies_headers:
                batch.headers.append(headers)  # type: ignore[union-attr]
        self._embed()
        if outbox.inputs == len(merged.messages):
            self._refusals_until = 0.0
        for partition, batch in filling.items():
            _write(batch, partition, outbox)
        return outbox

    def _message(self, value: bytes, raw: Any, kind: str) -> Journalled:
        if len(value) > MAX_INPUT_BYTES:
            raise InputError(f"the message has {len(value)} bytes; the limit is {MAX_INPUT_BYTES}")
        if kind == "command":
            return decode_command(value)
        message = self._decode(value, raw.key(), kind, raw.topic(), raw.headers())
        if type(message) is ConceptCommand:
            raise InputError(f"commands are taken only from {self._topics.commands}")
        if type(message) is Record:
            self._mistaken.look_at(message.features)
            if self._encoder and message.text:
                self._unembedded.append(message)
                if len(self._unembedded) >= _EMBEDDED_AT_ONCE:
                    self._embed()
        return message

    def _embed(self) -> None:
        records, self._unembedded = self._unembedded, []
        if self._encoder:
            add_vectors(self._encoder, records)

    def _empty(self, places: list[tuple[str, int]], time: int) -> Batch:
        return Batch(
            setup=self._setup,
            time=time,
            partitions=places,
            origins=[],
            offsets=[],
            messages=[],
            stamps=[],
            headers=[] if self._copies_headers else msgspec.UNSET,
        )


def _write(batch: Batch, partition: int, outbox: Outbox) -> None:
    """As one entry, or in halves if that is more than Kafka takes."""
    entry = encode_entry(batch)
    if len(entry) <= MAX_VALUE_BYTES:
        outbox.journal(entry, partition)
    elif half := len(batch.messages) // 2:
        _write(batch.part(slice(half)), partition, outbox)
        _write(batch.part(slice(half, None)), partition, outbox)
    else:
        reason = f"written out, it has {len(entry)} bytes; the limit is {MAX_VALUE_BYTES}"
        outbox.reject(rejection(batch.sources()[0], reason, encode_entry(batch.messages[0])))
