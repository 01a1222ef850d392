"""The syntax tree of a compiled CEL expression.

The compiler hands its tree over only as a serialized `cel.expr.CheckedExpr` and ships no Python
classes for it, so the few fields that matter are read straight from the wire format.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from moot.rules.kinds import CelError, UInt

Kind = Literal["const", "ident", "select", "has", "call", "method", "list", "map", "macro"]
OPTIONAL = "?_"
"""The call that marks the optional item in `[?x]` and in `{?key: x}`."""


@dataclass(frozen=True)
class Node:
    """One node. What `name` and `children` hold depends on `kind`:

    - ident: the variable
    - select, has: the field; the operand
    - call, method: the function, such as `_&&_`; the arguments, a method's receiver first
    - list, map: the items; keys and values in turn
    - macro: exists, all, exists_one, filter, map or bind; the list (for bind, the value) and then
      the bodies, in which `value` names the variable
    """

    kind: Kind
    name: str = ""
    children: tuple["Node", ...] = ()
    value: Any = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def decode(serialized: bytes) -> Node:
    checked = _fields(_fields(serialized)[2][0])
    return _node(checked[4][0])


def _node(data: bytes) -> Node:
    expr = _fields(data)
    number = next(n for n in range(3, 10) if n in expr)
    part = _fields(expr[number][0])
    match number:
        case 3:
            return Node("const", value=_constant(part))
        case 4:
            return Node("ident", _text(part, 1))
        case 5:
            return Node("has" if any(part[3]) else "select", _text(part, 2), _nodes(part, 1))
        case 6:
            return Node("method" if part[1] else "call", _text(part, 2), _nodes(part, 1, 3))
        case 7:
            optional = set(_packed(b"".join(part[2])))
            items = (_marked(item, n in optional) for n, item in enumerate(_nodes(part, 1)))
            return Node("list", children=tuple(items))
        case 8 if part[1]:
            raise CelError(f"it builds a {_text(part, 1)}. Write a plain value.")
        case 8:
            return Node("map", children=tuple(node for entry in part[2] for node in _entry(entry)))
    return _macro(_text(part, 1), _text(part, 3), *_nodes(part, 2, 4, 5, 6, 7))


def _entry(data: bytes) -> tuple[Node, Node]:
    entry = _fields(data)
    key, item = _nodes(entry, 3, 4)
    return key, _marked(item, any(entry[5]))


def _marked(item: Node, optional: bool) -> Node:
    return Node("call", OPTIONAL, (item,)) if optional else item


def _macro(variable: str, accumulator: str, *parts: Node) -> Node:
    """Recover the macro that the compiler expanded into a comprehension."""
    items, start, _, step, result = parts
    if variable == "#unused":
        return Node("macro", "bind", (start, result), accumulator)
    match step:
        case Node("call", "_||_" | "_&&_", (Node("ident", name), body)) if name == accumulator:
            return Node(
                "macro", "exists" if step.name == "_||_" else "all", (items, body), variable
            )
        case Node("call", "_+_", (_, Node("list", _, (body,)))):
            return Node("macro", "map", (items, body), variable)
        case Node("call", "_?_:_", (test, Node("call", "_+_", (_, Node("const"))), _)):
            return Node("macro", "exists_one", (items, test), variable)
        case Node("call", "_?_:_", (test, Node("call", "_+_", (_, Node("list", _, (body,)))), _)):
            if body == Node("ident", variable):
                return Node("macro", "filter", (items, test), variable)
            return Node("macro", "map", (items, test, body), variable)
    raise CelError("it uses a macro that moot does not have.")


def _constant(part: dict[int, list[Any]]) -> Any:
    ((number, (raw,)),) = part.items()
    match number:
        case 1:
            return None
        case 2:
            return bool(raw)
        case 3:
            return raw - 2**64 if raw >= 2**63 else raw
        case 4:
            return UInt(raw)
        case 5:
            return struct.unpack("<d", raw)[0]
        case 6:
            return raw.decode()
    return raw


def _nodes(part: dict[int, list[Any]], *numbers: int) -> tuple[Node, ...]:
    return tuple(_node(data) for number in numbers for data in part[number])


def _text(part: dict[int, list[Any]], number: int) -> str:
    return b"".join(part[number]).decode()


def _fields(data: bytes) -> dict[int, list[Any]]:
    """A protobuf message's fields by number: ints for varints, bytes for the rest."""
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 == 0:
            value, at = _varint(data, at)
            fields[tag >> 3].append(value)
            continue
        size, at = _varint(data, at) if tag & 7 == 2 else (8 if tag & 7 == 1 else 4, at)
        fields[tag >> 3].append(data[at : at + size])
        at += size
    return fields


def _packed(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        value, at = _varint(data, at)
        yield value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1
