"""However confluent-kafka reports a failure, it must not leave a worker alive and idle."""

import threading
from contextlib import closing

import pytest
from confluent_kafka import KafkaError, TopicPartition

from driftrecall.agents.runtime.stage import KAFKA_FAILURES, kafka_error
from driftrecall.agents.runtime.threads import on_thread
from driftrecall.topics.connection import Connection


@pytest.fixture
def fail_in_a_rebalance(broker, prefix):
    connection = Connection(broker)
    producer = connection.producer()
    producer.produce(prefix, b"")
    assert producer.flush(60) == 0

    def on_assign(consumer, partitions):
        consumer.seek(TopicPartition(prefix, 999, 0))

    def fail():
        with closing(connection.consumer(prefix, {})) as consumer:
            consumer.subscribe([prefix], on_assign=on_assign)
            consumer.poll(60)

    return fail


def test_a_failure_within_a_rebalance_is_one_that_a_stage_tolerates(fail_in_a_rebalance):
    code = None
    try:
        fail_in_a_rebalance()
    except KAFKA_FAILURES as error:
        code = kafka_error(error).code()
    assert code == KafkaError._UNKNOWN_PARTITION


def test_a_thread_that_dies_of_it_is_seen_to_have_failed(fail_in_a_rebalance, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", lambda arguments: None)
    assert on_thread(fail_in_a_rebalance).exception(timeout=60) is not None
