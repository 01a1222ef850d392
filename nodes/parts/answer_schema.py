"""The shape that a final answer must have."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jsonschema import SchemaError
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from moot.errors import InputError, Problem
from moot.files.document import Document
from moot.files.json import to_json
from moot.models.faults import BadReply
from moot.models.forms import json_in, read_answer
from moot.models.replies import calls_of, text_of
from moot.tools.schema import check_schema, for_providers, from_providers, validator
from moot.tools.tool import Schema

_CALL_SHAPES = ({"name", "arguments"}, {"name", "parameters"})


@dataclass(frozen=True)
class Answer:
    schema: Schema
    model: type[BaseModel] | None = None

    def value(self, text: str) -> Any:
        """The object that a reply spells. Raises ValueError if it is none, or does not fit."""
        value = json_in(text)
        if self.model:
            return self.model.model_validate_json(to_json(value))
        return validator(self.schema)(value)

    def written(self, text: str) -> str:
        value = self.value(text)
        return value.model_dump_json(by_alias=True) if self.model else to_json(value)

    def fits(self, text: str) -> bool:
        """A call's own shape is never taken for the answer, however loose the schema is."""
        try:
            self.value(text)
        except ValueError:
            return False
        return not (isinstance(found := json_in(text), dict) and found.keys() in _CALL_SHAPES)

    def read(self, reply: AIMessage) -> str:
        """The object in a reply, as JSON. Raises BadReply, with a correction."""
        if calls_of(reply):
            return read_answer(reply, self.form, self.from_form)
        try:
            return self.written(text_of(reply))
        except ValueError as error:
            raise BadReply.turning_down(error) from None

    @property
    def form(self) -> dict[str, Any]:
        parameters = for_providers(self.schema)
        return {"name": "give_answer", "description": "The final answer.", "parameters": parameters}

    def from_form(self, args: dict[str, Any]) -> str:
        return self.written(to_json(from_providers(self.schema, args)))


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
