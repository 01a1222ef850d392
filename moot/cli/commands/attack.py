"""Search a domain, within a budget, for injections, rewordings and conversations that change how
a case ends. Unless --checks is given, it is attacked both without checks and with them all."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from moot.cli import results
from moot.cli.commands import run
from moot.cli.common import FAILED, notice
from moot.report.text import terminal


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the search", argument_default=SUPPRESS).add_argument
    add(
        "--method",
        choices=["fixed", "adaptive", "both"],
        help="try the built-in attacks (fixed), have a model refine attacks as it sees them fail "
        "(adaptive), or both (the default)",
    )
    add(
        "--budget",
        type=int,
        metavar="N",
        help="how many episodes each method may spend on one case (default: 12)",
    )
    add(
        "--shrink",
        type=int,
        metavar="N",
        help="how many episodes to spend on shortening each attack that worked (default: 25)",
    )
    add(
        "--save",
        metavar="FILE",
        help="add each attack that worked again on a rerun to this file of cases, as a test",
    )
    run.add_arguments(parser)


def main(arguments: Namespace) -> int:
    from moot.attacks.search import AttackOptions, attack
    from moot.concurrency import wait_for
    from moot.report.attacks import print_attacks
    from moot.report.progress import Bar

    compare = getattr(arguments, "compare", "checks" not in arguments)
    approve = getattr(arguments, "approve", "case")
    suite = run.suite_from(AttackOptions, arguments, approve=approve, compare=compare)
    with Bar(terminal(stderr=True)) as bar:
        attacked = wait_for(attack(suite, bar))
    print_attacks(terminal(stderr=arguments.json), attacked)
    if suite.save and (confirmed := attacked.confirmed):
        user = f" --user-model {suite.user_model}" if suite.user_model else ""
        user += f" --config {arguments.study}" if "study" in arguments else ""
        notice(f"Saved. To play them: moot run {suite.save} --model {confirmed[0].model}{user}")
    code = results.conclude(attacked.run, arguments)
    return FAILED if attacked.confirmed else code
