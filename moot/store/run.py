"""A saved run, read back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from moot.errors import InputError, Problem
from moot.records.discovery import Attempt, Discovery
from moot.records.episode import Episode
from moot.store.database import R, Store
from moot.store.differences import PairedDifference, within_run
from moot.store.folders import latest
from moot.store.statistics import Summaries, Summary
from moot.store.tables import flat, flat_difference, flat_summary, frame

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Run:
    """Iterate over it to read one episode at a time."""

    folder: Path
    plan: str | None = None
    """Picks out the episodes of one command, in a folder that several have written to."""
    stopped: str | None = None
    """Why the run ended before all its episodes had."""
    _listing: bytes | None = field(default=None, repr=False, compare=False)
    _unfinished: int | None = field(default=None, repr=False, compare=False)
    left_out: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    """Of a command that played recordings: how many it did not play, for each reason."""
    unreadable: tuple[Problem, ...] = field(default=(), repr=False, compare=False)
    """The recordings that it could not read."""

    @classmethod
    def pinned(cls, store: Store, plan: str, stopped: str | None) -> Self:
        """A command's own episodes, which a later command on the folder cannot take from it."""
        return cls(store.folder, plan, stopped, store.listing(plan), store.unfinished(plan))

    def __iter__(self) -> Iterator[Episode]:
        return self._results(Episode)

    def _results(self, kind: type[R]) -> Iterator[R]:
        with Store(self.folder) as store:
            if self._listing is None:
                yield from store.results(kind, self.plan)
            elif store.holds(kind):
                yield from store.listed(kind, self._listing)

    def _once(self, kind: type[R]) -> list[R]:
        """Two slots hold one record of a search if its run was graded, moved and graded again."""
        return list({record.key: record for record in self._results(kind)}.values())

    @cached_property
    def findings(self) -> list[Discovery]:
        """What `moot attack` found. They go when a later run replaces their plain episode."""
        order = {attempt.plain_key: n for n, attempt in enumerate(self.attempts)}
        current = [found for found in self._once(Discovery) if found.plain_key in self._keys]
        return sorted(current, key=lambda found: order.get(found.plain_key, 0))

    @cached_property
    def attempts(self) -> list[Attempt]:
        """What `moot attack` tried against each case under each setting."""
        return [a for a in self._once(Attempt) if not a.ended or a.plain_key in self._keys]

    def evidence(self) -> list[Episode]:
        """The episodes that only a finding points at. They were picked out, so are in no rate."""
        episodes = []
        with Store(self.folder) as store:
            for key in dict.fromkeys(found.attacked_key for found in self.findings):
                with suppress(ValueError):  # it is not in the folder
                    episodes += [] if key in self._keys else [store.get(key, Episode)]
        return episodes

    @cached_property
    def _keys(self) -> set[str]:
        return {episode.key for episode in self}

    @cached_property
    def episodes(self) -> list[Episode]:
        return list(self)

    @cached_property
    def unfinished(self) -> int:
        """Episodes that were asked for and have no result yet."""
        if self._unfinished is not None:
            return self._unfinished
        with Store(self.folder) as store:
            return store.unfinished(self.plan)

    @cached_property
    def summary(self) -> list[Summary]:
        """A row for each setting."""
        return self._summaries.overall()

    @cached_property
    def summary_by_domain(self) -> list[Summary]:
        return self._summaries.by_domain()

    @cached_property
    def differences(self) -> list[PairedDifference]:
        """Checks against no checks, and each constitution against the first, paired by case."""
        return within_run(self._summaries)

    def title_of(self, episode: Episode) -> str:
        """With whatever tells its setting from the run's others, such as the constitution."""
        return self._summaries.title(episode)

    @cached_property
    def _summaries(self) -> Summaries:
        return Summaries(self)

    def to_dataframe(self, *, summary: bool = False, differences: bool = False) -> "DataFrame":
        """A row for each episode, or for each row of the summary, or for each difference."""
        if summary and differences:
            raise InputError("A DataFrame holds the summary or the differences. Ask for one.")
        if differences:
            return frame(map(flat_difference, self.differences))
        return frame(map(flat_summary, self.summary) if summary else map(flat, self))


def load(folder: str | Path | None = None) -> Run:
    """A saved run; by default the latest."""
    with Store(Path(folder).expanduser() if folder else latest()) as store:
        return Run(store.folder)
