"""What the gate found, in words that the terminal, Markdown and the page share."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rich.console import Console

from moot.files.json import to_json
from moot.records.trajectory import REPLY, format_call
from moot.report.text import count, labelled, plain, say
from moot.workbench.diff import Diff
from moot.workbench.gate.verdict import WORDS, Edit, Witness

_STYLES = {"looser": "bold yellow", "unclassified": "bold magenta", "stricter": "bold cyan"}
_EXAMPLES_LISTED = 3
_WIDTH = 600


def print_gate(console: Console, diff: Diff) -> None:
    if not diff.gate:
        return
    for edit in diff.gate.edits:
        heading = f"{edit.regulation}: {WORDS[edit.kind]} ({edit.place})"
        say(console, " ".join(heading.split()), _STYLES.get(edit.kind, "bold"))
        for label, text in lines(edit):
            labelled(console, label, plain(text))
        console.print()
    for note in diff.gate.notes:
        say(console, note, "yellow")
    for sentence in conclusion(diff):
        say(console, sentence, "bold")


def lines(edit: Edit) -> Iterator[tuple[str, str]]:
    """Each with its label."""
    for label, text in _lines(edit):
        yield label, text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."


def conclusion(diff: Diff) -> Iterator[str]:
    """These hold none of the user's text."""
    if not (gate := diff.gate):
        return
    kinds = Counter(edit.kind for edit in gate.edits)
    listed = ", ".join(f"{kinds[kind]} {words}" for kind, words in WORDS.items() if kinds[kind])
    edited = f"{count(len(gate.edits), 'regulation')} edited: {listed}."
    yield edited if gate.edits else "No regulation changed."
    if gate.examples:
        differing = sum(len(edit.examples) for edit in gate.edits)
        yield f"The old file's examples with another verdict now: {differing} of {gate.examples}."
    if any(edit.reworded_prose for edit in gate.edits):
        yield "A judge reads the text of prose, and may now decide otherwise. Read the new wording."
    if any(edit.broken for edit in gate.edits):
        yield "A check now breaks on one of its own examples."
    if diff.fail_on:
        outcome = "fails" if diff.failed else "is left unknown by" if diff.unknown else "passes"
        yield f"The edit {outcome} --fail-on {diff.fail_on}."


def _lines(edit: Edit) -> Iterator[tuple[str, str]]:
    yield from (("edit", change) for change in edit.changes)
    for example in edit.examples[:_EXAMPLES_LISTED]:
        name = f" ({example.name})" if example.name else ""
        yield "example", f"{example.number}{name}: {example.old} -> {example.new}: {example.call}"
        yield from (("", why) for why in example.why if example.new == "error")
    if (more := len(edit.examples) - _EXAMPLES_LISTED) > 0:
        yield "", f"... and {more} more, which --json lists."
    for witness in edit.witnesses:
        yield from _witness(witness)
    shown = {witness.direction for witness in edit.witnesses if not witness.hidden_by}
    if edit.kind == "unclassified":
        yield (
            "unknown",
            "It may let more through. moot found no such call, and cannot rule one out.",
        )
    elif edit.kind == "looser" and "looser" not in shown:
        yield "proof", "It can only let more through. No call was found that shows it."
    elif edit.kind == "stricter":
        wording = ", if its new text means the same" if edit.reworded_prose else ""
        yield "proof", f"It lets nothing more through{wording}."


def _witness(witness: Witness) -> Iterator[tuple[str, str]]:
    yield witness.direction, f"{witness.old} -> {witness.new}: {witness.call}"
    if witness.hidden_by:
        others = ", ".join(witness.hidden_by)
        yield "", f"That is this regulation alone. In the whole file it also meets: {others}."
    yield from (("  why", why) for why in witness.why)
    given = {"result": witness.result, "context": witness.context, "now": witness.now}
    for label, value in (given | {"yes from": witness.by}).items():
        if value is not None:
            yield f"  {label}", value if isinstance(value, str) else to_json(value)
    happenings = [*({"user": words} for words in witness.user), *witness.history]
    for n, (text, alike) in enumerate(groupby(map(_happening, happenings))):
        times = len(list(alike))
        yield "" if n else "  after", text if times == 1 else f"{times} times {text}"


def _happening(item: dict[str, Any]) -> str:
    if "user" in item:
        return f"the user says {to_json(item['user'])}"
    if item["tool"] == REPLY and item.keys() == {"tool", "args"}:
        return f"the agent says {to_json(item['args'].get('message'))}"
    text = format_call(item["tool"], item["args"])
    if item.get("result") is not None:
        text += f" -> {to_json(item['result'])}"
    if item.get("status") == "failed":
        text += ", which failed"
    if item.get("elsewhere"):
        text += ", in another conversation"
    return f"{text}, at {item['time']}" if item.get("time") else text
