"""What the absent words say of a class, without a pass over the vocabulary.

A word found in k of a class's n records is absent with probability (n - k + 1) / (n + 2), which
every record of the class changes. But words with equal k are interchangeable, so it is enough to
tally how many words have each k. A few hundred tallies stand for tens of thousands of words.
"""

import math

import numpy as np

from driftrecall.models.jit.arrays import Fields
from driftrecall.models.jit.compiled import compiled

# Kept in falling order of count, so that a sum over them does not depend on their history.
TALLY = np.dtype([("count", np.float64), ("words", np.int64)])


@compiled
def move_word(tallies: Fields, used: int, old: float, new: float) -> int:
    """Note that a word's count has changed. Zero has no tally. Returns the tallies in use."""
    for count, change in ((old, -1), (new, 1)):
        if count == 0:
            continue
        at, stop = 0, used
        while at < stop:
            middle = (at + stop) // 2
            if tallies[middle]["count"] > count:
                at = middle + 1
            else:
                stop = middle
        if at == used or tallies[at]["count"] != count:
            for later in range(used, at, -1):
                tallies[later] = tallies[later - 1]
            tallies[at]["count"], tallies[at]["words"] = count, 0
            used += 1
        tallies[at]["words"] += change
        if tallies[at]["words"] == 0:
            used -= 1
            for later in range(at, used):
                tallies[later] = tallies[later + 1]
    return used


@compiled
def log_absence(tallies: Fields, used: int, records: float) -> float:
    """log P(no word | class), less what it would be if the class had never held a word."""
    total = 0.0
    for at in range(used):
        total += tallies[at]["words"] * math.log(1 - tallies[at]["count"] / (records + 1))
    return total
