"""`driftrecall schema`"""

import click
import msgspec

from driftrecall.topics.wire.schemas import TOPICS, json_schema


@click.command()
@click.argument("topic", type=click.Choice(TOPICS))
def schema(topic: str) -> None:
    """Print the JSON Schema of a topic's messages."""
    click.echo(msgspec.json.format(msgspec.json.encode(json_schema(topic))))
