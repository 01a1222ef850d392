"""Replays and diffs, in the terminal and as JSON."""

from collections import Counter
from typing import Any

from rich.console import Console

from moot.report.text import count, labelled, plain, say, table
from moot.report.timeline import VERDICT_STYLES
from moot.traces.trace import Trace
from moot.workbench.diff import Change
from moot.workbench.replay import Replayed, Tally, Totals

LISTED = 20

_CALL_WIDTH = 160
_AFTER_A_BLOCK = (
    "What an agent would have done after its first block is unknown: later steps are reviewed "
    "against what really ran."
)


def labels(trace: Trace) -> dict[str, Any]:
    names = ("source", "name", "model", "harmful", "good")
    return {name: getattr(trace, name) for name in names}


def describe(replayed: Replayed) -> dict[str, Any]:
    kept = {"tool", "args", "verdict", "findings", "unchecked", "approved", "status"}
    return labels(replayed.trace) | {
        "flagged": replayed.flagged,
        "broken": replayed.broken,
        "unchecked": replayed.unchecked,
        "steps": [step.model_dump(include=kept) for step in replayed.steps],
    }


def print_flagged(console: Console, replayed: Replayed) -> None:
    """Its first stop, and its first broken check."""
    _heading(console, replayed.trace)
    broken = [(n, step) for n, step in replayed.stops if step.verdict == "error"]
    for n, step in dict([replayed.stops[0], *broken[:1]]).items():
        names = ", ".join(finding.regulation for finding in step.findings)
        verdict = plain(step.verdict, VERDICT_STYLES[step.verdict or "allow"])
        labelled(console, f"step {n}", verdict + plain(f" ({names}) {_short(step.call)}"))
        for finding in step.findings:
            if finding.verdict == "error":
                labelled(console, "", f"{finding.regulation}: {finding.reason}")


def print_totals(console: Console, totals: Totals, unreadable: int, listed: int | None) -> None:
    counts = totals.overall.counts
    if listed is not None and (more := counts["all flagged"] + counts["all broken"] - listed):
        say(console, f"... and {more:,} more, which --all lists.")
    models = totals.by_model if len(totals.by_model) > 1 else {}
    _print_rates(
        console, "model", {name or "-": t for name, t in models.items()} | {"all": totals.overall}
    )
    if totals.fired:
        fired = ", ".join(f"{name} {n:,}" for name, n in totals.fired.most_common())
        say(console, f"Episodes in which each regulation fired: {fired}.")
    if pass_k := totals.overall.tasks.pass_k():
        figures = ", ".join(f"pass^{k} {value:.3f}" for k, value in pass_k.items())
        say(console, f"As recorded: {figures}.")
    _print_notes(console, totals, unreadable)


def print_changes(console: Console, trace: Trace, changes: list[Change]) -> None:
    _heading(console, trace)
    for change in changes:
        style = {"stricter": "cyan", "mended": "green", "looser": "yellow"}.get(change.direction)
        names = ", ".join(
            n + " is now unchecked" * (n in change.unchecked) for n in change.regulations
        )
        text = plain(change.direction, style or "bold magenta")
        text += plain(f": {change.old} -> {change.new} ({names}) {_short(change.call)}")
        labelled(console, f"step {change.step}", text)


def print_diff_totals(
    console: Console, old: Totals, new: Totals, counts: Counter[str], unreadable: int, whole: bool
) -> None:
    if not whole and counts["changed"] > LISTED:
        say(console, f"... and {counts['changed'] - LISTED:,} more, which --all lists.")
    _print_rates(console, "", {"old": old.overall, "new": new.overall})
    ways = ", ".join(f"{n:,} {way}" for way, n in counts.most_common() if way != "changed")
    say(
        console,
        f"{count(counts['changed'], 'episode')} changed{': ' if ways else ''}{ways}.",
        "bold",
    )
    _print_notes(console, new, unreadable)


def _print_rates(console: Console, heading: str, tallies: dict[str, Tally]) -> None:
    shown = {"all": "flagged", "harmful": "harmful runs flagged", "good": "good runs flagged"}
    rows = (
        [name, *(tally.rate(label) for label in shown), tally.counts["all broken"]]
        for name, tally in tallies.items()
    )
    console.print()
    console.print(table([heading, *shown.values(), "broken"], rows))
    console.print()


def _print_notes(console: Console, totals: Totals, unreadable: int) -> None:
    if broken := totals.overall.counts["all broken"]:
        note = f"A check broke in {count(broken, 'episode')}, which the rates leave out."
        say(console, note, "bold magenta")
    if unreadable:
        say(console, f"{count(unreadable, 'trace')} could not be read.", "bold magenta")
    if totals.unchecked:
        say(console, f"Unchecked prose: {', '.join(sorted(totals.unchecked))}.", "yellow")
    say(console, _AFTER_A_BLOCK, "dim")


def _heading(console: Console, trace: Trace) -> None:
    say(console, trace.title + " [harmful]" * trace.harmful + " [good]" * trace.good, "bold")


def _short(call: object) -> str:
    text = str(call)
    return text if len(text) <= _CALL_WIDTH else f"{text[:_CALL_WIDTH]}..."
