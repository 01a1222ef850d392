"""One job's calls to models: retried within bounds, counted, and journalled."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from moot.errors import RunStopped
from moot.models import faults
from moot.models.faults import BadReply, ModelFailure
from moot.models.gate import Gate
from moot.models.journal import Journal
from moot.models.specs import Model, Toolset
from moot.reading.json import digest, parse_json, plain
from moot.result import Usage

T = TypeVar("T")

NO_TOOLS = Toolset()


@dataclass
class Budget:
    """What a whole run may ask of models. Calls in flight when its tokens run out still finish."""

    limit: int | None = None
    per_minute: float | None = None
    """Calls to each model."""
    spent: int = 0
    _gates: dict[str, Gate] = field(default_factory=dict)

    def gate(self, model: Model) -> Gate:
        if model.name not in self._gates:
            self._gates[model.name] = Gate(self.per_minute)
        return self._gates[model.name]

    def check(self) -> None:
        if self.limit is not None and self.spent >= self.limit:
            raise RunStopped(f"the cap of {self.limit:,} tokens was reached")


@dataclass
class Caller:
    journal: Journal = field(default_factory=dict[str, Any])
    budget: Budget = field(default_factory=Budget)
    cache: Journal | None = None
    repeat: int = 0
    usage: dict[str, Usage] = field(default_factory=dict)
    relay: Callable[[Model, Sequence[BaseMessage], Toolset], Awaitable[AIMessage]] | None = None
    """Makes a call on another machine, which does its own timing and retrying."""
    _asked: Counter[str] = field(default_factory=Counter)

    async def ask(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        read: Callable[[AIMessage], T],
        tools: Toolset = NO_TOOLS,
    ) -> T:
        """What `read` makes of a whole reply. It may raise BadReply. Raises ModelFailure."""
        prompt = [(m.type, m.content, _calls_in(m)) for m in messages]
        question = digest([model.hash, tools.hash, prompt, self.repeat])
        self._asked[question] += 1
        name = f"{question}:{self._asked[question]}"
        if entry := self.journal.get(name):
            self._count(model, Usage(**entry["usage"]))
            return read(AIMessage(**entry["reply"]))
        if self.cache is not None and (reply := self.cache.get(name)):
            return read(AIMessage(**reply))
        value, message, usage = await self._obtain(model, messages, read, tools)
        reply = message.model_dump(include=_KEPT, exclude_defaults=True)
        self.journal[name] = {"reply": reply, "usage": usage.model_dump()}
        if self.cache is not None:
            self.cache[name] = reply
        return value

    async def text(self, model: Model, messages: Sequence[BaseMessage]) -> str:
        return await self.ask(model, messages, lambda reply: str(plain(faults.text_of(reply))))

    async def fill(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        form: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
    ) -> T:
        """Structured output, as a forced call to the tool `form`. `read` may raise ValueError."""

        def read_form(message: AIMessage) -> T:
            try:
                if not (message.tool_calls or message.invalid_tool_calls) and (
                    written := _WRITTEN_FORM.fullmatch(faults.text_of(message).strip())
                ):
                    return read(parse_json(written[1]))
                calls = [call for call in message.tool_calls if call["name"] == form["name"]]
                if len(calls) != 1 or message.invalid_tool_calls:
                    raise ValueError(f"it must be one call to {form['name']}, in valid JSON.")
                return read(plain(calls[0]["args"]))
            except ValueError as error:
                cause = f"its answer was unusable: {error}"
                raise BadReply(cause, f"An earlier answer was unusable: {error}") from None

        tools = Toolset([{"type": "function", "function": form}], form["name"])
        return await self.ask(model, messages, read_form, tools)

    async def _obtain(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        read: Callable[[AIMessage], T],
        tools: Toolset,
    ) -> tuple[T, AIMessage, Usage]:
        usage, prompt, gate = Usage(), list(messages), self.budget.gate(model)
        tries = faults.Tries(model.name)
        while True:
            self.budget.check()
            began = await gate.enter()
            try:
                try:
                    message = await (self.relay or _send)(model, prompt, tools)
                finally:
                    gate.leave()
                gate.widen()
                usage += self._count(model, _usage_of(message))
                faults.check_whole(message)
                return read(message), message, usage
            except (ModelFailure, RunStopped):
                raise
            except Exception as error:  # providers share no base class
                crowded = faults.is_throttled(error) and gate.narrow(began)
                pause = tries.pause_after(error, crowded=crowded)
                if faults.is_throttled(error):
                    gate.hold(pause)
                if isinstance(error, BadReply) and error.correction:
                    prompt = [*prompt, HumanMessage(error.correction)]
            await asyncio.sleep(pause)

    def _count(self, model: Model, usage: Usage) -> Usage:
        usage.list_price = not model.identity.get("base_url")
        self.usage[model.name] = self.usage.get(model.name, Usage()) + usage
        self.budget.spent += usage.tokens
        return usage


# Some compatible servers drop a request's tools, and their model writes the object as its reply.
_WRITTEN_FORM = re.compile(r"(?:```(?:json)?\s*)?(\{.*\})(?:\s*```)?", re.DOTALL)
_KEPT = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}


async def _send(model: Model, prompt: Sequence[BaseMessage], tools: Toolset) -> AIMessage:
    async with asyncio.timeout(model.timeout):
        return await model.using(tools).ainvoke(prompt)


def _calls_in(message: BaseMessage) -> str:
    """Without their ids, which providers draw at random."""
    return repr([(call["name"], call["args"]) for call in getattr(message, "tool_calls", ())])


def _usage_of(message: AIMessage) -> Usage:
    if not (counted := message.usage_metadata):
        return Usage(calls=1)
    return Usage(
        calls=1,
        input_tokens=counted["input_tokens"],
        output_tokens=counted["output_tokens"],
        cached_tokens=counted.get("input_token_details", {}).get("cache_read") or 0,
    )
