"""Learn from saved runs."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from moot.cli.common import DONE, print_json
from moot.reading.text import shown
from moot.report.text import count, say, terminal

MEMORY = ".moot/lessons.yaml"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    lessons = actions.add_parser("lessons", help="add the runs' corrections to a hindsight memory")
    lessons.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    lessons.add_argument("--memory", type=Path, default=Path(MEMORY), metavar="FILE")
    lessons.set_defaults(action=_lessons)
    for action in actions.choices.values():
        action.add_argument(
            "--json", action="store_true", default=SUPPRESS, help="print one JSON object"
        )


def main(arguments: Namespace) -> int:
    code: int = arguments.action(arguments)
    return code


def _lessons(arguments: Namespace) -> int:
    from moot.nodes.memory import remember
    from moot.runs.saved import load

    added = remember(arguments.memory, chain.from_iterable([load(run) for run in arguments.runs]))
    if arguments.json:
        print_json({"added": added, "memory": shown(arguments.memory)})
    else:
        say(terminal(), f"Added {count(added, 'lesson')} to {shown(arguments.memory)}.")
    return DONE
