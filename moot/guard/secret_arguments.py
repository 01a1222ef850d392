"""Finding the arguments that a JSON Schema marks with `format: password` or `writeOnly`."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from moot.guard.log import log
from moot.rules.values import Secret
from moot.traces.event_json import with_leaves

Json = dict[str, Any]


class _ForMarks(GenerateJsonSchema):
    """What JSON Schema cannot express has no mark, and must not hide those of other fields."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
        return {}


def schemas_of(model: type[BaseModel]) -> list[Json]:
    """With its fields under their aliases, and under their names, since a call may use either."""
    try:
        by_alias, by_name = (
            model.model_json_schema(by, schema_generator=_ForMarks) for by in (True, False)
        )
        return [by_name] if by_alias == by_name else [by_alias, by_name]
    except Exception as error:  # a model's hooks are the user's own code
        said = "%s has no JSON Schema (%s), so all the text in its arguments counts as secret."
        log.warning(said, model.__name__, type(error).__name__)
        return [{"writeOnly": True}]


def mark_secrets(value: Any, schema: Json) -> Any:
    """With each text that may be a secret as a Secret. Where the schema has alternatives, a mark
    in any of them counts, and a mark on a list or a map covers all the text in it."""
    return _marked(value, [schema], schema)


def _marked(value: Any, given: list[Any], root: Json) -> Any:
    if not (schemas := _applying(given, root)):
        return value
    if any(each.get("format") == "password" or each.get("writeOnly") is True for each in schemas):
        return with_leaves(value, lambda leaf: Secret(leaf) if isinstance(leaf, str) else leaf)
    if isinstance(value, dict):
        return {k: _marked(item, [*_of_field(k, schemas)], root) for k, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, [*_of_item(n, schemas)], root) for n, item in enumerate(value)]
    return value


def _applying(given: list[Any], root: Json) -> list[Json]:
    """These schemas, and all that they bring to bear on the same value."""
    found, waiting = dict[int, Json](), list(given)
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
            waiting += [schema.get("then"), schema.get("else")]
            waiting += schema.get("dependentSchemas", {}).values()
            if isinstance(reference := schema.get("$ref"), str):
                name = reference.rpartition("/")[2]
                waiting.append(root if reference == "#" else root.get("$defs", {}).get(name))
    return list(found.values())


def _of_field(key: str, schemas: list[Json]) -> Iterator[Any]:
    """Any field may fit any of the patterns, which are not run."""
    for schema in schemas:
        yield from schema.get("patternProperties", {}).values()
        if key in (named := schema.get("properties", {})):
            yield named[key]
        else:
            yield schema.get("additionalProperties", schema.get("unevaluatedProperties"))


def _of_item(place: int, schemas: list[Json]) -> Iterator[Any]:
    for schema in schemas:
        first = schema.get("prefixItems", ())
        rest = schema.get("items", schema.get("unevaluatedItems"))
        yield first[place] if place < len(first) else rest
        yield schema.get("contains")
