"""Divides a learner's processor time between predicting and training.

The two alternate inside compiled loops, where no clock is read. So now and then a copy of the
stream predicts a batch with no labels, which gives the price of a prediction. The rest is training.
"""

from collections.abc import Iterable, Sequence
from time import thread_time
from typing import Any

from msgspec.structs import replace
from numba.core import event

from driftrecall.evaluation.trial import Costs
from driftrecall.models.messages import Message, Record
from driftrecall.models.outputs import Outputs
from driftrecall.models.stream import Stream

_BATCHES_BETWEEN_PROBES = 16


class _Compiling(event.Listener):  # type: ignore[misc]
    """Time spent compiling or loading loops, which is neither training nor predicting."""

    seconds = 0.0
    _depth = 0

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self.seconds -= thread_time()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += thread_time()


class Stopwatch:
    def __init__(self) -> None:
        self._total = self._predicting = self._price = 0.0
        self._batches = 0

    def process(self, stream: Stream, messages: Sequence[Message], explain: int) -> Outputs:
        outputs, seconds = _timed(stream, messages, explain)
        records = [each for each in messages if type(each) is Record]
        # A young model's price changes fastest.
        if records and (self._batches < 4 or self._batches % _BATCHES_BETWEEN_PROBES == 0):
            questions = [replace(each, id=None, label=None) for each in records]
            self._price = _timed(_model_of(stream), questions, explain)[1] / len(records)
        self._batches += bool(records)
        self._total += seconds
        self._predicting += min(seconds, self._price * len(records))
        return outputs

    def costs(self, streams: Iterable[Stream]) -> Costs:
        models = (_model_of(each).dump() for each in streams)
        return Costs(
            training_seconds=self._total - self._predicting,
            predicting_seconds=self._predicting,
            model_bytes=sum(map(len, models)),
        )


def _model_of(stream: Stream) -> Stream:
    """A warm start drops the records that are held for labels, which are no part of the model."""
    return Stream.load(stream.dump(), warm_start=stream.name)


def _timed(stream: Stream, messages: Sequence[Message], explain: int) -> tuple[Outputs, float]:
    with event.install_listener("numba:compiler_lock", _Compiling()) as compiling:
        start = thread_time()
        outputs = stream.process(messages, explain)
        return outputs, thread_time() - start - compiling.seconds
