"""What every view is handed: the episodes, each with an id, and the commands' outputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from moot.files.json import to_json
from moot.records.episode import Episode
from moot.records.setting import checks_label
from moot.report.html import constitutions
from moot.report.html.sources import LoadedRun
from moot.rules.written import WrittenConstitution
from moot.store.statistics import Summary
from moot.workbench.diff import Diff
from moot.workbench.results import Reportable
from moot.workbench.totals import Replay

T = TypeVar("T", bound=Reportable)


@dataclass(frozen=True)
class Entry:
    id: str
    """Its address is `#episodes/ID`, which stays the same when the report is written again."""
    run: LoadedRun
    episode: Episode
    counted: bool
    """False for an episode that is only an attack finding's evidence."""


class Report:
    def __init__(self, sources: Sequence[LoadedRun | Reportable]) -> None:
        self._outputs = [source for source in sources if isinstance(source, Reportable)]
        names, ids = _Distinct(), _Distinct()
        self.runs = [replace(s, name=names(s.name)) for s in sources if isinstance(s, LoadedRun)]
        self.entries = [
            Entry(ids(episode.key[:10]), run, episode, counted)
            for run in self.runs
            for counted, episodes in ((True, run.episodes), (False, run.evidence))
            for episode in episodes
        ]
        self.title = ", ".join([*(r.name for r in self.runs), *(o.title for o in self._outputs)])
        self.settings: dict[tuple[tuple[str, str], ...], int] = {}
        self.deferred: dict[str, int] = {}
        self._constitutions: dict[tuple[object, ...], int] = {}
        self._of_episodes: dict[tuple[str, str | None], int | None] = {}

    def outputs(self, kind: type[T]) -> list[T]:
        return [output for output in self._outputs if isinstance(output, kind)]

    def titled(self, kind: type[T]) -> list[tuple[str, T]]:
        """Each with a title of its own, by which an address can name it."""
        seen, titled = Counter[str](), []
        for output in self.outputs(kind):
            seen[title := output.title] += 1
            titled.append((title if seen[title] == 1 else f"{title} ({seen[title]})", output))
        return titled

    def setting(self, run: LoadedRun, of: Episode | Summary) -> int:
        """An index into the page's `SETTINGS`: a run, model, check setting, attack and variant."""
        shown = (
            run.summaries.shown.get((of.domain, of.setting)) if isinstance(of, Episode) else None
        )
        variant = dict(shown.variant) if shown else of.variant
        axes = {
            "run": run.name,
            "model": of.model,
            "checks": checks_label(of.checks),
            "attack": of.attack or "none",
            **{f"variant.{name}": value for name, value in variant.items()},
        }
        return self.settings.setdefault(tuple(axes.items()), len(self.settings))

    def constitution(self, of: Episode | WrittenConstitution | None) -> int | None:
        """A key for the page's `regulationLink`. It is None where the constitution was not saved,
        and the page then says so."""
        if isinstance(of, Episode):
            if (read := (of.constitution_hash, of.constitution_file)) not in self._of_episodes:
                self._of_episodes[read] = self.constitution(constitutions.of_episode(of))
            return self._of_episodes[read]
        if of is None:
            return None
        if (known := (of.hash, *of.places.values())) not in self._constitutions:
            self._constitutions[known] = self.defer(constitutions.shown(of))
        return self._constitutions[known]

    def constitution_hashed(self, digest: str) -> int | None:
        """The key of the edition that a log names, if any part of the report holds it."""
        return self.constitution(self._editions.get(digest))

    @cached_property
    def _editions(self) -> dict[str, Episode | WrittenConstitution]:
        written = [replay.constitution for replay in self.outputs(Replay) if replay.constitution]
        written += [side.constitution for diff in self.outputs(Diff) for side in diff.sides or ()]
        of_episodes = {entry.episode.constitution_hash: entry.episode for entry in self.entries}
        return {**of_episodes, **{each.hash: each for each in written}}

    def defer(self, value: Any) -> int:
        """A number for the page's `deferred(n)`. Equal values are stored once, and none is parsed
        until it is asked for."""
        return self.deferred.setdefault(to_json(value), len(self.deferred))


class _Distinct:
    def __init__(self) -> None:
        self._seen = Counter[str]()

    def __call__(self, name: str) -> str:
        self._seen[name] += 1
        return name if self._seen[name] == 1 else self(f"{name}-{self._seen[name]}")
