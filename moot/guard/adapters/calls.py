"""One tool call under the guard, for the middleware and the ToolNode alike."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, convert_to_messages
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest

from moot.guard.adapters import outputs
from moot.guard.adapters.langgraph_private import Answers
from moot.guard.adapters.messages import last_ai, name_of
from moot.guard.adapters.notes import Note, Place
from moot.guard.adapters.questions import decide, go_to_noted, task_of
from moot.guard.adapters.runs import Run
from moot.guard.adapters.turns import Ending, Paused, Turnstile
from moot.guard.decision import Decision
from moot.guard.ledger import Change, Record
from moot.guard.log import without_secrets
from moot.guard.stores import Unrecorded
from moot.records.trajectory import Review, Step
from moot.rules.actions import act_on_result
from moot.rules.values import data_of
from moot.tools.tool import Args, InvalidCall
from moot.traces.messages import MARK

Handler = Callable[[Any], Awaitable[Any]]

_UNDER_WAY = {"question", "paused"}


async def guarded_call(
    run: Run,
    request: ToolCallRequest,
    handler: Handler,
    key: str = "messages",
    guards: Callable[[str], bool] | None = None,
) -> Any:
    """`guards` is given by a wrapped node, which hears the user whenever it is reached."""
    schemas, call = run.desk.rules.schemas, request.tool_call
    tools = [*request.runtime.tools, *filter(None, [request.tool])]
    if guards is None:  # middleware is not shown all of the agent's tools until one is called
        schemas.check_names((tool.name for tool in tools), raising=not run.desk.rules.shadow)
        schemas.learn(tools)
    messages = _messages_in(request.state, key)
    message, number = _holder(messages, call)
    attempt = getattr(request.runtime.execution_info, "node_attempt", 1)
    step = run.config.get("metadata", {}).get("langgraph_step")
    with run.lasting.lock:
        batch = (name_of(message), step, attempt)
        if batch not in run.lasting.turnstiles:
            run.lasting.turnstiles[batch] = Turnstile(len(message.tool_calls))
            run.look(request.state, messages, hearing=bool(guards), guards=guards)
    place = Place.of(message, number, call)
    guarded = _Call(run, request, handler, key, message, place, run.lasting.turnstiles[batch])
    return await (guarded.watch() if run.desk.rules.shadow else guarded.enforce())


def awaitable(handler: Callable[[Any], Any]) -> Handler:
    async def handle(request: Any) -> Any:
        return handler(request)

    return handle


@dataclass
class _Call:
    run: Run
    request: ToolCallRequest
    handler: Handler
    key: str
    message: AIMessage
    place: Place
    turnstile: Turnstile
    note: Note = field(default_factory=dict)
    """Left by an earlier run of this node: a question, a pause in the tool, or its output."""
    tries: int = 0
    resumed: bool = False
    """Whether any of the message's calls came to the guard before this one."""

    @property
    def _messages(self) -> Sequence[BaseMessage]:
        return _messages_in(self.request.state, self.key)

    @property
    def _facts(self) -> dict[str, Any]:
        """What the messages do not show: earlier tries, and an edit by a person or middleware."""
        given, written = self.request.tool_call, self.message.tool_calls[self.place.number]
        if (given["name"], given["args"]) == (written["name"], written["args"]):
            return {"tries": self.tries}
        step = without_secrets(self.run.desk.rules.schemas.with_secrets(self.place.proposed))
        return {"tries": self.tries, "edit": {"name": step.tool, "args": step.args}}

    async def enforce(self) -> Any:
        desk, number = self.run.desk, self.place.number
        again = self.turnstile.enter(number)
        try:
            earlier = await desk.read(self._recall)
        except Unrecorded as error:
            self.turnstile.pass_over(number)
            return self._refuse(await desk.unrecorded(self._admit()[0], error))
        if "output" in self.note and not again:
            self.turnstile.pass_over(number)
            return outputs.unpacked(self.note["output"], self.run.checkpoints)
        turn = await self.turnstile.join(number, earlier, blocking=desk.blocking)
        ending: Ending = "raised"
        try:
            if paused := await turn.comes():
                ending = paused
                raise await self._waiting_with(paused)
            output, ending = await self._play(), "done"
        except ParentCommand:
            ending = "done"
            raise
        except GraphBubbleUp as signal:
            if not isinstance(ending, Paused):  # a copy has no traceback to keep the run alive
                ending = Paused(task_of(self.run), copy(signal))
            raise
        finally:
            turn.end(ending)
        return output

    async def _waiting_with(self, paused: Paused) -> Exception:
        """A pause that asks nothing, so that the run has one question at a time."""
        if paused.task == task_of(self.run):
            return copy(paused.signal)
        if checkpoints := self.run.checkpoints:
            withdrawal = Answers(self.run.config).withdrawing(self.request.runtime.execution_info)
            if withdrawal:
                await self.run.desk.keep(lambda _: checkpoints.call("put_writes", *withdrawal))
        return GraphInterrupt(())

    async def watch(self) -> Any:
        """Calls run as they would without a guard, and are then reviewed in order."""
        desk, number, earlier = self.run.desk, self.place.number, list[int]()
        step, _ = self._admit()
        if not self.run.is_inside_a_guarded_call:  # which has put them in order already
            with suppress(Unrecorded):
                earlier = await desk.read(self._recall)
        turn = await self.turnstile.join(number, earlier, blocking=desk.blocking)
        outcome, counts = None, True
        try:
            with self.run.running_a_tool():
                output = await self.handler(self.request)
            outputs.disown(output, self.key, self._messages)
            result = outputs.result_in(output, step.id, self.key)
            outcome = outputs.outcome_of(result)
            counts = not (result and result.response_metadata.get(MARK, {}).get("status"))
        except Exception as error:
            outcome = _outcome_of(error)
            raise
        finally:
            try:
                if outcome:
                    await turn.comes()
                    counts = counts and (outcome[1] or step.status != "invalid")
                    await self._settle(
                        await desk.review(step, self.place.message, counts=counts), *outcome
                    )
            finally:
                turn.end("done")
        return output

    def _recall(self, record: Record) -> list[int]:
        """The calls that go before this one: any that the run paused in, and then earlier ones."""
        sendings, self.note = record.sent_from(self.place.message), self.place.noted(record)
        self.tries, self.resumed = sendings[self.place.proposed.id], bool(sendings)
        if len(calls := self.message.tool_calls) == 1 or self.note.keys() & _UNDER_WAY:
            return []
        answered, before = self._answered(), []
        for n, call in enumerate(calls):
            if call["id"] in answered or n == self.place.number:
                continue
            to_come = call["id"] not in sendings or self.turnstile.has_entered(n)
            if (to_come and n < self.place.number) or self._is_under_way(n, record):
                before.append(n)
        return before

    def _is_under_way(self, number: int, record: Record) -> bool:
        call = self.message.tool_calls[number]
        if call["id"] not in record.sent_from(self.place.message):
            return False
        return bool(Place.of(self.message, number, call).noted(record).keys() & _UNDER_WAY)

    def _answered(self) -> set[str]:
        """Before the tools were reached: by a person, by middleware, or as a structured answer."""
        messages = self._messages
        place = next((n for n, each in enumerate(messages) if each is self.message), len(messages))
        return {getattr(each, "tool_call_id", "") for each in messages[place:]}

    async def _play(self) -> Any:
        run, note, answers = self.run, self.note, Answers(self.run.config)
        step, sent = self._admit(note.get("drawn"))
        drawn = {k: data_of(v) for k, v in sent.items() if k not in self.place.proposed.args}
        if "paused" in note:  # the tool goes on from where it paused, and is not sent again
            go_to_noted(run, note)
            decision = Decision(**note["paused"], tool=step.tool, id=step.id).but(args=step.args)
            self.tries -= 1
            await run.desk.keep(self._noting(None))
        else:
            if self.resumed or self.place.number:
                answers.skip_all()
            question = note if "question" in note else {}
            decision = await decide(run, self.place, step, question, kept={"drawn": drawn})
        if not decision.allowed:
            refusal = self._refuse(decision)
            if saving := self._saving(refusal):
                await run.desk.keep(saving)
            return refusal
        position = answers.position
        try:
            with run.running_a_tool():
                call = {**self.request.tool_call, "args": sent}
                output = await self.handler(self.request.override(tool_call=call))  # type: ignore[arg-type]
        except Exception as error:
            if outcome := _outcome_of(error):
                await self._settle(decision, *outcome)
            else:
                review = decision.model_dump(include={*Review.model_fields, "approved", "key"})
                note = {
                    "paused": review,
                    "drawn": drawn,
                    "task": task_of(run),
                    "position": position,
                }
                await run.desk.keep(self._noting(note))
            raise
        outputs.disown(output, self.key, self._messages)
        outcome = outputs.outcome_of(result := outputs.result_in(output, step.id, self.key))
        told: list[Any] = []

        def tell(seen: Decision | None) -> Any:
            """The output with its warnings, or else a message in the place of all of it."""
            if not told and seen is not None and not seen.allowed:
                withheld = decision.but(findings=[], text=seen.text)
                told.append(outputs.refusal(withheld, step.id, self._facts | {"withheld": True}))
            elif not told:
                if result:
                    findings = decision.findings + (seen.findings if seen else [])
                    outputs.mark(result, decision.but(findings=findings), self._facts)
                told.append(output)
            return told[0]

        def save(record: Record, seen: Decision) -> None:
            if saving := self._saving(tell(seen)):
                saving(record)

        return tell(await self._settle(decision, *outcome, save))

    def _admit(self, drawn: Args | None = None) -> tuple[Step, Args]:
        """`drawn` holds the defaults that were drawn for the call that a person was shown."""
        schemas, step, tool = self.run.desk.rules.schemas, self.place.proposed, self.request.tool
        if step.status == "invalid":
            return step, {}
        try:
            given = step.but(args=(drawn or {}) | step.args)
            args, sent = schemas.admit(given, schemas.of(tool) if tool else None, closed=True)
        except InvalidCall as error:
            return schemas.with_secrets(step).but(status="invalid", text=str(error)), {}
        return step.but(args=args), sent

    def _refuse(self, decision: Decision) -> Any:
        self.run.report(decision)
        return outputs.refusal(decision, self.place.proposed.id, self._facts)

    async def _settle(
        self,
        decision: Decision,
        text: str,
        ok: bool,
        then: Callable[[Record, Decision], object] | None = None,
    ) -> Decision | None:
        seen = await self.run.desk.returned(decision, decision.key, text, ok, then)
        step = decision.but(status="ok" if ok else "failed", text=text)
        self.run.report(
            act_on_result(step, seen)
            if seen is not None and (seen.passed or seen.findings)
            else step
        )
        return seen

    def _saving(self, output: Any) -> Change | None:
        """If another of the message's calls pauses or raises, this one must not be sent again."""
        if len(self.message.tool_calls) > 1 and (
            saved := outputs.packed(output, self.run.checkpoints)
        ):
            return self._noting({"output": saved})
        return None

    def _noting(self, note: Note | None) -> Change:
        return lambda record: record.add(self.place.note(note, record))


def _outcome_of(error: Exception) -> tuple[str, bool] | None:
    """Nothing, if the tool has only paused."""
    if isinstance(error, ParentCommand):
        return "", True
    return None if isinstance(error, GraphBubbleUp) else (f"Error: {type(error).__name__}", False)


def _messages_in(state: Any, key: str) -> Sequence[BaseMessage]:
    held = state.get(key, []) if isinstance(state, dict) else getattr(state, key, state)
    return convert_to_messages(held) if isinstance(held, list) else []


def _holder(messages: Sequence[BaseMessage], call: ToolCall) -> tuple[AIMessage, int]:
    """The message that holds the call, and its place there. Some servers give all calls one id."""
    last = last_ai(messages)
    calls = list(enumerate(last.tool_calls))
    places = [n for n, each in calls if each is call] or [n for n, each in calls if each == call]
    places = places or [n for n, each in calls if each["id"] == call["id"]]
    return (
        (last, places[0])
        if places
        else (AIMessage.model_construct(content="", tool_calls=[call]), 0)
    )
