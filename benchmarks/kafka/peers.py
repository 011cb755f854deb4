"""What the worker is measured against. Each reads PREFIX.records and writes PREFIX.predictions.

python -m benchmarks.kafka.peers bare|direct|echo|glue BROKER PREFIX
"""

import gc
import sys
import threading

import msgspec
import orjson

from driftrecall.topics.connection import Connection

PROMPT = {"fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 10, "fetch.error.backoff.ms": 50}
UNCHECKED = {"delivery.report.only.error": True, "queue.buffering.max.messages": 1_000_000}


def batches(consumer, topic):
    consumer.subscribe([topic])
    while True:
        if (first := consumer.poll(0.1)) is not None:
            yield [first, *consumer.consume(20_000, 0)]


def bare(broker, prefix):
    """Consumes, parses and produces each message once, with no transaction."""
    connection, output = Connection(broker), f"{prefix}.predictions"
    producer = connection.producer(UNCHECKED)
    decode, produce = orjson.loads, producer.produce
    for messages in batches(connection.consumer(prefix, PROMPT), f"{prefix}.records"):
        for message in messages:
            value = message.value()
            produce(output, value, decode(value)["stream"])
        producer.poll(0)


def direct(broker, prefix):
    """The bare loop with one stream in it: the least that a worker could cost."""
    from driftrecall.models.stream import Stream
    from driftrecall.models.stream.planner import MESSAGES_PER_PLAN
    from driftrecall.topics.wire.decoding import USUAL

    connection, output = Connection(broker), f"{prefix}.predictions"
    producer = connection.producer(UNCHECKED | {"linger.ms": 100})
    decode, encode, stream = USUAL["record"], msgspec.json.Encoder().encode, Stream()
    gc.freeze()
    gc.set_threshold(200_000)
    for messages in batches(connection.consumer(prefix, PROMPT), f"{prefix}.records"):
        for first in range(0, len(messages), MESSAGES_PER_PLAN):
            records = [decode(each.value()) for each in messages[first : first + MESSAGES_PER_PLAN]]
            for value in map(encode, stream.process(records).predictions):
                producer.produce(output, value, b"stream-0")
        producer.poll(0)


def echo(broker, prefix):
    """Copies messages over two hops, with one transaction for each fetch."""

    def hop(source, target):
        connection = Connection(broker)
        consumer = connection.consumer(source, PROMPT)
        producer = connection.producer({"transactional.id": source, "retry.backoff.ms": 10})
        producer.init_transactions()
        for messages in batches(consumer, source):
            producer.begin_transaction()
            for message in messages:
                producer.produce(target, message.value(), message.key())
            positions = [at for at in consumer.position(consumer.assignment()) if at.offset >= 0]
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
            producer.commit_transaction()

    threading.Thread(target=hop, args=(f"{prefix}.records", f"{prefix}.journal")).start()
    hop(f"{prefix}.journal", f"{prefix}.predictions")


def glue(broker, prefix):
    """A stock Faust agent around River's Naive Bayes and DDM, with no exactly-once."""
    import faust
    from river import drift, feature_extraction, naive_bayes

    app = faust.App(
        prefix, broker=f"kafka://{broker}", web_enabled=False, topic_disable_leader=True
    )
    records, predictions = (app.topic(f"{prefix}.{role}") for role in ("records", "predictions"))

    def learner(record):
        if "text" in record:
            return feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        return naive_bayes.GaussianNB()

    @app.agent(records)
    async def classify(stream):
        model, detector = None, drift.binary.DDM()
        async for record in stream:
            model = model or learner(record)
            x = record.get("text") or {k: float(v) for k, v in record["features"].items()}
            probabilities = model.predict_proba_one(x)
            label = max(probabilities, key=probabilities.get, default=None)
            prediction = {"id": record["id"], "label": label, "probabilities": probabilities}
            await predictions.send(key=record["stream"], value=prediction)
            detector.update(label != record["label"])
            if detector.drift_detected:
                model = learner(record)
            model.learn_one(x, record["label"])

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    {"bare": bare, "direct": direct, "echo": echo, "glue": glue}[sys.argv[1]](*sys.argv[2:])
