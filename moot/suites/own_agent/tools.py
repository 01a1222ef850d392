"""What the user's agent is handed: tools that pass each call to the episode, and a callback."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tools import ToolException
from pydantic_core import to_jsonable_python

from moot.models.langchain_private import RawInputTool
from moot.models.specs import base_url


class EpisodeOver(BaseException):
    """Not an Exception, which an agent would catch and then try again."""


@dataclass
class Proposal:
    tool: str
    args: dict[str, Any]
    id: str | None
    result: Future[ToolMessage] = field(default_factory=Future)


class RelayedTool(RawInputTool):
    """Its schema is plain JSON Schema, so LangChain leaves validation to the episode."""

    propose: Callable[[Proposal], None]
    handle_tool_error: Any = True

    def _run(self, given: Any, call_id: str | None) -> str:
        return _output(self._relay(given, call_id).result())

    async def _arun(self, given: Any, call_id: str | None) -> str:
        return _output(await asyncio.wrap_future(self._relay(given, call_id)))

    def _relay(self, given: Any, call_id: str | None) -> Future[ToolMessage]:
        args = {next(iter(self.args), "input"): given} if isinstance(given, str) else given
        self.propose(call := Proposal(self.name, to_jsonable_python(args, fallback=str), call_id))
        return call.result


def _output(result: ToolMessage) -> str:
    if result.status == "error":
        raise ToolException(result.text)
    return str(result.text)


class Listener(BaseCallbackHandler):
    """Tells `heard` of each reply that the agent gets from a LangChain chat model, with the
    model's name and the server, where that is not the provider's own."""

    run_inline = True

    def __init__(self, heard: Callable[[str, str | None, AIMessage], None]) -> None:
        self.heard = heard
        self.models: dict[UUID, tuple[str, str | None]] = {}

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: Any, *, run_id: UUID, **more: Any
    ) -> None:
        about, settings = more.get("metadata") or {}, (serialized or {}).get("kwargs", {})
        provider = about.get("ls_provider", "unknown")
        server = settings.get("openai_api_base")
        server = server or (base_url(provider) if provider in ("openai", "anthropic") else None)
        self.models[run_id] = f"{provider}:{about.get('ls_model_name', 'unknown')}", server

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **more: Any) -> None:
        if run_id in self.models:
            message = getattr(response.generations[0][0], "message", None)
            if isinstance(message, AIMessage):
                self.heard(*self.models.pop(run_id), message)
