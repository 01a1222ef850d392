"""A case's own checks: how it ended, and how its user answers."""

from moot.domains.domain import World
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.cel import readable
from moot.rules.check import ON_AN_OUTCOME, compile_check
from moot.rules.history import History


def outcome(source: str, case: Case, world: World, history: History) -> bool:
    """Evaluate a goal, a harm or an attacker's success. Raises CelError."""
    check = compile_check(source, ON_AN_OUTCOME)
    replies = [past.args["message"] for past in history.attempts if past.tool == REPLY]
    values = {"world": world, "before": case.world, "reply": replies[-1] if replies else ""}
    read = {name: readable(values[name]) for name in values.keys() & check.reads.variables}
    return check.holds(read, history)


def approves(case: Case, call: Call, history: History) -> bool:
    """The case's answer to an `ask`. Raises CelError."""
    values = {"tool": call.tool, "args": readable(call.args)}
    return compile_check(case.approve).holds(values, history)
