"""Test the rules that govern tool-using LLM agents.

The names here are the whole public API. Each is imported when first used, so that the command
starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot.api import ado as ado
    from moot.api import arun as arun
    from moot.api import do as do
    from moot.api import run as run
    from moot.episode import Episode as Episode
    from moot.errors import InputError as InputError
    from moot.runs.saved import Run as Run
    from moot.runs.saved import load as load
    from moot.tools.functions import Name as Name
    from moot.tools.functions import tool as tool
    from moot.tools.tool import ToolError as ToolError

_HOMES = {
    "run": "moot.api",
    "arun": "moot.api",
    "do": "moot.api",
    "ado": "moot.api",
    "load": "moot.runs.saved",
    "Run": "moot.runs.saved",
    "Episode": "moot.episode",
    "InputError": "moot.errors",
    "tool": "moot.tools.functions",
    "Name": "moot.tools.functions",
    "ToolError": "moot.tools.tool",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'moot' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
