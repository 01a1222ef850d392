"""What the commands do, as functions."""

from collections.abc import Callable, Coroutine
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from moot.runs.blocking import wait_for
from moot.runs.directive import Directive, Done, carry_out
from moot.runs.execution import execute
from moot.runs.saved import Run
from moot.runs.suite import Suite
from moot.settings import read_env

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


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
