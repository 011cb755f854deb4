"""Recomputes what a deployment should have sent, from its inputs and its journal alone."""

import json
from collections import defaultdict

import msgspec

from driftrecall.errors import InputError
from driftrecall.models.messages import Record
from driftrecall.models.stream import Stream
from driftrecall.topics.operator import read_stream
from driftrecall.topics.wire.decoding import decode_message


def sort_inputs(deployment):
    """The valid messages of each input partition, and the places of the invalid ones."""
    valid, invalid = defaultdict(list), []
    for role in ("records", "labels", "contexts"):
        for raw in deployment.raw(role):
            place, offset = (raw.topic(), raw.partition()), raw.offset()
            if raw.value() is None:
                continue
            assert b"aborted" not in raw.value()
            try:
                message = decode_message(raw.value(), role.removesuffix("s"))
            except InputError:
                invalid.append((*place, offset))
                continue
            if isinstance(message, Record) and message.id is None:
                message.id = "{}-{}-{}".format(*place, offset)
            valid[place].append((offset, message))
    return valid, invalid


def audit_intake(deployment, journal, valid, invalid):
    """Each input is in the journal or rejected, once. Returns each stream's inputs and setup."""
    journalled, streams, setups = defaultdict(list), defaultdict(list), {}
    for entries in journal:
        latest = {}
        for entry in entries:
            for message, source in zip(entry.messages, entry.sources(), strict=True):
                place = source.topic, source.partition
                assert source.offset > latest.get(place, -1), f"{source} is out of order"
                latest[place] = source.offset
                journalled[place].append((source.offset, message))
                streams[message.stream].append((message, source))
                setups.setdefault(message.stream, entry.setup)
    assert journalled.keys() == valid.keys()
    for place, inputs in valid.items():
        assert sorted(journalled[place], key=lambda pair: pair[0]) == inputs, place

    rejected = deployment.read("rejected")
    places = [(each["topic"], each["partition"], each["offset"]) for each in rejected]
    assert sorted(places) == sorted(invalid)
    return streams, setups


def audit(deployment, journal, valid, invalid):
    """`journal` holds each partition's entries. Returns how much was checked."""
    streams, setups = audit_intake(deployment, journal, valid, invalid)
    predictions, events = (by_stream(deployment.read(role)) for role in ("predictions", "drift"))
    models = {}
    for name, inputs in streams.items():
        models[name] = Stream(name, setups[name].strategy, setups[name].settings)
        outputs = models[name].process([message for message, _ in inputs])
        sources = [source for message, source in inputs if isinstance(message, Record)]
        for prediction, source in zip(outputs.predictions, sources, strict=True):
            prediction.source = source
        assert predictions[name] == as_json(outputs.predictions), name
        assert events[name] == as_json(outputs.events), name
    assert predictions.keys() | events.keys() == streams.keys()
    stored = read_stream(deployment.connection, deployment.topics, "stream-0")
    assert stored.counters == models["stream-0"].counters
    return {
        "streams": len(streams),
        "inputs": sum(map(len, valid.values())),
        "rejections": len(invalid),
        "predictions": sum(map(len, predictions.values())),
        "events": sum(map(len, events.values())),
    }


def by_stream(messages):
    grouped = defaultdict(list)
    for message in messages:
        grouped[message["stream"]].append(message)
    return grouped


def as_json(messages):
    return json.loads(msgspec.json.encode(messages))
