"""What the trees add, what they cost, and that their refits are repeatable."""

import random
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from driftrecall.models.messages import ConceptCommand, Record
from driftrecall.models.persistence import snapshot
from driftrecall.models.recall import refitting
from driftrecall.models.recall.learners.boosting import examples
from driftrecall.models.stream import Stream
from tests.streams import accuracy, mixed_records, with_late_labels


def nested_rules(count, concept=0, seed=0):
    """Which number matters depends on the shop, and which way on whether a third is missing."""
    rng, records = random.Random(seed), []
    for number in range(count):
        shop, values, missing = (
            rng.randrange(4),
            [rng.random() for _ in range(4)],
            rng.random() < 0.3,
        )
        features = {f"x{at}": value for at, value in enumerate(values)} | {"shop": f"s{shop}"}
        features["age"] = None if missing else rng.random()
        label = (0.25 < values[(shop + concept) % 4] < 0.75) != missing
        records.append(Record(id=f"{seed}-{number}", features=features, label=label))
    return records


def stored_memory(stream):
    return snapshot.load(stream.dump())["runner"]["strategy"]["memory"]


def test_interactions_are_learnt_from_late_labels():
    records = nested_rules(6000)
    predictions = Stream().process(list(with_late_labels(records, 500))).predictions
    assert accuracy(predictions[-1000:], records[-1000:]) > 0.9


def test_explanations_name_the_fields_that_decide_only_together():
    stream = Stream()
    stream.process(nested_rules(5000))
    features = {"x0": 0.5, "x1": 0.5, "x2": 0.5, "x3": 0.9, "age": 0.5}
    for shop, label, field in ("s2", True, "x2"), ("s3", False, "x3"):
        answer = stream.peek(Record(features=features | {"shop": shop}), explain=2)
        assert answer.label == label
        assert field in [each.feature for each in answer.explanation]


def test_a_stored_concept_brings_its_trees_back():
    periods = [nested_rules(2500, concept, seed) for seed, concept in enumerate([0, 1, 2, 0])]
    stream = Stream(settings={"ensemble": 2})
    stream.process([record for period in periods[:3] for record in period])
    outputs = Stream.load(stream.dump()).process(periods[3][:300])
    assert [each.concept for each in outputs.events if each.kind == "recalled"] == [0]
    assert accuracy(outputs.predictions[50:], periods[3][50:300]) > 0.8


def test_a_forgotten_concept_leaves_no_trace_in_the_streams_forest():
    stream = Stream()
    stream.process(nested_rules(2000) + nested_rules(1000, concept=1, seed=1))
    stream.process([ConceptCommand(action="forget", concept=0)])
    memory = stored_memory(stream)
    assert memory["forest"]["refits"] == 0
    assert memory["examples"]["tally"]["kept"] == pytest.approx(1000, abs=60)
    stream.process(nested_rules(2, concept=1, seed=2))
    assert stored_memory(stream)["forest"]["refits"] == 1


def test_a_restart_on_either_side_of_a_refit_changes_nothing(monkeypatch):
    monkeypatch.setattr(examples, "MOST", 512)
    monkeypatch.setattr(examples, "_KEPT_WHEN_FULL", 350)
    messages = list(with_late_labels(nested_rules(900) + nested_rules(500, 1, 1), 20))
    whole, refit, position, refits = Stream(), refitting.refit, 0, []
    with monkeypatch.context() as watched:
        watched.setattr(refitting, "refit", lambda *given: (refits.append(position), refit(*given)))
        expected = []
        for position in range(len(messages)):
            expected += whole.process([messages[position]]).predictions
    assert len(refits) > 20
    cuts = sorted({0, len(messages), *refits[::3], *(at + 1 for at in refits[1::3])})
    pieces, predictions = Stream(), []
    for start, stop in pairwise(cuts):
        pieces = Stream.load(pieces.dump())
        predictions += pieces.process(messages[start:stop]).predictions
    assert predictions == expected
    assert pieces.dump() == whole.dump()


def test_plain_text_has_no_trees_examples_or_rates():
    stream = Stream()
    stream.process([replace(record, features=None) for record in mixed_records(1000)])
    memory = stored_memory(stream)
    arrays = memory["forest"]["nodes"], memory["examples"]["about"], memory["rates"]["counts"]
    assert [array.size for array in arrays] == [0, 0, 0]


def test_trees_that_add_nothing_to_text_are_seldom_refitted():
    rng, records = random.Random(0), list(mixed_records(4000, period=10**6))
    beside_text, alone = Stream(), Stream()
    beside_text.process([replace(each, features={"noise": rng.random()}) for each in records])
    alone.process(nested_rules(4000))
    assert (
        0
        < 4 * stored_memory(beside_text)["forest"]["refits"]
        < stored_memory(alone)["forest"]["refits"]
    )


@pytest.mark.parametrize(
    "classes", [12, 70], ids=["more than a split weighs", "too many for trees"]
)
def test_classes_and_columns_may_come_after_the_trees(classes):
    rng, records = random.Random(0), []
    for number in range(4000):
        label = rng.randrange(2 if number < 300 else classes)
        features = {"code": f"c{label}", f"late{number // 500}": rng.choice((rng.random(), 1e300))}
        records.append(Record(features=features, label=label))
    predictions = Stream().process(records).predictions
    assert accuracy(predictions[-500:], records[-500:]) > 0.97


@pytest.mark.parametrize(("resting", "first_gone"), [(2000, 2000), (10_000, 0)])
def test_a_full_window_keeps_the_latest_of_the_stream_and_of_a_resting_concept(resting, first_gone):
    full = examples.examples_with_room(examples.no_examples(), examples.MOST, columns=1)
    full.about["record"], full.tally["kept"] = np.arange(examples.MOST), examples.MOST
    full.about["concept"][resting:] = 1
    thinned = examples.examples_with_room(full, 1, columns=1)
    left = thinned.about["record"][: thinned.tally["kept"][0]].tolist()
    assert left == [*range(first_gone), *range(first_gone + 4096, 32_768)]


@pytest.mark.parametrize("usual", ["a", "ab"])
def test_a_rare_class_that_comes_late_gets_a_small_probability(usual):
    rng, records = random.Random(0), []
    for number in range(4500):
        x = rng.random()
        label = usual[int(x * len(usual))] if rng.random() < 0.7 else rng.choice(usual)
        label = "rare" if number >= 3100 and number % 200 == 100 else label
        records.append(Record(features={"x": x, "y": rng.random()}, label=label))
    predictions = Stream().process(list(with_late_labels(records, 500))).predictions
    assert np.mean([each.probabilities["rare"] for each in predictions[3602:4100]]) < 0.03


def test_trees_that_no_longer_answer_explain_nothing():
    stream, question = Stream(), nested_rules(1, seed=1)[0]
    stream.process(nested_rules(2000) + [Record(features={}, label=f"c{n}") for n in range(70)])
    state = snapshot.load(stream.dump())
    memory = state["runner"]["strategy"]["memory"]
    memory["forest"]["scores"][:] = memory["concepts"]["models"]["trees"]["scores"][:] = 0
    felled = Stream.load(snapshot.dump(state))
    assert stream.peek(question, explain=5) == felled.peek(question, explain=5)


def test_merged_concepts_keep_the_better_tried_trees_and_all_their_examples():
    stream = Stream()
    stream.process(nested_rules(2000) + nested_rules(600, concept=1, seed=1))
    ensemble, before = stream._strategy._ensemble, stored_memory(stream)
    (older,) = ensemble.resting()
    assert ensemble.merge(ensemble.remove(older)) == (0, 1)
    after = stored_memory(stream)
    scores = [each["concepts"]["models"]["trees"]["scores"] for each in (before, after)]
    assert np.array_equal(scores[1][ensemble.leader], scores[0][older])
    assert np.sum(after["examples"]["about"]["concept"] == 1) == 0
