"""A document's schemas as self-contained JSON Schemas.

Each definition is converted once. A small one is written out where it is used; a large or
circular one goes under `$defs`, so that no document can blow up in size.
"""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from moot.tools.dialects import is_nullable, modern_keywords, or_null
from moot.tools.keywords import DEFS, is_pattern
from moot.tools.openapi.document import Document, Node, listed, mapping
from moot.tools.openapi.keywords import merged, only_notes, plain_keywords
from moot.tools.tool import Schema

MAX_RESULT_SIZE = 2_000
_INLINE_SIZE, _INLINE_HEIGHT, _DEPTH = 150, 12, 40
_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")


@dataclass
class _Shape:
    size: int = 1
    height: int = 1
    needs: dict[str, None] = field(default_factory=dict)


class Schemas:
    """The schemas of requests, or else of responses: each hides the other's own properties."""

    def __init__(self, document: Document, *, requests: bool) -> None:
        self._document, self._requests = document, requests
        self._hidden = "readOnly" if requests else "writeOnly"
        self._names: dict[str, str] = {}
        self._references: dict[str, str] = {}
        self._done: dict[str, Schema] = {}
        self._shapes: dict[int, _Shape] = {}
        self._open: set[str] = set()
        self._circular: set[str] = set()

    def convert(self, raw: Any, depth: int = 0) -> Schema:
        if raw is False:
            return {"not": {}}
        raw = mapping(raw)
        keywords = modern_keywords(raw)
        schema = plain_keywords(keywords) | self._children(keywords, depth + 1)
        parts = [self.convert(self._base(p, raw), depth + 1) for p in listed(raw.get("allOf"))]
        if isinstance(reference := raw.get("$ref"), str):
            parts.insert(0, self._reference(reference, depth + 1))
        if len(parts) == 1 and only_notes(schema):
            schema = parts[0] | schema if schema else parts[0]
        elif parts:
            schema = merged([*map(self._opened, parts), schema])
        fields = schema.get("properties", {})
        if hidden := {name for name in schema.get("required", []) if self._hides(fields.get(name))}:
            schema = schema | {"required": [n for n in schema["required"] if n not in hidden]}
        return or_null(schema) if is_nullable(raw) else schema

    def unfolded(self, schema: Schema, depth: int = 0) -> Schema:
        """The schema with its own top level written out, without properties that are hidden."""
        if depth < _INLINE_HEIGHT and schema.keys() & {"$ref", "allOf"}:
            parts = list(schema.get("allOf", []))
            if "$ref" in schema:
                parts.append(self._definition(schema["$ref"].removeprefix(DEFS)))
            own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
            schema = merged([*(self.unfolded(part, depth + 4) for part in parts), own])
        fields = schema.get("properties", {})
        if depth or not (hidden := {name for name in fields if self._hides(fields[name])}):
            return schema
        return schema | {
            "properties": {name: fields[name] for name in fields if name not in hidden},
            "required": [name for name in schema.get("required", []) if name not in hidden],
        }

    def standalone(self, schema: Schema) -> Schema:
        """The schema with the definitions that it needs. A result's far-off ones are left open."""
        definitions: dict[str, Schema] = {}
        pending, size = deque(self._measure(schema).needs), 0
        while pending:
            if (name := pending.popleft()) in definitions:
                continue
            definitions[name] = {}
            if self._requests or size < MAX_RESULT_SIZE:
                definitions[name] = self._definition(name)
                shape = self._measure(definitions[name])
                size += shape.size
                pending += shape.needs
        return schema | {"$defs": definitions} if definitions else schema

    def _children(self, raw: Node, depth: int) -> Schema:
        children: Schema = {}
        for key, value in raw.items():
            if key in ("properties", "dependentSchemas") and isinstance(value, dict):
                children[key] = {name: self.convert(item, depth) for name, item in value.items()}
            elif key == "patternProperties":
                usable = filter(is_pattern, mapping(value))
                children[key] = {name: self.convert(value[name], depth) for name in usable}
            elif key in _ONE and isinstance(value, dict | bool):
                children[key] = value if isinstance(value, bool) else self.convert(value, depth)
            elif key in ("anyOf", "oneOf", "prefixItems") and listed(value):
                # A discriminator picks among options that overlap, and so may open definitions.
                loose = key == "oneOf" and ("discriminator" in raw or not self._requests)
                name = "anyOf" if loose else key
                children[name] = [self.convert(item, depth) for item in value]
        if raw.get("type") == "array":
            children.setdefault("items", {})  # OpenAI refuses an array without it
        return children

    def _base(self, part: Any, child: Node) -> Any:
        """A parent without its list of children, or validation would go round for ever."""
        parent = self._document.follow(part)
        for key in ("oneOf", "anyOf"):
            references = (mapping(option).get("$ref") for option in listed(parent.get(key)))
            if any(isinstance(r, str) and self._document.target(r) is child for r in references):
                return {name: value for name, value in parent.items() if name != key}
        return part

    def _reference(self, reference: str, depth: int) -> Schema:
        name = self._names.get(reference) or self._name(reference)
        if name in self._open:
            self._circular.add(name)
        elif name in self._done or depth < _DEPTH:
            definition = self._definition(name, depth)
            shape = self._measure(definition)
            small = shape.size <= _INLINE_SIZE and shape.height <= _INLINE_HEIGHT
            if small and name not in self._circular:
                return definition
        hidden = self._document.follow({"$ref": reference}).get(self._hidden) is True
        return {"$ref": DEFS + name} | ({self._hidden: True} if hidden else {})

    def _name(self, reference: str) -> str:
        self._document.follow({"$ref": reference})  # raises where it leads nowhere
        last = re.sub(r"\.(json|ya?ml)$", "", re.split("[/#]", reference)[-1])
        name = stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", last) or "schema"
        if name in self._references:
            name = f"{stem}_{len(self._references)}"
        while name in self._references:
            name += "_"
        self._names[reference], self._references[name] = name, reference
        return name

    def _definition(self, name: str, depth: int = 0) -> Schema:
        if name not in self._done:
            self._open.add(name)
            definition = self.convert(self._document.target(self._references[name]), depth)
            self._open.remove(name)
            self._done[name] = definition
            self._shapes[id(definition)] = self._measure(definition)
        return self._done[name]

    def _opened(self, schema: Schema) -> Schema:
        name = schema.get("$ref", "").removeprefix(DEFS)
        notes = {key: value for key, value in schema.items() if key != "$ref"}
        return self._done[name] | notes if name in self._done else schema

    def _hides(self, schema: Schema | None) -> bool:
        return bool(schema and schema.get(self._hidden))

    def _measure(self, value: Any) -> _Shape:
        if known := self._shapes.get(id(value)):
            return known
        shape = _Shape()
        if isinstance(value, dict):
            reference = value.get("$ref")
            if isinstance(reference, str) and reference.removeprefix(DEFS) in self._references:
                shape.needs[reference.removeprefix(DEFS)] = None
            value = value.values()
        for item in value:
            if isinstance(item, dict | list):
                inner = self._measure(item)
                shape.size += inner.size
                shape.height = max(shape.height, inner.height + 1)
                shape.needs |= inner.needs
        return shape
