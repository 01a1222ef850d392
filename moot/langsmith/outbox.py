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
from moot.langsmith.recorder import Recorder
from moot.langsmith.sender import BATCH, Parcel, Sender
from moot.records.episode import Episode
from moot.secrets import redact
from moot.store.database import Store

GRACE = 7.0
"""Seconds that a slow or failing endpoint may add to the end of a run."""
HELD = 200
"""Finished episodes kept in memory. Any more wait as keys, and are read from the run's folder."""

_LAST_REUSED = 100
_HEALTHY_SECONDS = 3.0
_GATHERING_SECONDS = 0.25

log = logging.getLogger("moot")


class Outbox:
    def __init__(self, sender: Sender, folder: Path | None) -> None:
        self._sender, self._folder = sender, folder
        self._parcels: dict[object, Parcel] = {}
        """By their recorder, for those that are sent as they are played."""
        self._held: set[object] = set()
        """Those of the parcels that are finished."""
        self._keys: deque[str] = deque()
        self._newest: Episode | None = None
        """Of those that wait as keys. The runner may not have saved it yet."""
        self._reused: deque[str] = deque(maxlen=_LAST_REUSED)
        self._linked = False
        self._total = 0
        self._fault: Unavailable | None = None
        self._deadline = 0.0
        self._closing = threading.Event()
        self._worker = in_thread(self._work)

    def follow(self, recorder: Recorder) -> None:
        """Send an episode as it is played. Neither this nor the next two ever waits."""
        if not self._worker.done():
            self._parcels[recorder] = Parcel(recorder)

    def put(self, episode: Episode | str, recorder: Recorder | None = None) -> None:
        """A finished episode, or the key of a saved one."""
        self._total += 1
        if self._worker.done():
            return
        if isinstance(episode, str) or (len(self._held) >= HELD and self._folder):
            self._parcels.pop(recorder, None)
            self._newest = None if isinstance(episode, str) else episode
            self._keys.append(episode if isinstance(episode, str) else episode.key)
        elif recorder is None:
            self._held.add(parcel := Parcel(episode))
            self._parcels[parcel] = parcel
        elif recorder in self._parcels:
            self._held.add(recorder)
            recorder.close(episode)

    def mend(self, key: str) -> None:
        """A kill may have come after an episode was saved, and before the end of its trace went."""
        self._reused.append(key)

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
            return
        if self._folder is None:
            log.warning("%s, so %s.", cause, outcome)
            return
        later = f"moot langsmith upload {shlex.join([shown(self._folder), *destination.flags])}"
        log.warning("%s, so %s. The run is saved. To send it later: %s", cause, outcome, later)

    def _work(self) -> None:
        client = self._sender.client
        try:
            with suppress(Unavailable), client.asking():  # the first batch reports any fault
                self._sender.destination.prepare(client)
                self._show_links()
            while not self._closing.wait(_GATHERING_SECONDS):
                self._send_all()
            self._send_all()
            if self._folder and self._reused and self._sender.destination.links:
                self._sender.send(self._read(self._reused, _LAST_REUSED, only_if_begun=True))
        except Exception as error:  # whatever it is, it must not end the run
            self._fault = explain(error, client.place)
        finally:
            self._parcels.clear()

    def _show_links(self) -> None:
        if not self._linked:
            self._linked = True
            for link in self._sender.destination.links:
                log.info("Watch it at %s", redact(link))

    def _send_all(self) -> None:
        """While the run goes on, a temporary fault is waited out."""
        patiently = retrying(1.0, stop_when_event_set(self._closing), self._closing.wait)
        waiting = list(self._parcels.copy())
        for start in range(0, len(waiting), BATCH):
            batch = {k: p for k in waiting[start : start + BATCH] if (p := self._parcels.get(k))}
            patiently(self._send, list(batch.values()))
            for key in (key for key, parcel in batch.items() if parcel.done):
                self._parcels.pop(key, None)
                self._held.discard(key)
        while self._keys:
            patiently(self._send, self._read(self._keys, BATCH))
            if not self._closing.is_set() and self._parcels:
                break  # episodes that are being played get their turn

    def _send(self, batch: list[Parcel]) -> None:
        client = self._sender.client
        began, retries = time.monotonic(), client.retries
        try:
            self._sender.send(batch)
        except Unavailable as fault:
            self._fault = fault
            raise
        self._show_links()
        # Time spent on a healthy endpoint does not use up the grace, so a long queue is all sent.
        if (took := time.monotonic() - began) < _HEALTHY_SECONDS and client.retries == retries:
            self._deadline += took if self._keys or self._parcels else 0

    def _read(self, keys: deque[str], most: int, *, only_if_begun: bool = False) -> list[Parcel]:
        assert self._folder is not None
        wanted = [keys.popleft() for _ in range(min(most, len(keys)))]
        unsaved = {newest.key: newest} if (newest := self._newest) else {}
        try:
            with Store(self._folder) as store:
                episodes = [unsaved.get(key) or store.get(key, Episode) for key in wanted]
                return [Parcel(episode, only_if_begun) for episode in episodes]
        except InputError as error:
            raise Unavailable(str(error).rstrip("."), "") from None
