"""An operation's parameters and body as one object of arguments, and the way back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from moot.tools.names import argument_names, noting_name, unique
from moot.tools.openapi.document import Node
from moot.tools.openapi.operations import FORM, MULTIPART, PLACES, Content, Operation, is_json
from moot.tools.openapi.schemas import Schemas
from moot.tools.tool import Args, Schema

NO_BODY: Any = object()

_FORMS = ("anyOf", "oneOf", "allOf")
_NOT_FLAT = {*_FORMS, "not", "if", "patternProperties", "$ref"}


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
    key_fields: list[Node] = field(default_factory=list)
    """The body's properties that carry the API's key, as parameters. They are not arguments."""

    def body(self, args: Args) -> Any:
        if self.whole:
            return args.get(self.whole, NO_BODY)
        given = {self.fields.get(k, k): v for k, v in args.items() if k not in self.parameters}
        return given if self.content and (given or self.content.required) else NO_BODY

    def add(self, key: str, place: str, schema: Schema, required: bool) -> str:
        """Add an argument, and return its key, which gains its place if it was taken."""
        taken = self.schema["properties"]
        key = unique(f"{place}_{key}"[:64] if key in taken else key, taken)
        taken[key] = schema
        if required:
            self.schema.setdefault("required", []).append(key)
        return key


def arguments_of(
    operation: Operation, offered: list[Node], schemas: Schemas, is_key: Callable[[Node], bool]
) -> Arguments:
    arguments = Arguments(content=operation.body)
    arguments.schema["additionalProperties"] = False
    names = {
        place: argument_names(p["name"] for p in offered if p["in"] == place) for place in PLACES
    }
    for parameter in offered:
        name, place = parameter["name"], parameter["in"]
        schema = schemas.convert(parameter["schema"])
        if isinstance(parameter.get("description"), str):
            schema = schema | {"description": parameter["description"]}
        shown = schema if names[place][name] == name else noting_name(schema, name)
        key = arguments.add(names[place][name], place, shown, parameter.get("required") is True)
        arguments.parameters[key] = parameter | {"schema": schema}
    if arguments.content:
        _add_body(arguments, arguments.content, schemas, operation.method == "PATCH", is_key)
    arguments.schema = schemas.standalone(arguments.schema)
    return arguments


def _add_body(
    arguments: Arguments,
    content: Content,
    schemas: Schemas,
    partial: bool,
    is_key: Callable[[Node], bool],
) -> None:
    if not is_json(content.media_type) and content.media_type not in (FORM, MULTIPART):
        text = {"type": "string", "description": f"The request's body, as {content.media_type}."}
        arguments.whole = arguments.add("body", "request", text, content.required)
        return
    whole = schemas.convert(content.schema)
    body = schemas.unfolded(_without_null(whole))
    # Defaults are filled in and sent, and in a PATCH would overwrite what nobody asked to change.
    if partial:
        whole, body = _without_defaults(whole), _without_defaults(body)
    arguments.key_fields = list(filter(is_key, _as_parameters(body)))
    if arguments.key_fields:
        whole = body = _without_fields(body, {field["name"] for field in arguments.key_fields})
    fields, required = body.get("properties", {}), body.get("required", [])
    arguments.files = {name for name, schema in fields.items() if _is_file(schema)}
    extra = body.get("additionalProperties")
    is_object = "object" in body.get("type", "object")
    has_fields = fields or arguments.key_fields or extra is False
    if not is_object or body.keys() & _NOT_FLAT or not has_fields:
        arguments.whole = arguments.add("body", "request", whole, content.required)
        return
    if required and not content.required:  # a default alone would send half of a body
        fields = _without_defaults(body)["properties"] if fields else {}
    fields = fields | {name: {} for name in required if name not in fields}
    for name, offered in argument_names(fields).items():
        shown = fields[name] if offered == name else noting_name(fields[name], name)
        key = arguments.add(offered, "body", shown, content.required and name in required)
        arguments.fields[key] = name
    if required and not content.required:
        needed = [key for key, name in arguments.fields.items() if name in required]
        arguments.schema["dependentRequired"] = dict.fromkeys(arguments.fields, needed)
    _add_dependencies(arguments, body.get("dependentRequired", {}))
    if extra is not None and extra is not False:
        arguments.schema["additionalProperties"] = extra
        # Or an extra argument could stand in for a renamed one, unchecked.
        if renamed := sorted({*arguments.fields.values()} - {*arguments.schema["properties"]}):
            arguments.schema["propertyNames"] = {"not": {"enum": renamed}}


def _add_dependencies(arguments: Arguments, needs: dict[str, list[str]]) -> None:
    """What each of a body's properties needs beside it, under the arguments' keys."""
    keys = {name: key for key, name in arguments.fields.items()}
    for name in filter(keys.__contains__, needs):
        known = arguments.schema.setdefault("dependentRequired", {})
        needed = [*known.get(keys[name], []), *(keys[n] for n in needs[name] if n in keys)]
        known[keys[name]] = list(dict.fromkeys(needed))


def _as_parameters(body: Schema) -> list[Node]:
    """The properties at the top of a body, in any of its forms."""
    required = body.get("required", [])
    own = [
        {"name": name, "in": "body", "schema": schema, "required": name in required}
        for name, schema in body.get("properties", {}).items()
    ]
    forms = (form for key in _FORMS for form in body.get(key, []))
    return own + [parameter for form in forms for parameter in _as_parameters(form)]


def _without_fields(body: Schema, names: set[str]) -> Schema:
    rest = dict(body)
    if "properties" in body:
        rest["properties"] = {n: s for n, s in body["properties"].items() if n not in names}
    if "required" in body:
        rest["required"] = [name for name in body["required"] if name not in names]
    for key in body.keys() & _FORMS:
        rest[key] = [_without_fields(form, names) for form in body[key]]
    return rest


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
