"""A check: a CEL expression that is handed only what it reads."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import permutations
from typing import Any

from moot.errors import suggest
from moot.rules.cel import CelError, Expression, matches
from moot.rules.history import History
from moot.rules.reads import CALL_LISTS, analyse
from moot.rules.syntax import Node

ON_A_CALL = ("tool", "args", "user", "user_messages", "history", "attempts")
ON_AN_OUTCOME = ("world", "before", "calls", "attempts", "reply")
TRACES = "this set of traces"
"""As the owner of some tools."""

_EQUALITIES = ("_==_", "_!=_", "@in")


class Check:
    def __init__(self, source: str, variables: tuple[str, ...], boolean: bool = True) -> None:
        self.source = source
        self.expression = Expression(source, variables, boolean=boolean)
        self.parts: dict[int, Any] = {}
        """Its nodes, compiled as an explanation needs them."""
        self.reads = analyse(self.expression.tree, variables)
        for pattern in self.reads.patterns:
            try:  # CEL itself finds a bad pattern only when a call reaches it
                matches("", pattern)
            except CelError as error:
                raise CelError(f"{error}. Patterns are RE2, which has no look-around.") from None
        self.sees = cache(self.reads.sees)
        self.lists = {v: self.reads.fields(v) for v in CALL_LISTS if v in self.reads.variables}

    def holds(self, values: Mapping[str, Any], history: History) -> bool:
        """Raises CelError. `values` gives the variables that the history does not."""
        data = {}
        for name in self.reads.variables:
            if name in self.lists:
                data[name] = history.view(name, self.sees, self.lists[name])
            else:
                data[name] = values[name] if name in values else getattr(history, name)
        return self.expression.holds(data)

    def unknown_tools(self, tools: Collection[str], owner: str) -> Iterator[str]:
        """A clause for each tool that the check names and `owner` lacks."""
        for operator, text in dict.fromkeys(self.reads.tool_tests()):
            if not any(_fits(operator, text, name) for name in tools):
                yield lacking(text, tools, owner)
        # Where the analysis lost track of a tool's name, a near miss still gives a typo away.
        followed = {n.value for *_, literal in self.reads.comparisons for n in literal.walk()}
        known = {name.lower() for name in tools}
        for text in dict.fromkeys(_set_against_a_tool(self.expression.tree)):
            near = get_close_matches(text.lower(), known, 1, 0.8)
            if near and text not in followed and text.lower() not in known:
                yield lacking(text, tools, owner)


@lru_cache(maxsize=4096)
def compile_check(
    source: str, variables: tuple[str, ...] = ON_A_CALL, boolean: bool = True
) -> Check:
    """Compiled expressions do not pickle, so records hold the source and compile it here."""
    return Check(source, variables, boolean)


def lacking(name: str, tools: Collection[str], owner: str) -> str:
    """Traces hold only the tools that happened to be used, so just a near miss is suggested."""
    hint = suggest(name, tools)
    if owner == TRACES:
        two_letters_apart = 1 - 2 / max(len(name), 10)
        near = get_close_matches(name[:200], tools, 1, two_letters_apart)
        hint = f"Did you mean '{near[0]}'?" if near else "It may be rare, or misspelt."
    return f"names the tool '{name}', which {owner} does not have. {hint}"


def _set_against_a_tool(tree: Node) -> Iterator[str]:
    for node in tree.walk():
        for side, other in permutations(node.children, 2) if node.name in _EQUALITIES else ():
            if any("tool" in (part.name, part.value) for part in other.walk()):
                literals = side.children if side.kind in ("list", "map") else [side]
                yield from (n.value for n in literals if n.kind == "const" and type(n.value) is str)


def _fits(operator: str, text: str, name: str) -> bool:
    match operator:
        case "_==_" | "_!=_" | "@in":
            return name == text
        case "startsWith":
            return name.startswith(text)
        case "endsWith":
            return name.endswith(text)
        case "contains":
            return text in name
        case "matches":
            return matches(name, text)
    return True
