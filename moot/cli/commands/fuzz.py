"""Ask your chatbot one thing in two ways, and find where its answers differ."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli.common import DONE, UNKNOWN, print_json
from moot.errors import InputError
from moot.files.text import shown
from moot.formats.langfuzz import Config, read_config
from moot.fuzz.session import fuzz, fuzzer_for
from moot.models.specs import TIMEOUT
from moot.report.fuzz import Screen, announce, as_json, summarise
from moot.report.text import say, terminal

KEPT = Path("kept-questions.jsonl")


def add_arguments(parser: ArgumentParser) -> None:
    def option(name: str, *aliases: str, metavar: str = "N", help: str) -> None:
        spellings = dict.fromkeys([*aliases, f"--{name}", f"--{name.replace('_', '-')}"])
        parser.add_argument(*spellings, dest=name, metavar=metavar, help=help)

    add = parser.add_argument
    add(
        "config",
        type=Path,
        metavar="CONFIG",
        help="a YAML file in LangFuzz's format, which describes your chatbot",
    )
    add(
        "--dump",
        type=Path,
        metavar="FILE",
        help="write every pair of questions to this file, in place of reviewing them or using "
        "LangSmith",
    )
    option("n", help="how many pairs of questions to ask (default: 10)")
    option("max_concurrency", help="how many questions your chatbot is asked at once (default: 10)")
    option(
        "n_prefill_questions", help="how many pairs to keep ready while you review (default: 10)"
    )
    option(
        "max_similarity",
        help="review only pairs whose answers are at most this alike, out of 10 (default: 10)",
    )
    option(
        "persistence_path",
        "-p",
        metavar="FILE",
        help="remember the questions in this file, so that later runs ask new ones",
    )
    option(
        "dataset_id",
        metavar="ID",
        help="add the questions that you keep to this LangSmith dataset (default: a new one)",
    )
    option(
        "question_gen_model",
        "--model",
        metavar="MODEL",
        help="the model that writes the questions (default: local)",
    )
    option(
        "judge_model",
        "--judge",
        metavar="MODEL",
        help="the model that scores how alike two answers are (default: local embeddings do)",
    )
    add(
        "--keep",
        type=Path,
        default=KEPT,
        metavar="FILE",
        help="add the questions that you keep to this file (default: %(default)s)",
    )
    add(
        "--timeout",
        type=float,
        default=TIMEOUT,
        metavar="SECONDS",
        help="how long to wait for one answer (default: 120)",
    )
    add("--out", type=Path, metavar="DIR", help="save the run in this folder")


def main(arguments: Namespace) -> int:
    flags = {key: value for key, value in vars(arguments).items() if key in Config.model_fields}
    config, dump, timeout = read_config(arguments.config, flags), arguments.dump, arguments.timeout
    fuzzer = fuzzer_for(config, timeout)
    if not dump and not (sys.stdin and sys.stdin.isatty()):
        raise InputError(
            "The review needs a terminal. Run it in one, or write the pairs to a file: "
            f"moot fuzz {shlex.quote(str(arguments.config))} --dump results.json"
        )
    aside = terminal(stderr=True)
    screen = Screen(aside, config.n)
    announce(aside, fuzzer, reviewing=not dump)
    reviewer = None if dump else screen.review
    outcome = fuzz(fuzzer, dump or arguments.keep, reviewer, arguments.out, timeout, screen)
    review = outcome.review
    if arguments.json:
        print_json(as_json(outcome, review))
    else:
        summarise(console := terminal(), outcome, review)
        if dump and outcome.pairs:
            say(console, f"The scored pairs are in {shown(dump)}.")
    return UNKNOWN if outcome.errors or outcome.stopped or (review and review.unsent) else DONE
