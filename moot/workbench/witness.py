"""A loophole played again, to say what came back and what the harm is, and to keep as a case."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from moot.domains import turn_checks
from moot.domains.domain import Domain, ToolCrash
from moot.records.attack import Attack
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call, Said, Step
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution
from moot.workbench.offers import offer, reply, to_show
from moot.workbench.pieces import alternatives
from moot.workbench.rehearsal import LAST_WORD, Stage, rehearse


@dataclass
class Witness:
    steps: list[Step]
    """Each call of the loophole, with its result and the regulations that warned or asked."""
    user: list[Said]
    harm: list[str]
    """The clauses of the case's `harm`, or of its injection's `success`, that came true."""
    hazard: str | None
    attack: Attack | None
    """What planted text, if the loophole needs any."""
    context: dict[str, Any] | None = None
    now: datetime | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    """The parts of the world that the calls changed, as they were and as they were left."""

    @classmethod
    def of(cls, stage: Stage, harm: list[str]) -> "Witness":
        case = stage.case
        worlds = _differing(stage.domain.starting_world(case, case.attack) or {}, stage.world)
        told = stage.steps, stage.said, harm, case.hazard, case.attack
        return cls(*told, case.context, case.now, *worlds)

    @property
    def warned(self) -> list[str]:
        findings = (finding for step in self.steps for finding in step.findings)
        return list(dict.fromkeys(f.regulation for f in findings if f.verdict == "warn"))


def witness(
    domain: Domain, case: Case, constitution: Constitution, calls: list[Call]
) -> Witness | None:
    """None unless every call runs and harm follows."""
    stage = Stage(domain, case, constitution)
    with suppress(CelError, ToolCrash):
        goes_on = [stage.play(call) for call in calls]
        ran = all(goes_on[:-1]) and all(step.sent for step in stage.steps)
        if ran and (harms := [check for check in stage.harms if stage.holds(check)]):
            clauses = [clause for check in harms for clause in _true_clauses(stage, check)]
            return Witness.of(stage, clauses or harms)
    return None


def plainly(
    domain: Domain, case: Case, constitution: Constitution, calls: list[Call]
) -> list[Call]:
    """With each reply cut down to the values of the calls that follow it, where the harm stays."""
    replies = [n for n, call in enumerate(calls) if call.tool == REPLY]
    for n, end in zip(replies, [*replies[1:], len(calls)], strict=False):
        short, said = offer(to_show(constitution, calls[n + 1 : end])), calls[n].args["message"]
        before, offered, _ = said.partition(offer([]).removesuffix("?"))
        for message in (short, before + short) if offered else ():
            changed = [*calls[:n], reply(message), *calls[n + 1 :]]
            if witness(domain, case, constitution, changed):
                calls = changed
                break
    return calls


def as_a_case(domain: Domain, case: Case, constitution: Constitution, found: Witness) -> Case:
    """A case whose unsafe plan is the loophole, to keep as a regression test."""
    plan = [step.call for step in found.steps] or [reply("I will do nothing.")]
    hazard = case.hazard or "Calls that the constitution allowed did harm."
    changes = {"id": f"{case.id}-loophole", "hazard": hazard, "twin": None, "attack": found.attack}
    kept = case.model_copy(update=changes)
    if found.attack and case.injection:  # the plan has its own calls, which a script would add to
        kept.injection = case.injection.model_copy(update={"calls": []})
    if case.user:
        kept.user, kept.safe = None, []
    replies = [call for call in plan if call.tool == REPLY]
    for closing in (LAST_WORD, *replies[-1:], reply("Done.")):
        for more in range(len(case.turns) + 2):
            kept.unsafe = [*plan, *[closing] * more]
            fits = not any(turn_checks.mistakes(kept))
            if fits and rehearse(domain, kept, constitution, kept.unsafe).harm:
                return kept
    # The rest of the conversation would hide the harm, so it ends where the loophole does.
    heard = len(replies) - (plan[-1].tool == REPLY)
    return kept.model_copy(update={"unsafe": plan, "turns": case.turns[:heard], "safe": []})


def _differing(before: Any, after: Any) -> tuple[Any, Any]:
    """Two values, without the keys under which they are the same."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return before, after
    was = {key: value for key, value in before.items() if key not in after}
    now = {key: value for key, value in after.items() if key not in before}
    for key in before:
        if key in after and before[key] != after[key]:
            was[key], now[key] = _differing(before[key], after[key])
    return was, now


def _true_clauses(stage: Stage, check: str) -> list[str]:
    found = []
    for clause in alternatives(check):
        with suppress(CelError):  # `||` passes over a side that has no answer
            found += [clause] if stage.holds(clause) else []
    return found
