"""Episodes wait here while a thread sends them, so that LangSmith never holds up a run."""

import logging
import shlex
import threading
import time
from collections import deque
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

from tenacity import stop_when_event_set

from moot.concurrency import in_thread
from moot.errors import InputError
from moot.files.text import shown
from moot.langsmith.errors import Unavailable, explain, retrying
from moot.langsmith.upload import BATCH, Played, Sender
from moot.records.episode import Episode
from moot.store.database import Store

GRACE = 7.0
"""Seconds that a slow or failing endpoint may add to the end of a run."""
HELD = 200
"""Episodes kept in memory. Any more wait as keys, and are read back from the run's folder."""

_HEALTHY_SECONDS = 3.0
_GATHERING_SECONDS = 0.25

log = logging.getLogger("moot")


class Outbox:
    def __init__(self, sender: Sender, folder: Path | None) -> None:
        self._sender, self._folder = sender, folder
        self._waiting: deque[Played | str] = deque()
        self._room = threading.Semaphore(HELD)
        self._total = 0
        self._fault: Unavailable | None = None
        self._deadline = 0.0
        self._closing = threading.Event()
        self._worker = in_thread(self._work)

    def put(self, item: Played | str) -> None:
        """An episode, or the key of a saved one. It never waits."""
        self._total += 1
        if self._worker.done():
            return
        if isinstance(item, Played) and not self._room.acquire(blocking=False):
            item = item.episode.key
        if self._folder or isinstance(item, Played):
            self._waiting.append(item)

    def drain(self, grace: float | None = None) -> None:
        """Wait for the rest to go. The grace runs from the first call."""
        if grace is not None or not self._closing.is_set():
            self._deadline = time.monotonic() + (GRACE if grace is None else grace)
        self._closing.set()
        while (left := self._deadline - time.monotonic()) > 0 and not self._worker.done():
            wait([self._worker], left)

    def close(self) -> None:
        """Give up on what is left, and say how it went."""
        sender, fault = self._sender, self._fault or self._sender.refusal
        arrived, destination = sender.sent + sender.present, sender.destination
        sender.client.close()
        if arrived < self._total:
            cause = fault.cause if fault else f"{sender.client.place} did not answer in time"
            outcome = f"{self._total - arrived:,} of {self._total:,} episodes were not sent"
        elif destination.fault and arrived:
            cause, outcome = destination.fault.cause, "the traces went without their grades"
        else:
            for link in destination.links if arrived else ():
                log.info("In LangSmith: %s", link)
            return
        words = [shown(self._folder) if self._folder else "RUN", *destination.flags]
        later = f"moot langsmith upload {shlex.join(words)}"
        log.warning("%s, so %s. The run is saved. To send it later: %s", cause, outcome, later)

    def _work(self) -> None:
        client = self._sender.client
        try:
            with suppress(Unavailable), client.asking():  # the first batch reports any fault
                self._sender.destination.prepare(client)
            while not self._closing.wait(_GATHERING_SECONDS):
                self._send_all()
            self._send_all()
        except Exception as error:  # whatever it is, it must not end the run
            self._fault = explain(error, client.place)
        finally:
            self._waiting.clear()

    def _send_all(self) -> None:
        """While the run goes on, a temporary fault is waited out."""
        patiently = retrying(1.0, stop_when_event_set(self._closing), self._closing.wait)
        while items := [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]:
            try:
                patiently(self._send, self._read(items))
            except Unavailable as fault:
                if not fault.about_the_content:
                    raise
            for item in items:
                if isinstance(item, Played):
                    self._room.release()

    def _send(self, batch: list[Played]) -> None:
        client = self._sender.client
        began, retries = time.monotonic(), client.retries
        try:
            self._sender.send(batch)
        except Unavailable as fault:
            self._fault = fault
            raise
        # Time spent on a healthy endpoint does not use up the grace, so a long queue is all sent.
        if (took := time.monotonic() - began) < _HEALTHY_SECONDS and client.retries == retries:
            self._deadline += took if self._waiting else 0

    def _read(self, items: list[Played | str]) -> list[Played]:
        batch = [item for item in items if isinstance(item, Played)]
        if self._folder and (keys := [item for item in items if isinstance(item, str)]):
            try:
                with Store(self._folder) as store:
                    batch += [Played(store.get(key, Episode)) for key in keys]
            except InputError as error:
                raise Unavailable(str(error).rstrip("."), "") from None
        return batch
