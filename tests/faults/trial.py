"""Real workers under faults, with input flowing throughout and an audit at the end."""

import random
import signal
import time

from confluent_kafka.admin import NewTopic

from driftrecall.models.messages import Record
from tests.brokers import LocalKafka
from tests.deployments import THIS_TREE, eventually
from tests.faults.audit import audit, sort_inputs
from tests.faults.traffic import Feeder, JournalCopy

SESSION_SECONDS = 3
FAULTS = ("kill", "terminate", "freeze", "join_during_restore", "restart_broker")


def impatient_kafka(folder):
    """Lets a group give up on a member sooner than Kafka's default allows."""
    return LocalKafka(folder, {"group.min.session.timeout.ms": 1000})


class Trial:
    def __init__(self, kafka, deployment, folder, *, partitions, strategy, seed=0):
        self._kafka, self._deployment, self._folder = kafka, deployment, folder
        self._rng = random.Random(seed)
        self._options = [f"--partitions={partitions}", f"--strategy={strategy}"]
        self._options += [f"--session-timeout={SESSION_SECONDS}", "--checkpoint-interval=1"]
        self._journal = JournalCopy(deployment, folder, partitions)
        self._feeder = Feeder(deployment, 50, seed)
        # An upstream's topics need not have the journal's partition count.
        unlike = [NewTopic(deployment.topics.labels, 3), NewTopic(deployment.topics.contexts, 2)]
        for created in deployment.admin.create_topics(unlike).values():
            created.result()
        self.workers = []
        self.release = THIS_TREE  # Of the workers that are yet to start.

    def start_worker(self, cue="none", *options):
        launcher = ("-m", "tests.faults.saboteur", self._folder, cue)
        options = [*self._options, *options]
        self.workers.append(
            self._deployment.start(*options, launcher=launcher, release=self.release)
        )
        return self.workers[-1]

    def start(self, workers):
        """The first worker creates the topics, and the others join as the input flows."""
        self.start_worker().ready()
        self._journal.start()
        self._feeder.start()
        for worker in [self.start_worker() for _ in range(workers - 1)]:
            worker.ready()

    def suffer(self, fault):
        """Returns when every worker is predicting again."""
        time.sleep(self._rng.uniform(0, 1))
        getattr(self, fault)(self._rng.choice(self.workers))
        for worker in self.workers:
            worker.ready()
        before = [predicted(worker) for worker in self.workers]
        for worker, count in zip(self.workers, before, strict=True):
            eventually(lambda worker=worker, count=count: predicted(worker) > count)

    def kill(self, worker):
        self._replace(worker, signal.SIGKILL)

    def terminate(self, worker):
        self._replace(worker, signal.SIGTERM)

    def freeze(self, worker):
        noticed = worker.log.count("goes back to its last commit")
        worker.process.send_signal(signal.SIGSTOP)
        others = [other for other in self.workers if other is not worker]
        partitions = len(self._journal.read)
        eventually(lambda: sum(other.metrics()["partitions"] for other in others) == partitions)
        worker.process.send_signal(signal.SIGCONT)
        worker.says("goes back to its last commit", noticed + 1)

    def join_during_restore(self, worker):
        self.workers.remove(worker)
        holds = self._holds()
        signs = [self._folder / f"hold-{other.process.pid}" for other in self.workers]
        for sign in signs:
            sign.touch()
        worker.stop()
        eventually(lambda: self._holds() > holds)
        newcomer = self.start_worker()
        eventually(lambda: self._members() == len(self.workers) or not newcomer.alive)
        for sign in signs:
            sign.unlink()

    def restart_broker(self, worker):
        self._kafka.stop(self._rng.choice((signal.SIGTERM, signal.SIGKILL)))
        self._kafka.start()

    def finish(self, audit=audit):
        """Drains the input, stops the workers and audits all that they sent."""
        deployment = self._deployment
        self._feeder.finish()
        assert deployment.producer.flush(120) == 0
        assert self._feeder.aborted > 0
        valid, invalid = sort_inputs(deployment)
        messages = [message for inputs in valid.values() for _, message in inputs]
        journal = self._journal.entries
        eventually(
            lambda: sum(len(each.messages) for own in journal for each in own) >= len(messages)
        )
        deployment.read("predictions", sum(isinstance(each, Record) for each in messages))
        deployment.read("rejected", len(invalid))
        for worker in self.workers:
            worker.stop()
        firsts, ends = zip(*deployment.bounds("journal").values(), strict=True)
        eventually(lambda: all(map(int.__ge__, self._journal.read, ends)))
        self._journal.finish()
        assert any(firsts), "the journal was never trimmed"
        return audit(deployment, journal, valid, invalid)

    def close(self):
        self._feeder.finishing.set()
        self._journal.finishing.set()

    def _replace(self, worker, how):
        self.workers.remove(worker)
        worker.stop(how)
        self.start_worker()

    def _holds(self):
        return sum(worker.log.count("sabotage: hold") for worker in self.workers)

    def _members(self):
        group = f"{self._deployment.topics.prefix}.learner"
        # An older client may still be waiting for the coordinator of before a broker's restart.
        admin = self._deployment.connection.admin()
        return len(admin.describe_consumer_groups([group])[group].result().members)


def predicted(worker):
    assert worker.alive, worker.log
    return worker.metrics()["predictions_total"]
