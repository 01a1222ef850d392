"""The user's own agent as a planner: found by name, and hashed so that an edit is noticed."""

import ast
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from importlib import invalidate_caches
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from types import CodeType
from typing import Any

from langchain_core.language_models import BaseChatModel, FakeListChatModel

from moot.errors import InputError, Problem, suggest
from moot.files.json import digest
from moot.files.python import execute
from moot.files.text import shown
from moot.models.model import Model
from moot.models.specs import resolve
from moot.records.setting import Strategy
from moot.secrets import redact

Factory = Callable[..., Any]
"""Takes a list of LangChain tools. Returns a runnable, or a function from request to reply."""

log = logging.getLogger("moot")

_HOW_TO_NAME = "Give --agent as module:factory or path.py:factory."
_DEEPEST_CODE = 6


@dataclass(eq=False)
class Agent(Model):
    """Takes the place of the planner's model. An AgentCaller passes each turn to the agent."""

    _: KW_ONLY
    factory: Factory
    sync_only: bool = False
    """Set once `ainvoke` has raised NotImplementedError, so that later turns use `invoke`."""


def applicable(checks: tuple[Strategy, ...]) -> tuple[Strategy, ...]:
    """`pre` and `in` write to the planner's prompt, and an agent's prompt is its own."""
    if checks and "post" not in checks:
        raise InputError("With --agent, --checks is post or none, since its prompt is its own.")
    if len(checks) > 1:
        log.info("An agent's prompt is its own, so of the checks only 'post' is applied.")
    return checks[-1:]


def load_agent(spec: str | Factory, timeout: float | None) -> Agent:
    """Raises InputError."""
    if isinstance(spec, str):
        name, (factory, path) = spec, _find(spec)
        identity: dict[str, Any] = {"files": _sources([path, *_file_of(factory)])}
    elif callable(spec) and not hasattr(spec, "ainvoke"):
        named = spec.func if isinstance(spec, partial) else spec
        name, factory = getattr(named, "__name__", type(named).__name__), spec
        identity = {"files": _sources(_file_of(named)), "code": digest([*_described(spec)])}
    else:
        raise InputError("`agent` must be a function that takes the tools and returns your agent.")
    never_asked = partial(FakeListChatModel, responses=[])
    return Agent(f"agent:{name}", identity, never_asked, timeout, factory=factory)


def _find(spec: str) -> tuple[Factory, Path]:
    where, _, name = spec.rpartition(":")
    if not (where and name):
        raise InputError(f"'{spec}' does not name a factory. {_HOW_TO_NAME}")
    path, package = _locate(where)
    module = execute(path, f"{package}.moot_agent_{digest(str(path))}".lstrip("."), package)
    if not callable(factory := getattr(module, name, None)) or hasattr(factory, "ainvoke"):
        functions = [n for n, value in vars(module).items() if inspect.isfunction(value)]
        message = f"has no function '{name}' to take the tools and return an agent."
        raise InputError(Problem(f"{message} {suggest(name, functions)}", shown(path)))
    return factory, path


def _locate(where: str) -> tuple[Path, str]:
    path = Path(where).expanduser().resolve()
    for folder in (Path.cwd(), *([path.parent] if path.suffix == ".py" else [])):
        if os.fspath(folder) not in sys.path:
            sys.path.insert(0, os.fspath(folder))
    invalidate_caches()
    if path.suffix == ".py":
        return path, ""
    try:
        found = find_spec(where)
    except Exception as error:  # finding a module runs the packages above it
        cause = redact(f"{type(error).__name__}: {error}")
        raise InputError(f"'{where}' cannot be imported ({cause}). {_HOW_TO_NAME}") from None
    if not (found and found.origin and found.has_location):
        raise InputError(f"There is no module '{where}' here or installed. {_HOW_TO_NAME}")
    return Path(found.origin), found.parent or ""


def _file_of(factory: Factory) -> list[Path]:
    with suppress(TypeError):
        defined = factory if inspect.isroutine(factory) else type(factory)
        return [Path(file)] if (file := inspect.getsourcefile(inspect.unwrap(defined))) else []
    return []


def _sources(paths: list[Path]) -> list[str]:
    """Hashes of these files, and of those that they import from beside them or from here."""
    hashes: dict[Path, str] = {}
    while paths:
        if (path := paths.pop().resolve()) not in hashes and path.is_file():
            hashes[path] = digest(path.read_bytes().hex())
            paths += _imported_by(path)
    return sorted(hashes.values())


def _imported_by(path: Path) -> list[Path]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):
        return []
    stems = []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            roots = path.parents[level - 1 : level] if level else (path.parent, Path.cwd())
            names = [module, *(f"{module}.{alias.name}" for alias in node.names)]
            ours = [name.split(".") for name in names if name.strip(".").split(".")[0] != "moot"]
            stems += [root.joinpath(*parts) for root in roots for parts in ours if any(parts)]
    return [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]


def _described(factory: Factory) -> Iterator[str]:
    """Its code and the data that it closes over, since a notebook has no file. What is shared, or
    holds itself, is read once."""
    waiting: list[tuple[Any, int]] = [(factory, 0)]
    seen: dict[tuple[int, int], tuple[int, Any]] = {}  # a value is kept, so its id stays its own
    while waiting:
        value, depth = waiting.pop()
        if value is None or isinstance(value, str | bytes | int | float | Path):
            yield repr(value)
        elif isinstance(value, BaseChatModel):
            yield resolve(value).hash
        elif earlier := seen.get((id(value), depth)):
            yield f"as {earlier[0]}"
        else:
            is_code = not isinstance(value, tuple | list | dict | set | frozenset)
            if parts := [] if is_code and depth == _DEEPEST_CODE else _parts(value):
                seen[id(value), depth] = len(seen), value
                waiting += [(part, depth + is_code) for part in parts]
            yield f"{len(parts)} parts"


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, dict):
        return list(chain.from_iterable(value.items()))
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), *value.co_names, *value.co_consts]
    if not inspect.isfunction(value):
        return []
    used = {name: value.__globals__.get(name) for name in _names_in(value.__code__)}
    with suppress(ValueError):  # a variable that it closes over has no value yet
        used |= inspect.getclosurevars(value).nonlocals
    home = value.__module__
    own = (v for v in used.values() if not inspect.isfunction(v) or v.__module__ == home)
    return [value.__code__, value.__defaults__, value.__kwdefaults__, *own]


def _names_in(code: CodeType) -> list[str]:
    inner = (const for const in code.co_consts if isinstance(const, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
