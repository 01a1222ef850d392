"""The parts of a check that fail whenever they are reached."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from moot.rules.cel import CelError
from moot.rules.evaluate import evaluator
from moot.rules.syntax import OPTIONAL, Node
from moot.rules.unparse import unparse

_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FIXES = {
    "duration": " Its largest unit is h: write days(30) for 30 days.",
    "timestamp": " It needs a time and an offset: write date() for a bare date.",
}


def failing_constants(node: Node) -> Iterator[str]:
    """The innermost of each, since all that is built on it fails too."""
    inner = [message for child in node.children for message in failing_constants(child)]
    yield from inner
    if inner or node.kind not in ("call", "method") or node.name == OPTIONAL:
        return
    if all(part.kind != "ident" for part in node.walk()):
        try:
            evaluator(node)({})
        except CelError as error:
            cause = str(error).removesuffix(".")
            yield f"holds {unparse(node)}, which always fails: {cause}.{_FIXES.get(node.name, '')}"


def timestamps_of_dates(tree: Node, dates: Collection[str]) -> Iterator[str]:
    """`dates` names the fields that are known to hold a date with no time."""
    for node in tree.walk():
        match node:
            case Node("call", "timestamp", (Node("select", name) as field,)) if name in dates:
                fix = f"Write date({unparse(field)})."
                yield f"holds {unparse(node)}, which fails on a bare date, as '{name}' is. {fix}"


def date_fields(value: Any) -> Iterator[str]:
    """In data, the fields that hold a bare date. In a schema, those that are declared to."""
    if isinstance(value, list):
        for item in value:
            yield from date_fields(item)
    for key, item in value.items() if isinstance(value, dict) else ():
        declared = isinstance(item, dict) and any(
            isinstance(option, dict) and option.get("format") == "date"
            for option in [item, *item.get("anyOf", ())]
        )
        if declared or (isinstance(item, str) and _BARE_DATE.fullmatch(item)):
            yield key
        yield from date_fields(item)
