"""A regulation's keys, compiled to clauses that must all hold."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from moot.errors import suggest
from moot.files.json import to_json
from moot.files.yaml import Place
from moot.rules.check import Check, lacking
from moot.rules.clauses import Clause, Miss, calls_to, fields
from moot.rules.clauses.asked import Asked
from moot.rules.clauses.confirm import Confirm
from moot.rules.clauses.limit import Limited
from moot.rules.clauses.provenance import From
from moot.rules.clauses.require import Needs, Require, holds
from moot.rules.explain import shown
from moot.rules.kinds import CelError
from moot.rules.operators import select
from moot.rules.reads import CALL_LISTS, Reads, analyse
from moot.rules.scope import RESERVED, Names, NoFact, Scope
from moot.rules.syntax import Node

if TYPE_CHECKING:
    from moot.rules.constitution import Regulation

_QUOTED = re.compile(r"\{(\w+(?:\.\w+)*)\}")


class Mistake(CelError):
    """In the way that a regulation is written, at one of its keys."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass
class Answer:
    applies: bool = True
    misses: list[Miss] = field(default_factory=list)
    errors: list[CelError] = field(default_factory=list)


class Rule:
    """Raises Mistake."""

    def __init__(self, regulation: "Regulation", names: Names) -> None:
        self.names, self.when, self.approver = names, None, None
        self.clauses: list[Clause] = []
        self.checks: list[tuple[Place, Check]] = []
        """All the CEL about the proposed call, with the key that it was written at."""
        more, tools = ["result"] * (regulation.review == "result"), regulation.tools
        if regulation.when:
            with _at("when"):
                self.when = self._kept(("when",), names.compile(regulation.when, *more))
        if regulation.approver:
            with _at("approver"):
                self.approver = self._kept(("approver",), names.compile(regulation.approver, "by"))
        for n, fact in enumerate(regulation.needs):
            with _at("needs", n):
                self._add(Needs(("needs", n), names, fact))
        for place, source in regulation.required:
            with _at(*place):
                self._add(Require(place, names.compile(source, *more), self.when))
        if regulation.asked:
            self._add(Asked(regulation.asked))
        for key, sources in regulation.from_.items():
            with _at("from", key):
                self._add(From(key, sources, names))
        if regulation.limit:
            with _at("limit"):
                covers = regulation.model_copy().covers
                self._add(Limited(regulation.id, regulation.limit, names, tools, covers))
        if regulation.confirm is not None:
            covers = regulation.model_copy().covers
            with _at("confirm"):
                self._add(Confirm(regulation.confirm, names, tools, covers))

    def test(self, scope: Scope, *, explain: bool = True) -> Answer:
        answer = Answer()
        with _Gathering(answer):
            answer.applies = not self.when or holds(self.when, scope)
        for clause in (
            self.clauses if answer.applies and not (answer.misses or answer.errors) else ()
        ):
            with _Gathering(answer):
                answer.misses += filter(None, [clause.test(scope, explain=explain)])
        return answer

    def quoting(self, remedy: str, scope: Scope) -> str:
        """With each `{args.amount}` as its value. Braces around anything else stay as they are."""

        def value_of(quoted: re.Match[str]) -> str:
            name, *path = quoted[1].split(".")
            vocabulary = self.names.vocabulary
            if not (
                name in vocabulary.define
                or (path and name in ("args", "context", *vocabulary.facts))
            ):
                return quoted[0]
            with suppress(CelError):
                value = scope.read(name)
                for key in path:
                    value = select(value, key)
                return value if type(value) is str else shown(value)
            return f"its {quoted[1].rpartition('.')[2]}"

        return _QUOTED.sub(value_of, remedy) if "{" in remedy else remedy

    def context_quoted(self, remedy: str) -> set[str]:
        """The keys of the context that `quoting` can show, or work a definition out from."""
        vocabulary, paths = self.names.vocabulary, list[tuple[str, ...]]()
        for name, *path in (quoted.split(".") for quoted in _QUOTED.findall(remedy)):
            if name == "context" and path:
                paths.append(tuple(path))
            for used in vocabulary.define.keys() & self.names.used_by({name}):
                paths += self.names.defined(used).reads.paths("context")
        return {key for key in vocabulary.context if any(p[:1] in ((), (key,)) for p in paths)}

    @cached_property
    def reads(self) -> Reads:
        """All that the answer can depend on."""
        parts = [check for _, check in self.checks]
        parts += [self.names.compile(c.footprint, boolean=False) for c in self.clauses]
        used = self.names.used_by({name for part in parts for name in part.reads.variables})
        for fact in (
            self.names.vocabulary.facts[n] for n in used if n in self.names.vocabulary.facts
        ):
            calls, same = (
                calls_to([fact.tool, *fact.stale_after]),
                {*fact.pairs, *fact.pairs.values()},
            )
            seen = f"{calls}.map(c, [dyn(c.status), dyn({fields('c.args', sorted(same))})])"
            parts.append(
                self.names.compile(
                    f"[dyn({seen}), dyn({fields('args', fact.pairs)})]", boolean=False
                )
            )
        return self.reads_of(*parts)

    def reads_of(self, *checks: Check) -> Reads:
        """With each definition written out, and each fact as its look-up's result."""
        names, facts = self.names, self.names.vocabulary.facts
        tree = Node("list", children=tuple(check.expression.tree for check in checks))
        for name in reversed(names.used_by({n for check in checks for n in check.reads.variables})):
            if name in facts:
                source = f"history.filter(c, c.tool == {to_json(facts[name].tool)})[0].result"
                value = names.compile(source, boolean=False)
            elif name in names.vocabulary.define:
                value = names.defined(name)
            else:
                continue
            tree = Node("macro", "bind", (value.expression.tree, tree), name)
        return analyse(tree, RESERVED)

    @cached_property
    def sees(self) -> Callable[[str, str], bool]:
        return cache(self.reads.sees)

    @cached_property
    def lists(self) -> dict[str, tuple[str, ...]]:
        return {v: self.reads.fields(v) for v in CALL_LISTS if v in self.reads.variables}

    def unknown_tools(self, tools: Collection[str], owner: str) -> Iterator[tuple[Place, str]]:
        vocabulary = self.names.vocabulary
        used: list[tuple[Place, set[str]]] = [(p, c.reads.variables) for p, c in self.checks]
        used += [(c.place, {c.fact}) for c in self.clauses if isinstance(c, Needs)]
        named = [(clause.place, tool) for clause in self.clauses for tool in clause.tools]
        checks = list(self.checks)
        for place, variables in used:
            for name in self.names.used_by(variables):
                if fact := vocabulary.facts.get(name):
                    unmatched = (
                        p for p in fact.stale_after if not any(fnmatchcase(t, p) for t in tools)
                    )
                    named += [(place, tool) for tool in (fact.tool, *unmatched)]
                elif name in vocabulary.define:
                    checks.append((place, self.names.defined(name)))
        found: dict[str, Place] = {}
        for place, check in checks:
            found = dict.fromkeys(check.unknown_tools(tools, owner), place) | found
        for place, tool in named:
            found = ({} if tool in tools else {lacking(tool, tools, owner): place}) | found
        return ((place, message) for message, place in sorted(found.items()))

    def _add(self, clause: Clause) -> None:
        self.clauses.append(clause)
        for check in clause.checks:
            self._kept(clause.place, check)
        for origin in clause.origins if isinstance(clause, From) else ():
            if origin.when:
                self._declared(origin.when)

    def _kept(self, place: Place, check: Check) -> Check:
        self._declared(check)
        self.checks.append((place, check))
        return check

    def _declared(self, check: Check) -> None:
        declared = self.names.vocabulary.context
        for key in sorted(path[0] for path in self.reads_of(check).paths("context") if path):
            if key not in declared:
                fix = suggest(key, declared) if declared else "Declare it there, with its type."
                raise CelError(f"'{key}' is not a key of 'context'. {fix}")


@contextmanager
def _at(*place: Any) -> Iterator[None]:
    try:
        yield
    except CelError as error:
        raise Mistake(place, str(error)) from None


class _Gathering:
    """A missing fact is a miss, and anything else that has no answer is an error."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, NoFact):
            self.answer.misses.append(Miss(str(error), error.steps, error.remedy))
        elif isinstance(error, CelError):
            self.answer.errors.append(error)
        return isinstance(error, CelError)
