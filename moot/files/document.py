"""A YAML or JSON file checked against a pydantic model, with every mistake placed on a line."""

import copy
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from moot.errors import InputError, Problem, suggest
from moot.files.json import parse_json
from moot.files.text import MAX_BYTES, read_text, shown
from moot.files.yaml import Parsed, Place, YamlError, parse_yaml

M = TypeVar("M", bound=BaseModel)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[
    list[Text],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=list[str] | str,
    ),
]
"""A list of names, or one name by itself."""

_NOT_FINITE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')
"""What Python's json.dumps writes for such a number. Strings are matched, to be passed over."""

_EXPECTED = {
    "string_type": "must be text. Quote it if it holds ': ' or starts with '[' or '{'",
    "string_too_short": "is empty. Fill it in, or remove it",
    "too_short": "is empty. Fill it in, or remove it",
    "list_type": "must be a list",
    "dict_type": "must be a map of keys and values",
    "model_type": "must be a map of keys and values",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
}


class Strict(BaseModel):
    """Something that users write by hand, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


@dataclass
class Document:
    file: str
    parsed: Parsed

    @classmethod
    def read(cls, path: Path, limit: int = MAX_BYTES) -> "Document":
        text, file = read_text(path, limit), shown(path)
        try:
            parsed = parse_yaml(text)
        except YamlError as error:
            if path.suffix.lower() != ".json" or "appears twice" in str(error):
                raise InputError(Problem(str(error), file, error.line)) from None
            parsed = Parsed()
        if path.suffix.lower() == ".json":  # YAML gave the lines; JSON has the last word on values
            parsed.value = json_value(text, file)
        if parsed.value is None:
            raise InputError(Problem("is empty.", file, 1))
        return cls(file, parsed)

    def line(self, place: Place) -> int:
        """The line of a value, or of the nearest thing around it."""
        while place and place not in self.parsed.lines:
            place = place[:-1]
        return self.parsed.lines.get(place, 1)

    def problem(self, place: Place, message: str) -> Problem:
        return Problem(message, self.file, self.line(place))

    def validate(self, model: type[M], value: Any = None, at: Place = ()) -> M:
        """Check the document, or `value`, which stands at the place `at` in it."""
        value = self.parsed.value if value is None else value
        try:
            return model.model_validate(value)
        except ValidationError as error:
            errors = error.errors()
        typed = self.parsed.typed
        as_text = [e for e in errors if e["type"] == "string_type" and at + e["loc"] in typed]
        if as_text:
            value = copy.deepcopy(value)
            for found in as_text:
                _set(value, found["loc"], typed[at + found["loc"]])
            return self.validate(model, value, at)
        # A misspelt key is one mistake, though pydantic also reports the right spelling as missing.
        misspelt = {e["loc"][:-1] for e in errors if e["type"] == "extra_forbidden"}
        errors = [e for e in errors if e["type"] != "missing" or e["loc"][:-1] not in misspelt]
        raise InputError(*(self.problem(at + e["loc"], explain(e, model)) for e in errors))


def json_value(text: str, file: str, first_line: int = 1) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        message = f"is not valid JSON: {error.msg.removesuffix(' at')}, at column {error.colno}."
        raise InputError(Problem(message, file, first_line + error.lineno - 1)) from None
    except ValueError as error:
        if word := next((found for found in _NOT_FINITE.finditer(text) if found[1]), None):
            message = f"holds {word[1]}, which is not a finite number. Write null in its place."
            line = first_line + text.count("\n", 0, word.start())
            raise InputError(Problem(message, file, line)) from None
        raise InputError(Problem(f"{error}.", file, first_line)) from None


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """One of pydantic's errors as a sentence for the person who wrote the value."""
    place, kind = error["loc"], error["type"]
    name = next((f"'{part}'" for part in reversed(place) if isinstance(part, str)), "the file")
    if place and isinstance(place[-1], int):
        name = f"item {place[-1] + 1} of {name}"
    if kind == "extra_forbidden":
        return f"unknown key {name}. {suggest(str(place[-1]), _keys_at(model, place[:-1]))}"
    if kind == "missing":
        return f"{name} is missing. Add it."
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if error["input"] is None:
        return f"{name} {_EXPECTED['too_short']}."
    if kind == "literal_error":
        return f"{name} must be {error['ctx']['expected']}, not {error['input']!r:.60}."
    return f"{name} {_EXPECTED.get(kind) or 'is wrong: ' + error['msg']}."


def _set(value: Any, place: Place, text: str) -> None:
    for part in place[:-1]:
        value = value[part]
    value[place[-1]] = text


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    for part in place:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if isinstance(part, str) and part in fields:
            model = _model_in(fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
