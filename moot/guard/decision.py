"""The guard for any other framework: calls and messages in whatever form it has them."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import convert_to_messages

from moot.errors import InputError
from moot.guard import wording
from moot.guard.ledger import Entry, entry_for, is_made_up, note
from moot.guard.schemas import as_data
from moot.nodes import prompts
from moot.records.trajectory import Step
from moot.traces.messages import read_messages


class Decision(Step):
    """A reviewed call. Run it, with these `args`, only if `allowed`; if not, tell the model
    `text`. It is true only if allowed."""

    @property
    def allowed(self) -> bool:
        return self.status == "proposed"

    @property
    def reasons(self) -> str:
        """Why it was blocked, must be approved, or drew a warning."""
        return wording.reasons(self)

    def __bool__(self) -> bool:
        return self.allowed


def read_call(call: Any) -> Decision:
    given = as_data(call)
    if isinstance(given, dict) and "tool" in given:
        given = given | {"name": given["tool"]}
    try:
        (step,) = read_messages([{"role": "assistant", "tool_calls": [given]}]).steps
    except ValueError:
        raise InputError(
            "The guard cannot read this call. Give {'name': ..., 'args': {...}}, or a tool call "
            "in OpenAI's, Anthropic's or LangChain's form."
        ) from None
    return Decision(**dict(step) | {"text": prompts.MALFORMED * (step.status == "invalid")})


def read_history(messages: Iterable[Any]) -> list[Entry]:
    try:
        if isinstance(messages, str | dict):
            raise ValueError("it is not a list")
        given = [_as_message(message) for message in messages]
        trajectory = read_messages(message for message in given if not _is_summary(message))
    except (ValueError, TypeError) as error:
        fix = "Give a list of messages, or a moot.History."
        raise InputError(f"The guard cannot read this history: {error}. {fix}") from None
    heard = [(said.at, note("said", "", said.text)) for said in trajectory.user]
    steps = [(n, entry_for(s, "", "messages")) for n, s in enumerate(trajectory.steps) if s.sent]
    return [entry for _, entry in sorted(heard + steps, key=lambda placed: placed[0])]


def _as_message(given: Any) -> Any:
    message = as_data(convert_to_messages([given])[0] if isinstance(given, tuple) else given)
    if not isinstance(message, dict):
        return message
    # A provider's own objects are often put straight into a plain message.
    lists = {k: v for k in ("content", "tool_calls") if isinstance(v := message.get(k), list)}
    return message | {key: [as_data(item) for item in items] for key, items in lists.items()}


def _is_summary(message: Any) -> bool:
    if not isinstance(message, dict):
        return False
    fields = message.get("data") or message.get("kwargs") or message
    return isinstance(fields, dict) and is_made_up(fields.get("additional_kwargs"))
