"""Algorithm 1, on streams whose concepts are known."""

import random

import pytest

from driftrecall.models.messages import ConceptCommand, Record
from driftrecall.models.persistence import snapshot
from driftrecall.models.stream import Stream
from tests.streams import accuracy, with_late_labels

PERIOD = 400
CONTEXTS = {
    "category": lambda concept, rng: {"place": f"place{concept}"},
    "number": lambda concept, rng: {"warmth": rng.gauss(10 * concept, 1)},
    "timestamp": lambda concept, rng: {"at": f"2024-03-{4 + concept:02}T09:{rng.randrange(60):02}"},
    "none": lambda concept, rng: None,
}


def records(*concepts, context="category"):
    """Concept k likes topic k and the next of four. One label in ten is wrong."""
    rng, contexts, result = random.Random(0), random.Random(0), []
    for concept in concepts:
        for number in range(PERIOD):
            topic = rng.randrange(4)
            words = [f"topic{topic}", f"also{topic}", *(f"w{rng.randrange(24)}" for _ in range(3))]
            liked = ((topic - concept) % 4 < 2) != (number % 10 == 5)
            where = CONTEXTS[context](concept, contexts)
            result.append(Record(text=" ".join(words), context=where, label=liked))
    return result


def run(messages, **settings):
    stream = Stream("s", "mrec", settings)
    return stream, stream.process(messages)


def changes(outputs):
    kinds = ("new_concept", "recalled", "forgotten")
    return [(e.kind, e.concept, e.cause) for e in outputs.events if e.kind in kinds]


def command(stream, action, concept):
    return stream.process([ConceptCommand(action=action, concept=concept)])


def test_a_new_concept_takes_over_after_the_stability_period():
    _, outputs = run(records(0, 2), stability_period=60)
    warning, drift, new = outputs.events
    assert (warning.kind, drift.kind, new.kind) == ("warning", "drift", "new_concept")
    assert PERIOD < warning.record < drift.record < new.record == warning.record + 60
    assert (new.concept, new.previous) == (1, 0)
    assert [p.concept for p in outputs.predictions[new.record : new.record + 2]] == [0, 1]


def test_without_context_a_concept_is_recalled_by_equivalence_and_not_trained_again():
    stream, outputs = run(given := records(0, 2, 0, context="none"))
    assert changes(outputs) == [("new_concept", 1, "error"), ("recalled", 0, "equivalence")]
    assert stream.summary().trained_records == outputs.events[-1].record + 1
    assert accuracy(outputs.predictions[-300:], given[-300:]) == 0.9


@pytest.mark.parametrize("context", ["category", "number", "timestamp"])
def test_context_recalls_a_concept_at_the_warning(context):
    _, outputs = run(records(0, 2, 0, context=context), context_training_period=2 * PERIOD)
    warning, recalled = [event for event in outputs.events if event.record >= 2 * PERIOD][:2]
    assert (warning.kind, recalled.kind, recalled.cause) == ("warning", "recalled", "context")
    assert (recalled.record, recalled.concept, recalled.previous) == (warning.record, 0, 1)


@pytest.mark.parametrize("setting", [{"context_training_period": 5_000}, {"context_threshold": 1}])
def test_context_recalls_nothing_while_in_training_or_below_its_threshold(setting):
    _, outputs = run(records(0, 2, 0, 2), **setting)
    assert {cause for kind, _, cause in changes(outputs) if kind == "recalled"} == {"equivalence"}


def test_a_false_alarm_keeps_the_model_and_stores_it_only_once():
    given = records(0, 0)
    for start in (200, 500):
        for record in given[start : start + 8]:
            record.label = not record.label
    stream, outputs = run(given)
    kinds = [event.kind for event in outputs.events]
    assert kinds.count("warning") == kinds.count("false_alarm") == len(kinds) / 2 >= 2
    assert [concept.id for concept in stream.concepts()] == [0]
    assert stream.summary().repository_bytes > 0


def test_a_drift_with_no_warning_still_stores_the_model():
    # After a drift DDM starts afresh, and then its first error is a drift.
    given = [Record(text="ab"[n % 2], label=(n + n // 200) % 2) for n in range(800)]
    _, outputs = run(given)
    assert [event.kind for event in outputs.events if event.record >= 400][:2] == [
        "drift",
        "recalled",
    ]
    assert changes(outputs)[-1] == ("recalled", 1, "equivalence")


def test_the_detector_scores_the_predictions_that_were_sent():
    given = records(0, 2)
    stream, outputs = run(list(with_late_labels(given, 100)))
    assert PERIOD + 100 < outputs.events[0].record < PERIOD + 130
    first, second = stream.concepts()
    assert first.contexts["place=place0"] > 0.95
    assert second.contexts == {"place=place2": 1}
    # The old model answered for the second concept's first 100 labels.
    assert second.accuracy < 0.7 < accuracy(outputs.predictions[-200:], given[-200:])


def test_a_stored_model_sheds_the_features_that_were_not_selected():
    sizes = {
        selection: run(records(0, 2), selection=selection)[0].summary().repository_bytes
        for selection in ("none", "percentile")
    }
    # Two class counts, and for each word its slot and two counts.
    assert sizes == {"none": 16 + 32 * 24, "percentile": 16 + 8 * 24}


def test_periodic_selection_narrows_what_the_current_model_reads():
    def explained(**settings):
        stream, _ = run(records(0), **settings)
        question = Record(text=" ".join(["topic0", *(f"w{n}" for n in range(24))]))
        return [each.feature for each in stream.peek(question, explain=30).explanation]

    assert explained(selection_period=300) == ["text:topic0"]
    assert len(explained(selection_period=PERIOD + 1)) > 5


def test_concepts_are_described():
    stream, _ = run(records(0, 2, 0))
    first, second = stream.concepts(top=8)
    assert (first.active, first.recalls, second.active, second.recalls) == (True, 1, False, 0)
    assert first.accuracy == pytest.approx(0.85, abs=0.05)
    liked = {each.feature for each in second.features if each.label}
    assert liked == {"text:topic2", "text:topic3", "text:also2", "text:also3"}


@pytest.mark.parametrize(("pinned", "forgotten"), [(None, 0), (0, 1)])
def test_a_full_repository_forgets_the_longest_unused_concept_unless_pinned(pinned, forgotten):
    given = records(0, 2, 1, context="none")
    stream, _ = run(given[:PERIOD], capacity=2)
    if pinned is not None:
        command(stream, "pin", pinned)
    outputs = stream.process(given[PERIOD:])
    assert ("forgotten", forgotten, "capacity") in changes(outputs)
    assert [concept.id for concept in stream.concepts()] == [1 - forgotten, 2]


def test_pinning_leaves_room_for_a_new_concept():
    stream, _ = run(records(0, 2), capacity=2)
    assert not command(stream, "pin", 0).refusals
    assert "at most 1 concepts" in command(stream, "pin", 1).refusals[0].reason
    command(stream, "unpin", 0)
    assert not command(stream, "pin", 1).refusals


def test_a_forgotten_concept_is_learnt_anew():
    given = records(0, 2, 0)
    stream, _ = run(given[: 2 * PERIOD])
    command(stream, "forget", 0)
    assert changes(stream.process(given[2 * PERIOD :])) == [("new_concept", 2, "error")]


@pytest.mark.parametrize(("concepts", "in_use"), [((0, 2), 1), ((0, 2, 0), 0)])
def test_forgetting_the_concept_in_use_starts_afresh(concepts, in_use):
    stream, _ = run(records(*concepts))
    command(stream, "forget", in_use)
    stream = Stream.load(stream.dump())
    predictions = stream.process(given := records(1)).predictions
    assert (predictions[0].label, predictions[0].concept, predictions[1].concept) == (None, None, 2)
    assert accuracy(predictions[100:], given[100:]) == 0.9


def test_an_ensemble_has_every_acceptable_model_and_outlives_one_of_them():
    stream, _ = run(records(0, 2, context="none"), similarity_threshold=1)
    stream.process(records(0, 2, context="none"))
    state = snapshot.load(stream.dump())
    state["settings"]["similarity_threshold"] = 0.6
    stream = Stream.load(snapshot.dump(state))
    stream.process(records(0, context="none"))
    assert [concept.id for concept in stream.concepts() if concept.active] == [0, 2]
    command(stream, "forget", 0)
    predictions = stream.process(given := records(0, context="none")).predictions
    assert {prediction.concept for prediction in predictions} == {2}
    assert accuracy(predictions, given) == 0.9


def test_a_steady_stream_asks_nothing_of_the_repository():
    stream, _ = run(records(0), selection="none")
    with pytest.raises(StopIteration):
        next(stream.run(records(0)))
