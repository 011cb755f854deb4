"""Naive Bayes as a batch learner. Components are stored compactly and take turns in one bank."""

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.chunk import Records, Renumbering
from driftrecall.models.papers.naive_bayes.bank import Bank, Estimators
from driftrecall.models.papers.naive_bayes.model import Features, Models, classify, clear, learn
from driftrecall.models.steps import Steps
from driftrecall.models.strategy import State


class BayesComponent:
    def __init__(self, bank: Bank, estimators: Estimators) -> None:
        self._bank, self._estimators = bank, estimators

    @property
    def nbytes(self) -> int:
        return self._estimators.nbytes

    def predict(self, records: Records, classes: int) -> tuple[Ints, Floats]:
        self._bank.install(0, self._estimators)
        verdicts = _classify_all(self._bank.models, 0, records, classes)
        clear(self._bank.models, 0)
        return verdicts

    def keep_features(self, renumber: Renumbering) -> None:
        self._estimators = self._estimators.after_eviction(renumber.kept)

    def top_features(self) -> list[tuple[int, int, float]]:
        """By how much more often a class has the feature than the chunk does, as a share of it."""
        records, slots, counts, *_ = self._estimators
        surplus = (counts - np.outer(counts.sum(axis=1), records / records.sum())) / records.sum()
        favoured, score = surplus.argmax(axis=1), surplus.max(axis=1)
        order = np.argsort(-score, kind="stable")
        return [
            (int(slots[at]), int(favoured[at]), float(score[at]))
            for at in order[score[order] > 1e-9]
        ]

    def state(self) -> State:
        return self._estimators._asdict()


class BayesLearner:
    def __init__(self) -> None:
        self._bank = Bank(1)

    def learn(self, chunk: Records, classes: int) -> BayesComponent:
        _learn_all(self._bank.models, 0, chunk)
        component = BayesComponent(self._bank, self._bank.extract(0))
        clear(self._bank.models, 0)
        return component

    def component(self, state: State) -> BayesComponent:
        return BayesComponent(self._bank, Estimators(**state))

    def admit(self, steps: Steps) -> None:
        self._bank.admit(steps)

    def resize(self, slots: int, classes: int) -> None:
        self._bank.resize(slots, classes)

    def keep_features(self, kept: Ints) -> None:
        self._bank.keep_features(kept)

    def state(self) -> State:
        return self._bank.state()

    def restore(self, state: State) -> None:
        self._bank.restore(state)


@compiled
def _learn_all(models: Models, model: int, chunk: Records) -> None:
    for record in range(len(chunk.start)):
        learn(models, model, _features(chunk, record), chunk.label[record], 1.0)


@compiled
def _classify_all(
    models: Models, model: int, records: Records, classes: int
) -> tuple[Ints, Floats]:
    count = len(records.start)
    labels, probabilities = np.empty(count, np.int64), np.zeros((count, classes))
    for record in range(count):
        labels[record] = classify(models, model, _features(records, record), probabilities[record])
    return labels, probabilities


@compiled
def _features(records: Records, record: int) -> Features:
    start, stop = records.start[record], records.stop[record]
    return Features(records.slot[start:stop], records.value[start:stop])
