"""A refit leaves nothing behind until a checkpoint holds all of it."""

import signal

import msgspec

from driftrecall import Classifier
from tests.deployments import eventually
from tests.files import json_lines, lines_of, run
from tests.models.recall.test_trees import nested_rules
from tests.streams import with_late_labels

OPTIONS = ("--partitions=1", "--session-timeout=6", "--checkpoint-interval=1")
# Dies between two of a refit's trees, once the file in its first argument exists.
DOOMED = """
import os, signal, sys
from driftrecall.cli import main
from driftrecall.models.recall.learners.boosting import refit

grow, grown = refit.grow, []

def grow_and_die(*arguments):
    grow(*arguments)
    if os.path.exists(sys.argv[1]):
        grown.append(True)
        if len(grown) == 11:
            os.kill(os.getpid(), signal.SIGKILL)

refit.grow = grow_and_die
main(sys.argv[2:])
"""


def answers(predictions):
    return [(each["id"], each["probabilities"], each["concept"]) for each in predictions]


def test_a_worker_killed_in_mid_refit_agrees_with_the_library_and_evaluate(deployment, saved):
    records = nested_rules(1500) + nested_rules(1000, concept=1, seed=1)
    messages = msgspec.json.decode(msgspec.json.encode(list(with_late_labels(records, 50))))
    file = saved(json_lines(messages), "stream.jsonl")
    doom = file.with_name("doom")

    worker = deployment.start(*OPTIONS, launcher=("-c", DOOMED, doom)).ready()
    deployment.send(messages[:2050])
    deployment.read("predictions", 1050)
    eventually(lambda: worker.metrics()["checkpoints_total"])
    doom.touch()
    deployment.send(messages[2050:])
    assert worker.process.wait(60) == -signal.SIGKILL
    deployment.start(*OPTIONS)
    served = answers(deployment.read("predictions", len(records)))

    assert served == answers(msgspec.to_builtins(Classifier().process(messages).predictions))
    run("evaluate", file, "--predictions", file.with_name("predictions.jsonl"))
    assert served == answers(lines_of(file.with_name("predictions.jsonl")))
