import json

import msgspec
import pytest

from driftrecall.evaluation.generators.headlines import Headlines
from tests.end_to_end.commands import refusal, run


@pytest.fixture(scope="module")
def headlines(tmp_path_factory):
    path = tmp_path_factory.mktemp("concepts") / "headlines.jsonl"
    path.write_bytes(b"".join(map(msgspec.json.Encoder().encode_lines, Headlines().batches())))
    return path


@pytest.fixture
def saved(headlines, tmp_path):
    run("evaluate", headlines, "--save", tmp_path / "saved.model")
    return "--model", tmp_path / "saved.model"


@pytest.fixture
def deployed(headlines, address, prefix):
    run("replay", headlines, *address, "--stream", prefix)
    return *address, "--stream", prefix


def listed(store):
    return {each["id"]: each for each in json.loads(run("concepts", "list", *store, "--json"))}


def test_a_deployment_and_a_saved_model_show_the_same(saved, deployed):
    assert listed(deployed) == listed(saved)
    shown = "".join(run("concepts", "show", id, *deployed) for id in listed(saved))
    assert "place=holiday" in shown
    assert "text:" in shown


@pytest.mark.usefixtures("service")
@pytest.mark.parametrize("place", ["saved", "deployed"])
def test_a_concept_is_named_pinned_and_forgotten(request, place):
    store = request.getfixturevalue(place)
    id = next(id for id, concept in listed(store).items() if not concept["active"])

    run("concepts", "name", id, "[red]\x1b", *store)
    run("concepts", "pin", id, *store)
    assert listed(store)[id]["pinned"]
    assert r"[red]\x1b" in run("concepts", "list", *store)

    run("concepts", "unpin", id, *store)
    assert not listed(store)[id]["pinned"]

    run("concepts", "forget", id, *store)
    assert id not in listed(store)
    assert f"has no concept {id}" in refusal("concepts", "pin", id, *store)


def test_a_deleted_stream_is_gone(deployed, address, prefix):
    run("concepts", "delete-stream", prefix, *address)
    assert f"has no stream {prefix!r}" in refusal("concepts", "list", *deployed)


def test_a_file_that_is_no_model_is_left_alone(headlines):
    before = headlines.read_bytes()
    assert "snapshot" in refusal("concepts", "forget", 0, "--model", headlines)
    assert headlines.read_bytes() == before
