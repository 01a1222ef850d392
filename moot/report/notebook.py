"""Results in Jupyter: what the terminal shows, as HTML."""

import sys
from io import StringIO
from pkgutil import resolve_name
from typing import Any

from rich.console import Console

from moot.report.timeline import Timeline

_FRAME = '<pre style="font-family:monospace;line-height:1.3;overflow-x:auto">{code}</pre>'

# By name, so that nothing is imported until a result is shown.
_PRINTERS = {
    "store.run.Run": "summary.print_summary",
    "store.comparison.Comparison": "comparison.print_comparison",
    "records.episode.Episode": "notebook._print_episode",
    "directives.directive.DirectiveResult": "notebook._print_episode",
    "attacks.search.Attacked": "attacks.print_result",
    "suites.studies.estimate.Estimate": "studies.print_estimate",
    "suites.validation.Validation": "problems.print_validation",
    "workbench.lint.Linted": "problems.print_linted",
    "workbench.examples.Tested": "problems.print_tested",
    "workbench.coverage.Coverage": "coverage.print_coverage",
    "workbench.drafting.Drafted": "drafts.print_drafted",
    "workbench.totals.Replay": "replays.print_totals",
    "workbench.diff.Diff": "replays.print_diff_totals",
    "workbench.diff.Changed": "replays.print_changes",
    "workbench.loopholes.Loopholes": "loopholes.print_conclusion",
    "workbench.loopholes.Searched": "loopholes.print_search",
    "workbench.results.ResultList": "notebook._print_list",
}


def _print(console: Console, result: object) -> None:
    kind = f"{type(result).__module__}.{type(result).__name__}".removeprefix("moot.")
    resolve_name(f"moot.report.{_PRINTERS[kind]}")(console, result)


def _print_episode(console: Console, result: Any) -> None:
    episode = getattr(result, "episode", result)
    Timeline(console, episode.title).finish(episode)


def _print_list(console: Console, results: Any) -> None:
    _print(console, results.result)


def as_html(result: object) -> str:
    plainly: dict[str, Any] = dict.fromkeys(
        ["markup", "emoji", "highlight", "force_jupyter"], False
    )
    console = Console(file=StringIO(), record=True, width=110, **plainly)
    _print(console, result)
    return console.export_html(inline_styles=True, code_format=_FRAME)


def register() -> None:
    """Tell IPython, if it is running. The records themselves know nothing of display."""
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        for kind in _PRINTERS:
            module, _, name = f"moot.{kind}".rpartition(".")
            shell.display_formatter.formatters["text/html"].for_type_by_name(module, name, as_html)
