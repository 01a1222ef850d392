"""Each verdict as a child run, in an agent that LangSmith is tracing already.

The SDK is never imported here: a program that has not imported it is not being traced.
"""

import sys
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, TypeVar

from moot.guard.decision import Decision
from moot.guard.ledger import Ledger, Record
from moot.guard.log import log
from moot.guard.masks import Mask
from moot.guard.root_labels import Labels, label_root
from moot.records.events import Proposed
from moot.records.trajectory import REPLY
from moot.rules.values import Secret
from moot.secrets import holds_start_of_credential, without_credentials
from moot.traces.audit import MASKED
from moot.traces.event_json import Fields, fields_of, leaves, with_leaves
from moot.traces.guard_marks import JUDGE, ROLE, VERDICT

D = TypeVar("D", Decision, Decision | None)
About = Literal["call", "result", "answer"]

_NOT_A_MESSAGE = {"ls_message_view_exclude": True}
"""LangSmith leaves such a run out of its view of the thread's messages."""


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class JudgeCall:
    messages: list[Fields]
    model: Fields
    """The metadata from which LangSmith works out a price."""
    start: datetime = field(default_factory=now)
    end: datetime | None = None
    reply: Fields | None = None
    usage: Fields | None = None
    error: str | None = None


@dataclass
class VerdictRun:
    """It is sent when the verdict is known, because only then is it known what to mask."""

    parent: Any
    ledger: Ledger
    about: About
    facts: Fields
    """A result, or who answered and how."""
    start: datetime = field(default_factory=now)
    judge_calls: list[JudgeCall] = field(default_factory=list)
    private: set[str] | None = None
    """The conversation's masked values. Until they are known, everything is masked."""

    @property
    def mask(self) -> Mask:
        return Mask(self.ledger.mask)

    def send(self, decision: Decision) -> None:
        private = set(self.private or ())
        self.mask.learn({"result": self.facts.get("result")}, private)
        fields = fields_of(Proposed(decision.but(text=""), False))
        fields |= {"context": None, "number": None if self.private is None else 0}
        line = self.mask.line(fields, private)
        for finding in line["findings"]:
            if "…" in (why := finding.get("why") or "") and holds_start_of_credential(why):
                finding["why"] = MASKED
        call, labels = line["call"], _labels(decision, self.ledger)
        outputs = {"verdict": decision.verdict or "allow", "allowed": decision.allowed}
        outputs |= {name: line[name] for name in ("findings", "passed", "unchecked")}
        inputs = {"tool": call["tool"], "args": call["args"], "id": call["id"]}
        if self.about == "answer":
            inputs |= self.facts
        about = "reply" if self.about == "call" and decision.tool == REPLY else self.about
        own = {ROLE: VERDICT, "moot_reviewed": about, **_NOT_A_MESSAGE}
        run = self.parent.create_child(
            "moot: reply" if about == "reply" else _clean(f"moot: {about} {decision.tool:.100}"),
            inputs=_clean(inputs),
            outputs=_clean(outputs),
            start_time=self.start,
            end_time=now(),
            tags=list(labels.tags),
            extra={"metadata": labels.metadata | own},
        )
        label_root(self.parent, labels)
        run.post()
        hidden = bool(self.mask.names or private or self.private is None)
        for judged in self.judge_calls:
            _judge_run(run, judged, hidden=hidden).post()


_under_way: ContextVar[VerdictRun | None] = ContextVar("the verdict being traced", default=None)
verdict_under_way = _under_way.get


async def traced(about: About, ledger: Ledger, deciding: Awaitable[D], **facts: Any) -> D:
    """The decision, whatever becomes of its trace."""
    if (parent := _current_run()) is None:
        return await deciding
    token = _under_way.set(run := VerdictRun(parent, ledger, about, facts))
    try:
        decision = await deciding
    finally:
        with suppress(ValueError):  # a coroutine that was abandoned is closed in another context
            _under_way.reset(token)
    if decision is not None and (about != "result" or _was_reviewed(decision)):
        try:
            run.send(decision)
        except Exception as error:
            _warn_once(type(error).__name__)
    return decision


def note_private(record: Record) -> None:
    """Tells the verdict that is being traced, if any, which values its conversation masks."""
    if (run := _under_way.get()) is None:
        return
    try:
        mask, private = run.mask, set(record.private)
        context = record.history.context
        mask.learn({"context": context, "secrets": _secrets_in(context)}, private)
        for args, result in _calls_in(record):
            secrets = _secrets_in([args, result])
            mask.learn({"call": {"args": args}, "result": result, "secrets": secrets}, private)
        run.private = private
    except Exception as error:
        run.private = None
        _warn_once(type(error).__name__)


def _secrets_in(data: Any) -> list[str]:
    return [str(leaf) for leaf in leaves(data) if isinstance(leaf, Secret)]


def _calls_in(record: Record) -> Iterator[tuple[Fields, Any]]:
    """The arguments and the result of each, whether or not it was sent, or its result shown."""
    for key, fate in record.fates.items():
        if key == fate.proposed.key:
            yield fate.proposed.step.args, fate.returned.result if fate.returned else None
    for event in record.history.events():
        if isinstance(event, Proposed):
            yield event.step.args, event.step.text


def _current_run() -> Any:
    if (helpers := sys.modules.get("langsmith.run_helpers")) is None:
        return None
    try:
        if (run := helpers.get_current_run_tree()) is None or run.extra.get("__disabled"):
            return None
        return run if helpers.get_tracing_context()["enabled"] in (None, True) else None
    except Exception as error:
        _warn_once(type(error).__name__)
        return None


def _was_reviewed(decision: Decision) -> bool:
    return bool(decision.findings or decision.passed or decision.unchecked)


def _labels(decision: Decision, ledger: Ledger) -> Labels:
    found, verdict = decision.findings, decision.verdict or "allow"
    named = {
        "fired": list(dict.fromkeys(f.regulation for f in found if f.verdict != "error")),
        "broken": list(dict.fromkeys(f.regulation for f in found if f.verdict == "error")),
        "unchecked": list(decision.unchecked),
    }
    tags = [f"verdict:{verdict}", f"constitution:{ledger.constitution}"]
    tags += [f"{state}:{name}" for state, names in named.items() for name in names]
    if ledger.shadow:
        tags.append("shadow")
    if not decision.allowed:
        tags.append("stopped")
    metadata: Fields = {f"regulations_{state}": names for state, names in named.items()}
    metadata |= {"verdicts": [verdict], "constitution_hash": ledger.constitution}
    return Labels(tags, metadata | {"shadow": ledger.shadow})


def _judge_run(verdict: Any, call: JudgeCall, *, hidden: bool) -> Any:
    """A judge reads the whole conversation, and may repeat any of it."""
    usage = {"usage_metadata": call.usage} if call.usage else {}
    return verdict.create_child(
        "moot: judge",
        "llm",
        inputs={"messages": MASKED if hidden else _clean(call.messages)},
        outputs={"message": MASKED if hidden else _clean(call.reply), **usage},
        error=call.error if call.end else "It did not answer in time.",
        start_time=call.start,
        end_time=call.end or now(),
        extra={"metadata": {ROLE: JUDGE, **call.model, **usage}},
    )


def _clean(data: Any) -> Any:
    """Without the environment's credentials, which cost by the call to look for."""
    whole = "\n".join(leaf for leaf in leaves(data) if isinstance(leaf, str))
    if without_credentials(whole) == whole:
        return data
    return with_leaves(data, lambda x: without_credentials(x) if isinstance(x, str) else x)


@cache
def _warn_once(kind: str) -> None:
    log.warning("A verdict could not be added to its trace (%s). The verdict stands.", kind)
