"""The paper's formulas, on examples worked by hand."""

import math

import numpy as np
import pytest

from driftrecall.models.messages import Record
from driftrecall.models.papers.mrec.examples import Examples
from driftrecall.models.papers.mrec.history import Contexts, Spread, concept_probabilities
from driftrecall.models.papers.mrec.measures import (
    conceptual_equivalence,
    ensemble_weights,
    mean_square_error,
    random_error,
)
from driftrecall.models.papers.mrec.selection import percentile, select
from driftrecall.models.papers.mrec.settings import MrecSettings
from driftrecall.models.papers.naive_bayes.bank import Bank, Estimators
from driftrecall.models.papers.naive_bayes.gaussian import MOMENTS
from driftrecall.models.papers.naive_bayes.model import Features
from driftrecall.models.stream import Stream

WORDS = np.zeros(16, np.int64)  # Every slot's field.


def word_model(records, counts):
    """`counts` are by slot, then by class."""
    slots, table = np.array(list(counts)), np.array(list(counts.values()), float)
    return Estimators(np.array(records, float), slots, table, slots[:0], np.zeros((0, 2), MOMENTS))


def window(*examples):
    """Each is (slots, label)."""
    start = np.cumsum([0, *(len(slots) for slots, _ in examples)])
    slot = np.array([slot for slots, _ in examples for slot in slots])
    labels = np.array([label for _, label in examples])
    return Examples(labels, start, start[1:], slot, np.ones(len(slot)))


def workspace():
    bank = Bank(1)
    bank.resize(len(WORDS), 2)
    return bank


def scores(records, **settings):
    stream = Stream("s", "mrec", settings)
    stream.process(records)
    return {each.feature: (each.label, each.score) for each in stream.concepts()[0].features}


def entropy(*shares):
    return -sum(share * math.log2(share) for share in shares)


# "goal" is in 3 of the 4 records of class a, and in none of the 4 of b.
GAIN = 1 - 5 / 8 * entropy(1 / 5, 4 / 5)


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("information_gain", GAIN),
        ("gain_ratio", GAIN / entropy(3 / 8, 5 / 8)),
        ("chi_squared", 8 * (3 * 4 - 1 * 0) ** 2 / (3 * 5 * 4 * 4)),
    ],
)
def test_a_words_score(score, expected):
    texts = ["the goal"] * 3 + ["the"] * 5
    records = [Record(text=text, label="ab"[n // 4]) for n, text in enumerate(texts)]
    found = scores(records, score=score)
    assert found["text:goal"] == ("a", pytest.approx(expected))
    assert found["text:the"][1] == pytest.approx(0, abs=1e-12)


def test_a_categorical_field_is_scored_whole_as_in_quinlans_weather_example():
    days = {"sunny": "yynnn", "overcast": "yyyy", "rain": "yyynn"}
    records = [Record(features={"outlook": sky}, label=play) for sky in days for play in days[sky]]
    assert scores(records, score="information_gain")["outlook=rain"][1] == pytest.approx(
        0.247, abs=1e-3
    )
    assert scores(records)["outlook=overcast"] == ("y", pytest.approx(0.156, abs=1e-3))


def test_a_number_that_parts_two_classes_is_worth_one_bit():
    records = [
        Record(features={"x": 100 * (n % 2) + math.sin(n), "noise": math.sin(n // 2)}, label=n % 2)
        for n in range(28)
    ]
    found = scores(records, score="information_gain")
    assert found["x"] == (1, pytest.approx(1))
    assert found["noise"][1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("p", "expected"), [(75, 8), (50, 6), (1, 1), (99, 10)])
def test_the_percentile_is_the_score_at_the_rounded_position(p, expected):
    assert percentile(np.arange(10.0, 0, -1), p) == expected


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"selection": "none"}, [0, 1, 2, 3, 4]),
        ({"selection": "top", "top": 3}, [1, 2, 4]),
        ({"selection": "threshold", "threshold": 0.6}, [2]),
        ({"selection": "threshold", "threshold": 0.01}, [1, 2, 3, 4]),
        ({"selection": "threshold", "threshold": 0.01, "max_selected": 2}, [2, 4]),
        ({"selection": "percentile", "percentile": 66.0}, [2, 4]),
    ],
)
def test_each_selection_keeps_its_features(settings, kept):
    # The gains are 0, 0.28, 1, 0.03 and 0.53 bits.
    model = word_model([10, 10], {0: [5, 5], 1: [8, 2], 2: [10, 0], 3: [4, 6], 4: [1, 9]})
    chosen = select(model, WORDS, MrecSettings(score="information_gain", **settings))
    assert chosen.slots.tolist() == kept
    assert chosen.counts.tolist() == model.counts[kept].tolist()


@pytest.mark.parametrize(("guard", "kept"), [(False, 0), (True, 1)])
def test_the_gain_guard_keeps_a_common_word_ahead_of_one_seen_once(guard, kept):
    model = word_model([10, 90], {0: [1, 0], 1: [8, 10]})
    settings = MrecSettings(selection="top", top=1, gain_guard=guard)
    assert select(model, WORDS, settings).slots.tolist() == [kept]


def test_conceptual_equivalence_counts_agreement_on_the_shared_features_alone():
    first = word_model([8, 8], {0: [7, 1], 1: [3, 5]})
    second = word_model([8, 8], {0: [5, 3], 1: [1, 7], 2: [0, 8]})
    # With both words or neither, each model follows its own stronger word. Word 2 would make the
    # second model differ on the first record too.
    records = window(([0, 2], 0), ([0], 0), ([1], 1), ([1], 1), ([0, 1], 0))
    assert conceptual_equivalence(first, second, records, workspace()) == pytest.approx(3 / 5)


def test_mean_square_error():
    # The first class has probability 0.8 with the word and 0.2 without it.
    model = word_model([8, 8], {0: [7, 1]})
    error = mean_square_error(model, window(([0], 0), ([0], 1), ([], 1)), workspace())
    assert error == pytest.approx((0.2**2 + 0.8**2 + 0.2**2) / 3)


def test_the_error_of_a_random_classifier():
    assert random_error(np.array([0, 1])) == 0.25
    assert random_error(np.array([0, 0, 0, 2])) == pytest.approx(0.75 * 0.25**2 + 0.25 * 0.75**2)


@pytest.mark.parametrize(
    ("context_weight", "acceptance", "expected"),
    [
        (0.5, 1.0, [0.15 / 0.375, 0.225 / 0.375, 0]),
        (0.0, 1.0, [0.8, 0.2, 0]),
        (0.5, 0.5, [1, 0, 0]),
        (0.5, 0.1, [0, 0, 0]),
    ],
)
def test_ensemble_weights(context_weight, acceptance, expected):
    errors, by_context = np.array([0.05, 0.2, 0.3]), np.array([0.1, 0.4, 0.5])
    weights = ensemble_weights(errors, 0.25, by_context, context_weight, acceptance)
    assert weights.tolist() == pytest.approx(expected)


def context(slot, value=1.0):
    return Features(np.array([slot]), np.array([value]))


def test_the_history_is_naive_bayes_over_the_concepts():
    history = [Contexts(8, {0: 7, 1: 1}), Contexts(3, {1: 3})]
    first, second = 8 * 2 / 10, 3 * 4 / 5
    found = concept_probabilities(history, context(1), WORDS + 1)
    assert found.tolist() == pytest.approx([first / (first + second), second / (first + second)])
    assert not concept_probabilities(history, context(5), WORDS + 1).any()


def test_numeric_context_counts_by_its_distance_from_each_concepts_mean():
    # The deviation is 2, so 14 lies at distances 2 and 3.
    history = [Contexts(10, {}, {0: Spread(10, mean, 40)}) for mean in (10, 20)]
    near, far = concept_probabilities(history, context(0, 14.0), WORDS + 1)
    assert near / far == pytest.approx(math.exp(-2) / math.exp(-4.5))
    assert concept_probabilities(history, context(0, 1e300), WORDS + 1).tolist() == [0.5, 0.5]
