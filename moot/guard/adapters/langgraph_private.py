"""What the guard needs of LangGraph's private names. The tests hold them to its version bounds."""

from collections.abc import Callable
from copy import copy
from itertools import count
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINT_MAP,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_RUNTIME,
    CONFIG_KEY_SCRATCHPAD,
    INTERRUPT,
    NULL_TASK_ID,
    RESUME,
)
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

Wrapper = Callable[[Any, Callable[[Any], Any]], Any]


def saver_in(config: RunnableConfig) -> BaseCheckpointSaver[Any] | None:
    return config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER) or None


def with_a_runtime(config: RunnableConfig) -> RunnableConfig:
    """For a node that is invoked outside any graph. Each invocation is a run of its own."""
    given = config.get("configurable", {})
    if CONFIG_KEY_RUNTIME in given:
        return config
    runtime: Runtime[None] = Runtime(stream_writer=lambda _: None)
    return {**config, "configurable": given | {CONFIG_KEY_RUNTIME: runtime}}


def messages_key(node: ToolNode) -> str:
    return node._messages_key


def with_innermost(node: ToolNode, sync: Wrapper, awaited: Wrapper) -> ToolNode:
    """A copy whose calls pass through these last, so that each of its own retries does too."""
    own, own_awaited, twin = node._wrap_tool_call, node._awrap_tool_call, copy(node)

    def around(outer: Any, inner: Wrapper) -> Wrapper:
        if outer is None:
            return inner
        return lambda request, run: outer(request, lambda changed: inner(changed, run))

    twin.func, twin.afunc = twin._func, twin._afunc
    twin._wrap_tool_call = around(own, sync)
    # A node with only a sync wrapper uses it for async runs as well.
    twin._awrap_tool_call = None if own and not own_awaited else around(own_awaited, awaited)
    return twin


class Answers:
    """The answers that a task's interrupts have had. LangGraph hands them out by position each
    time that the task runs again, so a call that is skipped would leave its answer to the next."""

    def __init__(self, config: RunnableConfig) -> None:
        self._config = config.get("configurable", {})
        self._pad = self._config.get(CONFIG_KEY_SCRATCHPAD)

    @property
    def position(self) -> int:
        position: int = self._pad.interrupt_counter() if self._pad else 0
        self.go_to(position)
        return position

    def go_to(self, position: int) -> None:
        if self._pad:
            object.__setattr__(self._pad, "interrupt_counter", count(position).__next__)

    def skip_all(self) -> None:
        self.go_to(len(self._pad.resume) if self._pad else 0)

    def drop_unclaimed(self) -> None:
        """An answer that this run was given before the question was shown is no answer to it."""
        if self._pad:
            self._pad.get_null_resume(True)

    def voiding(self) -> tuple[Any, ...] | None:
        """The arguments to `put_writes` that void the last `Command(resume=...)`. LangGraph keeps
        it until the superstep ends, and would give it to the next question on `invoke(None)`."""
        return self._writing("", (RESUME, None), NULL_TASK_ID)

    def withdrawing(self, execution: Any) -> tuple[Any, ...] | None:
        """Those that withdraw this task's last question, which stands until the task finishes."""
        graph = self._config.get("checkpoint_ns", "").rpartition("|")[0]
        return self._writing(graph, (INTERRUPT, []), execution.task_id)

    def _writing(self, graph: str, write: tuple[str, Any], task: str) -> tuple[Any, ...] | None:
        if (checkpoint := self._config.get(CONFIG_KEY_CHECKPOINT_MAP, {}).get(graph)) is None:
            return None
        place = {"thread_id": self._config["thread_id"], "checkpoint_ns": graph}
        return {"configurable": place | {"checkpoint_id": checkpoint}}, [write], task
