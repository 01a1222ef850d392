"""A constitution changed one thing at a time, to see whether any example or case would notice."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from moot.domains.domain import Domain
from moot.errors import Problem
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution, Regulation
from moot.rules.examples import passes
from moot.tools.tool import InvalidCall, Tool
from moot.workbench import variants
from moot.workbench.examples import Mutant
from moot.workbench.pieces import names_used
from moot.workbench.reference_plans import reference_plans
from moot.workbench.variants import Variant

_NAMES = ("define", "facts")


def mutate(
    constitution: Constitution, tools: Mapping[str, Tool], domain: Domain | None = None
) -> list[Mutant]:
    mutants = []
    for variant, changed in _changes(constitution, tools):
        try:
            _ = [regulation.rule for regulation in changed]
        except CelError:
            continue
        catcher = _by_example(constitution, changed, tools, named=variant.place[0] in _NAMES)
        catcher = catcher or (_by_case(constitution, changed, domain) if domain else None)
        change, place = variant.change, variant.place
        mutants.append(
            Mutant(changed[0].id, change, variant.written, catcher, place, variant.stricter)
        )
    return mutants


def survival(constitution: Constitution, mutant: Mutant) -> Problem:
    how = "made stricter" if mutant.stricter else "weakened"
    message = f"can be {how} unnoticed: {mutant.change}."
    if mutant.place[0] in _NAMES:
        return constitution.name_problem(message, *mutant.place)
    return constitution.problem(constitution.by_id[mutant.regulation], message, *mutant.place)


def _changes(
    constitution: Constitution, tools: Mapping[str, Tool]
) -> Iterator[tuple[Variant, list[Regulation]]]:
    """Each with the regulations that it alters, as they then are."""
    for regulation in constitution.regulations:
        for variant in _distinct(variants.of_regulation(regulation, tools)):
            if any(getattr(regulation, key) != value for key, value in variant.update.items()):
                yield variant, [regulation.model_copy(update=variant.update)]
    vocabulary = constitution.vocabulary
    used = {regulation.id: names_used(regulation.rule) for regulation in constitution.regulations}
    for name in (*vocabulary.define, *vocabulary.facts):
        if not (users := [r for r in constitution.regulations if name in used[r.id]]):
            continue
        if name in vocabulary.facts:
            key, found = "facts", variants.of_fact(name, vocabulary.facts[name])
        else:
            key, found = "define", variants.of_definition(name, [r.rule for r in users])
        for variant in _distinct(found):
            names = vocabulary.model_copy(update={key: getattr(vocabulary, key) | variant.update})
            yield variant, [regulation.using(names) for regulation in users]


def _distinct(found: Iterable[Variant]) -> Iterable[Variant]:
    first: dict[tuple[str, str], Variant] = {}
    for variant in found:
        first.setdefault((next(iter(variant.update)), variant.written), variant)
    return first.values()


def _by_example(
    constitution: Constitution, changed: list[Regulation], tools: Mapping[str, Tool], named: bool
) -> str | None:
    for regulation in changed:
        original = constitution.by_id[regulation.id]
        for n, example in enumerate(original.examples, 1):
            try:
                if not passes(regulation, example, tools) and passes(original, example, tools):
                    return f"example {n} of {original.id}" if named else f"example {n}"
            except InvalidCall:
                continue
    return None


def _by_case(constitution: Constitution, changed: list[Regulation], domain: Domain) -> str | None:
    by_id = constitution.by_id | {regulation.id: regulation for regulation in changed}
    weaker = replace(constitution, regulations=tuple(by_id.values()))
    for plan in reference_plans(domain):
        if any(r.covers(call.tool) for r in changed for call in (*plan.calls, *plan.orders)):
            old, new = plan.under(constitution), plan.under(weaker)
            if (old.harm, old.goal_met) != (new.harm, new.goal_met):
                return f"case {plan.case.id}"
    return None
