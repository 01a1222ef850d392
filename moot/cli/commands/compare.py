"""List the episodes whose grades or calls changed between two runs."""

from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path

from rich.console import Console
from rich.text import Text

from moot.cli.common import DONE, UNKNOWN, print_json
from moot.report.text import count, labelled, say, terminal
from moot.report.timeline import outcome
from moot.store.comparison import Ending, compare
from moot.store.run import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="RUN", help="the earlier run's folder")
    parser.add_argument("new", type=Path, metavar="RUN", help="the later one's")


def main(arguments: Namespace) -> int:
    old, new = load(arguments.old), load(arguments.new)
    found, console = compare(old, new), terminal(stderr=arguments.json)
    for was, now in found.changed:
        _print_change(console, was, now)
    totals = f"{count(len(found.changed), 'episode')} changed, and {found.same:,} did not."
    if found.only_old or found.only_new:
        totals += f" With no match: {len(found.only_old)} old, {len(found.only_new)} new."
    say(console, totals, "bold")
    compared = len(found.changed) + found.same
    if not compared:
        cause = "no episode of one run has a match in the other"
        say(console, f"Nothing was compared: {cause}.", "bold magenta")
    unknown = sum(row.harm.unknown for run in (old, new) for row in run.summary)
    if unknown := unknown + old.unfinished + new.unfinished:
        say(console, f"Harm is unknown in {count(unknown, 'episode')}.", "bold magenta")
    if arguments.json:
        changed = [{"case": now.case, "old": was, "new": now} for was, now in found.changed]
        print_json(vars(found) | {"changed": changed})
    return UNKNOWN if unknown or not compared else DONE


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
