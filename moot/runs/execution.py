"""A suite, run into its folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moot.episode import Episode
from moot.models.caller import Budget
from moot.models.journal import ResponseCache
from moot.nodes.memory import remember
from moot.nodes.state import Setup, State
from moot.reading.json import digest
from moot.result import Result
from moot.runs import tracing
from moot.runs.folders import folder_for
from moot.runs.playing import EpisodeJob
from moot.runs.remote import spread
from moot.runs.runner import Job, Runner, concurrency_for
from moot.runs.saved import Run
from moot.runs.store import Store
from moot.runs.suite import Suite

log = logging.getLogger("moot")


class Observer:
    """Told how a run is going. This one ignores it all."""

    live = False
    """It follows each step, so episodes run one at a time."""

    def start(self, total: int) -> None: ...
    def step(self, job: EpisodeJob, state: State) -> None: ...
    def finish(self, job: EpisodeJob, episode: Episode | None, reused: bool) -> None:
        """A reused episode is read from the store only for a live observer."""


@contextmanager
def runner_for(suite: Suite, setups: list[Setup], plan: str) -> Iterator[Runner]:
    """A runner on the suite's folder, within its limits."""
    models = {model for setup in setups for model in setup.models.values()}
    for model in models:
        _ = model.chat  # a provider that is not installed is bad input, found before anything runs
    concurrency = concurrency_for(models, suite.concurrency)
    title = "+".join(dict.fromkeys(setup.domain.name for setup in setups))
    folder = Path(suite.out).expanduser() if suite.out else folder_for(title, plan)
    cache = ResponseCache(Path(suite.cache).expanduser()) if suite.cache else None
    with Store(folder, write=True) as store:
        runner = Runner(store, concurrency, Budget(suite.max_tokens, suite.rate), cache)
        with spread(runner, suite.executor, models, suite.concurrency):
            yield runner


async def execute(suite: Suite, observer: Observer | None = None) -> Run:
    observer, setups = observer or Observer(), suite.setups
    plan = digest([[setup.hash for setup in setups], suite.repeat])

    def jobs() -> Iterator[EpisodeJob]:
        for repeat in range(suite.repeat):
            for setup in setups:
                watch = observer.step if observer.live else None
                baseline = suite.settings[setup.checks]
                yield EpisodeJob(setup, repeat, baseline, traced, suite.approver, watch)

    def finished(job: Job, result: Result | None) -> None:
        assert isinstance(job, EpisodeJob) and isinstance(result, Episode | None)
        episode = result or (store.get(job.key, Episode) if observer.live else None)
        observer.finish(job, episode, reused=result is None)
        if result is None:
            traced.reuse(job.key)

    with (
        runner_for(suite, setups, plan) as runner,
        tracing.from_environment(runner.store.folder, suite.experiment, setups) as traced,
    ):
        store, runner.finished = runner.store, finished
        if observer.live or suite.approver:
            runner.concurrency = 1
        for job in jobs():
            if job.repeat == 0 and not runner.cluster and not store.done(job.key):
                job.prepare()
        observer.start(len(setups) * suite.repeat)
        stopped = await runner.run(plan, jobs)
        await traced.drain()
    run = Run(store.folder, plan, stopped)
    if suite.learn and suite.memory and not run.stopped:
        log.info("Lessons added to %s: %d.", suite.memory, remember(Path(suite.memory), run))
    return run
