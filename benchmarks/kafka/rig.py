"""Feeds a process through real Kafka, and measures it from outside."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

import orjson
import psutil
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from benchmarks.kafka.peers import PROMPT
from driftrecall.evaluation.readers.dataset import Dataset
from tests.brokers import LocalKafka
from tests.deployments import ROOT, Deployment
from tests.streams import text_stream_lines

SHARED = ROOT.parent / "shared"
PARTITIONS = 4


class Cost(NamedTuple):
    """Seconds a record."""

    cpu: float
    wall: float


@contextmanager
def kafka():
    if address := os.environ.get("TEST_KAFKA"):
        yield address
        return
    with tempfile.TemporaryDirectory() as folder, LocalKafka(folder) as broker:
        yield broker.address


def data_sets():
    r8 = [orjson.loads(line) for line in text_stream_lines(SHARED, "r8").splitlines()]
    elec = [
        {"features": record.features, "label": record.label}
        for record in chain(*Dataset([SHARED / "data" / "elec.arff.gz"]).batches())
    ]
    return {"R8": r8, "Elec": elec}


def interleaved(records, streams):
    """Each stream goes round the records in order, from a starting point of its own."""
    for number in count():
        turn, stream = divmod(number, streams)
        record = records[(turn + stream * len(records) // streams) % len(records)]
        yield record | {"id": str(number), "stream": f"stream-{stream}"}


class Rig:
    """`contender` is `worker` or one of the peers."""

    def __init__(self, broker, contender, *options):
        self._stack = stack = ExitStack()
        self._folder = folder = stack.enter_context(tempfile.TemporaryDirectory())
        prefix = f"bench-{uuid.uuid4().hex[:8]}"
        self.deployment = stack.enter_context(Deployment(broker, prefix, Path(folder)))
        self.processes, self._unanswered = [], 0
        self._contender, self._options = contender, options
        topics = self.deployment.topics
        names = [topics.records, topics.predictions] + [topics.journal] * (contender == "echo")
        admin = self.deployment.admin
        for created in admin.create_topics([NewTopic(name, PARTITIONS) for name in names]).values():
            created.result()
        self.consumer = self.deployment.connection.consumer("rig", PROMPT)
        self.consumer.assign([TopicPartition(names[1], at, 0) for at in range(PARTITIONS)])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.consumer.close()
        self._stack.__exit__(*error)
        admin, prefix = self.deployment.admin, self.deployment.topics.prefix
        own = [name for name in admin.list_topics().topics if name.startswith(prefix)]
        for deleted in admin.delete_topics(own).values():
            deleted.result()

    def start(self):
        deployment = self.deployment
        if self._contender == "worker":
            process = deployment.start(f"--partitions={PARTITIONS}", *self._options).ready().process
        else:
            arguments = [self._contender, deployment.connection.broker, deployment.topics.prefix]
            command = [sys.executable, "-m", "benchmarks.kafka.peers", *arguments]
            env = os.environ | {"APP_DATADIR": self._folder}  # Faust's.
            process = self._stack.enter_context(subprocess.Popen(command, cwd=ROOT, env=env))
            self._stack.callback(process.kill)
        self.processes.append(psutil.Process(process.pid))
        return self

    def send(self, messages, number):
        producer, topic = self.deployment.producer, self.deployment.topics.records
        for sent, message in enumerate(islice(messages, number), 1):
            producer.produce(topic, orjson.dumps(message), message["stream"])
            if sent % 50_000 == 0:
                producer.flush()
        assert producer.flush(120) == 0
        self._unanswered += number

    def drain(self, leaving=0, meanwhile=lambda: None):
        """Waits until at most `leaving` records lack a prediction."""
        heard = time.monotonic()
        while self._unanswered > leaving:
            if predictions := self.consumer.consume(min(self._unanswered, 10_000), 0.05):
                heard = time.monotonic()
            assert time.monotonic() < heard + 300, "the predictions stopped"
            self._unanswered -= sum(not each.error() for each in predictions)
            meanwhile()

    def cost(self, messages, number):
        """Of working off a backlog, which is produced while the contender is paused."""
        messages = list(islice(messages, number))
        for process in self.processes:
            process.send_signal(signal.SIGSTOP)
        self.send(messages, number)
        cpu, began = self.cpu_seconds(), time.perf_counter()
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
        self.drain()
        return Cost((self.cpu_seconds() - cpu) / number, (time.perf_counter() - began) / number)

    def memory(self):
        """Resident megabytes."""
        return self.processes[-1].memory_info().rss / 1e6

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)
