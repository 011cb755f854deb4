"""Makes room in the memory, for a feature, a class, a concept or trees, and frees it again."""

import numpy as np

from driftrecall.models.jit.arrays import (
    Ints,
    compacted,
    copied_into,
    grown,
    resized,
)
from driftrecall.models.recall.detector.evidence import evidence_with_lanes
from driftrecall.models.recall.detector.recent import (
    recent_with_classes,
    recent_with_room,
    recent_with_spaces,
    renumber_recent,
)
from driftrecall.models.recall.detector.reigns import leader_of
from driftrecall.models.recall.inputs.encoding import (
    width_needed,
)
from driftrecall.models.recall.inputs.layout import (
    VOID,
    keep_slots,
    layout_with_profiles,
)
from driftrecall.models.recall.inputs.metric import metric_with_room
from driftrecall.models.recall.learners import trees
from driftrecall.models.recall.learners.bayes import records_by_class, recount
from driftrecall.models.recall.learners.boosting.examples import (
    examples_with_room,
)
from driftrecall.models.recall.learners.concepts import (
    arrays_in,
    mapped,
    reshaped,
    sizes_of,
    with_pairs,
)
from driftrecall.models.recall.learners.label_history import (
    history_with_classes,
)
from driftrecall.models.recall.learners.neighbours import (
    keep_dimensions,
    window_with_room,
)
from driftrecall.models.recall.learners.pair_lists import listed, pooled
from driftrecall.models.recall.learners.pairs import pairs_with_sizes, pairs_with_spares
from driftrecall.models.recall.learners.rates import has_rates, keep_rates, rates_with_room
from driftrecall.models.recall.learners.reliability import (
    first_reliability,
    reliability_with_classes,
)
from driftrecall.models.recall.memory import Memory


def with_shape(memory: Memory, slots: int, classes: int) -> Memory:
    layout, rates = memory.layout._replace(place=resized(memory.layout.place, slots)), memory.rates
    if has_rates(rates):
        rates = rates_with_room(rates, slots, classes)
    memory = memory._replace(layout=layout, rates=rates)
    if classes == sizes_of(memory.concepts).classes:
        return memory
    return _with_sizes(memory, classes=classes)._replace(
        recent=recent_with_classes(memory.recent, classes),
        history=history_with_classes(memory.history, classes),
        reliability=reliability_with_classes(memory.reliability, classes),
    )


def with_another_lane(memory: Memory) -> Memory:
    lanes = len(memory.concepts.about) + 1
    evidence = evidence_with_lanes(memory.evidence, lanes)
    return _with_sizes(memory, lanes=lanes)._replace(evidence=evidence)


def with_corrections(memory: Memory) -> Memory:
    learnt = records_by_class(memory.concepts.models.bayes, leader_of(memory.reigns))
    return memory._replace(reliability=first_reliability(learnt))


def with_trees(memory: Memory) -> Memory:
    return _with_sizes(memory, trees=trees.SIZE)


def with_spaces(memory: Memory, spaces: int, dimensions: int) -> Memory:
    return _with_sizes(memory, spaces=spaces, dimensions=dimensions)._replace(
        metric=metric_with_room(memory.metric, spaces, dimensions),
        recent=recent_with_spaces(memory.recent, spaces, dimensions),
    )


def with_room(memory: Memory, rows: int, profiles: int, entries: int) -> Memory:
    """Room to learn one more record, with `entries` features and values of context."""
    concepts, layout = memory.concepts, layout_with_profiles(memory.layout, profiles)
    (lanes, old_rows, classes, *_), profiles = sizes_of(concepts), len(layout.numbers.profile)
    if rows > old_rows:
        concepts = mapped(concepts, lambda array: resized(array, lanes, grown(old_rows, rows)))
        pairs = pairs_with_sizes(memory.concepts.models.pairs, sizes_of(concepts))
        concepts = with_pairs(concepts, pairs)
    columns, held = int(layout.used[0]["columns"]), memory.recent.tally[0]["held"]
    if columns:
        memory = memory._replace(
            examples=examples_with_room(memory.examples, held + 1, columns),
            rates=rates_with_room(memory.rates, len(layout.place), classes),
        )
    return memory._replace(
        layout=layout,
        concepts=concepts,
        recent=recent_with_room(memory.recent, width_needed(entries, profiles), columns),
        window=window_with_room(memory.window, profiles),
    )


def with_spare_chunks(memory: Memory, needed: int) -> Memory:
    pairs = pairs_with_spares(memory.concepts.models.pairs, needed)
    if pairs is memory.concepts.models.pairs:
        return memory
    return memory._replace(concepts=with_pairs(memory.concepts, pairs))


def with_only(memory: Memory, slots: Ints) -> tuple[Memory, Ints]:
    """The memory after an eviction, and each old row's new number, which is VOID if it is gone."""
    layout, rows, profiles = keep_slots(memory.layout, slots)
    models, sizes = memory.concepts.models, sizes_of(memory.concepts)
    new_row = np.full(sizes.rows, VOID)
    new_row[rows] = np.arange(len(rows))
    for array in arrays_in(memory.concepts)[0]:
        for lane in array:
            lane[:] = compacted(lane, rows)
    lists = [listed(models.pairs, lane, rows) for lane in range(sizes.lanes)]
    for lane, pairs in enumerate(lists):
        recount(models.bayes, lane, pairs)
    memory = memory._replace(concepts=with_pairs(memory.concepts, pooled(lists, sizes)))
    renumber_recent(memory.recent, new_row)
    keep_dimensions(memory.window, profiles)
    return memory._replace(layout=layout, rates=keep_rates(memory.rates, slots)), new_row


def _with_sizes(memory: Memory, **changed: int) -> Memory:
    sizes = sizes_of(memory.concepts)._replace(**changed)
    forest = copied_into(trees.blank(sizes._replace(lanes=1)), memory.forest)
    return memory._replace(concepts=reshaped(memory.concepts, sizes), forest=forest)
