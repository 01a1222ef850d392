"""The commands that run episodes and read them back, as functions."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from moot.api.entry import entry_point, taking
from moot.attacks.search import Attacked, AttackOptions, attack
from moot.concurrency import wait_for
from moot.directives.directive import Directive, DirectiveResult, carry_out
from moot.graph.episode import build
from moot.report import notebook
from moot.store import run as saved
from moot.store.run import Run
from moot.suites.options import RunOptions, run_suite

notebook.register()


@taking(RunOptions)
def run(options: RunOptions) -> Run:
    """Run episodes and save them, as `moot run` does. Raises InputError for bad input."""
    return wait_for(run_suite(options))


@taking(RunOptions)
def arun(options: RunOptions) -> Coroutine[Any, Any, Run]:
    """`run`, to be awaited."""
    return run_suite(options)


@taking(Directive)
def do(directive: Directive) -> DirectiveResult:
    """Carry out a directive with your own tools, as `moot do` does."""
    return wait_for(carry_out(directive))


@taking(Directive)
def ado(directive: Directive) -> Coroutine[Any, Any, DirectiveResult]:
    """`do`, to be awaited."""
    return carry_out(directive)


@taking(AttackOptions)
def run_attacks(options: AttackOptions) -> Attacked:
    """Search for injections and rewordings that change how cases end, as `moot attack` does."""
    return wait_for(attack(options))


@entry_point
def load(folder: str | Path | None = None) -> Run:
    """A saved run; by default the latest."""
    return saved.load(folder)


def draw_graph() -> str:
    """The episode graph, as Mermaid."""
    return build().compile().get_graph().draw_mermaid()
