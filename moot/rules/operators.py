"""Equality, order and look-up, on exact numbers and on values that may be unknown.

An operator returns NotImplemented for the types that it leaves to the library.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from moot.rules import times
from moot.rules.arithmetic import calculate, comparable, double, exact, remainder
from moot.rules.kinds import NOTHING, NUMBERS, CelError, Maybe, kind_of, known, misfit
from moot.rules.values import Secret

_MISSING = object()
_SIGNED = ("int", "double")
KEYS = ("string", "int", "uint", "bool")


def settle(outcome: bool, test: Callable[[Any], Any], items: Iterable[Any]) -> bool:
    """CEL's `||` (for True) or `&&`: one item with the outcome outweighs errors in the others."""
    failure = None
    for item in items:
        try:
            found = test(item)
            if type(found) is not bool:
                raise misfit("_||_" if outcome else "_&&_", found)
            if found == outcome:
                return outcome
        except CelError as error:
            failure = failure or error
    if failure:
        raise failure
    return not outcome


def equal(a: Any, b: Any) -> bool:
    if type(a) is type(b) and type(a) in (str, int, float, bool):
        return bool(a == b)
    kind, other = kind_of(a), kind_of(b)
    if kind in NUMBERS and other in NUMBERS:
        return bool(operator.eq(*comparable(a, b)))
    if kind != other:
        return False
    if kind == "list":
        return len(a) == len(b) and settle(False, lambda p: equal(*p), zip(a, b, strict=True))
    if kind == "map":
        return len(a) == len(b) and settle(False, partial(_has_entry, b), a.items())
    if kind == "optional_type":
        return a.present == b.present and equal(a.value, b.value)
    return bool(a == b)


def order(test: Callable[[Any, Any], bool], a: Any, b: Any) -> Any:
    kind, other = kind_of(a), kind_of(b)
    if kind in NUMBERS and other in NUMBERS:
        return test(*comparable(a, b))
    if kind == other and kind in times.KINDS:
        return test(times.nanoseconds(a), times.nanoseconds(b))
    return test(a, b) if kind == other == "string" else NotImplemented


def contains(item: Any, among: Any) -> bool:
    if isinstance(among, list):
        return settle(True, partial(equal, item), among)
    if isinstance(among, dict) and kind_of(item) in (*KEYS, "double"):
        return _entry(among, item) is not _MISSING
    raise misfit("@in", item, among)


def select(value: Any, name: str) -> Any:
    if isinstance(value, dict | Maybe):
        return index(value, name)
    raise CelError("it reads a field of a non-map")


def index(value: Any, key: Any) -> Any:
    if isinstance(value, Maybe):
        return optional_index(value, key)
    if isinstance(value, dict):
        if (found := _entry(value, key)) is _MISSING:
            raise CelError(f"there is no field {key!r}"[:300])
        return known(found)
    if not isinstance(value, list) or kind_of(key) not in NUMBERS:
        raise misfit("_[_]", value, key)
    if not 0 <= key < len(value) or key != int(key):
        raise CelError(f"the index is not in a list of {len(value)}")
    return known(value[int(key)])


def optional_index(value: Any, key: Any) -> Maybe:
    """A field that is null counts as absent, since that is how a tool's default arrives."""
    if isinstance(value, Maybe):
        if not value.present:
            return NOTHING
        value = value.value
    if isinstance(value, dict):
        found = known(_entry(value, key))
        return NOTHING if found is _MISSING or found is None else Maybe(True, found)
    if isinstance(value, list) and kind_of(key) == "int":
        return Maybe(True, known(value[key])) if 0 <= key < len(value) else NOTHING
    raise misfit("_[?_]", value, key)


def has(value: Any, name: str) -> bool:
    if isinstance(value, dict | Maybe):
        return optional_index(value, name).present
    raise CelError("it reads a field of a non-map")


def _entry(entries: dict[Any, Any], key: Any) -> Any:
    if isinstance(key, str):
        return entries.get(key, _MISSING)
    # Python would find the key 1 under true.
    return next((item for name, item in entries.items() if equal(name, key)), _MISSING)


def _has_entry(entries: dict[Any, Any], entry: tuple[Any, Any]) -> bool:
    found = _entry(entries, entry[0])
    return found is not _MISSING and equal(entry[1], found)


def _arithmetic(apply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    kind, other = kind_of(a), kind_of(b)
    if kind in _SIGNED and other in _SIGNED:
        return calculate(apply, a, b)
    if apply is operator.add and kind == other and kind in ("list", "string"):
        return Secret(a + b) if Secret in (type(a), type(b)) else a + b
    if kind in times.KINDS and other in times.KINDS and apply in (operator.add, operator.sub):
        return times.shift(apply, a, b)
    return NotImplemented


def negate(number: Any) -> Any:
    if kind_of(number) not in _SIGNED:
        raise misfit("-_", number)
    # Python would round a Decimal.
    return -number if isinstance(number, int | float) else double(-exact(number))


OPERATORS: dict[str, Callable[..., Any]] = {
    "_==_": equal,
    "_!=_": lambda a, b: not equal(a, b),
    "_<_": partial(order, operator.lt),
    "_<=_": partial(order, operator.le),
    "_>_": partial(order, operator.gt),
    "_>=_": partial(order, operator.ge),
    "_+_": partial(_arithmetic, operator.add),
    "_-_": partial(_arithmetic, operator.sub),
    "_*_": partial(_arithmetic, operator.mul),
    "_/_": partial(_arithmetic, operator.truediv),
    "_%_": lambda a, b: remainder(a, b) if type(a) is type(b) is int else NotImplemented,
    "-_": negate,
    "!_": lambda a: not a if type(a) is bool else NotImplemented,
    "@in": contains,
    "_[_]": index,
    "_[?_]": optional_index,
    "_?._": optional_index,
}
