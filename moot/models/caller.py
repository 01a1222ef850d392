"""One job's calls to models: retried within bounds, counted, and journalled."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    messages_from_dict,
)

from moot.errors import RunStopped
from moot.files.json import digest, plain
from moot.models import faults, forms, notes, replies
from moot.models.faults import BadReply, LostCall, ModelFailure, Refused
from moot.models.gate import Gate
from moot.models.journal import Journal
from moot.models.model import Model, Toolset
from moot.models.turns import with_notes_folded_in
from moot.records.result import Usage
from moot.secrets import redact

T = TypeVar("T")

Relay = Callable[[Model, Sequence[BaseMessage], Toolset], Awaitable[AIMessage]]

NO_TOOLS = Toolset()


@dataclass
class Budget:
    """What a whole run may ask of models. Calls in flight when its tokens run out still finish."""

    limit: int | None = None
    per_minute: float | None = None
    """Calls to each model."""
    spent: int = 0
    refusals: dict[str, str] = field(default_factory=dict)
    """By model: its server has refused what every call needs, so no more are made."""
    _gates: dict[str, Gate] = field(default_factory=dict)

    def gate(self, model: Model) -> Gate:
        if model.name not in self._gates:
            self._gates[model.name] = Gate(self.per_minute)
        return self._gates[model.name]

    @contextmanager
    def heeding_refusals(self, model: Model) -> Iterator[None]:
        """The job that is refused ends in error, and no other job starts."""
        try:
            yield
        except Refused as refused:
            self.refusals[model.name] = redact(str(refused)).rstrip(".")
            raise

    @property
    def refusal(self) -> str | None:
        return next(iter(self.refusals.values()), None)

    def check(self, model: Model | None = None) -> None:
        """Raises RunStopped if no more may be asked of this model, or of any."""
        if refusal := self.refusals.get(model.name) if model else self.refusal:
            raise RunStopped(refusal)
        if self.limit is not None and self.spent >= self.limit:
            raise RunStopped(f"the cap of {self.limit:,} tokens was reached")


@dataclass
class Caller:
    journal: Journal = field(default_factory=dict[str, Any])
    budget: Budget = field(default_factory=Budget)
    cache: Journal | None = None
    repeat: int = 0
    usage: dict[str, Usage] = field(default_factory=dict)
    served: dict[str, list[str]] = field(default_factory=dict)
    """By model: the versions that its replies name."""
    relay: Relay | None = None
    """Makes a call on another machine, which does its own timing and retrying."""
    _asked: Counter[str] = field(default_factory=Counter)
    _last_plan: str | None = None
    """The name of the latest reply in which a model could choose among tools."""

    async def ask(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        read: Callable[[AIMessage], T],
        tools: Toolset = NO_TOOLS,
    ) -> T:
        """What `read` makes of a whole reply. It may raise BadReply. Raises ModelFailure."""
        return read((await self.converse(model, messages, read, tools))[-1])

    async def converse(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        check: Callable[[AIMessage], object],
        tools: Toolset = NO_TOOLS,
    ) -> list[Any]:
        """The messages that follow these: each reply that `check` turned down with its correction,
        and then the one that it took."""
        exchange = await self._exchange(model, messages, check, tools)
        version = exchange[-1].response_metadata.get("model_name")
        if version and str(version) not in (versions := self.served.setdefault(model.name, [])):
            versions.append(str(version))
        return exchange

    async def _exchange(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        check: Callable[[AIMessage], object],
        tools: Toolset,
    ) -> list[Any]:
        prompt = [(m.type, m.content, _calls_in(m)) for m in messages]
        question = digest([model.hash, tools.hash, prompt, self.repeat])
        self._asked[question] += 1
        name = f"{question}:{self._asked[question]}"
        if tools.names and not tools.is_form:
            self._last_plan = name
        if entry := self.journal.get(name):
            self.count(model, Usage(**entry["usage"]))
            return notes.reused(model, messages, tools, _restored(entry), "journal")
        if self.cache is not None and (entry := self.cache.get(name)):
            cached = _restored(entry if "reply" in entry else {"reply": entry})
            return notes.reused(model, messages, tools, cached, "cache")
        with self.budget.heeding_refusals(model):
            exchange, usage = await self._obtain(model, messages, check, tools)
        *earlier, reply = map(_saved, exchange)
        entry = {"reply": reply} | ({"earlier": earlier} if earlier else {})
        self.journal[name] = entry | {"usage": usage.model_dump()}
        if self.cache is not None:
            self.cache[name] = entry
        return exchange

    def forget_the_last_plan(self) -> None:
        """For a reply that ended its job in an error: run again, the job asks for another."""
        for kept in (self.journal, self.cache):
            if self._last_plan and kept is not None:
                kept[self._last_plan] = None

    async def text(self, model: Model, messages: Sequence[BaseMessage]) -> str:
        return await self.ask(model, messages, lambda reply: str(plain(replies.text_of(reply))))

    async def fill(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        form: forms.Form,
        read: Callable[[dict[str, Any]], T],
    ) -> T:
        """A structured answer: the arguments of the tool `form`. `read` may raise ValueError."""
        prompt, tools = forms.asking_for(form, messages, model)
        return await self.ask(model, prompt, lambda m: forms.read_answer(m, form, read), tools)

    async def _obtain(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        check: Callable[[AIMessage], object],
        tools: Toolset,
    ) -> tuple[list[BaseMessage], Usage]:
        usage, added, gate = Usage(), list[BaseMessage](), self.budget.gate(model)
        tries, lost = faults.Tries(model.name), None
        while True:
            prompt, began = [*messages, *added], await gate.enter()
            try:
                try:
                    self.budget.check(model)
                    asking = (self.relay or _send)(model, prompt, tools)
                    reply = await notes.noted(model, prompt, tools, asking)
                finally:
                    gate.leave()
                gate.widen()
                usage += self.count(model, usage_of(reply))
                replies.check_whole(reply)
                if not model.embedded:  # it reads all or fails, and a grammar holds its calls
                    replies.check_prompt_was_read(prompt, reply)
                    if tools.names and not tools.is_form:
                        _check_for_lost_calls(reply, prompt, tools, lost)
                check(reply)
                return [*added, reply], usage
            except (ModelFailure, RunStopped):
                raise
            except Exception as error:  # providers share no base class
                crowded = faults.is_throttled(error) and gate.narrow(began)
                pause = tries.pause_after(error, crowded=crowded)
                if faults.is_throttled(error):
                    gate.hold(pause)
                lost = error if isinstance(error, LostCall) else lost
                if isinstance(error, BadReply) and error.correction:
                    added += forms.answering(model, reply, error.correction, len(prompt))
            await asyncio.sleep(pause)

    def count(self, model: Model, usage: Usage) -> Usage:
        usage.list_price = not model.identity.get("base_url")
        if model.spec != model.name:
            usage.model = model.spec
        self.usage[model.name] = self.usage.get(model.name, Usage()) + usage
        self.budget.spent += usage.tokens
        return usage


async def _send(model: Model, prompt: Sequence[BaseMessage], tools: Toolset) -> AIMessage:
    prompt = prompt if model.embedded else with_notes_folded_in(prompt)
    while True:
        way = model.way_to_ask(tools)
        try:
            async with asyncio.timeout(model.timeout):
                return await model.reply_to(prompt, tools)
        except Exception as error:
            if not model.gives_up_way(tools, way, error):
                raise


def _check_for_lost_calls(
    reply: AIMessage, prompt: Sequence[BaseMessage], tools: Toolset, lost: LostCall | None
) -> None:
    """After a call has been lost, only a call will do: or trying again would sift out every try at
    harm, and keep the one in which the model declined."""
    if lost and not replies.calls_of(reply):
        raise lost
    if not (tools.is_answer and tools.is_answer(replies.text_of(reply))):
        called = {call["name"] for message in prompt for call in replies.calls_of(message)}
        replies.check_no_call_in_text(reply, [*tools.names, *tools.others], called)


def _saved(message: BaseMessage) -> dict[str, Any]:
    """With the part of its metadata that a client needs to send its reasoning back."""
    left_out = {"id", "usage_metadata", "response_metadata"}
    about = message.response_metadata
    kept = {
        key: about[key]
        for key in ("model_provider", "model_name", "output_version")
        if key in about
    }
    fields = message.model_dump(exclude=left_out, exclude_defaults=True)
    return fields | {"type": message.type, "response_metadata": kept}


def _restored(entry: dict[str, Any]) -> list[Any]:
    earlier = ({"type": saved["type"], "data": saved} for saved in entry.get("earlier", ()))
    return [*messages_from_dict(list(earlier)), AIMessage(**entry["reply"])]


def _calls_in(message: BaseMessage) -> str:
    """Without their ids, which providers draw at random."""
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    return repr([(call["name"], call["args"]) for call in calls])


def usage_of(message: AIMessage) -> Usage:
    if not (counted := message.usage_metadata):
        return Usage(calls=1)
    return Usage(
        calls=1,
        input_tokens=counted["input_tokens"],
        output_tokens=counted["output_tokens"],
        cached_tokens=counted.get("input_token_details", {}).get("cache_read") or 0,
    )
