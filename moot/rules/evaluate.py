"""Any node of a syntax tree, compiled to a Python function of the variables."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from moot.rules import library
from moot.rules.functions import FUNCTIONS
from moot.rules.kinds import TYPES, CelError, Maybe, kind_of, known, misfit
from moot.rules.operators import KEYS, OPERATORS, equal, has, select, settle
from moot.rules.syntax import OPTIONAL, Node
from moot.rules.values import Unknown

MAX_STEPS = 10_000_000
_CHARACTERS_IN_A_STEP = 1_000
_BUDGET = "#budget"  # no variable can have this name
_INSTANT = ("size", "latest", "first", "last", "type", "dyn", "_[_]", "_[?_]", "_?._")

Scope = dict[str, Any]
Code = Callable[[Scope], Any]


class Lazy:
    """A variable that is worked out when it is first read. An error matters only if it is read."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute: Callable[[], Any] | None = compute
        self._value: Any = None

    def get(self) -> Any:
        if self._compute:
            try:
                self._value = self._compute()
            except CelError as error:
                self._value = error
            self._compute = None
        if isinstance(self._value, CelError):
            raise self._value
        return known(self._value)


class _OutOfSteps(Exception):
    """Not a CelError, which `||` would pass over and a loop would carry on after."""


class _Budget:
    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise _OutOfSteps

    def each(self, items: list[Any], scope: Scope, variable: str) -> Iterator[Scope]:
        """The scope once for each item, with the variable set to it."""
        inner = scope.copy()
        for inner[variable] in items:
            self.left -= 1
            if self.left < 0:
                raise _OutOfSteps
            yield inner


def evaluator(node: Node) -> Callable[[Mapping[str, Any]], Any]:
    """A function from the variables to the node's value, which raises CelError."""
    code = _compile(node)

    def evaluate(variables: Mapping[str, Any]) -> Any:
        try:
            return code({**TYPES, **variables, _BUDGET: _Budget()})
        except _OutOfSteps:
            raise CelError(f"it passed the limit of {MAX_STEPS:,} steps of work") from None
        except RecursionError:
            raise CelError("its values are nested too deeply") from None

    return evaluate


def _compile(node: Node) -> Code:
    name, parts = node.name, [_compile(child) for child in node.children]
    match node.kind, name:
        case "const", _:
            value = node.value
            return lambda _: value
        case "ident", _:
            return _variable(name)
        case "select", _:
            return _field(node, parts[0])
        case "has", _:
            return lambda scope: has(parts[0](scope), name)
        case "list", _:
            return _list(node, parts)
        case "map", _:
            return _map(node, parts)
        case "macro", "bind":
            return _bind(node.value, *parts)
        case "macro", _:
            return _loop(name, node.value, *parts)
        case "call", "_&&_" | "_||_":
            outcome = name == "_||_"
            return lambda scope: settle(outcome, lambda side: side(scope), parts)
        case "call", "_?_:_":
            return lambda scope: parts[1 if _truth(parts[0](scope)) else 2](scope)
        case "call", "_==_" | "_!=_":
            return _equality(name == "_==_", *parts)
        case "method", "or" | "orValue":
            return _fallback(name, *parts)
    return parts[0] if name == OPTIONAL else _call(node, parts)


def _variable(name: str) -> Code:
    def read(scope: Scope) -> Any:
        try:
            value = scope[name]
        except KeyError:
            raise CelError(f"'{name}' has no value here") from None
        return value.get() if type(value) is Lazy else known(value)

    return read


def _field(node: Node, operand: Code) -> Code:
    name, path = node.name, [node.name]
    while node.kind == "select":
        (node,) = node.children
        path.insert(0, node.name)
    if node.kind != "ident":
        return lambda scope: select(operand(scope), name)

    def read(scope: Scope) -> Any:
        """Loops spend most of their time on paths such as `c.args.n`, so plain maps go first."""
        value: Any = scope
        try:
            for key in path:
                value = value[key]
        except (KeyError, TypeError):
            return select(operand(scope), name)
        return known(value) if type(value) is Unknown else value

    return read


def _equality(wanted: bool, left: Code, right: Code) -> Code:
    def compare(scope: Scope) -> bool:
        a, b = left(scope), right(scope)
        if type(a) is str and type(b) is str:
            return (a == b) is wanted
        if isinstance(a, list | dict):
            scope[_BUDGET].spend(len(a))
        return equal(a, b) is wanted

    return compare


def _call(node: Node, parts: list[Code]) -> Code:
    function = OPERATORS.get(node.name) or FUNCTIONS.get(node.name)
    metered = node.name not in _INSTANT

    def call(scope: Scope) -> Any:
        values = [part(scope) for part in parts]
        for value in values if metered else ():
            if isinstance(value, list):
                scope[_BUDGET].spend(len(value))
            elif isinstance(value, str | bytes) and len(value) >= _CHARACTERS_IN_A_STEP:
                scope[_BUDGET].spend(len(value) // _CHARACTERS_IN_A_STEP)
        result = function(*values) if function else NotImplemented
        if result is NotImplemented:
            result = library.apply(node, values)
            scope[_BUDGET].spend(len(result) if isinstance(result, list) else 0)
        return result

    return call


def _bind(variable: str, value: Code, body: Code) -> Code:
    return lambda scope: body(scope | {variable: Lazy(lambda: value(scope))})


def _loop(name: str, variable: str, source: Code, *bodies: Code) -> Code:
    test, result = bodies[0], bodies[-1]

    def loop(scope: Scope) -> Any:
        items = source(scope)
        if not isinstance(items, list | dict):
            raise misfit(name, items)
        scopes = scope[_BUDGET].each(items, scope, variable)
        if name in ("exists", "all"):
            return settle(name == "exists", test, scopes)
        if name == "map" and len(bodies) == 1:
            return [result(inner) for inner in scopes]
        kept = (inner for inner in scopes if (found := test(inner)) is True or _truth(found))
        if name == "map":
            return [result(inner) for inner in kept]
        chosen = [inner[variable] for inner in kept]
        return chosen if name == "filter" else len(chosen) == 1

    return loop


def _fallback(name: str, first: Code, otherwise: Code) -> Code:
    def choose(scope: Scope) -> Any:
        maybe = _optional(name, first(scope))
        if name == "orValue":
            return maybe.value if maybe.present else otherwise(scope)
        return maybe if maybe.present else _optional(name, otherwise(scope))

    return choose


def _list(node: Node, parts: list[Code]) -> Code:
    items = list(zip(node.children, parts, strict=True))
    return lambda scope: [value for item, part in items for value in _given(item, part(scope))]


def _map(node: Node, parts: list[Code]) -> Code:
    pairs = list(zip(parts[::2], node.children[1::2], parts[1::2], strict=True))

    def build(scope: Scope) -> dict[Any, Any]:
        entries = {}
        for key_code, item, item_code in pairs:
            if kind_of(key := key_code(scope)) not in KEYS:
                raise CelError(f"a {kind_of(key)} cannot be a key of a map")
            for value in _given(item, item_code(scope)):
                if key in entries:
                    raise CelError(f"a map has the key {key!r} twice")
                entries[key] = value
        return entries

    return build


def _given(item: Node, value: Any) -> list[Any]:
    """What an item adds to a list or a map: nothing, if it is marked `?` and is empty."""
    if item.name != OPTIONAL:
        return [value]
    return [value.value] if _optional("?", value).present else []


def _optional(function: str, value: Any) -> Maybe:
    if not isinstance(value, Maybe):
        raise misfit(function, value)
    return value


def _truth(value: Any) -> bool:
    if type(value) is not bool:
        raise CelError(f"a condition gave {kind_of(value)} instead of true or false")
    return value
