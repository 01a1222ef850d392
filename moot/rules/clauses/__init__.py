"""The forms that a regulation can take, behind one protocol."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from moot.files.json import to_json
from moot.files.yaml import Place
from moot.rules.check import Check
from moot.rules.scope import Names, Scope
from moot.rules.values import Unknown


@dataclass
class Miss:
    """A clause that does not hold, with its witnesses."""

    why: str
    """For people. It may hold private or planted text, so the planner never sees it."""
    steps: list[int] = field(default_factory=list)
    remedy: str = ""
    """For the planner, where the clause knows the way out."""


class Clause:
    place: Place
    """Its key in the regulation."""
    checks: tuple[Check, ...] = ()
    """The CEL that was written in it, about the proposed call."""
    tools: tuple[str, ...] = ()
    """Those that it names outside any CEL."""
    footprint: str = "[]"
    """CEL that reads all else that it can depend on. It is analysed, and never evaluated."""

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        """Raises CelError."""
        raise NotImplementedError


def calls_to(tools: Iterable[str], variable: str = "attempts") -> str:
    """For a footprint. Patterns, or no names at all, may mean any tool."""
    names = list(tools)
    if not names or any(set(name) & set("*?[") for name in names):
        return variable
    return f"{variable}.filter(c, c.tool in {to_json(names)})"


def fields(owner: str, names: Iterable[str]) -> str:
    return f"[{', '.join(f'dyn({owner}[?{to_json(name)}])' for name in names)}]"


def is_a_name(path: str, names: Names) -> bool:
    """Whether it starts with the context, a definition or a fact."""
    vocabulary = names.vocabulary
    return path.partition(".")[0] in ("context", *vocabulary.define, *vocabulary.facts)


def at(value: Any, path: list[str], *, short: bool = False) -> Iterator[Any]:
    """A path runs through lists, and `*` through all the values of a map. With `short`, a value
    that stands where the path expects a map is given too."""
    if isinstance(value, list):
        for item in value:
            yield from at(item, path, short=short)
    elif path and isinstance(value, dict):
        for item in value.values() if path[0] == "*" else [value.get(path[0])]:
            yield from at(item, path[1:], short=short)
    elif short or not path or isinstance(value, Unknown):
        yield value


def argument(args: dict[str, Any], path: list[str]) -> list[Any]:
    """What a call has at a path, item by item. An argument's own name may hold dots."""
    found = [*at(args, path, short=True), *at(args.get(".".join(path)) if path[1:] else [], [])]
    return [item for item in found if list(leaves(item))]


def leaves(value: Any) -> Iterator[Any]:
    """The values in a list or a map. Null and empty text say nothing, and are left out."""
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None and value != "":
        yield value
