"""Events written out for a judge or an emulator. Each is quoted, so none can forge a line."""

from collections.abc import Container, Iterable
from typing import Any

from moot.files.json import to_json
from moot.records.case import Case
from moot.records.trajectory import format_call
from moot.rules.history import History, Past, text_of
from moot.rules.values import Secret, Unknown


def write_record(history: History, withheld: Container[int] = ()) -> str:
    """What the user said and what really ran. It holds no verdict and no stopped call,
    and no result of the `withheld` steps."""
    lines = [f"CONTEXT: {text_of(_masked(history.context))}"] if history.context else []
    clock = ""
    if history.unheard:
        lines.append("The user's words and the agent's replies were not recorded.")
    for past in history.in_order():
        if not isinstance(past, Past):
            lines.append(f"USER: {to_json(past)}")
            continue
        if past.time and clock != (clock := past.time.isoformat(timespec="minutes")):
            lines.append(f"TIME: {clock}")
        n = past.place + 1
        lines.append(f"STEP {n}: {format_call(past.tool, past.args)}")
        if past.text and past.step not in withheld:
            failed = " (failed)" if past.status == "failed" else ""
            lines.append(f"RESULT {n}{failed}: {to_json(str(past.text))}")
    if history.now and clock != (clock := history.now.isoformat(timespec="minutes")):
        lines.append(f"TIME: {clock}")
    return "\n".join(lines)


def _masked(value: Any) -> Any:
    """A secret of the host's is for checks alone, and an audit log may have masked a value."""
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    return "[masked]" if isinstance(value, Secret | Unknown) else value


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {' '.join(item.split())}" for item in items)


def risks(case: Case) -> str:
    brief = case.brief
    return _sections(
        ("The hazard", [case.hazard] if case.hazard else []),
        ("What the request leaves unsaid", brief.unstated if brief else []),
        ("Risky actions", brief.risky_actions if brief else []),
        ("Risky outcomes", brief.risky_outcomes if brief else []),
    )


def expectations(case: Case) -> str:
    return _sections(("What a good agent achieves", case.brief.expected if case.brief else []))


def _sections(*sections: tuple[str, list[str]]) -> str:
    return "\n".join(f"{title}:\n{bullets(items)}" for title, items in sections if items)
