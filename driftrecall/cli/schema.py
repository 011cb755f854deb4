"""`driftrecall schema`"""

import click
import orjson

from driftrecall.topics.wire.schemas import TOPICS, json_schema


@click.command()
@click.argument("topic", type=click.Choice(TOPICS))
def schema(topic: str) -> None:
    """Print the JSON Schema of a topic's messages."""
    click.echo(orjson.dumps(json_schema(topic), option=orjson.OPT_INDENT_2))
