"""Holds Naive Bayes models side by side, as their feature space grows and is evicted from."""

from typing import NamedTuple, Self

import numpy as np

from driftrecall.models.jit.arrays import Fields, Flags, Floats, Ints, resized
from driftrecall.models.papers.naive_bayes.absence import TALLY
from driftrecall.models.papers.naive_bayes.gaussian import MOMENTS
from driftrecall.models.papers.naive_bayes.model import BINARY, CLASS, Models, clear, fill
from driftrecall.models.steps import CATEGORY, NONE, NUMBER, Steps
from driftrecall.models.strategy import State


class Estimators(NamedTuple):
    """One model with only the features that it knows: MReC-DFS's conceptual vector."""

    records: Floats  # [class]
    slots: Ints  # In rising order.
    counts: Floats  # [one of `slots`, class]
    numbers: Ints  # Those of `slots` that are numeric.
    moments: Fields  # [one of `numbers`, class]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def only(self, chosen: Flags) -> Self:
        """Without the features whose place in `slots` is not chosen."""
        numeric = chosen[np.searchsorted(self.slots, self.numbers)]
        return self._replace(
            slots=self.slots[chosen],
            counts=self.counts[chosen],
            numbers=self.numbers[numeric],
            moments=self.moments[numeric],
        )

    def after_eviction(self, kept: Ints) -> Self:
        left = self.only(np.isin(self.slots, kept))
        return left._replace(
            slots=renumbered(left.slots, kept), numbers=renumbered(left.numbers, kept)
        )


def renumbered(slots: Ints, kept: Ints) -> Ints:
    """Where each slot is after `Strategy.keep_features(kept)`, or NONE."""
    return np.where(np.isin(slots, kept), np.searchsorted(kept, slots), NONE)


class Bank:
    """Mirrors a strategy's `resize`, `keep_features`, `state` and `restore`.

    Call `admit` with each run of steps, and then give `models` to the compiled functions. Read
    `models` anew after any call but `extract` and `state`: it may have been replaced.
    """

    def __init__(self, size: int) -> None:
        self._keys: list[int] = []  # Each slot's field as `Steps` has it, and zero if binary.
        self._fields = {0: BINARY}
        self.models = _empty(size, slots=0, classes=0, fields=1)

    def __len__(self) -> int:
        return len(self.models.classes)

    def admit(self, steps: Steps) -> Models:
        """Note the kind and the field of each slot that is new with these steps."""
        known, used = len(self._keys), int(steps.slot.max(initial=NONE)) + 1
        if used > known:
            kind = self.models.kind[known:used] = steps.kind[known:used]
            own_field = (kind == CATEGORY) | (kind == NUMBER)
            self._add_slots((steps.field[known:used] * own_field).tolist())
        return self.models

    def extract(self, model: int) -> Estimators:
        models = self.models
        slots = np.flatnonzero(models.counts[model, : len(self._keys)].any(axis=1))
        numbers = slots[models.kind[slots] == NUMBER]
        return Estimators(
            models.classes["records"][model].copy(),
            slots,
            models.counts[model, slots],
            numbers,
            models.moments[model, models.field[numbers]],
        )

    def install(self, model: int, estimators: Estimators) -> None:
        """Replace a model. The estimators may date from when there were fewer classes."""
        clear(self.models, model)
        self._fill(model, estimators)

    def blank(self, size: int) -> "Bank":
        """A bank of empty models over the same features and classes."""
        other = Bank(0)
        other._keys, other._fields = self._keys.copy(), self._fields.copy()
        _, slots, classes = self.models.counts.shape
        empty = _empty(size, slots, classes, len(self._fields))
        other.models = empty._replace(kind=self.models.kind.copy(), field=self.models.field.copy())
        return other

    def set_size(self, size: int) -> None:
        """Add empty models at the end, or drop the last ones."""
        if size != len(self):
            held = self.state()
            models = held["models"][:size]
            self.restore(held | {"size": size, "models": models})

    def resize(self, slots: int, classes: int) -> None:
        self.restore(self.state() | {"slots": slots, "classes": classes})

    def keep_features(self, kept: Ints) -> None:
        held = self.state()
        held["kind"], held["keys"] = held["kind"][kept], held["keys"][kept]
        held["models"] = [
            Estimators(**model).after_eviction(kept)._asdict() for model in held["models"]
        ]
        self.restore(held)

    def state(self) -> State:
        size, slots, classes = self.models.counts.shape
        return {
            "size": size,
            "slots": slots,
            "classes": classes,
            "kind": self.models.kind[: len(self._keys)],
            "keys": np.array(self._keys, np.uint64),
            "models": [self.extract(model)._asdict() for model in range(size)],
        }

    def restore(self, state: State) -> None:
        self._keys, self._fields = [], {0: BINARY}
        self.models = _empty(state["size"], state["slots"], state["classes"], fields=1)
        self.models.kind[: len(state["kind"])] = state["kind"]
        self._add_slots(state["keys"].tolist())
        for model, estimators in enumerate(state["models"]):
            self._fill(model, Estimators(**estimators))

    def _fill(self, model: int, estimators: Estimators) -> None:
        models = self.models
        fill(models, model, estimators.records, estimators.slots, estimators.counts)
        fields = models.field[estimators.numbers]
        models.moments[model, fields, : len(estimators.records)] = estimators.moments

    def _add_slots(self, keys: list[int]) -> None:
        models, fields, known = self.models, self._fields, len(self._keys)
        self._keys += keys
        models.field[known : len(self._keys)] = [fields.setdefault(k, len(fields)) for k in keys]
        if len(fields) > models.values.shape[1]:
            self.models = models._replace(
                moments=resized(models.moments, len(self), len(fields)),
                values=resized(models.values, len(self), len(fields)),
            )


def _empty(size: int, slots: int, classes: int, fields: int) -> Models:
    return Models(
        kind=np.zeros(slots, np.uint8),
        field=np.zeros(slots, np.int64),
        classes=np.zeros((size, classes), CLASS),
        counts=np.zeros((size, slots, classes)),
        moments=np.zeros((size, fields, classes), MOMENTS),
        values=np.zeros((size, fields), np.int64),
        # Few are ever written, and untouched pages cost no memory.
        tallies=np.empty((size, classes, slots), TALLY),
    )
