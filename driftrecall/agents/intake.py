"""The intake agent's work: each input goes into a journal entry or into a rejection."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from driftrecall.agents.config import WorkerConfig
from driftrecall.agents.runtime.merging import Merged
from driftrecall.agents.runtime.transactions import ANY_PARTITION, Outgoing
from driftrecall.errors import InputError
from driftrecall.models.messages import ConceptCommand, Record, Source
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.journal import (
    MAX_VALUE_BYTES,
    Batch,
    Journalled,
    Setup,
    encode_entry,
    partition_of,
)
from driftrecall.topics.wire.commands import decode_command
from driftrecall.topics.wire.decoding import USUAL
from driftrecall.topics.wire.rejections import Rejection, rejection

MAX_INPUT_BYTES = 900_000
# Of input in one entry. Most entries then fit at the first try, though JSON may grow in mending.
_ENTRY_BYTES = 500_000
_ENVELOPE_BYTES = 40  # About what an entry adds to each message.


@dataclass
class Admitted:
    outgoing: list[Outgoing] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def rejected(topics: TopicNames, message: Rejection) -> Outgoing:
    # The key keeps one input partition's rejections in order.
    key = f"{message.topic}/{message.partition}".encode()
    return topics.rejected, msgspec.json.encode(message), key, ANY_PARTITION


class Admission:
    def __init__(self, config: WorkerConfig, setup: Setup, partitions: int) -> None:
        self._topics, self._decode = config.topics, config.input_format.decode
        self._shortcuts = USUAL if config.input_format.native else {}
        self._setup, self._partitions = setup, partitions

    def admit(self, merged: Merged) -> Admitted:
        admitted = Admitted()
        places = [lane.place for lane in merged.lanes]
        shortcuts = [self._shortcuts.get(lane.kind) for lane in merged.lanes]
        filling: dict[int, Batch] = {}
        room = [0] * self._partitions
        batches: list[tuple[int, Batch]] = []
        routes: dict[str, int] = {}
        for origin, raw in zip(merged.origins, merged.messages, strict=True):
            value, offset = raw.value(), raw.offset()
            if value is None:
                admitted.counts["tombstones"] += 1
                continue
            size, shortcut = len(value), shortcuts[origin]
            try:
                message: Any = shortcut(value) if shortcut and size <= MAX_INPUT_BYTES else None
            except (msgspec.DecodeError, ValueError, RecursionError):
                message = None
            if message is None:
                try:
                    message = self._message(value, raw.key(), merged.lanes[origin].kind)
                except InputError as error:
                    self._reject(admitted, Source(*places[origin], offset), str(error), value)
                    continue
            if type(message) is Record and message.id is None:
                message.id = "{}-{}-{}".format(*places[origin], offset)
            if (partition := routes.get(message.stream)) is None:
                partition = routes[message.stream] = partition_of(message.stream, self._partitions)
            room[partition] -= size + _ENVELOPE_BYTES
            if room[partition] < 0:
                room[partition] = _ENTRY_BYTES - size
                filling[partition] = self._empty(places, raw.timestamp()[1])
                batches.append((partition, filling[partition]))
            batch = filling[partition]
            batch.messages.append(message)
            batch.origins.append(origin)
            batch.offsets.append(offset)
        for partition, batch in batches:
            for entry in self._encoded(batch, admitted):
                admitted.outgoing.append((self._topics.journal, entry, None, partition))
        return admitted

    def _message(self, value: bytes, key: bytes | None, kind: str) -> Journalled:
        if len(value) > MAX_INPUT_BYTES:
            raise InputError(f"the message has {len(value)} bytes; the limit is {MAX_INPUT_BYTES}")
        if kind == "command":
            return decode_command(value)
        message = self._decode(value, key, kind)
        if type(message) is ConceptCommand:
            raise InputError(f"commands are taken only from {self._topics.commands}")
        return message

    def _empty(self, places: list[tuple[str, int]], time: int) -> Batch:
        return Batch(
            setup=self._setup, time=time, partitions=places, origins=[], offsets=[], messages=[]
        )

    def _encoded(self, batch: Batch, admitted: Admitted) -> Iterator[bytes]:
        entry = encode_entry(batch)
        if len(entry) <= MAX_VALUE_BYTES:
            yield entry
        elif half := len(batch.messages) // 2:
            yield from self._encoded(batch.part(slice(half)), admitted)
            yield from self._encoded(batch.part(slice(half, None)), admitted)
        else:
            reason = f"written out, it has {len(entry)} bytes; the limit is {MAX_VALUE_BYTES}"
            self._reject(admitted, batch.sources()[0], reason, encode_entry(batch.messages[0]))

    def _reject(self, admitted: Admitted, source: Source, reason: str, value: bytes) -> None:
        admitted.counts["rejections"] += 1
        admitted.outgoing.append(rejected(self._topics, rejection(source, reason, value)))
