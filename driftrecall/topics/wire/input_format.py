"""How a deployment's input topics are written: as our messages, or as upstream has them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from driftrecall.errors import InputError
from driftrecall.models.messages import MAX_NAME_LENGTH, Message
from driftrecall.models.parsing import parse_message
from driftrecall.topics.wire.decoding import decode_json, decode_message, is_registry_frame
from driftrecall.topics.wire.mapping import FieldMapping


@dataclass(frozen=True, slots=True)
class InputFormat:
    mappings: Mapping[str, FieldMapping] = field(default_factory=dict)  # By type of message.
    stream_from_key: bool = False
    unframe: Callable[[bytes], object] | None = None  # `SchemaRegistry.document`

    @property
    def native(self) -> bool:
        """Whether a valid value is itself the message, as `decode_message` reads it."""
        return not (self.mappings or self.stream_from_key or self.unframe)

    def decode(self, value: bytes, key: bytes | None, default_type: str) -> Message:
        """`InputError` rejects the message. Any other error leaves it to be read again."""
        if mapping := self.mappings.get(default_type):
            document = self._document(value)
            message = mapping.message(document, self._key(key) if mapping.reads_key else None)
        elif self.unframe and is_registry_frame(value):
            message = parse_message(self.unframe(value), default_type)
        else:
            message = decode_message(value, default_type)
        if self.stream_from_key:
            message.stream = self._stream(key)
        return message

    def _document(self, value: bytes) -> object:
        if self.unframe and is_registry_frame(value):
            return self.unframe(value)
        return decode_json(value)

    def _key(self, key: bytes | None) -> object:
        if not key:
            return None
        if self.unframe and is_registry_frame(key):
            return self.unframe(key)
        try:
            return key.decode()
        except UnicodeDecodeError as error:
            raise InputError("the Kafka key is not UTF-8 text") from error

    def _stream(self, key: bytes | None) -> str:
        name = self._key(key)
        if not isinstance(name, str | int) or not 0 < len(str(name)) <= MAX_NAME_LENGTH:
            raise InputError(
                f"--stream-from-key needs a Kafka key of 1 to {MAX_NAME_LENGTH} characters"
            )
        return str(name)
