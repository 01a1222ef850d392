"""One `tools/call`: its review, any question, the sending, and the review of its result."""

import logging
from collections.abc import Awaitable
from typing import Any, TypeVar
from uuid import uuid4

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.shared.dispatcher import DispatchContext
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

from moot.errors import InputError
from moot.guard.decision import Decision
from moot.guard.stores import Unrecorded
from moot.proxy import questions
from moot.proxy.fit import Fit
from moot.proxy.listing import Listing
from moot.proxy.messages import (
    Json,
    envelope_of,
    object_at,
    read_result,
    text_beside,
    tool_error,
    with_text,
    without_tasks,
)
from moot.proxy.notices import Notices
from moot.proxy.options import ProxyOptions
from moot.proxy.questions import Paused, PausedCalls
from moot.proxy.talk import Talk
from moot.proxy.upstream import Unanswered, Upstream
from moot.proxy.wrapper import unwrapped
from moot.records.wording import WARNING
from moot.rules.actions import warnings
from moot.tools.tool import for_sending
from moot.tools.web import UNKNOWN

log = logging.getLogger("moot")

T = TypeVar("T")
Client = DispatchContext[Any]

_APPROVAL = "approval"
_NOT_RUN = "The call did not run."
_CANNOT_ASK = "This MCP client cannot put a question to its user, so the answer was no."
_UNRECORDED = "The call ran, but its result could not be reviewed, so it is withheld."
_STALE = (
    f"{_NOT_RUN} The answer that came with it is not for this call, has been used, or has expired. "
    "Make the call again to ask afresh."
)
_MISFIT = (
    f"{_NOT_RUN} The rules no longer fit the server's tools, so no call can be checked. "
    "Tell the user that the proxy's log says what to correct."
)


class Calls:
    def __init__(
        self,
        talk: Talk,
        upstream: Upstream,
        fit: Fit,
        listing: Listing,
        notices: Notices,
        options: ProxyOptions,
        tasks: TaskGroup,
    ) -> None:
        self.capabilities: Json = {}
        """The client's, if it gave them in a handshake."""
        self._talk, self._upstream, self._fit, self._listing = talk, upstream, fit, listing
        self._notices, self._options = notices, options
        self._paused = PausedCalls(tasks, options.ask_timeout, self._give_up)

    async def call(self, client: Client, params: Json) -> Json:
        name, args = params.get("name"), params.get("arguments")
        if not (isinstance(name, str) and isinstance(args, dict | None)):
            message = f"{_NOT_RUN} It needs a tool's `name`, and an object as its `arguments`."
            raise MCPError(types.INVALID_PARAMS, message)
        if params.get("requestState") is not None:
            return await self._resume(client, params)
        if refusal := await self._unready(params):
            return tool_error(refusal, params)
        call = {"name": name, "args": args or {}, "id": uuid4().hex}
        return await self._act_on(await self._talk.areview(call), client, params)

    async def _unready(self, params: Json) -> str | None:
        """Why no call can be sent now. It is asked before a call counts."""
        if params["name"] not in self._fit.definitions:
            self._listing.doubt()
        try:
            await self._listing.update(envelope_of(params))
        except Unanswered as error:
            return f"{_NOT_RUN} {error}"
        if self._misfits():
            await self._fit.take_up_edits()
        return _MISFIT if self._misfits() and not self._fit.refused else None

    def _misfits(self) -> bool:
        return bool(self._fit.report()) and self._options.enforcing

    async def _resume(self, client: Client, params: Json) -> Json:
        if (paused := self._paused.take(params["requestState"])) is None:
            return tool_error(_STALE, params)
        if paused.call != questions.call_in(params):
            await self._give_up(paused)
            return tool_error(_STALE, params)
        if paused.decision.allowed:
            given = {
                "requestState": paused.server_state,
                "inputResponses": params.get("inputResponses"),
            }
            answers = {key: value for key, value in given.items() if value is not None}
            return await self._send(paused.decision, client, params, answers)
        answer = object_at(object_at(params, "inputResponses"), _APPROVAL)
        return await self._answered(paused.decision, questions.approves(answer), client, params)

    async def _act_on(self, decision: Decision, client: Client, params: Json) -> Json:
        if decision.allowed:
            return await self._send(decision, client, params, {})
        if not decision.waits:
            return tool_error(decision.text, params)
        envelope = envelope_of(params)
        declared = object_at(envelope, types.CLIENT_CAPABILITIES_META_KEY)
        if not questions.can_ask(declared if envelope else self.capabilities):
            return tool_error(f"{(await self._refuse(decision)).text} {_CANNOT_ASK}", params)
        question = questions.elicitation(decision)
        if envelope:
            request = {"method": "elicitation/create", "params": {"mode": "form"} | question}
            return {
                "resultType": "input_required",
                "inputRequests": {_APPROVAL: request},
                "requestState": self._paused.add(Paused(decision, questions.call_in(params))),
            }
        try:
            limit = self._options.ask_timeout
            answer = await client.send_raw_request(
                "elicitation/create", question, {"timeout": limit}
            )
        except MCPError:
            refused = await self._refuse(decision)
            return tool_error(f"{refused.text} No answer came, which counts as a no.", params)
        except BaseException:
            await self._refuse(decision)
            raise
        return await self._answered(decision, questions.approves(answer), client, params)

    async def _answered(self, asked: Decision, yes: bool, client: Client, params: Json) -> Json:
        if yes and (refusal := await self._unready(params)):
            await self._refuse(asked)
            return tool_error(refusal, params)
        decision = await self._talk.aanswer(asked, yes, self._options.approver)
        if decision.waits and decision.key == asked.key:
            why = "The person who answered may not approve this call."
            return tool_error(f"{(await self._refuse(asked)).text} {why}", params)
        return await self._act_on(decision, client, params)

    async def _send(self, decision: Decision, client: Client, params: Json, answers: Json) -> Json:
        if self._misfits():  # the review itself may have taken up edited rules
            await self._record(decision, _MISFIT, ok=False)
            return tool_error(_MISFIT, params)
        request = _request(decision, params, self._options.enforcing) | answers
        schema = self._fit.definitions.get(params["name"], {}).get("inputSchema")
        headers = mcp_param_headers(x_mcp_header_map(schema), request["arguments"])
        hold = self._options.enforcing and self._fit.reviews_result_of(decision.tool)
        with self._notices.during(params, hold=hold) as running:
            try:
                result = await self._upstream.request("tools/call", request, headers=headers)
            except Unanswered as error:
                return await self._lost(decision, str(error), params)
            except MCPError as error:
                await self._record(decision, error.error.message, ok=False)
                raise
            except BaseException:
                await self._record(decision, f"The call was cancelled. {UNKNOWN}", ok=False)
                raise
            if result.get("resultType") == "input_required" and envelope_of(params):
                paused = Paused(decision, questions.call_in(params), result.get("requestState"))
                return result | {"requestState": self._paused.add(paused)}
            try:
                value, ok = read_result(result)
            except ValueError:
                why = f"The MCP server {self._upstream.name} sent a result that is not MCP."
                return await self._lost(decision, why, params)
            value = unwrapped(value, self._fit.definitions.get(params["name"], {}))
            try:
                if ok and (
                    beside := await _even_if_cancelled(self._forbidden_text(decision, result))
                ):
                    value = beside
            except Unrecorded:
                if self._options.enforcing:
                    await self._record(decision, _UNRECORDED, ok=False)
                    return tool_error(_UNRECORDED, params)
            if not (seen := await self._record(decision, value, ok=ok)).allowed:
                return tool_error(seen.text, params)
            for notice in running.release():
                await client.notify(notice.method, notice.params)
        warned = " ".join(filter(None, [warnings(decision), warnings(seen)]))
        if warned and self._options.enforcing:
            return with_text(result, WARNING.lstrip() + warned)
        return result

    async def _forbidden_text(self, sent: Decision, result: Json) -> str:
        """The text beside a result's structured content, if a regulation withholds it. That may
        be one which was added while the call ran. Raises Unrecorded."""
        await self._fit.take_up_edits()
        text = text_beside(result) if self._fit.reviews_result_of(sent.tool) else ""
        return text if text and await self._talk.would_withhold(sent, text) else ""

    async def _lost(self, decision: Decision, why: str, params: Json) -> Json:
        await self._record(decision, text := f"{why} {UNKNOWN}", ok=False)
        return tool_error(text, params)

    async def _give_up(self, paused: Paused) -> None:
        if paused.decision.allowed:
            await self._record(paused.decision, "The server's question got no answer.", ok=False)
        else:
            await self._refuse(paused.decision)

    async def _refuse(self, asked: Decision) -> Decision:
        return await _even_if_cancelled(self._talk.aanswer(asked, False))

    async def _record(self, decision: Decision, result: Any, *, ok: bool) -> Decision:
        try:
            return await _even_if_cancelled(self._talk.arecord(decision, result, ok))
        except InputError as error:  # as when its conversation has expired meanwhile
            log.error("The result of %s was not recorded. %s", decision.tool, error)
            if not self._options.enforcing:
                return decision
            return decision.but(status="stopped", text=_UNRECORDED)


async def _even_if_cancelled(work: Awaitable[T]) -> T:
    with anyio.CancelScope(shield=True):
        return await work
    raise AssertionError("nothing cancels that scope")


def _request(decision: Decision, params: Json, enforcing: bool) -> Json:
    """Built afresh, so that it holds no field that a server might read in place of those that
    were reviewed. Where nothing is stopped, the arguments are the client's own."""
    args = for_sending(decision.args) if enforcing else params.get("arguments") or {}
    meta = dict(object_at(params, "_meta"))
    if declared := object_at(meta, types.CLIENT_CAPABILITIES_META_KEY):
        meta[types.CLIENT_CAPABILITIES_META_KEY] = without_tasks(declared)
    return {"name": params["name"], "arguments": args, "_meta": meta}
