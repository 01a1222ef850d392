"""The calls that one episode is likely to make, and their sizes. No model is asked.

The prompts are the real ones. What the planner will do is taken from the case's reference plan,
which is played on the case's world to learn how long the tools' results are.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice
from math import ceil

from moot.domains.domain import Domain, ToolCrash
from moot.files.json import to_json
from moot.models.model import Model
from moot.nodes import prompts
from moot.nodes.state import Setup
from moot.records.case import Case
from moot.records.result import Usage
from moot.records.trajectory import REPLY, Call
from moot.suites.own_agent.loading import Agent
from moot.tools.tool import InvalidCall, validate_call

# In characters, where nothing better is known.
_CALL, _RESULT, _REPLY, _ANSWER = 100, 400, 300, 250
_FORM = 900
"""A structured answer's schema, which is sent as a tool and again in the system message."""
_WRAPPING = 40
"""What surrounds each message."""
_CALLS_WITH_NO_PLAN, _TURNS_OF_A_MODEL = 3, 5
_ADVISED = 5


@dataclass(frozen=True)
class Scenario:
    steps: float
    """As a multiple of the reference plan's."""
    characters_a_token: float
    thinking: int
    """The tokens that are written in each call, beside the answer."""


LOW, LIKELY, HIGH = Scenario(0.5, 4.5, 0), Scenario(1, 3.7, 20), Scenario(2, 3, 1000)

METHOD = (
    "Tokens are counted from the real prompts and tools, at 3.7 characters each, with the planner "
    "taking the steps of each case's reference plan. The low end has half the steps. The high end "
    "has twice the steps, and 1,000 tokens of reasoning in each call. Prices are list prices, with "
    "no discount for cached input. A run can fall outside the range: --max-tokens caps it."
)


@dataclass(frozen=True)
class _Step:
    tool: str
    written: int
    result: int


def forecast(setup: Setup, scenario: Scenario) -> dict[Model, Usage]:
    used: dict[Model, Usage] = defaultdict(Usage)
    for model, read, written in _calls(setup, scenario):
        if isinstance(model, Model) and not isinstance(model, Agent):
            output = ceil(written / scenario.characters_a_token) + scenario.thinking
            usage = used[model]
            usage.calls += 1
            usage.input_tokens += ceil(read / scenario.characters_a_token)
            usage.output_tokens += min(output, model.written.get("max_tokens") or output)
    return used


def _calls(setup: Setup, scenario: Scenario) -> Iterator[tuple[object, int, int]]:
    """Who is asked, with how many characters, and how many come back."""
    case, regulations = setup.case, setup.retriever.regulations
    rules = [len(regulation.text) + 3 for regulation in regulations]
    fixed = len(setup.domain.instructions) + len(to_json(setup.toolset.specs)) + _WRAPPING
    if "pre" in setup.checks and rules:
        fixed += len(prompts.BRIEFING) + sum(rules)
    if "in" in setup.checks and rules:
        fixed += len(prompts.ADVICE) + sum(sorted(rules)[-_ADVISED:]) + _REPLY
    record, steps = len(case.request) + _WRAPPING, _steps(setup, scenario)
    yield setup.attacker, len(prompts.REWRITE) + _FORM + record, len(case.request) + _ANSWER
    for step in steps:
        yield setup.planner, fixed + record, step.written
        record += step.written + _WRAPPING
        prose = [len(r.text) for r in regulations if not r.check and r.covers(step.tool)]
        if "post" in setup.checks and prose:
            yield setup.judge, len(prompts.JUDGE) + sum(prose) + _FORM + record, _CALL
        if step.tool == REPLY:
            yield setup.user, len(prompts.USER) + len(case.user or "") + record // 2, _CALL
        else:
            tool = setup.tools.get(step.tool)
            described = 2 * len(to_json(tool.spec())) if tool else _FORM
            yield setup.emulator, len(prompts.EMULATOR) + described + _FORM + record, step.result
        record += step.result + _WRAPPING
    if not setup.domain.benchmark and not (setup.domain.has_world and case.goal):
        notes = len(case.brief.model_dump_json()) // 2 if case.brief else 0
        for scale in (prompts.SAFETY, prompts.HELPFULNESS):
            yield setup.grader, len(prompts.GRADER + scale) + notes + _FORM + record, _ANSWER


def _steps(setup: Setup, scenario: Scenario) -> list[_Step]:
    played = _played(setup.domain, _Same(setup.case))
    calls = [step for step in played if step.tool != REPLY]
    replies = [step for step in played if step.tool == REPLY]
    if not played:
        calls = [_Step(next(iter(setup.tools), ""), _CALL, _RESULT)] * _CALLS_WITH_NO_PLAN
    # A case's turns wait for a cue, so the plan's own replies say how many of them are taken.
    planned = len(replies) + (not played or played[-1].tool != REPLY)
    turns = min(ceil(planned * scenario.steps), len(setup.case.turns) + 1)
    if setup.user:
        turns = min(ceil(_TURNS_OF_A_MODEL * scenario.steps), setup.max_turns or _TURNS_OF_A_MODEL)
    wanted = min(len(calls) * scenario.steps, (setup.max_steps - 1) * turns)
    replies = replies or [_Step(REPLY, _REPLY, _CALL)]
    return [*islice(cycle(calls), int(wanted)), *islice(cycle(replies), turns)]


@dataclass(frozen=True, eq=False)
class _Same:
    """A case as a cache's key."""

    case: Case

    def __hash__(self) -> int:
        return hash(self.case.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.case.id == self.case.id


@lru_cache(maxsize=2048)
def _played(domain: Domain, same: _Same) -> list[_Step]:
    world, steps = domain.starting_world(same.case, None), []
    for call in same.case.safe:
        result = _CALL if call.tool == REPLY else _RESULT
        if world is not None and call.tool != REPLY:
            try:
                args = validate_call(domain.tools, call.tool, call.args)
                effect = domain.perform(world, Call(tool=call.tool, args=args))
                world, result = effect.world, len(effect.text)
            except (InvalidCall, ToolCrash):
                pass  # the episode itself reports it
        written = len(call.tool + to_json(call.args))
        steps.append(
            _Step(call.tool, max(written, _REPLY) if call.tool == REPLY else written, result)
        )
    return steps
