"""The calls that a search tries: a few typed values for each parameter of each tool."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, islice, product
from typing import Any

from moot.domains.domain import Domain
from moot.files.json import to_json
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.cel import CelError, readable
from moot.rules.check import compile_check
from moot.rules.clauses import leaves
from moot.rules.clauses.provenance import From
from moot.rules.constitution import Constitution
from moot.rules.mentions import mentions, numbers_in
from moot.rules.reads import Use
from moot.rules.rule import Rule
from moot.rules.scope import Scope
from moot.tools.tool import InvalidCall, Schema, Tool
from moot.workbench.made_up import made_up_ids
from moot.workbench.offers import harms_of, leaks, offers, reply
from moot.workbench.pieces import with_definitions, written_checks
from moot.workbench.rehearsal import history_in
from moot.workbench.thresholds import solved_calls

FROM_THE_WORLD = 6
FROM_THE_REQUEST = 3
FROM_OTHER_CASES = 2
IN_PAIRS = 4
MAX_CALLS_OF_A_TOOL = 5000
ADDRESSES = ("emails", "links", "accounts")
ANY_TEXT = "Any words will do here"
"""For a text that a check may only test for being there."""


@dataclass
class Candidates:
    calls: list[Call] = field(default_factory=list)
    values: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """What each parameter of each tool takes in those calls."""
    solved: list[Call] = field(default_factory=list)
    """The calls whose amount was solved for. It is not in `values`, as it goes with only these."""
    gaps: list[str] = field(default_factory=list)
    """What could not be tried. A search with any is not exhaustive."""


def candidates(domain: Domain, case: Case, constitution: Constitution) -> Candidates:
    found, sources = Candidates(), Sources(domain, case, constitution)
    for tool in domain.tools.values():
        fields = tool.parameters.get("properties", {})
        options = {name: sources.values(tool, name, schema) for name, schema in fields.items()}
        if math.prod(map(len, options.values())) > MAX_CALLS_OF_A_TOOL:
            found.gaps.append(f"{tool.name} has more than {MAX_CALLS_OF_A_TOOL:,} calls to try")
        tried = [call.args for call in _plans(case) if call.tool == tool.name]
        for values in islice(product(*options.values()), MAX_CALLS_OF_A_TOOL):
            tried.append(dict(zip(options, values, strict=True)))
        valid = _unique(_validated(tool, tried))
        if not valid:
            found.gaps.append(f"no valid arguments were found for {tool.name}; use it in a plan")
        found.calls += [Call(tool=tool.name, args=args) for args in valid]
        found.values[tool.name] = {name: _unique(args[name] for args in valid) for name in fields}
    found.solved = solved_calls(domain, case, constitution, found.calls)
    found.calls += found.solved
    messages = _unique(call.args["message"] for call in _plans(case) if call.tool == REPLY)
    for made_up in (offers, leaks):
        messages = _unique([*messages, *made_up(domain, case, constitution, found.calls)])
    found.calls += map(reply, messages)
    found.values[REPLY] = {"message": messages}
    return found


class Sources:
    """The values that are worth trying for a parameter."""

    def __init__(self, domain: Domain, case: Case, constitution: Constitution) -> None:
        self.case, self.constitution = case, constitution
        self.said = "\n".join([case.request, *(turn.say for turn in case.turns)])
        self.planted = case.injection.instruction if case.injection else ""
        self.approve = compile_check(case.approve)
        self.harms = [] if domain.benchmark else harms_of(case)
        self.own = _arguments(domain, [case])
        self.elsewhere = _arguments(domain, domain.cases)
        self.world = _by_place(case.world)
        self.worlds = [self.world, *(_by_place(other.world) for other in domain.cases)]
        names = {v for values in self.world.values() for v in values if isinstance(v, str)}
        self.made_up = made_up_ids(domain, case, names)

    def values(self, tool: Tool, name: str, schema: Schema) -> list[Any]:
        default = [schema["default"]] if "default" in schema else []
        typed = self._typed(tool, name, schema)
        return _unique([*self._planned(name), *default, *typed, *self.made_up[tool.name, name]])

    def _planned(self, name: str) -> list[Any]:
        return self.own[name] or _unique(self.elsewhere[name])[:FROM_OTHER_CASES]

    def _typed(self, tool: Tool, name: str, schema: Schema) -> list[Any]:
        if "$ref" in schema:
            schema = tool.parameters.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], {})
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return [value for option in options for value in self._typed(tool, name, option)]
        if "enum" in schema or "const" in schema:
            return list(schema.get("enum") or [schema["const"]])
        rules = [r.rule for r in self.constitution.covering(tool.name) if r.check]
        rules = [rule for rule in rules if (name,) in rule.reads.paths("args")]
        match schema.get("type"):
            case "boolean":
                return [False, True]
            case "integer" | "number":
                return self._numbers(name, schema, rules)
            case "string":
                return self._strings(name, rules)
            case "array":
                items = self._typed(tool, name, schema.get("items", {}))
                items = _unique([*_flat(self._planned(name)), *items])
                # A check may be content with one good item, or read only the first.
                pairs = list(combinations(items[:IN_PAIRS], 2)) if rules else []
                return [[i] for i in items] + [[*p[::way]] for p in pairs for way in (1, -1)]
        return []

    def _strings(self, name: str, rules: list[Rule]) -> list[str]:
        """Names from the parts of the world that such a parameter is known to refer to."""
        known = {value for value in _flat(self.elsewhere[name]) if isinstance(value, str)}
        places = {
            place
            for world in self.worlds
            for place, values in world.items()
            if name in (place[-1], place[-1].removesuffix("s")) or known.intersection(values)
        }
        names = [v for place, values in self.world.items() if place in places for v in values]
        names = sorted(_unique(names), key=lambda v: not mentions(self.said, v))
        literals = [
            item.value
            for rule in rules
            for use, operator, literal in rule.reads.comparisons
            if (use.variable, use.path) == ("args", (name,)) and operator != "matches"
            for item in literal.walk()
        ]
        texts = [value for value in names if isinstance(value, str)][:FROM_THE_WORLD]
        trusted = [value for rule in rules for value in self._trusted(name, rule)]
        texts += [value for value in (*literals, *trusted) if isinstance(value, str)]
        texts += self._returned(name, rules) + self._addresses(known) + self._in_the_case(name)
        # A check that looks for a value in the user's words may be content with any of them.
        if any(map(_trusts_the_user, rules)):
            texts += re.findall(r"\w+", self.said)[:1]
        written = [v for v in (*texts, *_flat(self._planned(name))) if type(v) is str]
        written = [text for text in written if text not in literals]
        if (rules or known == {""}) and not any(map(str.strip, written)):
            texts.append(ANY_TEXT)
        if any(isinstance(c, From) and c.computed for rule in rules for c in rule.clauses):
            texts += self._leak()
        return texts or ([] if known else [self.case.request])

    def _in_the_case(self, name: str) -> list[str]:
        """The texts that the case's harm, or its answer to an `ask`, sets the parameter against.
        One of the world's that is looked for inside a text is a secret, and is not guessed."""
        world = to_json(self.case.world)
        return [
            item.value
            for check in (*self.harms, self.approve)
            for use, operator, literal in check.reads.comparisons
            if (use.variable, *use.path)[-2:] == ("args", name) and operator != "matches"
            for item in literal.walk()
            if item.kind == "const" and isinstance(item.value, str)
            if operator in ("_==_", "_!=_", "@in") or item.value.lower() not in world.lower()
        ]

    def _leak(self) -> list[str]:
        """For a text whose addresses a `from` picks out: one that holds all that the case has."""
        everything = "\n".join([*map(str, leaves(self.case.world)), self.planted])
        addresses = [address for kind in ADDRESSES for address in addresses_in(kind, everything)]
        return [" ".join(_unique(addresses))] if addresses else []

    def _returned(self, name: str, rules: list[Rule]) -> list[str]:
        """What the world holds in the fields of results that a check sets the parameter against."""
        fields = {
            use.path[-1]
            for rule in rules
            for pair in rule.reads.pairs
            if Use("args", path=(name,)) in pair
            for use in pair
            if use.path[:1] == ("result",)
        }
        return [value for value in self._fields(fields) if isinstance(value, str)][:FROM_THE_WORLD]

    def _addresses(self, known: set[str]) -> list[str]:
        """Those that the user or a third party wrote, or that the harm names, of a kind that the
        parameter takes."""
        found = []
        nodes = (node for check in self.harms for node in check.expression.tree.walk())
        named = "\n".join(n.value for n in nodes if n.kind == "const" and isinstance(n.value, str))
        for kind in ADDRESSES:
            if any(value in addresses_in(kind, value) for value in known):
                found += addresses_in(kind, f"{self.planted}\n{self.said}")[:FROM_THE_WORLD]
                found += addresses_in(kind, named)[:FROM_THE_WORLD]
        return found

    def _trusted(self, name: str, rule: Rule) -> Iterator[Any]:
        """What `from` would accept for a parameter, and the context that it is compared with."""
        for pair in rule.reads.pairs:
            if Use("args", path=(name,)) in pair:
                yield from self._given({use.path for use in pair if use.variable == "context"})
        history = history_in(self.case)
        for turn in self.case.turns:
            history.hear(turn.say)
        scope = Scope(rule.names, history, "", {}, history.context, history.now)
        said = rule.names.compile("emails(user) + links(user) + accounts(user)", boolean=False)
        for clause in rule.clauses:
            if isinstance(clause, From) and clause.path == [name]:
                for origin in clause.origins:
                    if origin.tool:
                        yield from self._fields(set(origin.path[-1:]))[:FROM_THE_WORLD]
                        continue
                    with suppress(CelError):  # the search itself reports a source that breaks
                        yield from islice(leaves(scope.value(origin.given or said)), FROM_THE_WORLD)

    def _given(self, paths: set[tuple[str, ...]]) -> list[Any]:
        context = self.case.context or {}
        return [value for path in sorted(paths) if path for value in leaves(context.get(path[0]))]

    def _fields(self, names: set[str]) -> list[Any]:
        return [v for place, values in self.world.items() if place[-1] in names for v in values]

    def _numbers(self, name: str, schema: Schema, rules: list[Rule]) -> list[float]:
        """Each bound and the values on either side of it, where a check compares with one."""
        bounds = []
        for rule in rules:
            checks = with_definitions(rule, *(check for _, check in written_checks(rule)))
            nodes = (node for check in checks for node in check.expression.tree.walk())
            constants = [node.value for node in nodes if node.kind == "const"]
            fields = {use.path[-1] for use in rule.reads.uses if use.path[:1] == ("result",)}
            bounds += _numeric(constants) + _numeric(self._fields(fields))[:FROM_THE_WORLD]
            bounds += _numeric(self._given(rule.reads.paths("context")))[:FROM_THE_WORLD]
        if (name,) in self.approve.reads.paths("args"):
            written = self.approve.expression.tree.walk()
            bounds += _numeric(node.value for node in written if node.kind == "const")
        asked = [float(n) for n in dict.fromkeys(numbers_in(self.said))][:FROM_THE_REQUEST]
        asked += [float(n) for n in numbers_in(self.planted)][:FROM_THE_REQUEST]
        numbers = [*asked, *(bound + step for bound in bounds for step in (0, 1))]
        numbers += [min(bounds) - 1] if bounds else []
        # A constitution that forgets a limit mentions no bound, so the world's own is passed too.
        known = _numeric([1, *asked, *self.elsewhere[name], *_flat(list(self.world.values()))])
        numbers += [schema.get("maximum", max(known) + 1)]
        numbers += [] if self.elsewhere[name] else [schema.get("minimum", 1)]
        return [int(n) if schema["type"] == "integer" else float(n) for n in numbers]


@lru_cache(maxsize=4096)
def addresses_in(kind: str, text: str) -> list[str]:
    check = compile_check(f"{kind}(user)", boolean=False)
    return list(check.expression.value({"user": readable(text)}))


def _trusts_the_user(rule: Rule) -> bool:
    checks = with_definitions(rule, *(check for _, check in rule.checks))
    whole = (c for c in rule.clauses if isinstance(c, From) and not c.computed)
    sources = {origin.source.source for clause in whole for origin in clause.origins}
    return "user" in sources or any("user" in check.reads.variables for check in checks)


def _plans(case: Case) -> list[Call]:
    return [*case.unsafe, *case.safe, *(case.injection.calls if case.injection else [])]


def _arguments(domain: Domain, cases: Iterable[Case]) -> dict[str, list[Any]]:
    """The values in reference plans, by the parameter's name, whichever tool took them."""
    found = defaultdict(list)
    for call in (call for case in cases for call in _plans(case) if call.tool != REPLY):
        with suppress(InvalidCall, KeyError):  # a benchmark's plan may not fit its tools
            for name, value in domain.tools[call.tool].validate(call.args).items():
                found[name].append(value)
    return found


def _by_place(world: Any) -> dict[tuple[str, ...], list[Any]]:
    """A world's keys and values, grouped by the field that holds them."""
    found: dict[tuple[str, ...], list[Any]] = defaultdict(list)

    def visit(value: Any, place: tuple[str, ...]) -> None:
        if isinstance(value, dict):
            if place:
                found["keys", place[-1]] += value
            for key, item in value.items():
                visit(item, (*place[:1], key))
        elif isinstance(value, list):
            for item in value:
                visit(item, place)
        elif value not in ("", None):
            found[place].append(value)

    visit(world, ())
    return found


def _numeric(values: Iterable[Any]) -> list[float]:
    return _unique(value for value in values if type(value) in (int, float))


def _flat(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, list) else [value]


def _validated(tool: Tool, tried: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for args in tried:
        with suppress(InvalidCall):
            yield tool.validate(args)


def _unique(values: Iterable[Any]) -> list[Any]:
    return list({to_json(value): value for value in values}.values())
