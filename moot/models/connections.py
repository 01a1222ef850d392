"""The connections that a run keeps open, for the clients that moot made itself."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from moot.models.model import Model

if TYPE_CHECKING:
    from moot.models.direct import Direct

_open: ContextVar[Mapping[int, "Direct"] | None] = ContextVar("connections", default=None)


@asynccontextmanager
async def kept_open(models: Iterable[Model]) -> AsyncIterator[None]:
    """A user's own chat model keeps its own connections."""
    ours: list[Any] = [m.chat for m in models if str(m.identity.get("model")).startswith("openai:")]
    opened = {}
    async with AsyncExitStack() as stack:
        for chat in ours:
            from moot.models.direct import Direct, can_be_direct  # slow to import

            if can_be_direct(chat):
                opened[id(chat)] = direct = Direct(chat.root_async_client)
                stack.push_async_callback(direct.close)
        stack.callback(_open.set, _open.get())
        _open.set(opened)
        yield


def direct_for(chat: object) -> "Direct | None":
    return (_open.get() or {}).get(id(chat))
