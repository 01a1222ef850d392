"""Why a check came out false, or had no answer: the clause, its values and their steps."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from moot.rules.arithmetic import decimal
from moot.rules.check import Check
from moot.rules.evaluate import Lazy, evaluator
from moot.rules.kinds import CelError, Maybe, Native
from moot.rules.scope import Scope
from moot.rules.syntax import Node
from moot.rules.times import in_words
from moot.rules.unparse import unparse
from moot.rules.values import Secret, Unknown, write_exact

_LONGEST = 80
_ITEMS_TRIED = 200
"""The nearest miss is sought among the latest items, so that explaining stays cheap."""
_COMPARISONS = ("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "@in")

Variables = dict[str, Any]


def shown(value: Any) -> str:
    if isinstance(value, Maybe):
        return shown(value.value) if value.present else "absent"
    if isinstance(value, Native):
        return in_words(value) if value.kind != "type" else value.text
    if isinstance(value, Secret | Unknown):
        return "[hidden]"
    if isinstance(value, bytes):  # which have no mark to say that they were made from a secret
        return f"bytes of length {len(value)}"
    if isinstance(value, list):
        return f"[{', '.join([*map(shown, value[:5]), *['…'] * (len(value) > 5)])}]"
    if isinstance(value, dict):
        return f"a map of {len(value)}"
    if isinstance(value, Fraction):
        value = value.numerator if value.denominator == 1 else decimal(value)
    if isinstance(value, str) and len(value) > _LONGEST:
        return write_exact(value[:_LONGEST]) + "…"
    return repr(value) if isinstance(value, float) else write_exact(value)


class Explainer:
    def __init__(self, check: Check, scope: Scope) -> None:
        self.check, self.scope = check, scope
        self.steps: list[int] = []

    def why_false(self) -> str:
        return self._false(self.check.expression.tree, self.scope.data(self.check))

    def with_values(self) -> str:
        """The whole check, and the values that it read."""
        tree = self.check.expression.tree
        values = self._values(tree, self.scope.data(self.check))
        return f"{unparse(tree)}: {values}" if values else unparse(tree)

    def why_broken(self) -> str | None:
        """The field that was null or absent, if that is the cause."""
        return self._broken(self.check.expression.tree, self.scope.data(self.check))

    def _value(self, node: Node, variables: Variables) -> Any:
        if (code := self.check.parts.get(id(node))) is None:
            code = self.check.parts[id(node)] = evaluator(node)
        try:
            return code(variables)
        except CelError as error:
            return error

    def _false(self, node: Node, variables: Variables) -> str:
        match node.kind, node.name:
            case "call", "_&&_":
                failing = next(c for c in node.children if self._value(c, variables) is False)
                return self._false(failing, variables)
            case "call", "_||_":
                return "; and ".join(self._false(child, variables) for child in node.children)
            case "call", "_?_:_":
                chosen = node.children[1 if self._value(node.children[0], variables) else 2]
                return self._false(chosen, variables)
            case "macro", "bind":
                return self._false(node.children[1], self._bound(node, variables))
            case "macro", "exists" | "all":
                self._looked_up(node)
                return self._nearest(node, variables)
            case "ident", name if name in self.scope.names.vocabulary.define and (
                variables[name] is self.scope.values.get(name)
            ):
                inner = Explainer(self.scope.names.defined(name), self.scope)
                inner.steps = self.steps
                return f"{name}, which is {inner.why_false()}"
        if node.name == "!_" and (loop := node.children[0]).name == "exists":
            items, test = self._items(loop, variables), loop.children[1]
            for inner_variables in items:
                if self._value(test, inner_variables) is True:
                    return (
                        f"{unparse(node)}: it holds for {self._item(inner_variables[loop.value])}"
                    )
        values = self._values(node, variables)
        return f"{unparse(node)}: {values}" if values else f"{unparse(node)} is false"

    def _nearest(self, node: Node, variables: Variables) -> str:
        """Of an `exists`, the item that gets furthest. Of an `all`, one that fails."""
        source, test = node.children
        clauses = list(_conjuncts(test)) if node.name == "exists" else []
        misses = [v for v in self._items(node, variables) if self._value(test, v) is False]
        if not misses and node.name == "all":
            return f"{unparse(node)}: it fails for an item before the latest {_ITEMS_TRIED}"
        if not misses:
            return f"{unparse(node)}: there is no such {'call' if _is_of_calls(source) else 'item'}"
        best = max(misses, key=lambda v: [self._value(c, v) is True for c in clauses])
        label = "the nearest miss is" if node.name == "exists" else "it fails for"
        return f"{self._false(test, best)}; {label} {self._item(best[node.value])}"

    def _items(self, loop: Node, variables: Variables) -> list[Variables]:
        items = self._value(loop.children[0], variables)
        latest = list(items)[-_ITEMS_TRIED:] if isinstance(items, list | dict) else []
        return [variables | {loop.value: item} for item in reversed(latest)]

    def _item(self, item: Any) -> str:
        if (past := self.scope.history.behind(item)) is None:
            return shown(item)
        self.steps.append(past.step)
        return f"{past.tool} (step {past.step})"

    def _values(self, node: Node, variables: Variables) -> str:
        sides = node.children if node.name in _COMPARISONS else ()
        worked_out = [s for s in sides if not _is_path(s) and any(_paths(s, variables))]
        totals = " against ".join(shown(self._value(side, variables)) for side in worked_out)
        details = []
        for text, path in {unparse(path): path for path in _paths(node, variables)}.items():
            value = self._value(path, variables)
            if not isinstance(value, CelError | dict) and text not in ("history", "attempts"):
                details.append(f"{text} = {shown(value)}")
        details += [f"step {step}" for step in self._looked_up(node)]
        listed = ", ".join(details)
        return f"{totals} ({listed})" if totals and listed else totals or listed

    def _looked_up(self, node: Node) -> list[int]:
        read = {n.name for n in node.walk() if n.kind == "ident"} & self.check.reads.variables
        self.steps += (steps := self.scope.steps_behind(read))
        return steps

    def _broken(self, node: Node, variables: Variables) -> str | None:
        if node.kind == "macro" and node.name == "bind":
            inner = self._bound(node, variables)
            return self._broken(node.children[0], variables) or self._broken(
                node.children[1], inner
            )
        if not isinstance(self._value(node, variables), CelError):
            return None
        if node.kind == "ident" and node.name in self.scope.names.vocabulary.define:
            with suppress(CelError):
                return Explainer(self.scope.names.defined(node.name), self.scope).why_broken()
        own = node.children[:1] if node.kind == "macro" else node.children
        parts = [(child, variables) for child in own]
        if node.kind == "macro":
            parts += [(c, v) for v in self._items(node, variables) for c in node.children[1:]]
        for child, inner in parts:
            if isinstance(self._value(child, inner), CelError):
                return self._broken(child, inner)
        for child in own:
            if child.kind != "const" and (value := self._value(child, variables)) is None:
                return f"{unparse(child)} is null"
            if node.kind == "select" and isinstance(value, dict) and node.name not in value:
                return f"{unparse(node)} is absent"
        return None

    def _bound(self, node: Node, variables: Variables) -> Variables:
        def compute() -> Any:
            if isinstance(value := self._value(node.children[0], variables), CelError):
                raise value
            return value

        return variables | {node.value: Lazy(compute)}


def _conjuncts(node: Node) -> Iterator[Node]:
    if node.name == "_&&_":
        for child in node.children:
            yield from _conjuncts(child)
    else:
        yield node


def _is_of_calls(node: Node) -> bool:
    return any(part.name in ("history", "attempts") for part in node.walk())


def _is_path(node: Node) -> bool:
    return node.kind == "ident" or (node.kind == "select" and _is_path(node.children[0]))


def _paths(node: Node, variables: Variables) -> Iterator[Node]:
    """The variables and fields that it reads, but for those of a loop inside it."""
    if _is_path(node):
        *_, root = node.walk()
        if root.name in variables:
            yield node
    else:
        for child in node.children:
            yield from _paths(child, variables)
