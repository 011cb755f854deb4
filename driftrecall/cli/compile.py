"""`driftrecall compile`"""

import click

from driftrecall.models.registry import DEFAULT_STRATEGY


@click.command("compile")
@click.argument("strategies", nargs=-1)
def compile_(strategies: tuple[str, ...]) -> None:
    """Compile the default strategy, or these, so that no later run has to."""
    from driftrecall.agents.runtime.rehearsal import rehearse
    from driftrecall.models.jit.cache import UNWRITABLE

    for strategy in strategies or [DEFAULT_STRATEGY]:
        rehearse(strategy, {}, explain=1)
    if UNWRITABLE:
        raise click.ClickException("not all of the compiled code was kept")
