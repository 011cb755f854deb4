"""Adds snapshots of the present format to this folder. Released ones are never made again.

python -m tests.models.snapshots.make
"""

from pathlib import Path

import msgspec

from driftrecall.models.persistence.snapshot import FORMAT_VERSION
from driftrecall.models.registry import STRATEGIES, create_strategy
from driftrecall.models.stream import Stream
from tests.streams import disordered, mixed_records

RELEASED = Path(__file__).parent
MESSAGES = disordered(mixed_records(760, period=150))
EARLIER, LATER = MESSAGES[:-200], MESSAGES[-200:]
SMALL = {"max_features": 128, "chunk": 100, "ensemble": 2}


def described(stream, messages):
    """What it holds, then what it predicts."""
    held = {
        "counters": msgspec.structs.asdict(stream.counters),
        "labels_awaited": stream.labels_awaited,
        "concepts": [[concept.id, concept.records] for concept in stream.concepts()],
    }
    predictions = stream.process(messages).predictions
    return held | {"predicted": " ".join(str(prediction.label) for prediction in predictions)}


def main():
    answers = RELEASED / f"v{FORMAT_VERSION}.json"
    expected = msgspec.json.decode(answers.read_bytes()) if answers.exists() else {}
    for strategy in (name for name in STRATEGIES if name not in expected):
        known = create_strategy(strategy, {}).settings.__struct_fields__
        stream = Stream("s", strategy, {name: SMALL[name] for name in SMALL if name in known})
        stream.process(EARLIER)
        (RELEASED / f"{strategy}.v{FORMAT_VERSION}").write_bytes(stream.dump())
        expected[strategy] = described(stream, LATER)
    answers.write_bytes(msgspec.json.format(msgspec.json.encode(expected)) + b"\n")


if __name__ == "__main__":
    main()
