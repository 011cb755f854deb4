"""What a stream stores, whatever its strategy."""

from driftrecall.models.persistence.shapes import Array, Declared, Group, Structs, each

_SETTINGS = each(int, "label_wait", "max_classes", "max_features")

_COUNTERS = {
    **each(int, "records", "labelled", "correct", "drifts"),
    **each(int, "duplicate_labels", "expired_labels", "expired_records", "evicted_features"),
}

_WAITING = {
    "id": str,
    "record": int,
    **each(bytes, "content", "context"),
    **each(int, "epoch", "classes", "row", "predicted"),
    "notes": bytes,
}

_JOIN = {
    "records": Structs(_WAITING),
    "early_labels": list[tuple[str, str | int | bool, int]],  # id, label, when it came
    "labelled": tuple[list[str], list[str]],  # Ids: the newer generation, then the older.
}

_PLANNER = {"labels": list[str | int | bool], "clock": int, "epoch": int, "context": bytes}

_VOCABULARY = {
    "capacity": int,
    "slots": {
        **each(Array("u8"), "key", "field"),
        "kind": Array("u1"),
        "uses": Array("f4"),
        "name": Array("u1", axes=2),
    },
}


def stream(settings: Declared, strategy: Declared) -> Group:
    """A stream whose strategy adds these settings and stores this."""
    return Group(
        {
            "name": str,
            "strategy": str,
            "settings": {**_SETTINGS, **settings},
            "origin": int,
            "counters": _COUNTERS,
            "concept_names": list[tuple[int, str]],
            "join": _JOIN,
            "planner": _PLANNER,
            "runner": {
                "classes": int,
                "identifier_fields": list[str],
                "vocabulary": _VOCABULARY,
                "strategy": strategy,
            },
        }
    )
