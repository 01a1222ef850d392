"""Test the rules that govern tool-using LLM agents.

The names here are the whole public API. Each is imported when first used, so that the command
starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot.api import ado as ado
    from moot.api import arun as arun
    from moot.api import diff as diff
    from moot.api import do as do
    from moot.api import draw_graph as draw_graph
    from moot.api import load as load
    from moot.api import loopholes as loopholes
    from moot.api import replay as replay
    from moot.api import run as run
    from moot.api import run_attacks as run_attacks
    from moot.episode import Episode as Episode
    from moot.errors import InputError as InputError
    from moot.guarding.guard import Guard as Guard
    from moot.rules.history import History as History
    from moot.runs.saved import Run as Run
    from moot.tools.functions import Name as Name
    from moot.tools.functions import tool as tool
    from moot.tools.tool import ToolError as ToolError

_HOMES = {
    "run": "moot.api",
    "arun": "moot.api",
    "do": "moot.api",
    "ado": "moot.api",
    "run_attacks": "moot.api",
    "load": "moot.api",
    "replay": "moot.api",
    "diff": "moot.api",
    "loopholes": "moot.api",
    "draw_graph": "moot.api",
    "Run": "moot.runs.saved",
    "Episode": "moot.episode",
    "Guard": "moot.guarding.guard",
    "History": "moot.rules.history",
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
