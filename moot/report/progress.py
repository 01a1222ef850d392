"""A run as it happens: every step of a few episodes, or a progress bar for many."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as RichProgress

from moot.jobs.progress import Progress
from moot.nodes.state import State
from moot.records.episode import Episode
from moot.records.result import Result
from moot.report.text import count, labelled, say
from moot.report.timeline import Timeline
from moot.suites.episode_job import EpisodeJob

_LOG_SECONDS = 15


class Display(Progress):
    def __init__(self, console: Console) -> None:
        self.console = console

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...


class Steps(Display):
    live = True
    _timeline: Timeline | None = None
    _result_seen = -1

    def step(self, job: EpisodeJob, state: State) -> None:
        self._timeline = self._timeline or Timeline(self.console, job.title)
        steps = state["trajectory"].steps
        # The first state that holds a result comes from the simulator, before the attacker's turn.
        fresh = bool(steps) and steps[-1].sent and self._result_seen != len(steps)
        self._result_seen = len(steps) if steps and steps[-1].sent else -1
        tampering = fresh and job.setup.plants
        self._timeline.update(state["trajectory"], state["briefing"], tampering=tampering)

    def advance(self, result: Result | None = None, *, by: int = 1, reused: bool = False) -> None:
        assert isinstance(result, Episode)
        (self._timeline or Timeline(self.console, result.title)).finish(result)
        if reused:
            labelled(self.console, "", "This episode was already saved, and was not run again.")
        self._timeline = None


class Bar(Display):
    """Where there is no terminal to redraw, it writes a line now and then."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        note = TextColumn("{task.description}", markup=False)
        quiet = not console.is_terminal
        self._bar = RichProgress(*columns, note, console=console, transient=True, disable=quiet)
        self._reused, self._logged = 0, time.monotonic()

    def start(self, total: int, unit: str) -> None:
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._total, self._unit, self._done, self._errors = total, unit, 0, 0
        self._task = self._bar.add_task("", total=total)
        self._bar.start()

    def advance(self, result: Result | None = None, *, by: int = 1, reused: bool = False) -> None:
        self._done, self._reused = self._done + by, self._reused + reused
        self._errors += bool(result and result.error)
        note = count(self._errors, "error") if result else ""
        self._bar.update(self._task, completed=self._done, description=note)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            say(self.console, f"{self._done}/{self._total} {self._unit}, {note}".rstrip(", "))

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if self._reused:
            say(self.console, f"Resumed: {count(self._reused, 'episode')} had already finished.")
