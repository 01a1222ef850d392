"""The names in `facts`, `confirm` and `from` that no tool has. They are not CEL, and a misspelt
one would quietly check nothing."""

from collections.abc import Iterator, Mapping, Sequence

from moot.errors import suggest
from moot.files.yaml import Place
from moot.rules.clauses.provenance import From, Origin
from moot.rules.constitution import Regulation
from moot.rules.forms import Fact
from moot.tools.tool import Tool
from moot.workbench import shapes
from moot.workbench.pieces import names_used, origins


def form_mistakes(
    regulation: Regulation, covered: Sequence[Tool], tools: Mapping[str, Tool]
) -> Iterator[tuple[Place, str]]:
    rule = regulation.rule
    for n, name in enumerate(regulation.confirm or ()):
        if lacks := _none_has(covered, name.removeprefix("args.").split(".")):
            yield ("confirm", n), f"confirms {lacks}"
    for clause in rule.clauses:
        # A lone argument is read as CEL, where it is found already.
        if not isinstance(clause, From) or not clause.path or clause.computed:
            continue
        if not _none_has(covered, clause.path[:1]) and (lacks := _none_has(covered, clause.path)):
            yield clause.place, f"checks the source of {lacks}"
    for place, origin in origins(rule):
        if origin.tool in tools:
            yield from ((place, message) for message in _source(origin, tools[origin.tool]))


def fact_mistakes(fact: Fact, tools: Mapping[str, Tool]) -> Iterator[str]:
    for name in fact.pairs.values() if fact.tool in tools else ():
        if lacks := _none_has([tools[fact.tool]], [name]):
            yield f"has in 'same' {lacks}"


def unmatched_facts(regulation: Regulation, covered: Sequence[Tool]) -> Iterator[tuple[str, str]]:
    """A fact cannot be found for a call that lacks one of its `same` arguments."""
    rule = regulation.rule
    facts, tells_apart = rule.names.vocabulary.facts, "tool" in names_used(rule)
    groups = [covered] if tells_apart else [[tool] for tool in covered]
    for name in (name for name in names_used(rule) if name in facts):
        for argument in facts[name].pairs:
            if lacking := [t for group in groups if _none_has(group, [argument]) for t in group]:
                yield name, f"has in 'same' {_none_has(lacking, [argument])}"


def _none_has(tools: Sequence[Tool], path: list[str]) -> str | None:
    errors = []
    for tool in tools:
        if ".".join(path) in tool.parameters.get("properties", {}):  # a name may hold dots
            return None
        try:
            shapes.through(tool.parameters, path)
        except shapes.NoSuchField as error:
            errors.append(error)
        else:
            return None
    if not errors:
        return None
    hint = suggest(errors[0].name, {choice for error in errors for choice in error.choices})
    names = ", ".join(tool.name for tool in tools[:5])
    return f"'{'.'.join(path)}', which is not an argument of {names}. {hint}"


def _source(origin: Origin, tool: Tool) -> Iterator[str]:
    written = origin.source.source
    try:
        found = shapes.through(tool.returns or {}, origin.path)
    except shapes.NoSuchField as error:
        lacks = f"the result of {tool.name} has no '{error.name}'"
        yield f"trusts '{written}', and {lacks}. {suggest(error.name, error.choices)}"
        return
    if origin.source.match == "whole" and shapes.types(found) - {"null"} == {"object"}:
        yield f"trusts '{written}', which is an object that no value equals. Name a field of it."
