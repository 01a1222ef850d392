"""CEL expressions, with the evaluator's traps kept in one place."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from moot.errors import suggest
from moot.rules.helpers import latest, total
from moot.rules.mentions import mentions
from moot.rules.syntax import Node, decode

MAX_LENGTH = 10_000

_T = cel.Type
_LIST, _MAP = _T.List(_T.DYN), _T.Map(_T.STRING, _T.DYN)
_TYPES = {
    **dict.fromkeys(["tool", "user", "reply"], _T.STRING),
    **dict.fromkeys(["args", "world", "before"], _MAP),
    **dict.fromkeys(["history", "attempts", "calls"], _LIST),
    "user_messages": _T.List(_T.STRING),
}
_FUNCTIONS = [
    *("sum", "mentions", "latest", "size", "has", "exists", "exists_one", "all", "filter", "map"),
    *("matches", "contains", "startsWith", "endsWith", "lowerAscii", "split", "double", "string"),
]
# The evaluator cuts a string at its first NUL and refuses lone surrogates.
_UNREADABLE = re.compile("[\0\ud800-\udfff]")


class CelError(Exception):
    """An expression that does not compile, or that has no answer for this data."""


class Expression:
    """A compiled expression that must come out true or false."""

    def __init__(self, source: str, variables: tuple[str, ...]) -> None:
        self.source = source
        if len(source) > MAX_LENGTH:
            raise CelError(f"it is longer than the limit of {MAX_LENGTH:,} characters. Split it.")
        try:
            self._compiled = _environment(variables).compile(source)
            kind = self._compiled.return_type()
        except (RuntimeError, TypeError) as error:
            raise CelError(_compile_error(str(error), variables)) from None
        if kind not in (_T.BOOL, _T.DYN):
            raise CelError(f"it gives {kind.name().lower()}, and must give true or false.")

    @cached_property
    def tree(self) -> Node:
        return decode(self._compiled.serialize())

    def holds(self, data: Mapping[str, Any]) -> bool:
        """Evaluate on data that has been through `readable`. Raises CelError."""
        try:
            result = self._compiled.eval(data=data)
            kind = result.type()
        except RuntimeError as error:
            raise CelError(_tidy(str(error))) from None
        # An error is returned, not raised, and its value is a truthy string.
        if kind == _T.ERROR:
            raise CelError(_tidy(str(result.value())))
        if kind != _T.BOOL:
            raise CelError(f"it gave {kind.name().lower()} instead of true or false")
        return bool(result.value())


def readable(value: Any) -> Any:
    """Plain data in the form that the evaluator reads whole."""
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else _UNREADABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {readable(key): readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [readable(item) for item in value]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return float(value) if value.bit_length() < 1024 else math.inf * (1 if value > 0 else -1)
    return value


def matches(text: str, pattern: str) -> bool:
    """Search with CEL's own regular expressions. Raises CelError for a bad pattern."""
    return _matcher().holds({"tool": readable(text), "user": readable(pattern)})


@cache
def _matcher() -> Expression:
    return Expression("tool.matches(user)", ("tool", "user"))


@cache
def _environment(variables: tuple[str, ...]) -> cel.Env:
    scalars = (_T.STRING, _T.INT, _T.DOUBLE, _T.NULL)
    return cel.NewEnv(
        variables={name: _TYPES[name] for name in variables},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=[
            _declare("sum", total, _T.DYN, [[_LIST]]),
            _declare("latest", latest, _LIST, [[_LIST]]),
            _declare("mentions", mentions, _T.BOOL, [[_T.STRING, kind] for kind in scalars]),
        ],
    )


def _declare(
    name: str, function: Callable[..., Any], returns: cel.Type, forms: Iterable[list[cel.Type]]
) -> cel.FunctionDecl:
    # A parameter declared as dyn matches nothing at run time, so each type has an overload.
    overloads = [
        cel.Overload(f"{name}_{n}", return_type=returns, parameters=form, impl=function)
        for n, form in enumerate(forms)
    ]
    return cel.FunctionDecl(name, overloads)


def _compile_error(text: str, variables: tuple[str, ...]) -> str:
    if unknown := re.search(r"undeclared reference to '([^'.]+)", text):
        return f"'{unknown[1]}' is unknown. {suggest(unknown[1], [*variables, *_FUNCTIONS])}"
    lines = text.splitlines()
    cause = _tidy(re.sub(r".*<input>:-?\d+:-?\d+: ", "", lines[0]))
    if len(lines) < 3:
        return f"{cause}."
    column = lines[2].find("^")
    return f"{cause}, near `{lines[1][max(3, column - 25) : column + 25].strip()}`."


def _tidy(text: str) -> str:
    text = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", text.strip())
    text = re.sub(r'Key not found in map : "(.*)"', r"there is no field '\1'", text)
    text = text.replace("Applying SELECT to non-message type", "it reads a field of a non-map")
    return text.replace("No matching overloads found :", "the types do not fit")[:300]
