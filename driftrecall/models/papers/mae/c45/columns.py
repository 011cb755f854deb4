"""Turns a chunk's rows into C4.5's attributes, each with its values sorted once."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Fields, Flags, Ints
from driftrecall.models.papers.mae.chunk import Records
from driftrecall.models.steps import CATEGORY, NUMBER

MIN_CASES = 2  # A test must send this many cases down two of its branches.
MAX_ATTRIBUTES = 4_096  # The commonest are kept, which bounds the work on wide text.
_MANY_VALUES = 0.3  # Of the chunk's size.

# A category's value is the number of its branch. A word's or a tag's is 1.
ENTRY = np.dtype([("attribute", np.int32), ("row", np.int32), ("value", np.float64)])
# A record, or the part of it that reaches a node.
CASE = np.dtype([("row", np.int32), ("label", np.int32), ("weight", np.float64)])


class Attributes(NamedTuple):
    """In the order in which the stream first met them, which settles ties."""

    kind: Bytes
    branches: Ints
    averaged: Flags  # Whether it counts towards the average gain.
    start: Ints  # Its first entry. One longer than the others.


class Columns(NamedTuple):
    attributes: Attributes
    entries: Fields  # By attribute, then by value.
    slots: Ints  # By attribute, then by branch if it is a category.
    first_slot: Ints  # Each attribute's place in `slots`.


def cases_of(chunk: Records) -> Fields:
    cases = np.empty(len(chunk.label), CASE)
    cases["row"], cases["label"], cases["weight"] = np.arange(len(cases)), chunk.label, 1.0
    return cases


def columns_of(chunk: Records) -> Columns:
    uses = np.bincount(chunk.slot)
    slots, first_slot, values = _attribute_slots(chunk, uses)
    kind = chunk.kind[slots[first_slot]]
    attribute_of = np.full(len(uses), MAX_ATTRIBUTES, np.uint16)
    attribute_of[slots] = np.repeat(np.arange(len(kind)), values)
    branch_of = np.zeros(len(uses))
    branch_of[slots] = np.arange(len(slots)) - np.repeat(first_slot, values)

    attribute = attribute_of[chunk.slot]
    value = np.where(chunk.kind[chunk.slot] == CATEGORY, branch_of[chunk.slot], chunk.value)
    start = np.append(0, np.cumsum(uses[slots]))[np.append(first_slot, len(slots))]
    order = np.argsort(attribute, kind="stable")[: start[-1]]
    for each in np.flatnonzero((kind == NUMBER) | (kind == CATEGORY)).tolist():
        column = order[start[each] : start[each + 1]]
        column[:] = column[value[column].argsort(kind="stable")]
    entries = np.empty(len(order), ENTRY)
    entries["attribute"], entries["value"] = attribute[order], value[order]
    entries["row"] = np.repeat(np.arange(len(chunk.label)), chunk.stop - chunk.start)[order]

    # A field of very many values has a gain that would lift the average above all honest ones.
    many_valued = (kind == CATEGORY) & (values >= _MANY_VALUES * len(chunk.label))
    branches = np.where(kind == CATEGORY, values, 2)
    attributes = Attributes(kind, branches, ~many_valued | many_valued.all(), start)
    return Columns(attributes, entries, slots, first_slot)


def _attribute_slots(chunk: Records, uses: Ints) -> tuple[Ints, Ints, Ints]:
    """The slots worth testing by attribute, where each attribute's begin, and how many it has."""
    slots = np.flatnonzero(uses)
    leader = slots.copy()  # The first slot of the same attribute.
    category = chunk.kind[slots] == CATEGORY
    _, first, field = np.unique(chunk.field[slots[category]], True, True)
    leader[category] = slots[category][first[field]]

    records = np.bincount(leader, uses[slots], len(uses))
    usable = np.flatnonzero(records >= MIN_CASES)
    commonest = usable[np.argsort(-records[usable], kind="stable")[:MAX_ATTRIBUTES]]
    kept = np.flatnonzero(np.isin(leader, commonest))
    kept = kept[np.argsort(leader[kept], kind="stable")]
    _, first_slot, values = np.unique(leader[kept], return_index=True, return_counts=True)
    return slots[kept], first_slot, values
