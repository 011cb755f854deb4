"""Rebuilds a journal partition from its checkpoint, or says why that would lose or repeat."""

from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.errors import BrokerError, SnapshotError
from driftrecall.topics.names import TopicNames
from driftrecall.topics.reading import Place, Reader
from driftrecall.topics.storage.checkpoints import Checkpoint
from driftrecall.topics.storage.refusal import stored_in
from driftrecall.topics.storage.shard import Shard


def recover(
    reader: Reader, topics: TopicNames, group: str, place: Place, committed: int | None
) -> JournalPartition:
    """`committed` is the group's offset. The journal is still to be replayed up to it."""
    journal, number = place
    with stored_in(topics.state, number):
        checkpoint, snapshots = Checkpoint.read(reader.pairs((topics.state, number)))
        shard = Shard(snapshots)
    start, (first, end) = checkpoint.offset, reader.bounds([place])[place]
    if not first <= start <= end or (committed or 0) > end:
        raise SnapshotError(
            f"{journal}, partition {number}, holds offsets {first} to {end}, but its streams "
            f"need it from {start}, where their checkpoint in {topics.state} ends. Put "
            "the lost messages back, or begin anew with another --prefix"
        )
    in_doubt = committed is None and not checkpoint.closed
    if in_doubt and next(reader.read(place, start, end), None) is not None:
        raise BrokerError(
            f"the group {group} has lost its offset in {journal}, partition {number}, and "
            "its last reader did not stop cleanly. The models are safe. Set the offset with "
            "kafka-consumer-groups --reset-offsets: --to-earliest may repeat the predictions "
            "since the last checkpoint, and --to-latest may leave some of them unsent"
        )
    return JournalPartition(place, shard, checkpoint, start, max(committed or 0, start), start)
