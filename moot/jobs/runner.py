"""The one runner of jobs: concurrent, durable and resumable."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from moot.errors import RunStopped
from moot.jobs.cluster import Cluster, cluster_for
from moot.jobs.limits import Limits
from moot.jobs.remote import relay_to
from moot.models.caller import Budget, Caller
from moot.models.connections import kept_open
from moot.models.journal import Journal, ResponseCache
from moot.models.model import Model
from moot.records.result import Result, Usage
from moot.store.database import Store
from moot.store.folders import RUNS, folder_for

T = TypeVar("T")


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


@runtime_checkable
class Portable(Protocol):
    """A job that can run whole on a cluster. Any other runs here, and calls its models there."""

    async def run_on(self, cluster: Cluster, caller: Caller) -> Result: ...


@dataclass
class Runner:
    store: Store
    concurrency: int = 1
    budget: Budget = field(default_factory=Budget)
    cache: Journal | None = None
    cluster: Cluster | None = None

    async def run(
        self,
        plan: str,
        jobs: Callable[[], Iterable[Job]],
        finished: Callable[[Job, Result | None], None] = lambda job, result: None,
    ) -> str | None:
        """Run the jobs that have no result, or an error. Returns why it stopped early, if it did.

        Jobs are made as they are needed, so memory does not grow with their number. `finished` is
        told of each, with no result for one that was already in the store.
        """
        try:
            self.store.enlist(plan, ((job.slot, job.key, job.marks) for job in jobs()))
        except RunStopped as stop:
            return str(stop)
        self.budget.spent = self.store.tokens(plan)

        async def finish(job: Job) -> None:
            finished(job, None if self.store.done(job.key) else await self.one(job))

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
        if self.cluster and isinstance(job, Portable):
            result = await job.run_on(self.cluster, caller)
        elif self.cluster:
            caller.relay = relay_to(self.cluster, self.budget)
            result = await timed(job, caller)
        else:
            job.prepare()
            result = await timed(job, caller)
        self.store.save(result)
        return result


@asynccontextmanager
async def open_run(
    limits: Limits, models: Iterable[Model], title: str, plan: str, root: Path = RUNS
) -> AsyncIterator[Runner]:
    """A runner on the run's folder. It waits for any other that is writing there."""
    models = set(models)
    for model in models:
        _ = model.chat  # a provider that is not installed is bad input, found before anything runs
    folder = Path(limits.out).expanduser() if limits.out else folder_for(title, plan, root)
    cache = ResponseCache(Path(limits.cache).expanduser()) if limits.cache else None
    async with Store(folder, write=True) as store, kept_open(models):
        with cluster_for(limits.executor) as cluster:
            size = (cluster.nodes, len(cluster.workers)) if cluster else ()
            budget = Budget(limits.max_tokens, limits.rate)
            yield Runner(store, limits.concurrency_for(models, *size), budget, cache, cluster)


async def timed(job: Job, caller: Caller) -> Result:
    started, clock = datetime.now(UTC), time.perf_counter()
    result = await job.run(caller)
    # A job that builds on an earlier result adds to what that one took.
    earlier = result.usage
    result.usage = earlier | {m: earlier.get(m, Usage()) + u for m, u in caller.usage.items()}
    result.served = result.served | caller.served
    result.started = result.started or started.isoformat(timespec="milliseconds")
    result.key, result.seconds = job.key, round(result.seconds + time.perf_counter() - clock, 3)
    return result
