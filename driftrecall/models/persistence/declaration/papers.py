"""What the papers' strategies and their baselines store."""

from driftrecall.models.persistence.shapes import Array, ByNumber, Either, ListOf, Row, Table, each

CLASS_COUNTS = {"counts": Array("f8")}

# Naive Bayes.

_ESTIMATORS = {
    "records": Array("f8"),
    "slots": Array("i8"),
    "counts": Array("f8", axes=2),
    "numbers": Array("i8"),
    "moments": Table(each("f8", "count", "mean", "squares", "aside", "aside_count"), axes=2),
}
_BANK = {
    **each(int, "size", "slots", "classes"),
    "kind": Array("u1"),
    "keys": Array("u8"),
    "models": ListOf(Row(_ESTIMATORS)),
}
NAIVE_BAYES = {"bank": _BANK}

# MReC-DFS and its baselines.

_EXAMPLES = Row({**each(Array("i8"), "label", "start", "split", "slot"), "value": Array("f8")})
_DDM_DETECTOR = Table({**each("i8", "records", "errors"), **each("f8", "p_min", "s_min")})
_MREC_CONCEPT = {
    "model": Either(Row(_ESTIMATORS), None),
    "contexts": {
        "records": float,
        "counts": dict[int, float],
        "numbers": ByNumber(Row(each(float, "records", "mean", "squares"))),
    },
    **each(int, "classified", "correct", "last_used", "recalls"),
    "pinned": bool,
}
MREC_SETTINGS = {
    "stability_period": int,
    "similarity_threshold": float,
    "context_training_period": int,
    **each(float, "context_threshold", "context_weight", "acceptance_factor"),
    "capacity": int,
    **each(str, "selection", "score"),
    "top": int,
    **each(float, "threshold", "percentile"),
    **each(int, "max_selected", "selection_period"),
    "gain_guard": bool,
}
MREC = {
    "bank": _BANK,
    "status": Table(
        {
            "level": "i8",
            "recurrent": "bool",
            **each("i8", "epoch", "labelled", "trained", "classified", "correct"),
            **each("i8", "window_size", "since_selection"),
        }
    ),
    "detector": _DDM_DETECTOR,
    "weights": Array("f8"),
    "in_use": list[int],
    "warning_window": _EXAMPLES,
    "repository": {"next_id": int, "concepts": ListOf(Row({"id": int, "concept": _MREC_CONCEPT}))},
}

WINDOW_SETTINGS = {"window": int}
WINDOW = {"bank": _BANK, "window": _EXAMPLES, "learnt": int}

DDM = {"bank": _BANK, "detector": _DDM_DETECTOR, "status": Table(each("i8", "current", "level"))}

DWM_SETTINGS = {"period": int, "beta": float, "gamma": float, "max_experts": int}
DWM = {"bank": _BANK, "weights": Array("f8"), "learnt": Array("i8")}

OZABOOST_SETTINGS = {"members": int, "delta": float, "seed": int}
OZABOOST = {
    "bank": _BANK,
    "scores": Array("f8", axes=2),
    "detectors": Table(
        {
            **each("i8", "time", "width", "errors", "buckets"),
            **each("(240,)i8", "bucket_width", "bucket_errors"),
        }
    ),
    "learnt": Array("f8"),
    "random": {  # The state of numpy's SFC64.
        "bit_generator": str,
        "state": {"state": Array("u8")},
        **each(int, "has_uint32", "uinteger"),
    },
}

# MAE and its baselines. The setting `learner` chooses between trees and Naive Bayes.

_TREE = {
    "nodes": Table(
        {
            "cut": "f8",
            "field": "u8",
            "weight": "f8",
            **each("i4", "kind", "slot", "category", "parent", "first", "stop"),
        }
    ),
    "probabilities": Array("f4", axes=2),
}
_KNOWLEDGE = {
    "id": int,
    "component": Either(_TREE, _ESTIMATORS),
    **each(int, "records", "last_recall", "recalls"),
    "retention": float,
    "pinned": bool,
    **each(int, "tested", "correct"),
}
CHUNK_SETTINGS = {"chunk": int, "learner": str}
ENSEMBLE_SETTINGS = {**CHUNK_SETTINGS, "k": int}
MAE_SETTINGS = {**ENSEMBLE_SETTINGS, "m": int, "alpha": float, "always_newest": bool}
ENSEMBLE = {
    "classes": int,
    "learner": Either({}, _BANK),
    "buffer": {**each(Array("i8"), "length", "label", "slot"), "value": Array("f8")},
    "repository": {"t": int, "stored": ListOf(_KNOWLEDGE)},
    "ensemble": list[tuple[int, float]],  # id, weight
}
ACE = {**ENSEMBLE, "online": _BANK, "scores": list[tuple[int, bytes, int]]}  # id, hits, tested
