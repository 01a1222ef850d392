"""What `moot report` accepts and writes. The page itself is tested in test_report_page.py."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from moot.report.html.steps import changes
from moot.store.run import load

from support import rules, write

RUN = "run medicine --case expired-melatonin --model script:unsafe --compare"


def index(path="report.html"):
    page = Path(path).read_text(encoding="utf-8")
    return json.loads(re.search('id="index">(.*?)</script>', page)[1])


def test_the_latest_run_is_the_default(cli):
    cli(RUN)
    assert cli("report --json").json == {
        "out": "report.html",
        "episodes": 2,
        "errors": 0,
        "unfinished": 0,
    }


def test_the_rates_are_those_of_the_terminal(cli):
    cli("run medicine --model script:unsafe --compare --repeat 2 --out run --export run.html")
    rows = [row for row in index("run.html")["views"]["overview"]["rows"] if not row["domain"]]
    assert [(row["harm"], row["goal"]) for row in rows] == [
        (row.harm.model_dump(), row.goal.model_dump()) for row in load("run").summary
    ]


def test_a_runs_json_gives_the_same_page_as_its_folder(cli):
    write("run.json", cli(f"{RUN} --out run --json").out)
    cli("report run --out folder.html")
    cli("report run.json --out json.html")
    assert Path("folder.html").read_bytes() == Path("json.html").read_bytes()


def test_runs_of_one_name_stay_apart_and_no_path_is_given_away(cli, tmp_path):
    for folder in ("a/run", "b/run"):
        cli(f"{RUN} --out {folder}")
    cli("report", tmp_path / "a/run", tmp_path / "b/run")
    assert index()["title"] == "run, run-2"
    assert len({row["id"] for row in index()["views"]["episodes"]}) == 4
    assert str(tmp_path) not in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("started", [True, False])
def test_view_opens_the_latest_run(cli, monkeypatch, started):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or started)
    cli(RUN)
    outcome = cli("view")
    page = load().folder.resolve() / "report.html"
    assert (outcome.code, opened, page.is_file()) == (0, [page.as_uri()], True)
    assert (page.as_uri() in outcome.err) is not started


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file or folder"),
        ("Saved in out\n{}", "is not JSON at line 1, column 1"),
        ("[NaN]", "cannot be shown"),
        ("[]", "holds no run"),
        ('{"loopholes": [], "unchecked": [], "searches": [1]}', "has a bad 'searches.0'"),
        ('{"episodes": [], "setups": 1}', "has a bad 'setups'"),
    ],
)
def test_bad_input_names_the_place_the_cause_and_the_fix(cli, text, cause):
    if text:
        write("saved.json", text)
    outcome = cli("report saved.json")
    assert outcome.code == 2
    assert re.match(f"saved.json: .*{cause}.*Give a run's folder", outcome.err)
    assert not Path("report.html").exists()


@pytest.mark.parametrize("line", ["report run --out", "replay medicine run --report"])
def test_only_a_page_is_overwritten(cli, line):
    cli(f"{RUN} --out run")
    outcome = cli(line, "run/run.sqlite")
    assert (outcome.code, "End it in .html" in outcome.err) == (2, True)
    assert len(load("run").episodes) == 2


@pytest.mark.parametrize(
    "line",
    [
        "replay rules.yaml run",
        "diff medicine rules.yaml run",
        "loopholes medicine --case expired-melatonin --constitution rules.yaml",
    ],
)
def test_the_flag_changes_neither_the_json_nor_the_exit_code(cli, line):
    cli(f"{RUN} --out run")
    rules("true")
    plain, reported = cli(f"{line} --json"), cli(f"{line} --json --report report.html")
    assert (reported.code, reported.out) == (plain.code, plain.out)
    assert len(index()["views"].keys() - {"regulations"}) == 1


@pytest.mark.slow
def test_a_replay_with_no_report_does_not_load_the_page(cli):
    cli(f"{RUN} --out run")
    program = (
        "import sys; from moot.cli import main; main(['replay', 'medicine', 'run']);"
        "sys.exit('moot.report.html' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 1}}, []),
        ({"a": {"b": 1}}, {"a": {"b": 2**70}}, [["a.b", "1", str(2**70)]]),
        ({"a": None}, {"b": None}, [["a", "null", None], ["b", None, "null"]]),
        ({"a": [1]}, {"a": [1, 1]}, [["a[1]", None, "1"]]),
        ({"a": [1, 2, 3]}, {"a": [2, 3]}, [["a[0]", "1", None]]),
    ],
)
def test_changes_to_the_world(before, after, expected):
    assert list(changes(before, after)) == expected
