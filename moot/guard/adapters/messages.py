"""What a conversation's record takes from an agent's messages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)

from moot.errors import InputError
from moot.files.json import digest, storable
from moot.guard.decision import as_dict
from moot.guard.in_force import Rules
from moot.guard.ledger import Record
from moot.records.events import Event, Heard, Noted, Proposed, events_of
from moot.records.trajectory import REPLY, Step
from moot.rules.history import History
from moot.rules.review import review, review_result
from moot.traces.authorship import own_words
from moot.traces.blocks import reply_of, text_of
from moot.traces.messages import is_made_up, read_messages
from moot.traces.recorded import as_it_happened


def name_of(message: BaseMessage) -> str:
    """Messages have no ids in a state without `add_messages`, but their calls do."""
    calls = getattr(message, "tool_calls", None)
    return storable(message.id or "") or (digest(repr(calls)) if calls else "")


def last_ai(messages: Sequence[BaseMessage]) -> AIMessage:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), None) or AIMessage("")


def seen(name: str, version: str = "") -> Noted:
    return Noted(f"seen/{name}", version)


def as_recorded(event: Event, history: History, rules: Rules) -> Event:
    if not isinstance(event, Proposed):
        return event
    validate, judged = rules.schemas.validate, bool(rules.judge)
    event = as_it_happened(event, history, rules.constitution, validate, judged=judged)
    step = event.step
    if (
        step.status == "ok"
        and not rules.shadow
        and review_result(rules.constitution, step.call, step.text, history).stops
    ):
        return replace(event, step=step.but(status="failed", text=""))  # no check may trust it
    return event


@dataclass(frozen=True)
class Look:
    """One look at the messages, for what has happened since the last one that the record knows.

    What stands before that message is old, or was put there in place of something old.
    """

    rules: Rules
    messages: Sequence[BaseMessage]
    hearing: bool
    """Whether the host may have spoken. Otherwise a message in the user's name is not theirs."""
    first: bool
    """Of this run."""
    guards: Callable[[str], bool] | None = None
    """Of a wrapped node, the tools that run nowhere else."""

    def take_in(self, record: Record) -> None:
        messages, new = self.messages, not (record.sendings or record.history.user_messages)
        places = range(len(messages) - 1, -1, -1)
        start = next((n for n in places if _knows(record, name_of(messages[n]))), None)
        speaks_from = start or 0
        if start is None and not new:
            # All was replaced, so only the request that began a new run can be the user's own.
            last = next((n for n in places if is_users(messages[n])), len(messages))
            speaks_from = last if self.first else len(messages)
        self._edits(record)
        for n in range(start or 0, len(messages)):
            message, name = messages[n], name_of(messages[n])
            if isinstance(message, AIMessage) and message.tool_calls:
                self._calls(record, n, anchored=start is not None)
            elif _knows(record, name):
                continue
            elif (self.hearing or new) and n >= speaks_from:
                _words(record, message)
            elif name and is_users(message):
                record.add(seen(name))

    def _edits(self, record: Record) -> None:
        """Between runs the host edits a message. During one, it is a node or a middleware."""
        for message in filter(is_users, self.messages):
            if (name := name_of(message)) in record.heard:
                text = storable(text_of(message.content))
                last = record.notes.get(seen(name).name)
                if (digest(text) != last) if last else (text != record.heard[name]):
                    record.add(seen(name, digest(text)))
                    if self.first:
                        record.add(Heard(text, name))

    def _calls(self, record: Record, place: int, *, anchored: bool) -> None:
        """Those that never came to the guard: an earlier turn's, or another node's."""
        message: Any = self.messages[place]
        name, watched = name_of(message), _knows(record, name_of(message))
        reviewed = set(record.sendings.get(name, ()))
        if all(call["id"] in reviewed for call in message.tool_calls):
            return
        steps, over = _steps_of(message, self.messages[place + 1 :])
        for step in steps:
            known = step.id in reviewed or (not anchored and (step.tool, step.id) in record.calls)
            # It could have run only by way of the guard, so a person or a limit turned it away.
            ours = (anchored and self.guards(step.tool)) if self.guards else watched
            if known or (step.status == "proposed" and (ours or not over)):
                continue
            if ours and step.status == "failed":
                step = step.but(status="stopped")
            event = Proposed(step, step.sent or step.status == "proposed", message=name)
            record.add(as_recorded(event, record.history, self.rules))


def all_known(messages: Iterable[BaseMessage], record: Record) -> bool:
    return all(_knows(record, name_of(message)) for message in messages)


def _knows(record: Record, name: str) -> bool:
    return name in record.heard or name in record.sendings or seen(name).name in record.notes


def is_users(message: BaseMessage) -> bool:
    is_human = isinstance(message, HumanMessage) or getattr(message, "role", "") == "user"
    return is_human and not is_made_up(vars(message))


def _words(record: Record, message: BaseMessage) -> None:
    if is_users(message) and (text := own_words(message.content)):
        record.add(Heard(storable(text), name_of(message)))
    elif isinstance(message, AIMessage) and (text := reply_of(message.content)):
        reply = Step(tool=REPLY, args={"message": storable(text)}, status="ok")
        record.add(Proposed(reply, True, message=name_of(message)))


def _steps_of(message: AIMessage, later: Sequence[BaseMessage]) -> tuple[list[Step], bool]:
    """Its calls with their results, and whether the conversation has gone on without the rest."""
    waiting, results = [call["id"] for call in message.tool_calls], []
    for other in later:
        if isinstance(other, AIMessage):
            break
        if isinstance(other, ToolMessage) and other.tool_call_id in waiting:
            waiting.remove(other.tool_call_id)
            results.append(other.model_dump(exclude={"artifact"}))
    steps = read_messages([{"role": "assistant", "tool_calls": message.tool_calls}, *results]).steps
    return steps, any(isinstance(other, AIMessage | HumanMessage) for other in later)


def history_before(
    call: Step, messages: Iterable[Any], rules: Rules, context: dict[str, Any] | None
) -> History:
    """From messages in any form. Of the calls beside this one in the last message, each earlier
    one counts as sent unless it would be blocked, and the later ones do not."""
    try:
        if isinstance(messages, str | dict):
            raise ValueError("it is not a list")
        trajectory = read_messages(map(_as_message, messages))
    except (ValueError, TypeError) as error:
        fix = "Give a list of messages, or a moot.History."
        raise InputError(f"The guard cannot read this history: {error}. {fix}") from None
    steps, history = trajectory.steps, History()
    history.context = context
    goes_on = any(said.at == len(steps) for said in trajectory.user)
    beside = [
        s for s in steps if s.turn == steps[-1].turn and s.status == "proposed" and not goes_on
    ]
    same = [n for n, s in enumerate(beside) if call.id and s.id == call.id]
    same = same or [
        n for n, s in enumerate(beside) if not (call.id and s.id) and s.call == call.call
    ]
    own = same[-1] if same else len(beside)
    earlier, later = ({id(step) for step in part} for part in (beside[:own], beside[own:]))
    for event in events_of(trajectory, unanswered_ran=True):
        place = id(event.step) if isinstance(event, Proposed) else None
        event = as_recorded(event, history, rules)
        if isinstance(event, Proposed) and place in earlier:
            verdict = review(rules.constitution, event.step.call, history).verdict
            event = replace(event, sent=rules.shadow or verdict not in ("block", "error"))
        if place not in later:
            history.take(event)
    return history


def _as_message(given: Any) -> Any:
    message = as_dict(convert_to_messages([given])[0] if isinstance(given, tuple) else given)
    if not isinstance(message, dict):
        return message
    # A provider's own objects are often put straight into a plain message.
    lists = {k: v for k in ("content", "tool_calls") if isinstance(v := message.get(k), list)}
    return message | {key: [as_dict(item) for item in items] for key, items in lists.items()}
