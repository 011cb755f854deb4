import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from driftrecall.models.messages import Record
from driftrecall.models.papers.mae.c45.columns import MAX_ATTRIBUTES, columns_of
from driftrecall.models.papers.mae.c45.pruning import added_errors
from driftrecall.models.papers.mae.chunk import Records
from driftrecall.models.stream import Stream
from tests.models.mae.problems import PROBLEMS, problem

J48 = json.loads(Path(__file__).with_name("j48.json").read_text())

# Quinlan's example: outlook, temperature, humidity, wind, and whether to play.
WEATHER = """sunny 85 85 calm no; sunny 80 90 windy no; overcast 83 86 calm yes;
rainy 70 96 calm yes; rainy 68 80 calm yes; rainy 65 70 windy no; overcast 64 65 windy yes;
sunny 72 95 calm no; sunny 69 70 calm yes; rainy 75 80 calm yes; sunny 75 70 windy yes;
overcast 72 90 windy yes; overcast 81 75 calm yes; rainy 71 91 windy no"""


def tree(training, **settings):
    """`win` answers with the probabilities of its one tree."""
    stream = Stream(strategy="win", settings={"chunk": len(training), **settings})
    stream.process(training)
    return stream


def weather_tree():
    rows = (row.split() for row in WEATHER.split(";"))
    return tree(
        [
            Record(features={"outlook": o, "heat": int(t), "humidity": int(h), "wind": w}, label=y)
            for o, t, h, w, y in rows
        ]
    )


@pytest.mark.parametrize("name", PROBLEMS)
def test_it_gives_the_probabilities_of_wekas_j48(name):
    training, questions = problem(name)
    classes, expected = J48[name]
    stream = tree(training)
    found = [[stream.peek(each).probabilities[label] for label in classes] for each in questions]
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize(
    ("features", "play"),
    [
        ({"outlook": "overcast"}, 1),
        ({"outlook": "sunny", "humidity": 75}, 1),
        ({"outlook": "sunny", "humidity": 76}, 0),  # The cut is a value seen, not 77.5.
        ({"outlook": "rainy", "wind": "calm"}, 1),
        ({"outlook": "rainy", "wind": "windy"}, 0),
        ({"outlook": "sunny"}, 2 / 5),
        ({"humidity": 90, "wind": "calm"}, (0 + 4 + 5) / 14),
        ({}, 9 / 14),
    ],
)
def test_it_builds_quinlans_tree_and_shares_out_a_missing_value(features, play):
    found = weather_tree().peek(Record(features=features)).probabilities["yes"]
    assert found == pytest.approx(play)


@pytest.mark.parametrize(("size", "upper_limit"), [(1, 0.750), (6, 0.206), (9, 0.143)])
def test_a_pure_leafs_error_limit_is_as_in_quinlans_book(size, upper_limit):
    assert added_errors(float(size), 0.0) / size == pytest.approx(upper_limit, abs=5e-4)


def test_an_impure_leafs_error_limit_is_wilsons_with_a_continuity_correction():
    # f = 2.5 / 6 and z = 0.6745: (f + z²/12 + z sqrt(f(1 - f)/6 + z²/144)) / (1 + z²/6) = 0.5536.
    assert (added_errors(6.0, 2.0) + 2) / 6 == pytest.approx(0.5536, abs=1e-4)


def test_one_number_is_cut_where_scikit_learn_cuts_it():
    rng = random.Random(0)
    values = [rng.random() for _ in range(300)]
    labels = [rng.random() < (0.95 if value > 0.4 else 0.05) for value in values]
    stream = tree([Record(features={"x": x}, label=y) for x, y in zip(values, labels, strict=True)])
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(np.c_[values], labels)
    found = [stream.peek(Record(features={"x": x})).probabilities["true"] for x in values]
    assert found == pytest.approx(stump.predict_proba(np.c_[values])[:, 1].tolist())


@pytest.mark.parametrize(
    ("low", "high"), [(1e-12, 2e-12), (1.0, math.nextafter(1.0, 2)), (1.6e308, 1.7e308)]
)
def test_any_two_numbers_are_told_apart(low, high):
    records = [Record(features={"x": (low, high)[n % 2]}, label=n % 2) for n in range(20)]
    stream = tree(records)
    assert [stream.peek(record).label for record in records[:2]] == [0, 1]


def test_a_chunk_with_no_features_gives_its_class_shares():
    stream = tree([Record(features={}, label=n % 5 == 0) for n in range(10)])
    assert stream.peek(Record(text="new")).probabilities == pytest.approx(
        {"true": 0.2, "false": 0.8}
    )


def test_an_evicted_number_counts_as_missing_though_its_slot_is_given_out_again():
    training = [Record(features={"x": n}, label="low" if n < 150 else "high") for n in range(200)]
    stream = tree(training, max_features=16)
    assert stream.peek(Record(features={"x": 199})).label == "high"
    crowds = [{f"y{n}": 500 for n in range(14)} | {f"z{each}": 500} for each in range(199)]
    stream.process([Record(features=crowd, label="low") for crowd in crowds])
    answer = stream.peek(Record(features=crowds[-1] | {"x": 199}))
    assert answer.probabilities == pytest.approx({"low": 0.75, "high": 0.25})


def test_only_the_commonest_words_of_a_very_wide_chunk_are_tried():
    words = 3 * MAX_ATTRIBUTES
    slot = np.concatenate([np.arange(words), np.arange(words), np.arange(words - 10, words)])
    bounds = np.array([0, words, 2 * words, len(slot)])
    kind, field = np.zeros(words, np.uint8), np.zeros(words, np.uint64)
    chunk = Records(bounds[:-1], bounds[1:], np.arange(3), slot, np.ones(len(slot)), kind, field)
    tried = columns_of(chunk).slots.tolist()
    assert tried == [*range(MAX_ATTRIBUTES - 10), *range(words - 10, words)]
