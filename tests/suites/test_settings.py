"""A setting is one thing to slots, summary rows and comparisons; and runs share a folder."""

import asyncio
from pathlib import Path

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
