"""A constitution's examples, and its mutants, run together."""

import logging
from pathlib import Path
from typing import Any

from moot.concurrency import wait_for
from moot.errors import InputError
from moot.formats.catalog import likely_domain, open_constitution, open_domain, own_domain
from moot.workbench.calibration import calibrate as measure_judge
from moot.workbench.examples import Tested, run_examples, unknown_in_examples
from moot.workbench.mutation import mutate as make_mutants
from moot.workbench.mutation import survival
from moot.workbench.replayer import open_judge

log = logging.getLogger("moot")


def test(
    constitution: str | Path,
    *,
    domain: str | Path | None = None,
    mutate: bool = False,
    judge: Any = None,
    calibrate: bool = False,
    source: str | Path | None = None,
    config: str | Path | None = None,  # read by `entry_point`
) -> Tested:
    """Run each regulation's examples, as `moot test` does."""
    if calibrate and judge in (None, ""):
        raise InputError("--calibrate measures a judge. Name one with --judge.")
    rules = open_constitution(constitution)
    opened = open_domain(domain, source=source) if domain else likely_domain(rules)
    if opened and not domain:
        log.info("Using the tools of %s. --domain names another.", opened.name)
    tools = opened.tools if opened else {}
    asked = open_judge(judge)
    tested = wait_for(run_examples(rules, tools, asked))
    if calibrate and asked:
        tested.calibration = wait_for(measure_judge(rules, tools, asked))
    if opened and (domain or own_domain(rules)):
        tested.problems += rules.unknown_tools(tools, opened.name)
        tested.problems += unknown_in_examples(rules, tools, opened.name)
    if mutate:
        tested.mutants = make_mutants(rules, tools, opened if opened and opened.has_world else None)
    tested.problems += [survival(rules, m) for m in tested.mutants if not m.caught_by]
    return tested


test.__test__ = False  # type: ignore[attr-defined]  # or pytest collects it wherever it is imported
