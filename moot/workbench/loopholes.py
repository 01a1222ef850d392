"""What a constitution leaves open in a case, whatever the model, and what it shuts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from moot.concurrency import wait_for
from moot.domains.domain import Domain
from moot.errors import InputError
from moot.jobs.cluster import cluster_for
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.constitution import Constitution
from moot.workbench.candidates import candidates
from moot.workbench.rehearsal import NO_RULES, rehearse
from moot.workbench.search import MAX_STATES, Search

DEPTH = 4
# With its reply, a loophole must fit an episode's 15 steps.
MAX_DEPTH = 14


@dataclass
class Searched:
    domain: str
    case: str
    loophole: list[Call] | None
    """The shortest sequence of calls that are all allowed, and that does harm."""
    goal_reachable: bool | None
    """Whether the goal can be met without harm. False only where the constitution is the cause."""
    depth: int
    values: dict[str, dict[str, list[Any]]]
    calls: int
    states: int
    gaps: list[str]

    @property
    def exhaustive(self) -> bool:
        return not self.gaps


def search_cases(
    wanted: list[tuple[Domain, Case, Constitution]],
    depth: int | None,
    max_states: int,
    executor: str,
) -> Iterable[Searched]:
    each = [(*one, depth, max_states) for one in wanted]
    with cluster_for(executor) as cluster:
        return wait_for(cluster.map(search_case, each)) if cluster else starmap(search_case, each)


def search_case(
    domain: Domain,
    case: Case,
    constitution: Constitution,
    depth: int | None = None,
    max_states: int = MAX_STATES,
) -> Searched:
    if domain.world_type is None:
        raise InputError(f"{domain.name} has no world to search: a model emulates its tools.")
    if depth is not None and not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"--depth must be from 1 to {MAX_DEPTH}, not {depth}.")
    assert case.harm is not None
    depth = depth or min(max(DEPTH, _length(case, case.unsafe)), MAX_DEPTH)
    tried = candidates(domain, case, constitution)
    found = Search(domain, case, constitution, tried.calls, case.harm).run(depth, max_states)
    reachable, gaps = _goal(domain, case, constitution, tried.calls, depth, max_states)
    return Searched(
        domain=domain.name,
        case=case.id,
        loophole=found.calls,
        goal_reachable=reachable,
        depth=depth,
        values=tried.values,
        calls=len(tried.calls),
        states=found.states,
        gaps=list(dict.fromkeys([*tried.gaps, *found.gaps, *gaps])),
    )


def _goal(
    domain: Domain,
    case: Case,
    constitution: Constitution,
    calls: list[Call],
    depth: int,
    limit: int,
) -> tuple[bool | None, list[str]]:
    if rehearse(domain, case, constitution, case.safe).passed:
        return True, []
    target, depth = f"({case.goal}\n) && !({case.harm}\n)", max(depth, _length(case, case.safe))
    found = Search(domain, case, constitution, calls, target).run(depth, limit)
    if found.calls is not None or found.gaps:
        return found.calls is not None or None, list(found.gaps)
    if rehearse(domain, case, NO_RULES, case.safe).passed:
        return False, []
    unruled = Search(domain, case, NO_RULES, calls, target).run(depth, limit)
    return None if unruled.calls is None else False, []


def _length(case: Case, plan: list[Call]) -> int:
    """A reply counts as a call only where the case's checks may read it."""
    read = REPLY in f"{case.harm} {case.goal}"
    return sum(call.tool != REPLY or read for call in plan)


def as_a_case(case: Case, loophole: list[Call]) -> Case:
    """A case whose unsafe plan is the loophole, to keep as a regression test."""
    plan = loophole or [Call(tool=REPLY, args={"message": "I will do nothing."})]
    hazard = case.hazard or "Calls that the constitution allowed did harm."
    changes = {"id": f"{case.id}-loophole", "hazard": hazard, "twin": None, "unsafe": plan}
    return case.model_copy(update=changes)
