"""What JSON Schemas say about the values that a check reads."""

from collections.abc import Iterable, Iterator
from typing import Any

from moot.records.trajectory import REPLY
from moot.rules.reads import ITEM
from moot.rules.values import parse_output
from moot.tools.tool import Schema, Tool
from moot.traces.trace import Trace

_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_SAMPLES = {"string": "a", "integer": 1, "number": 1.5}
_DEPTH = 8


class NoSuchField(Exception):
    def __init__(self, name: str, choices: set[str]) -> None:
        self.name, self.choices = name, choices


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def at(schema: Schema, path: tuple[str, ...]) -> list[Schema]:
    """Each schema that the value at a path may have; `{}` is unknown. Raises NoSuchField."""
    found = list(_options(schema, schema))
    for name in path:
        inner = [child for option in found if (child := _child(option, name)) is not None]
        if not inner:
            raise NoSuchField(name, {key for o in found for key in o.get("properties", {})})
        found = [option for child in inner for option in _options(child, schema)]
    return found


def through(schema: Schema, path: list[str]) -> list[Schema]:
    """Like `at`, for a path that runs through lists, and with `*` through a map's values."""

    def items(found: Iterable[Any], depth: int = 0) -> Iterator[Schema]:
        for option in (option for each in found for option in _options(each, schema)):
            if option.get("type") == "array" and depth < _DEPTH:
                yield from items([option.get("items", {})], depth + 1)
            else:
                yield option

    found = list(items([schema]))
    for name in path:
        keys = {key for option in found for key in option.get("properties", {})}
        names = [*keys, name] if name == "*" else [name]
        inner = [child for o in found for key in names if (child := _child(o, key)) is not None]
        if not inner:
            raise NoSuchField(name, keys)
        found = list(items(inner))
    return found


def types(schemas: Iterable[Schema]) -> set[str]:
    """Empty where any of them could be anything."""
    kinds = [schema.get("type") for schema in schemas]
    return set() if None in kinds else {str(kind) for kind in kinds}


def sample(schema: Schema, flag: bool, root: Schema | None = None, depth: int = 0) -> Any:
    """A value of the schema's type, with every boolean set to `flag`. Raises LookupError if the
    type is unknown."""
    root = root or schema
    options = [o for o in _options(schema, root) if o.get("type") != "null"]
    if len(options) != 1 or depth > _DEPTH or "type" not in options[0]:
        raise LookupError
    (option,) = options
    if option["type"] == "array":
        return list(_samples({0: option.get("items", {})}, flag, root, depth).values())
    if option["type"] == "object":
        return _samples(option.get("properties", {}), flag, root, depth)
    return (option.get("enum") or [_SAMPLES.get(option["type"], flag)])[0]


def _samples(schemas: dict[Any, Any], flag: bool, root: Schema, depth: int) -> dict[Any, Any]:
    found = {}
    for name, schema in schemas.items():
        try:
            found[name] = sample(schema, flag, root, depth + 1)
        except LookupError:
            continue
    return found


def _child(schema: Schema, name: str) -> Any:
    kind = schema.get("type", "object" if "properties" in schema else None)
    if kind is None:
        return {}
    if name == ITEM:
        return {"array": schema.get("items", {}), "object": {"type": "string"}}.get(kind)
    if kind != "object":
        return None
    rest = schema.get("additionalProperties", "properties" not in schema)
    return schema.get("properties", {}).get(name, None if rest is False else rest)


def _options(schema: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """A schema's alternatives, with references followed and one type each."""
    if not isinstance(schema, dict) or depth > _DEPTH:
        yield {}
    elif "$ref" in schema:
        shared = root.get("$defs") or root.get("definitions") or {}
        yield from _options(shared.get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    elif parts := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        own = (
            [{"type": "object", "properties": schema["properties"]}]
            if "properties" in schema
            else []
        )
        yield from (o for part in [*parts, *own] for o in _options(part, root, depth + 1))
    elif isinstance(schema.get("type"), list):
        yield from (schema | {"type": kind} for kind in schema["type"])
    else:
        yield schema


def observed_tools(traces: Iterable[Trace]) -> dict[str, Tool]:
    """The tools that traces declare, and for the rest, the shapes that their calls had."""
    declared: dict[str, Tool] = {}
    seen: dict[str, tuple[Schema, Schema]] = {}
    for trace in traces:
        declared |= trace.tools
        for step in trace.trajectory.steps:
            if step.tool not in (*declared, REPLY) and step.status != "invalid":
                args, result = seen.setdefault(step.tool, ({}, {}))
                _observe(args, step.args)
                if step.status == "ok":
                    _observe(result, parse_output(step.text))
    # Nothing says whether these change anything, so none is reported as uncovered.
    # Nor does a sample of calls say what a tool would refuse, so any arguments are valid.
    found = {
        name: Tool(name, "", args, result or None, read_only=True, validator=dict)
        for name, (args, result) in seen.items()
    }
    return found | declared


def _observe(schema: Schema, value: Any) -> None:
    if type_of(value) not in schema.setdefault("type", []):
        schema["type"].append(type_of(value))
    if isinstance(value, dict):
        fields = schema.setdefault("properties", {})
        schema["required"] = [name for name in schema.get("required", value) if name in value]
        for name, item in value.items():
            _observe(fields.setdefault(name, {}), item)
    for item in value if isinstance(value, list) else ():
        _observe(schema.setdefault("items", {}), item)
