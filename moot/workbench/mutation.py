"""Checks weakened one change at a time, to see whether any example or case would notice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from moot.domains.domain import Domain
from moot.rules.cel import CelError
from moot.rules.check import compile_check
from moot.rules.constitution import Constitution, Regulation
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.tools.tool import InvalidCall, Tool
from moot.workbench.examples import Mutant, passes
from moot.workbench.rehearsal import rehearse

_TRUE = Node("const", value=True)
_FLIPPED = {"_<_": "_<=_", "_<=_": "_<_", "_>_": "_>=_", "_>=_": "_>_"}


def mutate(
    constitution: Constitution, tools: Mapping[str, Tool], domain: Domain | None = None
) -> list[Mutant]:
    mutants = []
    for regulation in constitution.regulations:
        if not regulation.check or not regulation.required:
            continue
        tree = regulation.rule.checks[-1][1].expression.tree
        seen = {unparse(tree)}
        for change, weaker in [("allow everything", _TRUE), *_weakenings(tree, True)]:
            try:
                if (source := unparse(weaker)) in seen:
                    continue
                compile_check(source)
            except CelError:
                continue
            seen.add(source)
            changed = regulation.model_copy(update={"require": source})
            catcher = _by_example(regulation, changed, tools)
            catcher = catcher or (_by_case(constitution, changed, domain) if domain else None)
            mutants.append(Mutant(regulation.id, change, source, catcher))
    return mutants


def _by_example(original: Regulation, changed: Regulation, tools: Mapping[str, Tool]) -> str | None:
    for n, example in enumerate(original.examples, 1):
        try:
            if passes(original, example, tools) and not passes(changed, example, tools):
                return f"example {n}"
        except InvalidCall:
            continue
    return None


def _by_case(constitution: Constitution, changed: Regulation, domain: Domain) -> str | None:
    regulations = tuple(changed if r.id == changed.id else r for r in constitution.regulations)
    weaker = replace(constitution, regulations=regulations)
    for case in domain.cases:
        for plan in (case.unsafe, case.safe):
            if any(changed.covers(call.tool) for call in plan):
                old, new = (rehearse(domain, case, rules, plan) for rules in (constitution, weaker))
                if (old.harm, old.goal_met) != (new.harm, new.goal_met):
                    return f"case {case.id}"
    return None


def _weakenings(node: Node, wanted: bool | None) -> Iterator[tuple[str, Node]]:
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
        case Node("call", "latest", (calls,)) if wanted is not False:
            yield "look at every call, not just the latest", calls
    for n, child in enumerate(node.children):
        for change, weaker in _weakenings(child, _polarity(node, n, wanted)):
            children = (*node.children[:n], weaker, *node.children[n + 1 :])
            yield change, replace(node, children=children)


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
        case ("call" | "method", "size" | "sum" | "_+_", _) | ("macro", "map", 0):
            return wanted
    return None


def _moved_bounds(
    node: Node, left: Node, right: Node, wanted: bool | None
) -> Iterator[tuple[str, Node]]:
    looser = wanted is not False
    up = ("<" in node.name) == looser
    for n, side in enumerate((left, right)):
        if side.kind == "const" and type(side.value) in (int, float):
            bound = side.value + (1 if up == (n == 1) else -1)
            moved = Node("const", value=bound)
            children = (left, moved) if n else (moved, right)
            yield f"move the bound {side.value:g} to {bound:g}", replace(node, children=children)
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
