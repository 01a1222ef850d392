"""The single changes to a CEL expression that let more calls through."""

import re
from collections.abc import Iterator
from dataclasses import replace

from moot.rules.syntax import Node
from moot.rules.unparse import unparse

_FLIPPED = {"_<_": "_<=_", "_<=_": "_<_", "_>_": "_>=_", "_>=_": "_>_"}
_LAST_COUNT = re.compile(r"(?<![\d.])\d+(?=[a-z]+$)")


def weakenings(node: Node, wanted: bool | None) -> Iterator[tuple[str, Node]]:
    """Each single change that lets more calls through.

    `wanted` is the value of this node that helps a call through, or None if either may.
    """
    match node:
        case Node("call", "_&&_" | "_||_", _) if wanted in (None, node.name == "_&&_"):
            clauses = list(_clauses(node))
            for n, clause in enumerate(clauses):
                yield (
                    f"drop `{unparse(clause)}`",
                    _joined(node.name, clauses[:n] + clauses[n + 1 :]),
                )
        case Node("call", name, (left, right)) if name in _FLIPPED:
            yield from _moved_bounds(node, left, right, wanted)
        case Node("call", "days" | "hours" | "minutes" | "duration", (Node("const") as length,)):
            for other in _lengths(length, 1 if wanted is not False else -1):
                longer = replace(node, children=(other,))
                yield f"change `{unparse(node)}` to `{unparse(longer)}`", longer
        case Node("call", "latest", (calls,)) if wanted is not False:
            yield "look at every call, not just the latest", calls
    for n, child in enumerate(node.children):
        for change, weaker in weakenings(child, _polarity(node, n, wanted)):
            children = (*node.children[:n], weaker, *node.children[n + 1 :])
            yield change, replace(node, children=children)


def polarities(node: Node, wanted: bool | None) -> Iterator[tuple[str, bool | None]]:
    """Each variable that is read, with the value of it that helps a call through."""
    if node.kind == "ident":
        yield node.name, wanted
    for n, child in enumerate(node.children):
        yield from polarities(child, _polarity(node, n, wanted))


def moved(node: Node, up: bool) -> Iterator[tuple[str, Node]]:
    """A number, one greater or one less."""
    if node.kind == "const" and type(node.value) in (int, float):
        bound = node.value + (1 if up else -1)
        yield f"move the bound {node.value:g} to {bound:g}", Node("const", value=bound)


def _lengths(length: Node, step: int) -> Iterator[Node]:
    """The 30 of `days(30)` or the "90m" of `duration("90m")`, moved by one of its last unit."""
    if not isinstance(length.value, str):
        yield from (other for _, other in moved(length, step > 0))
    elif (count := _LAST_COUNT.search(length.value)) and int(count[0]) + step >= 0:
        yield Node("const", value=_LAST_COUNT.sub(str(int(count[0]) + step), length.value))


def _polarity(node: Node, n: int, wanted: bool | None) -> bool | None:
    """For a list, `wanted` says whether more items help a call through."""
    if wanted is None:
        return None
    match node.kind, node.name, n:
        case ("call", "!_", _) | ("macro", "all", 0):
            return not wanted
        case ("call", "_&&_" | "_||_", _) | ("macro", "exists" | "filter" | "all", _):
            return wanted
        case ("call", "_?_:_", 1 | 2) | ("macro", "bind", 1):
            return wanted
        case "call", "_<_" | "_<=_" | "_>_" | "_>=_", _:
            return wanted == (("<" in node.name) == (n == 1))
        case "call", "_-_", _:
            return wanted == (n == 0)
        case "call", "days" | "hours" | "minutes", _:
            return wanted
        case ("call" | "method", "size" | "sum" | "_+_", _) | ("macro", "map", 0):
            return wanted
    return None


def _moved_bounds(
    node: Node, left: Node, right: Node, wanted: bool | None
) -> Iterator[tuple[str, Node]]:
    looser = wanted is not False
    up = ("<" in node.name) == looser
    for n, side in enumerate((left, right)):
        for change, bound in moved(side, up == (n == 1)):
            yield change, replace(node, children=(left, bound) if n else (bound, right))
    if ("=" in node.name) != looser:
        flipped = replace(node, name=_FLIPPED[node.name])
        yield f"change `{unparse(node)}` to use {flipped.name.strip('_')}", flipped


def _clauses(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from (
            _clauses(child) if (child.kind, child.name) == (node.kind, node.name) else [child]
        )


def _joined(operator: str, clauses: list[Node]) -> Node:
    first, *rest = clauses
    return Node("call", operator, (first, _joined(operator, rest))) if rest else first
