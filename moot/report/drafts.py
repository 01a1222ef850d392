"""A proposed regulation, and what it would change."""

from rich.console import Console

from moot.files.writing import to_yaml
from moot.report.text import count, say
from moot.rules.constitution import Regulation
from moot.workbench.drafting import Drafted, as_written
from moot.workbench.effects import Effect


def print_drafted(console: Console, drafted: Drafted) -> None:
    if drafted.error:
        say(console, f"Nothing was drafted: {drafted.error}", "bold magenta")
        return
    for proposal in drafted.proposals:
        _print_proposal(console, proposal.regulation, proposal.effect)
    passed = f"{count(len(drafted.proposals), 'proposal')} from {drafted.model} passed"
    say(console, f"{passed}, and {len(drafted.rejected)} did not.", "bold")
    for fault in drafted.rejected:
        say(console, f"Turned down: {fault}", "dim")


def _print_proposal(console: Console, regulation: Regulation, effect: Effect) -> None:
    say(console, to_yaml([as_written(regulation)]).rstrip())
    rates = {
        "the failures that it was drafted from": effect.failures_stopped,
        "harmful runs that got through": effect.harmful,
        "good runs that got through": effect.good,
        "other runs that got through": effect.others,
    }
    known = {name: rate for name, rate in rates.items() if rate.of or rate.unknown}
    for name, rate in known.items():
        broken = f", and its check breaks on {rate.unknown} more" if rate.unknown else ""
        say(console, f"# It stops {rate.count} of {rate.of} of {name}{broken}.", "cyan")
    if not known:
        say(console, "# What it changes is unknown: name some recorded runs.", "yellow")
    console.print()
