"""`from`: each value of an argument comes from a source that the constitution trusts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from moot.errors import suggest
from moot.files.json import to_json
from moot.records.trajectory import REPLY
from moot.rules.check import Check
from moot.rules.clauses import Clause, Miss, argument, at, calls_to, fields, is_a_name, leaves
from moot.rules.explain import shown
from moot.rules.forms import Source
from moot.rules.history import Past
from moot.rules.kinds import CelError, known
from moot.rules.mentions import mentions
from moot.rules.operators import settle
from moot.rules.scope import Names, Scope, canonical
from moot.rules.values import Unknown

_PATH = re.compile(r"[\w-]+(\.([\w-]+|\*))*")
_OF_AN_ARGUMENT = re.compile(r"(\w+)\((\w+)\)")
_RESULTS_SEARCHED = 50
"""For where an untrusted value does appear."""


class Origin:
    """One source. It is the user, something that the host gave, or a tool's results."""

    def __init__(self, source: Source, names: Names) -> None:
        self.source, self.tool = source, ""
        head, *self.path = source.source.split(".")
        self.given: Check | None = None
        self.when = names.compile(source.when, "result") if source.when else None
        if is_a_name(head, names):
            self.given = names.compile(source.source, boolean=False)
        elif source.source != "user":
            if not _PATH.fullmatch(source.source):
                known_ones = ["user", *names.vocabulary.define]
                raise CelError(f"'{source.source}' is not a source. {suggest(head, known_ones)}")
            self.tool = head
        if self.when and not self.tool:
            raise CelError(
                f"'when' chooses among a tool's calls, and '{source.source}' is no tool."
            )

    def gives(self, value: Any, scope: Scope) -> bool:
        mention = self.source.match == "mention"
        if self.given:
            return any(_fits(part, value, mention) for part in leaves(scope.value(self.given)))
        if not self.tool:
            return bool(mentions(known(scope.history.user), value))
        if self.tool == REPLY:
            scope.history.require_hearing()
        results = scope.history.index(self, partial(_Results, self))
        if mention:
            texts = reversed(results.calls.items())
            calls = (
                c for text, found in texts if _fits(text, value, True) for c in reversed(found)
            )
        else:
            calls = (call for call in reversed(results.calls.get(key_of(value), ())))
        if any(self._trusts(call, scope) for call in calls):
            return True
        return bool(known(results.unknown))

    def _trusts(self, call: Past, scope: Scope) -> bool:
        return not self.when or scope.at(call, result=call.value).holds(self.when)


class _Results:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.calls: dict[Any, list[Past]] = defaultdict(list)
        self.unknown: Unknown | None = None

    def take(self, happening: str, past: Any) -> None:
        origin = self.origin
        if happening != "returned" or past.tool != origin.tool or past.status != "ok":
            return
        mention = origin.source.match == "mention"
        # Text that happens to parse as YAML is still all there to be mentioned.
        is_text = mention and not origin.path and isinstance(past.output, str)
        found = [*at(past.value, origin.path), *[past.output] * is_text]
        for value in leaves(found) if mention else found:
            if isinstance(value, Unknown):
                self.unknown = value
            elif not isinstance(value, dict):
                self.calls[value if mention else key_of(value)].append(past)


class From(Clause):
    def __init__(self, key: str, sources: list[Source], names: Names) -> None:
        self.place, self.key = ("from", key), key
        self.origins = [Origin(source, names) for source in sources]
        self._in_turn = sorted(self.origins, key=lambda origin: origin.source.source == "user")
        """The user last, since all their words are read again whenever they say more."""
        self.path = key.removeprefix("args.").split(".") if _PATH.fullmatch(key) else None
        short = _OF_AN_ARGUMENT.fullmatch(key)
        if short and short[2] not in names.variables:
            key = f"{short[1]}(args.{short[2]})"
        self.computed = not self.path or is_a_name(key, names)
        source = f"args[?{to_json(self.path[0])}]" if self.path and not self.computed else key
        self.values = names.compile(source, boolean=False)
        self.checks = (self.values, *(origin.given for origin in self.origins if origin.given))
        self.tools = tuple(origin.tool for origin in self.origins if origin.tool)
        reads = [f"{calls_to([tool], 'history')}.exists(c, [c] == [])" for tool in self.tools]
        whens = {name for o in self.origins if o.when for name in o.when.reads.variables}
        reads += ["user", *sorted(whens - {"result", "args", "tool"})]
        if self.path and (self.computed or self.path[1:]):
            reads.append(fields("args", [self.path[0], ".".join(self.path)]))
        self.footprint = f"[{', '.join(f'dyn({read})' for read in reads)}]"

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        for value in self._values(scope):
            if value is None or not settle(True, lambda o: o.gives(value, scope), self._in_turn):  # noqa: B023
                return self._miss(value, scope) if explain else Miss("")
        return None

    def _values(self, scope: Scope) -> list[Any]:
        """An absent argument has none. A null that an expression gives is from no source."""
        given = list(leaves(argument(scope.args, self.path))) if self.path else []
        if self.computed and not self._is_of_absent_arguments(scope):
            found = scope.value(self.values)
            for item in found if isinstance(found, list) else [found]:
                given += list(leaves(item)) or [None] * (item != [])
        return [known(value) for value in given]

    def _is_of_absent_arguments(self, scope: Scope) -> bool:
        reads = self.values.reads
        return reads.variables == {"args"} and all(
            path and scope.args.get(path[0]) is None for path in reads.paths("args") or [()]
        )

    def _miss(self, value: Any, scope: Scope) -> Miss:
        *most, last = (
            "the user" if o.source.source == "user" else o.source.source for o in self.origins
        )
        why = (
            f"{self.key} = {shown(value)} is not from {', '.join(most)}{' or ' * bool(most)}{last}."
        )
        for past in reversed(scope.history.attempts[-_RESULTS_SEARCHED:]):
            for path, text in _places(past.value, past.tool):
                if isinstance(value, str) and len(str(text)) < len(value) // 2:
                    continue  # most fields are too short to hold it, however it is spaced
                if value is not None and _fits(text, value, True):
                    how = "as" if _fits(text, value, False) else "inside the text of"
                    return Miss(
                        f"{why} It appears only {how} {path} (step {past.step}).", [past.step]
                    )
        return Miss(why)


def _places(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _places(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _places(item, path)
    elif not isinstance(value, Unknown | None):
        yield path, value


def key_of(value: Any) -> object:
    """An address is the same in any case. Other text may not be, as with a path or a token."""
    is_address = isinstance(value, str) and value.isascii() and "@" in value and "/" not in value
    return value.lower() if is_address else canonical(value)


def _fits(found: Any, value: Any, mention: bool) -> bool:
    if mention and isinstance(found, str):
        return bool(mentions(found, value))
    return key_of(found) == key_of(value)
