import json
import os
import re
import subprocess
import sys

import pytest

from tests.end_to_end.commands import run, write_lines

pytestmark = pytest.mark.kafka  # The demo starts an embedded broker.


def demo(folder, *arguments, **environment):
    command = [sys.executable, "-m", "driftrecall", "demo", *arguments]
    return subprocess.check_output(command, text=True, cwd=folder, env=os.environ | environment)


def test_memory_pays_on_the_generated_stream_and_nothing_is_left_on_disk(tmp_path):
    # A deployment's settings must not reach the demo's worker.
    shown = demo(tmp_path, DRIFTRECALL_PREFIX="production", DRIFTRECALL_SASL_USERNAME="ana")
    accuracy, forgetful, _ = map(float, re.findall(r"([\d.]+)%", shown))
    assert accuracy > forgetful
    assert re.search(r"recalled concept \d+ +context", shown)
    assert "over 3,000 records" in shown
    assert not list(tmp_path.iterdir())


def test_a_file_larger_than_the_embedded_broker_scores_as_it_evaluates(tmp_path):
    records = [
        {"text": f"word{number % 7} " * 300, "label": (number % 7 + number // 1500) % 2}
        for number in range(6_000)
    ]
    file = write_lines(tmp_path / "long.jsonl", records)
    accuracy = json.loads(run("evaluate", file, "--label-delay=5", "--json"))["accuracy"]
    assert re.search(rf"{accuracy:.2%} +recall", demo(tmp_path, file, "--label-delay=5"))
