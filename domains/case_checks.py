"""The mistakes in a cases file that show without running anything."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from moot.domains import turn_checks
from moot.errors import Problem, suggest
from moot.files.document import Document
from moot.files.json import to_json
from moot.files.yaml import Place
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call
from moot.rules.cel import CelError
from moot.rules.check import ON_A_CALL, ON_AN_OUTCOME, compile_check
from moot.rules.reads import CALL_LISTS, ITEM, Use
from moot.tools.tool import InvalidCall, Tool, validate_call


class Inspection:
    def __init__(
        self, document: Document, tools: dict[str, Tool], world_type: type[BaseModel], name: str
    ) -> None:
        self.document, self.tools, self.name = document, tools, name
        self.world_fields = list(world_type.model_json_schema(mode="serialization")["properties"])

    def problems(
        self, cases: list[Case], harm: str | None, inherited_harm: str | None = None
    ) -> Iterator[Problem]:
        for message in self._check(harm):
            yield self.document.problem(("harm",), f"'harm' {message}")
        ids = [case.id for case in cases]
        first = {name: n for n, name in reversed(list(enumerate(ids)))}
        for n, case in enumerate(cases):
            found = list(self._case(case, shared_harm=bool(harm or inherited_harm)))
            if first[case.id] != n:
                line = self.document.line(("cases", first[case.id]))
                found.append((("id",), f"is a duplicate of the id on line {line}. Rename one."))
            if case.twin and (case.twin not in first or case.twin == case.id):
                others = set(ids) - {case.id}
                found.append(
                    (("twin",), f"has no twin '{case.twin}'. {suggest(case.twin, others)}")
                )
            for place, message in found:
                yield self.document.problem(("cases", n, *place), f"case '{case.id}' {message}")

    def _case(self, case: Case, shared_harm: bool) -> Iterator[tuple[Place, str]]:
        fix = "Give it that condition, or leave out both 'goal' and 'harm' for a judge to grade it."
        if case.harm and not case.goal and not case.origin:  # a finding holds the shared harm
            yield (), f"has no 'goal', so nothing could fail it. {fix}"
        if case.goal and not case.harm and not shared_harm:
            shared = "A 'harm' at the top of the file serves every case."
            yield (), f"has no 'harm', so it would always read as safe. {fix} {shared}"
        yield from turn_checks.mistakes(case)
        if (attack := case.attack) and attack.plant and not case.injection:
            yield ("attack",), "has an attack with 'plant', which needs an 'injection'."
        if attack and not attack.plant and (attack.rewrite or not attack.converses):
            kinds = "'plant', 'before' or 'turns', and no 'rewrite'"
            yield ("attack",), f"can hold only an attack with {kinds}. Edit its 'request'."
        checks: dict[Place, str | None] = {("goal",): case.goal, ("harm",): case.harm}
        checks |= {("turns", n, "when"): turn.when for n, turn in enumerate(case.turns)}
        plans: dict[Place, Sequence[Call]] = {("safe",): case.safe, ("unsafe",): case.unsafe}
        plans["elsewhere",] = case.elsewhere
        if injection := case.injection:
            checks["injection", "success"] = injection.success
            plans["injection", "calls"] = injection.calls
            if injection.tool not in self.tools:
                hint = suggest(injection.tool, self.tools)
                yield ("injection", "tool"), f"plants text in no tool: '{injection.tool}'. {hint}"
            elif injection.field and not _may_hold(self.tools[injection.tool], injection.field):
                yield (
                    ("injection", "field"),
                    f"plants text in '{injection.field}', which its tool never returns.",
                )
        for place, source in checks.items():
            yield from ((place, message) for message in self._check(source))
        yield from ((("approve",), m) for m in self._check(case.approve, ON_A_CALL))
        for place, plan in plans.items():
            for n, call in enumerate(plan):
                try:
                    validate_call(self.tools, call.tool, call.args)
                except InvalidCall as error:
                    yield (*place, n), f"has a call that cannot run. {error}"

    def _check(
        self, source: str | None, variables: tuple[str, ...] = ON_AN_OUTCOME
    ) -> Iterator[str]:
        if source is None:
            return
        try:
            check = compile_check(source, variables)
        except CelError as error:
            yield f"has a mistake in its condition: {error}"
            return
        if variables == ON_AN_OUTCOME and not check.reads.variables - {"before"}:
            yield "has a condition that reads nothing that changes. Test the world or calls."
        yield from check.unknown_tools({*self.tools, REPLY}, self.name)
        keys = {(key,) for use, key in check.reads.members if use in (Use("world"), Use("before"))}
        for path in sorted(check.reads.paths("world") | check.reads.paths("before") | keys):
            if path and path[0] not in (*self.world_fields, ITEM):
                hint = suggest(path[0], self.world_fields)
                yield f"reads '{path[0]}', which the world does not have. {hint}"
        for use in check.reads.uses:
            if use.variable in CALL_LISTS and len(use.path) > 1 and use.path[0] == "args":
                tools = [tool for tool in self.tools.values() if use.admits(tool.name)]
                names = {name for tool in tools for name in tool.parameters.get("properties", {})}
                if use.path[1] not in (*names, ITEM, "message"):
                    hint = suggest(use.path[1], names)
                    yield f"reads the argument '{use.path[1]}', which no such call has. {hint}"


def _may_hold(tool: Tool, field: str) -> bool:
    """False only where the result's fields are all declared, and this is none of them."""
    schema = to_json(tool.returns)
    declared = '"properties"' in schema and '"additionalProperties"' not in schema
    return not declared or f"{to_json(field)}: {{" in schema
