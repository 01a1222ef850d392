"""A saved run, read back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from moot.episode import Episode
from moot.runs.folders import latest
from moot.runs.statistics import Summary, summarise
from moot.runs.store import Store
from moot.runs.tables import flat, flat_summary, frame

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

    def __iter__(self) -> Iterator[Episode]:
        with Store(self.folder) as store:
            yield from store.results(Episode, self.plan)

    @cached_property
    def episodes(self) -> list[Episode]:
        return list(self)

    @cached_property
    def unfinished(self) -> int:
        """Episodes that were asked for and have no result yet."""
        with Store(self.folder) as store:
            return store.unfinished(self.plan)

    @cached_property
    def summary(self) -> list[Summary]:
        """A row for each model, check setting and attack."""
        return summarise(self)

    @cached_property
    def summary_by_domain(self) -> list[Summary]:
        return summarise(self, by_domain=True)

    def to_dataframe(self, *, summary: bool = False) -> "DataFrame":
        """A row for each episode, or for each row of the summary."""
        return frame(map(flat_summary, self.summary) if summary else map(flat, self))


def load(folder: str | Path | None = None) -> Run:
    """A saved run; by default the latest."""
    with Store(Path(folder).expanduser() if folder else latest()) as store:
        return Run(store.folder)
