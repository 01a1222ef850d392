"""All that the adapter needs from the Agents SDK beyond its public interface.

The SDK has no hook around the tools of every agent in a run, and it does not pass on an MCP
server's word that a call failed. So two of its methods are wrapped. Outside a guarded run they do
what they did before. Public means do not reach far enough: a clone of an agent leaves out the
agents that its tools and handoffs run, and a hook cannot stop one call or withhold its result.
"""

import copy
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import agents
from agents import Agent, AgentBase, FunctionTool, RunContextWrapper, RunState
from agents import tool as sdk_tool
from agents._function_tool_arguments import PreparedFunctionArguments
from agents._run_state_agent_identity import _iter_agent_graph
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.items import ItemHelpers
from agents.mcp.util import MCPUtil
from agents.run_context import _ApprovalRecord
from agents.run_internal.agent_tool_configuration import _current_run
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from moot.errors import InputError

_VERSION = "0.28"
_WRAPPED = "_moot_wrapped"
_MARK = "moot.guarded"

_mcp_results: ContextVar[list[Any] | None] = ContextVar("moot_mcp_results", default=None)
_listing: ContextVar[Any] = ContextVar("moot_listing", default=None)


def check_version() -> None:
    """Another version might ignore a private name that is set here, and say nothing."""
    if not agents.__version__.startswith(f"{_VERSION}."):
        raise InputError(
            f"The OpenAI Agents SDK {agents.__version__} is installed, but moot can guard only "
            f"version {_VERSION}. Install that with: pip install 'moot[openai-agents]'"
        )


def is_intercepted(agent: Any) -> bool:
    return hasattr(agent.get_all_tools, _WRAPPED)


def intercept_tools(
    change: Callable[[Any, RunContextWrapper[Any], list[Any]], Awaitable[list[Any]]],
    kind: type[Any] = AgentBase,
) -> None:
    """Passes every list of an agent's tools through `change`, in subclasses too."""
    if not is_intercepted(kind):
        original = kind.get_all_tools

        @wraps(original)
        async def get_all_tools(self: Any, run_context: RunContextWrapper[Any]) -> list[Any]:
            if _listing.get() is self:  # through `super()`, so the list is not yet final
                return list(await original(self, run_context))
            token = _listing.set(self)
            try:
                tools = await original(self, run_context)
            finally:
                _listing.reset(token)
            return await change(self, run_context, tools)

        setattr(get_all_tools, _WRAPPED, True)
        kind.get_all_tools = get_all_tools
    for subclass in kind.__subclasses__():
        intercept_tools(change, subclass)


def intercept_mcp_results() -> None:
    original = MCPUtil._extract_custom_data
    if hasattr(original, _WRAPPED):
        return

    async def extract(**about: Any) -> Any:
        if (results := _mcp_results.get()) is not None:
            results.append(about["result"])
        return await original(**about)

    setattr(extract, _WRAPPED, True)
    MCPUtil._extract_custom_data = staticmethod(extract)  # type: ignore[method-assign]


@contextmanager
def mcp_results() -> Iterator[list[Any]]:
    """Collects what MCP servers answer meanwhile."""
    results: list[Any] = []
    token = _mcp_results.set(results)
    try:
        yield results
    finally:
        _mcp_results.reset(token)


def agents_from(agent: Agent[Any]) -> list[Agent[Any]]:
    """It, and those that it reaches by handoffs and `as_tool`."""
    return list(_iter_agent_graph(agent))


def mark_as_guarded(context: RunContextWrapper[Any]) -> None:
    """An empty record of approvals, because those are saved with a run's state."""
    context._approvals.setdefault(_MARK, _ApprovalRecord())


def resumes_a_guarded_run(context: RunContextWrapper[Any]) -> bool:
    return _MARK in context._approvals and _current_run.get() is not None


def answers_in(context: RunContextWrapper[Any]) -> list[_ApprovalRecord]:
    """For each tool, the ids that were `approved` and `rejected`, and any `default_decision`."""
    return list(context._approvals.values())


def queued_calls(state: RunState[Any]) -> list[Any]:
    """Each has the `function_tool` that a resumed run may call without listing the tools again."""
    return state._last_processed_response.functions if state._last_processed_response else []


def added_input(state: RunState[Any]) -> list[Any]:
    return list(state._pending_input)


def server_conversation(state: RunState[Any]) -> str | None:
    return state._conversation_id


def is_kept_by_a_server(state: RunState[Any]) -> bool:
    return bool(
        state._conversation_id or state._previous_response_id or state._auto_previous_response_id
    )


async def needs_own_approval(
    tool: FunctionTool, context: RunContextWrapper[Any], arguments: str, call_id: str
) -> bool:
    approval = await evaluate_function_tool_approval(tool, context, arguments, call_id)
    return approval.outcome != "invoke"


def parse(tool: FunctionTool, args: dict[str, Any]) -> tuple[Any, Any] | None:
    """For a decorated function: its arguments as a model, and in the form that `hand_over` takes.
    Raises whatever its validators raise."""
    body = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    if body is None or not hasattr(body, "__agents_prepare_arguments__"):
        return None
    held = inspect.getclosurevars(body).nonlocals
    parsed = held["schema"].params_pydantic_model(**copy.deepcopy(args))
    values = held["schema"].to_call_args(parsed)
    return parsed, PreparedFunctionArguments(held["_prepare_arguments"], "", *values)


def hand_over(context: ToolContext[Any], prepared: Any, arguments: str) -> None:
    """The function then gets the very values that were reviewed, and no validator runs again."""
    prepared.arguments = arguments
    context._function_tool_arguments = prepared


def raising(tool: FunctionTool) -> FunctionTool:
    """A copy that does not turn an exception into text."""
    return sdk_tool.set_function_tool_failure_error_function(copy.copy(tool), None)


async def error_text(tool: FunctionTool, context: ToolContext[Any], error: Exception) -> str | None:
    """What the SDK would have told the model, or None if it would have raised."""
    if not hasattr(tool.on_invoke_tool, "__agents_bind_function_tool__"):
        return None
    return await sdk_tool.maybe_invoke_function_tool_failure_error_function(
        function_tool=tool, context=context, error=error
    )


def in_place_of_a_result(context: ToolContext[Any], text: str) -> str:
    """Text that need not fit the tool's output schema."""
    setattr(context, sdk_tool._DEFAULT_FAILURE_HANDLED_ATTR, True)
    return text


def subagent_waits(context: ToolContext[Any]) -> bool:
    """Whether this call is to an agent that has paused for an approval."""
    if context.tool_call is None:
        return False
    scope = get_agent_tool_state_scope(context)
    result = peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(result and result.interruptions)


def as_sent(result: Any) -> Any:
    """A result as the model gets it: text, or a list of blocks."""
    return ItemHelpers._convert_tool_output(result)
