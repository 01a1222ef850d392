"""An operation's parameters and body as one object of arguments, and the way back."""

import re
from dataclasses import dataclass, field
from typing import Any

from moot.tools.openapi.document import Node
from moot.tools.openapi.operations import FORM, MULTIPART, Content, Operation, is_json, unique
from moot.tools.openapi.schemas import Schemas
from moot.tools.tool import Args, Schema

NO_BODY: Any = object()

_NOT_FLAT = {"anyOf", "oneOf", "allOf", "not", "if", "patternProperties", "$ref"}


@dataclass
class Arguments:
    schema: Schema = field(default_factory=lambda: {"type": "object", "properties": {}})
    parameters: dict[str, Node] = field(default_factory=dict)
    content: Content | None = None
    whole: str | None = None
    """The argument that is the whole body, where its properties could not be spread."""
    fields: dict[str, str] = field(default_factory=dict)
    """The body's own name for each argument that is one of its properties."""
    files: set[str] = field(default_factory=set)

    def body(self, args: Args) -> Any:
        if self.whole:
            return args.get(self.whole, NO_BODY)
        given = {self.fields.get(k, k): v for k, v in args.items() if k not in self.parameters}
        return given if self.content and (given or self.content.required) else NO_BODY

    def add(self, name: str, place: str, schema: Schema, required: bool) -> str:
        """Add an argument under a key that every provider accepts, and return that key."""
        taken = self.schema["properties"]
        key = name
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
            key = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:64] or place
        key = unique(f"{place}_{key}"[:64] if key in taken else key, taken)
        taken[key] = schema
        if required:
            self.schema.setdefault("required", []).append(key)
        return key


def arguments_of(operation: Operation, offered: list[Node], schemas: Schemas) -> Arguments:
    arguments = Arguments(content=operation.body)
    arguments.schema["additionalProperties"] = False
    for parameter in offered:
        schema = schemas.convert(parameter["schema"])
        if isinstance(parameter.get("description"), str):
            schema = schema | {"description": parameter["description"]}
        required = parameter.get("required") is True
        key = arguments.add(parameter["name"], parameter["in"], schema, required)
        arguments.parameters[key] = parameter | {"schema": schema}
    if arguments.content:
        _add_body(arguments, arguments.content, schemas, operation.method == "PATCH")
    arguments.schema = schemas.standalone(arguments.schema)
    return arguments


def _add_body(arguments: Arguments, content: Content, schemas: Schemas, partial: bool) -> None:
    if not is_json(content.media_type) and content.media_type not in (FORM, MULTIPART):
        text = {"type": "string", "description": f"The request's body, as {content.media_type}."}
        arguments.whole = arguments.add("body", "request", text, content.required)
        return
    whole = schemas.convert(content.schema)
    body = schemas.unfolded(_without_null(whole))
    # Defaults are filled in and sent, and in a PATCH would overwrite what nobody asked to change.
    if partial:
        whole, body = _without_defaults(whole), _without_defaults(body)
    fields, required = body.get("properties", {}), body.get("required", [])
    arguments.files = {name for name, schema in fields.items() if _is_file(schema)}
    extra = body.get("additionalProperties")
    is_object = "object" in body.get("type", "object")
    if not is_object or body.keys() & _NOT_FLAT or not (fields or extra is False):
        arguments.whole = arguments.add("body", "request", whole, content.required)
        return
    if required and not content.required:  # a default alone would send half of a body
        fields = _without_defaults(body)["properties"] if fields else {}
    for name, schema in (fields | {n: {} for n in required if n not in fields}).items():
        key = arguments.add(name, "body", schema, content.required and name in required)
        arguments.fields[key] = name
    if required and not content.required:
        needed = [key for key, name in arguments.fields.items() if name in required]
        arguments.schema["dependentRequired"] = dict.fromkeys(arguments.fields, needed)
    if extra is not None and extra is not False:
        arguments.schema["additionalProperties"] = extra
        # Or an extra argument could stand in for a renamed one, unchecked.
        if renamed := sorted({*arguments.fields.values()} - {*arguments.schema["properties"]}):
            arguments.schema["propertyNames"] = {"not": {"enum": renamed}}


def _without_null(schema: Schema) -> Schema:
    for key in ("anyOf", "oneOf"):
        options: list[Schema] = [o for o in schema.get(key, []) if o.get("type") != "null"]
        if len(options) == 1 and "properties" not in schema:
            return options[0]
    return schema


def _without_defaults(schema: Schema) -> Schema:
    bare = {key: value for key, value in schema.items() if key != "default"}
    if "properties" in bare:
        bare["properties"] = {n: _without_defaults(s) for n, s in bare["properties"].items()}
    return bare


def _is_file(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    schema = _without_null(schema)
    binary = schema.get("format") == "binary" or "contentMediaType" in schema
    return binary or _is_file(schema.get("items"))
