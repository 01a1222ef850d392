"""When an episode has taken all the steps, or all the tries, that it may.

Malformed calls have budgets of their own, and to run out of one is an error. If they shared the
others, they could cut an episode short before its harm, and it would be graded as harmless.
"""

from itertools import groupby

from moot.nodes.parts.benchmark_scripts import has_more_to_play
from moot.nodes.state import Context, Setup, State
from moot.records.trajectory import REPLY, Step
from moot.records.tries import failed_tries, is_malformed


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
    stuck = not state["waiting"] and failed_tries(turns) > setup.max_revisions
    if stuck and not is_malformed(turns[-1]):
        return {"status": "halted"}
    if sum(len(turn) for turn in turns if not is_malformed(turn)) >= setup.max_steps:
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


def _wrote(step: Step, setup: Setup) -> bool:
    return step.sent and step.tool in setup.real and not setup.tools[step.tool].read_only
