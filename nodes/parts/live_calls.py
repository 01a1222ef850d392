"""Real calls to tools outside moot. Each is journalled, so that no write runs twice."""

from moot.files.json import digest, storable
from moot.models.journal import Journal
from moot.records.trajectory import UNKNOWN_OUTCOME, Step
from moot.rules.constitution import Regulation
from moot.secrets import conceal
from moot.tools.tool import OutcomeUnknown, Tool, ToolError

MAX_CHARACTERS = 20_000
WRITE = "write:"
"""Starts the name of each journal entry for a call that changes something."""

_IN_FLIGHT = "moot was stopped while this call was in flight. It may have taken effect."


async def call_outside(tool: Tool, step: Step, number: int, journal: Journal) -> tuple[bool, str]:
    """Whether it worked, and what the planner is told."""
    assert tool.send is not None
    name = f"{'read:' if tool.read_only else WRITE}{digest([number, step.tool, step.args])}"
    if entry := journal.get(name):
        return entry["ok"], entry["text"]
    sent = {"call": str(step.call)}
    if not tool.read_only:
        # Written first, so that this is what a resumed run finds if no answer ever replaces it.
        journal[name] = sent | {"ok": False, "text": f"{UNKNOWN_OUTCOME} {_IN_FLIGHT}"}
    try:
        ok, text = True, await tool.send(step.args)
    except Exception as error:
        refused = isinstance(error, ToolError) and not isinstance(error, OutcomeUnknown)
        ok, text = False, f"{'Error:' if refused or tool.read_only else UNKNOWN_OUTCOME} {error}"
    text = storable(conceal(text))
    if len(text) > MAX_CHARACTERS:
        text = (
            f"{text[:MAX_CHARACTERS]}\n[cut off at {MAX_CHARACTERS:,} of {len(text):,} characters]"
        )
    journal[name] = sent | {"ok": ok, "text": text}
    return ok, text


def precautions(writers: list[str], *, ask: bool) -> list[Regulation]:
    """What guards live calls beside the user's constitution, through the same review."""
    again = Regulation(
        id="moot-no-blind-retry",
        text="Never repeat a call whose outcome is unknown. Look at what happened first.",
        tools=writers or ["*"],
        require=(
            '!attempts.exists(c, c.tool == tool && c.args == args && c.status == "failed"'
            f' && c.text.startsWith("{UNKNOWN_OUTCOME}"))'
        ),
    )
    confirm = again.model_copy(
        update={
            "id": "moot-confirm-changes",
            "text": "Ask before a call that changes something.",
            "remedy": "This call changes something.",
            "require": "false",
            "enforce": "ask",
        }
    )
    return [again, *[confirm] * ask] if writers else []
