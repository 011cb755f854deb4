"""Reads Avro and JSON Schema values that are framed with a Schema Registry id."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer

from driftrecall.errors import DriftrecallError, InputError

_NO_SUCH_SCHEMA = 40403


class RegistryError(DriftrecallError):
    """The registry gave no verdict, so the message at hand may well be valid: do not reject it."""


class _Client(SchemaRegistryClient):
    """Tells the registry's faults from a message's, which the deserializers raise alike."""

    def get_schema(self, *arguments: Any, **options: Any) -> Any:
        return _asked(super().get_schema, *arguments, **options)

    def get_version(self, *arguments: Any, **options: Any) -> Any:
        return _asked(super().get_version, *arguments, **options)


def _asked(question: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return question(*arguments, **options)
    except SchemaRegistryError as error:
        if error.error_code == _NO_SUCH_SCHEMA:
            raise InputError(f"the Schema Registry has no schema {arguments[0]}") from None
        cause = f"it answered with HTTP status {error.http_status_code}"
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    raise RegistryError(f"cannot read a schema from the Schema Registry: {cause}")


class SchemaRegistry:
    def __init__(self, url: str, credentials: str | None = None, ca: Path | None = None) -> None:
        """`credentials` are `user:password`."""
        if not url.startswith(("http://", "https://")) or "@" in url:
            raise InputError("write the Schema Registry as an http(s) URL with no password in it")
        if credentials and ":" not in credentials:
            raise InputError("write the Schema Registry's credentials as USER:PASSWORD")
        config = {
            "url": url,
            "basic.auth.user.info": credentials,
            "ssl.ca.location": ca and str(ca),
            "timeout": 5,
            "retries.wait.ms": 250,
        }
        try:
            self._client = _Client({name: value for name, value in config.items() if value})
        except (OSError, ValueError) as error:
            raise InputError(f"the Schema Registry's settings cannot be used: {error}") from None
        # A frame's id is enough to find its schema, so no subject is looked up.
        by_id = {"subject.name.strategy": lambda context, name: None}
        self._deserializers: dict[str, Callable[[bytes], object]] = {
            "AVRO": AvroDeserializer(self._client, conf=by_id),
            # Left to itself it takes orjson, which rounds integers past 64 bits and refuses the
            # NaN that Confluent's own serializer can write.
            "JSON": JSONDeserializer(
                None, schema_registry_client=self._client, conf=by_id, json_decode=json.loads
            ),
        }

    def document(self, frame: bytes) -> object:
        """Raises `InputError` for a bad message, and `RegistryError` for an outage."""
        id = int.from_bytes(frame[1:5])
        if id >= 2**31:
            raise InputError(f"{id} is not a schema's id")
        kind = self._client.get_schema(id).schema_type or "AVRO"
        if kind not in self._deserializers:
            raise InputError(f"schema {id} is {kind}, and only Avro and JSON Schema can be read")
        try:
            return self._deserializers[kind](frame)
        except DriftrecallError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:300]
            raise InputError(f"the value does not fit schema {id}: {cause}") from error
