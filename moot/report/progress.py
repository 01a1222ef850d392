"""A run as it happens: every step of a few episodes, or a progress bar for many."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from moot.episode import Episode
from moot.nodes.state import State
from moot.report.text import count, labelled, say
from moot.report.timeline import Timeline
from moot.runs.execution import Observer
from moot.runs.playing import EpisodeJob

_LOG_SECONDS = 15


class Display(Observer):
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

    def finish(self, job: EpisodeJob, episode: Episode | None, reused: bool) -> None:
        assert episode is not None
        (self._timeline or Timeline(self.console, job.title)).finish(episode)
        if reused:
            labelled(self.console, "", "This episode was already saved, and was not run again.")
        self._timeline = None


class Bar(Display):
    """Where there is no terminal to redraw, it writes a line now and then."""

    def __init__(self, console: Console, unit: str = "episodes") -> None:
        super().__init__(console)
        self._unit = unit
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        note = TextColumn("{task.description}", markup=False)
        quiet = not console.is_terminal
        self._bar = Progress(*columns, note, console=console, transient=True, disable=quiet)
        self._done = self._total = self._errors = self._reused = 0
        self._logged = time.monotonic()

    def start(self, total: int) -> None:
        self._total, self._task = total, self._bar.add_task("", total=total)
        self._bar.start()

    def finish(self, job: EpisodeJob, episode: Episode | None, reused: bool) -> None:
        self._done += 1
        self._reused += reused
        self._errors += bool(episode and episode.error)
        self._show(count(self._errors, "error"))

    def reach(self, done: int, total: int) -> None:
        """For work that counts its own progress."""
        if not self._total:
            self.start(total)
        self._done = done
        self._show("")

    def _show(self, note: str) -> None:
        self._bar.update(self._task, completed=self._done, description=note)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            say(self.console, f"{self._done}/{self._total} {self._unit}, {note}".rstrip(", "))

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if self._reused:
            say(self.console, f"Resumed: {count(self._reused, 'episode')} had already finished.")
