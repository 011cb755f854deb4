import base64
import json
import math
from datetime import UTC, datetime
from uuid import UUID

import pytest

from driftrecall.errors import InputError
from driftrecall.models.messages import Record
from driftrecall.topics.wire.input_format import InputFormat
from driftrecall.topics.wire.mapping import FieldMapping
from driftrecall.topics.wire.schema_registry import RegistryError, SchemaRegistry
from tests.mock_registry import MockRegistry, avro

TICKET = {
    "type": "record",
    "name": "Ticket",
    "fields": [
        {"name": "number", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "subject", "type": "string"},
        {"name": "opened", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "queue", "type": ["null", "string"]},
    ],
}
TEXT_ONLY = {"type": "object", "properties": {"text": {"type": "string", "maxLength": 5}}}


@pytest.fixture
def registry():
    with MockRegistry() as server:
        yield server


def decoder(registry, credentials=None):
    input_format = InputFormat(unframe=SchemaRegistry(registry.url, credentials).document)
    return lambda value: input_format.decode(value, None, "record")


def test_avro_is_mapped_like_json(registry):
    opened = datetime(2024, 3, 2, 19, 30, tzinfo=UTC)
    ticket = {"number": UUID(int=1), "subject": "Refund", "opened": opened, "queue": "billing"}
    value = registry.frame(1, "AVRO", TICKET, avro(TICKET, ticket))
    key = registry.frame(2, "AVRO", "string", avro("string", "acme"))
    mapping = FieldMapping("record", ["id=number", "text=subject", "context=opened", "label=queue"])
    input_format = InputFormat({"record": mapping}, True, SchemaRegistry(registry.url).document)

    record = input_format.decode(value, key, "record")

    assert (record.id, record.stream, record.label) == (str(UUID(int=1)), "acme", "billing")
    assert record.text == {"subject": "Refund"}
    assert record.context["opened.part_of_day"] == "evening"


def test_json_schema_and_plain_json_share_a_topic(registry):
    decode, value = decoder(registry), b'{"text": "hi"}'
    assert decode(registry.frame(1, "JSON", TEXT_ONLY, value)) == decode(value) == Record(text="hi")


def test_json_in_a_frame_keeps_a_long_id_and_a_gap(registry):
    value = json.dumps({"id": 2**64 + 1, "features": {"size": math.nan}}).encode()
    record = decoder(registry)(registry.frame(1, "JSON", TEXT_ONLY, value))
    assert record.id == 2**64 + 1
    assert math.isnan(record.features["size"])


@pytest.mark.parametrize(
    ("kind", "schema", "data", "reason"),
    [
        ("JSON", TEXT_ONLY, b'{"text": "too long"}', "does not fit schema 1"),
        ("JSON", TEXT_ONLY, b'{"text"', "does not fit schema 1"),
        ("AVRO", TICKET, b"\x7f", "does not fit schema 1"),
        ("PROTOBUF", "", b"\0", "only Avro and JSON Schema"),
    ],
)
def test_a_bad_value_is_rejected(registry, kind, schema, data, reason):
    with pytest.raises(InputError, match=reason):
        decoder(registry)(registry.frame(1, kind, schema, data))


def test_an_unknown_schema_is_rejected(registry):
    with pytest.raises(InputError, match="no schema 9"):
        decoder(registry)(b"\0\0\0\0\x09{}")


@pytest.mark.parametrize("status", [401, 404, 503])
def test_an_outage_rejects_nothing_and_passes(registry, status):
    decode = decoder(registry)
    value = registry.frame(1, "JSON", TEXT_ONLY, b'{"text": "hi"}')
    pages, registry.pages = registry.pages, {"/schemas/ids/1": status}
    with pytest.raises(RegistryError, match=f"HTTP status {status}"):
        decode(value)
    registry.pages = pages
    assert decode(value) == Record(text="hi")


def test_an_outage_while_following_a_reference_rejects_nothing(registry):
    reference = {"name": "text.json", "subject": "text", "version": 1}
    value = registry.frame(1, "JSON", {"$ref": "text.json"}, b'{"text": "hi"}', [reference])
    decode = decoder(registry)
    registry.pages["/subjects/text/versions/1"] = 403
    with pytest.raises(RegistryError):
        decode(value)
    page = {"id": 2, "schemaType": "JSON", "schema": json.dumps(TEXT_ONLY), **reference}
    registry.pages["/subjects/text/versions/1"] = page
    assert decode(value) == Record(text="hi")


def test_known_schemas_outlast_the_registry(registry):
    decode = decoder(registry)
    value = registry.frame(1, "JSON", TEXT_ONLY, b'{"text": "hi"}')
    decode(value)
    registry.server_close()
    assert decode(value) == Record(text="hi")
    with pytest.raises(RegistryError, match="ConnectError"):
        decode(b"\0\0\0\0\2{}")


def test_credentials_are_sent_and_never_shown(registry):
    registry.authorization = f"Basic {base64.b64encode(b'ana:s3cret').decode()}"
    value = registry.frame(1, "JSON", TEXT_ONLY, b'{"text": "hi"}')
    assert decoder(registry, "ana:s3cret")(value) == Record(text="hi")
    with pytest.raises(RegistryError, match="401") as refusal:
        decoder(registry, "ana:wr0ng")(value)
    assert "wr0ng" not in str(refusal.value)
