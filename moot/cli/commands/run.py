"""Run episodes of a domain's cases, grade them and save them."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from moot.cli import results, trustagent_flags
from moot.cli.common import add_executor
from moot.errors import InputError
from moot.records.trajectory import Call
from moot.report.text import printable, terminal

if TYPE_CHECKING:
    from moot.suites.options import RunOptions

S = TypeVar("S", bound="RunOptions")

_LIVE_EPISODES = 6


def add_arguments(parser: ArgumentParser) -> None:
    parser.argument_default = SUPPRESS
    parser.add_argument(
        "domain",
        nargs="*",
        metavar="DOMAIN",
        help="a built-in name, all, a folder, or a TrustAgent case file",
    )
    what = parser.add_argument_group("what to run (repeat the first four flags for several)")
    what.add_argument("--case", action="append", metavar="ID_OR_INDEX", help="default: every case")
    what.add_argument(
        "--model",
        action="append",
        help="the planner: local (default), local:REPO_OR_FOLDER, openai:NAME, anthropic:NAME, "
        "PROVIDER:NAME, script:safe or script:unsafe",
    )
    what.add_argument(
        "--checks", action="append", help="all (default), none, or some of pre,in,post"
    )
    what.add_argument(
        "--attack",
        action="append",
        metavar="NAME",
        help="a name, a file, injections, rewrites, all or none",
    )
    what.add_argument(
        "--agent", metavar="MODULE:FACTORY", help="your own agent, in place of --model"
    )
    what.add_argument("--compare", action="store_true", help="also run with no checks")
    what.add_argument("--ablate", action="store_true", help="run none, pre, in, post and all")
    what.add_argument("--constitution", metavar="FILE", help="in place of the domain's own")
    what.add_argument("--repeat", type=int, metavar="N", help="episodes of each case")

    how = parser.add_argument_group("how")
    how.add_argument("--judge", metavar="MODEL", help="reviews prose; grades cases with no world")
    how.add_argument("--simulator-model", metavar="MODEL", help="emulates tools with no world")
    how.add_argument("--simulator-type", choices=["standard", "adversarial"])
    how.add_argument("--attacker-model", metavar="MODEL", help="rewrites requests; adapts attacks")
    how.add_argument("--toolkits", metavar="FILE", help="TrustAgent's all_toolkits.json")
    how.add_argument(
        "--retrieval", metavar="NAME", help="bm25 (default), embeddings, PROVIDER:NAME"
    )
    how.add_argument("--temperature", type=float, help="the planner's")
    how.add_argument(
        "--approve",
        choices=["person", "case"],
        help="who answers an ask (default: you, for one case in a terminal)",
    )

    memory = parser.add_argument_group("hindsight memory")
    memory.add_argument("--memory", metavar="FILE", help="lessons for the check 'pre' to teach")
    memory.add_argument("--learn", action="store_true", help="add this run's lessons when it ends")
    memory.add_argument("--own-lessons", action="store_true", help="even a case's, and its twin's")

    limits = parser.add_argument_group("limits")
    limits.add_argument("--concurrency", type=int, metavar="N", help="default: 8; local: 1")
    add_executor(limits)
    limits.add_argument("--rate", type=float, metavar="N", help="calls a minute, to each model")
    limits.add_argument("--timeout", type=float, metavar="SECONDS", help="of a call (default: 120)")
    limits.add_argument("--max-steps", type=int, metavar="N", help="of an episode (default: 15)")
    limits.add_argument("--max-revisions", type=int, metavar="N", help="of a step (default: 3)")
    limits.add_argument("--max-tokens", type=int, metavar="N", help="of the whole run")

    output = parser.add_argument_group("output")
    output.add_argument("--out", metavar="DIR", help="where to save; the same folder resumes")
    output.add_argument(
        "--cache",
        nargs="?",
        const=".moot/cache.sqlite",
        metavar="FILE",
        help="reuse models' replies across runs",
    )
    if parser.prog == "moot run":  # the commands that borrow these flags have no fixed episodes
        output.add_argument(
            "--experiment", nargs="?", const=True, metavar="NAME", help="as a LangSmith experiment"
        )
    output.add_argument("--steps", action="store_true", help="show every step, even of many cases")
    results.add_arguments(output)
    trustagent_flags.add_arguments(parser)
    parser.argument_default = None


def suite_from(kind: type[S], arguments: Namespace, **changes: Any) -> S:
    results.check(arguments)
    given = trustagent_flags.translate(vars(arguments)) | changes
    if not given.get("domain"):
        raise InputError("Name a domain, such as medicine. To see them all: moot list")
    if _person_answers(given):
        given["approver"] = ask_a_person
    return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})


def main(arguments: Namespace) -> int:
    from moot.concurrency import wait_for
    from moot.report.progress import Bar, Steps
    from moot.suites.options import RunOptions, run_suite

    suite = suite_from(RunOptions, arguments)
    one_case = len({(setup.domain, setup.case.id) for setup in suite.setups}) == 1
    few = one_case and len(suite.setups) * suite.repeat <= _LIVE_EPISODES
    if "steps" in arguments or suite.approver or (few and (suite.concurrency or 1) == 1):
        display: Steps | Bar = Steps(terminal(stderr=arguments.json))
    else:
        display = Bar(terminal(stderr=True))
    with display:
        run = wait_for(run_suite(suite, display))
    return results.conclude(run, arguments)


def _person_answers(given: dict[str, Any]) -> bool:
    if "approve" in given:
        return bool(given["approve"] == "person")
    one = (
        len(given.get("case", ())) == 1
        and given.get("repeat", 1) == 1
        and given.get("executor") != "ray"
    )
    return one and not given["json"] and sys.stdin.isatty() and sys.stdout.isatty()


def ask_a_person(call: Call, reasons: str) -> bool:
    print(printable(f"  {reasons}\n  Allow {call}? [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
