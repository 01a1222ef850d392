"""A syntax tree written back as CEL."""

import json

from moot.rules.kinds import UInt
from moot.rules.syntax import OPTIONAL, Node

_BINARY = {
    "_||_": 1,
    "_&&_": 2,
    **dict.fromkeys(["_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "@in"], 3),
    **dict.fromkeys(["_+_", "_-_"], 4),
    **dict.fromkeys(["_*_", "_/_", "_%_"], 5),
}
_UNARY, _MEMBER = 6, 7


def unparse(node: Node, around: int = 0) -> str:
    """`sortBy`, `optMap` and `optFlatMap` may come back expanded, which does not compile."""
    text, strength = _written(node)
    return f"({text})" if strength < around else text


def _written(node: Node) -> tuple[str, int]:
    name, parts = node.name, node.children
    if node.kind == "call" and (strength := _BINARY.get(name)):
        # A chain of && or || is written flat, so that equal chains read alike.
        right = strength if name in ("_&&_", "_||_") else strength + 1
        sides = unparse(parts[0], strength), unparse(parts[1], right)
        return f" {name.strip('_@')} ".join(sides), strength
    if node.kind == "call" and name in ("!_", "-_"):
        return name[0] + unparse(parts[0], _MEMBER), _UNARY
    if node.kind == "call" and name == "_?_:_":
        return "{} ? {} : {}".format(*(unparse(part, 1) for part in parts)), 0
    if node.kind == "const":
        text = _constant(node.value)
        return text, _UNARY if text.startswith("-") else _MEMBER
    return _member(node), _MEMBER


def _member(node: Node) -> str:
    name, written = node.name, [_written(part) for part in node.children]
    items = [text for text, _ in written]
    first = "".join(text if strength == _MEMBER else f"({text})" for text, strength in written[:1])
    match node.kind, name:
        case "ident", _:
            return name
        case "select", _:
            return f"{first}.{name}"
        case "has", _:
            return f"has({first}.{name})"
        case "list", _:
            return f"[{', '.join(items)}]"
        case "map", _:
            return f"{{{', '.join(map(_entry, items[::2], items[1::2]))}}}"
        case "macro", "bind":
            return f"cel.bind({', '.join([node.value, *items])})"
        case "macro", _:
            return f"{first}.{name}({', '.join([node.value, *items[1:]])})"
        case "method", _:
            return f"{first}.{name}({', '.join(items[1:])})"
        case "call", "_[_]" | "_[?_]":
            return f"{first}{name[1:-2]}{items[1]}]"
        case "call", "_?._":
            return f"{first}.?{node.children[1].value}"
        case "call", "math.@max" | "math.@min":
            return f"math.{'greatest' if name.endswith('max') else 'least'}({', '.join(items)})"
    return f"?{items[0]}" if name == OPTIONAL else f"{name}({', '.join(items)})"


def _entry(key: str, item: str) -> str:
    return f"?{key}: {item[1:]}" if item.startswith("?") else f"{key}: {item}"


def _constant(value: object) -> str:
    if isinstance(value, UInt):
        return f"{value}u"
    if isinstance(value, bytes):
        return 'b"' + "".join(f"\\x{byte:02x}" for byte in value) + '"'
    return json.dumps(value, ensure_ascii=False)
