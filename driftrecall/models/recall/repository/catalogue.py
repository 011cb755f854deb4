"""What the learner knows of the repository without asking it."""

from typing import Any

from driftrecall.models.jit.arrays import Fields, one_line
from driftrecall.models.jit.compiled import small_part

Catalogue = Any  # The one line of `empty_catalogue`.

# Context may change with every record, so its questions to the repository are rationed.
_RECORDS_PER_QUESTION = 64
_QUESTIONS_IN_A_BURST = 8


def empty_catalogue() -> Fields:
    return one_line(
        next_id=0,
        stored=0,  # How many concepts the repository holds.
        ask_from=0,  # The first record at which a change of context may be put to it.
    )


def new_id(catalogue: Catalogue) -> int:
    catalogue["next_id"] += 1
    return int(catalogue["next_id"] - 1)


def count_stored(catalogue: Catalogue, change: int) -> None:
    catalogue["stored"] += change


@small_part
def may_ask(catalogue: Catalogue, clock: int) -> bool:
    return bool(catalogue["stored"] > 0 and clock >= catalogue["ask_from"])


def spend_question(catalogue: Catalogue, clock: int) -> None:
    earliest = clock - _QUESTIONS_IN_A_BURST * _RECORDS_PER_QUESTION
    catalogue["ask_from"] = max(catalogue["ask_from"], earliest) + _RECORDS_PER_QUESTION
