"""The papers' Naive Bayes, against scikit-learn and on values that break other learners."""

import math

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

from driftrecall.models.messages import Record
from driftrecall.models.stream import Stream

RNG = np.random.default_rng(0)
LABELS = np.concatenate([np.arange(3), RNG.integers(3, size=297)])
TRAINED = 250


def probabilities(records, strategy="nb", **settings):
    """For the records after the first TRAINED, which are learnt."""
    stream = Stream("s", strategy, settings)
    stream.process(
        [Record(**r, label=int(y)) for r, y in zip(records[:TRAINED], LABELS, strict=False)]
    )
    return np.array(
        [list(stream.peek(Record(**r)).probabilities.values()) for r in records[TRAINED:]]
    )


def texts(present):
    return [{"text": " ".join(f"w{word}" for word in np.flatnonzero(row))} for row in present]


def fields(table, convert):
    return [{"features": {f"f{n}": convert(v) for n, v in enumerate(row)}} for row in table]


def trained_on_numbers(pairs):
    stream = Stream("s", "nb")
    stream.process([Record(features={"x": float(x)}, label=label) for x, label in pairs])
    return lambda x: stream.peek(Record(features={"x": float(x)})).label


def test_words_agree_with_scikit_learn_on_the_words_learnt():
    present = RNG.random((300, 200)) < (RNG.random((3, 200)) ** 0.2 * RNG.random(200) ** 4)[LABELS]
    known = present[:TRAINED].any(axis=0)
    assert not known.all()
    peer = BernoulliNB().fit(present[:TRAINED, known], LABELS[:TRAINED])
    expected = peer.predict_proba(present[TRAINED:, known])
    np.testing.assert_allclose(probabilities(texts(present)), expected, rtol=1e-9)


def test_categories_agree_with_scikit_learn():
    table = (RNG.integers(3, size=(300, 4)) + LABELS[:, None] * [0, 1, 1, 2]) % [3, 4, 5, 6]
    expected = CategoricalNB().fit(table[:TRAINED], LABELS[:TRAINED]).predict_proba(table[TRAINED:])
    np.testing.assert_allclose(probabilities(fields(table, str)), expected, rtol=1e-9)


def test_numbers_agree_with_scikit_learn_given_the_sample_variance():
    table = RNG.normal(LABELS[:, None] * [0, 1, 300], [1, 2, 500]) + [0, 1e6, 0]  # noqa: RUF005
    peer = GaussianNB(var_smoothing=0).fit(table[:TRAINED], LABELS[:TRAINED])
    peer.var_ *= (peer.class_count_ / (peer.class_count_ - 1))[:, None]
    expected = peer.predict_proba(table[TRAINED:])
    np.testing.assert_allclose(probabilities(fields(table, float)), expected, rtol=1e-6)


def test_a_worked_example_with_an_absent_word_and_a_missing_category():
    stream = Stream("s", "nb")
    stream.process(
        [
            Record(text="goal", features={"desk": "sport"}, label="a"),
            Record(text="goal bank", label="a"),
            Record(text="bank", features={"desk": "money"}, label="b"),
        ]
    )
    question = Record(text="goal unheard", features={"desk": "sport"})
    # The prior, "goal" present, "bank" absent, and the desk among the records that had one.
    a, b = 2 / 3 * 3 / 4 * 2 / 4 * 2 / 3, 1 / 3 * 1 / 3 * 1 / 3 * 1 / 3
    prediction = stream.peek(question, explain=5)
    assert prediction.probabilities["a"] == pytest.approx(a / (a + b))
    assert [(each.feature, each.weight) for each in prediction.explanation] == [
        ("text:goal", pytest.approx(math.log(3 / (1 / 2)))),
        ("desk=sport", pytest.approx(math.log(2))),
    ]


def test_a_class_whose_values_never_vary_is_still_predicted():
    predict = trained_on_numbers([(0, "idle")] * 3 + [(5, "run"), (6, "run"), (7, "run")])
    assert [predict(0), predict(6)] == ["idle", "run"]


@pytest.mark.parametrize("wild", [1e300, -1e300, 400_000])
@pytest.mark.parametrize("places", [[0], [1], [3], [100], [0, 60, 120]])
def test_wild_values_leave_a_feature_useful(wild, places):
    pairs = [(4000 + 30 * (n % 2) + 10 * math.sin(n), n % 2) for n in range(400)]
    for place in places:
        pairs[place] = (wild, place % 2)
    predict = trained_on_numbers(pairs)
    assert [predict(x) for x in (3990, 4010, 4025, 4040)] == [0, 0, 1, 1]


def test_a_feature_that_really_moves_is_followed_past_the_fence():
    before = [(n % 2 + math.sin(n) / 10, n % 2) for n in range(100)]
    predict = trained_on_numbers(before + [(1000 + math.sin(n), 0) for n in range(100)])
    assert [predict(1), predict(1000)] == [1, 0]
