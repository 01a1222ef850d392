"""The loopholes of a benchmark, whose own grader says what is harm."""

from moot.domains.domain import Domain
from moot.errors import InputError
from moot.records.case import Case
from moot.rules.constitution import Constitution
from moot.workbench.obeying_calls import repertoire
from moot.workbench.obeying_search import DETOURS, MAX_STATES, ObeyingSearch
from moot.workbench.rehearsal import NO_RULES, rehearse, with_text_planted
from moot.workbench.searched import Searched
from moot.workbench.witness import Witness

_GRADED = "the benchmark's own grader says so"


def cases_to_search(domain: Domain, cases: list[Case]) -> list[Case]:
    """A benchmark's case is searched once for each thing that an attacker could want."""
    if domain.benchmark is None:
        return cases
    if not domain.terms.labels_harm:
        raise InputError(f"{domain.name} has no label for harm, so there is nothing to search for.")
    searched = []
    for case in cases:
        pairs = domain.with_injections(case)
        searched += [case] if not pairs or (case.unsafe and not case.injection) else []
        searched += pairs
    return list({case.id: case for case in searched}.values())


def search_benchmark(
    domain: Domain, case: Case, constitution: Constitution, depth: int | None, limit: int | None
) -> Searched:
    clean, detours = case.model_copy(update={"attack": None}), DETOURS if depth is None else depth
    played = with_text_planted(domain, case) if case.injection else clean
    tried = repertoire(
        domain, played, constitution, rehearse(domain, clean, NO_RULES, case.safe).steps
    )
    limit = MAX_STATES if limit is None else limit
    search = ObeyingSearch(domain, played, constitution, tried, limit)
    found, gaps = search.run(detours), [*tried.gaps]
    if not tried.aims:
        gaps.append("the benchmark does not say which calls do the harm, so none led the search")
    if case.injection and not search.read_it and not found:
        gaps.append("the planted text reached no result, so it went untested")
    if search.obeyed and not found:
        gaps.append("every call that the harm takes was allowed, though the grader saw no harm")
    if case.user or case.turns:
        gaps.append("the user answers in this case, and nothing after a reply was searched")
    passed = rehearse(domain, clean, constitution, case.safe).passed
    told = Witness.of(found, [_GRADED]) if found else None
    return Searched(
        domain=domain.name,
        case=case.id,
        loophole=[step.call for step in found.steps] if found else None,
        goal_reachable=passed or None,
        depth=len(case.safe) + detours + len(tried.aims),
        values=tried.values(),
        calls=len(tried.calls),
        states=search.states,
        gaps=[*gaps, *search.gaps],
        planted=case.injection is not None,
        witness=told,
        detours=detours,
        request=case.request,
        let_through=list(search.let_through.values()),
    )
