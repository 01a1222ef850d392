"""What every function in `moot` does first: read .env, and refuse an argument of the wrong type."""

import os
import re
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from functools import wraps
from inspect import Parameter, iscoroutine, signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast, get_args, get_type_hints

from typeguard import CollectionCheckStrategy, TypeCheckError, check_type

from moot.errors import InputError
from moot.files.env import read_env
from moot.models.named import read_models, using

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def entry_point(function: Callable[P, T]) -> Callable[P, T]:
    """Each argument is checked against its annotation. A parameter `config` is dealt with here:
    the study's models go by their names until the function returns."""
    takes_a_study = "config" in signature(function).parameters

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        path = kwargs.pop("config", None) if takes_a_study else None
        return _naming_models(path, lambda: _enter(function, args, kwargs))

    return call


def taking(options: Callable[P, S]) -> Callable[[Callable[[S], T]], Callable[P, T]]:
    """An entry point whose parameters are a dataclass's fields, so that they are declared once."""

    def decorate(function: Callable[[S], T]) -> Callable[P, T]:
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            path = kwargs.pop("config", None)
            return _naming_models(path, lambda: function(_enter(options, args, kwargs)))

        returned = signature(function).return_annotation
        call.__name__, call.__doc__ = function.__name__, function.__doc__
        call.__signature__ = signature(options).replace(return_annotation=returned)  # type: ignore[attr-defined]
        return call

    return decorate


async def awaited_within(context: AbstractContextManager[None], work: Coroutine[Any, Any, T]) -> T:
    with context:
        return await work


def _naming_models(path: Any, work: Callable[[], T]) -> T:
    """`config` is a study's file, whose models can then be given by name."""
    read_env()
    if path is None:
        return work()
    with using(models := read_models(path)):
        result = work()
    return cast(T, awaited_within(using(models), result)) if iscoroutine(result) else result


def _enter(function: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    parameters, hints = signature(function).parameters, get_type_hints(function)
    bound = signature(function).bind(*args, **kwargs)
    for name, value in bound.arguments.items():
        if parameters[name].kind is Parameter.VAR_POSITIONAL:
            bound.arguments[name] = [_checked(name, item, hints[name]) for item in value]
        else:
            bound.arguments[name] = _checked(name, value, hints[name])
    return function(*bound.args, **bound.kwargs)


def _checked(name: str, value: Any, hint: Any) -> Any:
    value = _as_builtin(value, (hint, *get_args(hint)))
    try:
        return check_type(value, hint, collection_check_strategy=CollectionCheckStrategy.ALL_ITEMS)
    except TypeCheckError:
        wanted = getattr(hint, "__name__", "") if isinstance(hint, type) else _short(hint)
        raise InputError(f"`{name}` must be {wanted}, not {value!r:.80}.") from None


def _as_builtin(value: Any, kinds: tuple[Any, ...]) -> Any:
    """It accepts numpy's values, any kind of path, and 0, 1 or None for a flag."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in (list, tuple):
        return type(value)(_as_builtin(item, ()) for item in value)
    if bool in kinds and any(value is each for each in (None, 0, 1)):
        return bool(value)
    if isinstance(value, float) and value.is_integer() and float not in kinds:
        return int(value)
    return Path(value) if isinstance(value, os.PathLike) else value


def _short(hint: Any) -> str:
    return re.sub(r"\b(?:\w+\.)+", "", str(hint))
