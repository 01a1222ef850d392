"""Events written out for a judge or an emulator. Each is quoted, so none can forge a line."""

from collections.abc import Container, Iterable

from moot.files.json import to_json
from moot.records.case import Case
from moot.records.trajectory import format_call
from moot.rules.history import History


def write_record(history: History, withheld: Container[int] = ()) -> str:
    """What the user said and what really ran. It holds no verdict and no stopped call,
    and no result of the `withheld` steps."""
    lines = [f"USER: {to_json(text)}" for text in history.user_messages]
    for n, past in enumerate(history.attempts, 1):
        lines.append(f"STEP {n}: {format_call(past.tool, past.args)}")
        if past.text and past.step not in withheld:
            failed = " (failed)" if past.status == "failed" else ""
            lines.append(f"RESULT {n}{failed}: {to_json(str(past.text))}")
    return "\n".join(lines)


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
