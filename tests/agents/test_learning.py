import json

from driftrecall.agents.learner import learn
from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.models.messages import Record
from driftrecall.models.stream.driving import drive
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.journal import MAX_VALUE_BYTES, encode_entry
from driftrecall.topics.storage.shard import Shard
from tests.journals import batch


def sent(entries, committed=0):
    """The values that the learner sends for these entries. `majority` asks no repository."""
    fetched = list(enumerate(map(encode_entry, entries)))
    partition = JournalPartition(("journal", 0), Shard({}), Checkpoint(), 0, committed, 0, fetched)
    outbox = drive(learn([partition], TopicNames.under(), 0), answer=None)
    assert partition.position == len(entries)
    return [value for _, value, _, _ in outbox.messages]


def test_entries_that_were_answered_are_learnt_again_but_not_sent_again():
    entries = [batch([Record(text="a", label="old")]), batch([Record(text="a")], first=1)]
    (prediction,) = map(json.loads, sent(entries, committed=1))
    assert (prediction["record"], prediction["label"]) == (1, "old")


def test_a_prediction_over_the_message_limit_keeps_its_likeliest_classes():
    labels = [f"{number:03}" + "\x01" * 500 for number in range(400)]
    records = [Record(text="a", label=label) for label in [*labels, labels[-1], None]]
    values = sent([batch(records, settings={"max_classes": 400})])
    assert len(values) == len(records)
    assert max(map(len, values)) <= MAX_VALUE_BYTES
    last = json.loads(values[-1])
    assert last["label"] == labels[-1]
    assert last["probabilities"][labels[-1]] == 2 / 401
