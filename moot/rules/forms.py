"""The keys that say a policy more plainly than CEL does, as they are written."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from moot.files.document import Strict, Text
from moot.files.json import to_json
from moot.records.times import length_of
from moot.records.trajectory import REPLY

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ONE, _SEVERAL = TypeAdapter[str](Text), TypeAdapter[list[str]](list[Text])
_PAIRS = TypeAdapter[dict[str, str]](dict[Text, Text])
_TYPES = ("string", "int", "number", "bool", "list", "map")
_ALIASES = {"integer": "int", "double": "number", "float": "number", "boolean": "bool"}


def _one_or_several(value: Any) -> Any:
    """Left to a union, one mistake would be reported once for each of its members."""
    return (_SEVERAL if isinstance(value, list) else _ONE).validate_python(value)


def _bracketed(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise ValueError(f"{value!r} would be read as one name. Write [{value}].")
    return [value] if isinstance(value, str) else value


def _names_or_pairs(value: Any) -> Any:
    return (_PAIRS if isinstance(value, dict) else _SEVERAL).validate_python(_bracketed(value))


def _as_source(value: Any) -> Any:
    if isinstance(value, str) and _DATE.fullmatch(value):
        raise ValueError(f'{value} would be read as a subtraction. Write date("{value}").')
    return to_json(value) if isinstance(value, bool | int | float | list | dict) else value


def _context_type(text: str) -> str:
    kind = text.removesuffix("?")
    if _ALIASES.get(kind, kind) not in _TYPES:
        raise ValueError(f"{text!r} is not a type. Write one of {', '.join(_TYPES)}.")
    return _ALIASES.get(kind, kind) + text[len(kind) :]


def _window(text: str) -> str:
    if text != "day" and not length_of(text):
        raise ValueError(
            f"{text!r} is not a window. Write day, or a length such as 30m, 24h or 7d."
        )
    return text


Cel = Annotated[
    Text,
    BeforeValidator(
        _as_source, json_schema_input_type=str | float | bool | list[Any] | dict[str, Any]
    ),
]
"""CEL. A number, a list or a map stands for itself."""
Checks = Annotated[Text | list[Text], Field(min_length=1), BeforeValidator(_one_or_several)]
Listed = Annotated[list[Text], BeforeValidator(_bracketed, json_schema_input_type=list[str] | str)]
"""A list, or one item by itself. Several without their brackets would never match."""
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Fact(Strict):
    """The latest result of a look-up, while it is still fresh."""

    tool: Text
    same: Annotated[Listed | dict[Text, Text], BeforeValidator(_names_or_pairs)] = []
    """The arguments that the look-up must share with the call. A map gives the look-up's name
    for each of the call's."""
    stale_after: Listed = []
    """Tools or globs whose call, with those arguments, makes another look-up necessary."""

    @property
    def pairs(self) -> dict[str, str]:
        return self.same if isinstance(self.same, dict) else {name: name for name in self.same}

    @property
    def rests_on_replies(self) -> bool:
        return any(fnmatchcase(REPLY, pattern) for pattern in (self.tool, *self.stale_after))


class Limit(Strict):
    max: Cel
    sum: Cel = ""
    """What each call adds. Without it, calls are counted."""
    per: Cel = ""
    """Only calls for which this is the same are added up."""
    within: Annotated[Text, AfterValidator(_window)] = ""
    """A rolling window such as 24h, or `day`, the clock's calendar day."""
    shared: bool = False
    """It spans all the conversations in the store."""


class Source(Strict):
    """Where a value may come from."""

    source: Text
    """`user`, `context.KEY`, a defined name, or a tool with a path into its result."""
    match: Literal["whole", "mention"] = "whole"
    """With `mention`, the field is trusted text, and the value may stand anywhere in it."""
    when: Text = ""
    """A check on the `args` and `result` of the earlier call. Only such calls are a source."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given


Sources = Annotated[
    list[Source],
    Field(min_length=1),
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=list[Source | str] | Source | str,
    ),
]


class Consent(Strict):
    agree: Listed = []
    """Words for yes, in place of the English ones."""
    object: Listed = []
    """Further words that take a yes back."""


class Vocabulary(Strict):
    """The names that a constitution's regulations share."""

    context: dict[Name, Annotated[Text, AfterValidator(_context_type)]] = {}
    """What the host says of each conversation, with its type. A `?` after it allows null."""
    define: dict[Name, Cel] = {}
    """Named CEL, for use in any check."""
    facts: dict[Name, Fact] = {}
    consent: Consent = Consent()
    """The words that `confirm` listens for."""
