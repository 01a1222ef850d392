"""Run each regulation's examples."""

import asyncio
from argparse import ArgumentParser, Namespace

from moot.cli.common import DONE, FAILED, UNKNOWN, notice, print_json
from moot.cli.judge_option import add_judge, judge_from
from moot.formats.catalog import likely_domain, open_constitution, open_domain, own_domain
from moot.report.text import count, say, terminal
from moot.workbench.examples import run_examples, unknown_in_examples
from moot.workbench.mutation import mutate


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("constitution", metavar="CONSTITUTION", help="a file, or a built-in name")
    add("--domain", help="whose tools fill in defaults, and whose cases help to catch mutants")
    add("--mutate", action="store_true", help="weaken each check, and report what nothing catches")
    add_judge(parser)


def main(arguments: Namespace) -> int:
    constitution = open_constitution(arguments.constitution)
    domain = open_domain(arguments.domain) if arguments.domain else likely_domain(constitution)
    if domain and not arguments.domain:
        notice(f"Using the tools of {domain.name}. --domain names another.")
    tools = domain.tools if domain else {}
    tested = asyncio.run(run_examples(constitution, tools, judge_from(arguments)))
    total = tested.passed + len(tested.failed) + len(tested.broken)
    if domain and (arguments.domain or own_domain(constitution)):
        tested.failed += constitution.unknown_tools(tools, domain.name)
        tested.failed += unknown_in_examples(constitution, tools, domain.name)
    cases = domain if domain and domain.world_type else None
    mutants = mutate(constitution, tools, cases) if arguments.mutate else []
    survivors = [
        constitution.problem(m.regulation, f"can be weakened unnoticed: {m.change}.", "require")
        for m in mutants
        if not m.caught_by
    ]
    problems = [*tested.failed, *tested.broken, *survivors]
    console = terminal(stderr=arguments.json)
    for problem in problems:
        say(console, problem, "red")
    say(console, f"{tested.passed} of {count(total, 'example')} passed.", "bold")
    if arguments.mutate:
        caught = f"{len(mutants) - len(survivors)} of {count(len(mutants), 'mutant')} caught."
        say(
            console,
            caught + " Add a 'stop' example for each of the rest." * bool(survivors),
            "bold",
        )
    if tested.unchecked:
        say(console, f"Unchecked, with no --judge: {', '.join(tested.unchecked)}.", "yellow")
    if tested.untested:
        say(console, f"Untested, with no examples: {', '.join(tested.untested)}.", "yellow")
    if arguments.json:
        listed = [
            {"regulation": m.regulation.id, "change": m.change, "check": m.source}
            | {"caught_by": m.caught_by}
            for m in mutants
        ]
        left = {"unchecked": tested.unchecked, "untested": tested.untested}
        print_json({"problems": problems, "passed": tested.passed, "mutants": listed} | left)
    if tested.failed or survivors:
        return FAILED
    return UNKNOWN if tested.broken else DONE
