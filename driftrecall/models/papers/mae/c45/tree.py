"""A finished tree: how it is built, stored and asked."""

from typing import Self

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats, Ints, Singles
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.c45.columns import Columns, cases_of, columns_of
from driftrecall.models.papers.mae.c45.growing import Draft, blank_draft, grow
from driftrecall.models.papers.mae.c45.pruning import prune
from driftrecall.models.papers.mae.chunk import Records, Renumbering
from driftrecall.models.steps import CATEGORY, NONE, NUMBER
from driftrecall.models.strategy import State

NODE = np.dtype(
    [
        ("cut", np.float64),  # A number at or under it takes the first branch.
        ("field", np.uint64),  # Of a tested category.
        ("weight", np.float64),  # The training cases that came here.
        ("kind", np.int32),  # Of the tested feature. NONE at a leaf.
        ("slot", np.int32),  # Tested here.
        ("category", np.int32),  # The slot that leads here from a categorical test.
        ("parent", np.int32),
        ("first", np.int32),  # Its children are the nodes `first:stop`.
        ("stop", np.int32),
    ]
)
_EVERY_BRANCH = -2


class Tree:
    def __init__(self, nodes: Fields, probabilities: Singles) -> None:
        self.nodes = nodes
        self.probabilities = probabilities  # [node, class]

    @classmethod
    def learn(cls, chunk: Records, classes: int) -> Self:
        columns, cases = columns_of(chunk), cases_of(chunk)
        draft = blank_draft(columns.attributes, len(cases))
        grow(draft, columns.attributes, columns.entries, cases, classes)
        kept, weights = prune(draft, cases, classes)
        nodes = _linked(kept, draft, columns, chunk)
        nodes["weight"] = weights.sum(axis=1)
        return cls(nodes, (weights / nodes["weight"][:, None]).astype(np.float32))

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes + self.probabilities.nbytes

    def predict(self, records: Records, classes: int) -> tuple[Ints, Floats]:
        return _classify(self.nodes, self.probabilities, records, classes)

    def keep_features(self, renumber: Renumbering) -> None:
        """An evicted word is absent from then on, and an evicted number is missing."""
        for name in ("slot", "category"):
            self.nodes[name] = renumber(self.nodes[name])

    def top_features(self) -> list[tuple[int, int, float]]:
        """What a feature's presence or high value favours, by the share of cases that it sorted."""
        best: dict[int, tuple[int, int, float]] = {}
        for at, node in enumerate(self.nodes[1:], 1):
            parent = self.nodes[node["parent"]]
            by_value = parent["kind"] == CATEGORY
            slot = int(node["category"] if by_value else parent["slot"])
            if slot != NONE and (by_value or at == parent["stop"] - 1):
                lift = self.probabilities[at] - self.probabilities[node["parent"]]
                share = float((node if by_value else parent)["weight"] / self.nodes[0]["weight"])
                if slot not in best or share > best[slot][2]:
                    best[slot] = slot, int(lift.argmax()), share
        return sorted(best.values(), key=lambda feature: -feature[2])

    def state(self) -> State:
        return {"nodes": self.nodes, "probabilities": self.probabilities}


def _linked(kept: Ints, draft: Draft, columns: Columns, chunk: Records) -> Fields:
    """The draft's nodes in the stream's terms. Breadth first, so that siblings are neighbours."""
    nodes = np.zeros(len(kept), NODE)
    nodes["kind"] = nodes["slot"] = nodes["category"] = NONE
    inner = np.flatnonzero(draft.test_at[kept] != NONE)
    test = draft.test_at[kept[inner]]
    slot = columns.slots[columns.first_slot[draft.attribute[test]]]
    nodes["cut"][inner], nodes["slot"][inner] = draft.cut[test], slot
    nodes["kind"][inner], nodes["field"][inner] = chunk.kind[slot], chunk.field[slot]

    node_of = np.full(len(draft.cut), NONE)
    node_of[test] = inner
    above, branch = np.divmod(kept, draft.width)
    nodes["parent"] = parent = node_of[above]
    nodes["first"][inner] = np.searchsorted(parent, inner, "left")
    nodes["stop"][inner] = np.searchsorted(parent, inner, "right")
    valued = np.flatnonzero(nodes["kind"][parent] == CATEGORY)
    first_slot = columns.first_slot[draft.attribute[above[valued]]]
    nodes["category"][valued] = columns.slots[first_slot + branch[valued]]
    return nodes


@compiled
def _classify(
    nodes: Fields, at_node: Singles, records: Records, classes: int
) -> tuple[Ints, Floats]:
    """Each record's class and probabilities."""
    count, slots = len(records.start), records.slot
    labels, probabilities = np.empty(count, np.int64), np.zeros((count, classes))
    # Never cleared: a slot's entry is believed only if it is the record's and names that slot.
    entry_of = np.empty(len(records.kind) + 1, np.int32)
    pending = np.empty(len(nodes), np.int64)
    parts = np.empty(len(nodes))
    for record in range(count):
        start, stop = records.start[record], records.stop[record]
        for entry in range(start, stop):
            entry_of[slots[entry]] = entry
        at, part, waiting = 0, 1.0, 0
        while True:
            node, child = nodes[at], NONE
            if node["kind"] == CATEGORY:
                for branch in range(node["first"], node["stop"]):
                    entry = entry_of[nodes[branch]["category"]]
                    if start <= entry < stop and slots[entry] == nodes[branch]["category"]:
                        child = branch
                        break
                else:
                    # A value that no case brought here is answered by this node.
                    child = _EVERY_BRANCH
                    for entry in range(start, stop):
                        if records.field[slots[entry]] == node["field"]:
                            child = NONE
            elif node["kind"] != NONE:
                entry = entry_of[node["slot"]]
                present = start <= entry < stop and slots[entry] == node["slot"]
                if node["kind"] != NUMBER:
                    child = node["first"] + present
                elif present:
                    child = node["first"] + (records.value[entry] > node["cut"])
                else:
                    child = _EVERY_BRANCH
            if child >= 0:
                at = child
                continue
            if child == _EVERY_BRANCH:
                for branch in range(node["first"], node["stop"]):
                    pending[waiting] = branch
                    parts[waiting] = part * nodes[branch]["weight"] / node["weight"]
                    waiting += 1
            else:
                for label in range(at_node.shape[1]):
                    probabilities[record, label] += part * at_node[at, label]
            if not waiting:
                break
            waiting -= 1
            at, part = pending[waiting], parts[waiting]
        best = 0
        for label in range(classes):
            if probabilities[record, label] > probabilities[record, best]:
                best = label
        labels[record] = best
    return labels, probabilities
