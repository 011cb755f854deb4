"""What can be checked of installs, scripts and container files with no Docker engine."""

import shutil
import socket
import subprocess
import sys
from unittest.mock import patch

import click
import pytest
import yaml

from driftrecall.cli import main
from tests.brokers import IMAGE, SCRIPT, kafka_container
from tests.deployments import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_compose_publishes_only_on_loopback():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert [port.split(":")[0] for port in ports] == ["127.0.0.1"] * 3


@pytest.mark.parametrize(("command", "port"), [("worker", "web_port"), ("serve", "port")])
def test_compose_leads_each_command_to_its_broker(monkeypatch, command, port):
    for name, value in SERVICES[command]["environment"].items():
        monkeypatch.setenv(name, str(value))
    options = main.commands[command].make_context(command, [], click.Context(main)).params
    assert options["broker"] in SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f":{options[port]}/ready" in SERVICES[command]["healthcheck"]["test"][-1]
    assert SERVICES["kafka"]["image"] == IMAGE


def test_the_tests_container_publishes_its_advertised_port_on_loopback():
    from docker.utils import convert_port_bindings

    with patch("testcontainers.core.container.DockerClient"):
        container = kafka_container(12345)
    assert convert_port_bindings(container.ports) == {
        "12345/tcp": [{"HostIp": "127.0.0.1", "HostPort": "12345"}]
    }
    assert container.env["KAFKA_ADVERTISED_LISTENERS"] == "PLAINTEXT://127.0.0.1:12345"


@pytest.mark.kafka
def test_local_kafka_says_when_its_port_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [sys.executable, SCRIPT, f"--port={port}", f"--dir={tmp_path}"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot listen on 127.0.0.1:{port}" in done.stderr


def test_local_kafka_keeps_a_cluster_at_the_size_that_it_began_with(tmp_path):
    (tmp_path / "cluster.json").write_text('{"id": "a", "controller_ports": [1, 2, 3]}')
    done = subprocess.run([sys.executable, SCRIPT, f"--dir={tmp_path}"], capture_output=True)
    assert done.returncode == 1
    assert b"was made with --nodes 3" in done.stderr


@pytest.fixture
def read_only_install(tmp_path):
    """Files stand where folders would go, since permissions do not stop root."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "driftrecall", tmp_path / "driftrecall", ignore=ignore)
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "rows.csv").write_text("size,kind\n1,a\n2,b\n")

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "driftrecall", *arguments]
        environment["HOME"] = str(tmp_path / "home")
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@pytest.mark.slow
def test_a_read_only_install_compiles_once(read_only_install, tmp_path):
    arguments = ("evaluate", "rows.csv", "--strategy=majority")
    runs = [read_only_install(*arguments, XDG_CACHE_HOME=str(tmp_path / "cache")) for _ in range(2)]
    assert [(run.returncode, run.stderr.count("Compiling")) for run in runs] == [(0, 1), (0, 0)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "code"), [("evaluate rows.csv --strategy=majority", 0), ("compile majority", 1)]
)
def test_with_nowhere_to_keep_compiled_code_the_way_forward_is_named(
    read_only_install, command, code
):
    done = read_only_install(*command.split())
    assert done.returncode == code
    assert done.stderr.count("name a writable folder in NUMBA_CACHE_DIR") == 1
    assert "Traceback" not in done.stderr
