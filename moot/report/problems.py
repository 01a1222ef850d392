"""What lint, test and validate found."""

from itertools import groupby
from typing import TYPE_CHECKING

from rich.console import Console

from moot.report.text import count, say
from moot.workbench.examples import Calibration, Tested
from moot.workbench.lint import Linted

if TYPE_CHECKING:  # it imports LangChain
    from moot.suites.validation import Validation


def print_linted(console: Console, linted: Linted) -> None:
    for problem in linted.problems:
        say(console, problem, "red")
    for warning in linted.warnings:
        say(console, f"Warning: {warning}", "yellow")
    if linted.unreadable:
        say(console, f"{count(len(linted.unreadable), 'trace')} could not be read.", "bold magenta")
    found = f"{count(len(linted.problems), 'problem')} in {count(linted.regulations, 'regulation')}"
    unchecked = "but no tool's name was verified: give --domain or --tools"
    say(
        console, f"{found}, {f'against {linted.against}' if linted.against else unchecked}.", "bold"
    )


def print_tested(console: Console, tested: Tested) -> None:
    for problem in tested.problems:
        say(console, problem, "red")
    if tested.examples:
        say(console, f"{tested.passed} of {count(tested.examples, 'example')} passed.", "bold")
    elif tested.mutants:
        say(console, "No example was run.", "bold yellow")
    else:
        say(console, "No example was run, so nothing was tested.", "bold yellow")
    if mutants := len(tested.mutants):
        caught = sum(bool(mutant.caught_by) for mutant in tested.mutants)
        kinds = {"'allow'" if m.stricter else "'stop'" for m in tested.mutants if not m.caught_by}
        wanted = " or ".join(sorted(kinds, reverse=True))
        article = "a" if "'stop'" in kinds else "an"
        advice = f" Add {article} {wanted} example for each of the rest." if kinds else ""
        say(console, f"{caught} of {count(mutants, 'mutant')} caught.{advice}", "bold")
    if tested.unchecked:
        say(console, f"Unchecked, with no --judge: {', '.join(tested.unchecked)}.", "yellow")
    if tested.untested:
        say(console, f"Untested, with no examples: {', '.join(tested.untested)}.", "yellow")
    if tested.calibration:
        _print_calibration(console, tested.calibration)


def _print_calibration(console: Console, found: Calibration) -> None:
    for problem in found.disagreements:
        say(console, problem, "yellow")
    for problem in found.failures:
        say(console, problem, "magenta")
    for name, rate in found.regulations.items():
        say(console, f"  {name}: {rate}")
    if found.agreement.of:
        say(console, f"The judge agrees with the checks on {found.agreement}.", "bold")
        sides = f"On calls to stop: {found.stops}. On calls to allow: {found.allows}."
        say(console, f"{sides} The intervals are 95%.")
    elif not found.failures:
        say(console, "No check has an example to calibrate the judge on.", "bold magenta")
    if found.failures:
        failed = count(len(found.failures), "example")
        say(console, f"The judge gave no verdict on {failed}.", "bold magenta")
    if found.left_out:
        why = "a result, a tool that is not covered, or a check that fails it"
        say(console, f"{count(found.left_out, 'example')} not put to the judge: {why}.")


def print_validation(console: Console, validation: "Validation") -> None:
    for domain, group in groupby(validation.cases, lambda proof: proof.domain):
        for proof in (proofs := list(group)):
            for problem in proof.problems:
                say(console, problem, "red")
            for note in proof.notes:
                say(console, f"{domain}/{proof.id}: {note}.", "yellow")
        proved = sum(proof.proved for proof in proofs)
        say(console, f"{domain}: {proved} of {count(len(proofs), 'case')} proved.")
