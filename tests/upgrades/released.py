"""A deployment as commit 0909b2c left it after a crash. `record_0909b2c.py` tells how."""

import base64
import gzip
import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.journal import Batch, decode_entry, partition_of
from driftrecall.topics.storage.shard import Shard
from driftrecall.topics.wire.decoding import decode_message
from tests.deployments import PATIENCE
from tests.faults.audit import as_json, by_stream

FIXTURE = Path(__file__).with_name("deployment_0909b2c.json.gz")
PREFIX = "released-0909b2c"
OUTPUTS = ("predictions", "drift", "rejected")
# These follow from the messages alone, whatever the algorithm.
JOIN_COUNTERS = ("records", "labelled", "duplicate_labels", "expired_labels", "expired_records")


class Released:
    def __init__(self, prefix=PREFIX):
        """Its topics are renamed to begin with `prefix`. Every other byte is as it was."""
        stored = json.loads(gzip.decompress(FIXTURE.read_bytes()).decode().replace(PREFIX, prefix))
        self._prefix, self._topics, self._groups = prefix, stored["topics"], stored["groups"]
        self.partitions = range(len(self._topics["journal"]["bounds"]))
        # Outputs by topic: between the checkpoint and the crash, and from the next worker.
        self.sent_since_checkpoint = stored["sent_since_checkpoint"]
        self.sent_afterwards = stored["sent_afterwards"]
        self.final_counters = stored["final_counters"]

    def messages(self, role, partition):
        """The offset, key and value of each. Of an input topic, only those that were unread."""
        spelt = base64.b64decode if role == "state" else str.encode
        return [
            (offset, key and key.encode(), value and spelt(value))
            for own, offset, key, value in self._topics[role]["messages"]
            if own == partition
        ]

    def pairs(self, role, partition):
        return [(key, value) for _, key, value in self.messages(role, partition)]

    def run_without_broker(self):
        """Today's code from the checkpoint on: its outputs before and after the crash, by topic,
        and the streams that it ends with."""
        before, after, streams = defaultdict(list), defaultdict(list), {}
        committed = {partition: offset for _, partition, offset in self._groups["learner"]}
        for partition in self.partitions:
            checkpoint, snapshots = Checkpoint.read(self.pairs("state", partition))
            shard = Shard(snapshots)
            for offset, _, value in self.messages("journal", partition):
                if offset >= checkpoint.offset:
                    entry = decode_entry(value)
                    sent = before if offset < committed[partition] else after
                    _file(shard.process([entry]), sent)
            _file(shard.process(self._unread(partition, entry.setup)), after)
            streams |= shard.streams
        return before, after, streams

    def load(self, deployment):
        """Puts it on a broker, with every journal entry and input at the offset that it had."""
        topics = [
            NewTopic(getattr(deployment.topics, role), len(each["bounds"]), config=each["config"])
            for role, each in self._topics.items()
        ]
        _finish(deployment.admin.create_topics(topics))
        for role in self._topics.keys() - {"journal", *OUTPUTS}:
            for partition, (_, end) in enumerate(self._topics[role]["bounds"]):
                pairs = self.pairs(role, partition)
                if role not in ("state", "ledger"):
                    # A worker that read one of these again would reject it.
                    pairs = [(None, b"read before")] * (end - len(pairs)) + pairs
                for key, value in pairs:
                    topic = getattr(deployment.topics, role)
                    deployment.producer.produce(topic, value, key, partition)
        assert deployment.producer.flush(PATIENCE) == 0
        self._load_journal(deployment)
        for stage, offsets in self._groups.items():
            with closing(deployment.connection.consumer(f"{self._prefix}.{stage}")) as consumer:
                positions = [TopicPartition(*each) for each in offsets]
                consumer.commit(offsets=positions, asynchronous=False)

    def _load_journal(self, deployment):
        """Each gap between entries was a commit's marker, so a commit here makes the same gap."""
        journal = deployment.topics.journal
        producer = deployment.connection.producer({"transactional.id": self._prefix})
        producer.list_topics(journal, PATIENCE)
        producer.init_transactions(PATIENCE)
        for partition, (first, _) in enumerate(self._topics["journal"]["bounds"]):
            entries = dict.fromkeys(range(first), b"trimmed")
            entries |= {offset: value for offset, _, value in self.messages("journal", partition)}
            for offset, value in entries.items():
                if offset - 1 not in entries:
                    producer.begin_transaction()
                producer.produce(journal, value, None, partition)
                if offset + 1 not in entries:
                    producer.commit_transaction(PATIENCE)
            _finish(deployment.admin.delete_records([TopicPartition(journal, partition, first)]))

    def _unread(self, partition, setup):
        """The inputs that no worker had read, as entries of one journal partition."""
        for source in self.partitions:
            for offset, _, value in self.messages("records", source):
                message = decode_message(value)
                if partition_of(message.stream, len(self.partitions)) == partition:
                    yield Batch(
                        setup=setup,
                        time=0,
                        partitions=[(f"{self._prefix}.records", source)],
                        origins=[0],
                        offsets=[offset],
                        messages=[message],
                    )


def identities(predictions):
    """Which records were answered, by stream and in order, whatever the answers were."""
    return {
        stream: [(each["id"], each["record"], each["source"]) for each in own]
        for stream, own in by_stream(predictions).items()
    }


def _file(results, sent):
    for _, outputs in results.outputs:
        sent["predictions"] += as_json(outputs.predictions)
        sent["drift"] += as_json(outputs.events)
    sent["rejected"] += as_json(results.rejections)


def _finish(futures):
    for future in futures.values():
        future.result()
