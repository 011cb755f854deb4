"""One replay: sends only a little ahead of the answers, and pairs them with their records."""

import time
from collections.abc import Callable

import msgspec
from confluent_kafka import Consumer

from driftrecall.errors import BrokerError, InputError
from driftrecall.evaluation.replay.outbox import Awaited, Outbox
from driftrecall.evaluation.trial import Trial
from driftrecall.models.messages import Prediction
from driftrecall.topics.names import TopicNames
from driftrecall.topics.receiver import receive
from driftrecall.topics.wire.rejections import Rejection

# Also keeps within the embedded broker, which holds about 5 MB a partition.
_BYTES_AHEAD = 500_000
_MESSAGES_PER_SEND = 512
# A record whose label is refused is still predicted, and the two may not be fetched together.
_REJECTION_GRACE = 3.0

_prediction = msgspec.json.Decoder(Prediction).decode
_rejection = msgspec.json.Decoder(Rejection).decode


class Session:
    def __init__(
        self,
        trial: Trial,
        outbox: Outbox,
        consumer: Consumer,
        topics: TopicNames,
        timeout: float,
        on_progress: Callable[[], None],
    ) -> None:
        """`consumer` reads the predictions and rejected topics. `timeout` bounds each silence."""
        self._trial, self._outbox, self._consumer = trial, outbox, consumer
        self._topics, self._timeout, self._on_progress = topics, timeout, on_progress
        self._reasons: dict[tuple[str, int, int], str] = {}

    def run(self) -> None:
        """Returns when every record has its prediction."""
        outbox = self._outbox
        for batch in self._trial.messages():
            for start in range(0, len(batch), _MESSAGES_PER_SEND):
                self._wait_while(lambda: outbox.awaited_bytes > _BYTES_AHEAD)
                outbox.send(batch[start : start + _MESSAGES_PER_SEND])
                self._read(0)
        self._wait_while(lambda: bool(outbox.awaited))

    def _wait_while(self, unfinished: Callable[[], bool]) -> None:
        heard = time.monotonic()
        while unfinished():
            before = self._trial.predicted
            self._read(0.1)
            if self._trial.predicted > before:
                heard = time.monotonic()
            silence = time.monotonic() - heard
            if silence > min(_REJECTION_GRACE, self._timeout):
                for records in self._outbox.awaited.values():
                    if reason := self._reason(records[0]):
                        raise InputError(f"record {records[0].id} was rejected: {reason}")
            if silence > self._timeout:
                raise BrokerError(
                    f"no worker has answered on {self._topics.predictions} for {self._timeout:g} "
                    "seconds: start one with the same --broker and --prefix, or raise --timeout"
                )

    def _read(self, timeout: float) -> None:
        predictions = []
        for message in receive(self._consumer, timeout):
            value = message.value() or b""
            if message.topic() == self._topics.rejected:
                rejection = _rejection(value)
                place = rejection.topic, rejection.partition
                if rejection.offset < self._outbox.ends.get(place, 0):
                    self._reasons[*place, rejection.offset] = rejection.reason
            elif self._settles(prediction := _prediction(value)):
                predictions.append(prediction)
        self._trial.take(predictions)
        self._on_progress()

    def _settles(self, prediction: Prediction) -> bool:
        """Others may be sending to the same stream, so a record is known by its place in Kafka."""
        records = self._outbox.awaited.get(prediction.stream)
        if not records or prediction.source != records[0].source:
            return False
        self._outbox.settle(prediction.stream)
        return True

    def _reason(self, record: Awaited) -> str | None:
        return self._reasons.get(
            (record.source.topic, record.source.partition, record.source.offset)
        )
