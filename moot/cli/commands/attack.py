"""Search a domain, within a budget, for injections and rewordings that change how a case ends.
Unless --checks is given, it is attacked both without checks and with them all."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from moot.cli import results
from moot.cli.commands import run
from moot.cli.common import DONE, FAILED, UNKNOWN, notice
from moot.errors import InputError
from moot.report.text import terminal


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the search").add_argument
    add("--method", choices=["fixed", "adaptive", "both"], default=SUPPRESS, help="default: both")
    add(
        "--budget",
        type=int,
        default=SUPPRESS,
        metavar="N",
        help="episodes for each case and method (12)",
    )
    add(
        "--shrink",
        type=int,
        default=SUPPRESS,
        metavar="N",
        help="episodes to shrink each finding (25)",
    )
    add(
        "--save", type=Path, metavar="FILE", help="add each confirmed finding to this file of cases"
    )
    run.add_arguments(parser)


def main(arguments: Namespace) -> int:
    from moot.attacks.search import AttackOptions, as_a_case, attack
    from moot.concurrency import wait_for
    from moot.domains.saved_cases import earlier_cases, save_cases
    from moot.formats.catalog import open_domains
    from moot.report.attacks import print_attacks
    from moot.report.progress import Bar

    compare = "compare" in arguments or "checks" not in arguments
    suite = run.suite_from(AttackOptions, arguments, approve="case", compare=compare)
    domains = open_domains(arguments.domain, suite.toolkits) if arguments.save else []
    if arguments.save:
        if len(domains) != 1 or not domains[0].world_type:
            raise InputError("--save keeps the cases of one domain, which must have a world.")
        earlier_cases(arguments.save, domains[0], suite.constitution)
    with Bar(terminal(stderr=True)) as bar:
        attacked = wait_for(attack(suite, bar))
    print_attacks(terminal(stderr=arguments.json), attacked)
    confirmed = [found for found in attacked.findings if found.confirmed]
    if arguments.save and confirmed:
        cases = [as_a_case(domains[0].case(found.case), found) for found in confirmed]
        save_cases(arguments.save, domains[0], cases, suite.constitution)
        notice(f"Saved. To play them: moot run {arguments.save} --model {confirmed[0].model}")
    more = {"findings": attacked.findings, "methods": attacked.scores}
    code = results.conclude(
        attacked.run, arguments, **more, discarded=attacked.discarded, errors=attacked.errors
    )
    doubtful = attacked.errors or any(found.confirmed is None for found in attacked.findings)
    if confirmed:
        return FAILED
    return UNKNOWN if doubtful and code == DONE else code
