"""From format version 1 to 2: `recall` gains trees, a plane and rates, all of which start blank."""

from typing import Any

import numpy as np

from driftrecall.models.persistence.encoding import Stored

_COLUMNS, _NODES, _SCALED, _TREE_CLASSES, _OPINIONS = 128, 79, 32, 64, 14
_NODE = [("child", "u2"), ("column", "u2"), ("low", "f4"), ("high", "f4")]
_EXAMPLE = [("record", "i8"), ("concept", "i4"), ("label", "i2"), ("said", "i2"), ("doubt", "f4")]
_NOTES = 8  # Its place in a waiting record.


def migrate(stream: Stored) -> None:
    state = stream["runner"]["strategy"]
    memory = state["memory"]
    for concepts in (memory["concepts"], *(each["model"] for each in state["repository"])):
        _add_learners(concepts)
    _add_columns(memory, stream["runner"]["vocabulary"]["slots"])
    _add_shared_learners(memory, stream["runner"]["classes"])
    memory["evidence"]["allowance"] = np.zeros(1)
    memory["reigns"]["current"] = _with_field(memory["reigns"]["current"], "uninspected")
    for record in stream["join"]["records"]:
        # The last of six notes named a concept. Missing notes count as zeros.
        record[_NOTES] = record[_NOTES][: len(record[_NOTES]) // 6 * 5].rstrip(b"\0")


def _add_learners(concepts: Stored) -> None:
    lanes, _, classes = concepts["models"]["bayes"]["counts"].shape
    concepts["models"]["trees"] = _forest(lanes, classes)
    concepts["models"]["plane"] = {
        "weights": np.zeros((lanes, _SCALED + 1, classes), "f4"),
        "squares": np.zeros(lanes),
    }
    concepts["stack"] = np.insert(concepts["stack"], [2, 2], 0, axis=2)
    concepts["stack"][:, 0, 2] = 0.5  # The first weight of trees.
    concepts["about"] = _with_field(concepts["about"], "subtle")


def _add_columns(memory: Stored, slots: Stored) -> None:
    layout, inputs = memory["layout"], memory["recent"]["ring"]["inputs"]
    kinds = dict(zip(slots["field"].tolist(), slots["kind"].tolist(), strict=True))
    layout["columns"] = np.pad(layout["columns"], (0, _COLUMNS - len(layout["columns"])))
    # A field with no feature left is taken for a number, whose splits can part categories too.
    layout["kinds"] = np.array([kinds.get(each, 3) for each in layout["columns"].tolist()], "u1")
    inputs["sections"] = _with_field(inputs["sections"], "scaled")
    inputs["columns"], inputs["scaled"] = (np.zeros((len(inputs["row"]), 0), "f4") for _ in "12")


def _add_shared_learners(memory: Stored, classes: int) -> None:
    memory["window"]["record"] = np.full(len(memory["window"]["label"]), -1, "i8")
    memory["rates"] = {
        "counts": np.zeros((0, 3, 0), "f4"),
        "learnt": np.zeros(0, "f4"),
        "clock": np.zeros(0, "i8"),
    }
    memory["examples"] = {
        "columns": np.zeros((0, 0), "f4"),
        "about": np.zeros(0, _EXAMPLE),
        "tally": np.zeros(1, [("kept", "i8"), ("given", "i8")]),
    }
    memory["reliability"] = np.zeros((0, 0))
    memory["forest"] = _forest(1, classes)
    weights = memory["blend"][0]
    memory["blend"] = {
        "weights": np.pad(weights, (0, _OPINIONS - len(weights))),
        "covariance": 0.01 * np.eye(_OPINIONS),
        "sway": np.ones(2),
    }


def _forest(lanes: int, classes: int) -> Stored:
    return {
        "nodes": np.zeros((lanes, 0, _NODES), _NODE),
        "scores": np.zeros((lanes, 0, _NODES, min(classes, _TREE_CLASSES)), "f4"),
        "refits": np.zeros(lanes, "i8"),
        "unfitted": np.zeros(lanes, "i8"),
    }


def _with_field(table: Any, name: str) -> Any:
    """A structured array with one more integer, which is zero."""
    result = np.zeros(table.shape, [*table.dtype.descr, (name, "i8")])
    result[list(table.dtype.names)] = table
    return result
