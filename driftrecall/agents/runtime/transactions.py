"""Commits messages together with the offsets that they came from.

Safety rests on the group: every transaction carries its consumer's member id and generation, so
the broker refuses a worker whose partitions have moved on. Transactional ids add promptness. Each
partition has one, a worker writes under one of those that it holds, and whoever takes a partition
over claims its id. That aborts a dead owner's open transaction at once instead of at its timeout,
yet a batch costs one transaction however many partitions it spans.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from driftrecall.agents.runtime.batch_sizes import BatchSizes
from driftrecall.agents.runtime.threads import on_thread
from driftrecall.topics.connection import Connection
from driftrecall.topics.permissions import explained
from driftrecall.topics.reading import REQUEST_SECONDS, Place
from driftrecall.topics.storage.journal import Headers

# Topic, value, key and partition, and then any headers.
Outgoing = tuple[str, bytes | None, bytes | None, int] | tuple[str, bytes, bytes, int, Headers]
ANY_PARTITION = -1

_TIMEOUT_SECONDS = 60
_ATTEMPTS = 3
# A commit sends all that lingers, so this delays nothing. With less, the client's thread spins.
_LINGER_MILLISECONDS = 100
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


def eviction(why: str) -> KafkaException:
    return KafkaException(KafkaError(KafkaError._ASSIGNMENT_LOST, why))


def _topics(messages: Sequence[Outgoing]) -> str:
    return " and ".join(sorted({message[0] for message in messages})) or "offsets"


def _note_refusal(refused: dict[str, int], error: KafkaError | None, message: Any) -> None:
    if error and error.code() in _TOO_LARGE:
        refused[message.topic()] = max(refused.get(message.topic(), 0), len(message))


class Transactions:
    """After any error, this object must be thrown away."""

    def __init__(self, connection: Connection, consumer: Any, group: str, patience: float) -> None:
        """A transaction is given up when Kafka takes no step for `patience` seconds."""
        self._patience = patience
        self._connection, self._consumer, self._group = connection, consumer, group
        self.succeeded = False  # Whether anything has been committed.
        self._pending: Sequence[Outgoing] = ()
        self._member = ""
        self._held: set[Place] = set()
        self._using: Place | None = None
        self._producer: Any = None
        self._sizes = BatchSizes(connection)

    @property
    def writing(self) -> str | None:
        """The topics of the transaction that is under way."""
        return _topics(pending) if (pending := self._pending) else None

    def claim(self, places: Collection[Place]) -> None:
        self._member = self._consumer.memberid()
        self._held.update(places)
        with ThreadPoolExecutor(16) as pool:
            producers = dict(zip(places, pool.map(self._claimed, places), strict=True))
        if producers and self._using is None:
            self._using = min(producers)
            self._producer = producers[self._using]

    def release(self, places: Collection[Place]) -> None:
        self._held.difference_update(places)
        if self._using not in self._held:
            self._using = self._producer = None

    def commit(
        self, messages: Sequence[Outgoing], offsets: Mapping[Place, int], receipt: str = ""
    ) -> None:
        """`receipt` becomes each offset's metadata."""
        self._pending = messages
        if self._using is None:
            self._using = min(self._held)
            self._producer = self._claimed(self._using)
        positions = [TopicPartition(*place, at, receipt) for place, at in offsets.items()]
        attempts = _ATTEMPTS
        refused: dict[str, int] | None = None
        while True:
            try:
                return self._attempt(self._sizes.fitted(messages), positions, refused)
            except KafkaException as error:
                code = error.args[0].code()
                # Another member's coming or going moved the generation on under our feet.
                if code == KafkaError.ILLEGAL_GENERATION and (attempts := attempts - 1):
                    self._producer.abort_transaction(REQUEST_SECONDS)
                elif code in _TOO_LARGE and refused is None:
                    # Only a report on each message tells which, and each costs the GIL.
                    refused, self._producer = {}, self._claimed(self._using)
                elif code in _TOO_LARGE:
                    self._producer.flush(1)
                    if not refused:
                        raise
                    self._sizes.refused(*refused.popitem())
                    refused, self._producer = {}, self._claimed(self._using)
                elif code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    cause = f"this user needs Write on {_topics(messages)}"
                    raise KafkaException(KafkaError(code, cause)) from None
                else:
                    raise

    def close(self) -> None:
        if self._producer is not None:
            with suppress(KafkaException):
                self._producer.abort_transaction(2)
        self._producer = None

    def _attempt(
        self,
        messages: Sequence[Outgoing],
        positions: list[TopicPartition],
        refused: dict[str, int] | None,
    ) -> None:
        """`refused` gets each topic's largest message in a batch that was too large."""
        producer = self._producer
        producer.begin_transaction()
        produce = producer.produce
        if refused is not None:
            produce = partial(produce, on_delivery=partial(_note_refusal, refused))

        def produce_with_headers(*message: Any) -> None:
            produce(*message[:-1], headers=message[-1])

        def conclude(membership: bytes) -> None:
            producer.send_offsets_to_transaction(positions, membership, _TIMEOUT_SECONDS)
            producer.commit_transaction(_TIMEOUT_SECONDS)

        try:
            for message in messages:
                send = produce if len(message) == 4 else produce_with_headers
                try:
                    send(*message)
                except BufferError:
                    self._await(producer.flush, messages)
                    send(*message)
            self._await(partial(conclude, self._membership()), messages)
        except KafkaException as error:
            # That says only that the transaction has failed. This call raises the cause.
            if error.args[0].code() == KafkaError._STATE:
                producer.begin_transaction()
            raise
        self.succeeded, self._pending = True, ()

    def _await(self, call: Callable[[], None], messages: Sequence[Outgoing]) -> None:
        """After a broker's restart, librdkafka may wait past any timeout for the old coordinator.

        A call that is left behind can do no harm: it speaks for a member that is about to leave.
        """
        outcome, unsent = on_thread(call), len(self._producer)
        while not wait([outcome], self._patience).done:
            before, unsent = unsent, len(self._producer)
            if unsent == before:
                self._producer = None
                cause = f"a transaction got stuck while it wrote {_topics(messages)}"
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT, cause))
        outcome.result()

    def _membership(self) -> bytes:
        # An evicted client blanks its member id, and the broker lets a blank one commit unchecked.
        metadata: bytes = self._consumer.consumer_group_metadata()
        if not self._member or self._member.encode() not in metadata:
            raise eviction("the group has given this worker's partitions to another")
        return metadata

    def _claimed(self, place: Place) -> Any:
        id = f"{self._group}.{place[0]}.{place[1]}"
        producer = self._connection.producer(
            {
                "transactional.id": id,
                "batch.size": self._sizes.batch_bytes,
                "linger.ms": self._connection.properties.get("linger.ms", _LINGER_MILLISECONDS),
                "transaction.timeout.ms": _TIMEOUT_SECONDS * 1000,
                "allow.auto.create.topics": False,
                "delivery.report.only.error": True,
                "message.max.bytes": 2**20,
                "queue.buffering.max.kbytes": 2**17,
                "queue.buffering.max.messages": 1_000_000,
                "retry.backoff.ms": 10,
                "reconnect.backoff.max.ms": 1000,
            }
        )
        # Without this, the client asks for the coordinator only at a timer's next tick.
        producer.list_topics(place[0], REQUEST_SECONDS)
        try:
            producer.init_transactions(REQUEST_SECONDS)
        except KafkaException as error:
            raise explained(error.args[0], "Write", id) from None
        return producer
