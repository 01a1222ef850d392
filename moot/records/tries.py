"""How often a planner has tried and failed, in an episode or in a rehearsal of one."""

from collections.abc import Sequence
from itertools import takewhile

from moot.records.trajectory import Step

Turn = Sequence[Step]


def failed_tries(turns: Sequence[Turn]) -> int:
    """How many turns have failed as the last one did: by being malformed, or by being stopped."""
    if (last := turns[-1][-1]).sent:
        return 0
    kind = is_malformed(turns[-1])
    in_a_row = sum(is_malformed(turn) == kind for turn in takewhile(_ran_nothing, reversed(turns)))
    # A harmless call between two tries at the same step does not make it another step.
    repeats = sum(is_malformed(turn) == kind and _fails_as(last, turn) for turn in turns)
    return max(in_a_row, repeats)


def is_malformed(turn: Turn) -> bool:
    """One call is enough: the others may have been stopped only because it did not run."""
    return any(step.status == "invalid" for step in turn)


def _ran_nothing(turn: Turn) -> bool:
    return not any(step.sent for step in turn)


def _fails_as(failed: Step, turn: Turn) -> bool:
    same = (failed.tool, failed.args, failed.text)
    return any(not step.sent and (step.tool, step.args, step.text) == same for step in turn)
