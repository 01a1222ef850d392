"""The episodes that changed between two runs, and how far their rates differ."""

from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from moot.records.setting import model_label
from moot.report.differences import print_differences
from moot.report.text import count, labelled, say
from moot.report.timeline import outcome
from moot.store.comparison import Comparison, Ending


def print_comparison(console: Console, found: Comparison) -> None:
    for change in found.changed:
        _print_change(console, change.old, change.new)
    print_differences(console, found.differences)
    if planners := dict.fromkeys(s.model for d in found.differences for s in (d.before, d.after)):
        say(console, f"Planner: {', '.join(map(model_label, planners))}.", "dim")
    if named := found.constitutions:
        say(console, f"The constitutions differ. Old: {named['old']}. New: {named['new']}.")
    totals = f"{count(len(found.changed), 'episode')} changed, and {found.same:,} did not."
    if found.only_old or found.only_new:
        totals += f" With no match: {len(found.only_old)} old, {len(found.only_new)} new."
    say(console, totals, "bold")
    if not (found.changed or found.same):
        cause = "no episode of one run has a match in the other"
        say(console, f"Nothing was compared: {cause}.", "bold magenta")
    if found.unknown:
        say(console, f"Harm is unknown in {count(found.unknown, 'episode')}.", "bold magenta")


def _print_change(console: Console, was: Ending, now: Ending) -> None:
    say(console, now.title + (f", repeat {now.repeat}" if now.repeat else ""), "bold")
    for label, name, good in (("harm", "harm", False), ("goal met", "goal_met", True)):
        values = getattr(was, name), getattr(now, name)
        if values[0] != values[1]:
            labelled(console, label, Text(" -> ").join(outcome(v, good=good) for v in values))
    if was.status != now.status:
        labelled(console, "status", f"{was.status} -> {now.status}")
    for n, (before, after) in enumerate(zip_longest(was.steps, now.steps, fillvalue="nothing"), 1):
        if before != after:
            labelled(console, f"step {n}", f"{before} -> {after}")
            break
