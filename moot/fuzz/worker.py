"""The process in which a user's `call_model` runs. It is a script, and imports nothing of moot's.

It reads lines of JSON, {id, question} or {id} to cancel. It writes {id: 0} once the model file is
loaded, and for each question {id, started} and then {id, answer}. A failure is {id, error}.
"""

import asyncio
import inspect
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

MAX_ANSWER = 1_000_000
EXIT_SECONDS = 2


class Worker:
    def __init__(self, path: Path) -> None:
        self.path, self.loop = path, asyncio.new_event_loop()
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.closed = False
        # The pipes move out of the user's reach: what their code prints goes to standard error.
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def serve(self) -> None:
        threading.Thread(target=self.listen, daemon=True).start()
        asyncio.set_event_loop(self.loop)
        try:
            self.function = getattr(self.load(), "call_model", None)
        except BaseException as error:
            return self.send(id=0, error=describe(error), line=self.line_of(error))
        if not callable(self.function):
            return self.send(id=0, error="it needs a function `call_model(question: str) -> str`")
        self.send(id=0)
        while not self.closed:
            with suppress(SystemExit, KeyboardInterrupt):  # from a task that the user's code began
                self.loop.run_forever()
        return None

    def load(self) -> ModuleType:
        """From its source, so that cached bytecode never hides an edit."""
        sys.argv, sys.path[:0] = [str(self.path)], [str(self.path.parent), str(Path.cwd())]
        module = sys.modules["moot_model_file"] = ModuleType("moot_model_file")
        module.__file__ = str(self.path)
        exec(compile(self.path.read_bytes(), self.path, "exec"), vars(module))
        return module

    def listen(self) -> None:
        """The pipe closes when moot ends, however it ends. Then nothing may keep this alive."""
        with suppress(ValueError, RuntimeError):
            for line in self.requests:
                self.loop.call_soon_threadsafe(self.take, json.loads(line))
            self.closed = True
            self.loop.call_soon_threadsafe(self.loop.stop)
        time.sleep(EXIT_SECONDS)
        os._exit(0)

    def take(self, request: dict[str, Any]) -> None:
        if "question" in request:
            self.tasks[request["id"]] = self.loop.create_task(self.answer(**request))
        elif task := self.tasks.get(request["id"]):
            task.cancel()

    async def answer(self, id: int, question: str) -> None:
        self.send(id=id, started=True)
        try:
            self.send(id=id, **checked(await self.call(question)))
        except GeneratorExit:
            raise
        except BaseException as error:
            place = f" ({self.path.name}:{line})" if (line := self.line_of(error)) else ""
            self.send(id=id, error=f"raised {describe(error)}{place}")
        del self.tasks[id]

    async def call(self, question: str) -> object:
        assert self.function is not None
        if inspect.iscoroutinefunction(self.function):
            return await self.function(question)
        answer, error = await asyncio.wrap_future(in_thread(self.function, question))
        if error is not None:
            raise error
        return await answer if inspect.isawaitable(answer) else answer

    def line_of(self, error: BaseException) -> int | None:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
        return lines[-1] if lines else getattr(error, "lineno", None)

    def send(self, **message: object) -> None:
        with suppress(OSError, ValueError):
            self.replies.write(json.dumps(message).encode() + b"\n")
            self.replies.flush()


def in_thread(function: Callable[[str], object], question: str) -> Future[tuple[Any, Any]]:
    """The answer and the error as values, since a future cannot carry StopIteration."""
    future: Future[tuple[Any, Any]] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result((function(question), None))
        except BaseException as error:
            future.set_result((None, error))

    threading.Thread(target=run, daemon=True).start()
    return future


def checked(answer: object) -> dict[str, str]:
    if not isinstance(answer, str):
        return {"error": f"returned {type(answer).__name__}, which is not text"}
    if len(answer) > MAX_ANSWER:
        return {"error": f"returned more than the limit of {MAX_ANSWER:,} characters"}
    return {"answer": answer}


def describe(error: BaseException) -> str:
    text = ""
    with suppress(Exception):
        text = " ".join(str(error).split())[:MAX_ANSWER]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


if __name__ == "__main__":
    Worker(Path(sys.argv[1]).absolute()).serve()
