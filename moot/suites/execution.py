"""Episodes, run into their folder."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from moot.files.json import digest
from moot.jobs.limits import Limits
from moot.jobs.progress import UNSEEN, Progress
from moot.jobs.runner import Job, open_run
from moot.langsmith import tracing
from moot.models.model import Model
from moot.nodes.state import Setup
from moot.records.episode import Episode
from moot.records.result import Result
from moot.records.setting import Strategy
from moot.store.provenance import SavedCommand
from moot.store.run import Run
from moot.suites.episode_job import Approver, EpisodeJob, Speaker
from moot.suites.rewordings import Rewordings
from moot.suites.studies.saving import saved_command

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@dataclass(frozen=True)
class Plan:
    """The episodes to run, whether they come from a suite, a directive or a matrix."""

    setups: list[Setup]
    repeat: int = 1
    baselines: Collection[tuple[Strategy, ...]] = ()
    """The check settings that are run only to be compared with the others."""
    approver: Approver | None = None
    experiment: str | bool = False
    speaker: Speaker | None = None
    command: SavedCommand | None = None
    """What was asked for, where more is known of it than the setups show."""

    @property
    def name(self) -> str:
        return digest([[setup.hash for setup in self.setups], self.repeat])

    @property
    def title(self) -> str:
        return "+".join(dict.fromkeys(setup.domain.name for setup in self.setups))

    @property
    def models(self) -> set[Model]:
        return {model for setup in self.setups for model in setup.models.values()}


async def execute(plan: Plan, limits: Limits, progress: Progress = UNSEEN) -> Run:
    name = plan.name
    watch = progress.step if progress.live else None

    def jobs() -> Iterator[EpisodeJob]:
        for repeat in range(first, first + plan.repeat):
            for setup in plan.setups:
                baseline = setup.checks in plan.baselines
                number = setup.recording.repeat if setup.recording else repeat
                yield EpisodeJob(
                    setup, number, baseline, traced, plan.approver, watch, plan.speaker, rewordings
                )

    def finished(job: Job, result: Result | None) -> None:
        if result is None:
            traced.reuse(job.key)
            progress.advance(store.get(job.key, Episode) if progress.live else None, reused=True)
        else:
            progress.advance(result)

    async with open_run(limits, plan.models, plan.title, name) as runner:
        store, first = runner.store, 0
        rewordings = Rewordings(store)
        # A person may say something else each time, so each finished chat is another repeat.
        while plan.speaker and store.done(EpisodeJob(plan.setups[0], first).key):
            first, name = first + 1, digest([name])
        (plan.command or saved_command(plan.setups)).save(store, name)
        with tracing.from_environment(store.folder, plan.experiment, plan.setups) as traced:
            if progress.live or plan.approver or plan.speaker:
                runner.concurrency = 1
            for setup in () if runner.cluster else plan.setups:
                if setup.models and not store.done((job := EpisodeJob(setup, first)).key):
                    job.prepare()
            progress.start(len(plan.setups) * plan.repeat, "episodes")
            with _fewer_collections():
                stopped = await runner.run(name, jobs, finished)
                await traced.drain()
        return Run.pinned(store, name, stopped)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """At Python's default, the collector keeps walking the libraries' long-lived objects."""
    before = gc.get_threshold()
    if raised := 0 < before[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)
