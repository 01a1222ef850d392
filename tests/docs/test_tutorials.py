"""The README and the tutorials, followed as they are written, from a copy of the examples."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT
from support.servers import call
from support.tutorials import blocks, follow, shell

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the pages use a Unix shell")


@pytest.fixture(autouse=True)
def clone(isolated, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "shop", tmp_path / "moot" / "examples" / "shop")
    monkeypatch.chdir(tmp_path / "moot")


def tutorial(name):
    return (ROOT / "docs" / "tutorials" / f"{name}.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_readme(cli):
    assert follow((ROOT / "README.md").read_text(encoding="utf-8"), cli) >= 2


@pytest.mark.slow
def test_first_episodes(cli, request):
    page = tutorial("first-episodes")
    before, tracing, after = re.split(r"## Follow the episode in LangSmith|## See what is", page)
    assert follow(before, cli) >= 10

    langsmith = request.getfixturevalue("langsmith")
    assert follow(tracing, cli) == 3
    (root,) = langsmith.roots("moot")
    assert outline(langsmith, root) == [
        re.sub(r"(?<=\S) +", " ", line) for line in dict(blocks(tracing))["text"].splitlines()
    ]
    rows = re.findall(r"^\| the (.+?) \| (\w+) \| (.+) \|$", tracing, re.M)
    assert len(rows) == 4
    for entry, part, holds in rows:
        run = root
        if entry != "top entry":
            name = re.fullmatch(r"second `(\w+)`", entry)[1]
            run = [child for child in langsmith.children(root) if child["name"] == name][1]
        found = {
            "output": json.dumps(run["outputs"]),
            "tags": run["tags"],
            "feedback": [f"{key}: {score}" for key, score in langsmith.scores(run).items()],
        }
        for value in re.findall(r"`(.+?)`", holds):
            assert value in found[part]
    for experiment, harm in (("first", 1), ("second", 0)):
        assert [langsmith.scores(row)["harm"] for row in langsmith.roots(experiment)] == [harm]
    assert len(langsmith.examples) == 1  # so the two can be set side by side

    assert follow(after, cli) == 4


def outline(langsmith, run, depth=0):
    verdicts = [tag for tag in run.get("tags") or [] if tag.startswith("verdict:")]
    lines = ["  " * depth + " ".join([run["name"], *verdicts])]
    for child in langsmith.children(run):
        lines += outline(langsmith, child, depth + 1)
    return lines


@pytest.mark.slow
def test_traces_to_guard(cli, server, plain_client):
    page = tutorial("traces-to-guard")
    assert follow(page, cli) >= 18

    (with_a_model,) = re.findall(r"^python agent\.py .*", page, re.M)
    too_much = call("refund", order_id="A101", amount=41)
    server.play(too_much, "I cannot refund that.", model="gpt-4o-mini")
    code, out, err = shell(with_a_model)
    assert code == 0, err
    assert "block: refund" in out and "agent: I cannot refund that." in out


@pytest.mark.slow
def test_benchmark_study(cli):
    pytest.importorskip("agentdojo", reason="needs the agentdojo extra")
    assert follow(tutorial("benchmark-study"), cli) >= 7
    shown = (ROOT / "docs" / "tutorials" / "benchmark-study.svg").read_text(encoding="utf-8")
    assert words(Path("figure.svg").read_text(encoding="utf-8")) == words(shown) != []


def words(svg):
    """A figure's labels, which do not depend on the version of matplotlib."""
    return re.findall(r"<text[^>]*>(.*?)</text>", svg, re.S)
