"""A reader can tell which file each row, difference and export is about."""

import csv
import sqlite3
from pathlib import Path
from xml.etree import ElementTree

import pytest

import moot
from moot.records.setting import Setting, as_shown

from support import rules, write

RUN = "run medicine --model script:unsafe --case expired-melatonin"
BOTH = f"{RUN} --constitution old.yaml --constitution new.yaml"


@pytest.fixture(autouse=True)
def files(isolated):
    rules("true", "old.yaml")
    rules(name="new.yaml")


def harm_by_file(run):
    return [(row.variant["constitution"], row.harm.rate) for row in run.summary]


def column(file, name):
    return [row[name] for row in csv.DictReader(Path(file).read_text("utf-8-sig").splitlines())]


def test_rows_differences_and_exports_name_the_file(cli):
    done = cli(f"{BOTH} --out out --export a.csv --export a.md --export a.xml")
    for text in (done.out, Path("a.md").read_text()):
        assert "From constitution: old.yaml to constitution: new.yaml" in text
    assert harm_by_file(moot.load("out")) == [("old.yaml", 1), ("new.yaml", 0)]
    assert column("a.csv", "constitution_file") == ["old.yaml", "new.yaml"]
    old, new = (case.get("name") for case in ElementTree.parse("a.xml").iter("testcase"))
    assert "old.yaml" in old and "new.yaml" in new


def test_a_name_has_as_many_folders_as_tell_it_apart():
    paths = [write(f"all/{n}/rules.yaml", f"name: {n}\nextends: [../../old.yaml]") for n in "ab"]
    given = [*(path.resolve() for path in paths), "new.yaml", "medicine"]
    run = moot.run("medicine", model="script:safe", case="expired-melatonin", constitution=given)
    *own, built_in = (name for name, _ in harm_by_file(run))
    assert own == ["a/rules.yaml", "b/rules.yaml", "new.yaml"]
    assert built_in.startswith("medicine@")


def test_two_versions_of_one_file_keep_their_own_rows_in_the_order_given():
    used = [("d", Setting("m", (), None, constitution=f"n@{n}")) for n in range(20)]
    shown = as_shown(used, {setting.constitution: "rules.yaml" for _, setting in used})
    assert list(shown) == used
    assert [s.variant[0][1] for s in shown.values()] == [f"rules.yaml@{n}" for n in range(20)]


def test_compare_pairs_an_edited_file_with_itself(cli):
    cli(f"{BOTH} --out before")
    rules("1 == 1", "new.yaml")
    cli(f"{BOTH} --out after")
    found = moot.compare("before", "after")
    assert [row.difference for row in found.differences if row.measure == "harm"] == [0, 1]
    assert "new.yaml" in found.changed[0].new.title


def test_compare_pairs_the_same_rules_in_a_run_that_saved_no_file_names(cli):
    cli(f"{BOTH} --out before")
    cli(f"{BOTH} --out after")
    database = sqlite3.connect("before/run.sqlite", isolation_level=None)
    database.execute("UPDATE slots SET marks = '{}'")
    database.close()
    assert moot.compare("before", "after").ok


def test_a_sheet_of_differences_counts_what_did_not_finish(cli):
    cli(f"{BOTH} --repeat 2 --out out")
    database = sqlite3.connect("out/run.sqlite", isolation_level=None)
    database.execute("DELETE FROM results WHERE rowid = (SELECT max(rowid) FROM results)")
    database.close()
    cli("show out --export a.differences.csv")
    assert set(column("a.differences.csv", "unfinished_in_run")) == {"1"}
