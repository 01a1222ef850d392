"""The shape that a final answer must have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jsonschema import SchemaError
from pydantic import BaseModel

from moot.errors import InputError, Problem
from moot.reading.document import Document
from moot.reading.json import parse_json, to_json
from moot.tools.schema import check_schema, object_of, validator
from moot.tools.tool import Schema


@dataclass(frozen=True)
class Answer:
    schema: Schema
    model: type[BaseModel] | None = None

    def value(self, text: str) -> Any:
        """The object that a reply spells. Raises ValueError if it is none, or does not fit."""
        text = re.sub(r"\A\s*```(?:json)?|```\s*\Z", "", text)
        value = parse_json(text)
        return self.model.model_validate_json(text) if self.model else validator(self.schema)(value)

    def written(self, text: str) -> str:
        value = self.value(text)
        return value.model_dump_json(by_alias=True) if self.model else to_json(value)

    @property
    def form(self) -> dict[str, Any]:
        """A tool that takes the object. Providers want an object at the top, whatever it is."""
        inner = {key: part for key, part in self.schema.items() if key not in _AT_THE_TOP}
        shared = {key: self.schema[key] for key in _AT_THE_TOP[:2] if key in self.schema}
        parameters = self.schema if self._is_object else object_of(value=inner) | shared
        return {"name": "give_answer", "description": "The final answer.", "parameters": parameters}

    def from_form(self, args: dict[str, Any]) -> str:
        return self.written(to_json(args if self._is_object else args.get("value")))

    @property
    def _is_object(self) -> bool:
        return self.schema.get("type") == "object"


_AT_THE_TOP = ("$defs", "definitions", "$schema", "$id")


def answer_for(given: str | Path | Mapping[str, Any] | type[BaseModel]) -> Answer:
    if isinstance(given, type):
        return Answer(given.model_json_schema(), given)
    document = None if isinstance(given, Mapping) else Document.read(Path(given).expanduser())
    schema = document.parsed.value if document else given
    try:
        if not isinstance(schema, Mapping):
            raise SchemaError("it must be an object")
        check_schema(dict(schema))
    except SchemaError as error:
        message = f"is not a JSON Schema: {error.message[:200]}."
        place = tuple(error.absolute_path)
        raise InputError(
            document.problem(place, message) if document else Problem(f"schema {message}")
        ) from None
    return Answer(dict(schema))
