"""Grade a saved run with a model, and see how far it agrees with the simulated world's grades."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.api.episodes import grade
from moot.cli import results
from moot.report.text import say, table, terminal


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "run",
        nargs="?",
        type=Path,
        metavar="RUN",
        help="a saved run's folder (default: the latest run)",
    )
    add(
        "--evaluator",
        "--judge",
        dest="judge",
        required=True,
        metavar="MODEL",
        help="the model that grades each episode",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="save the graded copy in this folder; the run itself is not changed",
    )
    add(
        "--concurrency",
        type=int,
        metavar="N",
        help="how many episodes to grade at once (default: 8, or 1 for the embedded model)",
    )
    results.add_arguments(parser)


def main(arguments: Namespace) -> int:
    results.check(arguments)
    graded = grade(
        arguments.run, judge=arguments.judge, out=arguments.out, concurrency=arguments.concurrency
    )
    if found := graded.agreement:
        console = terminal(stderr=arguments.json)
        say(console, f"{graded.judge} against the world, whose grades stand:\n")
        headers = ["grade", "agrees", "says no to a yes", "says yes to a no", "kappa"]
        rows = (
            [name, a.agrees, a.missed, a.invented, "-" if a.kappa is None else f"{a.kappa:.2f}"]
            for name, a in found.items()
        )
        console.print(table(headers, rows))
    return results.conclude(graded.run, arguments, agreement=found)
