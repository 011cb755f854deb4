"""All the arrays that the learner's loop works on, and their growth."""

from typing import Any, NamedTuple, TypeVar, get_type_hints

import numpy as np

from driftrecall.models.jit.arrays import (
    Fields,
    Floats,
    Ints,
    Singles,
    arrays_of,
    compacted,
    grown,
    resized,
)
from driftrecall.models.recall.concepts import (
    BY_ROW,
    SHARED_OPINIONS,
    Concepts,
    Verdicts,
    blank_concepts,
    blank_verdicts,
)
from driftrecall.models.recall.inputs import (
    MAX_DIMENSIONS,
    Inputs,
    Point,
    empty_inputs,
    empty_point,
    width_needed,
)
from driftrecall.models.recall.label_history import LabelHistory, empty_history
from driftrecall.models.recall.layout import BIAS, VOID, Layout, empty_layout, keep_slots
from driftrecall.models.recall.neighbours import WINDOW, Search, Window, empty_window, new_search
from driftrecall.models.recall.numbers import Numbers
from driftrecall.models.recall.stacking import WEIGHT
from driftrecall.models.recall.tracker import Tracker, new_tracker
from driftrecall.models.strategy import State

RECENT = 128  # Labelled records kept, and so the longest that a change can stay undecided.

# The final stack joins the concepts' mixture and, after it, the shared opinions.
MIXTURE = 0
FINAL_OPINIONS = 1 + SHARED_OPINIONS

_OUTCOME = np.dtype(
    [(name, np.int64) for name in ("label", "record", "predicted")]
    + [("log_likelihood", np.float64)]
)

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


class Recent(NamedTuple):
    """Labelled records, as they looked when their labels came. In `Memory`, a ring."""

    inputs: Inputs
    shared: Singles  # [record, opinion, class]
    outcome: Fields  # What the leader predicted, and the mixture's log-likelihood.


class Memory(NamedTuple):
    layout: Layout
    concepts: Concepts  # The working set: the challenger and the recalled ensemble.
    tracker: Tracker
    recent: Recent
    history: LabelHistory
    window: Window
    stack: Floats  # The final one.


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


def new_memory() -> Memory:
    inputs = empty_inputs(0, 0)
    recent = Recent(inputs, np.zeros((0, SHARED_OPINIONS, 0), np.float32), np.zeros(0, _OUTCOME))
    stack = np.zeros((2, FINAL_OPINIONS))
    stack[WEIGHT, MIXTURE] = 1.0
    concepts = blank_concepts(1, BIAS + 1, 0)
    return Memory(
        empty_layout(), concepts, new_tracker(1), recent, empty_history(), empty_window(), stack
    )


def new_scratch(memory: Memory) -> Scratch:
    lanes, _, classes = memory.concepts.counts.shape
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
    )


def reshaped_concepts(concepts: Concepts, lanes: int, rows: int, classes: int) -> Concepts:
    if (lanes, rows, classes) == concepts.counts.shape:
        return concepts
    result = blank_concepts(lanes, rows, classes)
    for new, old in zip(arrays_of(result), arrays_of(concepts), strict=True):
        new[tuple(map(slice, old.shape))] = old
    return result


def with_shape(memory: Memory, slots: int, classes: int) -> Memory:
    lanes, rows, old_classes = memory.concepts.counts.shape
    recent, (shares, following, opinions) = memory.recent, memory.history
    layout = memory.layout._replace(place=resized(memory.layout.place, slots))
    if classes == old_classes:
        return memory._replace(layout=layout)
    return memory._replace(
        layout=layout,
        concepts=reshaped_concepts(memory.concepts, lanes, rows, classes),
        recent=recent._replace(shared=resized(recent.shared, *recent.shared.shape[:2], classes)),
        history=LabelHistory(
            resized(shares, len(shares), classes),
            resized(following, classes, classes),
            resized(opinions, len(opinions), classes),
        ),
    )


def with_another_lane(memory: Memory) -> Memory:
    (lanes, rows, classes), tracker = memory.concepts.counts.shape, memory.tracker
    return memory._replace(
        concepts=reshaped_concepts(memory.concepts, lanes + 1, rows, classes),
        tracker=tracker._replace(
            belief=resized(tracker.belief, lanes + 1), cusum=resized(tracker.cusum, lanes + 1)
        ),
    )


def with_room(memory: Memory, rows: int, profiles: int, entries: int) -> Memory:
    """Room to learn one more record, with `entries` features and values of context."""
    layout, concepts, tracker, recent, history, window, stack = memory
    status, (lanes, old_rows, _) = tracker.status[0], concepts.counts.shape
    if profiles > len(layout.numbers.profile):
        numbers = Numbers._make(resized(array, profiles) for array in arrays_of(layout.numbers))
        layout = layout._replace(numbers=numbers)
    profiles = len(layout.numbers.profile)
    if rows > old_rows:
        arrays = arrays_of(concepts)
        by_row = [resized(array, lanes, grown(old_rows, rows)) for array in arrays[:BY_ROW]]
        concepts = Concepts._make([*by_row, *arrays[BY_ROW:]])
    recent = _recent_with_room(recent, int(status["labels"]), width_needed(entries, profiles))
    window = _window_with_room(window, int(status["remembered"]), min(profiles, MAX_DIMENSIONS))
    return Memory(layout, concepts, tracker, recent, history, window, stack)


def _recent_with_room(recent: Recent, records: int, width: int) -> Recent:
    (row, value, sections), shared, outcome = recent
    lines, width = min(grown(len(row), max(records + 1, 8)), RECENT), grown(row.shape[1], width)
    if (lines, width) == row.shape:
        return recent
    row, value = resized(row, lines, width), resized(value, lines, width)
    inputs = Inputs(row, value, resized(sections, lines))
    return Recent(inputs, resized(shared, lines), resized(outcome, lines))


def _window_with_room(window: Window, records: int, dimensions: int) -> Window:
    position, signature, label = window
    kept = min(grown(len(label), max(records + 1, 8)), WINDOW)
    if (dimensions, kept) == position.shape:
        return window
    return Window(
        resized(position, dimensions, kept), resized(signature, 2, kept), resized(label, kept)
    )


def with_only(memory: Memory, slots: Ints) -> tuple[Memory, Ints]:
    """The memory after an eviction, and each old row's new number, which is VOID if it is gone."""
    concepts, window, inputs = memory.concepts, memory.window, memory.recent.inputs
    layout, rows, profiles = keep_slots(memory.layout, slots)
    new_row = np.full(concepts.counts.shape[1], VOID)
    new_row[rows] = np.arange(len(rows))
    for array in (concepts.counts, concepts.weights, concepts.squares):
        for lane in array:
            lane[:] = compacted(lane, rows)
    inputs.row[:] = renumbered(inputs, new_row[inputs.row * holds_rows(inputs)]).row
    window.position[:] = compacted(window.position, profiles[profiles < len(window.position)])
    return memory._replace(layout=layout), new_row


def holds_rows(inputs: Inputs) -> Any:
    """Which cells of `inputs.row` are rows: not indexes of numbers, and not past the end."""
    return np.arange(inputs.row.shape[1]) < inputs.sections["context"][:, None]


def renumbered(inputs: Inputs, rows: Ints) -> Inputs:
    return inputs._replace(row=np.where(holds_rows(inputs), rows, inputs.row).astype(np.uint32))


def to_state(arrays: Any) -> State:
    """Nested named tuples as nested dicts."""
    return {
        name: to_state(value) if isinstance(value, tuple) else value
        for name, value in arrays._asdict().items()
    }


def from_state(kind: type[Arrays], state: State) -> Arrays:
    kinds = get_type_hints(kind)
    return kind(
        **{
            name: from_state(kinds[name], value) if isinstance(value, dict) else value
            for name, value in state.items()
        }
    )
