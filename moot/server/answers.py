"""What the server sends back. Every failure is JSON that says `allowed: false`, and why."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from moot.errors import InputError
from moot.files.json import storable, to_json
from moot.guard import standing
from moot.guard.log import log
from moot.guard.served import is_unrecorded
from moot.guard.stores import Unrecorded
from moot.records.trajectory import Finding, Verdict

_STATUSES = {"forbidden": 403, "unknown": 404, "conflict": 409}
_UNREACHABLE = "The store or the audit log cannot be reached"


class Decision(BaseModel):
    id: str = Field(description="For /result, and for asking for this decision again.")
    allowed: bool = Field(description="Make the call, or show the result, only if this is true.")
    verdict: Verdict
    text: str = Field(description="For the model: why it was stopped, or the result.")
    findings: list[Finding] = Field(description="For people. A `why` must not go to the model.")
    name: str
    args: dict[str, Any] = Field(description="The arguments that were reviewed. Send these.")
    warning: str = Field(description="For the model, after the result, if the verdict is warn.")
    unchecked: list[str] = Field(description="The regulations that nothing could check.")
    waiting: bool = Field(description="Whether a person has yet to answer.")
    question: str = Field(description="For the person who must approve it.")
    expires: str | None = Field(description="When a question that waits becomes a no.")


class Question(BaseModel):
    conversation: str
    id: str = Field(description="For /answer.")
    name: str
    args: dict[str, Any]
    context: dict[str, Any] | None
    question: str
    why: list[str] = Field(description="Each clause that failed, with its values.")
    expires: str


class Questions(BaseModel):
    questions: list[Question]
    more: bool = Field(description="Whether others wait, which are listed as these are answered.")


class Done(BaseModel):
    ok: bool = True


class Failure(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    allowed: Literal[False] = False
    verdict: Literal["error"] = "error"
    text: str
    findings: list[Finding] = []


def respond(
    body: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """pydantic's own JSON would turn a long decimal into a string."""
    return Response(storable(to_json(body.model_dump())), status, headers, "application/json")


def decided(now: standing.Standing) -> Response:
    decision, unrecorded = now.decision, is_unrecorded(now.decision)
    body = Decision(
        id=decision.id,
        allowed=decision.allowed,
        verdict=decision.verdict or "allow",
        text=f"{decision.text} {_UNREACHABLE}." if unrecorded else decision.text,
        findings=decision.findings,
        name=decision.tool,
        args=decision.args,
        warning=decision.reasons if decision.verdict == "warn" else "",
        unchecked=decision.unchecked,
        waiting=decision.waits,
        question=decision.question,
        expires=now.expires.isoformat() if now.expires else None,
    )
    return respond(body, 503 if unrecorded else 200)


def listed(question: standing.Question) -> Question:
    decision = question.decision
    return Question(
        conversation=question.conversation,
        id=decision.id,
        name=decision.tool,
        args=decision.args,
        context=question.context,
        question=decision.question,
        why=decision.whys,
        expires=question.expires.isoformat(),
    )


def failed(error: Exception) -> Response:
    """A `text` may reach a model, so the cause of a fault in the server goes only to its log."""
    match error:
        case HTTPException():
            return respond(Failure(text=error.detail), error.status_code, error.headers)
        case InputError():
            return respond(Failure(text=str(error)), 400)
        case standing.Refused():
            return respond(Failure(text=str(error)), _STATUSES[error.kind])
        case Unrecorded():
            log.error("A request was not stored: %s.", error)
            text = f"{_UNREACHABLE}, so this request was not stored. Send it again."
            return respond(Failure(text=text), 503)
    log.error("A request failed. %s: %s", type(error).__name__, error)
    return respond(Failure(text="The server failed on this request. Its log says why."), 500)
