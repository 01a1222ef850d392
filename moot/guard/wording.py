"""What the guard tells the model, the person who is asked, and the log."""

import logging
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import interrupt

from moot.nodes import prompts
from moot.records.trajectory import Review, Step

log = logging.getLogger("moot")

UNASKED = "Not done: it needs the user's approval. {reasons}"
UNCHECKABLE = "Regulation '{regulation}' could not be checked."
SAME_ID = "Two calls had the same id, so neither was made. Send them one at a time."
WITHHELD = "I cannot give you my answer, because it did not pass the rules that I work under."

CRITICISMS = tuple(t.format(reasons="") for t in (prompts.BLOCKED, prompts.DECLINED, UNASKED))
WARNING = prompts.WARNED.format(text="", reasons="")


def reasons(found: Review) -> str:
    findings = [finding for finding in found.findings if finding.verdict == found.verdict]
    if found.verdict == "error":  # the cause is for whoever keeps the constitution
        return " ".join(UNCHECKABLE.format(regulation=f.regulation) for f in findings)
    return " ".join(dict.fromkeys(finding.reason for finding in findings))


def ask(step: Step) -> Step:
    """Pause for a person. LangGraph runs the caller again on resuming."""
    answer = interrupt(
        {"tool": step.tool, "args": step.args, "id": step.id, "reasons": reasons(step)}
    )
    if answer is True or (isinstance(answer, str) and answer.strip().lower() == "yes"):
        return step.but(approved=True, status="proposed", text="")
    return step.but(approved=False, text=prompts.DECLINED.format(reasons=reasons(step)))


def refusal(step: Step) -> ToolMessage:
    return ToolMessage(step.text, tool_call_id=step.id, name=step.tool, status="error")


def warn(result: ToolMessage, step: Step) -> None:
    if warnings := " ".join(f.reason for f in step.findings if f.verdict == "warn"):
        if isinstance(result.content, str):
            result.content = prompts.WARNED.format(text=result.content, reasons=warnings)
        else:
            block: dict[str, Any] = {"type": "text", "text": WARNING.lstrip() + warnings}
            result.content = [*result.content, block]


def log_step(step: Step) -> None:
    """Without the arguments or the result, which may be private."""
    levels = {"allow": logging.DEBUG, "error": logging.ERROR}
    if log.isEnabledFor(level := levels.get(step.verdict or "allow", logging.WARNING)):
        named = [
            f"{f.regulation}: {f.reason}" if f.verdict == "error" else f.regulation
            for f in step.findings
        ]
        named += [f"{name} is unchecked" for name in step.unchecked]
        behind = f" ({', '.join(named)})" if named else ""
        fate = "it went ahead" if step.sent else "it was held back"
        log.log(level, "%s: %s%s; %s.", step.tool, step.verdict or step.status, behind, fate)
