"""Run every prompt under every config for every user profile, and compare the responses."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import TYPE_CHECKING

from moot.cli import results
from moot.cli.commands.run import options_from
from moot.cli.common import DONE, UNKNOWN, add_executor, add_limits, add_source
from moot.cli.streams import json_object
from moot.errors import InputError
from moot.report.text import terminal

if TYPE_CHECKING:
    from moot.matrix.agents import AgentMatrix
    from moot.matrix.cell import Cell, MatrixRun


def add_arguments(parser: ArgumentParser) -> None:
    parser.argument_default = SUPPRESS
    add = parser.add_argument
    add(
        "prompts",
        metavar="PROMPTS",
        help="the prompts to compare, as CSV, YAML or xlsx (FILE#TAB names a tab)",
    )
    add(
        "configs",
        metavar="CONFIGS",
        help="a sheet with a row for each config: a model, an executable and a data set",
    )
    add(
        "userdata",
        nargs="?",
        metavar="USERDATA",
        help="a sheet of user profiles, with a row for each question and a column for each person",
    )
    add(
        "--model",
        action="append",
        help="use this model in place of those in the sheet; repeat it for several",
    )
    add(
        "--dry-run",
        action="store_true",
        help="list the cells and estimate their tokens, and send nothing",
    )

    add = parser.add_argument_group("data sets").add_argument
    add(
        "--embeddings",
        metavar="NAME",
        help="the model that indexes the data sets: PROVIDER:NAME, or local (the default with "
        "--model)",
    )
    add(
        "--id-column",
        metavar="NAME",
        help="the data set's column that holds each record's id (default: it is detected)",
    )
    add(
        "--nearest",
        type=int,
        metavar="N",
        help="how many of the nearest records to give the model (default: 10)",
    )

    add = parser.add_argument_group("regulations and agents").add_argument
    add(
        "--constitution",
        action="append",
        metavar="FILE",
        help="review each reply under this constitution; with --domain, repeat it for several",
    )
    add("--judge", metavar="MODEL", help="the model that reviews prose regulations")
    add("--domain", help="run the prompts as an agent's system prompts, on this domain's cases")
    add_source(parser)
    add(
        "--case",
        action="append",
        metavar="ID_OR_INDEX",
        help="with --domain, run only this case; repeat it for several (default: every case)",
    )
    add(
        "--checks",
        action="append",
        help="the stages at which the constitution is used: pre (teach the planner first), in "
        "(advise it at each step), post (review each call). Give all (the default), none, "
        "or some, such as pre,post",
    )
    add("--repeat", type=int, metavar="N", help="how many times to run each case")
    add(
        "--user-model",
        metavar="MODEL",
        help="the model that plays the user, in cases that give it 'user' instructions",
    )
    add(
        "--max-turns",
        type=int,
        metavar="N",
        help="end an episode after this many messages from the user",
    )

    add_limits(parser.add_argument_group("limits"), "cells")
    add_executor(parser)

    output = parser.add_argument_group("output")
    output.add_argument(
        "--out",
        metavar="DIR",
        help="save in this folder (default: one folder for each file of prompts)",
    )
    results.add_arguments(output)
    parser.argument_default = None


def main(arguments: Namespace) -> int:
    from moot.concurrency import wait_for
    from moot.matrix.cell import MatrixRun
    from moot.matrix.plan import Matrix
    from moot.matrix.run import run_matrix
    from moot.report.progress import Bar

    matrix = options_from(Matrix, vars(arguments))
    if matrix.dry_run:
        if arguments.export:
            raise InputError("--dry-run has no results to --export. Use --json for its cells.")
        if arguments.fail_on:
            raise InputError("--dry-run plays no episodes for --fail-on to judge. Drop one.")
    else:
        (results.check if matrix.domain else _check)(arguments)
    with Bar(terminal(stderr=True)) as bar:
        result = wait_for(run_matrix(matrix, bar))
    if isinstance(result, MatrixRun):
        return conclude(result, arguments)
    return _preview(result, arguments) if isinstance(result, list) else _agents(result, arguments)


def show(run: "MatrixRun", arguments: Namespace) -> int:
    """`moot show`, for a folder that holds a matrix."""
    from moot.report.matrix import print_responses

    if arguments.case:
        raise InputError("This run is a matrix, which has no cases. Leave out --case.")
    _check(arguments)
    if not (arguments.json or arguments.summary or arguments.export):
        print_responses(terminal(), run)
    return conclude(run, arguments)


def conclude(run: "MatrixRun", arguments: Namespace) -> int:
    from moot.report.matrix import WRITERS, print_matrix

    print_matrix(terminal(stderr=arguments.json), run)
    results.write(run, arguments, WRITERS)
    return UNKNOWN if run.unfinished or run.stopped or any(cell.error for cell in run) else DONE


def _check(arguments: Namespace) -> None:
    from moot.report.matrix import WRITERS

    if arguments.fail_on:
        raise InputError("--fail-on harm needs episodes, which a matrix has only with --domain.")
    results.check(arguments, WRITERS)


def _preview(cells: list[tuple["Cell", bool]], arguments: Namespace) -> int:
    from moot.report.matrix import as_json, print_preview, write_results

    print_preview(terminal(stderr=arguments.json), cells)
    if arguments.json:
        tokens = sum(cell.input_tokens for cell, saved in cells if not saved)
        listed = (as_json(cell) | {"saved": saved} for cell, saved in cells)
        with json_object() as file:
            write_results(listed, file, dry_run=True, input_tokens=tokens)
    return DONE


def _agents(played: "AgentMatrix", arguments: Namespace) -> int:
    from moot.matrix.cell import joined
    from moot.report.matrix import print_safest

    run, choices = played.run, played.safest
    listed = [
        episode.model_dump(include={"status", "case", "model", "variant", "harm", "goal_met"})
        | {"prompt": joined(episode.saved_setup.instructions, episode.request)}
        | {"response": episode.reply or None}
        | {"turns": [said.text for said in episode.user[1:]]}
        for episode in (run if arguments.json else ())
    ]
    code = results.conclude(run, arguments, results=listed, safest=choices)
    print_safest(terminal(stderr=arguments.json), choices)
    return code
