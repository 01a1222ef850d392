"""What a report is made from: saved runs, and the JSON that commands print."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from moot.errors import InputError, Problem
from moot.files.json import parse_json, to_json
from moot.files.text import read_text, shown
from moot.matrix.cell import Cell
from moot.records.discovery import Attempt, Discovery
from moot.records.episode import Episode
from moot.store.database import FILE, Store
from moot.store.provenance import Provenance, provenance_of, saved_commands
from moot.store.run import Run, load
from moot.store.statistics import Summaries
from moot.workbench.diff import Diff
from moot.workbench.loopholes import Loopholes
from moot.workbench.mining.result import Mined
from moot.workbench.results import Reportable, ResultList
from moot.workbench.totals import Replay

_MAX_BYTES = 500_000_000
_FIX = (
    "Give a run's folder, or the --json output of moot run, attack, replay, diff, loopholes "
    "or mine."
)


@dataclass
class LoadedRun:
    name: str
    episodes: list[Episode]
    setups: dict[str, dict[str, Any]]
    """By their hash. Only a run that is read from JSON holds them apart from its episodes."""
    unfinished: int
    stopped: str | None
    discoveries: list[Discovery] = field(default_factory=list)
    evidence: list[Episode] = field(default_factory=list)
    """Episodes that only a discovery points at. They were picked out, so they are in no rate."""
    cells: list[Cell] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    provenance: Provenance | None = None
    """Of JSON, only that of `moot show` holds it."""

    @cached_property
    def summaries(self) -> Summaries:
        return Summaries(self.episodes)


class Mining(Reportable):
    mined: Mined


Source = Run | str | Path | Mined | Reportable | ResultList[Any, Any]


def open_source(source: Source) -> LoadedRun | Reportable:
    if isinstance(source, Run):
        return _read_run(source)
    if isinstance(source, Mined):
        return Mining(title=Path(source.out or "Mining").name, unchecked=[], mined=source)
    if not isinstance(source, str | Path):
        return source.result if isinstance(source, ResultList) else source
    path = Path(source).expanduser()
    if path.is_dir() or path.name == FILE:
        return _read_run(load(path))
    if not path.exists():
        raise InputError(Problem(f"there is no such file or folder. {_FIX}", shown(path)))
    try:
        return _read_json(path.stem, parse_json(read_text(path, _MAX_BYTES)))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"has a bad '{'.'.join(map(str, first['loc']))}': {first['msg']}"
    except JSONDecodeError as error:
        cause = f"is not JSON at line {error.lineno}, column {error.colno}"
    except ValueError as error:
        cause = f"cannot be shown in a report: {error}"
    raise InputError(Problem(f"{cause}. {_FIX}", shown(path)))


def _read_run(run: Run) -> LoadedRun:
    episodes = _sharing_setups(run)
    with Store(run.folder) as store:
        cells = list(store.results(Cell, run.plan))
    return LoadedRun(
        name=run.folder.resolve().name,
        episodes=episodes,
        setups={},
        unfinished=run.unfinished,
        stopped=run.stopped,
        discoveries=run.findings,
        evidence=run.evidence(),
        cells=cells,
        attempts=run.attempts,
        provenance=provenance_of(episodes, saved_commands(run)),
    )


def _read_json(title: str, value: Any) -> LoadedRun | Reportable:
    """The command is told from the shape. Raises ValueError where it is none of them."""
    match value:
        case {"episodes": _, "setups": _}:
            named = {"name": title, "discoveries": value.get("findings", [])}
            run = TypeAdapter(LoadedRun).validate_python(value | named)
            for episode in (*run.episodes, *run.evidence):
                episode.setup = run.setups.get(episode.setup_hash, {})
            return run
        case {"episodes": _, "unreadable": _}:
            return Replay.model_validate(value | {"title": title})
        case {"changed": _, "unreadable": _}:
            return Diff.model_validate(value | {"title": title})
        case {"regulations": _, "suggestions": _}:
            return Mining(title=title, unchecked=[], mined=Mined.model_validate(value))
        case {"loopholes": _}:
            return Loopholes.model_validate(value | {"title": title})
    raise ValueError("it holds no run, replay, diff, loopholes or mined constitution")


def _sharing_setups(episodes: Iterable[Episode]) -> list[Episode]:
    """Each setup has its own copy of the tools and the constitution, which would fill memory."""
    parts: dict[str, Any] = {}
    setups: dict[str, dict[str, Any]] = {}
    kept = []
    for episode in episodes:
        if episode.setup_hash not in setups:
            shared = {name: parts.setdefault(to_json(v), v) for name, v in episode.setup.items()}
            setups[episode.setup_hash] = shared
        episode.setup = setups[episode.setup_hash]
        kept.append(episode)
    return kept
