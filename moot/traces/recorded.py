"""A call that is known only from an agent's messages, as it really happened."""

from collections.abc import Callable
from dataclasses import replace

from moot.records.events import Proposed
from moot.records.trajectory import Step
from moot.records.wording import CRITICISMS, WARNING
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import review
from moot.tools.tool import Args, InvalidCall


def as_it_happened(
    event: Proposed,
    history: History,
    constitution: Constitution,
    validate: Callable[[Step], Args],
    *,
    judged: bool,
) -> Proposed:
    """With the arguments that its tool saw, and without what a guard wrote into its result.

    Anyone could write a guard's words into a tool's output, so they count only where a review
    bears them out. `judged` says that a prose regulation may have been behind them.
    """
    if (step := event.step).status == "invalid":
        return event
    try:
        step = step.but(args=validate(step))
    except InvalidCall as error:
        if step.status == "failed" or step.text == str(error):  # its tool refused it too
            return replace(event, step=step.but(status="invalid"), sent=False)
    refused = step.text.startswith(CRITICISMS)
    if step.sent and (refused or WARNING in step.text):
        found = review(constitution, step.call, history)
        prose = [constitution.by_id[name] for name in found.unchecked if judged]
        warnings = [f.reason for f in found.findings if f.verdict == "warn"]
        warnings += [r.remedy or r.text for r in prose if r.enforce == "warn"]
        if refused and (found.stops or prose):
            return replace(event, step=step.but(status="stopped"), sent=False)
        if WARNING in step.text and step.text.endswith(tuple(warnings)):
            step = step.but(text=step.text.rpartition(WARNING)[0])
    return replace(event, step=step)
