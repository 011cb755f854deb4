"""When the stream's forest, the leader's and the vectors' metric are refitted.

The stream's forest learns from every label, whatever its concept. So a needless change of concept
costs no knowledge, and the blend can weigh memory against having none. Refits fall due by counts of
labels, and so at the same steps in every run.
"""

import numpy as np

from driftrecall.models.jit.arrays import Ints
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.detector.reigns import leader_of
from driftrecall.models.recall.growth import with_trees
from driftrecall.models.recall.inputs.layout import categorical_columns, has_words
from driftrecall.models.recall.inputs.metric import due_space, has_learnt, refitted_metric
from driftrecall.models.recall.learners.blend import (
    WORTH_HEEDING,
    expect_little_of_trees,
    make_way_for_trees,
)
from driftrecall.models.recall.learners.boosting.examples import examples_of
from driftrecall.models.recall.learners.boosting.refit import refit
from driftrecall.models.recall.learners.label_history import LEARNT_RUN, SORTED_RUN
from driftrecall.models.recall.learners.prototypes import measure_anew
from driftrecall.models.recall.learners.trees import MAX_CLASSES, Forest, copy_forest
from driftrecall.models.recall.memory import Memory, Scratch

_Pace = tuple[float, int, int]

_FIRST_AT = 64  # Labels. With fewer the other learners do as well, and small streams stay small.
# A forest is refitted when its labels have grown by this share, but within these many labels. The
# stream's must keep up with change. A concept holds still, so its own can wait longer.
_STREAM_PACE = 1 / 12, 32, 512
_CONCEPT_PACE = 1 / 6, 48, 2048
_NEW_CLASS_PACE = 0.0, 4, 4  # Until they know a class that comes in a run, trees rule it out.
_RESTING = 8  # A forest that hardly sways the answers is refitted so many times less often.


@part_of_loop
def refit_is_due(memory: Memory) -> bool:
    if _metric_is_due(memory):
        return True
    if (
        not memory.examples.tally[0]["kept"]
        or not 2 <= memory.history.shares.shape[1] <= MAX_CLASSES
    ):
        return False
    return _stream_is_due(memory) or _leader_is_due(memory)


def refitted(memory: Memory, scratch: Scratch) -> Memory:
    """After the one refit that is due first, or after making room for the very first."""
    if _metric_is_due(memory):
        space = due_space(memory.metric)
        memory = memory._replace(metric=refitted_metric(memory.metric, space))
        measure_anew(memory.concepts.models.prototypes, memory.metric, space, scratch.for_metric)
        return memory
    if not memory.forest.nodes.size:
        memory = with_trees(memory)
        # Trees have to earn their say beside text and vectors, which they cannot read, and beside
        # learners that have had far more labels.
        if has_words(memory.layout) or has_learnt(memory.metric):
            expect_little_of_trees(memory.blend)
        elif 2 * memory.examples.tally[0]["given"] > memory.recent.tally[0]["labels"]:
            make_way_for_trees(memory.blend)
        return memory
    leader = leader_of(memory.reigns)
    if not _stream_is_due(memory):
        refit_concept(memory, leader)
        return memory
    _refit(memory, memory.forest, 0, np.arange(memory.examples.tally["kept"][0]))
    if _is_alone(memory):
        copy_forest(memory.forest, 0, memory.concepts.models.trees, leader)
    return memory


def refit_concept(memory: Memory, lane: int) -> None:
    chosen = examples_of(memory.examples, memory.concepts.about["id"][lane])
    _refit(memory, memory.concepts.models.trees, lane, chosen)


def _refit(memory: Memory, forest: Forest, lane: int, chosen: Ints) -> None:
    categorical = categorical_columns(memory.layout, memory.examples.columns.shape[1])
    refit(forest, lane, memory.examples, chosen, categorical)


@part_of_loop
def _metric_is_due(memory: Memory) -> bool:
    """Not while records are held, since their pulls have been measured."""
    return bool(due_space(memory.metric) >= 0 and not memory.recent.tally[0]["held"])


@part_on_demand
def _stream_is_due(memory: Memory) -> bool:
    labels, sway = memory.examples.tally[0]["given"], memory.blend.sway[0]
    if _is_alone(memory):
        sway = max(sway, memory.blend.sway[1])
    return _is_due(memory.forest.unfitted[0], labels, sway, _pace(memory, _STREAM_PACE))


@part_on_demand
def _leader_is_due(memory: Memory) -> bool:
    leader = leader_of(memory.reigns)
    unfitted, about = memory.concepts.models.trees.unfitted[leader], memory.concepts.about[leader]
    sway, pace = memory.blend.sway[1], _pace(memory, _CONCEPT_PACE)
    return not _is_alone(memory) and _is_due(unfitted, about["records"], sway, pace)


@part_of_loop
def _pace(memory: Memory, usual: _Pace) -> _Pace:
    return _NEW_CLASS_PACE if SORTED_RUN < memory.history.opening[0] <= LEARNT_RUN else usual


@part_of_loop
def _is_alone(memory: Memory) -> bool:
    """Until there is a second concept, the first one's forest is a copy of the stream's."""
    return bool(memory.catalogue[0]["next_id"] == 1)


@part_of_loop
def _is_due(unfitted: int, labels: int, sway: float, pace: _Pace) -> bool:
    growth, least, most = pace
    wait = _RESTING if sway < WORTH_HEEDING else 1
    return labels >= _FIRST_AT and unfitted >= wait * min(max(labels * growth, least), most)
