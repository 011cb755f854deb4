"""A worker whose streams learn a default label."""

import time

from driftrecall.models.parsing import parse_message
from driftrecall.models.stream import Stream
from tests.deployments import eventually
from tests.end_to_end.commands import scored, write_lines
from tests.streams import chargebacks

SETTINGS = {"default_label": "0", "default_label_after": "30m"}
OPTIONS = "--strategy=nb", *(f"--set={name}={value}" for name, value in SETTINGS.items())


def test_a_worker_agrees_with_evaluate_and_its_streams_keep_their_clock(deployment, tmp_path):
    worker = deployment.start(*OPTIONS).ready()
    address = f"--broker={deployment.connection.broker}", f"--prefix={deployment.topics.prefix}"
    file = write_lines(tmp_path / "payments.jsonl", chargebacks(400))
    assert scored(tmp_path, "replay", file, *address) == scored(
        tmp_path, "evaluate", file, *OPTIONS
    )

    # These have only Kafka's timestamps, and the second half meets a worker without the settings.
    messages = chargebacks(300, start=int(time.time() * 1000) - 400 * 60_000)
    stream = Stream(strategy="nb", settings=SETTINGS)
    expected = stream.process([parse_message(each) for each in messages]).predictions

    def send(some):
        for each in some:
            stamp = each.pop("time")
            deployment.send([each], timestamp=stamp)

    send(messages[:150])
    eventually(lambda: worker.metrics()["labels_defaulted_total"] > 350)
    assert worker.metrics()["labels_corrected_total"] > 0
    worker.stop()
    send(messages[150:])
    deployment.start("--strategy=nb").ready()
    found = [each for each in deployment.read("predictions", 700) if each["stream"] == "default"]
    assert [each["probabilities"] for each in found] == [each.probabilities for each in expected]
