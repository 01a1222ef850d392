"""Which of a run's options are paths, since most can also be a built-in name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from moot.domains import loading as domains
from moot.formats.installed import installed
from moot.records.setting import RECORDED
from moot.rules import loading as rules

_ALWAYS = ("toolkits", "memory", "source", "cache", "out")


def is_path(key: str, value: object) -> bool:
    if not isinstance(value, str):
        return isinstance(value, Path)
    match key:
        case "domain":
            ours = value == "all" or value in domains.built_in() or value in domains.ALIASES
            return not ours and value.partition(":")[0] not in installed()
        case "constitution":
            return value not in rules.built_in()
        case "attack":
            return bool(Path(value).suffix)
    return key in _ALWAYS


def moved(key: str, value: Any, move: Callable[[str], str]) -> Any:
    """The option's value, with each path that it is or that it holds put through `move`."""
    if isinstance(value, list):
        return [moved(key, item, move) for item in value]
    if is_path(key, value):
        path = move(str(value))
        if key in ("domain", "constitution") and not Path(path).suffix and not Path(path).exists():
            return value if Path(value).name == value else path  # perhaps a misspelt built-in name
        return path if is_path(key, path) else f"./{path}"
    if (
        key == "model"
        and isinstance(value, str)
        and value.removeprefix(RECORDED) not in (value, "")
    ):
        return RECORDED + move(value.removeprefix(RECORDED))
    if key == "agent" and isinstance(value, str) and ":" in value:
        where, _, factory = value.rpartition(":")
        if where.endswith(".py"):
            return f"{move(where)}:{factory}"
        if (file := move(f"{where}.py")) != f"{where}.py" and Path(file).is_file():
            return f"{file}:{factory}"
    return value
