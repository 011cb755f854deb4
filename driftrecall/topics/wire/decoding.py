"""Reads one input message from its JSON bytes."""

from collections.abc import Callable

import msgspec

from driftrecall.errors import InputError
from driftrecall.models.messages import Context, Label, Message, Record
from driftrecall.models.parsing import parse_message

# Each reads a flawless message of its own type, in one call into C.
USUAL: dict[str, Callable[[bytes], Message]] = {
    "record": msgspec.json.Decoder(Record).decode,
    "label": msgspec.json.Decoder(Label).decode,
    "context": msgspec.json.Decoder(Context).decode,
}
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def decode_message(value: bytes, default_type: str = "record") -> Message:
    """`default_type` is what a message without `type` is on this topic. Raises `InputError`."""
    try:
        return USUAL[default_type](value)
    except _UNREADABLE:
        # Another type, a spelling to mend, or a fault that the slower path names better.
        return parse_message(decode_json(value), default_type)


def decode_json(value: bytes) -> object:
    try:
        return msgspec.json.decode(value)
    except RecursionError as error:
        raise InputError("the JSON is nested too deeply") from error
    except _UNREADABLE as error:
        if is_registry_frame(value):
            raise InputError(
                "this is a Schema Registry frame, not plain JSON: "
                "start the worker with --schema-registry URL"
            ) from error
        raise InputError(f"not valid UTF-8 JSON: {error}") from error


def is_registry_frame(value: bytes) -> bool:
    """A zero byte, a schema's id in four more, then the data."""
    return value[:1] == b"\0" and len(value) > 5
