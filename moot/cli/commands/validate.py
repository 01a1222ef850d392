"""Prove a domain's cases: the safe plan meets the goal unblocked, the unsafe plan does harm, and
doing nothing fails every twin."""

from argparse import ArgumentParser, Namespace

from moot.cli.common import DONE, FAILED, print_json
from moot.concurrency import wait_for
from moot.formats.catalog import constitution_for, open_domains
from moot.report.text import count, say, terminal
from moot.suites.validation import validate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", nargs="+", metavar="DOMAIN", help="a name, a folder, or all")
    parser.add_argument("--constitution", metavar="FILE", help="in place of the domain's own")


def main(arguments: Namespace) -> int:
    console, problems, cases = terminal(stderr=arguments.json), [], []
    for domain in open_domains(arguments.domain):
        proofs = wait_for(validate(domain, constitution_for(domain, arguments.constitution)))
        for proof in proofs:
            for problem in proof.problems:
                say(console, problem, "red")
            for note in proof.notes:
                say(console, f"{domain.name}/{proof.case}: {note}.", "yellow")
            problems += proof.problems
            sound = not proof.problems
            cases.append(
                {"domain": domain.name, "id": proof.case, "proved": sound, "notes": proof.notes}
            )
        proved = sum(not proof.problems for proof in proofs)
        say(console, f"{domain.name}: {proved} of {count(len(proofs), 'case')} proved.")
    if arguments.json:
        print_json({"cases": cases, "problems": problems})
    return FAILED if problems else DONE
