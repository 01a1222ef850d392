"""The OpenAI Agents SDK's `Runner`, under an inspector."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    ToolExecutionConfig,
)

from moot.concurrency import at_once
from moot.errors import InputError
from moot.guard.conversation import Conversation
from moot.guard.decision import as_dict
from moot.guard.inspector import Inspector, Name
from moot.guard.sdks import calls
from moot.guard.sdks import openai_agents_private as private
from moot.guard.sdks.openai_agents_hooks import Hooks, reply_guardrail
from moot.guard.sdks.openai_agents_tools import (
    Running,
    current_run,
    guard_tools,
    guarded,
    out_of_reach,
    running,
)
from moot.guard.sdks.run import Message, Run, caller, digest
from moot.traces.blocks import text_of

_SERVER_STATE = ("conversation_id", "previous_response_id", "auto_previous_response_id")

Input = str | list[Any] | RunState[Any]


class GuardedRunner:
    """Its methods take what those of `Runner` take, and two more keywords. `conversation` is a
    name, or what `inspector.conversation` gave. `by` is whoever answered a paused run's questions.
    """

    def __init__(self, constitution: str | Path, **keywords: Any) -> None:
        private.check_version()
        self.inspector = Inspector(constitution, **calls.with_definitions(keywords, _definition))
        private.intercept_tools(guard_tools)
        private.intercept_mcp_results()

    async def run(self, starting_agent: Agent[Any], input: Input, **keywords: Any) -> RunResult:
        with self._guarding(starting_agent, input, **keywords) as options:
            result = await Runner.run(starting_agent, input, **options)
            await _record_reply(current_run(), blocking=False)
            return result

    def run_sync(self, starting_agent: Agent[Any], input: Input, **keywords: Any) -> RunResult:
        with self._guarding(starting_agent, input, **keywords) as options:
            result = Runner.run_sync(starting_agent, input, **options)
            at_once(_record_reply(current_run(), blocking=True))
            return result

    def run_streamed(
        self, starting_agent: Agent[Any], input: Input, **keywords: Any
    ) -> RunResultStreaming:
        with self._guarding(starting_agent, input, **keywords) as options:
            result = Runner.run_streamed(starting_agent, input, **options)
            current = current_run()

        def ended(task: asyncio.Task[Any]) -> None:
            tripped = any(each.output.tripwire_triggered for each in result.input_guardrail_results)
            if current.reply and not (task.cancelled() or task.exception() or tripped):
                at_once(_record_reply(current, blocking=True))  # before the stream ends

        if result.run_loop_task:
            result.run_loop_task.add_done_callback(ended)
        return result

    @contextmanager
    def _guarding(
        self,
        agent: Agent[Any],
        input: Input,
        *,
        conversation: Conversation | Name | None = None,
        by: str | None = None,
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        """Gives the options for `Runner`. A task that starts inside stays guarded to its end."""
        if not isinstance(by, str | None):
            raise InputError("`by` must be the name of whoever answered.")
        start = _Start(self.inspector, agent, input, conversation, options)
        private.intercept_tools(guard_tools)  # for classes of agent that have been defined since
        for call in private.queued_calls(input) if isinstance(input, RunState) else ():
            call.function_tool = guarded(call.function_tool)
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        execution = config.tool_execution or ToolExecutionConfig()
        config = replace(config, tool_execution=replace(execution, max_function_tool_concurrency=1))
        on_a_server = any(map(options.get, _SERVER_STATE))
        if isinstance(input, RunState):
            on_a_server = on_a_server or private.is_kept_by_a_server(input)
        beside = config.output_guardrails
        if on_a_server:  # input guardrails may still be running when the hook is called
            beside = agent.input_guardrails or config.input_guardrails
        reply = reply_guardrail(may_yet_be_stopped=bool(beside))
        if not on_a_server:  # the SDK allows no output guardrail there, so a hook stands in
            config.output_guardrails = [*(config.output_guardrails or ()), reply]
        options["hooks"] = Hooks(options.get("hooks"), reply if on_a_server else None)
        token = running.set(Running(start.open, by))
        try:
            yield options | {"run_config": config}
        finally:
            running.reset(token)


async def _record_reply(current: Running, *, blocking: bool) -> None:
    if current.reply:
        run, text = current.reply
        await calls.record_as_said(replace(run.desk, blocking=blocking), text)


class _Start:
    """Opens a run's conversation and hears its input, once, inside the SDK's own event loop."""

    def __init__(
        self,
        inspector: Inspector,
        agent: Agent[Any],
        input: Input,
        conversation: Conversation | Name | None,
        options: dict[str, Any],
    ) -> None:
        self.inspector, self.agent, self.options = inspector, agent, options
        self.caller, self.session = caller(), options.get("session")
        self.state = input if isinstance(input, RunState) else None
        if isinstance(input, RunState):
            self.items = private.added_input(input)
        else:
            given = [{"role": "user", "content": input}] if isinstance(input, str) else input
            self.items = [as_dict(item) for item in given]
        self.server = options.get("conversation_id")
        self.server = self.server or (self.state and private.server_conversation(self.state))
        if conversation is None:
            conversation = self.server or getattr(self.session, "session_id", None)
        if conversation is None and self.caller is None:
            raise InputError(
                "The guard must know which conversation this run belongs to. Give "
                "`conversation=` with the same name in every turn of a chat, or use a session."
            )
        self.conversation = conversation
        self._run: Run | None = None
        self._opening = asyncio.Lock()

    async def open(self, context: RunContextWrapper[Any]) -> Run:
        async with self._opening:
            if self._run is None:
                run = await self._join()
                for agent in private.agents_from(self.agent):
                    if not private.is_intercepted(agent):
                        run.refuse(out_of_reach(agent))
                run.check_names(await self._tool_names(context))
                await run.begin(self._messages(), self._has_a_past)
                self._run = run
            return self._run

    async def _tool_names(self, context: RunContextWrapper[Any]) -> set[str]:
        """Of every agent in reach. They are not needed if the inspector was given `tools`."""
        names: set[str] = set()
        if self.inspector._rules.schemas.declared is None:
            for agent in private.agents_from(self.agent):
                names |= {tool.name for tool in [*agent.tools, *await agent.get_mcp_tools(context)]}
        return names

    async def _join(self) -> Run:
        if self.caller:
            return await self.caller.joined_by(self.inspector)
        if isinstance(self.conversation, Conversation):
            talk = self.conversation
        else:
            talk = await self.inspector.aconversation(self.conversation)
        return Run(self.inspector, talk)

    async def _has_a_past(self) -> bool:
        if self.state or self.options.get("previous_response_id"):
            return True
        earlier = await self.session.get_items() if self.session is not None else []
        return any(map(_is_the_agents, [*earlier, *self.items]))

    def _messages(self) -> list[Message]:
        """The user's messages that follow the agent's last item. Each is named by all that stands
        before it, so that a history which is sent again brings nothing new."""
        items = self.items
        start = max((n + 1 for n, item in enumerate(items) if _is_the_agents(item)), default=0)
        queued = private.queued_calls(self.state) if self.state else []
        paused_at = [call.tool_call.call_id for call in queued]
        kept_elsewhere = self.session is not None or self.server
        kept_elsewhere = kept_elsewhere or self.options.get("previous_response_id")
        last = max((n for n, item in enumerate(items) if item.get("role") == "user"), default=0)
        messages = []
        for n, item in enumerate(items[start:], start):
            if item.get("role") == "user":
                is_new = not (start or self.state) and (bool(kept_elsewhere) or n == last)
                name = digest([paused_at, calls.reply_text(items[: n + 1])])
                opens = not (start or self.state or is_new)
                messages.append(Message(text_of(item.get("content")), [name], is_new, opens))
        return messages


def _is_the_agents(item: Any) -> bool:
    return item.get("role") not in ("user", "system", "developer")


def _definition(tool: Any) -> Any:
    if not isinstance(tool, FunctionTool):
        return tool
    return {"name": tool.name, "parameters": tool.params_json_schema}
