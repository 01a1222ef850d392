"""The one runner of jobs: concurrent, durable and resumable."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar

from moot.errors import InputError, RunStopped
from moot.models.caller import Budget, Caller
from moot.models.journal import Journal
from moot.models.specs import Model
from moot.result import Result, Usage
from moot.runs.store import Store

T = TypeVar("T")

CONCURRENCY = 8
MAX_CONCURRENCY = 1000


def concurrency_for(models: Iterable[Model], asked: int | None) -> int:
    """The embedded model takes one call at a time, and reuses the most when they come in order."""
    if asked is not None and not 1 <= asked <= MAX_CONCURRENCY:
        raise InputError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}, not {asked}.")
    return asked or (1 if all(model.embedded for model in models) else CONCURRENCY)


class Job(Protocol):
    @property
    def slot(self) -> str:
        """Its place in the run, which an edit does not change."""

    @property
    def key(self) -> str:
        """A hash of everything that decides its result."""

    @property
    def repeat(self) -> int: ...

    @property
    def marks(self) -> dict[str, Any]:
        """Fields of the result that depend on how it was asked for, and not on what happened."""

    def prepare(self) -> None:
        """Load what it needs, before its clock starts. Raises InputError."""

    async def run(self, caller: Caller) -> Result:
        """A failure is a result with an `error`. Only RunStopped is raised."""


@dataclass
class Runner:
    store: Store
    concurrency: int = 1
    budget: Budget = field(default_factory=Budget)
    cache: Journal | None = None
    finished: Callable[[Job, Result | None], None] = lambda job, result: None
    """Told of each job as it ends. There is no result for one that was already in the store."""
    cluster: Callable[[Job, Caller], Awaitable[Result]] | None = None
    """Runs each job elsewhere."""

    async def run(self, plan: str, jobs: Callable[[], Iterable[Job]]) -> str | None:
        """Run the jobs that have no result, or an error. Returns why it stopped early, if it did.

        Jobs are made as they are needed, so memory does not grow with their number.
        """
        try:
            self.store.enlist(plan, ((job.slot, job.key, job.marks) for job in jobs()))
        except RunStopped as stop:
            return str(stop)
        self.budget.spent = self.store.tokens(plan)

        async def finish(job: Job) -> None:
            self.finished(job, None if self.store.done(job.key) else await self.one(job))

        return await self.each(jobs(), finish)

    async def each(self, items: Iterable[T], work: Callable[[T], Awaitable[None]]) -> str | None:
        """Work through the items concurrently. Returns why it stopped early, if it did."""
        waiting, stops = iter(items), list[str]()

        async def worker() -> None:
            for item in waiting:
                if self.budget.refusal:
                    stops.append(self.budget.refusal)
                if stops:
                    return
                try:
                    await work(item)
                except RunStopped as stop:
                    stops.append(str(stop))

        workers = [asyncio.create_task(worker()) for _ in range(self.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for task in workers:
                task.cancel()
            await asyncio.wait(workers)
        return stops[0] if stops else None

    async def one(self, job: Job) -> Result:
        caller = Caller(self.store.journal(job.key), self.budget, self.cache, job.repeat)
        if self.cluster:
            result = await self.cluster(job, caller)
        else:
            job.prepare()
            result = await timed(job, caller)
        self.store.save(result)
        return result


async def timed(job: Job, caller: Caller) -> Result:
    started, clock = datetime.now(UTC), time.perf_counter()
    result = await job.run(caller)
    # A job that builds on an earlier result adds to what that one took.
    earlier = result.usage
    result.usage = earlier | {m: earlier.get(m, Usage()) + u for m, u in caller.usage.items()}
    result.started = result.started or started.isoformat(timespec="milliseconds")
    result.key, result.seconds = job.key, round(result.seconds + time.perf_counter() - clock, 3)
    return result
