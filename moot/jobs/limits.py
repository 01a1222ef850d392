"""The limits within which any run's jobs are done, and where they are saved."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from moot.errors import InputError
from moot.jobs.options import at_least
from moot.models.model import Model

CONCURRENCY = 8
MAX_CONCURRENCY = 1000


@dataclass(kw_only=True)
class Limits:
    """Each field is a flag. None of them changes what a job's result is."""

    concurrency: int | None = None
    max_tokens: int | None = None
    rate: float | None = None
    """Calls a minute, to each model."""
    executor: Literal["local", "ray"] = "local"
    cache: str | Path | None = None
    out: str | Path | None = None

    def __post_init__(self) -> None:
        at_least(self, max_tokens=1, rate=0.001)
        if (asked := self.concurrency) is not None and not 1 <= asked <= MAX_CONCURRENCY:
            raise InputError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}, not {asked}.")
        if self.executor == "ray" and self.cache:
            raise InputError("--cache works only with --executor local.")

    def concurrency_for(self, models: Iterable[Model], nodes: int = 1, workers: int = 1) -> int:
        """The embedded model takes one call at a time, on every core of its machine."""
        embedded = [model.embedded for model in models]
        crowded = all(embedded) if self.executor == "local" else any(embedded)
        return self.concurrency or (nodes if crowded else CONCURRENCY * workers)
