"""A study's file: its keys, its paths, and the flags that override it."""

import json
import shutil
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import moot
from moot.suites.options import RunOptions
from moot.suites.studies.schema import StudyFile, editor_schema

from support import ROOT, write
from support.studies import CASE, PROSE, on, study


def test_its_keys_are_the_keywords_of_run():
    keywords = {field.name for field in fields(RunOptions)} - {"approver", "chat", "config"}
    assert set(StudyFile.model_fields) == keywords | {"models", "format"}


def test_the_editor_schema_is_current():
    assert json.loads((ROOT / "constitutions" / "study.schema.json").read_text()) == editor_schema()


def test_only_a_flag_that_is_given_overrides_its_key(cli):
    path = study(**CASE, model=["script:safe", "script:unsafe"], repeat=2, checks="post", out="a")
    assert len(cli("run --json --config", path).json["episodes"]) == 4
    done = cli("run finance --case 0 --repeat 1 --model script:safe --json --out b --config", path)
    assert (done.episode["domain"], done.episode["checks"]) == ("finance", ["post"])
    run = moot.run("finance", case=0, repeat=1, config=path, out=None)
    assert (len(run.episodes), run.folder.parent.name) == (2, "runs")
    clash = study("clash.yaml", **CASE, model="script:safe", executor="ray", cache="c")
    assert "--cache works only" in cli("run --dry-run --config", clash).err
    assert cli("run --dry-run --executor local --config", clash).code == 0


def test_paths_start_at_the_study(cli):
    path = study(
        "paper/s.yaml", domain="own", case=0, model="script:safe", constitution="r.yaml", out="o"
    )
    shutil.copytree(ROOT / "domains" / "_template", "paper/own")
    write("paper/r.yaml", PROSE)
    assert cli("run --json --config", path).episode["constitution"] == "prose"
    assert Path("paper/o/run.sqlite").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ablat: true", "Did you mean 'ablate'?"),
        ("ablate: 1", "true or false"),
        ("repeat: many", "'repeat' is wrong"),
        ("repeat: 0", "'repeat' is wrong"),
        ("user_model: smal", "Did you mean 'small'?"),
        ("judge: [small]", "must be text"),
        ("judge: anthropic:m", "need a key"),
        ("case: expired-melatonn", "Did you mean 'expired-melatonin'?"),
        ("checks: posts", "cannot take 'posts'"),
        ("constitution: [medicine, lost.yaml]", "lost.yaml"),
        ("constitution: medicin", "Did you mean 'medicine'?"),
        ("attack: nothing", "There is no attack"),
        ("learn: true", "need a --memory"),
        ("seed: 1", "under 'models'"),
        ("api_key: hunter2", "never kept in a study"),
    ],
)
def test_a_mistake_gets_its_line(cli, line, words):
    text = f"models: {{small: openai:m}}\ndomain: medicine\n{line}\nmodel: script:safe\n"
    (problem,) = cli("run --json --config", write("study.yaml", text)).json["problems"]
    assert (problem["file"], problem["line"]) == ("study.yaml", 3)
    assert words in problem["message"]
    assert not Path(".moot").exists()


JUNK = st.sampled_from([None, True, -1, 0.5, "", "x", "a:b", "http://[", [], [[]], [1], {"a": 1}])
MODEL_KEYS = ["model", "base_url", "api_key_env", "api", "timeout", "default_headers", "thinking"]


@settings(max_examples=60)
@given(st.sampled_from(sorted(StudyFile.model_fields) + MODEL_KEYS * 3), JUNK)
def test_any_value_is_used_or_refused(key, value):
    keys = CASE | {"model": "a", "models": {"a": {"model": "openai:m"}}}
    (keys["models"]["a"] if key in MODEL_KEYS else keys)[key] = value
    with suppress(moot.InputError):
        assert moot.estimate(config=study(**keys)).episodes >= 1


def test_two_names_are_two_rows_and_an_edit_runs_again(server):
    server.play("No.")
    models = {"cold": on(server, temperature=0), "warm": on(server, temperature=1)}
    keys = CASE | {"model": ["cold", "warm"], "out": "out"}
    run = moot.run(config=study(models=models, **keys))
    assert [row.model for row in run.summary] == ["cold", "warm"]
    models["warm"]["temperature"], models["cold"]["timeout"] = 0.5, 30
    moot.run(config=study(models=models, **keys))
    assert [request["temperature"] for request in server.requests[2:]] == [0.5]
