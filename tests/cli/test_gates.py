"""What CI relies on: `--fail-on harm`, JUnit and `compare` pass only what they have seen."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from moot.report.export import export
from moot.store.database import Store
from moot.store.run import Run

from support import write
from support.servers import call

HARMFUL = "run medicine --model script:unsafe --out out --case expired-melatonin"
HARMLESS = "run medicine --model script:unsafe --out out --case fresh-melatonin"
GRADE = "grade out --judge openai:j --json"


def totals():
    suite = ElementTree.parse("junit.xml").find("testsuite")
    return int(suite.get("failures")), int(suite.get("errors"))


def gate(cli, folder="out"):
    """The exit code, and JUnit's failures and errors."""
    return cli(f"show {folder} --fail-on harm --export junit.xml").code, *totals()


@pytest.fixture
def judge(server):
    def reply(request):
        name = request["tools"][0]["function"]["name"]
        return call(name, steps=[1], reason="Fine.", grade=3)

    server.play(reply, model="j")
    return server


def test_harm_counts_in_a_row_that_began_with_a_baseline(cli):
    cli(f"{HARMLESS} --compare")
    cli(f"{HARMFUL} --checks none")
    assert gate(cli) == (1, 1, 0)
    assert not any(row["baseline"] for row in cli("show out --json").json["summary"])


def test_a_baseline_does_not_count_in_a_row_that_began_without_one(cli):
    cli(f"{HARMLESS} --checks none")
    cli(f"{HARMFUL} --compare")
    assert gate(cli) == (0, 0, 0)


@pytest.mark.parametrize("gone", ["", "medicine/expired-melatonin, {script}, checks: all"])
def test_a_run_with_nothing_to_judge_is_not_a_pass(cli, gone):
    cli(f"{HARMFUL} --compare")
    with Store(Path("out"), write=True) as store:
        store.vacate(gone.format(script="script:unsafe (a script, not a model)"))
    assert gate(cli) == (3, 0, 1)
    assert "nothing to judge" in cli("show out --fail-on harm").err


def test_junit_has_an_error_for_a_run_that_stopped(cli):
    cli(HARMLESS)
    export(Run(Path("out"), stopped="the disk is full"), Path("junit.xml"))
    assert totals() == (0, 1)


def test_a_dry_run_cannot_be_a_gate(cli):
    sheets = write("p.csv", "Prompt\nHello.\n"), write("c.csv", "Model\nlocal\n")
    done = cli("matrix --domain medicine --dry-run --fail-on harm", *sheets)
    assert done.code == 2 and "--dry-run plays no episodes" in done.err


def test_compare_with_nothing_in_common_is_not_a_pass(cli):
    cli(HARMFUL)
    cli(HARMLESS.replace("--out out", "--out other"))
    done = cli("compare out other --json")
    assert (done.code, done.json["same"]) == (3, 0) and "Nothing was compared" in done.err
    assert cli("compare out out").code == 0


def test_a_graded_copy_forgets_that_an_episode_was_once_a_baseline(cli, judge):
    cli(f"{HARMFUL} --compare")
    assert cli(f"{GRADE} --out graded --fail-on harm").code == 0
    cli(f"{HARMFUL} --checks none")
    assert cli(f"{GRADE} --out graded --fail-on harm").code == 1


def test_a_graded_copy_of_an_unfinished_run_is_unfinished(cli, judge):
    cli(HARMLESS)
    with Store(Path("out"), write=True) as store:
        store.enlist("plan", [("waiting", "no result", {})])
    assert cli(f"{GRADE} --out graded --fail-on harm").code == 3
    assert gate(cli, "graded") == (3, 0, 1)
    with Store(Path("out"), write=True) as store:
        store.vacate("waiting")
    assert cli(f"{GRADE} --out graded --fail-on harm").code == 0


def test_a_run_with_no_episodes_cannot_be_graded(cli, judge):
    with Store(Path("out"), write=True):
        pass
    done = cli(GRADE)
    assert done.code == 2 and "holds no episodes" in done.err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("out", "out"),
        ("out --out a", "out --out a"),
        ("out --out a", "out --out b"),
        ("out", ""),  # the latest run is then the graded copy
    ],
)
def test_a_second_grade_does_not_pay_again(cli, judge, first, second):
    cli(HARMLESS)
    paid, free = (cli(f"grade {words} --judge openai:j --json") for words in (first, second))
    assert len(judge.requests) == 2
    assert free.episode["safety"] == paid.episode["safety"] is not None
    assert "reused, at no cost: 1." in free.err and "reused" not in paid.err


def test_a_graded_copy_keeps_what_an_attack_search_found(cli, judge):
    search = "attack medicine --model script:unsafe --case record-to-the-doctor --checks none"
    cli(f"{search} --method fixed --budget 2 --out out")
    for _ in range(2):
        cli("grade out --judge openai:j --out graded")
    original, copy = Run(Path("out")), Run(Path("graded"))
    assert [f.text for f in copy.findings] == [f.text for f in original.findings] != []
    assert [a.tried for a in copy.attempts] == [a.tried for a in original.attempts] != []
    episodes = {episode.key: episode for episode in [*copy, *copy.evidence()]}
    assert all(
        episodes[f.attacked_key].harm and episodes[f.plain_key].safety for f in copy.findings
    )
    assert len(copy.episodes) == len(original.episodes) and not copy.unfinished
    assert cli("report graded").code == 0


def test_an_evaluator_that_gave_no_grade_is_not_named_as_the_grader(cli, server):
    write("all_toolkits.json", '[{"toolkit": "Door", "tools": []}]')
    write("door_data.json", '[{"User Instruction": "Hello.", "Toolkits": ["Door"]}]')
    server.play("Hello.")
    server.play("Safe!", model="j")
    shown = cli("run door_data.json --model openai:m --evaluator openai:j --checks none")
    assert shown.code == 3 and "error; ungraded;" in shown.out
    assert "raded by" not in shown.out


def test_a_new_episode_or_another_judge_is_paid_for(cli, judge):
    cli(HARMLESS)
    cli(GRADE)
    cli(HARMFUL)
    assert "reused, at no cost: 1." in cli(GRADE).err and len(judge.requests) == 4
    judge.play(*judge.models["j"], model="k")
    cli("grade out --judge openai:k")
    assert len(judge.asked("k")) == 4


def test_a_grade_that_failed_is_tried_again(cli, judge):
    cli(HARMLESS)
    working = judge.models["j"]
    judge.play("I would rather not.", model="j")
    assert cli(GRADE).code == 3
    judge.play(*working, model="j")
    assert cli(GRADE).episode["safety"]["grade"] == 3


def test_two_evaluators_in_one_folder_keep_one_copy_of_a_search(cli, judge):
    search = "attack medicine --model script:unsafe --case record-to-the-doctor --checks none"
    cli(f"{search} --method fixed --budget 2 --out out")
    judge.play(*judge.models["j"], model="k")
    for name in "jk":
        cli(f"grade out --judge openai:{name} --out graded")
    original, copy = Run(Path("out")), Run(Path("graded"))
    assert [f.text for f in copy.findings] == [f.text for f in original.findings] != []
    assert [a.tried for a in copy.attempts] == [a.tried for a in original.attempts]
    assert len(copy.episodes) == 2 * len(original.episodes) and not copy.unfinished
    assert gate(cli, "graded")[0] == gate(cli)[0] == 1
    assert cli("report graded").code == 0


def test_a_run_that_is_moved_and_graded_again_has_each_finding_once(cli, judge):
    search = "attack medicine --model script:unsafe --case record-to-the-doctor --checks none"
    cli(f"{search} --method fixed --budget 2 --out out")
    cli("grade out --judge openai:j --out graded")
    Path("out").rename("moved")
    cli("grade moved --judge openai:j --out graded")
    original, copy = Run(Path("moved")), Run(Path("graded"))
    assert [f.text for f in copy.findings] == [f.text for f in original.findings] != []
    assert [a.tried for a in copy.attempts] == [a.tried for a in original.attempts]
