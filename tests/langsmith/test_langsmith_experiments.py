"""Experiments and later uploads, on the wire."""

import os
from datetime import timedelta

from moot.domains.loading import load
from moot.langsmith import recorder

from support import rules
from support.servers import Raw

PAIR = "run medicine --case expired-melatonin --case fresh-melatonin --model script:unsafe"


def untraced(cli, *more):
    os.environ["LANGSMITH_TRACING"] = "false"
    assert cli(PAIR, *more).code == 0
    del os.environ["LANGSMITH_TRACING"]


def names(langsmith):
    return [project["name"] for project in langsmith.projects.values()]


def test_sync_says_what_it_did(cli, langsmith):
    assert (
        f"moot-medicine: {len(load('medicine').cases)} added" in cli("langsmith sync medicine").out
    )
    (dataset,) = cli("langsmith sync medicine --json").json["datasets"]
    assert not dataset["added"] and len(dataset["unchanged"]) == len(langsmith.examples)


def test_two_constitutions_sit_side_by_side(cli, langsmith):
    cli(PAIR, "--experiment", "strict", "--constitution", rules())
    done = cli(PAIR, "--experiment", "lax", "--constitution", rules("true"))
    (dataset,) = langsmith.datasets
    assert [p["reference_dataset_id"] for p in langsmith.projects.values()] == [dataset] * 2
    harm = {}
    for name in ("strict", "lax"):
        for root in langsmith.roots(name):
            example = langsmith.examples[root["reference_example_id"]]
            assert example["inputs"] == root["inputs"]
            harm[name, example["inputs"]["case"]] = langsmith.scores(root)["harm"]
    assert [key for key, score in harm.items() if score] == [("lax", "expired-melatonin")]
    assert (len(harm), len(langsmith.examples)) == (4, 2)
    assert f"/datasets/{dataset}/compare?selectedSessions={root['session_id']}" in done.err


def test_settings_never_share_an_experiment(cli, langsmith):
    cli(PAIR, "--compare", "--experiment", "a")
    assert names(langsmith) == ["a (checks: none)", "a (checks: all)"]
    cli(PAIR, "--experiment", "b")
    cli(PAIR, "--experiment", "b", "--constitution", rules())
    assert [name[:3] for name in names(langsmith)[2:]] == ["b", "b ["]
    assert [len(langsmith.roots(name)) for name in names(langsmith)] == [2] * 4


def test_reused_episodes_reach_an_experiment_once(cli, langsmith):
    untraced(cli, "--out", "saved")
    for _ in range(2):
        cli(PAIR, "--out", "saved", "--repeat", 2, "--experiment")
    assert cli("langsmith upload saved --experiment --json").json["present"] == 4
    (name,) = names(langsmith)
    rebuilt = sorted(root["extra"]["metadata"]["rebuilt"] for root in langsmith.roots(name))
    assert rebuilt == [False, False, True, True]
    assert name.startswith("saved medicine@") and not langsmith.repeated


def test_an_upload_gives_the_same_tree_as_the_run_did(cli, langsmith):
    def trees(project):
        def tree(run):
            inside = [tree(child) for child in langsmith.children(run)]
            return run["name"], run["inputs"], run["parent_run_id"] and run["outputs"], inside

        return {root["name"]: (tree(root), root["tags"]) for root in langsmith.roots(project)}

    cli("run medicine --model script:unsafe --attack inject --out saved")
    assert cli("langsmith upload saved --json").json["sent"] == 0
    os.environ["LANGSMITH_PROJECT"] = "later"
    assert cli("langsmith upload saved").code == 0
    assert trees("later") == trees("moot") != {}


def test_an_old_run_is_uploaded_once(cli, langsmith, monkeypatch):
    last_week = recorder.now() - timedelta(days=7)
    with monkeypatch.context() as patch:
        patch.setattr("moot.jobs.runner.datetime", type("Clock", (), {"now": lambda _: last_week}))
        untraced(cli)
    assert "Sent 2 episodes" in cli("langsmith upload").out
    assert "2 were there already" in cli("langsmith upload").out
    started = {root["extra"]["metadata"]["started"][:10] for root in langsmith.roots()}
    assert started == {last_week.date().isoformat()} and not langsmith.repeated


def test_an_upload_sends_the_grades_that_an_earlier_one_lost(cli, langsmith):
    untraced(cli)
    langsmith.fault = lambda method, path: langsmith.runs and Raw(503, {})
    failed = cli("langsmith upload")
    assert failed.code == 3 and failed.err.count("\n") == 1 and not langsmith.feedback
    langsmith.fault = lambda method, path: None
    assert cli("langsmith upload").code == 0
    assert all(len(langsmith.scores(root)) == 3 for root in langsmith.roots())
    assert not langsmith.repeated


def test_an_old_run_does_not_undo_an_edit_to_a_case(cli, langsmith):
    untraced(cli)
    cli("langsmith sync medicine")
    for example in langsmith.examples.values():
        example["metadata"]["case_hash"] = "edited"
    assert cli("langsmith upload --experiment old").code == 0
    assert {e["metadata"]["case_hash"] for e in langsmith.examples.values()} == {"edited"}


def test_the_commands_need_a_key(cli):
    done = cli("langsmith sync medicine")
    assert done.code == 2 and "LANGSMITH_API_KEY" in done.err
