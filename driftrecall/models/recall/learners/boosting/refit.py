"""Keeps a forest fresh: drops its oldest trees, and grows new ones on what the rest get wrong.

This is gradient boosting with a softmax loss and a score for each class in every leaf. A refit is
a function of the forest and the examples, and its time is bounded by its sample.
"""

from collections.abc import Callable

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Fields, Flags, Floats, Ints, Singles
from driftrecall.models.jit.compiled import compiled_in_place, unchecked
from driftrecall.models.jit.transposing import as_columns
from driftrecall.models.jit.vectors import WIDTH
from driftrecall.models.recall.learners.boosting.bins import binned, find_bins
from driftrecall.models.recall.learners.boosting.examples import Examples
from driftrecall.models.recall.learners.boosting.growing import L2, Seedbed, grow, starts_of
from driftrecall.models.recall.learners.trees import NODE, NODES, SIZE, Forest

_REPLACED = 8  # Trees in each refit. They share the cost of drawing and scoring its sample.
_SAMPLE = 6144  # Examples, which give the nodes their scores.
_FOR_A_SHAPE = 2048  # Of those, drawn afresh for each tree. Finding splits is most of the work.
_DRAWN_EVENLY = 0.3  # The share of that draw which ignores how wrong the forest is.
_FOR_THE_BINS = 512
_RATE = 0.2  # Of a Newton step. Higher rates overfit the sample.
_LARGEST_STEP = 4.0  # Nats. Newton's method overshoots for a class that was thought impossible.

_LEAVES = np.array([(node, 0, np.inf, -np.inf) for node in range(NODES)], NODE)


def refit(forest: Forest, lane: int, examples: Examples, chosen: Ints, categorical: Flags) -> None:
    """`chosen` lists the examples to learn from, oldest first."""
    forest.unfitted[lane] = 0
    if not len(chosen):
        return
    random = np.random.default_rng([examples.tally["given"][0], forest.refits[lane]]).random
    sample = chosen[len(chosen) - 1 - _ages(len(chosen), random)]
    table = as_columns(examples.columns, sample)
    truth = examples.about["label"][sample].astype(np.int64)
    marked = (random(_FOR_THE_BINS) * len(sample)).astype(np.int64)
    bins = find_bins(table.take(marked, axis=1), categorical)
    codes = binned(table, bins)
    varied = np.flatnonzero(codes.min(axis=1) < codes.max(axis=1))
    codes, starts = as_columns(codes, varied), starts_of(bins, varied)

    _retire_oldest(forest, lane)
    totals, slopes, curvatures = np.zeros((3, forest.scores.shape[3], len(sample)), np.float32)
    leaves, spare = np.zeros(len(sample), np.uint8), np.zeros((2, len(sample)), np.float32)
    for tree, (nodes, scores) in enumerate(
        zip(forest.nodes[lane], forest.scores[lane], strict=True)
    ):
        is_new = tree >= SIZE - _REPLACED
        if is_new:
            _differentiate(totals, truth, slopes, curvatures, spare)
        if is_new and len(varied):
            drawn = _draw(slopes, curvatures, truth, random())
            grow(nodes, bins, Seedbed(codes, varied, starts, *drawn))
        unchecked(_descend)(nodes, table, leaves)
        if is_new:
            _set_scores(nodes, scores, leaves, slopes, curvatures, np.zeros_like(scores))
        _add_scores(np.ascontiguousarray(scores.T), leaves, totals)
    forest.refits[lane] += 1


def _ages(count: int, random: Callable[[int], Floats]) -> Ints:
    """Every one of the latest examples, and ever fewer of the older."""
    ranks = np.arange(min(count, _SAMPLE))
    skipped = (count - len(ranks)) * np.square(np.square((ranks + random(len(ranks))) / _SAMPLE))
    return np.asarray(ranks + skipped.astype(np.int64))


def _retire_oldest(forest: Forest, lane: int) -> None:
    """Single leaves that say nothing take their place, and that of all trees in a blank forest."""
    nodes, scores = forest.nodes[lane], forest.scores[lane]
    kept = SIZE - _REPLACED if forest.refits[lane] else 0
    nodes[:kept], scores[:kept] = nodes[SIZE - kept :], scores[SIZE - kept :]
    nodes[kept:], scores[kept:] = _LEAVES, 0


def _draw(
    slopes: Singles, curvatures: Singles, truth: Ints, start: float
) -> tuple[Ints, Singles, int]:
    """Examples drawn by how wrong the forest is, their summaries, and the classes in those."""
    if len(slopes) < WIDTH:
        # With two classes, one's slope is the other's turned round.
        classes = np.arange(1 if len(slopes) == 2 else len(slopes))
    else:
        left_to_learn = np.square(slopes[:, ::8]).cumsum(axis=1)[:, -1]
        classes = np.argsort(-left_to_learn, kind="stable")[: WIDTH - 1]
    drawn, summaries = np.empty(len(truth) + 1, np.int64), np.zeros((len(truth), WIDTH), np.float32)
    count = _summarise(slopes, curvatures, truth, classes, start, drawn, summaries)
    return drawn[:count], summaries, len(classes)


@compiled_in_place
def _summarise(
    slopes: Singles,
    curvatures: Singles,
    truth: Ints,
    classes: Ints,
    due: float,
    drawn: Ints,
    summaries: Singles,
) -> int:
    """Each drawn example also stands for those like it that were not."""
    errors, count = 1e-9, 0
    for example in range(len(truth)):
        errors += slopes[np.uint64(truth[example]), example]
    by_error = _FOR_A_SHAPE * (1 - _DRAWN_EVENLY) / errors
    evenly = _FOR_A_SHAPE * _DRAWN_EVENLY / len(truth)
    for example in range(len(truth)):
        drawn[np.uint64(count)] = example
        due += min(1.0, evenly + by_error * slopes[np.uint64(truth[example]), example])
        count = min(int(due), count + 1)
    for example in drawn[:count]:
        stands_for = np.float32(1 / min(1.0, evenly + by_error * slopes[truth[example], example]))
        for part in range(len(classes)):
            summaries[example, 0] += stands_for * curvatures[classes[part], example]
            summaries[example, part + 1] = stands_for * slopes[classes[part], example]
    return count


@compiled_in_place
def _differentiate(
    totals: Singles, truth: Ints, slopes: Singles, curvatures: Singles, spare: Singles
) -> None:
    """The log-likelihood's first and second derivatives, by [class, example]."""
    one, (classes, size), top, mass = np.float32(1), totals.shape, spare[0], spare[1]
    for example in range(size):
        top[example], mass[example] = totals[0, example], 0
    for label in range(classes):
        for example in range(size):
            top[example] = max(top[example], totals[label, example])
    for label in range(classes):
        for example in range(size):
            # (1 + x/64)^64 is near enough to exp(x), quicker, and the same on every machine.
            gap = max(totals[label, example] - top[example], np.float32(-16))
            power = one + gap * np.float32(1 / 64)
            for _ in range(6):
                power *= power
            slopes[label, example] = power
            mass[example] += power
    for label in range(classes):
        for example in range(size):
            probability = slopes[label, example] / mass[example]
            slopes[label, example] = np.float32(truth[example] == label) - probability
            curvatures[label, example] = probability * (one - probability)


@compiled_in_place
def _descend(nodes: Fields, table: Singles, leaves: Bytes) -> None:
    """Applies every test to all examples, which the processor does many at a time."""
    for example in range(len(leaves)):
        leaves[example] = 0
    for at in range(len(nodes)):
        values, low, high = table[nodes[at]["column"]], nodes[at]["low"], nodes[at]["high"]
        here, failed = np.uint8(at), np.uint8(nodes[at]["child"])
        passed = np.uint8(failed + 1)
        for example in range(len(leaves) if failed != here else 0):
            below = passed if (low <= values[example]) & (values[example] <= high) else failed
            leaves[example] = below if leaves[example] == here else leaves[example]


@compiled_in_place
def _set_scores(
    nodes: Fields,
    scores: Singles,
    leaves: Bytes,
    slopes: Singles,
    curvatures: Singles,
    weights: Singles,
) -> None:
    """Give every node a shrunken Newton step. `scores` and `weights` come as zeros."""
    for example in range(len(leaves)):
        for label in range(len(slopes)):
            scores[leaves[example], label] += slopes[label, example]
            weights[leaves[example], label] += curvatures[label, example]
    for at in range(len(nodes) - 1, -1, -1):
        child = nodes[at]["child"]
        for label in range(len(slopes) if child != at else 0):
            scores[at, label] = scores[child, label] + scores[child + 1, label]
            weights[at, label] = weights[child, label] + weights[child + 1, label]
    for at in range(len(nodes)):
        for label in range(len(slopes)):
            step = scores[at, label] / (weights[at, label] + np.float32(L2))
            scores[at, label] = _RATE * min(max(step, -_LARGEST_STEP), _LARGEST_STEP)


@compiled_in_place
def _add_scores(by_class: Singles, leaves: Bytes, totals: Singles) -> None:
    for label in range(len(totals)):
        scores, own = by_class[label], totals[label]
        for example in range(len(leaves)):
            own[example] += scores[leaves[example]]
