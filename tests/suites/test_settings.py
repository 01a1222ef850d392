"""A setting is one thing to slots, summary rows and comparisons; and runs share a folder."""

import asyncio
from pathlib import Path

import numpy as np
import pytest

import moot

from support import rules

SCRIPT = {"model": "script:unsafe", "out": "out"}


def test_two_constitutions_in_one_folder_get_a_row_each(cli):
    for name, check in {"open.yaml": "true", "shut.yaml": "false"}.items():
        moot.run("medicine", case=0, constitution=rules(check, name), **SCRIPT)
    rows = moot.load("out").summary
    assert [row.harm.count for row in rows] == [1, 0]
    assert all(row.variant["constitution"] in cli("show out --summary").out for row in rows)


def test_an_edit_takes_the_place_of_what_it_outdates_and_a_copy_counts_once():
    for name, check in [("a.yaml", "true"), ("a.yaml", "false"), ("copy.yaml", "false")]:
        moot.run("medicine", case=0, constitution=rules(check, name), **SCRIPT)
    assert [episode.harm for episode in moot.load("out")] == [False]


def test_two_step_budgets_get_a_row_each_and_domains_share_one():
    for steps in (1, 15):
        moot.run(["medicine", "finance"], case=0, max_steps=steps, **SCRIPT)
    rows = [(row.variant, row.episodes) for row in moot.load("out").summary]
    assert rows == [({"max steps": "1"}, 2), ({"max steps": "default"}, 2)]


def test_two_runs_on_one_folder_wait_for_each_other():
    async def both():
        return await asyncio.gather(*(moot.arun("medicine", case=n, **SCRIPT) for n in (0, 1)))

    assert [len(run.episodes) for run in asyncio.run(both())] == [1, 1]
    assert len(moot.load(Path("out")).episodes) == 2


@pytest.mark.parametrize(
    "wrong", [{"repeat": "2"}, {"case": [None]}, {"model": 4}, {"compare": "no"}, {"executor": "x"}]
)
def test_an_argument_of_the_wrong_type_is_bad_input(wrong):
    with pytest.raises(moot.InputError, match=f"`{next(iter(wrong))}` must be"):
        moot.run("medicine", **wrong)


def test_constitutions_with_one_name_in_two_folders_get_a_row_each():
    for name, check in {"v1/rules/a.yaml": "true", "v2/rules/a.yaml": "false"}.items():
        moot.run("medicine", case=0, constitution=rules(check, name), **SCRIPT)
    assert [row.harm.count for row in moot.load("out").summary] == [1, 0]


def test_a_moved_constitution_leaves_no_stale_result_in_its_row():
    moot.run("medicine", case=0, constitution=rules("true", "a.yaml"), **SCRIPT)
    moved = rules("true", "b.yaml")
    run = moot.run("medicine", case=0, constitution=moved, approver=lambda *_: True, **SCRIPT)
    assert moot.load("out").episodes == run.episodes


def test_a_run_keeps_its_episodes_when_a_later_one_takes_their_slots():
    both = moot.run("medicine", case=[0, 1], compare=True, **SCRIPT)
    moot.run("medicine", case=0, checks="none", **SCRIPT)
    assert [episode.baseline for episode in both] == [True, True, False, False]
    old, new = (
        moot.run("medicine", case=0, constitution=rules(check), **SCRIPT)
        for check in ("true", "false")
    )
    assert [(d.old.harm, d.new.harm) for d in moot.compare(old, new).changed] == [(True, False)]


def test_paths_ranges_and_numpy_values_are_of_the_right_type():
    for case in ([np.int64(0), np.int64(1)], np.arange(2), range(2)):
        run = moot.run("medicine", case=case, compare=np.True_, repeat=np.float64(1), **SCRIPT)
        assert len(run.episodes) == 4
    with pytest.raises(moot.InputError, match="no such file"):
        moot.run("medicine", attack=Path("absent.yaml"), **SCRIPT)


@pytest.mark.parametrize("function", ["run", "loopholes", "validate"])
def test_no_domain_is_bad_input_and_never_a_pass(function):
    with pytest.raises(moot.InputError, match="Name a domain"):
        getattr(moot, function)([])
