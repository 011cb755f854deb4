"""Settles how new streams begin, and compiles the loops that they will run."""

import math
import random

from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.errors import InputError
from driftrecall.models.messages import Label, Record
from driftrecall.models.persistence.chunking import MOST_BYTES, chunks
from driftrecall.models.registry import DEFAULT_STRATEGY
from driftrecall.models.stream import Stream
from driftrecall.topics.storage.journal import Setup

_REHEARSAL_RECORDS, _REHEARSAL_PERIOD = 2_400, 600
_WITH_VECTORS = _REHEARSAL_RECORDS - 200  # From this record on.
_LATE = 2 * _REHEARSAL_PERIOD + 300  # This record's label comes after its concept has gone.
_MANY_CLASSES = 50


def prepare(config: WorkerConfig) -> tuple[Setup, bytes | None]:
    """The setup, and the model of a warm start."""
    model = None
    stream = Stream(strategy=config.strategy, settings=config.settings)
    for name, value in stream.settings.items():
        if value == math.inf:
            raise InputError(f"{name} must be finite in a worker, whose journal is JSON")
    if config.warm_start:
        if config.settings:
            raise InputError("--set cannot change a warm start's model, which has its own settings")
        stream = Stream.load(config.warm_start.read_bytes(), warm_start="model")
        model = stream.dump()
        if stream.strategy_name != config.strategy:
            raise InputError(
                f"{config.warm_start} learns by {stream.strategy_name}, not by {config.strategy}: "
                f"pass --strategy {stream.strategy_name}"
            )
    if config.explain and not stream.explains:
        raise InputError(f"the strategy {config.strategy} cannot explain: leave --explain out")
    return Setup(config.strategy, stream.settings, config.max_streams, model is not None), model


def rehearse(setup: Setup, explain: int) -> None:
    """Takes a stream through all that a loop can meet, so that no record waits for numba."""
    rng = random.Random(0)
    records = []
    for number in range(_REHEARSAL_RECORDS):
        concept, side = number // _REHEARSAL_PERIOD % 2, rng.randrange(2)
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
    # Records that waited for a default label would reach no loop that learns.
    at_once = setup.settings | {"default_label": None, "default_label_after": None}
    stream = Stream(strategy=setup.strategy, settings=at_once)
    late, records[_LATE].label = Label(id=_LATE, label=records[_LATE].label or 0), None
    last = Label(id=_REHEARSAL_RECORDS - 1, label=int(not records[-1].label), correction=True)
    stream.process([*records, late, last], explain)
    stream = Stream.load(stream.dump())
    stream.process(records[:10], explain)
    if setup.strategy == DEFAULT_STRATEGY:  # Another may take only two classes.
        kinds = rng.choices(range(_MANY_CLASSES), k=4 * _MANY_CLASSES)
        stream.process([Record(text=f"kind{kind}", label=kind) for kind in kinds], explain)
    next(chunks(bytes(2 * MOST_BYTES)))
