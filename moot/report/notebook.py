"""Results in Jupyter: what the terminal shows, as HTML."""

import sys
from collections.abc import Callable
from io import StringIO
from typing import Any

from rich.console import Console

from moot.attacks.search import Attacked
from moot.directives.directive import DirectiveResult
from moot.records.episode import Episode
from moot.report.attacks import print_attacks
from moot.report.loopholes import print_search
from moot.report.replays import print_changes
from moot.report.summary import print_summary
from moot.report.timeline import Timeline
from moot.store.run import Run
from moot.workbench.diff import Changed
from moot.workbench.loopholes import Searched

_FRAME = '<pre style="font-family:monospace;line-height:1.3;overflow-x:auto">{code}</pre>'

_PRINTERS: dict[type, Callable[[Console, Any], None]] = {
    Run: print_summary,
    Episode: lambda console, episode: Timeline(console, episode.title).finish(episode),
    DirectiveResult: lambda console, done: Timeline(console, done.episode.title).finish(
        done.episode
    ),
    Attacked: print_attacks,
    Changed: lambda console, changed: print_changes(console, changed.trace, changed.steps),
    Searched: lambda console, search: print_search(console, search, values=False),
}


def as_html(result: object) -> str:
    plainly: dict[str, Any] = dict.fromkeys(
        ["markup", "emoji", "highlight", "force_jupyter"], False
    )
    console = Console(file=StringIO(), record=True, width=110, **plainly)
    _PRINTERS[type(result)](console, result)
    return console.export_html(inline_styles=True, code_format=_FRAME)


def register() -> None:
    """Tell IPython, if it is running. The records themselves know nothing of display."""
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        for kind in _PRINTERS:
            shell.display_formatter.formatters["text/html"].for_type(kind, as_html)
