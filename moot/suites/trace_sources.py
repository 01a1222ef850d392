"""Files and folders of recorded episodes, read one episode at a time."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.langsmith.selection import EVERYTHING, Root, Selection
from moot.records.episode import Episode
from moot.store.database import FILE, Store
from moot.store.run import Run
from moot.tools.definitions import read_tools
from moot.traces.dispatch import Dispatch
from moot.traces.folders import files_in
from moot.traces.trace import Trace, from_episode

Source = Run | str | Path


def read_traces(
    sources: Iterable[Source],
    format: str | None = None,
    selection: Selection = EVERYTHING,
    roots: dict[str, Root] | None = None,
) -> Iterator[Trace | Problem]:
    """A file or a record that cannot be read comes as a problem, and the rest go on. Without a
    `format`, each file's is told from its shape. `selection` and `roots` are for LangSmith's
    projects, as in `read_project`."""
    dispatch = Dispatch(format)
    paths = list(dict.fromkeys(s.folder if isinstance(s, Run) else s for s in sources))
    projects = [path for path in paths if isinstance(path, str) and path.startswith("langsmith:")]
    if not projects and (selection or roots is not None):
        flags = [f"--{name}" for name, given in vars(selection).items() if given]
        flags += [] if roots is None else ["--feedback"]
        raise InputError(
            f"{' and '.join(flags)} can only be used with a LangSmith project. "
            "Name one among the traces, as langsmith:PROJECT."
        )
    named = (Path(path).expanduser() for path in paths if path not in projects)
    by_real_path = {os.path.realpath(place): place for place in named}
    places = list(by_real_path.values())
    if missing := [
        Problem("there is no such file or folder.", shown(p)) for p in places if not p.exists()
    ]:
        raise InputError(*missing)
    files = (_place(place, dispatch, by_real_path) for place in places)
    return chain(*files, dispatch.end(), *(_project(p, selection, roots) for p in projects))


def _project(
    source: str, selection: Selection, roots: dict[str, Root] | None
) -> Iterator[Trace | Problem]:
    from moot.langsmith.projects import read_project

    return read_project(source, selection, roots)


def _place(place: Path, dispatch: Dispatch, named: Collection[str]) -> Iterator[Trace | Problem]:
    empty = True
    for path in files_in(place, FILE, named) if place.is_dir() else [place]:
        try:
            if isinstance(path, Problem):
                empty = False
                yield path
            elif path.name == FILE:
                for found in _run(path):
                    empty = False
                    yield found
            else:
                empty = False
                yield from dispatch.read(path)
        except InputError as error:
            empty = False
            yield from error.problems
    real = Path(os.path.realpath(place))
    if empty and not any(real in Path(other).parents for other in named):
        yield Problem("holds no traces.", shown(place))


def _run(path: Path) -> Iterator[Trace | Problem]:
    with Store(path) as store:
        specs, tools = None, {}
        for episode in store.results(Episode):
            if (listed := episode.saved_setup.tools) != specs:
                specs, tools = listed, read_tools(listed)
            yield from_episode(episode, shown(path.parent), tools)
        if left := store.unfinished():
            yield Problem(f"has {left} episodes that did not finish.", shown(path.parent))
