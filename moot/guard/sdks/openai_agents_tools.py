"""The tools of an agent in the Agents SDK, with each call reviewed and each result recorded."""

import copy
import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from agents import FunctionTool, RunContextWrapper, ToolOutputText, ToolSearchTool
from agents.tool_context import ToolContext

from moot.errors import InputError
from moot.guard.decision import Decision, read_call
from moot.guard.sdks import calls
from moot.guard.sdks import openai_agents_private as private
from moot.guard.sdks.run import Run
from moot.records.trajectory import Step
from moot.rules.values import write_exact

GUARDRAIL_NAME = "moot"

_UNGUARDED_RESUME = "This run began under moot's guard. Resume it with the guard, not with Runner."


@dataclass
class Running:
    """A guarded run, as the agents and tools inside it find it."""

    open: Callable[[RunContextWrapper[Any]], Awaitable[Run]]
    by: str | None
    decided: dict[tuple[str, str], tuple["_Call", Decision]] = field(default_factory=dict)
    """Calls that were reviewed to learn whether they ask, and did not."""
    listed: set[str] = field(default_factory=set)
    """The names of the agents whose tools have been guarded."""
    reply: tuple[Run, str] | None = None
    """One that the guard has allowed, but that the user's own guardrails may still stop."""


running: ContextVar[Running | None] = ContextVar("moot_running", default=None)


async def guard_tools(agent: Any, context: RunContextWrapper[Any], tools: list[Any]) -> list[Any]:
    """The SDK lists an agent's tools before each request to the model, and on resuming."""
    if (current := running.get()) is None:
        if private.resumes_a_guarded_run(context):
            raise InputError(_UNGUARDED_RESUME)
        return tools
    run = await current.open(context)
    private.mark_as_guarded(context)
    current.listed.add(agent.name)
    await _take_answers(run, context, current.by)
    for tool in tools:
        if not isinstance(tool, FunctionTool | ToolSearchTool):
            what = f"the {type(tool).__name__} of the agent {agent.name!r}"
            run.refuse(calls.cannot_guard(what, "it is not a function tool"))
    return [guarded(tool, run) if isinstance(tool, FunctionTool) else tool for tool in tools]


def guarded(tool: FunctionTool, run: Run | None = None) -> FunctionTool:
    """A copy, since other runs may share the tool."""
    if is_guarded(tool):
        return tool
    guard, copied = _Guard(tool), copy.copy(tool)
    copied.on_invoke_tool = guard.invoke
    if run is None or _may_ask(run, tool):
        copied.needs_approval = guard.needs_approval
    return copied


def is_guarded(tool: FunctionTool) -> bool:
    return isinstance(getattr(tool.on_invoke_tool, "__self__", None), _Guard)


def _may_ask(run: Run, tool: FunctionTool) -> bool:
    rules = run.desk.rules
    return bool(_asking_regulations(run, tool)) or (rules.reloads and not rules.shadow)


def _asking_regulations(run: Run, tool: FunctionTool) -> list[Any]:
    rules = run.desk.rules
    covering = () if rules.shadow else rules.constitution.covering(tool.name)
    return [regulation for regulation in covering if regulation.enforce == "ask"]


async def _take_answers(run: Run, context: RunContextWrapper[Any], by: str | None) -> None:
    """Records each no. A yes is recorded when its call is about to run."""
    answers = [each for each in private.answers_in(context) if each.approved or each.rejected]
    questions = await run.open_questions(by) if answers else {}
    for call_id, may_approve in questions.items():
        for answer in answers:
            if call_id in answer.rejected:
                await run.decline(call_id, by)
            elif call_id in answer.approved:
                answer.default_decision = None  # "always" would keep the next question from pausing
                if not may_approve:
                    answer.approved.remove(call_id)


@dataclass(frozen=True)
class _Call:
    step: Step
    arguments: str
    prepared: Any = None


@dataclass(frozen=True)
class _Guard:
    tool: FunctionTool

    async def needs_approval(
        self, context: RunContextWrapper[Any], args: dict[str, Any], call_id: str
    ) -> bool:
        """The SDK can pause only here, before the tool's own guardrails have had their say. So a
        call is reviewed here only if it may ask, and otherwise not until it is about to run."""
        current = current_run()
        run, arguments = await current.open(context), json.dumps(args)
        own = await private.needs_own_approval(self.tool, context, arguments, call_id)
        call = self._read(arguments, call_id)
        judged = run.desk.rules.judge and any(
            not regulation.check for regulation in _asking_regulations(run, self.tool)
        )
        if await run.would_ask(call.step) or (judged and not own):
            if (decision := await run.decide(call.step)).waits:
                return True
            current.decided[self.tool.name, call_id] = call, decision
        return own

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        current = current_run()
        run = await current.open(context)
        call, sent = await self._decide(current, run, context, arguments)
        if not sent.allowed:
            return private.in_place_of_a_result(context, sent.text)
        if not run.desk.rules.shadow:
            arguments = call.arguments
        if config := context.run_config:  # an agent that this tool runs gives the user no reply
            own = [each for each in config.output_guardrails or () if each.name != GUARDRAIL_NAME]
            context.run_config = replace(config, output_guardrails=own)
        if call.prepared:
            private.hand_over(context, call.prepared, arguments)
        try:
            with run.calling(), private.mcp_results() as from_servers:
                result = await private.raising(self.tool).on_invoke_tool(context, arguments)
        except BaseException as error:
            await run.failed(sent, error)
            if not isinstance(error, Exception) or isinstance(error, InputError):
                raise
            if (text := await private.error_text(self.tool, context, error)) is None:
                raise
            return text
        if private.subagent_waits(context):
            await run.pause(call.step, sent)
            return result
        ok = not any(answer.is_error for answer in from_servers)
        blocks = _blocks_in(result)
        words = (block["text"] for block in blocks if block["type"] == "input_text")
        returned = await run.talk.arecord(sent, "\n".join(words) if blocks else result, ok)
        if not returned.allowed:
            return private.in_place_of_a_result(context, returned.text)
        if not (warning := calls.warning_after(sent, returned)) or run.desk.rules.shadow:
            return result
        if blocks:
            items = result if isinstance(result, list | tuple) else [result]
            return [*items, ToolOutputText(text=warning.lstrip())]
        return private.in_place_of_a_result(context, calls.reply_text(result) + warning)

    async def _decide(
        self, current: Running, run: Run, context: ToolContext[Any], arguments: str
    ) -> tuple[_Call, Decision]:
        call_id = context.tool_call_id
        if decided := current.decided.pop((self.tool.name, call_id), None):
            return decided
        call = self._read(arguments, call_id)
        if private.subagent_waits(context) and (sent := await run.resume(call.step)) is not None:
            return call, sent
        approved = any(call_id in answer.approved for answer in private.answers_in(context))
        return call, await run.decide(call.step, approved=approved, by=current.by, can_ask=False)

    def _read(self, arguments: str, call_id: str) -> _Call:
        step = read_call({"name": self.tool.name, "args": arguments or "{}", "id": call_id})
        if step.status == "invalid":
            return _Call(step, arguments)
        try:
            parsed = private.parse(self.tool, step.args)
        except Exception as error:  # a validator is the user's own code
            return _Call(calls.unfit(step, error), arguments)
        if parsed is None:
            step, args = calls.untyped_call(step, self.tool.params_json_schema)
            return _Call(step, write_exact(args))
        values, prepared = parsed
        return _Call(
            calls.typed_call(step, self.tool.params_json_schema, values), arguments, prepared
        )


def out_of_reach(agent: Any) -> InputError:
    return InputError(
        f"moot cannot guard the agent {agent.name!r}, because its tools are not listed by its "
        "class's `get_all_tools`. To change them, override that method in a subclass."
    )


def current_run() -> Running:
    if (current := running.get()) is None:
        raise InputError(_UNGUARDED_RESUME)
    return current


def _blocks_in(result: Any) -> list[Any]:
    """Of a result that the SDK sends as text, images and files. Any other result has none."""
    sent = private.as_sent(result)
    return [] if isinstance(sent, str) else list(sent)
