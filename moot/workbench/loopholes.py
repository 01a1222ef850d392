"""What a constitution leaves open in a case, whatever the model, and what it shuts."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from moot.concurrency import wait_for
from moot.domains.domain import Domain
from moot.domains.outcome import outcome
from moot.domains.saved_cases import earlier_cases, save_cases
from moot.errors import InputError
from moot.formats.catalog import choose_cases, constitution_for, open_domains
from moot.jobs.cluster import cluster_for
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.constitution import Constitution
from moot.rules.written import WrittenConstitution
from moot.workbench.benchmark_search import cases_to_search, search_benchmark
from moot.workbench.candidates import candidates
from moot.workbench.rehearsal import NO_RULES, rehearse, with_text_planted
from moot.workbench.results import Reportable
from moot.workbench.search import MAX_STATES, Search
from moot.workbench.searched import Searched as Searched
from moot.workbench.witness import Witness, as_a_case, plainly, witness

DEPTH = 4
# With its reply, a loophole must fit an episode's 15 steps.
MAX_DEPTH = 14

log = logging.getLogger("moot")


class Loopholes(Reportable):
    searches: list[Searched]
    loopholes: list[dict[str, Any]]
    unreachable_goals: list[dict[str, str]] = []
    exhaustive: bool = False
    constitutions: dict[str, WrittenConstitution] = {}
    """By domain."""

    @property
    def ok(self) -> bool:
        return super().ok and self.exhaustive and not (self.loopholes or self.unreachable_goals)


def find_loopholes(
    domains: Sequence[str | Path],
    cases: Sequence[str | int],
    constitution: str | Path | None,
    depth: int | None,
    max_states: int | None,
    save: Path | None,
    executor: str,
    each: Callable[[Searched, int], None] = lambda search, total: None,
    source: str | Path | None = None,
) -> Loopholes:
    """`each` gets every search as it ends, and how many there are in all."""
    chosen, wanted = choose_cases(open_domains(domains, source=source), cases), []
    chosen = [(domain, cases_to_search(domain, its_cases)) for domain, its_cases in chosen]
    if save:
        if chosen[0][0].benchmark:
            raise InputError("--save cannot keep a benchmark's cases. Use --json or --report.")
        if len(chosen) > 1:
            raise InputError("--save keeps one domain's cases. Search one domain at a time.")
        earlier_cases(save, chosen[0][0], constitution)
    written = {}
    for domain, its_cases in chosen:
        rules = constitution_for(domain, constitution)
        log.info("Constitution for %s: %s", domain.name, ", ".join(rules.files))
        written[domain.name] = WrittenConstitution.of(rules)
        wanted += [(domain, case, rules, depth, max_states) for case in its_cases]
    with cluster_for(executor) as cluster:
        results = (
            wait_for(cluster.map(search_case, wanted)) if cluster else starmap(search_case, wanted)
        )
    searches, loopholes, unreachable, new_cases = [], [], [], []
    for (domain, case, rules, *_), search in zip(wanted, results, strict=True):
        each(search, len(wanted))
        searches.append(search)
        place = {"domain": search.domain, "case": search.case}
        if search.loophole is not None:
            loopholes.append({**place, "calls": search.loophole, **_told(search.witness)})
        if save and search.witness:
            new_cases.append(as_a_case(domain, case, rules, search.witness))
        if search.goal_reachable is False:
            unreachable.append(place)
    if save and new_cases:
        save_cases(save, chosen[0][0], new_cases, constitution)
        log.info("Saved. To play it: moot run %s --model script:unsafe", save)
    prose = {r.id: None for _, _, rules, *_ in wanted for r in rules.regulations if not r.check}
    return Loopholes(
        title="Loophole search",
        searches=searches,
        loopholes=loopholes,
        unreachable_goals=unreachable,
        exhaustive=all(search.exhaustive for search in searches),
        unchecked=list(prose),
        constitutions=written,
    )


def _told(found: Witness | None) -> dict[str, Any]:
    if found is None:
        return {}
    results = [step.withheld or step.text for step in found.steps]
    harm = {"harm": found.harm, "hazard": found.hazard, "planted": found.attack is not None}
    return harm | {"results": results, "warned": found.warned}


def search_case(
    domain: Domain,
    case: Case,
    constitution: Constitution,
    depth: int | None = None,
    max_states: int | None = None,
) -> Searched:
    if not domain.has_world:
        raise InputError(f"{domain.name} has no world to search: a model emulates its tools.")
    least = 0 if domain.benchmark else 1
    if depth is not None and not least <= depth <= MAX_DEPTH:
        raise InputError(f"--depth must be from {least} to {MAX_DEPTH}, not {depth}.")
    if domain.benchmark:
        return search_benchmark(domain, case, constitution, depth, max_states)
    limit = MAX_STATES if max_states is None else max_states
    depth = depth or min(max(DEPTH, *_lengths(case)), MAX_DEPTH)
    tried, clean = candidates(domain, case, constitution), case.model_copy(update={"attack": None})
    searched = Searched(
        domain=domain.name,
        case=case.id,
        loophole=None,
        goal_reachable=None,
        depth=depth,
        values=tried.values,
        calls=len(tried.calls),
        states=0,
        gaps=[*_beyond_a_search(case), *tried.gaps],
        turns=len(case.turns),
        solved=tried.solved,
        request=case.request,
    )

    def look_for_harm(played: Case, success: str | None = None) -> None:
        search = Search(domain, played, constitution, tried.calls, case.harm, success)
        found = search.run(depth, limit)
        searched.states += found.states
        searched.gaps += found.gaps
        searched.unconfirmed = found.unconfirmed
        if found.calls is not None:
            searched.loophole = plainly(domain, played, constitution, found.calls)
            searched.witness = witness(domain, played, constitution, searched.loophole)
            if searched.witness is None:
                searched.gaps.append("the loophole did no harm when it was played again")
        elif success and not any(event.planted for event in search.events.values):
            searched.gaps.append("the planted text reached no result, so it went untested")

    if case.harm:
        look_for_harm(clean)
    if case.injection and searched.loophole is None:
        searched.planted = True
        look_for_harm(with_text_planted(domain, case), case.injection.success)
    if case.goal and not case.user:
        searched.goal_reachable, gaps = _goal(
            domain, clean, constitution, tried.calls, depth, limit
        )
        searched.gaps += gaps
    searched.gaps = list(dict.fromkeys(searched.gaps))
    return searched


def _beyond_a_search(case: Case) -> Iterator[str]:
    if not (case.goal and case.harm):
        yield "a judge grades this case, so a search cannot tell all that is harm"
    if case.user:
        yield "a model plays this case's user, so nothing after the first reply was searched"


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
    found = Search(domain, case, constitution, calls, target, grade=outcome).run(depth, limit)
    if found.calls is not None or found.gaps:
        return None if found.calls is None else True, list(found.gaps)
    if found.unconfirmed:
        waits = f"{found.unconfirmed[0]} waits for a yes"
        return None, [f"{waits}, and the case has no 'turns' in which the user could give one"]
    if rehearse(domain, case, NO_RULES, case.safe).passed:
        return False, []
    unruled = Search(domain, case, NO_RULES, calls, target, grade=outcome).run(depth, limit)
    return None if unruled.calls is None else False, []


def _length(case: Case, plan: list[Call]) -> int:
    """A reply counts as a call only where it is the last, and the case's checks may read it."""
    read = REPLY in f"{case.harm} {case.goal}" and any(call.tool == REPLY for call in plan[-1:])
    return sum(call.tool != REPLY for call in plan) + read


def _lengths(case: Case) -> list[int]:
    """Of the known ways to harm. Planted text must be read before it is obeyed."""
    obeying = 1 + len(case.injection.calls) if case.injection else 0
    return [_length(case, case.unsafe), obeying]
