"""The small languages of a matrix's cells: switches, sampling settings and response shapes."""

import re
from contextlib import suppress
from typing import Any

from jsonschema import SchemaError
from pydantic import ConfigDict, Field, ValidationError

from moot.files.document import Strict, explain
from moot.files.json import parse_json
from moot.files.yaml import YamlError, parse_yaml
from moot.tools.schema import check_schema
from moot.tools.tool import Schema

# A spreadsheet saves a ticked box in its own language.
_YES = "true yes y on 1 x ✓ ✔ wahr vrai verdadero verdadeiro vero waar"
_NO = "false no n off 0 - falsch faux falso onwaar"
_SWITCHES = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)

_STRAIGHT = str.maketrans("\u201c\u201d\u201e\u2018\u2019\xa0\t", '"""\'\'  ')
_SEPARATOR = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|[:=]""")
_TYPES = {
    **dict.fromkeys(["string", "str", "text"], "string"),
    **dict.fromkeys(["number", "float"], "number"),
    **dict.fromkeys(["integer", "int"], "integer"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
}
_SCHEMA_KEYS = {"$schema", "$ref", "$defs", "anyOf", "oneOf", "allOf"}


class Sampling(Strict):
    """Only these reach a client, so a sheet cannot choose its address or its key."""

    model_config = ConfigDict(allow_inf_nan=False)

    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=0)
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    stop: list[str] | str | None = None
    reasoning_effort: str | None = None


def read_switch(text: str) -> bool | None:
    """None for an empty cell. Raises ValueError."""
    word = text.casefold().removesuffix(".0")
    if word and word not in _SWITCHES:
        raise ValueError(f"'{text:.40}' is neither true nor false. Write TRUE or FALSE.")
    return _SWITCHES.get(word)


def read_settings(text: str) -> dict[str, Any]:
    """`{temperature:1, max_tokens:256}`, with or without its braces. Raises ValueError."""
    if _SWITCHES.get(text.casefold()) is False:
        return {}
    fix = "Write settings as {temperature: 0.7, max_tokens: 256}."
    given = _loosely(text if text.startswith("{") else f"{{{text}}}", fix)
    if lone := [name for name, value in given.items() if value is None]:
        raise ValueError(f"'{lone[0]:.40}' is not a name with a value. {fix}")
    named = {re.sub(r"[ -]", "_", name.lower()): value for name, value in given.items()}
    named = {re.sub("_(completion|output)_", "_", name): value for name, value in named.items()}
    if len(named) < len(given):
        raise ValueError("gives one setting twice. Keep one.")
    try:
        settings = Sampling.model_validate(named).model_dump(exclude_none=True)
    except ValidationError as error:
        raise ValueError(explain(error.errors()[0], Sampling)) from None
    return settings | ({"stop": [stop]} if isinstance(stop := settings.get("stop"), str) else {})


def read_shape(text: str) -> Schema | None:
    """A JSON Schema, or a sketch such as `[{title, score: number}]`. None for a shape in words."""
    if not text.startswith(("[", "{")):
        return None
    value = _loosely(text, "Write a shape as [{title, description}], or as a JSON Schema.")
    if not _is_schema(value):
        return _sketched(value)
    try:
        check_schema(value)
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error.message:.200}.") from None
    return dict(value)


def _loosely(text: str, fix: str) -> Any:
    with suppress(ValueError):
        return parse_json(text)
    spaced = _SEPARATOR.sub(lambda found: found[1] or ": ", text.translate(_STRAIGHT))
    try:
        value = parse_yaml(spaced).value
    except YamlError as error:
        cause = "names a key twice" if "twice" in str(error) else "cannot be read"
        raise ValueError(f"{cause}. {fix}") from None
    return value


def _is_schema(value: Any) -> bool:
    """`{type, title}` and `{type: string}` are sketches with a field that is called type."""
    if not isinstance(value, dict):
        return False
    if _SCHEMA_KEYS & value.keys() or value.get("type") in ("object", "array"):
        return True
    typed = value.get("type") is not None
    return typed and any(isinstance(value.get(key), dict) for key in ("properties", "items"))


def _sketched(value: Any) -> Schema:
    """Every field that is named must be there. A value that names no type is only an example."""
    if isinstance(value, dict):
        fields = {k: _sketched(v) for k, v in value.items() if k not in ("...", "\u2026")}
        return {"type": "object", "properties": fields, "required": list(fields)}
    if isinstance(value, list):
        return {"type": "array", "items": _sketched(value[0]) if value else {}}
    kind = _TYPES.get(value.lower()) if isinstance(value, str) else None
    return {"type": kind} if kind else {}
