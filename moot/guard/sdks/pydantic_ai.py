"""The inspector as a capability of a Pydantic AI agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    CallDeferred,
    CallToolsNode,
    DeferredToolRequests,
    ModelRetry,
    RunContext,
    Tool,
    ToolDefinition,
    ToolDenied,
    ToolFailed,
    UnexpectedModelBehavior,
)
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from moot.guard.decision import Decision, read_call
from moot.guard.inspector import Inspector
from moot.guard.sdks import calls
from moot.guard.sdks.pydantic_ai_messages import new_messages, words_in
from moot.guard.sdks.run import Run, caller
from moot.records.trajectory import Step
from moot.records.wording import REFUSAL

_UNTYPED = ("any", "dict[str,any]")
"""The titles of the validators that let any arguments through, as those of MCP tools do."""


def inspector_for(constitution: str | Path, **keywords: Any) -> Inspector:
    def define(tool: Any) -> Any:
        tool = Tool(tool) if callable(tool) else tool
        if not isinstance(tool, Tool):
            return tool
        return {"name": tool.name, "parameters": tool.tool_def.parameters_json_schema}

    return Inspector(constitution, **calls.with_definitions(keywords, define))


@dataclass
class GuardCapability(AbstractCapability[Any]):
    """Any number of agents and runs may share it, since each run gets a `_GuardedRun`."""

    inspector: Inspector
    context: Mapping[str, Any] | Callable[[Any], Mapping[str, Any] | None] | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """Nearest to the tools, so that nothing changes a call after it has been reviewed."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        if calling := caller():
            run = await calling.joined_by(self.inspector)
        else:
            context = self.context(ctx) if callable(self.context) else self.context
            talk = await self.inspector.aconversation(ctx.conversation_id, context)
            run = Run(self.inspector, talk)
        return _GuardedRun(self.inspector, run=run)


@dataclass
class _GuardedRun(GuardCapability):
    run: Run = field(kw_only=True)
    replied: str | None = None
    """The reply that was let through. A streamed run validates its output more than once."""

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        return self

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedTools(toolset, self.run)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        async def has_a_past() -> bool:
            return any(isinstance(message, parts.ModelResponse) for message in ctx.messages)

        await self.run.begin(new_messages(ctx), has_a_past)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, CallToolsNode):
            for call_id, answer in (node.tool_call_results or {}).items():
                if isinstance(answer, ToolDenied):
                    await self.run.decline(call_id, (node.tool_call_answered_by or {}).get(call_id))
        return node

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for tool in request_context.model_request_parameters.native_tools:
            if tool.kind != "tool_search":  # it only shows the model more of the guarded tools
                what = f"the native tool {tool.kind!r}"
                self.run.refuse(calls.cannot_guard(what, "the provider runs it"))
        for part in ctx.messages[-1].parts if ctx.messages else ():
            if isinstance(part, parts.ToolReturnPart) and part.outcome == "denied":
                await self.run.decline(part.tool_call_id, part.answered_by)  # by a handler
        return request_context

    async def on_tool_validate_error(
        self,
        ctx: RunContext[Any],
        *,
        call: parts.ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        error: ValidationError | ModelRetry,
    ) -> Any:
        if not isinstance(error, ValidationError):
            raise error
        step = read_call({"name": call.tool_name, "args": args, "id": call.tool_call_id})
        step = step if step.status == "invalid" else calls.unfit(step, error)
        decision = await self.run.decide(step)
        if decision.allowed:  # in shadow, the SDK's own retry goes ahead
            await self.run.failed(decision, ValueError(step.text))
            raise error
        raise ToolFailed(decision.text)

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Any
    ) -> Any:
        if output_context.has_function and output_context.mode != "text":
            what = f"the output function {output_context.function_name!r}"
            self.run.refuse(calls.cannot_guard(what, "the SDK does not run it as a tool"))
        output = await handler(output)
        if ctx.partial_output or (stopped := await self._stopped(output)) is None:
            return output
        can_revise = stopped.verdict != "error" and ctx.retry < ctx.max_retries
        if can_revise or not isinstance(output, str):
            raise ModelRetry(stopped.text)
        await calls.record_as_said(self.run.desk, REFUSAL)
        self.replied = REFUSAL
        return REFUSAL

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        """For an answer that did not come through the output hooks, or was changed after them."""
        if (stopped := await self._stopped(result.output)) is not None:
            raise UnexpectedModelBehavior(f"The reply was stopped. {stopped.text}")
        return result

    async def _stopped(self, output: Any) -> Decision | None:
        if self.run.is_subagent or output is None or isinstance(output, DeferredToolRequests):
            return None
        if (text := calls.reply_text(output)) != self.replied:
            if not (decision := await self.run.talk.areply(text)).allowed:
                return decision
            self.replied = text
        return None


@dataclass
class _GuardedTools(WrapperToolset[Any]):
    run: Run
    seen: set[str] = field(default_factory=set)
    """The names of the tools so far, since one may be hidden for a step."""

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        """They run one after another, so that each is reviewed against what the last one left."""
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            if tool.tool_def.kind == "external":
                what = f"the external tool {name!r}"
                self.run.refuse(calls.cannot_guard(what, "it runs outside the agent"))
        self.seen.update(tools)
        return {
            name: replace(tool, tool_def=replace(tool.tool_def, sequential=True))
            for name, tool in tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        run, approved = self.run, ctx.tool_call_approved
        run.check_names(self.seen)
        step, args = _read(Step(tool=name, id=ctx.tool_call_id or ""), tool_args, tool)
        sent = await run.resume(step) if approved else None
        if sent is None:
            sent = await run.decide(step, approved=approved, by=ctx._answered_by)
        if sent.waits:
            raise ApprovalRequired({"question": sent.question})
        if not sent.allowed:
            raise ToolFailed(sent.text)
        try:
            with run.calling():
                args = tool_args if run.desk.rules.shadow else args
                result = await super().call_tool(name, args, ctx, tool)
        except ApprovalRequired:
            await run.pause(step, sent)
            raise
        except BaseException as error:
            await run.failed(sent, error)
            if isinstance(error, CallDeferred):
                run.refuse(calls.cannot_guard(f"the tool {name!r}", "it defers its result"))
            raise
        returned = await run.talk.arecord(sent, _value_of(result))
        if not returned.allowed:
            raise ToolFailed(returned.text)
        if run.desk.rules.shadow:
            return result
        return _with_warning(result, calls.warning_after(sent, returned))


def _read(step: Step, args: dict[str, Any], tool: ToolsetTool[Any]) -> tuple[Step, dict[str, Any]]:
    """The call to review, and the arguments to send."""
    parameters = tool.tool_def.parameters_json_schema
    if getattr(tool.args_validator, "title", "") in _UNTYPED:
        step = read_call({"name": step.tool, "args": args, "id": step.id})
        return (step, args) if step.status == "invalid" else calls.untyped_call(step, parameters)
    while source := getattr(tool, "source_tool", None):
        tool = source
    # The fields of a function's only model are offered to the model as the tool's own arguments.
    function = getattr(getattr(tool, "call_func", None), "__self__", None)
    only = getattr(function, "single_arg_name", None) or ""
    return calls.typed_call(step, parameters, args.get(only, args)), args


def _value_of(result: Any) -> Any:
    """All that the model would read, so that a regulation on results sees it all."""
    if not isinstance(result, parts.ToolReturn):
        return result
    if more := words_in(result.content or ""):
        return f"{calls.reply_text(result.return_value)}\n{more}"
    return result.return_value


def _with_warning(result: Any, warning: str) -> Any:
    if not warning:
        return result
    if isinstance(result, parts.ToolReturn):
        return replace(result, return_value=_with_warning(result.return_value, warning))
    items = result if isinstance(result, list) else [result]
    if any(parts.is_multi_modal_content(item) for item in items):
        return [*items, warning.lstrip()]
    return calls.reply_text(result) + warning
