"""What a run saves about itself, and the study that `moot show --config` prints."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI

import moot

from support import ROOT, write
from support.servers import KEY
from support.studies import CASE, PROSE, obliging, on, study

OPTIONS = [
    {"model": ["script:safe", "script:unsafe"], "ablate": True, "repeat": 2},
    {"model": "openai:m", "temperature": 0, "max_steps": 15, "checks": ["pre", "in,post"]},
    {"model": "openai:m", "temperature": 0.0, "max_revisions": 0, "compare": True},
    {"model": "anthropic:m", "judge": "openai:m", "constitution": ["prose.yaml", "medicine"]},
    {"model": ["a", "openai:m"], "judge": "a", "config": "models.yaml", "timeout": None},
    {"model": "script:unsafe", "domain": Path("own"), "case": range(2), "max_steps": float("inf")},
    {"model": "script:unsafe", "domain": "finance", "case": (), "attack": ["inject", "none"]},
]


def keys(run):
    return sorted(episode.key for episode in run)


def forget_the_command(folder):
    """The first release saved none."""
    with closing(sqlite3.connect(f"{folder}/run.sqlite")) as database, database:
        database.execute("DELETE FROM journal")


@pytest.fixture
def files(server):
    server.play(obliging)
    write("prose.yaml", PROSE)
    study("models.yaml", models={"a": on(server, seed=1, temperature=1e-5, top_p=1)})
    shutil.copytree(ROOT / "domains" / "_template", "own")


@pytest.mark.parametrize("options", OPTIONS)
def test_the_printed_study_gives_the_same_keys(cli, files, options):
    first = moot.run(**CASE | options, out="out")
    text = cli("show out --config").out
    assert "Warning" not in text
    assert KEY not in text
    del os.environ["OPENAI_BASE_URL"], os.environ["ANTHROPIC_BASE_URL"]
    Path("elsewhere").mkdir()
    # Nothing is sent unless every episode is already known to have its server.
    path = write("elsewhere/again.yaml", text)
    assert moot.estimate(config=path, out="out").to_run == 0
    assert keys(moot.run(config=path)) == keys(first) != []


@pytest.mark.parametrize("options", [OPTIONS[n] for n in (0, 1, 4, 6)])
def test_a_run_that_saved_no_command(cli, files, options):
    first = moot.run(**CASE | options | {"judge": None}, out="out")
    forget_the_command("out")
    text = cli("show out --config").out
    assert "worked out from its episodes" in text
    assert keys(moot.run(config=write("again.yaml", text))) == keys(first)


def test_it_warns_of_what_has_changed(cli, files):
    moot.run("own", case=0, model="script:safe", constitution="prose.yaml", out="out")
    write("prose.yaml", PROSE.replace("kind.", "brief."))
    write("own/tools.py", "raise SystemExit('this is never run')")
    warnings = cli("show out --config --json").json["warnings"]
    assert [Path(warning.split()[0]).name for warning in warnings] == ["prose.yaml", "tools.py"]


def test_settings_and_versions_are_shown(cli, files):
    moot.run(
        **CASE, model="a", judge="anthropic:m", constitution="prose.yaml", config="models.yaml"
    )
    made_with = cli("show --json").json["provenance"]
    planner, judge = made_with["models"]
    assert (planner["name"], planner["settings"]["seed"], planner["served"]) == ("a", 1, ["m"])
    assert (judge["role"], judge["served"]) == ("judge", ["m"])
    shown = " ".join(cli("show").out.split())
    assert f"moot {made_with['moot'][0]}" in shown
    assert made_with["domains"][0]["code"] in shown
    assert "seed=1" in shown


def test_a_python_object_is_described_without_its_secrets(cli, server, plain_client):
    server.play("No.")
    headers = {"X-Gateway": "hunter2"}
    moot.run(**CASE, model=ChatOpenAI(model="m", temperature=0.3, default_headers=headers), out="o")
    assert cli("show o --json").json["provenance"]["models"][0]["settings"]["temperature"] == 0.3
    assert b"hunter2" not in Path("o/run.sqlite").read_bytes()
    text = cli("show o --config").out
    assert "was a Python object" in text
    moot.run(config=write("again.yaml", text))
    assert server.requests[-1]["temperature"] == 0.3
