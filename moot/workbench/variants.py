"""A regulation, a definition or a fact with one thing changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from moot.files.json import to_json
from moot.files.yaml import Place
from moot.rules.check import Check
from moot.rules.clauses.limit import Limited
from moot.rules.clauses.provenance import Origin
from moot.rules.constitution import Regulation
from moot.rules.forms import Fact, Limit, Source
from moot.rules.rule import Rule
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.tools.tool import Tool
from moot.workbench.pieces import origins, written_checks
from moot.workbench.weakenings import moved, polarities, weakenings

_ALLOW: dict[str, Any] = {
    "require": "true",
    "needs": [],
    "limit": None,
    "confirm": None,
    "from_": {},
    "asked": [],
}
_SMALLER = {"w": "7d", "d": "24h", "h": "60m", "m": "60s"}
_TESTS = {"_&&_", "_||_", "!_", "_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "@in", "exists"}
_TESTS |= {"all", "mentions", "matches", "contains", "startsWith", "endsWith"}


@dataclass(frozen=True)
class Variant:
    place: Place
    change: str
    update: dict[str, Any]
    """The keys that change, with their new values."""
    stricter: bool = False
    """It takes away a way through, so that only a call which must be allowed can show it."""

    @property
    def written(self) -> str:
        value = next(iter(self.update.values()))
        return value if isinstance(value, str) else to_json(_plain(value))


def of_regulation(regulation: Regulation, tools: Mapping[str, Tool]) -> Iterator[Variant]:
    rule = regulation.rule
    if rule.clauses:
        yield Variant(rule.clauses[0].place[:1], "allow everything", _ALLOW)
    if len(rule.clauses) > 1:
        yield from _without_a_clause(regulation)
    if rule.when:
        for change, weaker in _weaker(rule.when, False):
            yield Variant(("when",), f"in 'when', {change}", {"when": weaker})
    if rule.when and rule.clauses:
        yield Variant(("when",), "drop 'when'", {"when": ""}, stricter=True)
    checks, sources = dict(rule.checks), [source for _, source in regulation.required]
    for n, (place, _) in enumerate(regulation.required):
        for change, weaker in _weaker(checks[place], True):
            listed = [*sources[:n], weaker, *sources[n + 1 :]]
            yield Variant(place, change, {"require": listed if len(place) > 1 else weaker})
    for clause in rule.clauses:
        if isinstance(clause, Limited):
            yield from _of_limit(clause, rule, _arguments(regulation, tools))
    for place, origin in origins(rule):
        yield from _of_source(regulation, place, origin)
    for n, name in enumerate(confirm := regulation.confirm or []):
        yield Variant(("confirm", n), f"do not confirm '{name}'", {"confirm": _but(confirm, n)})
    for n, word in enumerate(asked := regulation.asked):
        if len(asked) > 1:
            yield Variant(("asked", n), f"drop the word '{word}'", {"asked": _but(asked, n)}, True)
        if (first := word.split()[0]) != word and first not in asked:
            update = {"asked": [*_but(asked, n), first]}
            yield Variant(("asked", n), f"accept '{first}' for '{word}'", update)


def of_definition(name: str, rules: list[Rule]) -> Iterator[Variant]:
    """Changed in each direction that helps a call through one of the rules that use it."""
    check, place = rules[0].names.defined(name), ("define", name)
    tree, wants = check.expression.tree, {w for rule in rules for w in _wanted(name, rule)}
    for wanted in (w for w in (True, False, None) if w in wants):
        for up in (True, False) if wanted is None else (wanted,):
            if tree.kind == "has" or (tree.kind != "select" and tree.name in _TESTS):
                yield Variant(place, f"make it always {to_json(up)}", {name: to_json(up)})
            for change, bound in moved(tree, up):
                yield Variant(place, change, {name: unparse(bound)})
        yield from (Variant(place, c, {name: weaker}) for c, weaker in _weaker(check, wanted))


def of_fact(name: str, fact: Fact) -> Iterator[Variant]:
    for own in fact.pairs:
        same = {key: value for key, value in fact.pairs.items() if key != own}
        changed = fact.model_copy(update={"same": same})
        yield Variant(("facts", name, "same"), f"take a look-up of any '{own}'", {name: changed})
    for n, tool in enumerate(fact.stale_after):
        changed = fact.model_copy(update={"stale_after": _but(fact.stale_after, n)})
        yield Variant(
            ("facts", name, "stale_after", n), f"stay fresh after {tool}", {name: changed}
        )


def _weaker(check: Check, wanted: bool | None) -> Iterator[tuple[str, str]]:
    for change, tree in weakenings(check.expression.tree, wanted):
        yield change, unparse(tree)


def _wanted(name: str, rule: Rule) -> set[bool | None]:
    """The values of a definition that help a call through, where True is also `greater`."""
    helps: dict[object, bool] = {"require": True, "when": False, "max": True, "sum": False}
    trees: list[tuple[Node, bool | None]] = [
        (check.expression.tree, helps.get(place[1] if place[0] == "limit" else place[0]))
        for place, check in written_checks(rule)
        if place[0] != "approver"  # no example says who approves
    ]
    trees += [(origin.when.expression.tree, True) for _, origin in origins(rule) if origin.when]
    found, seen = set(), set()
    for tree, wanted in trees:
        for use in polarities(tree, wanted):
            if use[0] == name:
                found.add(use[1])
            elif use[0] in rule.names.vocabulary.define and use not in seen:
                seen.add(use)
                trees.append((rule.names.defined(use[0]).expression.tree, use[1]))
    return found


def _without_a_clause(regulation: Regulation) -> Iterator[Variant]:
    sources = [source for _, source in regulation.required]
    for n, (place, source) in enumerate(regulation.required):
        yield Variant(place, f"drop `{' '.join(source.split())}`", {"require": _but(sources, n)})
    read = {name for _, check in regulation.rule.checks for name in check.reads.variables}
    for n, fact in enumerate(regulation.needs):
        if fact not in regulation.rule.names.used_by(read):  # a check that reads it needs it too
            update = {"needs": _but(regulation.needs, n)}
            yield Variant(("needs", n), f"drop the need for '{fact}'", update)
    for key in regulation.from_:
        rest = {other: listed for other, listed in regulation.from_.items() if other != key}
        yield Variant(("from", key), f"take '{key}' from anywhere", {"from_": rest})
    for key in ("limit", "confirm", "asked"):
        if getattr(regulation, key) != _ALLOW[key]:
            yield Variant((key,), f"drop '{key}'", {key: _ALLOW[key]})


def _of_limit(clause: Limited, rule: Rule, arguments: set[str]) -> Iterator[Variant]:
    limit: Limit = clause.limit

    def variant(key: str, value: Any, change: str, stricter: bool = False) -> Variant:
        update = {"limit": limit.model_copy(update={key: value})}
        return Variant(("limit", key), change, update, stricter)

    raised = [(change, unparse(bound)) for change, bound in moved(clause.max.expression.tree, True)]
    if not raised and limit.max not in rule.names.vocabulary.define:
        raised = [(f"raise the limit to {limit.max} + 1", f"({limit.max}\n) + 1")]
    for change, source in (*raised, *_weaker(clause.max, True)):
        yield variant("max", source, change)
    if shorter := _shorter(limit.within):
        yield variant("within", shorter, f"shorten the window {limit.within} to {shorter}")
    if limit.per:
        grouped = {path[0] for path in rule.reads_of(clause.per).paths("args") if path}
        if not arguments or arguments - grouped:
            finer = f"[dyn({limit.per}\n), dyn(args)]"
            yield variant("per", finer, "add up only calls whose arguments are all the same")
        if grouped:  # an example has one context, so it cannot show a second customer
            yield variant("per", "", "drop 'per'", stricter=True)
    if limit.shared:
        yield variant("shared", False, "leave out other conversations")


def _shorter(window: str) -> str | None:
    if window in ("", "day"):
        return "1h" if window else None
    count, unit = int(window[:-1]), window[-1]
    if count > 1:
        return f"{count - 1}{unit}"
    return _shorter(_SMALLER.get(unit, ""))


def _of_source(regulation: Regulation, place: Place, origin: Origin) -> Iterator[Variant]:
    key, n, source = str(place[1]), int(place[2]), origin.source
    others, name = _but(regulation.from_[key], n), source.source

    def variant(change: str, *instead: Source) -> Variant:
        update = {"from_": regulation.from_ | {key: [*others, *instead]}}
        return Variant(place, f"for '{key}', {change}", update, stricter=not instead)

    if others:
        yield variant(f"drop the source {name}")
    if n == 0 and all(each.source != "user" for each in regulation.from_[key]):
        yield variant("trust the user too", source, Source(source="user"))
    if origin.tool and (origin.path or source.match == "whole"):
        anywhere = source.model_copy(update={"source": origin.tool, "match": "mention"})
        yield variant(f"trust any text in the result of {origin.tool}, not just {name}", anywhere)
    if origin.when:
        for change, weaker in [("drop it", ""), *_weaker(origin.when, True)]:
            changed = source.model_copy(update={"when": weaker})
            yield variant(f"in the 'when' of {name}, {change}", changed)


def _arguments(regulation: Regulation, tools: Mapping[str, Tool]) -> set[str]:
    covered = [tool for tool in tools.values() if regulation.covers(tool.name)]
    names = {name for tool in covered for name in tool.parameters.get("properties", {})}
    return names.union(*(example.call.args for example in regulation.examples))


def _but(items: list[Any], n: int) -> list[Any]:
    return items[:n] + items[n + 1 :]


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
