"""What a command asked for, written down so that a colleague can run it again."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.domains.domain import Domain
from moot.errors import InputError
from moot.formats.installed import installed, provider
from moot.jobs.options import several
from moot.models.endpoints import Endpoint
from moot.models.model import Model
from moot.models.named import in_use
from moot.models.specs import resolve, split
from moot.nodes.state import Setup
from moot.secrets import redact
from moot.store.provenance import SavedCommand
from moot.suites.studies.paths import is_path, moved
from moot.suites.studies.schema import ROLES

if TYPE_CHECKING:
    from moot.suites.options import RunOptions

# Where results go is not part of what was studied.
_LEFT_OUT = ("config", "out", "cache", "experiment")
_OURS = ("moot.domains", "moot.constitutions")


def saved_command(setups: Sequence[Setup]) -> SavedCommand:
    """The models and the versions, which every command that runs episodes saves."""
    roles = dict.fromkeys(pair for setup in setups for pair in setup.models.items())
    names: dict[str, str] = {}
    models: dict[str, dict[str, Any]] = {}
    for role, model in roles:
        name = model.name
        if models.setdefault(name, model.written) != model.written:
            models[name := f"{name} ({role})"] = model.written
        names[f"{role} {model.hash}"] = name
    domains = {setup.domain.name: setup.domain for setup in setups}
    return SavedCommand(
        models=models,
        names=names,
        packages={name: _packages(domain) for name, domain in domains.items() if domain.benchmark},
    )


def saved_study(asked: "RunOptions") -> SavedCommand:
    command = saved_command(asked.setups)
    options, notes = {}, list[str]()
    models = _Models(notes)
    for field in fields(asked):
        key, value = field.name, getattr(asked, field.name)
        # The usual number of steps gives way to a benchmark's own, and the same number asked for
        # does not.
        usual = value is field.default if key == "max_steps" else value == field.default
        if key in _LEFT_OUT or usual or (value is None and key != "timeout"):
            continue
        if key in ROLES:
            named = [models.name_of(key, spec) for spec in several(value)]
            options[key] = named if key == "model" else named[0]
        elif key in ("approver", "chat"):
            flag = "--chat" if key == "chat" else "--approve person"
            notes.append(f"A person or a function answered in this run. To do so, add {flag}.")
        elif key in ("agent", "retrieval") and not isinstance(value, str):
            kind = getattr(value, "__name__", type(value).__name__)
            options[key] = f"PYTHON_OBJECT:{kind}"
            notes.append(f"'{key}' was a Python object, which a file cannot hold. Fill it in.")
        elif key == "agent":
            options[key] = value  # it names the planner, so it stays as it was typed
        elif value == math.inf:
            options[key] = ".inf"  # which JSON cannot hold as a number
        else:
            plain = several(value) if isinstance(value, list | tuple | range) else value
            options[key] = moved(key, plain, _absolute)
    if isinstance(asked.retrieval, str) and asked.retrieval in in_use():
        models.written[asked.retrieval] = in_use()[asked.retrieval].definition.written
    options = {"domain": options.pop("domain")} | options
    command.options = ({"models": models.written} if models.written else {}) | options
    command.folder, command.unwritten = str(Path.cwd()), notes
    command.files = {_label(path): hash_ for path in _files(asked) if (hash_ := _hash(path))}
    return command


class _Models:
    """The `models` of the study that is saved."""

    def __init__(self, notes: list[str]) -> None:
        self.written: dict[str, dict[str, Any]] = {}
        self._notes = notes

    def name_of(self, role: str, spec: Any) -> str:
        if not isinstance(spec, str):
            return self._of_an_object(role, resolve(spec))
        if named := in_use().get(name := str(spec).strip()):
            written = named.definition.written
            self.written[name] = written | self._server_of(written)
            return name
        if server := self._server_of({"model": name}):
            whole = server.pop("model")
            self.written[whole] = {"model": whole} | server
            return str(whole)
        return name

    def _server_of(self, written: dict[str, Any]) -> dict[str, Any]:
        """A server that the environment chose, which a colleague's environment would not."""
        if "base_url" in written:
            return {}
        try:
            provider, name = split(written["model"])
        except InputError:  # a script or a recording
            return {}
        endpoint = Endpoint(provider, own_variable=written.get("api_key_env"))
        if not endpoint.url:
            return {}
        key = {"api_key_env": endpoint.variable} if endpoint.variable else {}
        return {"model": f"{provider}:{name}", "base_url": redact(endpoint.url)} | key

    def _of_an_object(self, role: str, model: Model) -> str:
        name = f"{role.removesuffix('_model')}-{len(self.written) + 1}"
        self.written[name] = model.written
        self._notes.append(
            f"'{name}' was a Python object, and only its common settings are known. Check them, "
            "and name its key's variable in 'api_key_env'. Its episodes will have other keys."
        )
        return name


def changed_files(command: SavedCommand) -> Iterator[str]:
    """A sentence about each file that is no longer as the command read it."""
    for label, hash_ in command.files.items():
        package, _, inside = label.partition("/")
        path = _folder_of(package) / inside if package in _OURS else Path(label)
        if (now := _hash(path)) != hash_:
            yield f"{label} has changed since this run." if now else f"{label} is no longer there."


def version_of(package: str) -> str | None:
    try:
        return version(package)
    except (PackageNotFoundError, ValueError):
        return None


def _packages(domain: Domain) -> dict[str, str]:
    """The package of its entry point, and the benchmark's own where that only adapts it."""
    name = domain.name.partition(":")[0]
    names = [name, *([provider(installed()[name])] if name in installed() else [])]
    return {each: found for each in names if each != "moot" and (found := version_of(each))}


def _files(asked: "RunOptions") -> Iterator[Path]:
    for constitution in {setup.constitution: None for setup in asked.setups}:
        yield from map(Path, constitution.files)
    for domain in asked.domains:
        yield from [Path(domain.document.file)] if domain.document else []
        if domain.files:
            ours = isinstance(domain.source, str)
            folder = _folder_of("moot.domains") / domain.source if ours else Path(domain.source)
            yield from (folder / name for name in ["cases.yaml", *dict(domain.files)])
    for key in ("domain", "constitution", "attack", "toolkits", "memory"):
        yield from (Path(each) for each in several(getattr(asked, key)) if is_path(key, each))
    if isinstance(asked.agent, str):
        where = asked.agent.rpartition(":")[0]
        yield Path(where if where.endswith(".py") else f"{where.replace('.', '/')}.py")


def _label(path: Path) -> str:
    """moot's own files are named by their package, which is elsewhere on another machine."""
    real = path.expanduser().resolve()
    for package in _OURS:
        if real.is_relative_to(folder := _folder_of(package)):
            return f"{package}/{real.relative_to(folder).as_posix()}"
    return _absolute(str(path))


def _folder_of(package: str) -> Path:
    return Path(next(iter(import_module(package).__path__))).resolve()


def _absolute(path: str) -> str:
    return os.path.abspath(Path(path).expanduser())  # noqa: PTH100 (no link is followed)


def _hash(path: Path) -> str | None:
    try:
        if not (path := path.expanduser()).is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return None
