"""Win, SEA and AWE: the special cases of MDSM that store little more than what votes."""

import numpy as np

from driftrecall.models.jit.arrays import Floats
from driftrecall.models.papers.mae.ensemble import ChunkEnsemble, ChunkSettings, EnsembleSettings
from driftrecall.models.papers.mae.forgetting import at_once
from driftrecall.models.papers.mae.recall import Validation
from driftrecall.models.papers.mae.repository import KnowledgeRepository


class Win(ChunkEnsemble[ChunkSettings]):
    """The last chunk's classifier alone."""

    settings_type = ChunkSettings
    soft_votes = True

    def __init__(self, settings: ChunkSettings) -> None:
        super().__init__(settings, KnowledgeRepository(newest, at_once, k=1, m=1))


class Sea(ChunkEnsemble[EnsembleSettings]):
    """Street and Kim 2001. One more is stored than votes: the newest awaits the next chunk."""

    settings_type = EnsembleSettings

    def __init__(self, settings: EnsembleSettings) -> None:
        repository = KnowledgeRepository(by_quality, at_once, settings.k, settings.k + 1)
        super().__init__(settings, repository)


class Awe(ChunkEnsemble[EnsembleSettings]):
    """Wang, Fan, Yu and Han 2003."""

    settings_type = EnsembleSettings
    soft_votes = True

    def __init__(self, settings: EnsembleSettings) -> None:
        super().__init__(settings, KnowledgeRepository(by_error, at_once, settings.k, settings.k))


def newest(validation: Validation, k: int) -> dict[int, float]:
    return {len(validation.predicted) - 1: 1.0}


def by_quality(validation: Validation, k: int) -> dict[int, float]:
    """Equal votes. Once the ensemble is full, only those tested on unseen records compete."""
    quality = sea_quality(validation)
    eligible = quality if len(quality) <= k else quality[:-1]
    return dict.fromkeys(np.argsort(-eligible, kind="stable")[:k].tolist(), 1.0)


def sea_quality(validation: Validation) -> Floats:
    """Rewards being right, and punishes being wrong, most where the ensemble's vote was close."""
    truth, predicted, _, voted = validation
    each, voters = np.arange(len(truth)), predicted[voted]
    votes = np.zeros((len(truth), max(predicted.max(), truth.max(), 1) + 1), np.int64)
    for labels in voters:
        votes[each, labels] += 1
    second, first = np.sort(votes, axis=1)[:, -2:].T
    for_truth = votes[each, truth]
    if_right = first - np.where(votes.argmax(axis=1) == truth, second, for_truth)
    if_wrong = np.abs(for_truth - votes[each, predicted])
    all_votes = max(len(voters), 1)
    quality = np.where(validation.correct, all_votes - if_right, if_wrong - all_votes)
    return np.asarray(quality.sum(axis=1) / all_votes)


def by_error(validation: Validation, k: int) -> dict[int, float]:
    """A weight is MSE_r - MSE_i: how much better than chance a classifier is on the chunk."""
    shares = np.bincount(validation.truth) / len(validation.truth)
    by_chance = (shares * (1 - shares) ** 2).sum()
    weights = by_chance - ((1 - validation.belief) ** 2).mean(axis=1)
    best = np.argsort(-weights, kind="stable")[:k].tolist()
    return {at: max(float(weights[at]), 0.0) for at in best}
