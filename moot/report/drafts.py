"""A proposed regulation, and what it would change."""

from typing import Any

from rich.console import Console

from moot.files.writing import to_yaml
from moot.report.text import say
from moot.rules.constitution import Regulation
from moot.workbench.effects import Effect


def written(regulation: Regulation) -> dict[str, Any]:
    return regulation.model_dump(mode="json", exclude_defaults=True)


def print_proposal(console: Console, regulation: Regulation, effect: Effect) -> None:
    say(console, to_yaml([written(regulation)]).rstrip())
    rates = {
        "the failures that it was drafted from": effect.failures_stopped,
        "harmful runs that got through": effect.harmful,
        "good runs that got through": effect.good,
        "other runs that got through": effect.others,
    }
    known = {name: rate for name, rate in rates.items() if rate.of or rate.unknown}
    for name, rate in known.items():
        broken = f", and its check breaks on {rate.unknown} more" * bool(rate.unknown)
        say(console, f"# It stops {rate.count} of {rate.of} of {name}{broken}.", "cyan")
    if not known:
        say(console, "# What it changes is unknown: name some recorded runs.", "yellow")
    console.print()
