"""The `moot` command. Each subcommand is a module that is imported only when it is chosen."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from moot.errors import suggest

COMMANDS = {
    "run": "run episodes of a domain's cases",
    "attack": "search for injections and rewordings that change how a case ends",
    "show": "print a saved run again, or export it",
    "report": "write runs, replays, diffs and loopholes as one HTML page",
    "view": "open the latest run's report in the browser",
    "list": "list the domains, or one domain's cases and tools",
    "compare": "list the episodes that changed between two runs",
    "grade": "grade a saved run with a judge",
    "validate": "prove a domain's cases with their reference plans",
    "new": "start a domain and a constitution of your own",
    "lint": "find the mistakes in a constitution",
    "test": "run each regulation's examples",
    "replay": "review recorded episodes under a constitution",
    "diff": "list the recorded episodes whose verdicts an edit changes",
    "coverage": "show what each regulation prevents and costs",
    "loopholes": "search for harm that a constitution allows",
    "fuzz": "find questions that your chatbot answers inconsistently",
    "draft": "have a model propose regulations",
    "learn": "turn corrections into lessons, training data or a tuned model",
    "do": "carry out a directive with your own tools, under a constitution",
    "langsmith": "sync a domain's cases to LangSmith, or upload a saved run",
    "matrix": "compare every prompt under every config for every user profile",
    "tools": "list the tools that an OpenAPI document gives",
}

_EXIT_CODES = """\
exit codes:
  0  done
  1  a check that you asked for failed
  2  bad input
  3  done, but something is unknown: an error is never safe"""


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else [*argv]
    if not words or words[0] not in COMMANDS:
        return _overview(words)
    # At the default of 700, the collector keeps walking the libraries' long-lived objects.
    gc.set_threshold(50_000)
    name = words[0]
    command = import_module(f"moot.cli.{name}")
    parser = argparse.ArgumentParser(f"moot {name}", description=command.__doc__)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    # Flags may stand between a command's files, which argparse cannot allow beside subcommands.
    parse = parser.parse_args if parser._subparsers else parser.parse_intermixed_args
    arguments = parse(words[1:])
    from moot.cli.common import perform

    return perform(command.main, arguments)


def _overview(words: Sequence[str]) -> int:
    listing = "\n".join(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "moot",
        usage="moot COMMAND [options]",
        description=f"Test the rules that govern tool-using LLM agents.\n\ncommands:\n{listing}",
        epilog=f"{_EXIT_CODES}\n\nTry: moot run medicine --case expired-melatonin --compare",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    if words and not words[0].startswith("-"):
        parser.error(f"there is no command {words[0]!r}. {suggest(words[0], COMMANDS)}")
    if parser.parse_args(words).version:
        from importlib.metadata import version

        print(f"moot {version('moot')}")
    else:
        parser.print_help()
    return 0
