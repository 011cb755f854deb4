"""From format version 1 to 2."""

from typing import Any

import numpy as np

from driftrecall.models.persistence.encoding import Stored
from driftrecall.models.persistence.migrations import version_2_trees, version_2_waits


def migrate(stream: Stored) -> None:
    version_2_waits.migrate(stream)
    if stream["strategy"] == "recall":
        state = stream["runner"]["strategy"]
        _share_out_status(state["memory"])
        for concepts in (state["memory"]["concepts"], *(e["model"] for e in state["repository"])):
            _separate_learners(concepts)
        version_2_trees.migrate(stream)


def _share_out_status(memory: Stored) -> None:
    """One array held the scalars of all the parts."""
    tracker = memory.pop("tracker")
    status = tracker.pop("status")
    memory["blend"] = memory.pop("stack")
    memory["history"]["previous"] = status["previous_label"].copy()
    memory["window"]["given"] = status["remembered"].copy()
    memory["recent"] = {"ring": memory["recent"], "tally": _fields(status, "labels held")}
    memory["reigns"] = {
        "current": _fields(status, "leader led review_at"),
        "latest": tracker.pop("reigns"),
    }
    memory["evidence"] = tracker
    memory["hints"] = _fields(
        status,
        "epoch entered=epoch_entered concept=hint trial trial_epoch trial_score "
        "right=hints_right wrong=hints_wrong",
    )
    memory["announcements"] = _fields(status, "concept=announced warned epoch=epoch_now expected")
    memory["catalogue"] = _fields(status, "next_id stored ask_from")


def _separate_learners(concepts: Stored) -> None:
    about = concepts["about"]
    concepts["about"] = _fields(about, "id records judged correct recalls used pinned")
    concepts["models"] = {
        "bayes": {
            "counts": concepts.pop("counts"),
            "seen": concepts["squares"] > 0,
            "totals": concepts.pop("totals"),
            "rows_seen": about["rows_seen"].copy(),
        },
        "linear": {"weights": concepts.pop("weights"), "squares": concepts.pop("squares")},
    }


def _fields(table: Any, names: str) -> Any:
    """Some fields of a structured array. One written `new=old` is renamed."""
    sources = {name.partition("=")[0]: name.rpartition("=")[2] for name in names.split()}
    result = np.zeros(table.shape, [(new, table.dtype[old]) for new, old in sources.items()])
    for new, old in sources.items():
        result[new] = table[old]
    return result
