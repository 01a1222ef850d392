"""Google's CEL library, asked to apply one function at a time, with its traps kept in one place."""

import re
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from moot.rules.arithmetic import nearest
from moot.rules.kinds import CelError, Maybe, Native, UInt, kind_of, with_operator
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.rules.values import Secret

_T = cel.Type


def extensions() -> list[cel.CelExtensionBase]:
    return [
        ext_bindings.ExtBindings(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]


def apply(call: Node, values: list[Any]) -> Any:
    """What a call's function gives for these arguments. Raises CelError."""
    arguments = _Arguments()
    source = _source(call.kind, call.name, tuple(map(arguments.spell, values)))
    try:
        result = _evaluate(source, arguments.values)
    except CelError:
        if arguments.secret:  # the library's messages quote their arguments
            raise CelError(f"{call.name} fails on a secret") from None
        raise
    return _concealed(result) if arguments.secret else result


def tidy(text: str) -> str:
    text = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", text.strip())
    return with_operator(text.replace("No matching overloads found :", "the types do not fit"))[
        :300
    ]


class _Arguments:
    """The library takes only JSON's types as data, so the others are written into the source."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.secret = False

    def spell(self, value: Any) -> str:
        match value:
            case Native("type", name):
                return f"dyn({name})"
            case Native(kind, text):
                return f"dyn({kind}({self.spell(text)}))"
            case UInt():
                return f"dyn(uint({self.spell(str(value))}))"
            case Maybe(present, inner):
                return f"dyn(optional.of({self.spell(inner)}))" if present else "optional.none()"
            case str() if "\0" in value:  # as data, it would be cut at the NUL
                return f"dyn({unparse(Node('const', value=value))})"
            case list() if not _is_json(value):
                return f"dyn([{', '.join(map(self.spell, value))}])"
            case dict() if not _is_json(value):
                pairs = (f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items())
                return f"dyn({{{', '.join(pairs)}}})"
        self.values.append(self._plain(value))
        return f"a[{len(self.values) - 1}]"

    def _plain(self, value: Any) -> Any:
        self.secret |= isinstance(value, Secret)
        match kind_of(value):
            case "list":
                return [self._plain(item) for item in value]
            case "map":
                return {self._plain(key): self._plain(item) for key, item in value.items()}
            case "string":
                return str.__str__(value)
            case "double":
                return nearest(value)
            case "int" if not -(2**63) <= value < 2**63:
                raise CelError("this function takes no integer beyond 64 bits")
        return value


def _is_json(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_json, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, Native | Maybe | UInt)


def _evaluate(source: str, values: list[Any]) -> Any:
    try:
        result = _compiled(source).eval(data={"a": values})
        kind = result.type()
        # An error is returned, not raised, and its value is a truthy string.
        if kind == _T.ERROR:
            raise CelError(tidy(str(result.value())))
        if kind in (_T.TIMESTAMP, _T.DURATION):
            name = "timestamp" if kind == _T.TIMESTAMP else "duration"
            return Native(name, _evaluate(f"string({source})", values))
        value: Any = result.plain_value()
    except (RuntimeError, TypeError, UnicodeError) as error:
        raise CelError(tidy(str(error))) from None
    return UInt(value) if kind == _T.UINT else bytes(value) if kind == _T.BYTES else value


def _concealed(value: Any) -> Any:
    if isinstance(value, list):
        return [_concealed(item) for item in value]
    if isinstance(value, Native):
        return Native(value.kind, Secret(value.text))
    return Secret(value) if isinstance(value, str) else value


@lru_cache(maxsize=1024)
def _source(kind: Any, name: str, arguments: tuple[str, ...]) -> str:
    return unparse(Node(kind, name, tuple(Node("ident", text) for text in arguments)))


@lru_cache(maxsize=1024)
def _compiled(source: str) -> cel.Expression:
    return _environment().compile(source)


@cache
def _environment() -> cel.Env:
    return cel.NewEnv(variables={"a": _T.List(_T.DYN)}, extensions=extensions())
