"""`driftrecall worker`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from driftrecall.cli.configuration import hide_faust_variables
from driftrecall.cli.embedding import embed_option
from driftrecall.cli.input_options import input_options
from driftrecall.cli.kafka_options import kafka_options
from driftrecall.cli.options import ByteSize, Command, NumberRange, explain_option, strategy_options


def _seconds(name: str, default: float, least: float, meaning: str) -> Callable[[Command], Command]:
    return click.option(
        name,
        type=NumberRange(least, 86_400),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=meaning,
    )


def _folder(context: click.Context, option: click.Parameter, given: str | None) -> Path | None:
    """No shell expands a ~ in a TOML file, or after an equals sign."""
    try:
        return Path(given).expanduser() if given else None
    except RuntimeError:
        raise click.BadParameter(f"{given!r} begins with a home folder that is unknown") from None


@click.command()
@kafka_options
@input_options
@click.option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    help="For the topics that it creates. The journal's number, fixed from then on, is the most "
    "workers that can learn at once.  [default: 4]",
)
@click.option(
    "--replication-factor",
    type=click.IntRange(1, 32_767),
    help="For the topics that it creates.  [default: 3, or as many as there are brokers]",
)
@strategy_options
@click.option(
    "--warm-start",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A saved model from which each new stream begins.",
)
@embed_option
@explain_option
@click.option(
    "--max-streams",
    type=click.IntRange(1, 10**9),
    default=1_000_000,
    show_default=True,
    help="In one journal partition. Messages for further streams are rejected.",
)
@click.option(
    "--memory",
    type=ByteSize(),
    help="For the whole worker, as in 1GB. What does not fit waits on disk.  [default: 80% of the "
    "container's limit, or half of the machine's memory]",
)
@click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, readable=False),
    callback=_folder,
    help="For what waits on disk. Losing it loses nothing.  [default: in the user's cache folder]",
)
@click.option(
    "--checkpoint-interval",
    type=NumberRange(0.1, 86_400),
    metavar="SECONDS",
    help="After a crash, this much work is done again.  [default: 30, or up to 300 while the work "
    "is light and checkpoints are large]",
)
@_seconds("--session-timeout", 10, 1, "How long a silent worker keeps its partitions.")
@_seconds("--give-up-after", 300, 1, "Exit when Kafka has failed for this long.")
@click.option(
    "--web-port", type=click.IntRange(1, 65_535), help="Serve /health, /ready and /metrics here."
)
@click.option("--web-host", default="127.0.0.1", show_default=True, help="The address to bind.")
@click.option("--embedded-broker", is_flag=True, hidden=True)
def worker(**options: Any) -> None:
    """Create any missing topics, and serve. Several workers share the work."""
    hide_faust_variables()
    from driftrecall.agents.runtime.client_log import ClientLogFilter
    from driftrecall.agents.runtime.config import WorkerConfig
    from driftrecall.agents.runtime.worker import Worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("driftrecall.worker").setLevel(logging.INFO)
    logging.getLogger("driftrecall.kafka").addFilter(ClientLogFilter())
    Worker(WorkerConfig(**options)).run()
