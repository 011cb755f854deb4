"""`driftrecall serve`"""

import logging
from typing import TYPE_CHECKING, Any

import click

from driftrecall.cli.embedding import embed_option
from driftrecall.cli.kafka_options import kafka_options
from driftrecall.cli.options import ByteSize, NumberRange

if TYPE_CHECKING:
    from driftrecall.serving.config import ServeConfig
    from driftrecall.serving.server import Server

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8000,
    show_default=True,
    help="For the console and the API. 0 takes any that is free.",
)


@click.command()
@kafka_options
@port_option
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to bind. Any but loopback needs a token.",
)
@click.option(
    "--token",
    help="Requests must bring it, as `Authorization: Bearer`. Better set as DRIFTRECALL_TOKEN.",
)
@click.option(
    "--read-token", help="One that can only look and predict. Better set as DRIFTRECALL_READ_TOKEN."
)
@embed_option
@click.option(
    "--memory",
    type=ByteSize(),
    default="512MB",
    show_default=True,
    help="For copies of streams. The least recently used make room.",
)
@click.option(
    "--max-rate",
    type=NumberRange(0, 10**9, min_open=True),
    default=2_000,
    show_default=True,
    help="Requests a second. Further ones are refused with 429.",
)
@click.option(
    "--answer-timeout",
    type=NumberRange(0.1, 600),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long a request waits for Kafka, and then for a worker's prediction.",
)
def serve(**options: Any) -> None:
    """Serve the HTTP API and the console for a deployment. Any number may run."""
    from driftrecall.serving.config import ServeConfig

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("driftrecall.serve").setLevel(logging.INFO)
    create_server(ServeConfig(**options)).run()


def create_server(config: "ServeConfig") -> "Server":
    from driftrecall.agents.runtime.client_log import ClientLogFilter
    from driftrecall.serving.server import Server

    logging.getLogger("driftrecall.kafka").addFilter(ClientLogFilter())
    return Server(config, _rehearse)


def _rehearse(strategy: str) -> None:
    from driftrecall.agents.runtime.rehearsal import rehearse

    rehearse(strategy, {}, explain=1)
