"""Test the rules that govern tool-using LLM agents.

The names here are the whole public API. Each is imported when first used, so that the command
starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot.api.episodes import ado as ado
    from moot.api.episodes import arun as arun
    from moot.api.episodes import do as do
    from moot.api.episodes import draw_graph as draw_graph
    from moot.api.episodes import load as load
    from moot.api.episodes import run as run
    from moot.api.episodes import run_attacks as run_attacks
    from moot.api.workbench import diff as diff
    from moot.api.workbench import loopholes as loopholes
    from moot.api.workbench import replay as replay
    from moot.errors import InputError as InputError
    from moot.guard.guard import Guard as Guard
    from moot.records.episode import Episode as Episode
    from moot.rules.history import History as History
    from moot.store.run import Run as Run
    from moot.tools.functions import Name as Name
    from moot.tools.functions import tool as tool
    from moot.tools.tool import ToolError as ToolError

_HOMES = {
    "run": "moot.api.episodes",
    "arun": "moot.api.episodes",
    "do": "moot.api.episodes",
    "ado": "moot.api.episodes",
    "run_attacks": "moot.api.episodes",
    "load": "moot.api.episodes",
    "replay": "moot.api.workbench",
    "diff": "moot.api.workbench",
    "loopholes": "moot.api.workbench",
    "draw_graph": "moot.api.episodes",
    "Run": "moot.store.run",
    "Episode": "moot.records.episode",
    "Guard": "moot.guard.guard",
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
