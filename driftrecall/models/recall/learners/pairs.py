"""Naive Bayes's counts and the linear model's weights, for all but a stream's first classes.

Of many classes, a feature meets few. So a row keeps only the pairs that it has met, in a chain of
chunks. All lanes draw their chunks from one pool. Nothing that is read from a chain depends on
where its chunks lie, and `pair_lists` leaves that behind.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Fields, Ints, resized
from driftrecall.models.jit.compiled import part_of_loop, small_part
from driftrecall.models.jit.on_demand import part_on_demand
from driftrecall.models.recall.inputs.encoding import Inputs
from driftrecall.models.recall.learners.sizes import Sizes

DENSE = 16  # The first classes have a column in every row, which is quicker while they are few.
CHUNK = 8  # Pairs.
END = 0  # In place of a chunk. The one of that number stays empty.
EMPTY = 0  # In place of a pair's class. Its count and weight are zero, so readers need not look.

PAIR = np.dtype([("label", "u2"), ("count", "u4"), ("weight", "f4")])


class Pairs(NamedTuple):
    newest: NDArray[np.uint32]  # [lane, row]: the only chunk of its chain that may have room.
    older: NDArray[np.uint32]  # [chunk]: the next in its chain.
    chunks: Fields  # [chunk, pair]
    spare: NDArray[np.uint32]  # A stack of empty chunks.
    spares: Ints  # One value: its height.


# Nothing writes to it, so all streams with few classes share it.
NO_PAIRS = Pairs(
    np.zeros((0, 0), np.uint32),
    np.zeros(1, np.uint32),
    np.zeros((1, CHUNK), PAIR),
    np.zeros(0, np.uint32),
    np.zeros(1, np.int64),
)


def pairs_with_sizes(pairs: Pairs, sizes: Sizes) -> Pairs:
    if sizes.classes <= DENSE:
        return pairs
    newest = resized(pairs.newest, sizes.lanes, sizes.rows)
    return pairs._replace(newest=newest, spares=pairs.spares.copy())


def pairs_with_spares(pairs: Pairs, needed: int) -> Pairs:
    if has_spares(pairs, needed):
        return pairs
    size, spares = len(pairs.older), int(pairs.spares[0])
    more = needed - spares + size // 2
    spare = resized(pairs.spare, size + more)
    spare[spares : spares + more] = np.arange(size, size + more)[::-1]
    older, chunks = resized(pairs.older, size + more), resized(pairs.chunks, size + more)
    return Pairs(pairs.newest, older, chunks, spare, pairs.spares + more)


@small_part
def has_pairs(pairs: Pairs) -> bool:
    return len(pairs.newest) > 0


@small_part
def has_spares(pairs: Pairs, needed: int) -> bool:
    return bool(not has_pairs(pairs) or pairs.spares[0] >= needed)


@part_of_loop
def find_pair(pairs: Pairs, lane: int, row: int, label: int) -> tuple[int, int]:
    """Its chunk, which is END if the row has not met the class, and its place in that."""
    chunk, older, chunks = pairs.newest[lane, row], pairs.older, pairs.chunks
    while chunk != END:
        for place in range(CHUNK):
            if chunks[chunk, place]["label"] == label:
                return int(np.int64(chunk)), place
        chunk = older[chunk]
    return END, 0


@part_of_loop
def meet(pairs: Pairs, lane: int, row: int, label: int) -> tuple[int, int]:
    """`find_pair`, which makes the pair if need be. There must be a spare chunk."""
    chunk, place = find_pair(pairs, lane, row, label)
    if chunk != END:
        return chunk, place
    chunk = int(np.int64(pairs.newest[lane, row]))
    if chunk == END or pairs.chunks[chunk, CHUNK - 1]["label"] != EMPTY:
        pairs.spares[0] -= 1
        chunk = int(np.int64(pairs.spare[pairs.spares[0]]))
        pairs.older[chunk], pairs.newest[lane, row] = pairs.newest[lane, row], chunk
    while pairs.chunks[chunk, place]["label"] != EMPTY:
        place += 1
    pairs.chunks[chunk, place]["label"] = label
    return chunk, place


@part_of_loop
def count_of(pairs: Pairs, lane: int, row: int) -> int:
    """Of all the row's pairs together."""
    total, chunk = 0, pairs.newest[lane, row]
    while chunk != END:
        for place in range(CHUNK):
            total += int(pairs.chunks[chunk, place]["count"])
        chunk = pairs.older[chunk]
    return total


@part_on_demand
def erase_pairs(pairs: Pairs, lane: int, inputs: Inputs, line: int) -> None:
    """Of one record's rows, and only if the stream `has_pairs`."""
    for at in range(inputs.sections[line]["context"]):
        row = inputs.row[line, at]
        chunk, pairs.newest[lane, row] = pairs.newest[lane, row], END
        while chunk != END:
            for place in range(CHUNK):
                pair = pairs.chunks[chunk, place]
                pair["label"], pair["count"], pair["weight"] = EMPTY, 0, 0
            pairs.spare[pairs.spares[0]] = chunk
            pairs.spares[0] += 1
            chunk = pairs.older[chunk]
