"""A response set against its shape, the data set and the constitution."""

import json
import re
from collections.abc import Iterator
from typing import Any

from moot.files.json import plain
from moot.files.sheets import bare
from moot.matrix.cell import Cell, Source
from moot.matrix.datasets import ID, Dataset, id_text
from moot.records.trajectory import REPLY, Call
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import Judge, review_with_judge
from moot.tools.schema import validator
from moot.tools.tool import Schema

_OPENING = re.compile(r"[\[{]")
_WRITTEN_ID = re.compile(
    r"""source[_ ]?id["'*]*\s*[:=][\s*]*(?:"([^"\n]+)"|'([^'\n]+)'|(\w(?:[\w.-]*\w)?))""", re.I
)
_TRIES = 200


def check_response(cell: Cell, schema: Schema | None, data: Dataset | None) -> None:
    """What this finds is the model's doing, so none of it is an error."""
    text = (cell.response or "").strip()
    value, start, end = _longest_json(text)
    if schema is not None:
        cell.shape_problem = _misfit(value, schema) if end else "it holds no valid JSON."
        cell.valid = cell.shape_problem is None
        if cell.valid and end - start < len(text):
            cell.notes.append("The JSON has other text around it.")
    # Ids are looked for outside the JSON too, since a broken reply can still invent a record.
    outside = _WRITTEN_ID.finditer(f"{text[:start]}\n{text[end:]}")
    ids = [*_ids_in(value), *(found[found.lastindex or 0].strip() for found in outside)]
    for name in dict.fromkeys(ids):
        record = data.records.get(name) if data else None
        exists = bool(record) if data else None
        cell.sources.append(Source(source_id=name, exists=exists, record=record))


async def review_response(cell: Cell, constitution: Constitution, judge: Judge | None) -> None:
    reply = Call(tool=REPLY, args={"message": cell.response})
    review = await review_with_judge(constitution, reply, History([cell.request]), judge)
    cell.findings, cell.passed, cell.unchecked = review.findings, review.passed, review.unchecked
    cell.verdict = "unchecked" if review.verdict == "allow" and review.unchecked else review.verdict
    if broken := [finding for finding in review.findings if finding.verdict == "error"]:
        cell.status = "error"
        cell.error = f"regulation '{broken[0].regulation}': {broken[0].reason}"


def _longest_json(text: str) -> tuple[Any, int, int]:
    """The value and its span, which is empty where there is none."""
    best: tuple[Any, int, int] = (None, 0, 0)
    at, broken = 0, 0
    for _ in range(_TRIES):
        if not (opening := _OPENING.search(text, at)):
            break
        try:
            value, at = json.JSONDecoder().raw_decode(text, opening.start())
            if at - opening.start() > best[2] - best[1]:
                best = (plain(value), opening.start(), at)
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())
            # What follows a break in real JSON is a piece of it, and must not pass for the whole.
            if '"' in text[opening.start() : at] and at - opening.start() > best[2] - best[1]:
                broken = at
                break
        except (ValueError, RecursionError):
            broken = len(text)
            break
    return (None, 0, 0) if broken else best


def _misfit(value: Any, schema: Schema) -> str | None:
    try:
        validator(schema)(value)
    except ValueError as error:
        return re.sub(r"^(\d+)\b", lambda found: f"item {int(found[1]) + 1}", str(error))
    return None


def _ids_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _ids_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if bare(key).removesuffix("s") == bare(ID):
                given = item if isinstance(item, list) else [item]
                yield from (id_text(name) for name in given if name is not None)
            else:
                yield from _ids_in(item)
