"""All that a worker is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from driftrecall.topics.connection import Connection
from driftrecall.topics.names import TopicNames
from driftrecall.topics.wire.input_format import InputFormat


@dataclass(frozen=True, kw_only=True)
class WorkerConfig:
    connection: Connection
    topics: TopicNames
    input_format: InputFormat
    partitions: int | None
    replication_factor: int | None
    strategy: str
    settings: Mapping[str, object]
    warm_start: Path | None
    embed: str | None
    explain: int
    max_streams: int
    memory: int | None  # Bytes.
    cache_dir: Path | None
    checkpoint_interval: float | None
    session_timeout: float
    give_up_after: float
    web_host: str
    web_port: int | None
    embedded_broker: bool  # librdkafka's own, which can neither create, describe nor trim topics.
