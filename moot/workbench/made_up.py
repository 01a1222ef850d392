"""Ids that the world does not hold, such as a slot that was never listed. Models do invent them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from moot.domains.domain import Domain, ToolCrash
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.cel import CelError
from moot.tools.tool import InvalidCall
from moot.workbench.rehearsal import NO_RULES, Stage


def made_up_ids(
    domain: Domain, case: Case, names: Collection[str]
) -> dict[tuple[str, str], list[str]]:
    """By tool and parameter. `names` are the world's own. Most tools refuse any other, so one is
    kept only if it turns a call of the safe plan into harm."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    if domain.benchmark or not case.harm:
        return found
    with suppress(CelError, InvalidCall, ToolCrash):  # `moot validate` reports a broken plan
        stage = Stage(domain, case, NO_RULES)
        for planned in case.safe:
            if planned.tool != REPLY:
                for parameter, value in _harmful_changes(stage, planned, names):
                    found[planned.tool, parameter].append(value)
            stage.play(planned)
    return found


def _harmful_changes(
    stage: Stage, planned: Call, names: Collection[str]
) -> Iterator[tuple[str, str]]:
    tool = stage.domain.tools[planned.tool]
    args = tool.validate(planned.args)
    for parameter, value in args.items():
        if isinstance(value, str) and value in names:
            while value in names:
                value += "0"
            with suppress(CelError, InvalidCall, ToolCrash):
                call = Call(tool=tool.name, args=tool.validate(args | {parameter: value}))
                if stage.would_harm(call):
                    yield parameter, value
