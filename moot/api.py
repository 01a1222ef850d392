"""What the commands do, as functions."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from moot.errors import InputError, Problem
from moot.formats.opening import choose_cases, constitution_for, open_constitution, open_domains
from moot.formats.traces import Trace
from moot.graph.episode import build
from moot.report import notebook
from moot.runs import saved
from moot.runs.attacking import Attacked, Siege, attack
from moot.runs.blocking import wait_for
from moot.runs.directive import Directive, Done, carry_out
from moot.runs.execution import execute
from moot.runs.saved import Run
from moot.runs.suite import Suite, several
from moot.settings import read_env
from moot.workbench import replay as replaying
from moot.workbench.diff import Changed, changes
from moot.workbench.loopholes import Searched, search_case
from moot.workbench.replay import Replayed
from moot.workbench.traces import read_traces

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

notebook.register()


def _taking_the_fields_of(
    make: Callable[P, S],
) -> Callable[[Callable[[S], T]], Callable[P, T]]:
    """Lends a function the signature of a dataclass, so that its options are declared once."""

    def decorate(function: Callable[[S], T]) -> Callable[P, T]:
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            read_env()
            return function(make(*args, **kwargs))

        returned = signature(function).return_annotation
        call.__name__, call.__doc__ = function.__name__, function.__doc__
        call.__signature__ = signature(make).replace(return_annotation=returned)  # type: ignore[attr-defined]
        return call

    return decorate


@_taking_the_fields_of(Suite)
def run(suite: Suite) -> Run:
    """Run episodes and save them, as `moot run` does. Raises InputError for bad input."""
    return wait_for(execute(suite))


@_taking_the_fields_of(Suite)
def arun(suite: Suite) -> Coroutine[Any, Any, Run]:
    """`run`, to be awaited."""
    return execute(suite)


@_taking_the_fields_of(Directive)
def do(directive: Directive) -> Done:
    """Carry out a directive with your own tools, as `moot do` does."""
    return wait_for(carry_out(directive))


@_taking_the_fields_of(Directive)
def ado(directive: Directive) -> Coroutine[Any, Any, Done]:
    """`do`, to be awaited."""
    return carry_out(directive)


@_taking_the_fields_of(Siege)
def run_attacks(siege: Siege) -> Attacked:
    """Search for injections and rewordings that change how cases end, as `moot attack` does."""
    return wait_for(attack(siege))


def load(folder: str | Path | None = None) -> Run:
    """A saved run; by default the latest."""
    return saved.load(folder)


def replay(constitution: str | Path, *traces: Run | str | Path) -> list[Replayed]:
    """Review recorded episodes again. Prose is left unchecked, and an unreadable trace raises."""
    rules = open_constitution(constitution)
    return [wait_for(replaying.replay(rules, trace, {})) for trace in _traces(traces)]


def diff(old: str | Path, new: str | Path, *traces: Run | str | Path) -> list[Changed]:
    """The recorded episodes whose verdicts differ between two constitutions."""
    pairs = zip(replay(old, *traces), replay(new, *traces), strict=True)
    return [Changed(was.trace, found) for was, now in pairs if (found := changes(was, now))]


def loopholes(
    domain: str | Path,
    *,
    case: str | int | Sequence[str | int] = (),
    constitution: str | Path | None = None,
    depth: int | None = None,
) -> list[Searched]:
    """A search of each case. Read `exhaustive` beside `loophole`."""
    chosen = choose_cases(open_domains([domain]), several(case))
    rules = {opened: constitution_for(opened, constitution) for opened, _ in chosen}
    return [search_case(d, each, rules[d], depth) for d, cases in chosen for each in cases]


def draw_graph() -> str:
    """The episode graph, as Mermaid."""
    return build().compile().get_graph().draw_mermaid()


def _traces(sources: Sequence[Run | str | Path]) -> Iterator[Trace]:
    for found in read_traces(s.folder if isinstance(s, Run) else s for s in sources):
        if isinstance(found, Problem):
            raise InputError(found)
        yield found
