import json

import pytest

from driftrecall.errors import InputError
from driftrecall.models.messages import Context, Label, Record
from driftrecall.topics.wire.input_format import InputFormat
from driftrecall.topics.wire.mapping import FieldMapping

TICKET = {
    "type": "ticket.created",
    "stream": "stdout",
    "ticket": {"number": 17, "subject": "Refund", "queue": "billing", "priority": 2},
    "tenant": 42,
    "customer": {"plan": "pro", "address": {"country": "PT"}, "orders": [{"sku": "a"}]},
    "shift": "night",
}


def decoded(kind, rules, document, key=None):
    mappings = {kind: FieldMapping(kind, rules)}
    return InputFormat(mappings).decode(json.dumps(document).encode(), key, kind)


def test_each_part_comes_from_its_path_and_nothing_else_is_read():
    rules = ["id=ticket.number", "stream=tenant", "text=ticket.subject", "context=shift"]
    rules += ["features=customer", "ignore=customer.orders", "label=ticket.queue"]
    assert decoded("record", rules, TICKET) == Record(
        id=17,
        stream="42",
        text={"ticket.subject": "Refund"},
        features={"customer.plan": "pro", "customer.address.country": "PT"},
        context={"shift": "night"},
        label="billing",
    )


@pytest.mark.parametrize("features", ["*", "ticket"])
def test_the_label_and_the_id_are_never_also_features(features):
    rules = [f"features={features}", "label=ticket.queue", "id=ticket.number"]
    record = decoded("record", rules, {"ticket": TICKET["ticket"]})
    assert record.features == {"ticket.subject": "Refund", "ticket.priority": 2}


def test_a_record_may_lack_its_label_and_its_context():
    rules = ["text=subject", "label=queue", "context=shift"]
    assert decoded("record", rules, {"subject": "hi"}) == Record(text={"subject": "hi"})


def test_a_name_may_hold_a_dot():
    record = decoded("record", ["features=*", "label=http.status"], {"http.status": 404, "ms": 3})
    assert record == Record(features={"ms": 3}, label=404)


def test_a_timestamp_becomes_calendar_features():
    record = decoded("record", ["features=at"], {"at": "2024-03-02T19:30:00Z"})
    assert record.features["at.weekday"] == "saturday"
    assert "at" not in record.features


def test_labels_and_contexts_have_their_own_mappings():
    label = decoded("label", ["id=@key", "label=queue"], {"queue": "bug"}, b"t-1")
    assert label == Label(id="t-1", label="bug")
    context = decoded("context", ["stream=user", "context=*"], {"user": "ana", "place": "home"})
    assert context == Context(stream="ana", context={"place": "home"})


def test_the_key_names_the_stream_only_when_asked():
    value = b'{"text": "hi", "stream": "own"}'
    assert InputFormat().decode(value, b"key", "record").stream == "own"
    assert InputFormat(stream_from_key=True).decode(value, b"key", "record").stream == "key"


@pytest.mark.parametrize("key", [None, b"", b"\xff", b"k" * 513])
def test_an_unusable_key_is_rejected(key):
    with pytest.raises(InputError, match="Kafka key"):
        InputFormat(stream_from_key=True).decode(b'{"text": "hi"}', key, "record")


@pytest.mark.parametrize(
    ("rules", "document", "reason"),
    [
        (["text=a", "stream=tenant"], {"a": "x"}, "stream is mapped to `tenant`, which is absent"),
        (["text=a", "id=@key"], {"a": "x"}, "id is mapped to `@key`, which is absent"),
        (["text=a", "features=b"], {"c": 1}, "none of the mapped fields `a`, `b`"),
        (["features=*"], TICKET, "customer.orders` holds an object"),
        (["features=*"], [1], "must be an object"),
        (["features=*"], json.loads('{"a":' * 40 + "1" + "}" * 40), "nested too deeply"),
        (["features=*"], {"n" * 100_000: dict.fromkeys(range(10_000))}, "too widely"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_does_not_fit_is_rejected_with_the_cause(rules, document, reason):
    with pytest.raises(InputError, match=reason):
        decoded("record", rules, document)


@pytest.mark.parametrize(
    ("kind", "rules", "reason"),
    [
        ("record", ["id=a"], "needs features=PATH or text=PATH"),
        ("label", ["label=a"], "needs id=PATH"),
        ("label", ["text=a"], "one of id, stream, label"),
        ("record", ["text=a", "label=a"], "both text and label"),
        ("record", ["text=a", "id=b", "id=c"], "mapped twice"),
        ("record", ["text=a", "label=*"], "cannot be mapped"),
    ],
)
def test_a_bad_mapping_is_refused_at_the_start(kind, rules, reason):
    with pytest.raises(InputError, match=reason):
        FieldMapping(kind, rules)


@pytest.mark.parametrize("mappings", [{}, {"record": FieldMapping("record", ["text=a"])}])
def test_a_registry_frame_names_the_setting(mappings):
    with pytest.raises(InputError, match="--schema-registry"):
        InputFormat(mappings).decode(b'\0\0\0\0\7{"text": "hi"}', None, "record")


def test_a_time_and_a_correction_are_mapped_and_may_be_absent():
    rules = ["id=n", "label=queue", "time=at.utc", "correction=moved"]
    document = {"n": 1, "queue": "bug"}
    assert decoded("label", rules, document) == Label(id=1, label="bug")
    document |= {"at": {"utc": 5}, "moved": True}
    assert decoded("label", rules, document) == Label(id=1, label="bug", correction=True, time=5)


def test_a_time_is_a_feature_only_if_a_rule_names_it():
    document = {"at": "2024-05-01", "size": 2}
    alone = decoded("record", ["time=at", "features=*"], document)
    assert (alone.time, alone.features) == ("2024-05-01", {"size": 2})
    for rules in (["time=at", "features=at"], ["features=at", "time=at"]):
        both = decoded("record", rules, document)
        assert (both.time, both.features["at.weekday"]) == ("2024-05-01", "wednesday")
