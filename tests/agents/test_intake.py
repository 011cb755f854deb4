from types import SimpleNamespace

import msgspec
from confluent_kafka import Message

from driftrecall.agents import intake
from driftrecall.agents.runtime.merging import Lane, release
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.journal import Setup, decode_entry, partition_of
from driftrecall.topics.wire.input_format import InputFormat
from tests.tickets import tickets

PARTITIONS = 3


def test_many_entries_keep_each_partition_in_order_with_every_text_embedded(encoder, monkeypatch):
    monkeypatch.setattr(intake, "_ENTRY_BYTES", 600)
    records = [each | {"stream": f"s{at % 5}"} for at, each in enumerate(tickets(60))]
    lane = Lane(("p.records", 0), "record", 0)
    lane.add(
        [
            Message(topic="p.records", offset=at, value=value, timestamp=(1, at))
            for at, value in enumerate(map(msgspec.json.encode, records))
        ]
    )
    config = SimpleNamespace(topics=TopicNames.under("p"), input_format=InputFormat())
    admission = intake.Admission(config, Setup("majority", {}, 10), PARTITIONS, encoder)
    monkeypatch.setattr(intake, "_BATCH_SECONDS", float("inf"))

    written = admission.admit(release([lane], [])).messages

    assert len(written) > 3 * PARTITIONS
    for partition in range(PARTITIONS):
        entries = [decode_entry(value) for _, value, _, to in written if to == partition]
        routes = [partition_of(each["stream"], PARTITIONS) for each in records]
        own = [at for at, to in enumerate(routes) if to == partition]
        assert [offset for entry in entries for offset in entry.offsets] == own
        assert all(message.vectors for entry in entries for message in entry.messages)
