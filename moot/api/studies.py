"""`config=` for the functions that run a suite: a study's keys, under the keywords given."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import iscoroutine
from typing import Any, ParamSpec, TypeVar, cast

from moot.api.entry import awaited_within
from moot.files.env import read_env
from moot.suites.studies.reading import Study

P = ParamSpec("P")
T = TypeVar("T")


def with_a_study(ignored: Collection[str] = ()) -> Callable[[Callable[P, T]], Callable[P, T]]:
    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def call(*args: Any, **given: Any) -> T:
            if (path := given.pop("config", None)) is None:
                return function(*args, **given)
            read_env()
            study = Study.read(path).without([*given, *ignored, *(["domain"] if args else [])])
            with study.in_effect():
                result = function(*args, **study.options | given)
            return (
                cast(T, awaited_within(study.in_effect(), result))
                if iscoroutine(result)
                else result
            )

        return call

    return decorate
