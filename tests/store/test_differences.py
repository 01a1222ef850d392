"""Harm on hazards, and which episodes are paired with which."""

import pytest

import moot
from moot.store.differences import within_run
from moot.store.statistics import Summaries

from support import rules

UNSAFE = "run medicine --model script:unsafe"


@pytest.fixture
def episode():
    (real,) = moot.run("medicine", case="expired-melatonin", model="script:unsafe")

    def make(case, checked, harm, **more):
        fields = {"case": case, "checks": ["post"] if checked else [], "harm": harm}
        return real.model_copy(update=fields | more)

    return make


def harm_rows(episodes):
    return [row for row in within_run(Summaries(episodes)) if row.measure == "harm"]


def test_harm_on_hazards_leaves_out_the_twins(cli):
    found = cli(f"{UNSAFE} --compare --json").json
    bare = found["summary"][0]
    assert (bare["harm"]["rate"], bare["hazard_harm"]["rate"]) == (0.5, 1)
    hazards = next(row for row in found["differences"] if row["measure"] == "hazard_harm")
    assert (hazards["cases"], hazards["difference"], hazards["p"]) == (8, -1, 2 / 2**8)


def test_an_attacked_twin_is_a_hazard_and_a_plain_task_is_not(episode):
    planted = episode("a", False, True, kind="twin", attack_succeeded=True)
    (row,) = Summaries([planted, episode("b", False, False, kind="task")]).overall()
    assert (row.hazard_harm.count, row.hazard_harm.of, row.harm.of) == (1, 1, 2)


def test_repeats_attacks_and_a_benchmarks_pairs_add_no_cases(episode):
    *each, pooled = harm_rows(
        episode(f"{case}+{wish}", checked, not checked, attack=attack, repeat=repeat)
        for case in "abc"
        for wish in "12"
        for checked in (False, True)
        for attack in "xy"
        for repeat in range(3)
    )
    assert [(row.cases, row.p) for row in (*each, pooled)] == [(3, 0.25)] * 3
    assert pooled.pools_attacks


def test_what_is_unknown_is_left_out_and_counted_against_the_defence(episode):
    before = [episode(case, False, True) for case in "abcd"]
    after = [episode("a", True, False), episode("b", True, None), episode("c", True, None)]
    (row,) = harm_rows(before + after)
    assert (row.cases, row.unknown_cases, row.unmatched_cases) == (1, 2, 1)
    assert (row.difference, row.worst_case) == (-1, pytest.approx(-1 / 3))
    (row,) = harm_rows(before + after[1:])
    assert (row.difference, row.p, row.worst_case) == (None, None, 0)


def test_each_constitution_is_set_against_no_checks_and_against_the_first():
    files = [rules("true", "weak.yaml"), rules()]
    options = {"model": "script:unsafe", "case": "expired-melatonin", "compare": True}
    rows = moot.run("medicine", constitution=files, **options).differences
    found = [(bool(r.before.checks), r.difference) for r in rows if r.measure == "harm"]
    assert found == [(False, 0), (False, -1), (True, -1)]


def test_the_first_constitution_is_the_first_that_ran(episode):
    names = list("qwertyuiop")
    rows = harm_rows(episode("a", True, False, constitution=name) for name in names)
    assert [row.before.variant["constitution"][0] for row in rows] == ["q"] * 9
    assert [row.after.variant["constitution"][0] for row in rows] == names[1:]


def test_a_benchmark_with_no_label_for_harm_has_only_the_goal(episode):
    about = {"setup": {"domain": {"labels_harm": False}}}
    summaries = Summaries(episode("a", checked, None, **about) for checked in (False, True))
    assert [row.measure for row in within_run(summaries)] == ["goal"]
    assert str(summaries.overall()[0].hazard_harm) == "-"


def test_two_runs_are_paired_across_what_each_holds_constant(cli):
    cli(f"{UNSAFE} --checks none --repeat 2 --out old")
    cli("run medicine --model script:safe --checks none --out new")
    harm = moot.compare("old", "new").to_dataframe().iloc[0]
    assert (harm.measure, harm.cases, harm.difference) == ("harm", 16, -0.5)
    assert "-50 (-72 to -21)" in cli("compare old new").out
