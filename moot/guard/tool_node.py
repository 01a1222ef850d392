"""A ToolNode under the guard. Its calls go round a graph of one node, a superstep each, so that
a pause for one of them runs none of the others again."""

from dataclasses import dataclass
from functools import cache
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, ToolCall, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph._internal._constants import CONFIG_KEY_RUNTIME
from langgraph._internal._runnable import RunnableCallable
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from moot.concurrency import at_once
from moot.errors import InputError
from moot.guard.calls import Asked, Output, Turn, proposal_of, result_in
from moot.guard.checkpoints import Keeper, Runs
from moot.guard.ledger import entry_for, name_of, take_in, with_result
from moot.guard.reviewer import Reviewer

_BATCH = "__moot_batch"


class Progress(TypedDict):
    message: str
    done: list[str | None]
    asked: Asked | None
    outputs: list[Any]


def guarded(node: ToolNode, reviewer: Reviewer, runs: Runs) -> Runnable[Any, Any]:
    async def run(state: Any, config: RunnableConfig, blocking: bool) -> Any:
        calls, form = node._parse_input(state)
        if form == "tool_calls":
            raise InputError(
                "The guard must see a message's calls together, to put them in order. "
                "Route to the tools node with an edge, not with a Send for each call."
            )
        key = node._messages_key
        held = state if form == "list" else state[key] if isinstance(state, dict) else None
        messages = convert_to_messages(getattr(state, key) if held is None else held)
        message = name_of(next(m for m in reversed(messages) if isinstance(m, AIMessage)))
        keeper = await Keeper.open(config, runs, blocking=blocking)
        await keeper.add(take_in(keeper.ledger, messages, hearing=True, new_run=keeper.new_run))
        batch = Batch(node, reviewer, keeper, state, config, calls, message)
        if reviewer.shadow or not calls:
            return await batch.watch()
        return node._combine_tool_outputs(await batch.enforce(), form)

    def sync(state: Any, config: RunnableConfig) -> Any:
        return at_once(run(state, config, True))

    async def awaited(state: Any, config: RunnableConfig) -> Any:
        return await run(state, config, False)

    return RunnableLambda(sync, awaited, name=node.name)


@dataclass
class Batch:
    """The calls of one message."""

    node: ToolNode
    reviewer: Reviewer
    keeper: Keeper
    state: Any
    config: RunnableConfig
    calls: list[ToolCall]
    message: str

    async def enforce(self) -> list[Any]:
        config = _with(self.config, _BATCH, self) | {"recursion_limit": 4 * len(self.calls) + 4}
        # If the user's state is edited during a pause, LangGraph starts this loop afresh.
        start = self.keeper.paused
        if not start or start["message"] != self.message:
            start = Progress(message=self.message, done=[], asked=None, outputs=[])
        return list((await self._invoke(_loop(), start, config))["outputs"])

    async def watch(self) -> Any:
        result = await self._invoke(self.node, self.state, self.config)
        key, start, outputs = self.node._messages_key, len(self.keeper.ledger), self._flat(result)
        steps = [proposal_of(call) for call in self.calls]
        steps = [with_result(step, result_in(outputs, step.id, key)) for step in steps]
        await self.keeper.add([entry_for(step, self.message, "shadow") for step in steps])
        await self.reviewer.look_back(self.keeper.ledger, start, blocking=self.keeper.blocking)
        return result

    async def next(self, progress: Progress, config: RunnableConfig) -> Command[Any]:
        waiting = list(self.calls)
        for done in progress["done"]:
            if finished := next((call for call in waiting if call["id"] == done), None):
                waiting.remove(finished)
        if not waiting:
            return Command(goto=END)
        # Tools get the context and the stream writer of the user's graph, not those of this loop.
        if runtime := self.config.get("configurable", {}).get(CONFIG_KEY_RUNTIME):
            config = _with(config, CONFIG_KEY_RUNTIME, runtime)

        async def send(call: ToolCall) -> list[Output]:
            one = {"__type": "tool_call_with_context", "tool_call": call, "state": self.state}
            return self._flat(await self._invoke(self.node, one, config))

        call, keeper = waiting[0], self.keeper
        turn = Turn(self.reviewer, keeper.ledger, progress["asked"], keeper.blocking)
        tool = self.node.tools_by_name.get(call["name"])
        try:
            outputs = await turn.play(call, tool, send, self.node._messages_key)
        except Exception:
            if turn.step.sent:
                await keeper.add([entry_for(turn.step, self.message)])
            raise
        if outputs is None:
            await keeper.pause({**progress, "asked": turn.asked})
            return Command(update={"asked": turn.asked}, goto="call")
        await keeper.add([entry_for(turn.step, self.message)])
        update = {"done": [*progress["done"], call["id"]], "outputs": progress["outputs"] + outputs}
        return Command(update=update | {"asked": None}, goto="call" if waiting[1:] else END)

    async def _invoke(self, runnable: Runnable[Any, Any], given: Any, config: Any) -> Any:
        if self.keeper.blocking:
            return runnable.invoke(given, config)
        return await runnable.ainvoke(given, config)

    def _flat(self, result: Any) -> list[Output]:
        """A ToolNode gives messages, an update that holds them, or a list of those and commands."""
        if isinstance(result, dict):
            return list(result[self.node._messages_key])
        if isinstance(result, list):
            return [output for item in result for output in self._flat(item)]
        return [result]


def _with(config: RunnableConfig, key: str, value: object) -> RunnableConfig:
    return config | {"configurable": config.get("configurable", {}) | {key: value}}


@cache
def _loop() -> CompiledStateGraph[Progress]:
    def sync(progress: Progress, config: RunnableConfig) -> Any:
        return at_once(config["configurable"][_BATCH].next(progress, config))

    async def awaited(progress: Progress, config: RunnableConfig) -> Any:
        return await config["configurable"][_BATCH].next(progress, config)

    graph = StateGraph(Progress).add_node("call", RunnableCallable(sync, awaited, trace=False))
    return graph.add_edge(START, "call").compile(name="guard")
