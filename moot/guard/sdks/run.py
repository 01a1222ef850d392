"""One run of an agent in its conversation: what the adapters of both SDKs do alike.

An SDK starts a call again after a pause, perhaps in another process. So the conversation's record
holds a note on each call that paused, and on each message that has been heard.
"""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, NamedTuple

from moot.errors import InputError
from moot.guard.conversation import Conversation, admitted
from moot.guard.decision import Decision
from moot.guard.desk import Desk
from moot.guard.inspector import Inspector
from moot.guard.ledger import Record
from moot.guard.log import log
from moot.guard.stores import Unrecorded
from moot.records.events import Heard, Noted, Proposed
from moot.records.trajectory import Step
from moot.rules.clauses.confirm import holds_a_yes
from moot.rules.history import users_words
from moot.rules.review import may_approve, review

_OUTLIVED = (
    "This agent was started by a guarded tool that has ended, so the guard cannot tell whose "
    "conversation it is in. Await it inside the tool. For a conversation of its own, start it with "
    "`asyncio.create_task(..., context=contextvars.Context())`."
)


@dataclass
class _Calling:
    """A task that a tool starts inherits this, and may outlive the tool."""

    run: "Run"
    has_ended: bool = False


_caller: ContextVar[_Calling | None] = ContextVar("moot_caller", default=None)


class Message(NamedTuple):
    """In the user's role. It is heard unless one with any of its `names` has been."""

    text: str
    names: list[str]
    is_new: bool = False
    """It is heard whatever its names."""
    may_be_a_summary: bool = False
    """It opens a history and is not the last message, so it is heard only in a first turn."""


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def caller() -> "Run | None":
    """The run whose tool is running this code."""
    if (calling := _caller.get()) and calling.has_ended:
        calling.run.refuse(InputError(_OUTLIVED))
    return calling.run if calling else None


@dataclass(frozen=True)
class Run:
    inspector: Inspector
    talk: Conversation
    is_subagent: bool = False

    @property
    def desk(self) -> Desk:
        return self.talk._async

    async def joined_by(self, inspector: Inspector) -> "Run":
        """A subagent's run: in this conversation, under the subagent's own constitution."""
        if inspector is self.inspector:
            return replace(self, is_subagent=True)
        rules = inspector._rules
        if rules.shadow != self.desk.rules.shadow:  # the two are counted apart
            talk = await inspector.aconversation(self.talk.id, self.desk.context)
        else:
            ledger = replace(self.desk.ledger, constitution=rules.constitution.hash)
            talk = Conversation(replace(self.desk, rules=rules, ledger=ledger))
        return Run(inspector, talk, is_subagent=True)

    async def begin(
        self, messages: Iterable[Message], has_a_past: Callable[[], Awaitable[bool]]
    ) -> None:
        """Hears the user. Raises InputError if the chat has earlier turns that were not counted."""
        if self.is_subagent:
            return
        with suppress(Unrecorded):  # each review will fail too, and say why
            if await self.desk.read(_is_blank) and await has_a_past():
                self.refuse(
                    InputError(
                        f"This chat has earlier turns, but the guard has no record of conversation "
                        f"{self.talk.id!r}, so its limits would start again from nothing. Use the "
                        "same name in every turn, and a `store` if the chat outlives the process."
                    )
                )
        said = [message._replace(text=users_words(message.text)) for message in messages]

        def hear(record: Record) -> None:
            is_first_turn = _is_blank(record)
            for message in said:
                names = [f"heard/{name}" for name in message.names]
                is_known = not message.is_new and any(name in record.notes for name in names)
                if is_known and message is said[-1] and _takes_back(message.text, record):
                    is_known = False
                if is_known or (message.may_be_a_summary and not is_first_turn):
                    continue
                record.add(Heard(message.text))
                for name in names:
                    record.add(Noted(name, True))

        await self.desk.keep(hear)

    def refuse(self, error: InputError) -> None:
        """A guard in shadow stops nothing, so it only logs the error."""
        if not self.desk.rules.shadow:
            raise error
        log.error("%s", error)

    def check_names(self, tools: Iterable[str]) -> None:
        """A subagent is not expected to have all of the tools that the constitution names."""
        if not self.is_subagent:
            self.desk.rules.schemas.check_names(tools, raising=not self.desk.rules.shadow)

    async def decide(
        self, step: Step, *, approved: bool = False, by: str | None = None, can_ask: bool = True
    ) -> Decision:
        """Reviews a call, or gives a person's yes to the question that was asked about it. Unless
        the SDK `can_ask` now, a new question is one that no later approval answers."""
        step = admitted(await self.desk.up_to_date(), step)
        try:
            note = await self.desk.read(
                lambda r: r.notes.get(_asked(step.id)) if approved else None
            )
            if note and note["call"] == _digest_of(step):
                decision = await self.desk.answer(step, note["key"], True, by)
            else:
                if note:  # the arguments have changed, so the call that was shown will not be sent
                    await self.decline(step.id, by)
                decision = await self.desk.review(step)
            if decision.waits and can_ask:
                await self.desk.read(lambda r: r.add(_note(_asked(step.id), step, decision)))
        except Unrecorded as error:
            return await self.desk.unrecorded(step, error)
        return decision

    async def decline(self, call_id: str, by: str | None) -> None:
        """Records a no, if a question about this call waits."""
        with suppress(Unrecorded):
            if asked := await self.desk.read(lambda record: _question(record, call_id)):
                await self.desk.answer(asked.step, asked.key, False, by)

    async def would_ask(self, step: Step) -> bool:
        """Whether the checks would ask about this call now. Nothing is recorded or counted."""

        def asks(desk: Desk, record: Record) -> bool:
            valid = admitted(desk, step)
            if valid.status == "invalid" or _paused_note(record, valid):
                return False
            return review(desk.rules.constitution, valid.call, record.history).verdict == "ask"

        with suppress(Unrecorded):
            return await self.desk.preview(asks)
        return False

    async def open_questions(self, by: str | None) -> dict[str, bool]:
        """For the id of each call whose question waits: whether this person may approve it."""

        def look(desk: Desk, record: Record) -> dict[str, bool]:
            rules, history = desk.rules.constitution, record.history
            steps = (waiting.step for waiting in history.waiting.values())
            return {s.id: may_approve(rules, s.call, history, s, by) for s in steps}

        with suppress(Unrecorded):
            return await self.desk.preview(look)
        return {}

    async def pause(self, step: Step, sent: Decision) -> None:
        """The tool has stopped for a question of its own, and will be started again."""
        note = _note(_paused(step.id), admitted(self.desk, step), sent)
        note.value["findings"] = [finding.model_dump() for finding in sent.findings]
        await self.desk.keep(lambda record: record.add(note))

    async def resume(self, step: Step) -> Decision | None:
        """The sending that paused, if this is one. It can be taken up once."""
        step = admitted(self.desk, step)

        def claim(record: Record) -> Decision | None:
            if not (note := _paused_note(record, step)):
                return None
            record.add(Noted(_paused(step.id), None))
            sent = Decision(tool=step.tool, id=step.id, key=note["key"], findings=note["findings"])
            return sent.but(args=step.args)

        with suppress(Unrecorded):
            return await self.desk.read(claim)
        return None

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Around a tool, so that an agent that it runs joins this conversation."""
        token = _caller.set(calling := _Calling(self))
        try:
            yield
        finally:
            calling.has_ended = True
            _caller.reset(token)

    async def failed(self, sent: Decision, error: BaseException) -> None:
        await self.talk.arecord(sent, str(error) or type(error).__name__, ok=False)


def _is_blank(record: Record) -> bool:
    return not (record.history.user_messages or record.ids)


def _takes_back(text: str, record: Record) -> bool:
    """Whether a message that is sent again follows a yes, as when the user undoes an edit."""
    last = record.history.user_messages[-1:]
    return any(holds_a_yes(str(words)) for words in last) and not holds_a_yes(text)


def _asked(call_id: str) -> str:
    return f"asked/{call_id}"


def _paused(call_id: str) -> str:
    return f"paused/{call_id}"


def _digest_of(step: Step) -> str:
    return digest([step.tool, step.args])


def _note(name: str, step: Step, decision: Decision) -> Noted:
    return Noted(name, {"key": decision.key, "call": _digest_of(step)})


def _question(record: Record, call_id: str) -> Proposed | None:
    note = record.notes.get(_asked(call_id))
    return record.history.waiting.get(note["key"]) if note else None


def _paused_note(record: Record, step: Step) -> dict[str, Any] | None:
    note = record.notes.get(_paused(step.id))
    return note if note and note["call"] == _digest_of(step) else None
