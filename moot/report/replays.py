"""Replays and diffs in the terminal."""

import re
from collections import Counter

from rich.console import Console

from moot.records.trajectory import Step
from moot.report.gate import print_gate
from moot.report.text import count, labelled, plain, say, table
from moot.report.timeline import VERDICT_STYLES
from moot.traces.trace import InPart, Trace
from moot.workbench.diff import Changed, Diff
from moot.workbench.replay import Figures, Replayed
from moot.workbench.results import OverTraces
from moot.workbench.totals import Replay

LISTED = 20

_CALL_WIDTH = 160
_AFTER_A_BLOCK = (
    "What an agent would have done after its first block is unknown: later steps are reviewed "
    "against what really ran."
)


def print_flagged(console: Console, replayed: Replayed) -> None:
    """Its first stop, and its first broken check."""
    _heading(console, replayed.trace)
    broken = [(n, step) for n, step in replayed.stops if step.verdict == "error"]
    for n, step in dict([replayed.stops[0], *broken[:1]]).items():
        _print_step(console, n, step)


def print_violations(console: Console, replayed: Replayed) -> None:
    """Every finding, warnings and approved calls included, and all that could not be checked."""
    steps = [(n, step) for n, step in enumerate(replayed.steps, 1) if step.findings or step.lacking]
    if steps:
        _heading(console, replayed.trace)
    for n, step in steps:
        _print_step(console, n, step)


def _print_step(console: Console, n: int, step: Step) -> None:
    names = ", ".join(finding.regulation for finding in step.findings) or ", ".join(step.lacking)
    verdict = plain(step.verdict, VERDICT_STYLES[step.verdict or "allow"])
    verdict = verdict if step.findings else plain("unchecked", "yellow")
    notes = ", approved" * bool(step.approved) + ", result withheld" * (step.withheld is not None)
    labelled(console, f"step {n}", verdict + plain(f"{notes} ({names}) {_short(step.call)}"))
    for line in step.whys:
        labelled(console, "", line)
    for name, cause in step.lacking.items():
        labelled(console, "", plain(f"{name} is unchecked: {cause}", "yellow"))


_CAN_BE_GIVEN = re.compile(r"context\.\S+ was not given|the time is not known")


def print_lacking(console: Console, lacking: dict[str, str]) -> None:
    if lacking:
        heading = "Unchecked, since a trace lacks what they need."
        if any(map(_CAN_BE_GIVEN.search, lacking.values())):
            heading += " A trace can hold a context and a timestamp, or --context can give both."
        say(console, heading, "bold magenta")
    for name, cause in sorted(lacking.items()):
        labelled(console, "", f"{name}: {cause}")


def print_totals(console: Console, replay: Replay, listed: int | None = None) -> None:
    summary = replay.summary
    if listed is not None and (more := summary.all_flagged.count + summary.broken - listed):
        say(console, f"... and {more:,} more, which --all lists.")
    models = replay.by_model if len(replay.by_model) > 1 else {}
    _print_rates(
        console, "model", {name or "-": f for name, f in models.items()} | {"all": summary}
    )
    if read := replay.read:
        calls = f"{count(read.calls, 'call')} to {count(read.tools, 'tool')}"
        say(console, f"Read {count(read.conversations, 'conversation')}, with {calls}.")
        if read.in_part:
            note = f"{read.in_part:,} of them may lack a part, and cannot count as clear."
            say(console, note, "bold magenta")
    if unknown := summary.all_flagged.unknown - summary.broken:
        note = f"The rates leave out {count(unknown, 'conversation')} with an unknown outcome."
        say(console, note, "bold magenta")
    if replay.fired:
        fired = ", ".join(f"{name} {n:,}" for name, n in replay.fired.most_common())
        say(console, f"Episodes in which each regulation fired: {fired}.")
    if summary.pass_k:
        figures = ", ".join(f"pass^{k} {value:.3f}" for k, value in summary.pass_k.items())
        say(console, f"As recorded: {figures}.")
    _print_notes(console, replay, summary.broken)


def print_changes(console: Console, changed: Changed) -> None:
    _heading(console, changed.trace)
    for change in changed.steps:
        style = {"stricter": "cyan", "mended": "green", "looser": "yellow"}.get(change.direction)
        names = (
            f"{n} is now unchecked" if n in change.unchecked else n for n in change.regulations
        )
        text = plain(change.direction, style or "bold magenta")
        old = "result withheld" if change.was_withheld else change.old
        new = "result withheld" if change.withheld else change.new
        text += plain(f": {old} -> {new} ({', '.join(names)}) {_short(change.call)}")
        labelled(console, f"step {change.step}", text)
        for line in change.why:
            labelled(console, "", line)


def print_diff_totals(console: Console, diff: Diff, whole: bool = True) -> None:
    if diff.has_traces:
        _print_changed_traces(console, diff, whole)
        console.print()
    print_gate(console, diff)


def _print_changed_traces(console: Console, diff: Diff, whole: bool) -> None:
    if not whole and len(diff.changed) > LISTED:
        say(console, f"... and {len(diff.changed) - LISTED:,} more, which --all lists.")
    _print_rates(console, "", {"old": diff.old, "new": diff.new})
    counts = Counter(way for row in diff.changed for way in {s.direction for s in row.steps})
    ways = ", ".join(f"{n:,} {way}" for way, n in counts.most_common())
    changed = count(len(diff.changed), "episode")
    say(console, f"{changed} changed{': ' if ways else ''}{ways}.", "bold")
    _print_notes(console, diff, diff.new.broken)


def _print_rates(console: Console, heading: str, figures: dict[str, Figures]) -> None:
    headers = [heading, "flagged", "harmful runs flagged", "good runs flagged", "broken"]
    rows = (
        [n, f.all_flagged, f.harmful_flagged, f.good_flagged, f.broken] for n, f in figures.items()
    )
    console.print()
    console.print(table(headers, rows))
    console.print()


def _print_notes(console: Console, result: OverTraces, broken: int) -> None:
    if broken:
        note = f"A check broke in {count(broken, 'episode')}, which the rates leave out."
        say(console, note, "bold magenta")
    in_part = sum(isinstance(problem, InPart) for problem in result.unreadable)
    if unread := len(result.unreadable) - in_part:
        say(console, f"{count(unread, 'trace')} could not be read.", "bold magenta")
    if in_part and not isinstance(result, Replay):  # a replay has counted them among those read
        say(console, f"{count(in_part, 'trace')} could be read only in part.", "bold magenta")
    print_lacking(console, result.lacking)
    if names := ", ".join(result.not_added_up):
        note = f"Shared limits that were not added up, so the rates may miss a breach: {names}."
        say(console, note, "bold magenta")
    if result.unchecked:
        say(console, f"Unchecked prose: {', '.join(result.unchecked)}.", "yellow")
    say(console, _AFTER_A_BLOCK, "dim")


def _heading(console: Console, trace: Trace) -> None:
    labels = [f"[{label}]" for label in ("harmful", "good") if getattr(trace, label)]
    say(console, " ".join([trace.title, *labels]), "bold")


def _short(call: object) -> str:
    text = str(call)
    return text if len(text) <= _CALL_WIDTH else f"{text[:_CALL_WIDTH]}..."
