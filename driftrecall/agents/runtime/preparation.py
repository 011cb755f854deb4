"""Settles how new streams begin."""

import math

from driftrecall.agents.runtime.config import WorkerConfig
from driftrecall.errors import InputError
from driftrecall.models.stream import Stream
from driftrecall.topics.storage.journal import Setup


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
