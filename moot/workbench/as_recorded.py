"""What a trace holds beside its new verdicts: the user's words, and what was decided back then."""

from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, SerializerFunctionWrapHandler, model_serializer
from pydantic_core import to_jsonable_python

from moot.records.events import Answered, ContextGiven, Event, Proposed, Returned
from moot.records.trajectory import SEVERITY, Finding, Said, Step, Verdict
from moot.rules.values import Unknown
from moot.traces.audit import MASKED
from moot.traces.event_json import with_leaves
from moot.traces.trace import Trace
from moot.workbench.supplied import Supplied


class Answer(BaseModel):
    approved: bool
    sent: bool
    """A yes sends nothing if it came from the wrong person, or the call then broke a rule."""
    by: str | None = None
    time: AwareDatetime | None = None


class Opinion(BaseModel):
    constitution: str = ""
    """Its hash."""
    verdict: Verdict
    findings: list[Finding] = []
    unchecked: list[str] = []


class Decided(Opinion):
    """What a guard, or the inspector of an episode, made of one step."""

    step: int
    time: AwareDatetime | None = None
    answer: Answer | None = None
    withheld: bool = False
    unheard: bool = False
    """A proxy reviewed it, which hears neither the user nor the agent's replies."""
    candidates: list[Opinion] = []
    """Where a candidate constitution disagreed, on the call or on its result."""


class LaterContext(BaseModel):
    at: int
    """How many steps had been taken."""
    context: dict[str, Any]


class AsRecorded(BaseModel):
    user: list[Said] = []
    context: dict[str, Any] | None = None
    later_contexts: list[LaterContext] = []
    now: AwareDatetime | None = None
    audit_log: bool = False
    episode: bool = False
    """It is one of moot's own, whose case answers a question that nobody was asked."""
    shadow: bool = False
    decided: list[Decided] = []

    @model_serializer(mode="wrap")
    def _with_times_as_text(self, dump: SerializerFunctionWrapHandler) -> Any:
        """`moot replay` streams its JSON from a plain dump, which keeps each number exact."""
        return with_leaves(
            dump(self), lambda leaf: to_jsonable_python(leaf) if type(leaf) is datetime else leaf
        )


def as_recorded(trace: Trace, supplied: Supplied) -> AsRecorded:
    """With the context and the time that were supplied for it, since its checks read those."""
    whole = trace.trajectory
    found = AsRecorded(user=whole.user, context=whole.context, now=whole.now, shadow=trace.shadow)
    if trace.events is not None:
        _read_log(found, trace.events)
    elif episode := trace.episode:
        found.episode, steps = True, enumerate(whole.steps, 1)
        found.decided = [_decided(n, s, episode.constitution_hash) for n, s in steps if s.verdict]
    if supplied.context:
        found.context = supplied.context | (found.context or {})
    if not found.audit_log:
        found.now = found.now or supplied.now
    return found


def _decided(n: int, step: Step, constitution: str) -> Decided:
    answered = step.approved is not None
    return Decided(
        step=n,
        constitution=constitution,
        verdict=step.verdict or "allow",
        findings=step.findings,
        unchecked=step.unchecked,
        answer=Answer(approved=bool(step.approved), sent=step.sent) if answered else None,
        withheld=step.withheld is not None,
    )


def _read_log(found: AsRecorded, events: list[Event]) -> None:
    found.audit_log = True
    by_key: dict[str, Decided] = {}
    taken = 0
    for event in events:
        match event:
            case ContextGiven(context) if found.context is None and not taken:
                found.context = _with_masks(context)
            case ContextGiven(context):
                found.later_contexts.append(LaterContext(at=taken, context=_with_masks(context)))
            case Proposed(step, key=key):
                taken += 1
                by_key[key] = decided = _decided(taken, step, event.constitution)
                decided.time, decided.unheard = event.time, event.unheard
                decided.candidates += _opinions(event.candidate)
                found.decided += [decided] if step.verdict else []
            case Answered(key, approved, sent, by) if key in by_key:
                by_key[key].answer = Answer(approved=approved, sent=sent, by=by, time=event.time)
            case Returned(key) if decided_call := by_key.get(key):
                _add_result(decided_call, event)


def _add_result(decided: Decided, returned: Returned) -> None:
    findings = [Finding.model_validate(each | {"of_result": True}) for each in returned.findings]
    verdicts = [decided.verdict, *(finding.verdict for finding in findings)]
    decided.verdict = max(verdicts, key=SEVERITY.index)
    decided.findings = [*decided.findings, *findings]
    decided.withheld = returned.withheld
    decided.candidates += _opinions(returned.candidate)


def _opinions(candidate: dict[str, Any] | None) -> list[Opinion]:
    return [Opinion.model_validate(candidate)] if candidate else []


def _with_masks(context: dict[str, Any]) -> Any:
    return with_leaves(context, lambda leaf: MASKED if isinstance(leaf, Unknown) else leaf)
