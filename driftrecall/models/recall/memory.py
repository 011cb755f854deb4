"""The arrays of all the parts, gathered for the compiled loop, and their growth."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Fields, Floats, Ints, Singles, compacted, grown, resized
from driftrecall.models.recall.detector.announcements import nothing_announced
from driftrecall.models.recall.detector.evidence import Evidence, evidence_with_lanes, no_evidence
from driftrecall.models.recall.detector.hints import no_hints
from driftrecall.models.recall.detector.recent import (
    Recent,
    no_recent,
    recent_with_classes,
    recent_with_room,
    renumber_recent,
)
from driftrecall.models.recall.detector.reigns import Reigns, no_reigns
from driftrecall.models.recall.inputs.encoding import (
    Inputs,
    Point,
    empty_inputs,
    empty_point,
    width_needed,
)
from driftrecall.models.recall.inputs.layout import (
    BIAS,
    VOID,
    Layout,
    empty_layout,
    keep_slots,
    layout_with_profiles,
)
from driftrecall.models.recall.learners.bayes import recount
from driftrecall.models.recall.learners.blend import first_blend
from driftrecall.models.recall.learners.concepts import (
    OWN_OPINIONS,
    SHARED_OPINIONS,
    Concepts,
    Verdicts,
    arrays_in,
    blank_concepts,
    blank_verdicts,
    mapped,
    reshaped,
    shape_of,
)
from driftrecall.models.recall.learners.label_history import (
    LabelHistory,
    empty_history,
    history_with_classes,
)
from driftrecall.models.recall.learners.neighbours import (
    Search,
    Window,
    empty_window,
    keep_dimensions,
    new_search,
    window_with_room,
)
from driftrecall.models.recall.repository.catalogue import empty_catalogue


class Memory(NamedTuple):
    layout: Layout
    # The learners.
    concepts: Concepts  # The challenger, and the concepts at hand.
    history: LabelHistory
    window: Window
    blend: Floats
    # The detector.
    recent: Recent
    evidence: Evidence
    hints: Fields
    reigns: Reigns
    announcements: Fields
    # The repository.
    catalogue: Fields


class Scratch(NamedTuple):
    """Working space for one step. It is never saved."""

    inputs: Inputs
    point: Point
    shared: Singles  # [opinion, class]
    verdicts: Verdicts
    search: Search
    shares: Floats  # By lane.
    belief: Floats  # By lane.
    probabilities: Floats
    odds: Floats  # [learner, input]


def new_memory() -> Memory:
    return Memory(
        layout=empty_layout(),
        concepts=blank_concepts(1, BIAS + 1, 0),
        history=empty_history(),
        window=empty_window(),
        blend=first_blend(),
        recent=no_recent(),
        evidence=no_evidence(),
        hints=no_hints(),
        reigns=no_reigns(),
        announcements=nothing_announced(),
        catalogue=empty_catalogue(),
    )


def new_scratch(memory: Memory) -> Scratch:
    lanes, _, classes = shape_of(memory.concepts)
    width = width_needed(len(memory.layout.place), len(memory.layout.numbers.profile))
    return Scratch(
        inputs=empty_inputs(1, width),
        point=empty_point(),
        shared=np.zeros((SHARED_OPINIONS, classes), np.float32),
        verdicts=blank_verdicts(lanes, classes),
        search=new_search(memory.window),
        shares=np.zeros(lanes),
        belief=np.zeros(lanes),
        probabilities=np.zeros(classes),
        odds=np.empty((OWN_OPINIONS, width)),
    )


def with_shape(memory: Memory, slots: int, classes: int) -> Memory:
    lanes, rows, old_classes = shape_of(memory.concepts)
    layout = memory.layout._replace(place=resized(memory.layout.place, slots))
    if classes == old_classes:
        return memory._replace(layout=layout)
    return memory._replace(
        layout=layout,
        concepts=reshaped(memory.concepts, lanes, rows, classes),
        recent=recent_with_classes(memory.recent, classes),
        history=history_with_classes(memory.history, classes),
    )


def with_another_lane(memory: Memory) -> Memory:
    lanes, rows, classes = shape_of(memory.concepts)
    return memory._replace(
        concepts=reshaped(memory.concepts, lanes + 1, rows, classes),
        evidence=evidence_with_lanes(memory.evidence, lanes + 1),
    )


def with_room(memory: Memory, rows: int, profiles: int, entries: int) -> Memory:
    """Room to learn one more record, with `entries` features and values of context."""
    concepts, layout = memory.concepts, layout_with_profiles(memory.layout, profiles)
    (lanes, old_rows, _), profiles = shape_of(concepts), len(layout.numbers.profile)
    if rows > old_rows:
        concepts = mapped(concepts, lambda array: resized(array, lanes, grown(old_rows, rows)))
    return memory._replace(
        layout=layout,
        concepts=concepts,
        recent=recent_with_room(memory.recent, width_needed(entries, profiles)),
        window=window_with_room(memory.window, profiles),
    )


def with_only(memory: Memory, slots: Ints) -> tuple[Memory, Ints]:
    """The memory after an eviction, and each old row's new number, which is VOID if it is gone."""
    layout, rows, profiles = keep_slots(memory.layout, slots)
    new_row = np.full(shape_of(memory.concepts)[1], VOID)
    new_row[rows] = np.arange(len(rows))
    for array in arrays_in(memory.concepts)[0]:
        for lane in array:
            lane[:] = compacted(lane, rows)
    recount(memory.concepts.models.bayes)
    renumber_recent(memory.recent, new_row)
    keep_dimensions(memory.window, profiles)
    return memory._replace(layout=layout), new_row
