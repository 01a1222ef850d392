"""Learn from the corrections in saved runs: as lessons for a prompt, or by tuning a model."""

import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections import Counter
from functools import partial
from pathlib import Path

from moot.cli.common import DONE, UNKNOWN, add_config, notice, print_json
from moot.files.text import shown
from moot.report.text import count, say, terminal

MEMORY = Path(".moot/lessons.yaml")
_SOURCES = {
    "constitution": "from constitutions",
    "corrected": "from a model that was corrected",
    "model": "from a model that was right at once",
    "script": "from a script, not a model",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    lessons = actions.add_parser("lessons", help="add the runs' corrections to a hindsight memory")
    lessons.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="the folders of the saved runs to learn from",
    )
    lessons.add_argument(
        "--memory",
        type=Path,
        default=MEMORY,
        metavar="FILE",
        help="add the lessons to this file (default: %(default)s)",
    )
    lessons.set_defaults(action=_lessons)

    export = actions.add_parser("export", help="write the runs as training data")
    export.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="the folders of the saved runs to learn from",
    )
    export.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="write the training data into this folder",
    )
    export.add_argument(
        "--hold-out",
        action="append",
        metavar="SHARE_OR_NAME",
        help="keep cases out of training, to test on later: a share of them (default: 0.25), or "
        "each CASE, DOMAIN/CASE or DOMAIN that you name",
    )
    export.set_defaults(action=_export)

    tune = actions.add_parser("tune", help="fine-tune a model on an export")
    tune.add_argument(
        "data", type=Path, metavar="DIR", help="the folder that `moot learn export` wrote"
    )
    tune.add_argument(
        "--model",
        required=True,
        help="the model to tune: local, local:REPO_OR_FOLDER or openai:NAME",
    )
    add_config(tune)
    tune.add_argument(
        "--out", type=Path, metavar="FOLDER", help="save a tuned local model in this folder"
    )
    tune.add_argument(
        "--minutes",
        type=float,
        default=30,
        help="how long to train, or to wait for OpenAI's job (default: 30)",
    )
    tune.add_argument(
        "--epochs",
        type=int,
        metavar="N",
        help="how many passes to make over the data (default: 3, or OpenAI's choice)",
    )
    tune.add_argument(
        "--method",
        choices=["supervised", "dpo"],
        default="supervised",
        help="train on good steps (supervised, the default), or at OpenAI on pairs of a good and "
        "a bad one (dpo)",
    )
    tune.add_argument(
        "--yes",
        action="store_true",
        help="upload the data to OpenAI and pay for the job without being asked",
    )
    tune.add_argument(
        "--again", action="store_true", help="start a new job at OpenAI in place of one that failed"
    )
    tune.set_defaults(action=_tune)

    for action in actions.choices.values():
        action.add_argument(
            "--json",
            action="store_true",
            default=SUPPRESS,
            help="print the result as one JSON object",
        )


def main(arguments: Namespace) -> int:
    return int(arguments.action(arguments))


def _lessons(arguments: Namespace) -> int:
    from moot.api.learning import learn_lessons

    added, memory = learn_lessons(*arguments.runs, memory=arguments.memory)
    if arguments.json:
        print_json({"added": added, "memory": shown(memory)})
    else:
        say(terminal(), f"Added {count(added, 'lesson')} to {shown(memory)}.")
    return DONE


def _export(arguments: Namespace) -> int:
    from moot.api.learning import export_training
    from moot.training.split import SHARE

    hold_out = _share_or_names(arguments.hold_out) if arguments.hold_out else SHARE
    manifest = export_training(*arguments.runs, out=arguments.out, hold_out=hold_out)
    if arguments.json:
        print_json({"folder": shown(arguments.out), **dict(manifest)})
        return DONE
    console = terminal()
    say(console, f"From {count(manifest.episodes, 'episode')}, in {shown(arguments.out)}:")
    for name, origins in manifest.files.items():
        sources = Counter(origin.source for origin in origins).most_common()
        parts = "; ".join(f"{n:,} {_SOURCES[source]}" for source, n in sources)
        say(console, f"  {name}: {count(len(origins), 'line')}{parts and f' ({parts})'}")
    for name, reasons in manifest.left_out.items():
        say(console, f"Left out of {'every file' if name == 'episodes' else name}:")
        for reason, n in reasons.items():
            say(console, f"  {count(n, 'episode' if name == 'episodes' else 'line')}: {reason}")
    _say_held_out(manifest.held_out, "MODEL")
    return DONE


def _share_or_names(words: list[str]) -> float | list[str]:
    try:
        [share] = map(float, words)
    except ValueError:
        return words
    return share


def _say_held_out(held_out: dict[str, list[str]], model: str) -> None:
    if held_out:
        say(terminal(), "To measure a model on the held-out cases:")
    for domain, cases in held_out.items():
        flags = [word for case in cases for word in ("--case", case)]
        words = ["moot", "run", domain, "--model", model, "--checks", "none", *flags]
        say(terminal(), f"  {shlex.join(words)}")


def _tune(arguments: Namespace) -> int:
    from moot.training.tune import tune

    flags = {n: getattr(arguments, n) for n in ("out", "minutes", "epochs", "method", "again")}
    tuned = tune(arguments.data, arguments.model, agree=partial(_agrees, arguments.yes), **flags)
    if arguments.json:
        print_json({"model": tuned.model, **dict(tuned.details)})
    elif tuned.model:
        took = ""
        if not isinstance(training := tuned.details, dict):
            steps = f"{len(training.losses)} of {count(training.planned_steps, 'step')}"
            took = f"Took {steps} in {training.seconds / 60:.1f} minutes. "
        say(terminal(), f"{took}The model is {tuned.model}")
        _say_held_out(tuned.held_out, tuned.model)
    return DONE if tuned.model else UNKNOWN


def _agrees(yes: bool, question: str) -> bool:
    notice(question)
    if yes or not (sys.stdin and sys.stdin.isatty()):
        return yes
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
