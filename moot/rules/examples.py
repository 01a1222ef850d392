"""A regulation tried on one of its own examples."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from moot.files.json import to_json
from moot.records.trajectory import Call, Review
from moot.rules.cel import readable
from moot.rules.clauses.limit import spent_in
from moot.rules.constitution import Constitution, Example, Regulation, Words
from moot.rules.history import History
from moot.rules.review import Judge, review, review_result, review_with_judge


class Validating(Protocol):
    def validate(self, args: dict[str, Any]) -> dict[str, Any]:
        """A tool's arguments, with its defaults filled in."""


Tools = Mapping[str, Validating]


@dataclass(frozen=True)
class Complaint:
    text: str
    broken: bool = False
    """The check could not be evaluated, or the judge failed."""

    def about(self, regulation: Regulation, number: int) -> str:
        name = regulation.examples[number].name
        known_as = f"'{name}'" if name else number + 1
        return f"fails example {known_as}: {self.text}"


async def try_example(
    regulation: Regulation, example: Example, tools: Tools, judge: Judge | None
) -> Complaint | None:
    """Raises whatever a tool raises for arguments that do not fit it."""
    call, history = situation(example, tools)
    alone = Constitution("", (regulation,))
    if regulation.review == "result":
        found = review_result(alone, call, _output(example.call.result), history)
    else:
        found = await review_with_judge(alone, call, history, judge)
    if found.verdict == "error":
        reason = found.findings[0].reason
        return Complaint(f"{reason}.{_what_to_add(reason)}", broken=True)
    if agrees(example, found):
        return None
    if not regulation.covers(call.tool):
        return Complaint(f"it must stop {call}, and does not cover that tool.")
    if example.stop:
        return Complaint(f"it must stop {call}, and does not.")
    finding = found.findings[0]
    why = "; ".join((finding.why or finding.reason).splitlines())
    return Complaint(f"it must allow {call}, and does not. Why: {why}")


def _what_to_add(reason: str) -> str:
    if reason.endswith("the time is not known"):
        return " Give the example a time, as in 'now: 2031-03-02T09:00:00Z'."
    if reason.endswith("was not given"):
        return " Add it to the example's 'context'."
    return ""


def passes(regulation: Regulation, example: Example, tools: Tools) -> bool:
    """With no judge, a prose regulation passes if each call to stop would reach one."""
    alone = Constitution("", (regulation,))
    call, history = situation(example, tools)
    if regulation.review == "result":
        return agrees(example, review_result(alone, call, _output(example.call.result), history))
    found = review(alone, call, history, explain=False)
    return bool(found.unchecked) or agrees(example, found)


def agrees(example: Example, found: Review) -> bool:
    """`stop` is met by any violation, whether it blocks, asks or warns."""
    return found.verdict != "error" and bool(found.findings) == bool(example.stop)


def situation(example: Example, tools: Tools) -> tuple[Call, History]:
    """The call and the history, with defaults filled in for known tools."""

    def complete(call: Call) -> Call:
        tool = tools.get(call.tool)
        return Call(tool=call.tool, args=tool.validate(call.args) if tool else call.args)

    history, others = History(example.user), History()
    history.context = others.context = readable(example.context)
    history.elsewhere = partial(spent_in, others.attempts)
    for past in example.history:
        if isinstance(past, Words):
            history.hear(past.user)
            continue
        its = others if past.elsewhere else history
        its.now = past.time or example.now
        its.add(past.tool, complete(past).args, _output(past.result), ok=past.status == "ok")
    history.now = example.now
    return complete(example.call), history


def _output(result: object) -> str:
    return result if isinstance(result, str) else "" if result is None else to_json(result)
