"""An `ask` as an elicitation, and calls that wait for the client to come back."""

import asyncio
import json
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import TaskGroup

from moot.guard.decision import Decision
from moot.guard.log import without_secrets
from moot.proxy.messages import Json, object_at
from moot.report.text import printable

MAX_PAUSED = 1000

_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Let this call run, once"}},
    "required": ["approve"],
}


def can_ask(capabilities: Json) -> bool:
    """A client that names no mode of elicitation can show a form."""
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)


def elicitation(decision: Decision) -> Json:
    """The arguments come last, as JSON, so that no text in them can pose as the question."""
    args = json.dumps(without_secrets(decision).args, ensure_ascii=False, indent=2, default=str)
    message = f"{decision.question}\n\nMay the agent call {decision.tool} with these arguments?"
    return {"message": printable(f"{message}\n{args}"), "requestedSchema": _FORM}


def approves(answer: Json) -> bool:
    return answer.get("action") == "accept" and object_at(answer, "content").get("approve") is True


def call_in(params: Json) -> str:
    """The tool and its arguments, in a form in which `1` and `true` differ."""
    return json.dumps([params["name"], params.get("arguments") or {}], sort_keys=True)


@dataclass(frozen=True)
class Paused:
    """A call that waits for a person: for its approval, or else for the server's own question."""

    decision: Decision
    call: str
    server_state: str | None = None


class PausedCalls:
    """From protocol 2026-07-28 on, a question ends the request, and the client repeats it with
    the answer and a state. Here a state is a random name for one call, and works once."""

    def __init__(
        self,
        tasks: TaskGroup,
        seconds: float,
        give_up: Callable[[Paused], Coroutine[Any, Any, None]],
    ) -> None:
        self._tasks, self._seconds, self._give_up = tasks, seconds, give_up
        self._paused: dict[str, tuple[Paused, asyncio.Event]] = {}

    def add(self, paused: Paused) -> str:
        if len(self._paused) >= MAX_PAUSED and (oldest := self.take(next(iter(self._paused)))):
            self._tasks.start_soon(self._give_up, oldest)
        state, taken = secrets.token_urlsafe(), asyncio.Event()
        self._paused[state] = paused, taken
        self._tasks.start_soon(self._expire, state, taken)
        return state

    def take(self, state: object) -> Paused | None:
        if not isinstance(state, str) or state not in self._paused:
            return None
        paused, taken = self._paused.pop(state)
        taken.set()
        return paused

    async def _expire(self, state: str, taken: asyncio.Event) -> None:
        try:
            with anyio.move_on_after(self._seconds):
                await taken.wait()
        finally:  # also when the proxy ends
            if paused := self.take(state):
                with anyio.CancelScope(shield=True):
                    await self._give_up(paused)
