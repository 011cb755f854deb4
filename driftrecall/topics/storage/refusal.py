"""How a release stops at stored data that it does not fully understand."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftrecall.errors import SnapshotError


@contextmanager
def stored_in(topic: str, partition: int | None = None) -> Iterator[None]:
    """Adds the place and the way forward to a `SnapshotError`."""
    try:
        yield
    except SnapshotError as error:
        place = topic if partition is None else f"{topic}, partition {partition}"
        raise SnapshotError(
            f"in {place}, {error}. Nothing was changed: use the release that wrote it or a later "
            "one, repair the topic, or begin anew with another --prefix"
        ) from error
