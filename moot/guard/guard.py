"""The public face of the guard."""

from collections.abc import Callable, Iterable
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, hook_config
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langgraph.prebuilt import ToolNode

from moot.concurrency import at_once
from moot.errors import InputError
from moot.formats.catalog import open_constitution
from moot.guard import decision, wording
from moot.guard.checkpoints import Runs
from moot.guard.decision import Decision
from moot.guard.hooks import Enforcing, GuardState, Handler, Update
from moot.guard.reviewer import Reviewer
from moot.guard.schemas import read_schemas
from moot.guard.shadow import Shadowing, ShadowState
from moot.guard.tool_node import guarded
from moot.models.specs import resolve
from moot.records.trajectory import Step
from moot.rules.history import History


class Guard(AgentMiddleware[Any, Any, Any]):
    """Enforces a constitution in your own agent: as middleware for `create_agent`, around a
    ToolNode with `wrap`, or anywhere with `review`.

    `judge` reviews the prose regulations. With `shadow`, nothing is stopped. `tools` gives the
    agent's tools in advance. `record` gets each reviewed step, in place of the log.
    Raises InputError.
    """

    def __init__(
        self,
        constitution: str | Path,
        *,
        judge: str | BaseChatModel | None = None,
        shadow: bool = False,
        tools: Iterable[Any] | None = None,
        record: Callable[[Step], object] | None = None,
    ) -> None:
        if record is not None and (not callable(record) or iscoroutinefunction(record)):
            raise InputError("The guard's `record` must be a plain function that takes a step.")
        rules, model = open_constitution(constitution), None if judge is None else resolve(judge)
        schemas = None if tools is None else read_schemas(tools)
        self._reviewer = Reviewer(rules, model, schemas, record or wording.log_step, shadow=shadow)
        self._hooks = Shadowing(self._reviewer) if shadow else Enforcing(self._reviewer)
        self._runs = Runs()
        self.state_schema = ShadowState if shadow else GuardState
        if model:
            model.prepare()
        elif prose := ", ".join(r.id for r in rules.regulations if not r.require):
            wording.log.warning("With no judge, these regulations go unchecked: %s.", prose)

    def wrap(self, tool_node: ToolNode) -> Runnable[Any, Any]:
        """A node to put in your graph in place of this one."""
        if not isinstance(tool_node, ToolNode):
            raise InputError("The guard wraps a ToolNode. Write guard.wrap(ToolNode(tools)).")
        self._reviewer.check_names(tool_node.tools_by_name)
        self._reviewer.learn(tool_node.tools_by_name.values())
        return guarded(tool_node, self._reviewer, self._runs)

    def review(self, call: Any, history: History | Iterable[Any] = ()) -> Decision:
        """Whether a call may run, after these messages or this History. It changes neither."""
        return at_once(self._review(call, history, blocking=True))

    async def areview(self, call: Any, history: History | Iterable[Any] = ()) -> Decision:
        """`review`, to be awaited."""
        return await self._review(call, history, blocking=False)

    async def _review(self, call: Any, history: Any, *, blocking: bool) -> Decision:
        reviewer, proposed = self._reviewer, decision.read_call(call)
        if not isinstance(history, History):
            history = reviewer.extend(History(), decision.read_history(history))
        schema, closed = reviewer.schemas.get(proposed.tool), reviewer.declared is not None
        step, _ = reviewer.admit(proposed, schema, closed=closed)
        step = await reviewer.review(step, history, blocking=blocking)
        reviewer.record(step)
        return cast(Decision, step.but(status="proposed", text="") if reviewer.shadow else step)

    # The rest is what create_agent calls.

    @property
    def name(self) -> str:
        return "ShadowGuard" if self._reviewer.shadow else "Guard"

    def before_agent(self, state: Any, runtime: Any) -> Update:
        return self._hooks.begin(state)

    async def abefore_agent(self, state: Any, runtime: Any) -> Update:
        return self._hooks.begin(state)

    @hook_config(can_jump_to=["tools", "end"])
    def before_model(self, state: Any, runtime: Any) -> Update | None:
        return at_once(self._hooks.between(state, blocking=True))

    async def abefore_model(self, state: Any, runtime: Any) -> Update | None:
        return await self._hooks.between(state, blocking=False)

    @hook_config(can_jump_to=["tools", "model"])
    def after_agent(self, state: Any, runtime: Any) -> Update | None:
        return at_once(self._hooks.end(state, blocking=True))

    async def aafter_agent(self, state: Any, runtime: Any) -> Update | None:
        return await self._hooks.end(state, blocking=False)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return at_once(self._hooks.model(request, _awaitable(handler)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return await self._hooks.model(request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        return at_once(self._hooks.call(request, _awaitable(handler), blocking=True))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        return await self._hooks.call(request, handler, blocking=False)


def _awaitable(handler: Callable[[Any], Any]) -> Handler:
    async def handle(request: Any) -> Any:
        return handler(request)

    return handle
