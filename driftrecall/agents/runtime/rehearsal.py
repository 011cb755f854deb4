"""Takes made-up streams through every loop of a strategy, so that no record waits for numba."""

import random
from collections.abc import Mapping

from driftrecall.models.messages import Label, Message, Record
from driftrecall.models.persistence.chunking import MOST_BYTES, chunks
from driftrecall.models.registry import DEFAULT_STRATEGY
from driftrecall.models.stream import Stream

_RECORDS, _PERIOD = 2_400, 600
_WITH_VECTORS = _RECORDS - 200  # From this record on.
_LATE = 2 * _PERIOD + 300  # This record's label comes after its concept has gone.
_MANY_CLASSES = 50
# Each spell's deciding field, its threshold, and its records. The last moves only a little.
_SPELLS = ("a", 0.5, 200), ("b", 0.5, 200), ("c", 0.5, 200), ("a", 0.5, 1_600), ("a", 0.54, 800)


def rehearse(strategy: str, settings: Mapping[str, object], explain: int) -> None:
    """The default strategy's loops serve any settings, so it is given those that reach them all."""
    rng, is_default = random.Random(0), strategy == DEFAULT_STRATEGY
    # Records that waited for a default label would reach no loop that learns.
    at_once = {**settings, "default_label": None, "default_label_after": None}
    stream = Stream(strategy=strategy, settings={} if is_default else at_once)
    stream.process(messages := _two_concepts(rng), explain)
    stream = Stream.load(stream.dump())
    stream.process(messages[:10], explain)
    if is_default:
        kinds = rng.choices(range(_MANY_CLASSES), k=4 * _MANY_CLASSES)
        stream.process([Record(text=f"kind{kind}", label=kind) for kind in kinds], explain)
        Stream(settings={"ensemble": 2}).process(_three_concepts(rng))
    next(chunks(bytes(2 * MOST_BYTES)))


def _two_concepts(rng: random.Random) -> list[Message]:
    """With every kind of feature, a late label and a correction."""
    records = []
    for number in range(_RECORDS):
        concept, side = number // _PERIOD % 2, rng.randrange(2)
        records.append(
            Record(
                id=number,
                features={"size": rng.gauss(side, 0.2), "desk": "ab"[side]},
                text=f"word{side} filler{rng.randrange(300)}",
                context={"place": "ab"[concept], "warmth": float(concept)},
                label=side ^ concept,
                vectors={"place": [side, rng.random()]} if number >= _WITH_VECTORS else None,
            )
        )
    late = Label(id=_LATE, label=records[_LATE].label or 0)
    correction = Label(id=_RECORDS - 1, label=int(not records[-1].label), correction=True)
    records[_LATE].label = None
    return [*records, late, correction]


def _three_concepts(rng: random.Random) -> list[Record]:
    """The first is stored, is recalled by its context, and then changes slightly."""
    records = []
    for field, threshold, count in _SPELLS:
        for _ in range(count):
            values = {name: rng.random() for name in "abc"}
            label = values[field] < threshold
            records.append(Record(features={**values}, context={"rule": field}, label=label))
    return records
