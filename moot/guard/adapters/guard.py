"""The inspector as LangChain middleware, around a ToolNode, or for one call at a time."""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, ModelRequest, hook_config
from langchain.agents.middleware.types import AgentState, PrivateStateAttr, ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolCall
from langchain_core.runnables import Runnable
from langgraph.prebuilt import ToolNode

from moot.concurrency import at_once
from moot.errors import InputError
from moot.guard.adapters import released, replies
from moot.guard.adapters.calls import Handler, awaitable, guarded_call
from moot.guard.adapters.messages import all_known, history_before, name_of, seen
from moot.guard.adapters.runs import Run, Runs, report
from moot.guard.adapters.tool_node import guarded
from moot.guard.conversation import admitted, read_context
from moot.guard.decision import UNREADABLE, Decision, read_call
from moot.guard.desk import Desk
from moot.guard.inspector import Inspector
from moot.guard.ledger import Record
from moot.guard.stores import Unrecorded
from moot.records.trajectory import REPLY, Step
from moot.rules.history import History

Update = dict[str, Any]


class GuardState(AgentState[Any]):
    moot_drafts: NotRequired[Annotated[list[replies.Draft], PrivateStateAttr]]
    moot_past_drafts: NotRequired[Annotated[list[replies.Draft], PrivateStateAttr, operator.add]]
    # These are read from threads in format 1, and never added to.
    moot_ledger: NotRequired[Annotated[list[Update], PrivateStateAttr, operator.add]]
    moot_waiting: NotRequired[Annotated[Update, PrivateStateAttr, lambda _, latest: latest]]
    moot_asked: NotRequired[Annotated[Update | None, PrivateStateAttr]]


class ShadowState(AgentState[Any]):
    moot_shadow: NotRequired[Annotated[list[Update], PrivateStateAttr, operator.add]]


class Guard(AgentMiddleware[Any, Any, Any]):
    """Enforces a constitution in your own agent: as middleware for `create_agent`, around a
    ToolNode with `wrap`, or anywhere with `review`.

    It takes an Inspector's keywords. `record` gets each reviewed step, in place of the log.
    Raises InputError.
    """

    def __init__(
        self,
        constitution: str | Path,
        *,
        judge: str | BaseChatModel | None = None,
        config: str | Path | None = None,
        shadow: bool = False,
        tools: Iterable[Any] | None = None,
        record: Callable[[Step], object] | None = None,
        store: str | Path | None = None,
        audit: str | Path | None = None,
        mask: str | Iterable[str] = (),
        clock: Callable[[], datetime] | None = None,
        reload: bool = False,
        candidate: str | Path | None = None,
    ) -> None:
        if record is not None and (not callable(record) or iscoroutinefunction(record)):
            raise InputError("The guard's `record` must be a plain function that takes a step.")
        keeping: dict[str, Any] = {"store": store, "audit": audit, "mask": mask, "clock": clock}
        keeping |= {"reload": reload, "candidate": candidate}
        inspector = Inspector(
            constitution, judge=judge, config=config, shadow=shadow, tools=tools, **keeping
        )
        self._rules = replace(inspector._rules, logs=record is None)
        self._runs = Runs(self._rules, inspector._ledger, store is not None, record)
        self.state_schema = ShadowState if shadow else GuardState

    def wrap(self, tool_node: ToolNode) -> Runnable[Any, Any]:
        """A node to put in your graph in place of this one."""
        if not isinstance(tool_node, ToolNode):
            raise InputError("The guard wraps a ToolNode. Write guard.wrap(ToolNode(tools)).")
        self._rules.schemas.check_names(tool_node.tools_by_name)
        self._rules.schemas.learn(tool_node.tools_by_name.values())
        return guarded(tool_node, self._runs)

    def review(
        self, call: Any, history: History | Iterable[Any] = (), *, context: Update | None = None
    ) -> Decision:
        """Whether a call may run, after these messages or this History. It changes neither."""
        return at_once(self._review(call, history, context, blocking=True))

    async def areview(
        self, call: Any, history: History | Iterable[Any] = (), *, context: Update | None = None
    ) -> Decision:
        """`review`, to be awaited."""
        return await self._review(call, history, context, blocking=False)

    async def _review(self, call: Any, history: Any, context: Any, *, blocking: bool) -> Decision:
        try:
            step = read_call(call)
        except ValueError:
            raise InputError(UNREADABLE) from None
        context = read_context(context)
        if not isinstance(history, History):
            history = history_before(step, history, self._rules, context)
        desk = Desk(self._rules, self._runs.ledger_for(None, None), blocking, context)
        # With no tools declared, the reply may come in the form of a call, which has an id.
        is_reply = step.tool == REPLY and step.args.keys() == {"message"}
        if is_reply and self._rules.schemas.declared is None:
            step = admitted(desk, step.but(id="")).but(id=step.id)
        else:
            step = admitted(desk, step)
        decision = await desk.review_alone(step, history)
        report(self._runs.record, decision)
        return decision

    # The rest is what create_agent calls.

    @property
    def name(self) -> str:
        return _OneToAnAgent.of(self, "ShadowGuard" if self._rules.shadow else "Guard")

    def before_agent(self, state: Any, runtime: Any) -> Update | None:
        return at_once(self._begin(state, runtime, blocking=True))

    async def abefore_agent(self, state: Any, runtime: Any) -> Update | None:
        return await self._begin(state, runtime, blocking=False)

    @hook_config(can_jump_to=["tools", "end"])
    def before_model(self, state: Any, runtime: Any) -> Update | None:
        """Takes up a thread in format 1 where it stopped."""
        if self._rules.shadow:
            return None
        if (asked := state.get("moot_asked")) and asked["step"]["tool"] == REPLY:
            return {"jump_to": "end"}
        if state.get("moot_waiting"):
            jump = {"jump_to": "tools"} if released.has_calls_put_off(state) else {}
            return {"moot_waiting": {}} | jump
        return None

    async def abefore_model(self, state: Any, runtime: Any) -> Update | None:
        return self.before_model(state, runtime)

    @hook_config(can_jump_to=["tools", "model"])
    def after_agent(self, state: Any, runtime: Any) -> Update | None:
        return at_once(self._end(state, runtime, blocking=True))

    async def aafter_agent(self, state: Any, runtime: Any) -> Update | None:
        return await self._end(state, runtime, blocking=False)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return at_once(self._model(request, awaitable(handler), blocking=True))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return await self._model(request, handler, blocking=False)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        run = self._runs.current(request.runtime, blocking=True)
        return at_once(guarded_call(run, request, awaitable(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        run = self._runs.current(request.runtime, blocking=False)
        return await guarded_call(run, request, handler)

    async def _begin(self, state: Any, runtime: Any, *, blocking: bool) -> Update | None:
        """Only here is the user heard, so nothing that is written during a run passes for them."""
        run = self._runs.current(runtime, blocking=blocking)
        run.lasting.looked = False
        run.lasting.put_off = await _lacks_schemas(run, state["messages"])
        run.look(state, state["messages"], hearing=True)
        if not run.lasting.put_off:
            await run.desk.flush()
        return None if self._rules.shadow else replies.nothing_held(state) | _unasked(state) or None

    async def _end(self, state: Any, runtime: Any, *, blocking: bool) -> Update | None:
        if not self._rules.shadow and released.has_calls_put_off(state):
            return {"moot_waiting": {}, "jump_to": "tools"}
        update = await replies.review_reply(self._runs.current(runtime, blocking=blocking), state)
        return update | ({} if self._rules.shadow else _unasked(state)) or None

    async def _model(self, request: ModelRequest[Any], handler: Handler, *, blocking: bool) -> Any:
        run, shadow = self._runs.current(request.runtime, blocking=blocking), self._rules.shadow
        state: Any = request.state
        self._rules.schemas.learn(request.tools)
        if run.lasting.put_off:
            run.lasting.put_off = False
            await run.desk.flush()
        if not shadow and (state.get("moot_drafts") or state.get("moot_past_drafts")):
            request = request.override(messages=replies.with_drafts(request.messages, state))
        response = await handler(request)
        run.look(state, state["messages"], hearing=False)
        calling = [m for m in response.result if isinstance(m, AIMessage) and m.tool_calls]
        for message in [] if shadow else calling:
            _number(message.tool_calls)

        def watch(record: Record) -> None:
            for message in calling:
                record.add(seen(name_of(message)))

        await run.desk.keep(watch)
        return response


class _OneToAnAgent(str):
    """create_agent refuses two middleware of one name as "duplicate", which hides the cause."""

    guard: int
    __hash__ = str.__hash__

    @classmethod
    def of(cls, guard: Guard, text: str) -> "_OneToAnAgent":
        name = cls(text)
        name.guard = id(guard)
        return name

    def __eq__(self, other: object) -> bool:
        same = str.__eq__(self, other) is True
        if same and isinstance(other, _OneToAnAgent) and other.guard != self.guard:
            raise InputError(
                "An agent takes one guard in force, and one in shadow. To enforce two "
                "constitutions, write a third that `extends` both."
            )
        return same


async def _lacks_schemas(run: Run, messages: Iterable[Any]) -> bool:
    """Whether earlier calls are to be taken in, to tools that the guard has not yet been shown."""
    known = run.desk.rules.schemas.by_name
    calling = [
        message
        for message in messages
        if any(call["name"] not in known for call in getattr(message, "tool_calls", ()))
    ]
    with suppress(Unrecorded):
        return bool(calling) and not await run.desk.read(partial(all_known, calling))
    return True


def _unasked(state: Any) -> Update:
    return {"moot_asked": None} if state.get("moot_asked") else {}


def _number(calls: list[ToolCall]) -> None:
    """Some servers give every call the same id, or none, and LangGraph then runs only one."""
    taken = set()
    for n, call in enumerate(calls):
        if not call["id"] or call["id"] in taken:
            call["id"] = f"{call['id'] or 'call'}_{n}"
        taken.add(call["id"])
