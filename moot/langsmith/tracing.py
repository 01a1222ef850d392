"""Episodes traced to LangSmith. Without a key nothing is sent, whatever else is set."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from langsmith import tracing_context
from pydantic import SecretStr

from moot.concurrency import in_background
from moot.errors import InputError
from moot.langsmith.client import hide, open_connection, setting
from moot.langsmith.destinations import Destination, destination_for
from moot.langsmith.outbox import Outbox
from moot.langsmith.recorder import Recorder, now
from moot.langsmith.sender import Sender
from moot.models.journal import Journal
from moot.models.model import Model
from moot.nodes.state import Setup
from moot.records.episode import Episode
from moot.secrets import redact

_ATTEMPTS = "traced attempts"
"""In an episode's journal: when each attempt at it started."""
_PARTING_SECONDS = 1.0

log = logging.getLogger("moot")


@dataclass(frozen=True)
class Tracing:
    """By default it sends nothing."""

    outbox: Outbox | None = None
    experiment: bool = False

    def begin(self, setup: Setup, blank: Episode, journal: Journal) -> Recorder:
        """Start a trace. End it with `finish`, or else close the recorder."""
        assert self.outbox is not None
        for model in setup.models.values():
            _hide_keys(model)
        blank.started = now().isoformat(timespec="milliseconds")
        earlier = journal.get(_ATTEMPTS) or []
        journal[_ATTEMPTS] = [*earlier, blank.started]
        recorder = Recorder(blank, setup.case.request, earlier)
        self.outbox.follow(recorder)
        return recorder

    def finish(self, episode: Episode, recorder: Recorder) -> None:
        assert self.outbox is not None
        # The trace's id comes from these two, so they must be the ones that are saved.
        episode.key, episode.started = recorder.blank.key, recorder.blank.started
        seconds = (now() - datetime.fromisoformat(episode.started)).total_seconds()
        self.outbox.put(episode.model_copy(update={"seconds": seconds}), recorder)

    def send_finished(self, episode: Episode) -> None:
        """For an episode that was played elsewhere. Its nodes are rebuilt from its steps."""
        if self.outbox:
            self.outbox.put(episode)

    def reuse(self, key: str) -> None:
        """An experiment needs all of a run's episodes, whenever they were played."""
        if self.outbox and self.experiment:
            self.outbox.put(key)
        elif self.outbox:
            self.outbox.mend(key)

    async def drain(self) -> None:
        """Wait for the last traces, without holding up the event loop."""
        if self.outbox:
            await in_background(self.outbox.drain)


def off() -> AbstractContextManager[None]:
    """LangChain's own tracer would send model calls unannounced, and unredacted."""
    # LangChain refuses to run untraced under this old name. The new one means the same.
    if (old := os.environ.pop("LANGCHAIN_TRACING", None)) is not None:
        os.environ.setdefault("LANGSMITH_TRACING", old)
    return tracing_context(enabled=False)


def check_experiment() -> None:
    if not setting("API_KEY"):
        raise InputError("--experiment needs a key. Set LANGSMITH_API_KEY, or put it in .env.")
    if _turned_off():
        raise InputError(
            "--experiment sends traces, and LANGSMITH_TRACING turns them off. Unset it."
        )


@contextmanager
def from_environment(
    folder: Path | None = None, experiment: str | bool = False, setups: Iterable[Setup] = ()
) -> Iterator[Tracing]:
    """`folder` is where the run is saved. An experiment needs it, and the run's setups."""
    destination = destination_for(experiment, folder, setups, live=True)
    if (outbox := _outbox(destination, folder)) is None:
        yield Tracing()
        return
    try:
        yield Tracing(outbox, bool(experiment))
        outbox.drain()
    except BaseException:
        outbox.drain(_PARTING_SECONDS)  # to say which episodes were interrupted
        raise
    finally:
        outbox.close()


def _outbox(destination: Destination, folder: Path | None) -> Outbox | None:
    if _turned_off() or not setting("API_KEY"):
        return None
    try:
        client = open_connection()
    except InputError as error:
        log.warning("%s Nothing will be traced.", error)
        return None
    where = f"{destination.title} at {redact(client.api_url)}"
    # A warning, since Python shows those even where logging was never configured.
    log.warning("Tracing to %s. LANGSMITH_TRACING=false turns this off.", where)
    return Outbox(Sender(client, destination), folder)


def _turned_off() -> bool:
    values = (setting(name).lower() for name in ("TRACING", "TRACING_V2"))
    return any(value in ("false", "0", "no", "off") for value in values)


@lru_cache(maxsize=64)
def _hide_keys(model: Model) -> None:
    """A model that was made in code may hold a key that is in no variable."""
    for name, value in vars(model.chat).items():
        if isinstance(value, SecretStr):
            hide(name.upper(), value.get_secret_value())
