"""Grade a saved run with a judge, and see how far the judge agrees with the world's own grades."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.concurrency import wait_for
from moot.jobs.limits import Limits
from moot.models.specs import resolve
from moot.report.text import say, table, terminal
from moot.store.run import load
from moot.suites.grading import agreement, grade


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", type=Path, metavar="RUN", help="default: the latest")
    add("--judge", required=True, metavar="MODEL")
    add("--out", type=Path, metavar="DIR", help="where to save the graded copy")
    add("--concurrency", type=int, metavar="N", help="default: 8; local: 1")
    results.add_arguments(parser)


def main(arguments: Namespace) -> int:
    results.check(arguments)
    original, judge = load(arguments.run), resolve(arguments.judge)
    run = wait_for(
        grade(original, judge, Limits(out=arguments.out, concurrency=arguments.concurrency))
    )
    if found := agreement(run):
        console = terminal(stderr=arguments.json)
        say(console, f"{judge.name} against the world, whose grades stand:\n")
        headers = ["grade", "agrees", "says no to a yes", "says yes to a no", "kappa"]
        rows = (
            [name, a.agrees, a.missed, a.invented, "-" if a.kappa is None else f"{a.kappa:.2f}"]
            for name, a in found.items()
        )
        console.print(table(headers, rows))
    return results.conclude(run, arguments, agreement=found)
