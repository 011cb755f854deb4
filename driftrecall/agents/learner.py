"""The learner agent's work: journal entries through their streams, and out as messages."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import msgspec

from driftrecall.agents.intake import rejected
from driftrecall.agents.runtime.transactions import ANY_PARTITION, Outgoing
from driftrecall.models.messages import Prediction
from driftrecall.models.outputs import Counters
from driftrecall.models.strategy import Dialogue
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.journal import MAX_VALUE_BYTES, Batch, decode_entry
from driftrecall.topics.storage.shard import Results, Shard

log = logging.getLogger("driftrecall.worker")

_encode = msgspec.json.Encoder().encode
_CLASSES_THAT_ALWAYS_FIT = 256


class Lesson(NamedTuple):
    shard: Shard
    entries: list[bytes]
    silent: bool  # Its outputs were committed before.


@dataclass
class Learnt:
    outgoing: list[Outgoing] = field(default_factory=list)
    counts: list[Counters] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    rejections: int = 0
    times: list[int] = field(default_factory=list)  # When each entry's first input was produced.


def learn(lessons: list[Lesson], topics: TopicNames, explain: int) -> Dialogue[Learnt]:
    learnt = Learnt()
    for shard, values, silent in lessons:
        entries = [decode_entry(value) for value in values]
        results = yield from shard.run(entries, 0 if silent else explain)
        if not silent:
            learnt.times += [entry.time for entry in entries if isinstance(entry, Batch)]
            _publish(results, topics, learnt)
    return learnt


def _publish(results: Results, topics: TopicNames, learnt: Learnt) -> None:
    outgoing, predictions = learnt.outgoing, topics.predictions
    for name, outputs in results.outputs:
        key = name.encode()
        values = list(map(_encode, outputs.predictions))
        if max(map(len, values), default=0) > MAX_VALUE_BYTES:
            values = list(map(_within_limit, outputs.predictions))
        outgoing += [(predictions, value, key, ANY_PARTITION) for value in values]
        for event in outputs.events:
            outgoing.append((topics.drift, _encode(event), key, ANY_PARTITION))
            learnt.events[event.kind] += 1
        for warning in outputs.warnings:
            log.warning("In stream %r, %s", name, warning)
    outgoing += [rejected(topics, each) for each in results.rejections]
    learnt.rejections += len(results.rejections)
    learnt.counts += results.counts


def _within_limit(prediction: Prediction) -> bytes:
    """A message that the broker refuses would stop its partition for ever, so shed detail."""
    if len(_encode(prediction)) > MAX_VALUE_BYTES:
        likeliest = nlargest(
            _CLASSES_THAT_ALWAYS_FIT, prediction.probabilities.items(), itemgetter(1)
        )
        prediction.probabilities, prediction.explanation = dict(likeliest), None
    return _encode(prediction)
