import pytest

from driftrecall.models.messages import Record
from driftrecall.models.persistence import snapshot
from driftrecall.models.stream import Stream
from tests.streams import accuracy, mixed_records

RECORDS = list(mixed_records(1_200, period=600))


def trained(strategy, records, **settings):
    stream = Stream("s", strategy, settings)
    return stream, stream.process(records)


def answer(stream):
    return stream.peek(Record(text=RECORDS[0].text, features=RECORDS[0].features)).probabilities


@pytest.mark.parametrize("stop", [99, 100, 101, 450, 700])
def test_window_is_naive_bayes_on_the_latest_records(stop):
    window, _ = trained("window", RECORDS[:stop], window=100)
    fresh, _ = trained("nb", RECORDS[max(stop - 100, 0) : stop])
    assert answer(window) == pytest.approx(answer(fresh), rel=1e-6, abs=0)


def test_ddm_takes_over_with_what_it_learnt_since_the_warning():
    stream, outputs = trained("ddm", RECORDS[300:])
    warning, drift = outputs.events[-2:]
    assert (warning.kind, drift.kind) == ("warning", "drift")
    assert 300 <= warning.record < drift.record < 330
    fresh, _ = trained("nb", RECORDS[300 + warning.record :])
    assert answer(stream) == pytest.approx(answer(fresh), rel=1e-9, abs=0)


def test_dwm_on_a_worked_example():
    stream, weights = Stream("s", "dwm", {"period": 2, "gamma": 0.3, "max_experts": 3}), []
    for labels in ("aa", "ab", "bb", "bb"):
        stream.process([Record(features={}, label=label) for label in labels])
        weights.append(snapshot.load(stream.dump())["runner"]["strategy"]["weights"].tolist())
    # The first expert says "a" until it has seen more of "b", and the second always says "b".
    assert weights == [[1, 0, 0], [1, 1, 0], [0.5, 1, 0], [0.5, 1, 0]]
    stream.process([Record(features={}, label=label) for label in "ba"])
    assert stream.peek(Record(features={})).probabilities == {"a": 0.4, "b": 0.6}


@pytest.mark.parametrize("strategy", ["window", "ddm", "dwm", "ozaboost"])
def test_it_recovers_from_a_drift_that_plain_naive_bayes_does_not(strategy):
    def late_accuracy(name):
        return accuracy(trained(name, RECORDS)[1].predictions[-200:], RECORDS[-200:])

    assert late_accuracy(strategy) > 0.9 > late_accuracy("nb")


def test_ozaboost_follows_from_its_seed():
    first, again, other = (trained("ozaboost", RECORDS, seed=seed)[1] for seed in (1, 1, 2))
    assert first == again != other
