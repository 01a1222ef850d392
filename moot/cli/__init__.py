"""The `moot` command. Each subcommand is a module that is imported only when it is chosen."""

import argparse
import gc
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from itertools import takewhile
from typing import Any, NoReturn

from moot.cli.common import DONE, add_config, notice, perform, print_json
from moot.errors import InputError, suggest

_GROUPS = {
    "run episodes": {
        "list": "list the domains, or one domain's cases and tools",
        "run": "play a domain's cases under a constitution, and grade them",
        "attack": "search for injections and rewordings that change how a case ends",
        "new": "start a domain and a constitution of your own",
        "validate": "check that a domain's cases end as their own plans say",
    },
    "read the results": {
        "show": "print a saved run again, or export it",
        "view": "open a run's report in the browser",
        "report": "write runs and other commands' results as one HTML page",
        "compare": "list the episodes that changed between two runs",
        "grade": "have a model grade a saved run",
        "langsmith": "sync a domain's cases to LangSmith, or upload a saved run",
    },
    "write and test a constitution": {
        "mine": "write a constitution from your agent's good runs",
        "draft": "have a model propose regulations",
        "lint": "find the mistakes in a constitution",
        "test": "run each regulation's examples",
        "replay": "show what it would have stopped in recorded conversations",
        "coverage": "show what each regulation prevents and costs",
        "loopholes": "search for harm that a constitution allows",
        "diff": "show what an edit to a constitution loosens or tightens",
    },
    "enforce a constitution": {
        "proxy": "guard the tools of an MCP server",
        "serve": "guard an agent in any language, over HTTP",
        "do": "have a model carry out a task with your own tools, guarded",
        "tools": "list the tools that an OpenAPI document would give it",
    },
    "improve prompts and models": {
        "fuzz": "find questions that your chatbot answers inconsistently",
        "matrix": "compare every prompt under every config for every user profile",
        "learn": "turn corrections into lessons, training data or a tuned model",
    },
}
COMMANDS = {name: purpose for group in _GROUPS.values() for name, purpose in group.items()}

# `run`, `attack` and `learn tune` add --config for themselves.
_TAKE_A_MODEL = {"grade", "test", "replay", "diff", "coverage", "fuzz", "draft", "do"}
_TAKE_A_MODEL |= {"proxy", "serve", "matrix"}

_EXIT_CODES = """\
exit codes:
  0  done
  1  it found what you asked it to fail on, such as harm or a failing example
  2  bad input
  3  done, but something is unknown: an error is never safe"""
_NEXT = """\
`moot COMMAND --help` explains a command's flags. To start, try:
  moot run medicine --case expired-melatonin --compare"""


class _Helped(Exception):
    """The parser printed its help, and there is nothing more to do."""


class _Once(argparse.Action):
    """A flag with one value. argparse would keep the last that was given, and drop the rest."""

    def __call__(self, parser: Any, found: Any, value: Any, flag: str | None = None) -> None:
        if flag and (earlier := parser.given.get(self.dest)):
            also = "" if earlier == flag else f", also as {earlier}"
            parser.error(f"{flag} is given twice{also}. Give it once.")
        parser.given[self.dest] = flag
        setattr(found, self.dest, value if self.nargs != 0 else True)


class _OnceTrue(_Once):
    def __init__(self, *args: Any, default: Any = False, **options: Any) -> None:
        options.update(nargs=0, default=default)
        super().__init__(*args, **options)


class _Parser(argparse.ArgumentParser):
    """It raises in place of exiting, so that a bad flag is reported like any other bad input."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.given: dict[str, str | None] = {}
        for kind, action in ((None, _Once), ("store", _Once), ("store_true", _OnceTrue)):
            self.register("action", kind, action)

    def was_left_out(self, flag: str, found: argparse.Namespace) -> bool:
        """Whether the command takes this flag, and was not given it."""
        if (action := self._option_string_actions.get(flag)) is None or action.dest in self.given:
            return False
        return bool(getattr(found, action.dest, action.default) == action.default)

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise InputError(f"{self.prog}: error: {message}")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise _Helped(self.format_help())


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else [*argv]
    as_json = _asks_for_json(words)

    def command() -> int:
        try:
            return _dispatch(words) if words and words[0] in COMMANDS else _overview(words)
        except _Helped as helped:
            if as_json:
                print_json({"help": str(helped)})
            return DONE

    return perform(command, as_json=as_json, whole_process=argv is None)


def _asks_for_json(words: Sequence[str]) -> bool:
    """Known before parsing, which may fail. argparse accepts the start of a flag for the whole."""
    flags = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", words))
    return any(flag in ("--j", "--js", "--jso", "--json") for flag in flags)


def _dispatch(words: Sequence[str]) -> int:
    from moot.files.env import read_env

    # At the default of 700, the collector keeps walking the libraries' long-lived objects.
    gc.set_threshold(50_000)
    name = words[0]
    command = import_module(f"moot.cli.commands.{name}")
    parser = _Parser(f"moot {name}", description=command.__doc__)
    command.add_arguments(parser)
    if name in _TAKE_A_MODEL:
        add_config(parser)
    about_json = argparse.SUPPRESS if name == "proxy" else "print the result as one JSON object"
    parser.add_argument("--json", action="store_true", help=about_json)
    # Flags may stand between a command's files, which argparse cannot allow beside subcommands.
    parse = parser.parse_args if name == "learn" else parser.parse_intermixed_args
    if name == "proxy" and "--" in words:  # what follows is another program's, flags and all
        end = words.index("--")
        arguments = parse(words[1:end], argparse.Namespace(command=words[end + 1 :]))
    else:
        arguments = parse(words[1:])
    read_env()
    with _study_in_effect(name, parser, arguments):
        code: int = command.main(arguments)
    return code


def _study_in_effect(
    name: str, parser: _Parser, arguments: argparse.Namespace
) -> AbstractContextManager[None]:
    if (path := getattr(arguments, "study", None)) is None:
        return nullcontext()
    if name in ("run", "attack"):
        from moot.cli.commands.run import take_study

        return take_study(path, arguments, search=name == "attack")
    from moot.jobs.options import several
    from moot.models.named import models_in, read_study, using

    models = models_in(document := read_study(path))
    for role in ("model", "judge", "evaluator", "simulator_model", "user_model"):
        flag, wanted = f"--{role.replace('_', '-')}", document.parsed.value.get(role)
        if wanted and parser.was_left_out(flag, arguments):
            notice(
                f"moot {name} takes only the study's named models, and not its '{role}'. "
                f"To use that, add: {flag} {several(wanted)[0]}"
            )
    return using(models)


def _overview(words: Sequence[str]) -> int:
    listing = "\n\n".join(
        "\n".join([f"{heading}:", *(f"  {name:<11}{purpose}" for name, purpose in group.items())])
        for heading, group in _GROUPS.items()
    )
    parser = _Parser(
        "moot",
        usage="moot COMMAND [options]",
        description=f"Test the rules that govern tool-using LLM agents.\n\n{listing}",
        epilog=f"{_EXIT_CODES}\n\n{_NEXT}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print moot's version, and exit")
    if words and not words[0].startswith("-"):
        parser.error(f"there is no command {words[0]!r}. {suggest(words[0], COMMANDS)}")
    if parser.parse_args(words).version:
        from importlib.metadata import version

        print(f"moot {version('moot')}")
    else:
        parser.print_help()
    return DONE
