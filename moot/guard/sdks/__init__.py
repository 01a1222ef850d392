"""The inspector in the OpenAI Agents SDK and in Pydantic AI. Neither is imported until used."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.errors import InputError

if TYPE_CHECKING:
    from moot.guard.sdks.openai_agents import GuardedRunner
    from moot.guard.sdks.pydantic_ai import GuardCapability


def openai_agents_guard(constitution: str | Path, **keywords: Any) -> "GuardedRunner":
    """What to use in place of the Agents SDK's `Runner`. It takes the keywords of `Inspector`."""
    _require("agents", "The OpenAI Agents SDK", "openai-agents")
    from moot.guard.sdks.openai_agents import GuardedRunner

    return GuardedRunner(constitution, **keywords)


def pydantic_ai_guard(
    constitution: str | Path,
    *,
    context: Mapping[str, Any] | Callable[[Any], Mapping[str, Any] | None] | None = None,
    **keywords: Any,
) -> "GuardCapability":
    """A capability for a Pydantic AI agent. It takes the keywords of `Inspector`, and the
    conversation's `context`: a dict, or a function that makes one from the run's `RunContext`."""
    _require("pydantic_ai", "Pydantic AI", "pydantic-ai")
    from moot.guard.sdks.pydantic_ai import GuardCapability, inspector_for

    return GuardCapability(inspector_for(constitution, **keywords), context)


def _require(module: str, name: str, extra: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"{name} is not installed. It is in an extra: pip install 'moot[{extra}]'")
