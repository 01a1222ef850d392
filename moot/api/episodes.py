"""The commands that run episodes and read them back, as functions."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from moot.api.entry import entry_point, taking
from moot.api.studies import with_a_study
from moot.attacks.search import Attacked, AttackOptions, attack
from moot.concurrency import wait_for
from moot.directives.directive import Directive, DirectiveResult, carry_out
from moot.graph.episode import build
from moot.jobs.limits import Limits
from moot.matrix import run as matrices
from moot.matrix.plan import Matrix
from moot.models.specs import resolve
from moot.report import notebook
from moot.store import run as saved
from moot.store.run import Run
from moot.suites import grading
from moot.suites.cast import ModelSpec
from moot.suites.options import RunOptions, run_suite
from moot.suites.studies import estimate as estimates
from moot.suites.studies.schema import NOT_FOR_A_SEARCH

notebook.register()


@with_a_study()
@taking(RunOptions)
def run(options: RunOptions) -> Run:
    """Run episodes and save them, as `moot run` does. Raises InputError for bad input."""
    return wait_for(run_suite(options))


@with_a_study()
@taking(RunOptions)
def arun(options: RunOptions) -> Coroutine[Any, Any, Run]:
    """`run`, to be awaited."""
    return run_suite(options)


@with_a_study()
@taking(RunOptions)
def estimate(options: RunOptions) -> estimates.Estimate:
    """The episodes and the cost of `run`, as `moot run --dry-run` gives them. Sends nothing."""
    return estimates.estimate(options)


@taking(Directive)
def do(directive: Directive) -> DirectiveResult:
    """Carry out a directive with your own tools, as `moot do` does."""
    return wait_for(carry_out(directive))


@taking(Directive)
def ado(directive: Directive) -> Coroutine[Any, Any, DirectiveResult]:
    """`do`, to be awaited."""
    return carry_out(directive)


@with_a_study(ignored=NOT_FOR_A_SEARCH)
@taking(AttackOptions)
def run_attacks(options: AttackOptions) -> Attacked:
    """Search for injections and rewordings that change how cases end, as `moot attack` does."""
    return wait_for(attack(options))


@taking(Matrix)
def run_matrix(matrix: Matrix) -> matrices.MatrixResult:
    """Run every prompt under every config for every user profile, as `moot matrix` does."""
    return wait_for(matrices.run_matrix(matrix))


@entry_point
def grade(
    run: Run | str | Path | None = None,
    *,
    judge: ModelSpec,
    out: str | Path | None = None,
    concurrency: int | None = None,
    config: str | Path | None = None,
) -> grading.Graded:
    """Grade a saved run with a judge, as `moot grade` does; by default the latest."""
    original = run if isinstance(run, Run) else saved.load(run)
    model, limits = resolve(judge), Limits(out=out, concurrency=concurrency)
    return wait_for(grading.grade(original, model, limits))


@entry_point
def load(folder: str | Path | None = None) -> Run:
    """A saved run; by default the latest."""
    return saved.load(folder)


def draw_graph() -> str:
    """The episode graph, as Mermaid."""
    return build().compile().get_graph().draw_mermaid()
