"""The message on the rejected topic."""

from msgspec import Struct

from driftrecall.models.messages import Source

_SHOWN = 1024


class Rejection(Struct, gc=False):
    """An input that had no effect, or a label that was not learnt, and why."""

    topic: str
    partition: int
    offset: int
    reason: str
    value: str


def rejection(source: Source, reason: str, value: bytes) -> Rejection:
    # A reason may quote the input, so it too is cut short and made valid UTF-8.
    shown = reason[:_SHOWN].encode(errors="replace").decode()
    text = value[:_SHOWN].decode(errors="replace").encode()[:_SHOWN].decode(errors="ignore")
    return Rejection(source.topic, source.partition, source.offset, shown, text)
