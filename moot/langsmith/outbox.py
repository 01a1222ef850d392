"""Episodes wait here while a thread sends them, so that LangSmith never holds up a run."""

import logging
import shlex
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from moot.errors import InputError
from moot.files.text import shown
from moot.langsmith.errors import Unavailable, explain
from moot.langsmith.upload import BATCH, Played, Sender
from moot.records.episode import Episode
from moot.store.database import Store

GRACE = 7.0
"""Seconds that a slow or failing endpoint may add to the end of a run."""
HELD = 200
"""Episodes kept in memory. Any more wait as keys, and are read back from the run's folder."""

_PROMPT = 3.0
_GATHERING, _LONGEST_PAUSE = 0.25, 60.0

log = logging.getLogger("moot")


class Outbox:
    def __init__(self, sender: Sender, folder: Path | None) -> None:
        self._sender, self._folder = sender, folder
        self._waiting: deque[Played | str] = deque()
        self._room = threading.Semaphore(HELD)
        self._total = 0
        self._fault: Unavailable | None = None
        self._deadline = 0.0
        self._closing, self._ended = threading.Event(), threading.Event()
        threading.Thread(target=self._work, name="langsmith", daemon=True).start()

    def put(self, item: Played | str) -> None:
        """An episode, or the key of a saved one. It never waits."""
        self._total += 1
        if self._ended.is_set():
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
        while (left := self._deadline - time.monotonic()) > 0 and not self._ended.wait(left):
            pass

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
            with suppress(Unavailable), client.asking():  # the first batch will meet it again
                self._sender.destination.prepare(client)
            while not self._closing.wait(_GATHERING):
                self._send_all()
            self._send_all()
        except Exception as error:  # whatever it is, it must not end the run
            self._fault = explain(error, client.place)
        finally:
            self._ended.set()
            self._waiting.clear()

    def _send_all(self) -> None:
        while items := [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]:
            try:
                self._send(self._read(items))
            except Unavailable as fault:
                if not fault.about_the_content:
                    raise
            for item in items:
                if isinstance(item, Played):
                    self._room.release()

    def _send(self, batch: list[Played]) -> None:
        """While the run goes on, a fault that may pass is waited out."""
        client, pause = self._sender.client, 1.0
        while True:
            began, retries = time.monotonic(), client.retries
            try:
                self._sender.send(batch)
                break
            except Unavailable as fault:
                self._fault = fault
                if not fault.passing or self._closing.is_set():
                    raise
                self._closing.wait(max(pause, min(fault.retry_after, _LONGEST_PAUSE)))
                pause = min(2 * pause, _LONGEST_PAUSE)
        # The grace is for an endpoint in trouble. One that keeps up is given all of a long queue.
        if (took := time.monotonic() - began) < _PROMPT and client.retries == retries:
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
