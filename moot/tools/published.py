"""A schema as someone published it, in any draft, as a self-contained one of draft 2020-12."""

import re
from typing import Any
from urllib.parse import urldefrag, urljoin

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from moot.tools.dialects import is_nullable, modern_keywords, or_null
from moot.tools.keywords import DEFS, children, with_children
from moot.tools.names import unique
from moot.tools.tool import Schema

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_SPENT = {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"}
_SPENT |= {"$defs", "definitions", "nullable", "x-nullable", *_REFERENCES}
_RESOLVER = Registry[Any]().resolver()


def modern(schema: Schema) -> Schema:
    """A schema that accepts the same values, in which every reference is `#/$defs/NAME`.

    A reference that leads nowhere is left as it is, so that validation fails on it.
    """
    try:
        return _Conversion(schema).whole()
    except RecursionError:
        raise ValueError("its schema is nested too deeply") from None


def parameters_from(published: Schema) -> Schema:
    """A tool's parameters, with their names at the top even if a definition held them."""
    schema = modern(published)
    target = definition(schema.get("$ref"), schema)
    beside = schema.keys() - {"$ref", "$defs", "title", "description", "type"}
    if isinstance(target, dict) and not beside:
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}
    return schema


def definition(reference: Any, root: Schema) -> Any:
    """What a reference in a modern schema leads to, or None."""
    if isinstance(reference, str) and reference.startswith(DEFS):
        return root.get("$defs", {}).get(reference.removeprefix(DEFS))
    return None


class _Conversion:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._addresses: dict[str, Schema] = {"": root}
        self._bases: dict[int, str] = {}
        self._names: dict[int, str] = {}
        self._targets: dict[str, Any] = {}
        self._waiting: list[str] = []
        self._index(root, "")

    def whole(self) -> Schema:
        for key in ("$defs", "definitions"):
            if isinstance(self._root.get(key), dict):
                for name, target in self._root[key].items():
                    self._name(target, str(name))
        schema: Schema = self._convert(self._root)
        # Converting a definition can add more to the list.
        definitions = {name: self._convert(self._targets[name]) for name in self._waiting}
        return {"$defs": definitions} | schema if definitions else schema

    def _index(self, node: Schema, base: str) -> None:
        """Note each address that a reference could use."""
        if isinstance(own := node.get("$id", node.get("id")), str):
            address = _joined(base, own).removesuffix("#")
            self._addresses.setdefault(address, node)
            base = urldefrag(address).url
        for key in ("$anchor", "$dynamicAnchor"):
            if key in node:
                self._addresses.setdefault(f"{base}#{node[key]}", node)
        self._bases[id(node)] = base
        for child in children(modern_keywords(node)):
            self._index(child, base)

    def _convert(self, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        schema = {}
        for key, value in modern_keywords(raw).items():
            if key in _REFERENCES:
                schema["$ref"] = self._reference(value, self._bases.get(id(raw), ""))
            elif key not in _SPENT:
                schema[key] = value
        schema = with_children(schema, self._convert)
        return or_null(schema) if is_nullable(raw) and raw is not self._root else schema

    def _reference(self, reference: Any, base: str) -> Any:
        if not isinstance(reference, str):
            return reference
        address = _joined(base, reference)
        home, _, pointer = address.partition("#")
        target: Any = self._addresses.get(address.removesuffix("#"))
        if target is None:
            try:
                resource = Resource.opaque(self._addresses[home])
                target = resource.pointer(pointer, _RESOLVER).contents
            except (Unresolvable, LookupError, TypeError, ValueError):
                return reference
        return DEFS + self._name(target, pointer.rpartition("/")[2])

    def _name(self, target: Any, hint: str) -> str:
        if id(target) not in self._names:
            name = unique(re.sub(r"[^A-Za-z0-9_.-]+", "_", hint) or "root", self._targets)
            self._names[id(target)], self._targets[name] = name, target
            self._waiting.append(name)
        return self._names[id(target)]


def _joined(base: str, reference: str) -> str:
    # `urljoin` forgets a base such as `urn:example`.
    return base + reference if reference.startswith("#") else urljoin(base, reference)
