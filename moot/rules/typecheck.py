"""CEL source, parsed and type-checked by Google's library."""

import json
import re
from functools import cache
from itertools import permutations
from typing import Any

from cel_expr_python import cel

from moot.errors import suggest
from moot.rules.kinds import TYPE_NAMES, CelError
from moot.rules.library import extensions, tidy
from moot.rules.syntax import Node, decode

MAX_LENGTH = 10_000

_T = cel.Type
_LIST, _MAP = _T.List(_T.DYN), _T.Map(_T.STRING, _T.DYN)
_TYPES = {
    **dict.fromkeys(["tool", "user", "reply"], _T.STRING),
    **dict.fromkeys(["args", "world", "before", "context"], _MAP),
    **dict.fromkeys(["history", "attempts", "calls"], _LIST),
    "user_messages": _T.List(_T.STRING),
    "now": _T.TIMESTAMP,
}
_SUGGESTED = [
    *("sum", "mentions", "latest", "size", "has", "exists", "exists_one", "all", "filter", "map"),
    *("matches", "contains", "startsWith", "endsWith", "lowerAscii", "split", "double", "string"),
    *("date", "days", "hours", "minutes", "money"),
    *("links", "emails", "host", "cards", "accounts", "ssns"),
]

# Each form lists the types of the arguments and then of the result. A stands for any one type.
_OWN = {
    "sum": ["list<dyn> dyn"],
    "latest": ["list<dyn> list<dyn>"],
    "mentions": [f"string {kind} bool" for kind in ("string", "int", "double", "null_type")],
    "date": ["string timestamp", "timestamp timestamp"],
    **{unit: ["int duration", "double duration"] for unit in ("days", "hours", "minutes")},
    "money": [f"{kind} double" for kind in ("string", "int", "double")],
    "host": ["string string"],
    **{name: ["string list<string>"] for name in ("links", "emails", "cards", "accounts", "ssns")},
}
# The library refuses `1 + 0.5`, and an operator gains a form only by being declared afresh.
_MIXED = [" ".join(pair) for pair in permutations(["int", "double"])]
_ARITHMETIC = [f"{t} {t} {t}" for t in ("int", "uint", "double")] + [f"{m} double" for m in _MIXED]
_ORDERED = ("bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration")
_SHIFTS = ["duration duration duration", "timestamp duration timestamp"]
_OPERATORS = {
    "_+_": [
        *_ARITHMETIC,
        *_SHIFTS,
        "duration timestamp timestamp",
        *(f"{t} {t} {t}" for t in ("string", "bytes", "list<A>")),
    ],
    "_-_": [*_ARITHMETIC, *_SHIFTS, "timestamp timestamp duration"],
    **dict.fromkeys(["_*_", "_/_"], _ARITHMETIC),
    **{
        name: [f"{pair} bool" for pair in (*(f"{t} {t}" for t in _ORDERED), *_MIXED)]
        for name in ("_<_", "_<=_", "_>_", "_>=_")
    },
    **{name: [f"{pair} bool" for pair in ("A A", *_MIXED)] for name in ("_==_", "_!=_")},
}


def parse(source: str, variables: tuple[str, ...]) -> tuple[Node, str]:
    """The tree, and the name of the type that it gives. Raises CelError."""
    if len(source) > MAX_LENGTH:
        raise CelError(f"it is longer than the limit of {MAX_LENGTH:,} characters. Split it.")
    try:
        compiled = _environment(variables).compile(source)
        kind = compiled.return_type().name().lower()
    except (RuntimeError, TypeError) as error:
        raise CelError(_compile_error(str(error), variables)) from None
    return decode(compiled.serialize()), kind


@cache
def _environment(variables: tuple[str, ...]) -> cel.Env:
    config = {
        "stdlib": {"exclude_functions": [{"name": name} for name in _OPERATORS]},
        "functions": [
            {"name": name, "overloads": [_overload(name, form) for form in forms]}
            for name, forms in (_OWN | _OPERATORS).items()
        ],
    }
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(json.dumps(config)),
        variables={name: _TYPES.get(name, _T.DYN) for name in variables},
        extensions=extensions(),
    )


def _overload(name: str, form: str) -> dict[str, Any]:
    *arguments, result = map(_type, form.split())
    return {"id": f"{name} {form}", "args": arguments, "return": result}


def _type(name: str) -> dict[str, Any]:
    if name.startswith("list<"):
        return {"type_name": "list", "params": [_type(name[5:-1])]}
    return {"type_name": TYPE_NAMES.get(name, name), "is_type_param": name == "A"}


def _compile_error(text: str, variables: tuple[str, ...]) -> str:
    if unknown := re.search(r"undeclared reference to '([^'.]+)", text):
        return f"'{unknown[1]}' is unknown. {suggest(unknown[1], [*variables, *_SUGGESTED])}"
    lines = text.splitlines()
    cause = tidy(re.sub(r".*<input>:-?\d+:-?\d+: ", "", lines[0]))
    if len(lines) < 3:
        return f"{cause}."
    column = lines[2].find("^")
    return f"{cause}, near `{lines[1][max(3, column - 25) : column + 25].strip()}`."
