import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import NewTopic

from driftrecall.agents.runtime.transactions import Transactions
from tests.deployments import eventually


def test_a_worker_that_left_the_group_cannot_commit_though_nobody_took_its_id(deployment):
    topic = deployment.topics.predictions
    deployment.admin.create_topics([NewTopic(topic, 1)])[topic].result()
    consumer = deployment.connection.consumer(deployment.topics.prefix)
    consumer.subscribe([topic])
    eventually(lambda: consumer.poll(0.1) is None and consumer.assignment())
    transactions = Transactions(deployment.connection, consumer, deployment.topics.prefix, 60)
    transactions.claim([(topic, 0)])
    transactions.commit([(topic, b'"member"', None, 0)], {(topic, 0): 0})

    consumer.unsubscribe()
    eventually(lambda: consumer.poll(0.1) is None and not consumer.memberid())
    with pytest.raises(KafkaException):
        transactions.commit([(topic, b'"zombie"', None, 0)], {(topic, 0): 1})
    transactions.close()
    consumer.close()
    assert deployment.read("predictions") == ["member"]
