import random
import time
from types import SimpleNamespace

import pytest

from driftrecall.agents.runtime import checkpoint_timing
from driftrecall.agents.runtime.checkpoint_timing import SinceCut
from driftrecall.models.messages import Record
from driftrecall.topics.wire.commands import DeleteStream
from tests.deployments import eventually
from tests.journals import batch

MB = 1_000_000
RECORD, DELETION = Record(text="hello"), DeleteStream(stream="gone")
# Its clock stands still, so that it never finds a partition quiet.
HASTY_WORKER = """
from types import SimpleNamespace
from driftrecall.agents.runtime import checkpoint_timing as timing
from driftrecall.cli import main
timing._USUAL_SECONDS, timing._SLIGHT_BYTES = 2, 10_000
timing.time = SimpleNamespace(monotonic=lambda: 0)
main()
"""


@pytest.mark.parametrize(
    ("written", "journalled", "worked", "silence", "messages", "seconds"),
    [
        pytest.param(40 * MB, MB, 5, 5, [RECORD], 300, id="wasteful"),
        pytest.param(MB, 100, 5, 5, [RECORD], 30, id="small"),
        pytest.param(40 * MB, 40 * MB, 5, 5, [RECORD], 30, id="as much in the journal"),
        pytest.param(40 * MB, MB, 30, 5, [RECORD], 30, id="much to do again"),
        pytest.param(40 * MB, MB, 5, 30, [RECORD], 30, id="quiet"),
        pytest.param(40 * MB, MB, 5, 5, [DELETION, RECORD], 30, id="a stream to erase"),
    ],
)
def test_only_a_wasteful_checkpoint_that_nothing_needs_is_put_off(
    monkeypatch, written, journalled, worked, silence, messages, seconds
):
    monkeypatch.setattr(checkpoint_timing, "time", clock := SimpleNamespace(monotonic=lambda: 900))
    since = SinceCut(written=written, worked=worked)
    for message in messages:
        since.note(batch([message]), journalled // len(messages))
    clock.monotonic = lambda: 900 + silence
    assert since.interval() == seconds


def test_a_worker_puts_a_checkpoint_off_until_a_stream_is_deleted(deployment):
    options = "--partitions=1", "--strategy=majority"
    worker = deployment.start(*options, launcher=("-c", HASTY_WORKER)).ready()
    deployment.feed("gone", [Record(id=1, text=random.Random(0).randbytes(50_000).hex())])
    eventually(lambda: not deployment.raw("journal"))
    assert worker.metrics()["checkpoint_bytes_total"] > 50_000

    deployment.feed("gone", [RECORD])
    time.sleep(3)
    assert worker.metrics()["checkpoints_total"] == 1

    deployment.send([DELETION], "commands")
    eventually(lambda: not deployment.raw("journal"))
    assert (worker.metrics()["checkpoints_total"], worker.metrics()["streams"]) == (2, 0)
