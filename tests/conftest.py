import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from moot.cli import main

from support.servers import ModelServer

pytest_plugins = [
    "support.browser",
    "support.firefox",
    "support.embedded",
    "support.postgres",
    "support.langsmith_server",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

PROVIDERS = ("OPENAI_", "ANTHROPIC_", "CLAUDE_", "LANGSMITH_", "LANGCHAIN_", "RAY_")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has a folder of its own, and none of the developer's keys."""
    saved = dict(os.environ)
    for name in saved:
        if name.startswith(PROVIDERS):
            del os.environ[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("moot.secrets._kept", {})
    yield
    os.environ.clear()
    os.environ.update(saved)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def episode(self):
        (episode,) = self.json["episodes"]
        return episode


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. The first argument is split at spaces."""

    def run(line, *more):
        capsys.readouterr()
        try:
            code = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def server(monkeypatch):
    """OpenAI's and Anthropic's APIs on loopback, with the real clients pointed at it."""
    monkeypatch.setattr("moot.models.faults.FIRST_PAUSE", 0.01)
    with ModelServer() as running:
        os.environ.update(running.environment)
        yield running


@pytest.fixture
def plain_client(server):
    """For tests of a user's own agent, whose ChatOpenAI sends no thought signature back."""
    server.waived.add("reasoning")
