"""Notes on the calls made to models, for a trace. LangChain's callbacks would cost far more."""

from collections.abc import Awaitable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from langchain_core.messages import AIMessage, BaseMessage

from moot.models.model import Model, Toolset

Source = Literal["journal", "cache"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class ModelCall:
    """Another thread may read it at any time, so its `end` is set last."""

    model: Model
    prompt: Sequence[BaseMessage]
    tools: Toolset
    reply: BaseMessage | None = None
    error: str | None = None
    reused_from: Source | None = None
    """Where its reply was kept, if the model was not asked again."""
    start: datetime = field(default_factory=now)
    end: datetime | None = None


notebook: ContextVar[list[ModelCall] | None] = ContextVar("notebook", default=None)
"""Where the current task's calls are noted, if anywhere."""


async def noted(
    model: Model, prompt: Sequence[BaseMessage], tools: Toolset, asking: Awaitable[AIMessage]
) -> AIMessage:
    if (calls := notebook.get()) is None:
        return await asking
    calls.append(call := ModelCall(model, prompt, tools))
    try:
        call.reply = reply = await asking
    except TimeoutError:
        call.error = "It did not answer in time."
        raise
    except BaseException as error:
        call.error = f"{type(error).__name__}: {error}"
        raise
    finally:
        call.end = now()
    return reply


def reused(
    model: Model,
    prompt: Sequence[BaseMessage],
    tools: Toolset,
    exchange: list[BaseMessage],
    source: Source,
) -> list[BaseMessage]:
    """Note each reply of an exchange that was kept, and give the exchange back."""
    if (calls := notebook.get()) is not None:
        for n, message in enumerate(exchange):
            if isinstance(message, AIMessage):
                asked, time = [*prompt, *exchange[:n]], now()
                calls.append(ModelCall(model, asked, tools, message, None, source, time, time))
    return exchange
