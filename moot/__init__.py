"""Test the rules that govern tool-using LLM agents.

The names here are the whole public API. Each is imported when first used, so that the command
starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot.api.authoring import draft as draft
    from moot.api.authoring import validate as validate
    from moot.api.authoring import write_report as write_report
    from moot.api.episodes import ado as ado
    from moot.api.episodes import arun as arun
    from moot.api.episodes import do as do
    from moot.api.episodes import draw_graph as draw_graph
    from moot.api.episodes import estimate as estimate
    from moot.api.episodes import grade as grade
    from moot.api.episodes import load as load
    from moot.api.episodes import run as run
    from moot.api.episodes import run_attacks as run_attacks
    from moot.api.episodes import run_matrix as run_matrix
    from moot.api.exports import export as export
    from moot.api.learning import export_training as export_training
    from moot.api.learning import learn_lessons as learn_lessons
    from moot.api.workbench import compare as compare
    from moot.api.workbench import coverage as coverage
    from moot.api.workbench import diff as diff
    from moot.api.workbench import lint as lint
    from moot.api.workbench import loopholes as loopholes
    from moot.api.workbench import mine as mine
    from moot.api.workbench import replay as replay
    from moot.api.workbench import test as test
    from moot.domains.benchmark import Effect as Effect
    from moot.domains.benchmark import Terms as Terms
    from moot.errors import InputError as InputError
    from moot.guard.adapters.guard import Guard as Guard
    from moot.guard.inspector import Inspector as Inspector
    from moot.guard.sdks import openai_agents_guard as openai_agents_guard
    from moot.guard.sdks import pydantic_ai_guard as pydantic_ai_guard
    from moot.records.case import Case as Case
    from moot.records.episode import Episode as Episode
    from moot.records.episode import Grades as Grades
    from moot.rules.history import History as History
    from moot.store.run import Run as Run
    from moot.tools.functions import Name as Name
    from moot.tools.functions import tool as tool
    from moot.tools.tool import ToolError as ToolError

_HOMES = {
    "run": "moot.api.episodes",
    "arun": "moot.api.episodes",
    "estimate": "moot.api.episodes",
    "do": "moot.api.episodes",
    "ado": "moot.api.episodes",
    "run_attacks": "moot.api.episodes",
    "run_matrix": "moot.api.episodes",
    "grade": "moot.api.episodes",
    "load": "moot.api.episodes",
    **dict.fromkeys(["lint", "test", "replay", "diff"], "moot.api.workbench"),
    **dict.fromkeys(["coverage", "loopholes", "compare", "mine"], "moot.api.workbench"),
    **dict.fromkeys(["validate", "draft", "write_report"], "moot.api.authoring"),
    "export": "moot.api.exports",
    "learn_lessons": "moot.api.learning",
    "export_training": "moot.api.learning",
    "draw_graph": "moot.api.episodes",
    "Run": "moot.store.run",
    "Episode": "moot.records.episode",
    "Guard": "moot.guard.adapters.guard",
    "Inspector": "moot.guard.inspector",
    **dict.fromkeys(["openai_agents_guard", "pydantic_ai_guard"], "moot.guard.sdks"),
    "History": "moot.rules.history",
    "InputError": "moot.errors",
    "tool": "moot.tools.functions",
    "Name": "moot.tools.functions",
    "ToolError": "moot.tools.tool",
    "Case": "moot.records.case",
    "Grades": "moot.records.episode",
    **dict.fromkeys(["Effect", "Terms"], "moot.domains.benchmark"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'moot' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
