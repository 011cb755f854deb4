"""Creates a deployment's topics, and refuses to serve one that would lose or mix up its state."""

import time
from contextlib import closing
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, NewTopic  # type: ignore[attr-defined]

from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.errors import BrokerError, InputError
from driftrecall.topics.names import ROLES, TopicNames
from driftrecall.topics.reading import REQUEST_SECONDS, Reader
from driftrecall.topics.storage.ledger import Deployment, fetch_ledger

DEFAULT_PARTITIONS = 4

_MESSAGE_BYTES = 1_048_588
_NEEDED = {
    "journal": {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    "state": {"cleanup.policy": "compact"},
    "ledger": {"cleanup.policy": "compact"},
}
# Kafka compacts and frees only whole segments, so small ones keep restores short.
_SEGMENT_BYTES = {"journal": 2**27, "state": 2**25, "ledger": 2**20}


def provision(config: WorkerConfig) -> int:
    """Returns the journal's partition count."""
    topics, admin = config.topics, config.connection.admin()
    counts = _appear(config) if config.embedded_broker else _create(admin, config)
    partitions = counts[topics.journal]
    if not config.embedded_broker:
        _check_retention(admin, topics)
    if config.partitions not in (None, partitions) and not config.embedded_broker:
        raise InputError(
            f"{topics.journal} has {partitions} partitions, not {config.partitions}, and streams "
            "cannot move between them: leave --partitions out, or begin anew with another --prefix"
        )
    deployment = _claim(config, Deployment(partitions=partitions, strategy=config.strategy))
    for topic in (topics.journal, topics.state):
        if counts[topic] != deployment.partitions:
            raise repartitioned(topic, deployment.partitions)
    if deployment.strategy != config.strategy:
        raise InputError(
            f"the streams of {topics.prefix} learn by {deployment.strategy}, not by "
            f"{config.strategy}: pass --strategy {deployment.strategy}, or begin anew with "
            "another --prefix"
        )
    return partitions


def repartitioned(topic: str, partitions: int) -> InputError:
    return InputError(
        f"{topic} must have the {partitions} partitions that the deployment began with, since "
        "streams cannot move between them: begin anew with another --prefix"
    )


def _create(admin: Any, config: WorkerConfig) -> dict[str, int]:
    names = {role: getattr(config.topics, role) for role in ROLES}
    counts = _counts(admin)
    partitions = counts.get(names["journal"]) or config.partitions or DEFAULT_PARTITIONS
    missing = [
        NewTopic(name, 1 if role in ("commands", "ledger") else partitions, config=_settings(role))
        for role, name in names.items()
        if name not in counts
    ]
    for name, created in (admin.create_topics(missing) if missing else {}).items():
        if (error := created.exception()) and (
            error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS
        ):
            raise BrokerError(f"cannot create the topic {name}: {error.args[0].str()}")
    deadline = time.monotonic() + REQUEST_SECONDS
    while absent := set(names.values()) - counts.keys():
        if time.monotonic() > deadline:
            raise BrokerError(f"Kafka does not show the topic {min(absent)}: may we describe it?")
        time.sleep(0.05)
        counts = _counts(admin)
    return counts


def _counts(admin: Any) -> dict[str, int]:
    listed = admin.list_topics(timeout=REQUEST_SECONDS).topics
    return {name: len(topic.partitions) for name, topic in listed.items() if topic.partitions}


def _appear(config: WorkerConfig) -> dict[str, int]:
    """The embedded broker makes a topic when a producer first asks about it."""
    producer = config.connection.producer()
    for role in ROLES:
        producer.list_topics(getattr(config.topics, role), REQUEST_SECONDS)
    return _counts(producer)


def _settings(role: str) -> dict[str, str]:
    settings = {"max.message.bytes": str(_MESSAGE_BYTES)}
    if role in _NEEDED:
        settings |= _NEEDED[role] | {"segment.bytes": str(_SEGMENT_BYTES[role])}
    return settings


def _check_retention(admin: Any, topics: TopicNames) -> None:
    for role, needed in _NEEDED.items():
        topic = getattr(topics, role)
        (described,) = admin.describe_configs([ConfigResource("topic", topic)]).values()
        actual = {name: entry.value for name, entry in described.result().items()}
        wrong = [f"{name}={value}" for name, value in needed.items() if actual[name] != value]
        if int(actual["max.message.bytes"]) < _MESSAGE_BYTES:
            wrong.append(f"max.message.bytes={_MESSAGE_BYTES}")
        if wrong:
            raise InputError(
                f"{topic} could lose what a worker stores in it: set {', '.join(wrong)} on it"
            )


def _claim(config: WorkerConfig, wanted: Deployment) -> Deployment:
    """What the deployment's first worker asked for, which this one may be."""
    topics = config.topics
    with closing(Reader(config.connection, f"{topics.prefix}.reader", committed=False)) as reader:
        if found := fetch_ledger(reader, topics.ledger).deployment:
            return found
        producer = config.connection.producer({"message.timeout.ms": REQUEST_SECONDS * 1000})
        errors: list[KafkaError | None] = []
        key, value = wanted.message()
        producer.produce(topics.ledger, value, key, 0, lambda error, _: errors.append(error))
        producer.flush()
        if errors[0]:
            raise KafkaException(errors[0])
        return fetch_ledger(reader, topics.ledger).deployment or wanted
