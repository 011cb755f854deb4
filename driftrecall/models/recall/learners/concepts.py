"""A concept: its base learners, the stack that joins them, and the contexts that it has met."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Fields, Floats, Ints, Singles, copied_into, resized
from driftrecall.models.jit.compiled import part_of_loop
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.inputs.layout import MAX_CONTEXT_NUMBERS
from driftrecall.models.recall.inputs.sampling import reservoir_place
from driftrecall.models.recall.learners.label_history import HISTORY_OPINIONS
from driftrecall.models.recall.learners.pairs import NO_PAIRS, Pairs, pairs_with_sizes
from driftrecall.models.recall.learners.registry import (
    LEARNERS,
    Models,
    appraise_each,
    train_each,
)
from driftrecall.models.recall.learners.sizes import Sizes
from driftrecall.models.recall.learners.stacking import (
    SQUARES,
    WEIGHT,
    best_of,
    join,
    reweigh,
    to_opinion,
)
from driftrecall.models.steps import NONE

# A concept's stack joins its learners' opinions with those that all concepts share: the label
# history's, then the neighbours'. So a concept is judged only by what it adds to those.
OWN_OPINIONS = len(LEARNERS)
SHARED_OPINIONS = HISTORY_OPINIONS + 1
OPINIONS = OWN_OPINIONS + SHARED_OPINIONS

CONTEXT_SAMPLE = 32  # Values kept of each number in the context: enough to show a few modes.
_CONTEXT_HORIZON = 4096  # The sample is of about this many of the latest values.

_FIRST_WEIGHTS = np.array([learner.FIRST_WEIGHT for learner in LEARNERS.values()])
_ABOUT = np.dtype(
    [
        (name, np.int64)
        for name in ("id", "records", "judged", "correct", "recalls", "used", "pinned", "subtle")
    ]
)

Array = NDArray[Any]


class Concepts(NamedTuple):
    """Concepts side by side, one in each lane of every array's first axis."""

    models: Any  # `Models`, whose fields come from the registry.
    stack: Floats  # [lane, WEIGHT or SQUARES, opinion]
    context_sample: Singles  # [lane, number in the context, value]
    context_seen: Ints  # [lane, number in the context]
    about: Fields  # `id` is NONE in a free lane. `used` is the stream's label count at last use.
    # A `subtle` concept has been parted from another by a slight change.


class Verdicts(NamedTuple):
    """What each lane makes of one record."""

    scores: Floats  # [lane, learner, class]
    opinions: Singles  # [lane, opinion, class]
    joined: Floats  # [lane, class]: the stack's probabilities.


def blank_concepts(sizes: Sizes) -> Concepts:
    lanes, models = sizes.lanes, [learner.blank(sizes) for learner in LEARNERS.values()]
    concepts = Concepts(
        models=Models._make([*models, pairs_with_sizes(NO_PAIRS, sizes)]),
        stack=np.zeros((lanes, 2, OPINIONS)),
        context_sample=np.zeros((lanes, MAX_CONTEXT_NUMBERS, CONTEXT_SAMPLE), np.float32),
        context_seen=np.zeros((lanes, MAX_CONTEXT_NUMBERS), np.int64),
        about=np.zeros(lanes, _ABOUT),
    )
    concepts.stack[:, WEIGHT, :OWN_OPINIONS] = _FIRST_WEIGHTS
    concepts.about["id"] = NONE
    return concepts


def blank_verdicts(lanes: int, classes: int) -> Verdicts:
    return Verdicts(
        np.zeros((lanes, OWN_OPINIONS, classes)),
        np.zeros((lanes, OPINIONS, classes), np.float32),
        np.zeros((lanes, classes)),
    )


def sizes_of(concepts: Concepts) -> Sizes:
    models = concepts.models
    classes, trees = models.bayes.totals.shape[2], models.trees.nodes.shape[1]
    return Sizes._make(
        (*models.bayes.seen.shape, classes, trees, *models.prototypes.sums.shape[2:4])
    )


def arrays_in(concepts: Concepts) -> tuple[list[Array], list[Array]]:
    """Those that have an axis of rows, and the rest. The pairs are not among them."""
    by_row: list[Array] = []
    rest: list[Any] = list(concepts[1:])
    for model, learner in zip(concepts.models[:-1], LEARNERS.values(), strict=True):
        by_row += model[: learner.BY_ROW]
        rest += model[learner.BY_ROW :]
    return by_row, rest


def mapped(
    concepts: Concepts,
    by_row: Callable[[Array], Array],
    rest: Callable[[Any], Array] = np.asarray,
) -> Concepts:
    """With a function applied to each array that has an axis of rows, and another to the rest.

    The result has no pairs.
    """
    models = [
        model._make([*map(by_row, model[: learner.BY_ROW]), *map(rest, model[learner.BY_ROW :])])
        for model, learner in zip(concepts.models[:-1], LEARNERS.values(), strict=True)
    ]
    return Concepts._make([Models._make([*models, NO_PAIRS]), *map(rest, concepts[1:])])


def with_pairs(concepts: Concepts, pairs: Pairs) -> Concepts:
    if pairs is concepts.models.pairs:
        return concepts
    return concepts._replace(models=concepts.models._replace(pairs=pairs))


def reshaped(concepts: Concepts, sizes: Sizes) -> Concepts:
    if sizes == sizes_of(concepts):
        return concepts
    # The large arrays are those by row, and a further class seldom changes their shape.
    by_row, rest = arrays_in(concepts)
    result = mapped(
        blank_concepts(sizes._replace(rows=0)),
        lambda blank: resized(by_row.pop(0), sizes.lanes, sizes.rows, *blank.shape[2:]),
    )
    copied_into(arrays_in(result)[1], rest)
    return with_pairs(result, pairs_with_sizes(concepts.models.pairs, sizes))


@part_on_demand
def appraise(
    concepts: Concepts, lane: int, inputs: Inputs, line: int, shared: Singles, verdicts: Verdicts
) -> None:
    """Fill the lane's verdict on one record."""
    scores, opinions = verdicts.scores[lane], verdicts.opinions[lane]
    appraise_each(concepts.models, lane, inputs, line, scores)
    for opinion in range(OWN_OPINIONS):
        for label in range(scores.shape[1]):
            opinions[opinion, label] = scores[opinion, label]
        to_opinion(opinions[opinion])
    for opinion in range(SHARED_OPINIONS):
        for label in range(scores.shape[1]):
            opinions[OWN_OPINIONS + opinion, label] = shared[opinion, label]
    join(concepts.stack[lane], opinions, OPINIONS, verdicts.joined[lane])


@part_on_demand
def train(
    concepts: Concepts, lane: int, inputs: Inputs, line: int, truth: int, verdicts: Verdicts
) -> None:
    """Learn one record. The lane's verdict on it must be in `verdicts`, and is used up."""
    reweigh(concepts.stack[lane], verdicts.opinions[lane], verdicts.joined[lane], truth)
    train_each(concepts.models, lane, inputs, line, truth, verdicts.scores[lane])
    concepts.about[lane]["records"] += 1
    for at in range(inputs.sections[line]["context"], inputs.sections[line]["end"]):
        number = inputs.row[line, at]
        seen = concepts.context_seen[lane, number]
        place = reservoir_place(seen, CONTEXT_SAMPLE, _CONTEXT_HORIZON)
        if place < CONTEXT_SAMPLE:
            concepts.context_sample[lane, number, place] = inputs.value[line, at]
        concepts.context_seen[lane, number] = seen + 1


@part_of_loop
def note_use(concepts: Concepts, lane: int, verdicts: Verdicts, truth: int, now: int) -> None:
    """Count the verdict of a lane that leads towards its accuracy."""
    about = concepts.about[lane]
    about["judged"] += 1
    about["correct"] += int(best_of(verdicts.joined[lane]) == truth)
    about["used"] = now


@part_of_loop
def restart(concepts: Concepts, lane: int, mentor: int) -> None:
    """For a lane whose learners are erased. Trust in the shared opinions is taken from `mentor`."""
    concepts.about[lane]["records"] = 0
    for number in range(MAX_CONTEXT_NUMBERS):
        concepts.context_seen[lane, number] = 0
    for opinion in range(OPINIONS):
        concepts.stack[lane, WEIGHT, opinion] = concepts.stack[mentor, WEIGHT, opinion]
        concepts.stack[lane, SQUARES, opinion] = 0
    for opinion in range(OWN_OPINIONS):
        concepts.stack[lane, WEIGHT, opinion] = _FIRST_WEIGHTS[opinion]
