"""The variables of one review, each worked out when a check first reads it."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

from moot.records.trajectory import REPLY
from moot.rules.check import ON_A_CALL, Check, compile_check
from moot.rules.evaluate import Lazy
from moot.rules.forms import Fact, Vocabulary
from moot.rules.history import History, Past
from moot.rules.kinds import CelError, kind_of, known
from moot.rules.reads import CALL_LISTS, analyse
from moot.rules.syntax import Node
from moot.rules.times import timestamp_of
from moot.rules.values import UNHEARD, Unknown

RESERVED = (*ON_A_CALL, "context", "now", "result", "by")

_NUMBER = re.compile(r"\W{0,3}?(\d[\d,]{0,99}(?:\.\d{1,99})?|\.\d{1,99})\W{0,3}")
_NAMES_REPLIES = re.compile(rf"\b{REPLY}\b")
_KINDS = {"number": ("int", "double")}


class NoFact(CelError):
    """A look-up has not been made, or has gone stale. It is a violation, and not an error."""

    def __init__(self, why: str, remedy: str, steps: list[int]) -> None:
        super().__init__(why)
        self.remedy, self.steps = remedy, steps


class Names:
    """A vocabulary, with its definitions compiled as they are needed."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.variables = (*ON_A_CALL, "context", "now", *vocabulary.define, *vocabulary.facts)
        self.holding_replies = cache(self._holding_replies)

    def compile(self, source: str, *more: str, boolean: bool = True) -> Check:
        """Raises CelError."""
        return compile_check(source, (*self.variables, *more), boolean)

    def defined(self, name: str) -> Check:
        return self.compile(self.vocabulary.define[name], boolean=False)

    def used_by(self, names: set[str]) -> list[str]:
        """These variables and those that they rest on, each after its own. Raises CelError."""
        found: dict[str, None] = {}

        def visit(name: str, path: tuple[str, ...]) -> None:
            if name in path:
                cycle = " -> ".join((*path[path.index(name) :], name))
                raise CelError(f"'define' makes a cycle: {cycle}. Remove one link.")
            if name not in found and name in self.vocabulary.define:
                for inner in sorted(self.defined(name).reads.variables):
                    visit(inner, (*path, name))
            found[name] = None

        for name in sorted(names):
            visit(name, ())
        return list(found)

    def _holding_replies(self, check: Check) -> set[str]:
        """The variables in which the check looks for replies. A definition that looks for them
        itself is left out, since it may have an answer without them."""
        lists, define = self._searched_for_replies(check), self.vocabulary.define
        found = set()
        for name in check.reads.variables:
            own = self._searched_for_replies(self.defined(name)) if name in define else set()
            if (lists - own).intersection(self.used_by({name})):
                found.add(name)
        return found

    def _searched_for_replies(self, check: Check) -> set[str]:
        """The lists of calls in which it looks for replies, by their name or their `message`."""
        tree = check.expression.tree
        for name in reversed(self.used_by(check.reads.variables)):
            if name in self.vocabulary.define:
                tree = Node("macro", "bind", (self.defined(name).expression.tree, tree), name)
        named = any(n.kind == "const" and _NAMES_REPLIES.search(str(n.value)) for n in tree.walk())
        paths = [("args", "message"), *([(), ("tool",)] if named else [])]
        uses = analyse(tree, CALL_LISTS).uses
        return {use.variable for use in uses if use.path[:2] in paths and use.admits(REPLY)}


@dataclass
class Scope:
    names: Names
    history: History
    tool: str
    args: dict[str, Any]
    context: dict[str, Any] | None
    now: datetime | None
    values: dict[str, Any] = field(default_factory=dict)
    looked_up: dict[str, Past] = field(default_factory=dict)
    """The call behind each fact that has been read."""

    def at(self, past: Past, **values: Any) -> "Scope":
        """For working something out about an earlier call."""
        context = self.context if past.context is None else past.context
        return Scope(self.names, self.history, past.tool, past.args, context, self.now, values)

    def data(self, check: Check) -> dict[str, Any]:
        data = {
            name: self.history.view(name, check.sees, check.lists[name])
            if name in check.lists
            else self.variable(name)
            for name in check.reads.variables
        }
        if self.history.unheard:
            data |= dict.fromkeys(self.names.holding_replies(check), UNHEARD)
        return data

    def value(self, check: Check) -> Any:
        return known(check.expression.value(self.data(check)))

    def holds(self, check: Check) -> bool:
        return check.expression.holds(self.data(check))

    def steps_behind(self, names: set[str]) -> list[int]:
        """The look-ups that gave the facts among these names, also by way of a definition."""
        calls = map(self.looked_up.get, self.names.used_by(names))
        return [past.step for past in calls if past]

    def read(self, name: str) -> Any:
        value = self.variable(name)
        return value.get() if isinstance(value, Lazy) else known(value)

    def variable(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = self._variable(name)
        return self.values[name]

    def _variable(self, name: str) -> Any:
        vocabulary = self.names.vocabulary
        if name in vocabulary.define:
            return Lazy(lambda: self.value(self.names.defined(name)))
        if name in vocabulary.facts:
            return Lazy(partial(self._fact, name, vocabulary.facts[name]))
        if name == "context":
            return {key: self._given(key, kind) for key, kind in vocabulary.context.items()}
        if name == "now":
            return timestamp_of(self.now) if self.now else NO_TIME
        if name == "user_messages" and self.history.unheard:
            return UNHEARD
        return getattr(self if name in ("tool", "args") else self.history, name)

    def _given(self, key: str, kind: str) -> Any:
        value, wanted = (self.context or {}).get(key), kind.removesuffix("?")
        if value is None and not (kind.endswith("?") and self.context is not None):
            return Unknown(f"context.{key} was not given", missing=True)
        if value is None or isinstance(value, Unknown):
            return value
        if kind_of(value) not in _KINDS.get(wanted, (wanted,)):
            return Unknown(f"context.{key} must be of the type {wanted}, and is {kind_of(value)}")
        return value

    def _fact(self, name: str, fact: Fact) -> Any:
        if absent := [own for own in fact.pairs if self.args.get(own) is None]:
            raise CelError(f"the fact '{name}' needs the argument '{absent[0]}', which is absent")
        key = tuple(canonical(self.args[own]) for own in fact.pairs)
        index = self.history.index((self.names, name), partial(_LookUps, fact))
        index.check()
        same = ", ".join(fact.pairs.values())
        call = f"{fact.tool} with the same {same}" if same else fact.tool
        if (found := index.latest.get(key)) is None:
            raise NoFact(f"{name}: no {call} has succeeded", f"Call {call} first.", [])
        alike = tuple(loosely(self.args[own]) for own in fact.pairs)
        for change in filter(None, (index.changed.get(alike), index.changed.get(None))):
            if change.place > found.place:
                why = f"{name}: {change.tool} (step {change.step}) came after {fact.tool}"
                steps = [found.step, change.step]
                raise NoFact(f"{why} (step {found.step})", f"Call {call} again first.", steps)
        if self.history.unheard and fact.rests_on_replies:
            known(UNHEARD)
        self.looked_up[name] = found
        return found.value


NO_TIME = Unknown("the time is not known", missing=True)


class _LookUps:
    def __init__(self, fact: Fact) -> None:
        self.fact = fact
        self.unknown: CelError | None = None
        self.latest: dict[object, Past] = {}
        self.changed: dict[object, Past] = {}
        """Under None stands a call that does not say what it changes, and so may change all."""

    def take(self, happening: str, past: Any) -> None:
        fact = self.fact
        try:
            if happening == "returned" and past.tool == fact.tool and past.status == "ok":
                key = tuple(canonical(past.args.get(name)) for name in fact.pairs.values())
                if key not in self.latest or self.latest[key].place < past.place:
                    self.latest[key] = past
            elif happening == "sent" and any(fnmatchcase(past.tool, p) for p in fact.stale_after):
                values = [past.args.get(a, past.args.get(b)) for a, b in fact.pairs.items()]
                whole = not any(isinstance(value, list | None) for value in values)
                self.changed[tuple(map(loosely, values)) if whole else None] = past
        except CelError as error:
            self.unknown = error

    def check(self) -> None:
        if self.unknown:
            raise self.unknown


def loosely(value: Any) -> object:
    """One key for values that a tool may take for the same, such as 7 and "7", or A1 and #a1.
    It is for finding what stands against a call, and never for what lets one through."""
    if not isinstance(value, str):
        return canonical(value)
    text = unicodedata.normalize("NFKC", value).casefold()
    if number := _NUMBER.fullmatch(text):
        return Decimal(number[1].replace(",", ""))
    return "".join(filter(str.isalnum, text))


def canonical(value: Any) -> object:
    """Equal values, and only those, give equal keys. Raises CelError for an unknown one."""
    if isinstance(known(value), dict):
        return frozenset((key, canonical(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(canonical, value))
    if isinstance(value, bool):
        return (bool, value)
    return Decimal(repr(value)) if isinstance(value, float) else value
