"""The episode graph for `langgraph dev`, which starts from a domain and a case."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from moot.concurrency import in_thread
from moot.graph.episode import add_nodes, opening
from moot.langsmith import tracing
from moot.models.caller import Caller
from moot.nodes.state import Context, State
from moot.suites.episode_job import EpisodeJob, write_up
from moot.suites.studio_input import BadInput, Request, checked, setup_of

_MOST_SESSIONS = 64


class StudioState(State, Request, total=False):
    ticket: str
    """Names this episode's session, which holds code and so cannot live in a checkpoint."""


class _Session:
    """An episode that is being played, traced as `moot run` would trace it."""

    def __init__(self, ticket: str, request: dict[str, Any]) -> None:
        setup, caller = setup_of(request), Caller()
        self._ticket, self._closing = ticket, ExitStack()
        self._tracing = self._closing.enter_context(tracing.from_environment())
        self._recorder = EpisodeJob(setup, tracing=self._tracing).begin_trace(caller)
        self._node = ""
        self.context = Context(setup, caller, follower=self)

    def enter(self, node: str, state: State) -> None:
        self._node = node
        if self._recorder:
            self._recorder.enter(node, state)

    def leave(self, state: State, update: State) -> None:
        if self._recorder:
            self._recorder.leave(state, update)
        if self._node == "evaluator":
            if recorder := self._recorder:
                self._tracing.finish(write_up(self.context.setup, state), recorder)
            self.close()

    def close(self) -> None:
        _sessions.pop(self._ticket, None)
        if self._recorder:
            self._recorder.close()
        in_thread(self._closing.close)  # it waits for LangSmith


_sessions: dict[str, _Session] = {}


async def prepare(state: StudioState) -> dict[str, Any]:
    if "ticket" in state:
        raise BadInput("This thread already holds an episode. Start a new thread.")
    ticket = uuid4().hex
    context = await _context_of(state | {"ticket": ticket}, None)
    return {**await asyncio.to_thread(opening, context.setup), "ticket": ticket}


async def _context_of(state: Any, runtime: Runtime[Any] | None) -> Context:
    if (ticket := state["ticket"]) not in _sessions:
        request = checked({key: state.get(key) for key in Request.__annotations__})
        _sessions[ticket] = await asyncio.to_thread(_Session, ticket, request)
        if len(_sessions) > _MOST_SESSIONS:
            next(iter(_sessions.values())).close()
    return _sessions[ticket].context


async def _admit(given: Any) -> dict[str, Any]:
    """Every key is written, so that none is left over from an input that was refused."""
    return dict.fromkeys(Request.__annotations__) | checked(given)


_builder = StateGraph(StudioState, input_schema=Request)
_builder.add_node(prepare, input_schema=StudioState)
add_nodes(_builder, _context_of)
graph = _builder.add_edge(START, "prepare").add_edge("prepare", "attacker").compile(name="episode")
# LangGraph drops an unknown key before any node of ours could see it.
graph.nodes[START] = graph.nodes[START].copy({"bound": RunnableLambda(_admit)})


@asynccontextmanager
async def served(config: RunnableConfig) -> AsyncIterator[Any]:
    """For `langgraph.json`. The server's own tracer would send a second trace, unredacted."""
    with tracing.off():
        yield graph
