"""What the strategy `recall` stores."""

from driftrecall.models.persistence.shapes import Array, ListOf, Table, each

SETTINGS = {
    **each(int, "capacity", "ensemble", "stored_features"),
    **each(bool, "memory", "context", "blend"),
}

_LAYOUT = {
    "place": Table(
        {"row": "i4", "profile": "i2", "column": "i2", "code": "i4", "in_context": "i4"}
    ),
    "used": Table(
        each("i8", "rows", "profiles", "columns", "codes", "conjunctions", "context_numbers")
    ),
    "columns": Array("u8"),
    "numbers": {
        "profile": Table(
            {
                "seen": "i8",
                **each("f8", "centre", "scale", "slow", "slow_spread", "fast", "fast_spread"),
            }
        ),
        **each(Array("f8", axes=2), "edges", "sample"),
    },
}

_CONCEPTS = {
    "counts": Array("u4", axes=3),
    "weights": Array("f4", axes=3),
    "squares": Array("f4", axes=2),
    **each(Array("f8", axes=3), "totals", "stack"),
    "context_sample": Array("f4", axes=3),
    "context_seen": Array("i8", axes=2),
    "about": Table(
        each("i8", "id", "records", "rows_seen", "judged", "correct", "recalls", "used", "pinned")
    ),
}

_TRACKER = {
    "status": Table(
        {
            **each("i8", "labels", "previous_label", "leader", "led", "held", "warned"),
            **each("i8", "epoch", "epoch_entered", "hint", "trial", "trial_epoch"),
            **each("i8", "remembered", "review_at", "next_id"),
            **each("i8", "epoch_now", "expected", "announced", "stored", "ask_from"),
            **each("f8", "trial_score", "hints_right", "hints_wrong"),
        }
    ),
    **each(Array("f8"), "belief", "cusum"),
    "reigns": Table(each("i8", "concept", "record", "epoch")),
}

_RECENT = {
    "inputs": {
        "row": Array("u4", axes=2),
        "value": Array("f4", axes=2),
        "sections": Table(each("i8", "counted", "linear", "context", "end")),
    },
    "shared": Array("f4", axes=3),
    "outcome": Table({**each("i8", "label", "record", "predicted"), "log_likelihood": "f8"}),
}

_HISTORY = {**each(Array("f8", axes=2), "shares", "following"), "opinions": Array("f4", axes=2)}

_WINDOW = {"position": Array("f4", axes=2), "signature": Array("u8", axes=2), "label": Array("i4")}

STATE = {
    "memory": {
        "layout": _LAYOUT,
        "concepts": _CONCEPTS,
        "tracker": _TRACKER,
        "recent": _RECENT,
        "history": _HISTORY,
        "window": _WINDOW,
        "stack": Array("f8", axes=2),
    },
    "repository": ListOf({"rows": Array("i8"), "model": _CONCEPTS}),
}
