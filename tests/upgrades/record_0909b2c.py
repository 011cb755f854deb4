"""How `deployment_0909b2c.json.gz` was made. It is never to be made again.

This ran in a checkout of commit 0909b2c, so the imports below are that commit's:

    PYTHONPATH=. python record_0909b2c.py deployment_0909b2c.json.gz

Real workers take each stream's messages in four parts:

1. up to a warning of drift, and then a clean stop, which leaves a checkpoint;
2. a little more, answered but in no checkpoint, and then `kill -9`;
3. more, which reaches the journal while the learner is held back, and then `kill -9`;
4. the rest, which no worker has read when the deployment is copied.

One more worker then answers all that is left.
"""

import base64
import gzip
import json
import signal
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

import msgspec
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from driftrecall.models.messages import Label, Record
from driftrecall.models.stream import Stream
from driftrecall.topics.names import ROLES
from driftrecall.topics.operator import read_streams
from tests.deployments import Deployment, eventually
from tests.faults.traffic import ROLES as ROLE_OF
from tests.faults.trial import impatient_kafka
from tests.streams import disordered, mixed_records, with_late_labels

PERIOD = 150
OPTIONS = ("--partitions=2", "--checkpoint-interval=3600", "--session-timeout=6")
INPUTS = ("records", "labels", "contexts", "commands")
OUTPUTS = ("predictions", "drift", "rejected")
replace = msgspec.structs.replace


def records(seed, **changes):
    return [replace(each, **changes) for each in mixed_records(5 * PERIOD, PERIOD, seed)]


def cut_at_a_warning(messages):
    """The position just after the first warning that follows the third change of concept."""
    stream = Stream()
    for position, message in enumerate(messages, 1):
        kinds = [event.kind for event in stream.process([message]).events]
        if kinds[-1:] == ["warning"] and stream.counters.records > 3 * PERIOD:
            return position
    raise AssertionError("no warning")


def parts():
    streams = {
        "tickets": disordered(records(1), 1),
        "sensors": list(with_late_labels(records(2, text=None, context=None), 12)),
        "東京": records(3, features=None, context=None),
        "newcomer": disordered(records(4)[:60], 4),
    }
    cuts = {name: cut_at_a_warning(streams[name]) for name in ("sensors", "東京")}
    cuts |= {"tickets": len(streams["tickets"]) * 3 // 5 + 6, "newcomer": 0}
    split = []
    for name, messages in streams.items():
        own, cut = [replace(each, stream=name) for each in messages], cuts[name]
        split.append([own[:cut], own[cut : cut + 8], own[cut + 8 : cut + 60], own[cut + 60 :]])
    return [
        [each for row in zip_longest(*part) for each in row if each is not None]
        for part in zip(*split, strict=True)
    ]


def send(deployment, messages, role=None):
    for each in messages:
        deployment.send([each], role or ROLE_OF[type(each)], key=each.stream)


def offsets(deployment, stage, roles):
    consumer = deployment.connection.consumer(f"{deployment.topics.prefix}.{stage}")
    places = [TopicPartition(*place) for role in roles for place in deployment.places(role)]
    found = consumer.committed(places, 30)
    consumer.close()
    return [[each.topic, each.partition, each.offset] for each in found if each.offset >= 0]


def take_in(deployment):
    ends = {at: end for role in INPUTS for at, (_, end) in deployment.bounds(role).items() if end}
    eventually(lambda: {(t, p): at for t, p, at in offsets(deployment, "intake", INPUTS)} == ends)


def answer(deployment, *parts):
    take_in(deployment)
    deployment.read("predictions", sum(type(each) is Record for part in parts for each in part))
    return {role: deployment.read(role) for role in OUTPUTS}


def copy(deployment, role, read):
    name = getattr(deployment.topics, role)
    (described,) = deployment.admin.describe_configs([ConfigResource("topic", name)]).values()
    spell = base64.b64encode if role == "state" else bytes
    return {
        "config": {key: each.value for key, each in described.result().items() if each.source == 1},
        "bounds": list(deployment.bounds(role).values()),
        "messages": [
            [each.partition(), each.offset(), (each.key() or b"").decode() or None, value]
            for each in ([] if role in OUTPUTS else deployment.raw(role))
            if each.offset() >= read.get((name, each.partition()), 0)
            for value in [each.value() and spell(each.value()).decode()]
        ],
    }


def record(deployment, folder):
    checkpointed, answered, journalled, unread = parts()
    checkpointed.append(Record(stream="gone", id=0, text="soon deleted", label="a"))
    concept = {"type": "concept", "stream": "tickets", "concept": 0}

    worker = deployment.start(*OPTIONS).ready()
    send(deployment, checkpointed)
    take_in(deployment)
    deployment.send([{**concept, "action": "name", "name": "at work"}], "commands")
    at_checkpoint = answer(deployment, checkpointed)
    worker.stop()
    latest = {event["stream"]: event["kind"] for event in at_checkpoint["drift"]}
    assert latest["sensors"] == latest["東京"] == "warning", latest

    worker = deployment.start(*OPTIONS).ready()
    send(deployment, answered[:10])
    answer(deployment, checkpointed, answered[:10])
    send(deployment, answered[10:])
    at_crash = answer(deployment, checkpointed, answered)
    worker.stop(signal.SIGKILL)

    held = deployment.start(*OPTIONS, launcher=("-m", "tests.faults.saboteur", folder, "none"))
    Path(folder, f"hold-{held.process.pid}").touch()
    send(deployment, journalled)
    commands = [{**concept, "action": "pin"}, {"type": "delete", "stream": "gone"}]
    deployment.send([*commands, {"type": "delete", "stream": "absent"}], "commands")
    take_in(deployment)
    held.stop(signal.SIGKILL)
    assert deployment.read("predictions") == at_crash["predictions"]

    # On one topic, so that their order does not rest on timestamps.
    send(deployment, [*unread, Label(stream="sensors", id="never sent", label="keep")], "records")
    groups = {
        "intake": offsets(deployment, "intake", INPUTS),
        "learner": offsets(deployment, "learner", ["journal"]),
    }
    read = {(topic, partition): offset for topic, partition, offset in groups["intake"]}
    topics = {role: copy(deployment, role, read) for role in ROLES}

    worker = deployment.start(*OPTIONS).ready()
    at_end = answer(deployment, checkpointed, answered, journalled, unread)
    worker.stop()
    names = sorted({each.stream for each in unread})
    streams = read_streams(deployment.connection, deployment.topics, names)
    return {
        "topics": topics,
        "groups": groups,
        "sent_since_checkpoint": since(at_checkpoint, at_crash),
        "sent_afterwards": since(at_crash, at_end),
        "final_counters": {name: msgspec.to_builtins(streams[name].counters) for name in names},
    }


def since(earlier, later):
    return {role: [each for each in later[role] if each not in earlier[role]] for role in OUTPUTS}


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        impatient_kafka(folder) as kafka,
        Deployment(kafka.address, "released-0909b2c", folder) as deployment,
    ):
        text = json.dumps(record(deployment, folder), ensure_ascii=False)
    Path(sys.argv[1]).write_bytes(gzip.compress(text.encode(), mtime=0))
