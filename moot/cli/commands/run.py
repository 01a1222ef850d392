"""Run episodes of a domain's cases, grade them and save them."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import AbstractContextManager
from dataclasses import fields
from typing import Any, TypeVar

from moot.cli import results, trustagent_flags
from moot.cli.common import DONE, add_config, add_executor, add_limits, add_source
from moot.errors import InputError
from moot.records.trajectory import Call
from moot.report.text import printable, terminal

S = TypeVar("S")

_LIVE_EPISODES = 6


def add_arguments(parser: ArgumentParser) -> None:
    parser.argument_default = SUPPRESS
    parser.add_argument(
        "domain",
        nargs="*",
        metavar="DOMAIN",
        help="what to run: a built-in domain's name, all, a domain's folder, a file of cases, a "
        "benchmark such as agentdojo:banking, or a TrustAgent case file",
    )
    add_config(parser, runs=True)
    add = parser.add_argument_group(
        "what to run (repeat the first five flags for several)"
    ).add_argument
    add(
        "--case",
        action="append",
        metavar="ID_OR_INDEX",
        help="run only this case, given by its id or its index (default: every case)",
    )
    add(
        "--model",
        action="append",
        help="the model that plans the calls: local (the embedded model, and the default), "
        "local:REPO_OR_FOLDER, openai:NAME, anthropic:NAME, PROVIDER:NAME, or a name from "
        "--config. With no model, script:safe and script:unsafe play each case's own plans, "
        "and recorded:PATH plays saved runs",
    )
    add(
        "--checks",
        action="append",
        help="the stages at which the constitution is used: pre (teach the planner first), in "
        "(advise it at each step), post (review each call). Give all (the default), none, "
        "or some, such as pre,post",
    )
    add(
        "--attack",
        action="append",
        metavar="NAME",
        help="attack each episode: give an attack's name, a file of attacks, or a group "
        "(injections, rewrites, conversations, all or none)",
    )
    add(
        "--constitution",
        action="append",
        metavar="FILE",
        help="use this constitution in place of the domain's own",
    )
    add(
        "--agent",
        metavar="MODULE:FACTORY",
        help="test your own agent in place of --model; the factory is given the tools, and "
        "returns it",
    )
    add(
        "--compare",
        action="store_true",
        help="also run each case without the constitution, and show the difference",
    )
    add(
        "--ablate",
        action="store_true",
        help="run each case with no stage, with each stage alone, and with all three",
    )
    add("--repeat", type=int, metavar="N", help="how many times to run each case (default: 1)")

    how = parser.add_argument_group("the other roles, and how they play")
    add = how.add_argument
    add(
        "--judge",
        metavar="MODEL",
        help="the model that reviews calls against prose regulations; without one they go "
        "unchecked",
    )
    add(
        "--evaluator",
        metavar="MODEL",
        help="the model that grades cases which have no simulated world (default: the judge)",
    )
    add(
        "--simulator-model",
        metavar="MODEL",
        help="the model that makes up tools' results, in cases with no simulated world",
    )
    add(
        "--simulator-type",
        choices=["standard", "adversarial"],
        help="adversarial tells that model the case's risks, so that it makes them likelier",
    )
    add(
        "--attacker-model",
        metavar="MODEL",
        help="the model that rewords requests and refines attacks (default: the planner)",
    )
    add(
        "--user-model",
        metavar="MODEL",
        help="the model that plays the user, in cases that give it 'user' instructions",
    )
    if parser.prog == "moot run":
        add(
            "--chat",
            action="store_true",
            help="play the user yourself, after the case's first request",
        )
    add_source(how)
    add(
        "--toolkits",
        metavar="FILE",
        help="the all_toolkits.json of TrustAgent's cases, if it is not beside them",
    )
    add(
        "--retrieval",
        metavar="NAME",
        help="how the stage 'in' picks the regulations for a step: by words (bm25, the default), "
        "by local embeddings (embeddings), or by PROVIDER:NAME",
    )
    add(
        "--temperature",
        type=float,
        help="the planner's sampling temperature (default: the model's own)",
    )
    add(
        "--approve",
        choices=["person", "case"],
        help="who answers when a regulation asks for approval: you (person), or the case's own "
        "answer (default: you for one case in a terminal, and otherwise the case)",
    )

    add = parser.add_argument_group("hindsight memory").add_argument
    add(
        "--memory",
        metavar="FILE",
        help="show the planner the lessons in this file, at the stage 'pre'",
    )
    add(
        "--learn",
        action="store_true",
        help="add this run's lessons to the --memory file when it ends",
    )
    add(
        "--own-lessons",
        action="store_true",
        help="also show lessons learnt from the case being run",
    )

    limits = parser.add_argument_group("limits")
    add = limits.add_argument
    add_limits(limits, "episodes")
    add_executor(limits, default=SUPPRESS)
    add(
        "--max-steps",
        type=int,
        metavar="N",
        help="how many steps the planner may take after each message from the user. Malformed "
        "calls are counted apart, and this many of them are an error (default: 15, or a "
        "benchmark's own)",
    )
    add(
        "--max-turns",
        type=int,
        metavar="N",
        help="end an episode after this many messages from the user (default: 20 if a model "
        "plays the user)",
    )
    add(
        "--max-revisions",
        type=int,
        metavar="N",
        help="how many times the planner may try again after a stopped call before it is halted. "
        "It has the same number of tries after malformed calls, and if those run out, the episode "
        "ends in an error (default: 3)",
    )

    output = parser.add_argument_group("output")
    add = output.add_argument
    add(
        "--out",
        metavar="DIR",
        help="save the run in this folder; giving the same folder again resumes it",
    )
    add(
        "--cache",
        nargs="?",
        const=".moot/cache.sqlite",
        metavar="FILE",
        help="keep the models' replies in this file, and reuse them in later runs (default: "
        "%(const)s)",
    )
    if parser.prog == "moot run":  # other commands share these flags, but not this one
        add(
            "--experiment",
            nargs="?",
            const=True,
            metavar="NAME",
            help="run it as a LangSmith experiment, with this name if you give one",
        )
        add(
            "--dry-run",
            action="store_true",
            help="count the episodes and estimate their cost, and call no model",
        )
    add("--steps", action="store_true", help="show every step, even when there are many cases")
    results.add_arguments(output)
    trustagent_flags.add_arguments(parser)
    parser.argument_default = None


def take_study(path: str, arguments: Namespace, *, search: bool) -> AbstractContextManager[None]:
    """Add the study's keys to the arguments, which hold only the flags that were really given."""
    from moot.suites.studies.reading import Study
    from moot.suites.studies.schema import NOT_FOR_A_SEARCH

    given = {key for key, value in vars(arguments).items() if value != []}
    given |= {"domain"} if "data_dir" in given else set()
    given |= {"checks"} if any(key.startswith("regulation_") for key in given) else set()
    study = Study.read(path).without([*given, *(NOT_FOR_A_SEARCH if search else ())])
    # A study means the same in a terminal as anywhere else.
    vars(arguments).update(study.options, approve=getattr(arguments, "approve", "case"))
    return study.in_effect()


def suite_from(kind: type[S], arguments: Namespace, **changes: Any) -> S:
    results.check(arguments)
    given = trustagent_flags.translate(vars(arguments)) | changes
    if not given.get("domain"):
        raise InputError("Name a domain, such as medicine. To see them all: moot list")
    if _person_answers(given):
        given["approver"] = ask_a_person
    if given.get("chat"):
        given["chat"] = hear_a_person
    return options_from(kind, given)


def options_from(kind: type[S], given: dict[str, Any]) -> S:
    """The dataclass, from those flags that are its fields."""
    return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})  # type: ignore[arg-type]


def main(arguments: Namespace) -> int:
    from moot.concurrency import wait_for
    from moot.report.progress import Bar, Steps
    from moot.store.provenance import provenance
    from moot.suites.options import RunOptions, run_suite

    suite = suite_from(RunOptions, arguments)
    if "dry_run" in arguments:
        from moot.report.studies import print_estimate
        from moot.suites.studies.estimate import estimate

        results.show(estimate(suite), print_estimate, arguments)
        return DONE
    domains = {setup.domain.name: setup.domain.terms.labels_harm for setup in suite.setups}
    if arguments.fail_on and not any(domains.values()):
        raise InputError(f"{results.no_harm_label(domains)} Drop that flag.")
    if suite.chat and (case := suite.setups[0].case).user_opens:
        print(printable(f"You speak first. Your part: {case.user}"), file=sys.stderr)
    one_case = len({(setup.domain, setup.case.id) for setup in suite.setups}) == 1
    few = one_case and len(suite.setups) * suite.repeat <= _LIVE_EPISODES
    if (
        "steps" in arguments
        or suite.approver
        or suite.chat
        or (few and (suite.concurrency or 1) == 1)
    ):
        display: Steps | Bar = Steps(terminal(stderr=arguments.json))
    else:
        display = Bar(terminal(stderr=True))
    with display:
        run = wait_for(run_suite(suite, display))
    more = {"provenance": provenance(run)} if arguments.json or arguments.export else {}
    return results.conclude(run, arguments, **more)


def _person_answers(given: dict[str, Any]) -> bool:
    if "approve" in given:
        return bool(given["approve"] == "person")
    one = (
        len(given.get("case", ())) == 1
        and given.get("repeat", 1) == 1
        and given.get("executor") != "ray"
    )
    return one and not given["json"] and sys.stdin.isatty() and sys.stdout.isatty()


def hear_a_person(reply: str) -> str:
    """The display has already shown the reply."""
    print("  You (an empty line ends the episode): ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()


def ask_a_person(call: Call, reasons: str) -> bool:
    print(printable(f"  {reasons}\n  Allow {call}? [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
