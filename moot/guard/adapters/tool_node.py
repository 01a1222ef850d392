"""A ToolNode under the guard."""

import asyncio
from contextvars import ContextVar
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.prebuilt import ToolNode

from moot.concurrency import at_once
from moot.guard.adapters.calls import Handler, awaitable, guarded_call
from moot.guard.adapters.langgraph_private import messages_key, with_a_runtime, with_innermost
from moot.guard.adapters.runs import Runs

_started: ContextVar[set[Any]] = ContextVar("the tasks that run the node's calls")


def guarded(tool_node: ToolNode, runs: Runs) -> Runnable[Any, Any]:
    key, guards = messages_key(tool_node), tool_node.tools_by_name.__contains__

    def call(request: Any, send: Any) -> Any:
        run = runs.current(request.runtime, blocking=True)
        return at_once(guarded_call(run, request, awaitable(send), key, guards))

    async def acall(request: Any, send: Handler) -> Any:
        _started.get().add(asyncio.current_task())
        run = runs.current(request.runtime, blocking=False)
        return await guarded_call(run, request, send, key, guards)

    node = with_innermost(tool_node, call, acall)

    def sync(state: Any, config: RunnableConfig) -> Any:
        return node.invoke(state, with_a_runtime(config))

    async def awaited(state: Any, config: RunnableConfig) -> Any:
        _started.set(tasks := set[Any]())
        try:
            return await node.ainvoke(state, with_a_runtime(config))
        finally:
            # When one call raises, a ToolNode leaves the others running after the run has ended.
            left = [task for task in tasks if not runs.rules.shadow and task.cancel()]
            await asyncio.gather(*left, return_exceptions=True)

    return RunnableLambda(sync, awaited, name=node.name)
