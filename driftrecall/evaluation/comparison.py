"""Several strategies on one data set, each tested against the first as in MReC-DFS, section V."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import stats

from driftrecall.evaluation.evaluate import evaluate
from driftrecall.evaluation.schedule import Schedule
from driftrecall.evaluation.scoring import window_means
from driftrecall.evaluation.trial import Batches, Result, Trial
from driftrecall.models.registry import create_strategy

TEST_WINDOW = 50


class Contender(Result, kw_only=True):
    strategy: str
    difference: float | None = None  # Its accuracy less the first's.
    p_value: float | None = None


def compare(
    dataset: Batches,
    schedule: Schedule,
    entries: Mapping[str, tuple[str, Mapping[str, object]]],
    positive: str | None = None,
) -> Iterator[Contender]:
    """`entries` are strategies with their settings, by the name to show."""
    for strategy, settings in entries.values():
        create_strategy(strategy, settings)  # A slip in the last is found before the first runs.
    first = None
    for name, (strategy, settings) in entries.items():
        trial = Trial(dataset, schedule, positive=positive)
        result = evaluate(trial, strategy, settings, costs=True).result
        contender = Contender(**msgspec.structs.asdict(result), strategy=name)
        own = trial.outcomes()
        if first is None:
            first = own
        else:
            # Default labels decide which records are scored, and the two may differ in them.
            hits = own.hits[np.isin(own.position, first.position)]
            rival = first.hits[np.isin(first.position, own.position)]
            if len(hits):
                contender.difference = float(hits.mean() - rival.mean())
                contender.p_value = paired_t_test(hits, rival)
        yield contender


def paired_t_test(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> float | None:
    """The two-sided p-value for equal accuracy over windows of 50, if there are two or more."""
    gaps = window_means(one, TEST_WINDOW) - window_means(other, TEST_WINDOW)
    if len(gaps) < 2:
        return None
    if np.allclose(gaps, gaps[0]):
        return 0.0 if gaps[0] else 1.0
    return float(stats.ttest_1samp(gaps, 0).pvalue)
