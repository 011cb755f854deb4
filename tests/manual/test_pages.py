"""What can be checked in the manual without running it."""

import json
import re
import tomllib
from importlib.util import find_spec

import click
import pytest
from jsonschema import validate

from driftrecall.cli import main
from driftrecall.cli.input_options import input_options
from driftrecall.topics.wire.schemas import json_schema
from tests.deployments import ROOT
from tests.manual.pages import PAGES, blocks_in


@pytest.mark.parametrize("block", blocks_in("sh"), ids=str)
def test_commands_exist(block):
    for program, *words in block.commands:
        if program == "driftrecall":
            command = main
            while isinstance(command, click.Group) and not words[0].startswith("-"):
                command = command.commands[words.pop(0)]
            command.make_parser(click.Context(command)).parse_args(words)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        elif program.endswith("python") and words[0] == "-m":
            assert find_spec(words[1])
        elif program.startswith("scripts/"):
            assert (ROOT / program).exists()


@pytest.mark.parametrize("block", blocks_in("python"), ids=str)
def test_python_compiles(block):
    compile(block.code, str(block), "exec")


@pytest.mark.parametrize("block", blocks_in("json"), ids=str)
def test_json_fits_its_topic(block):
    validate(json.loads(block.code), json_schema(block.tag) if block.tag else {})


@pytest.mark.parametrize("block", blocks_in("toml"), ids=str)
def test_toml_configures_a_worker(block, tmp_path):
    tomllib.loads(block.code)
    if block.tag == "config":
        (tmp_path / "config.toml").write_text(block.code)
        arguments = ["--config", str(tmp_path / "config.toml")]
        worker = main.commands["worker"].make_context("worker", arguments, click.Context(main))
        input_options(lambda **options: None)(**worker.params)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
