import json

import pytest

from driftrecall.agents.learner import Lesson, learn
from driftrecall.models.messages import Record
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.journal import MAX_VALUE_BYTES, encode_entry
from driftrecall.topics.storage.shard import Shard
from tests.journals import batch


def test_a_prediction_over_the_message_limit_keeps_its_likeliest_classes():
    labels = [f"{number:03}" + "\x01" * 500 for number in range(400)]
    records = [Record(text="a", label=label) for label in [*labels, labels[-1], None]]
    entry = encode_entry(batch(records, settings={"max_classes": 400}))
    with pytest.raises(StopIteration) as end:
        next(learn([Lesson(Shard({}), [entry], silent=False)], TopicNames.under(), 0))
    values = [value for _, value, _, _ in end.value.value.outgoing]
    assert len(values) == len(records)
    assert max(map(len, values)) <= MAX_VALUE_BYTES
    last = json.loads(values[-1])
    assert last["label"] == labels[-1]
    assert last["probabilities"][labels[-1]] == 2 / 401
