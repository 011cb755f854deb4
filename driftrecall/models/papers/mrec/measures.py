"""How stored models are judged on the warning window (sections IV-D.3 and IV-D.4)."""

import numpy as np

from driftrecall.models.jit.arrays import Floats, Ints
from driftrecall.models.jit.compiled import compiled
from driftrecall.models.papers.mrec.examples import Examples, example_features
from driftrecall.models.papers.naive_bayes.bank import Bank, Estimators
from driftrecall.models.papers.naive_bayes.model import Models, classify


def conceptual_equivalence(
    first: Estimators, second: Estimators, window: Examples, workspace: Bank
) -> float:
    """Equations 2 and 3: agreement from -1 to 1, using only the features that both models have."""
    one, other = (
        _posteriors(model.only(np.isin(model.slots, rival.slots)), window, workspace).argmax(axis=1)
        for model, rival in ((first, second), (second, first))
    )
    return float(np.where(one == other, 1, -1).mean())


def mean_square_error(model: Estimators, window: Examples, workspace: Bank) -> float:
    of_true_class = _posteriors(model, window, workspace)[range(len(window.label)), window.label]
    return float(((1 - of_true_class) ** 2).mean())


def random_error(labels: Ints) -> float:
    """MSE_r: the error of a classifier that knows only how common each class is."""
    shares = np.bincount(labels) / len(labels)
    return float((shares * (1 - shares) ** 2).sum())


def ensemble_weights(
    errors: Floats, random: float, by_context: Floats, context_weight: float, acceptance: float
) -> Floats:
    """Equation 4, normalised over the models accepted. The others have no weight."""
    accepted = errors <= acceptance * random
    weights = accepted * ((1 - context_weight) * (random - errors) + context_weight * by_context)
    if not weights.any():
        weights = accepted.astype(np.float64)
    return weights / (weights.sum() or 1)


def _posteriors(model: Estimators, window: Examples, workspace: Bank) -> Floats:
    workspace.install(0, model)
    probabilities = np.empty((len(window.label), workspace.models.classes.shape[1]))
    _classify_each(workspace.models, 0, window, probabilities)
    return probabilities


@compiled
def _classify_each(models: Models, model: int, window: Examples, probabilities: Floats) -> None:
    for example in range(len(window.label)):
        classify(models, model, example_features(window, example), probabilities[example])
