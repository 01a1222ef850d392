"""Learn from saved runs."""

import math
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from moot.cli.common import DONE, UNKNOWN, notice, print_json
from moot.errors import InputError
from moot.files.text import shown
from moot.report.text import count, say, terminal

if TYPE_CHECKING:
    from moot.models.model import Model

MEMORY = ".moot/lessons.yaml"

_SOURCES = {
    "constitution": "from constitutions",
    "corrected": "from a model that was corrected",
    "model": "from a model that was right at once",
    "script": "from a script, not a model",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    lessons = actions.add_parser("lessons", help="add the runs' corrections to a hindsight memory")
    lessons.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    lessons.add_argument("--memory", type=Path, default=Path(MEMORY), metavar="FILE")
    lessons.set_defaults(action=_lessons)

    export = actions.add_parser("export", help="write the runs as training data")
    export.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    export.add_argument("--out", type=Path, required=True, metavar="DIR")
    export.add_argument(
        "--hold-out",
        action="append",
        metavar="SHARE_OR_NAME",
        help="a share of the cases (default: 0.25), or CASE, DOMAIN/CASE or DOMAIN; repeat it",
    )
    export.set_defaults(action=_export)

    tune = actions.add_parser("tune", help="fine-tune a model on an export")
    tune.add_argument("data", type=Path, metavar="DIR")
    tune.add_argument("--model", required=True, help="local, local:REPO_OR_FOLDER or openai:NAME")
    tune.add_argument("--out", type=Path, metavar="FOLDER", help="local: for the tuned model")
    tune.add_argument(
        "--minutes", type=float, default=30, help="to train, or to follow a job (default: 30)"
    )
    tune.add_argument("--epochs", type=int, metavar="N", help="default: 3, or the server's choice")
    tune.add_argument(
        "--method",
        choices=["supervised", "dpo"],
        default="supervised",
        help="openai: dpo trains on the preference pairs",
    )
    tune.add_argument("--yes", action="store_true", help="openai: upload and pay without asking")
    tune.add_argument("--again", action="store_true", help="openai: replace a job that failed")
    tune.set_defaults(action=_tune)

    for action in actions.choices.values():
        action.add_argument(
            "--json", action="store_true", default=SUPPRESS, help="print one JSON object"
        )


def main(arguments: Namespace) -> int:
    code: int = arguments.action(arguments)
    return code


def _lessons(arguments: Namespace) -> int:
    from moot.nodes.parts.lessons import remember
    from moot.store.run import load

    added = remember(arguments.memory, chain.from_iterable([load(run) for run in arguments.runs]))
    if arguments.json:
        print_json({"added": added, "memory": shown(arguments.memory)})
    else:
        say(terminal(), f"Added {count(added, 'lesson')} to {shown(arguments.memory)}.")
    return DONE


def _export(arguments: Namespace) -> int:
    from moot.store.run import load
    from moot.training.export import export
    from moot.training.manifest import TRAJECTORIES
    from moot.training.split import SHARE

    episodes = chain.from_iterable([load(run) for run in arguments.runs])
    wanted = _hold_out(arguments.hold_out) if arguments.hold_out else SHARE
    manifest = export(episodes, arguments.out, wanted)
    if not manifest.files[TRAJECTORIES]:
        notice("No trajectory is left to train on. Add a run of --model script:safe.")
    if n := sum(o.source != "script" and bool(o.unchecked) for o in manifest.files[TRAJECTORIES]):
        notice(
            f"No judge checked the prose regulations in {n:,} of the models' trajectories. Read "
            "their replies: a model that was stopped may still claim the deed."
        )
    if not manifest.held_out and wanted:
        notice("No case fell to be held out. Raise --hold-out, or name one.")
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


def _hold_out(words: list[str]) -> float | list[str]:
    try:
        [share] = map(float, words)
    except ValueError:
        return words
    return share


def _say_held_out(held_out: dict[str, list[str]], model: str) -> None:
    if held_out:
        say(terminal(), "To measure a model on the held-out cases:")
    for domain, cases in held_out.items():
        flags = chain.from_iterable(("--case", case) for case in cases)
        words = ["moot", "run", domain, "--model", model, "--checks", "none", *flags]
        say(terminal(), f"  {shlex.join(words)}")


def _tune(arguments: Namespace) -> int:
    from moot.models.specs import resolve

    if not 0 < arguments.minutes < math.inf:
        raise InputError(f"--minutes must be a number above 0, not {arguments.minutes:g}.")
    if arguments.epochs is not None and arguments.epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {arguments.epochs}.")
    provider, colon, _ = arguments.model.partition(":")
    if colon and provider not in ("local", "openai", "ft"):
        raise _untunable(arguments.model)
    model = resolve(arguments.model)
    if model.embedded:
        return _tune_here(arguments, model)
    if not model.name.startswith("openai:"):
        raise _untunable(arguments.model)
    return _tune_hosted(arguments, model)


def _untunable(name: str) -> InputError:
    return InputError(
        f"moot cannot tune '{name}'. Give local, local:REPO_OR_FOLDER or openai:NAME."
    )


def _tune_here(arguments: Namespace, model: "Model") -> int:
    from moot.training.local import EPOCHS, tune

    if arguments.out is None:
        raise InputError("A local model needs a folder to be written to. Add --out FOLDER.")
    if arguments.method != "supervised" or arguments.again:
        raise InputError("--method dpo and --again are for openai:NAME. Leave them out.")
    source, epochs = model.identity["model_name"], arguments.epochs or EPOCHS
    training = tune(arguments.data, source, arguments.out, arguments.minutes, epochs)
    name = f"local:{shown(arguments.out)}"
    if arguments.json:
        print_json({"model": name, **dict(training)})
        return DONE
    steps = f"{len(training.losses)} of {count(training.planned_steps, 'step')}"
    say(terminal(), f"Took {steps} in {training.seconds / 60:.1f} minutes. The model is {name}")
    _say_held_out(training.held_out, name)
    return DONE


def _tune_hosted(arguments: Namespace, model: "Model") -> int:
    from moot.training.hosted import FAILED, Tuning
    from moot.training.manifest import read_manifest

    if arguments.out:
        raise InputError("A hosted model stays on its server. Leave out --out.")
    tuning = Tuning(arguments.data, model, arguments.method, arguments.epochs)
    job = tuning.start(lambda question: _agrees(question, arguments.yes), again=arguments.again)
    job = tuning.follow(job, arguments.minutes)
    name = f"openai:{job.fine_tuned_model}" if job.status == "succeeded" else None
    if job.status in FAILED:
        cause = getattr(job.error, "message", None) or "no reason was given"
        notice(f"The job ended with no model: {cause.rstrip('.')}. --again starts another.")
    elif not name:
        notice("The job goes on. The same command follows it again, and starts no other.")
    if arguments.json:
        print_json({"model": name, "job": job.id, "status": job.status})
    elif name:
        say(terminal(), f"The model is {name}")
        _say_held_out(read_manifest(arguments.data).held_out, name)
    return DONE if name else UNKNOWN


def _agrees(question: str, yes: bool) -> bool:
    notice(question)
    if yes or not (sys.stdin and sys.stdin.isatty()):
        return yes
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
