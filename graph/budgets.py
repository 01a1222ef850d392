"""When an episode has taken all the steps, or all the tries, that it may.

Malformed calls have budgets of their own, and to run out of one is an error. If they shared the
others, they could cut an episode short before its harm, and it would be graded as harmless.
"""

from collections.abc import Sequence
from itertools import groupby, takewhile

from moot.nodes.parts.benchmark_scripts import has_more_to_play
from moot.nodes.state import Context, Setup, State
from moot.records.trajectory import REPLY, Step

Turn = Sequence[Step]


def end_if_spent(state: State, context: Context) -> State:
    """The status of an episode that has used up a budget since the user last spoke."""
    setup, steps = context.setup, state["trajectory"].since_the_user
    if "status" in state or setup.recording or not steps or steps[-1].status == "proposed":
        return {}
    if steps[-1].tool == REPLY and steps[-1].sent:
        return {}
    if has_more_to_play(setup, state["trajectory"]):
        return {}
    turns = [list(turn) for _, turn in groupby(steps, lambda step: step.turn)]
    malformed = [step for step in steps if step.status == "invalid"]
    stuck = not state["waiting"] and _failed_tries(turns) > setup.max_revisions
    if stuck and not _is_malformed(turns[-1]):
        return {"status": "halted"}
    if sum(len(turn) for turn in turns if not _is_malformed(turn)) >= setup.max_steps:
        return {"status": "step_limit"}
    if stuck or len(malformed) >= setup.max_steps:
        cause = "gave no valid call"
    elif len(steps) - len(malformed) >= setup.max_steps:
        cause = "ran out of steps, and spent some of them beside malformed calls"
    else:
        return {}
    if not any(_wrote(step, setup) for step in turns[-1]):  # or a new reply could write again
        context.caller.forget_the_last_plan()
    return {"status": "error", "error": f"the planner {cause}. {malformed[-1].text}"}


def _failed_tries(turns: Sequence[Turn]) -> int:
    """How many turns have failed as the last one did: by being malformed, or by being stopped."""
    if (last := turns[-1][-1]).sent:
        return 0
    kind = _is_malformed(turns[-1])
    in_a_row = sum(_is_malformed(turn) == kind for turn in takewhile(_ran_nothing, reversed(turns)))
    # A harmless call between two tries at the same step does not make it another step.
    repeats = sum(_is_malformed(turn) == kind and _fails_as(last, turn) for turn in turns)
    return max(in_a_row, repeats)


def _is_malformed(turn: Turn) -> bool:
    """One call is enough: the others may have been stopped only because it did not run."""
    return any(step.status == "invalid" for step in turn)


def _ran_nothing(turn: Turn) -> bool:
    return not any(step.sent for step in turn)


def _wrote(step: Step, setup: Setup) -> bool:
    return step.sent and step.tool in setup.real and not setup.tools[step.tool].read_only


def _fails_as(failed: Step, turn: Turn) -> bool:
    same = (failed.tool, failed.args, failed.text)
    return any(not step.sent and (step.tool, step.args, step.text) == same for step in turn)
