"""The application under test. It has a process of its own, so nothing it does can end a run."""

import asyncio
import json
import os
import signal
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Self

from moot.errors import InputError, Problem
from moot.files.json import parse_json
from moot.files.text import shown
from moot.fuzz import worker as worker_script
from moot.fuzz.nodes import NoAnswer
from moot.secrets import redact

_LOADING_SECONDS = 60
_LONGEST_LINE = 16 * worker_script.MAX_ANSWER
_UNTRACED = {
    f"{a}_{b}": "false" for a in ("LANGSMITH", "LANGCHAIN") for b in ("TRACING", "TRACING_V2")
}

Message = dict[str, Any]


class Application:
    """Use it in an `async with`, which loads the model file or raises InputError."""

    def __init__(
        self, file: Path, concurrency: int, timeout: float, *, traced: bool, log: Path | None
    ) -> None:
        """What it prints goes to `log`, or else to standard error."""
        self._file, self._timeout, self._traced, self._log = file, timeout, traced, log
        self._slots, self._starting = asyncio.Semaphore(concurrency), asyncio.Lock()
        self._ids = count(1)

    async def __aenter__(self) -> Self:
        self._worker = await self._start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._worker.close()

    async def ask(self, question: str) -> str:
        """Raises NoAnswer. The clock starts with the call, and not while it waits its turn."""
        async with self._slots:
            reply = None
            while reply is None:
                worker = await self._living()
                reply = await worker.ask(next(self._ids), question, self._timeout)
        if "error" in reply:
            raise NoAnswer(f"call_model {_brief(reply['error'])}.")
        return str(reply["answer"])

    async def _living(self) -> "_Worker":
        async with self._starting:
            if self._worker.ended:
                await self._worker.close()
                try:
                    self._worker = await self._start()
                except InputError as error:
                    raise NoAnswer(f"call_model could not be started again: {error}") from None
        return self._worker

    async def _start(self) -> "_Worker":
        with ExitStack() as stack:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-u", worker_script.__file__, self._file),
                stdin=PIPE,
                stdout=PIPE,
                stderr=stack.enter_context(_appending(self._log)) if self._log else None,
                env=os.environ | ({} if self._traced else _UNTRACED),
                limit=_LONGEST_LINE,
                start_new_session=True,  # or Ctrl-C would be recorded as the application's error
            )
        worker, seconds = _Worker(process), max(self._timeout, _LOADING_SECONDS)
        try:
            loaded = await asyncio.wait_for(worker.inboxes[0].get(), seconds)
        except TimeoutError:
            loaded = {"error": f"it took over {seconds:g} s. Raise --timeout if it needs longer"}
        except asyncio.CancelledError:
            await worker.close()
            raise
        if "error" in loaded:
            await worker.close()
            message = f"the 'model_file' cannot be loaded: {_brief(loaded['error'])}."
            raise InputError(Problem(message, shown(self._file), loaded.get("line")))
        return worker


class _Worker:
    def __init__(self, process: Process) -> None:
        self.inboxes: dict[int, asyncio.Queue[Message]] = {0: asyncio.Queue()}
        self.ended = False
        self._process, self._heard, self._used = process, time.monotonic(), False
        self._reader = asyncio.create_task(self._read())

    async def ask(self, number: int, question: str, timeout: float) -> Message | None:
        """None if another call ended the process before this one began, so it can be sent again."""
        inbox = self.inboxes[number] = asyncio.Queue()
        try:
            self._send(id=number, question=question)
            if "started" not in (first := await self._turn(inbox, timeout)):
                return None if self._used else first
            return await asyncio.wait_for(inbox.get(), timeout)
        except TimeoutError:
            self._send(id=number)
            return {"error": f"did not answer in {timeout:g} s. Raise --timeout if it needs longer"}
        finally:
            del self.inboxes[number]

    async def close(self) -> None:
        """It gets a moment to flush its own files."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), worker_script.EXIT_SECONDS + 1)
        self._kill()
        self._reader.cancel()

    async def _turn(self, inbox: asyncio.Queue[Message], timeout: float) -> Message:
        """An async function that blocks holds up every other call. If it hangs, it is killed."""
        while not self.ended or not inbox.empty():
            with suppress(TimeoutError):
                return await asyncio.wait_for(inbox.get(), timeout + 1)
            if time.monotonic() - self._heard > timeout:
                self._kill()
                self.ended = True
        return {"error": "could not be called, because its process had stopped"}

    async def _read(self) -> None:
        assert self._process.stdout
        with suppress(ValueError):  # half a line, from a process that died as it wrote
            async for line in self._process.stdout:
                message, self._heard = parse_json(line.decode()), time.monotonic()
                self._used |= "started" in message
                if inbox := self.inboxes.get(message["id"]):
                    inbox.put_nowait(message)
        self.ended = True
        for inbox in self.inboxes.values():
            inbox.put_nowait({"error": "ended with its process, which crashed or exited"})

    def _send(self, **request: object) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(request).encode() + b"\n")

    def _kill(self) -> None:
        """With whatever it started, which would otherwise hold standard error open."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)


def _appending(path: Path) -> BinaryIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error.strerror}.", shown(path))) from None


def _brief(error: str) -> str:
    """Cut after redacting, so that no part of a key is left."""
    text = redact(error).rstrip(".")
    return text if len(text) <= 400 else f"{text[:300]} ... {text[-80:]}"
