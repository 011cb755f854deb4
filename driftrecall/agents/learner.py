"""The learner agent: runs each stream's base learner and drift detector over the journal.

A stream predicts each record. When the record's label comes, the detector judges that prediction
and the base learner learns. When the detector suspects a drift, or the context changes, the stream
may need a past concept: it waits while this agent asks the repository agent, and then goes on.

`Shard` hands each message to its stream, and `models.stream` takes it from there.
"""

import logging
from functools import partial

import faust
from faust.types import AgentT, StreamT

from driftrecall.agents.runtime.calls import Call, ask, calls
from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.agents.runtime.journal_partition import JournalPartition
from driftrecall.agents.runtime.outbox import Outbox
from driftrecall.models.strategy import Dialogue
from driftrecall.models.stream.driving import drive_async
from driftrecall.topics.names import TopicNames
from driftrecall.topics.storage.journal import Batch
from driftrecall.topics.storage.refusal import stored_in
from driftrecall.topics.storage.shard import Questions

log = logging.getLogger("driftrecall.worker")


def learner_agent(
    app: faust.App, config: WorkerConfig, repository: AgentT[Call[Questions, list[object]]]
) -> AgentT[Call[list[JournalPartition], Outbox]]:
    @app.agent(app.channel(), name="learner")
    async def learner(batches: StreamT[Call[list[JournalPartition], Outbox]]) -> None:
        """Takes the partitions that have new entries. Replies with predictions and drift events."""
        async for call in calls(batches):
            with call:
                learning = learn(call.request, config.topics, config.explain)
                call.reply(await drive_async(learning, partial(ask, repository)))

    return learner


def learn(partitions: list[JournalPartition], topics: TopicNames, explain: int) -> Dialogue[Outbox]:
    """Yields whenever streams need their repositories."""
    outbox = Outbox(topics)
    for partition in partitions:
        with stored_in(*partition.place):
            answered, new = partition.take_entries()
            # A checkpoint lags the outputs. What lies between is learnt again, and not sent again.
            yield from partition.shard.run(answered)
            results = yield from partition.shard.run(new, explain)
        for stream, outputs in results.outputs:
            outbox.publish(stream, outputs)
            for warning in outputs.warnings:
                log.warning("In stream %r, %s", stream, warning)
        for rejection in results.rejections:
            outbox.reject(rejection)
        outbox.counts += results.counts
        outbox.times += [entry.time for entry in new if isinstance(entry, Batch)]
    return outbox
