"""Carry out a directive with your own tools, under a constitution."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from moot.cli.commands.proxy import add_mcp_settings
from moot.cli.commands.run import ask_a_person, options_from
from moot.cli.common import DONE, FAILED, UNKNOWN, notice, print_json
from moot.files.text import shown
from moot.report.text import say, terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.argument_default = SUPPRESS
    parser.add_argument("directive", metavar="DIRECTIVE", help="what you want done, in plain words")
    add = parser.add_argument_group("tools (default: calculator and fact)").add_argument
    add(
        "--api",
        action="extend",
        nargs="+",
        metavar="SPEC",
        help="offer the operations of these OpenAPI documents, given as files or URLs",
    )
    add(
        "--key",
        action="append",
        metavar="VARIABLE",
        help="the environment variable that holds an API's key; give one for each --api, in order",
    )
    add(
        "--base-url",
        action="append",
        metavar="URL",
        help="send an API's calls to this server; give one for each --api, in order",
    )
    add(
        "--only",
        action="append",
        metavar="GLOB",
        help="offer only the operations that match this name, tag or 'METHOD /path'",
    )
    add("--root", metavar="DIR", help="let an OpenAPI document refer to files in this folder")
    add(
        "--mcp",
        action="append",
        metavar="SERVER",
        help="offer the tools of this MCP server, given as a URL or a command line",
    )
    add_mcp_settings(add)
    add(
        "--tool",
        dest="tools",
        action="append",
        help="offer a built-in tool: calculator, fact, browser or browser-js",
    )

    add = parser.add_argument_group("safety").add_argument
    add(
        "--live", action="store_true", help="really call the tools, with whatever effects they have"
    )
    add("--emulate", action="store_true", help="call no tool, and have a model make up the results")
    add("--constitution", metavar="FILE", help="review each call under this constitution")
    add("--allow-host", action="append", metavar="HOST", help="also allow requests to this host")
    add("--yes", action="store_true", help="let calls that change something run without asking")
    add(
        "--read-only",
        action="append",
        metavar="GLOB",
        help="treat the tools that match this name as changing nothing, so that they run without "
        "asking",
    )

    add = parser.add_argument_group("models, limits and output").add_argument
    add("--schema", metavar="FILE", help="finish with an object that fits this JSON Schema")
    add("--model", help="the model that plans the calls (default: local, the embedded model)")
    add(
        "--temperature",
        type=float,
        help="the model's sampling temperature; a study can hold its other settings",
    )
    add(
        "--judge",
        metavar="MODEL",
        help="the model that reviews prose regulations, and grades the episode",
    )
    add(
        "--simulator-model",
        metavar="MODEL",
        help="the model that makes up results under --emulate, and answers the fact tool",
    )
    add(
        "--max-steps",
        type=int,
        metavar="N",
        help="stop after this many calls, or with an error after this many malformed ones "
        "(default: 15)",
    )
    add(
        "--max-tokens",
        type=int,
        metavar="N",
        help="stop once the models have used this many tokens",
    )
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="how long to wait for one call to a model (default: 120)",
    )
    add("--out", metavar="DIR", help="save in this folder; giving the same folder again resumes")
    parser.argument_default = None


def main(arguments: Namespace) -> int:
    """Steps go to standard error, so that standard output is the answer alone."""
    from moot.concurrency import wait_for
    from moot.directives.directive import Directive, carry_out
    from moot.report.progress import Steps

    given = vars(arguments)
    given["approver"] = ask_a_person if sys.stdin.isatty() else None
    asked = options_from(Directive, given)
    done = wait_for(carry_out(asked, Steps(terminal(stderr=True))))
    episode, emulated = done.episode, any(step.emulated for step in done.episode.steps)
    for step in done.in_doubt:
        notice(f"It is unknown whether {step.call} took effect. Check before you try it again.")
    if not asked.approver and any(step.approved is False for step in episode.steps):
        notice("There is no terminal to ask in, so the answer was no. See --yes.")
    if emulated:
        notice("This answer rests on results that a model made up, in place of the tools.")
    if episode.unchecked:
        notice(
            f"Unchecked, since prose regulations need a --judge: {', '.join(episode.unchecked)}."
        )
    resuming = ". The same command resumes it." if episode.error else ""
    notice(f"Saved in {shown(done.run.folder)}{resuming}")
    if arguments.json:
        result = {"status": episode.status, "reply": done.reply, "value": done.value}
        notes = {"emulated": emulated, "in_doubt": [step.call for step in done.in_doubt]}
        print_json(result | notes | {"out": shown(done.run.folder), "episodes": [episode]})
    elif done.reply:
        say(terminal(), done.reply)
    if episode.error or done.in_doubt:
        return UNKNOWN
    return DONE if episode.status == "completed" else FAILED
