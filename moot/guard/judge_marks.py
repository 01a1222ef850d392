"""The judge's model calls, as each kind of tracer is to see them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langsmith import tracing_context

from moot.guard.tracing import JudgeCall, VerdictRun, now, verdict_under_way
from moot.traces.guard_marks import JUDGE, ROLE


@dataclass(frozen=True)
class JudgeMarks:
    verdict: VerdictRun | None
    span: Any
    """The agent's current span, if OpenTelemetry is in use."""

    @classmethod
    def here(cls) -> "JudgeMarks":
        """To be called in the agent's context."""
        spans = sys.modules.get("opentelemetry.trace")
        return cls(verdict_under_way(), spans.get_current_span() if spans else None)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """To be entered in the judge's own context. LangChain's tracer is off there, because it
        would send each call as a trace of its own, with nothing masked."""
        callbacks: list[BaseCallbackHandler] = [_Listener(self.verdict)] if self.verdict else []
        var_child_runnable_config.set({"metadata": {ROLE: JUDGE}, "callbacks": callbacks})
        with ExitStack() as stack:
            stack.enter_context(tracing_context(enabled=False))
            if self.span is not None:
                stack.callback(self._open_span())
            yield

    def _open_span(self) -> Callable[[], None]:
        """A provider's instrumented client puts its spans inside this one. Gives what ends it."""
        spans, ending = sys.modules["opentelemetry.trace"], ExitStack()
        with suppress(Exception):
            parent, marks = spans.set_span_in_context(self.span), {ROLE: JUDGE}
            span = spans.get_tracer("moot").start_span("moot: judge", parent, attributes=marks)
            ending.enter_context(spans.use_span(span, end_on_exit=True))

        def end() -> None:
            with suppress(Exception):
                ending.close()

        return end


class _Listener(BaseCallbackHandler):
    """Keeps the judge's calls for its verdict's run. LangChain logs and ignores its errors."""

    run_inline = True

    def __init__(self, verdict: VerdictRun) -> None:
        self._verdict, self._calls = verdict, dict[UUID, JudgeCall]()

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **about: Any
    ) -> None:
        metadata = about.get("metadata") or {}
        model = {key: metadata[key] for key in ("ls_provider", "ls_model_name") if key in metadata}
        self._calls[run_id] = call = JudgeCall(convert_to_openai_messages(messages[0]), model)
        self._verdict.judge_calls.append(call)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call, reply = self._calls[run_id], getattr(response.generations[0][0], "message", None)
        call.end = now()
        if isinstance(reply, AIMessage):
            call.usage = dict(reply.usage_metadata or {})
            call.reply = convert_to_openai_messages([reply])[0]

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        """Only its kind, since a provider's message may quote the prompt."""
        call = self._calls[run_id]
        call.end, call.error = now(), type(error).__name__
