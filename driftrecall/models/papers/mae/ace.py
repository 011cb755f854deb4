"""ACE (Nishida, Yamauchi and Omori 2005), capped at k batch classifiers as in MAE's section 5.2.

An online Naive Bayes votes beside the batch classifiers, each weighted by its latest accuracy.
A chunk ends early when the best batch classifier's accuracy leaves its confidence interval.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from driftrecall.models.jit.arrays import Bytes, Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mae.chunk import records_of
from driftrecall.models.papers.mae.ensemble import ChunkEnsemble, EnsembleSettings
from driftrecall.models.papers.mae.forgetting import at_once
from driftrecall.models.papers.mae.recall import Validation
from driftrecall.models.papers.mae.repository import KnowledgeRepository, Recollection
from driftrecall.models.papers.naive_bayes.bank import Bank
from driftrecall.models.papers.naive_bayes.model import (
    Models,
    classify,
    clear,
    features_of,
    learn,
    normalise,
)
from driftrecall.models.steps import LEARN, NONE, PREDICT, Answers, Steps
from driftrecall.models.strategy import Event, State

SHORT_TERM = 30  # The labels over which accuracy is taken.
_Z = NormalDist().inv_cdf(1 - 0.01 / 2)
_SHARPNESS = 3.0  # The paper's mu.
_ONLINE = NONE  # In place of a concept's id.
_CAUSES = (None, "chunk", "error")
_OPEN, _FULL, _DRIFT = range(3)


class Panel(NamedTuple):
    """The online learner, and then each batch classifier."""

    id: Ints
    hits: Bytes  # [member, label]: two short terms, the latest label first.
    tested: Ints  # The labels since it was built or reset.
    label: Ints  # [member, step]
    probabilities: Floats  # [member, step, class]


class Ace(ChunkEnsemble[EnsembleSettings]):
    settings_type = EnsembleSettings

    def __init__(self, settings: EnsembleSettings) -> None:
        super().__init__(settings, KnowledgeRepository(by_latest, at_once, settings.k, settings.k))
        self._online = Bank(1)
        self._scores = {_ONLINE: (bytes(2 * SHORT_TERM), 0)}  # Each one's `hits` and `tested`.

    def _advance(self, steps: Steps, first: int, answers: Answers) -> tuple[int, str | None]:
        records = records_of(steps, np.arange(first, len(steps.action)))
        ids = [_ONLINE, *(member.id for member in self._ensemble)]
        panel = Panel(
            np.array(ids),
            np.array([np.frombuffer(self._scores[id][0], np.uint8) for id in ids]),
            np.array([self._scores[id][1] for id in ids]),
            np.zeros((len(ids), len(steps.action)), np.int64),
            np.zeros((len(ids), len(steps.action), self._classes)),
        )
        for at, member in enumerate(self._ensemble, 1):
            verdicts = member.component.predict(records, self._classes)
            panel.label[at, first:], panel.probabilities[at, first:] = verdicts
        online = self._online.admit(steps)
        stop, end = _run(online, 0, panel, self.settings.chunk, steps, first, answers)
        self._scores = {
            id: (panel.hits[at].tobytes(), int(panel.tested[at])) for at, id in enumerate(ids)
        }
        return stop, _CAUSES[end]

    def _adopt(self, reply: Recollection, step: int, cause: str, events: list[Event]) -> None:
        if cause == _CAUSES[_DRIFT]:
            events.append(Event(step, "drift", previous=self._ensemble[0].id, cause=cause))
        super()._adopt(reply, step, cause, events)
        # The new classifier learnt what the online one did, so it starts from that one's record.
        inherited = self._scores[_ONLINE][0], 0
        self._scores = {
            _ONLINE: (bytes(2 * SHORT_TERM), 0),
            **{member.id: self._scores.get(member.id, inherited) for member in self._ensemble},
        }
        clear(self._online.models, 0)

    def resize(self, slots: int, classes: int) -> None:
        super().resize(slots, classes)
        self._online.resize(slots, classes)

    def keep_features(self, kept: Ints) -> None:
        super().keep_features(kept)
        self._online.keep_features(kept)

    def state(self) -> State:
        scores = [[id, *score] for id, score in self._scores.items()]
        return super().state() | {"online": self._online.state(), "scores": scores}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._online.restore(state["online"])
        self._scores = {id: (hits, tested) for id, hits, tested in state["scores"]}

    def trained_records(self, labelled: int) -> int:
        return labelled


def by_latest(validation: Validation, k: int) -> dict[int, float]:
    """The newest, and those that did best on the last short term."""
    hits = validation.correct[:-1, -SHORT_TERM:].sum(axis=1)
    return dict.fromkeys([len(hits), *np.argsort(-hits, kind="stable")[: k - 1].tolist()], 1.0)


@compiled
def confidence_interval(accuracy: float) -> tuple[float, float]:
    """Wilson's, at 99%, for an accuracy over one short term."""
    z2 = _Z * _Z / SHORT_TERM
    spread = _Z * math.sqrt((accuracy * (1 - accuracy) + z2 / 4) / SHORT_TERM)
    return (accuracy + z2 / 2 - spread) / (1 + z2), (accuracy + z2 / 2 + spread) / (1 + z2)


@compiled
def _run(
    online: Models, model: int, panel: Panel, chunk: int, steps: Steps, first: int, answers: Answers
) -> tuple[int, int]:
    for step in range(first, len(steps.action)):
        features, row = features_of(steps, step), steps.row[step]
        panel.label[0, step] = classify(online, model, features, panel.probabilities[0, step])
        if steps.action[step] == PREDICT:
            answers.concept[row] = _vote(panel, step, answers.probabilities[row])
            answers.label[row] = normalise(answers.probabilities[row])
        elif steps.action[step] == LEARN:
            learn(online, model, features, steps.label[step], 1.0)
            if _drifted(panel, step, steps.label[step]):
                return step + 1, _DRIFT
            if panel.tested[0] >= chunk:
                return step + 1, _FULL
    return len(steps.action), _OPEN


@compiled
def _vote(panel: Panel, step: int, votes: Floats) -> int:
    """Returns the heaviest batch classifier."""
    heaviest, most = NONE, 0.0
    for member in range(len(panel.id)):
        labels = SHORT_TERM if member else min(max(panel.tested[0], 1), SHORT_TERM)
        # The thousandth keeps a faultless member's weight finite.
        weight = (1.001 - _count(panel.hits[member, :SHORT_TERM]) / labels) ** -_SHARPNESS
        for label in range(panel.probabilities.shape[2]):
            votes[label] += weight * panel.probabilities[member, step, label]
        if member and weight > most:
            heaviest, most = panel.id[member], weight
    return heaviest


@compiled
def _drifted(panel: Panel, step: int, truth: int) -> bool:
    """Score a label, and compare the best batch classifier's short term with its one before."""
    best, most = 0, -1
    for member in range(len(panel.id)):
        hits = panel.hits[member]
        for age in range(len(hits) - 1, 0, -1):
            hits[age] = hits[age - 1]
        hits[0] = panel.label[member, step] == truth
        panel.tested[member] += 1
        if member and _count(hits) > most:
            best, most = member, _count(hits)
    if not best or panel.tested[0] < SHORT_TERM or panel.tested[best] < 2 * SHORT_TERM:
        return False
    latest = _count(panel.hits[best, :SHORT_TERM])
    low, high = confidence_interval((most - latest) / SHORT_TERM)
    return not low - 1e-9 <= latest / SHORT_TERM <= high + 1e-9


@compiled
def _count(hits: Bytes) -> int:
    total = 0
    for at in range(len(hits)):
        total += int(hits[at])
    return total
