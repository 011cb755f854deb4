"""The arrays of all the parts, gathered for the compiled loop."""

from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import (
    Fields,
    Floats,
    Singles,
)
from driftrecall.models.recall.detector.announcements import nothing_announced
from driftrecall.models.recall.detector.evidence import Evidence, no_evidence
from driftrecall.models.recall.detector.hints import no_hints
from driftrecall.models.recall.detector.recent import (
    Recent,
    no_recent,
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
    MAX_COLUMNS,
    Layout,
    empty_layout,
)
from driftrecall.models.recall.inputs.metric import Metric, no_metric
from driftrecall.models.recall.learners import trees
from driftrecall.models.recall.learners.blend import NOTES, Blend, first_blend
from driftrecall.models.recall.learners.boosting.examples import (
    Examples,
    no_examples,
)
from driftrecall.models.recall.learners.concepts import (
    OWN_OPINIONS,
    SHARED_OPINIONS,
    Concepts,
    Verdicts,
    blank_concepts,
    blank_verdicts,
    sizes_of,
)
from driftrecall.models.recall.learners.label_history import (
    LabelHistory,
    empty_history,
)
from driftrecall.models.recall.learners.neighbours import (
    Search,
    Window,
    empty_window,
    new_search,
)
from driftrecall.models.recall.learners.notes import NOTE_COLUMNS, REST
from driftrecall.models.recall.learners.rates import (
    Rates,
    no_rates,
    space_for_rates,
)
from driftrecall.models.recall.learners.reliability import Reliability, no_corrections
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.learners.trees import Forest
from driftrecall.models.recall.repository.catalogue import empty_catalogue


class Memory(NamedTuple):
    layout: Layout
    metric: Metric
    # The learners.
    concepts: Concepts  # The challenger, and the concepts at hand.
    history: LabelHistory
    window: Window
    rates: Rates
    examples: Examples
    forest: Forest  # The stream's own.
    blend: Blend
    reliability: Reliability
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
    odds: Floats  # [a learner or the stream's forest, input or column]. Only to explain.
    notes: Singles  # [note, class], if there are too many classes to keep them whole.
    believed: Floats  # By the columns of a record's notes.
    for_rates: Floats
    for_blend: Floats
    for_metric: Singles


class Workspace(NamedTuple):
    memory: Memory
    scratch: Scratch


def new_memory() -> Memory:
    """With a lane for the challenger, and one for the first concept."""
    sizes = Sizes(lanes=2, rows=BIAS + 1, classes=0, trees=0)
    return Memory(
        layout=empty_layout(),
        metric=no_metric(),
        concepts=blank_concepts(sizes),
        history=empty_history(),
        window=empty_window(),
        rates=no_rates(),
        examples=no_examples(),
        forest=trees.blank(sizes._replace(lanes=1)),
        blend=first_blend(),
        reliability=no_corrections(),
        recent=no_recent(),
        evidence=no_evidence(sizes.lanes),
        hints=no_hints(),
        reigns=no_reigns(),
        announcements=nothing_announced(),
        catalogue=empty_catalogue(),
    )


def scratch_sizes(memory: Memory) -> tuple[int, ...]:
    """Lanes, classes, inputs, neighbours and spaces. A scratch serves while they stay."""
    lanes, _, classes, _, *spaces = sizes_of(memory.concepts)
    width = width_needed(len(memory.layout.place), len(memory.layout.numbers.profile))
    return lanes, classes, width, len(memory.window.label), *spaces


def new_scratch(memory: Memory, explains: bool) -> Scratch:
    lanes, classes, width, _, *spaces = scratch_sizes(memory)
    return Scratch(
        inputs=empty_inputs(1, width, MAX_COLUMNS, spaces),
        point=empty_point(),
        shared=np.zeros((SHARED_OPINIONS, classes), np.float32),
        verdicts=blank_verdicts(lanes, classes),
        search=new_search(memory.window),
        shares=np.zeros(lanes),
        belief=np.zeros(lanes),
        probabilities=np.zeros(classes),
        odds=np.empty((OWN_OPINIONS + 1, width + MAX_COLUMNS if explains else 0)),
        notes=np.zeros((NOTES, classes if classes > REST else 0), np.float32),
        believed=np.zeros(min(classes, NOTE_COLUMNS)),
        for_rates=space_for_rates(classes),
        for_blend=np.zeros((2, NOTES)),
        for_metric=np.zeros((2, spaces[1]), np.float32),
    )
