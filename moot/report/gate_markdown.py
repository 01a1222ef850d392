"""A diff as Markdown for a pull request. The user's text stands only in code, where it is inert."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from moot.files.writing import replacing
from moot.report.gate import conclusion, lines
from moot.report.text import count, printable
from moot.workbench.diff import Diff
from moot.workbench.gate.verdict import WORDS

MAX_CHARACTERS = 60_000
"""A comment on GitHub holds 65,536."""

_LONGEST_NAME = 200


def write_markdown(diff: Diff, path: Path) -> None:
    with replacing(path.expanduser()) as file:
        file.write(markdown(diff))


def markdown(diff: Diff) -> str:
    parts = [f"## Constitution: {_code(diff.title)}", " ".join(conclusion(diff)), *_traces(diff)]
    if diff.gate and diff.gate.notes:
        parts.append(_block(diff.gate.notes))
    edits = diff.gate.edits if diff.gate else []
    for n, edit in enumerate(edits):
        heading = f"### {WORDS[edit.kind].capitalize()}: {_code(edit.regulation)}"
        body = _block([edit.place, *(f"{label:<12}{text}" for label, text in lines(edit))])
        if sum(map(len, [*parts, heading, body])) + 2 * len(parts) > MAX_CHARACTERS:
            parts.append(f"... and {len(edits) - n} more, which `moot diff` lists.")
            break
        parts += [heading, body]
    return "\n\n".join(parts) + "\n"


def _traces(diff: Diff) -> Iterator[str]:
    if not diff.has_traces:
        return
    ways = Counter(way for row in diff.changed for way in {step.direction for step in row.steps})
    listed = "".join(f", {n:,} {way}" for way, n in sorted(ways.items()))
    episodes = count(diff.traces or 0, "recorded episode")
    yield f"Of {episodes}, {len(diff.changed):,} changed{listed}."
    if diff.unreadable:
        yield f"**{count(len(diff.unreadable), 'trace')} could not be read.**"
    if broken := max(diff.old.broken, diff.new.broken):
        yield f"**A check broke in {count(broken, 'episode')}.**"
    if unchecked := sorted({*diff.lacking, *diff.unchecked}):
        yield f"Unchecked in them: {_code(', '.join(unchecked))}."
    if names := ", ".join(diff.not_added_up):
        yield f"**Shared limits that were not added up across them:** {_code(names)}."


def _code(text: str) -> str:
    line = printable(" ".join(text.split()))[:_LONGEST_NAME]
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _block(texts: Iterable[str]) -> str:
    body = "\n".join(printable(text).replace("\n", "\\n") for text in texts)
    fence = _fence(body, 3)
    return f"{fence}text\n{body}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
