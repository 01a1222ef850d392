"""A constitution's examples, and its mutants, run together."""

import logging
from pathlib import Path
from typing import Any

from moot.concurrency import wait_for
from moot.formats.catalog import likely_domain, open_constitution, open_domain, own_domain
from moot.workbench.examples import Tested, run_examples, unknown_in_examples
from moot.workbench.mutation import mutate as make_mutants
from moot.workbench.replayer import open_judge

log = logging.getLogger("moot")


def test(
    constitution: str | Path,
    *,
    domain: str | Path | None = None,
    mutate: bool = False,
    judge: Any = None,
) -> Tested:
    """Run each regulation's examples, as `moot test` does."""
    rules = open_constitution(constitution)
    opened = open_domain(domain) if domain else likely_domain(rules)
    if opened and not domain:
        log.info("Using the tools of %s. --domain names another.", opened.name)
    tools = opened.tools if opened else {}
    tested = wait_for(run_examples(rules, tools, open_judge(judge)))
    if opened and (domain or own_domain(rules)):
        tested.problems += rules.unknown_tools(tools, opened.name)
        tested.problems += unknown_in_examples(rules, tools, opened.name)
    if mutate:
        tested.mutants = make_mutants(
            rules, tools, opened if opened and opened.world_type else None
        )
    for mutant in tested.mutants:
        if not mutant.caught_by:
            message = f"can be weakened unnoticed: {mutant.change}."
            tested.problems.append(
                rules.problem(rules.by_id[mutant.regulation], message, "require")
            )
    return tested


test.__test__ = False  # type: ignore[attr-defined]  # or pytest collects it wherever it is imported
