"""A person's review of the least similar pairs, and the datasets that the kept questions go to."""

import asyncio
import heapq
import logging
from collections.abc import Awaitable, Callable, Coroutine
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from langsmith.schemas import Dataset

from moot.concurrency import in_background
from moot.errors import InputError, Problem
from moot.files.document import json_value
from moot.files.json import digest, to_json
from moot.files.text import read_text, shown
from moot.files.writing import replacing
from moot.formats.langfuzz import MAX_HISTORY_BYTES, Config, persist, read_persistence
from moot.fuzz.jobs import Pair
from moot.langsmith.client import Connection, open_connection, setting
from moot.langsmith.datasets import add_examples, dataset_by_id, dataset_named
from moot.records.result import Result
from moot.store.database import Store

log = logging.getLogger("moot")

Reviewer = Callable[[Pair, int], Awaitable[list[str] | None]]
"""Given a pair and how many wait behind it, the questions to keep, or None to quit."""


class Decision(Result):
    """With an `error`, its questions are in the local dataset and have yet to reach LangSmith."""

    stored_as = "Decision"

    kept: list[str]
    dataset_id: str | None = None


class KeptQuestions:
    """A local file of JSON lines, and with a key a LangSmith dataset. Use it in a `with`."""

    def __init__(self, config: Config, file: Path) -> None:
        self.file, self._config = file, config
        self.dataset_id = config.dataset_id or read_persistence(config.persistence).dataset_id
        self.client: Connection | None = None
        self._dataset: Dataset | None = None
        self._name = f"moot fuzz {datetime.now().isoformat(' ', 'milliseconds')}"

    def __enter__(self) -> Self:
        """A file or an id that cannot be used is found before the first pair is written."""
        self._read()
        if setting("API_KEY"):
            self.client = open_connection()
            log.info("The questions that you keep also go to %s.", self.client.place)
            if self.dataset_id:
                self._find(self.client)
        elif self.dataset_id:
            log.warning("Without LANGSMITH_API_KEY, nothing goes to dataset %s.", self.dataset_id)
        return self

    def __exit__(self, *_: object) -> None:
        if self.client:
            self.client.close()

    def add(self, questions: list[str]) -> None:
        lines, known = self._read()
        if new := [to_json({"question": q}) for q in questions if q not in known]:
            with replacing(self.file) as file:
                file.writelines(f"{line}\n" for line in [*lines, *new])

    async def upload(self, questions: list[str]) -> None:
        """Raises InputError. The dataset is made when the first question is kept."""
        if not (self.client and questions):
            return
        dataset = await in_background(partial(self._find, self.client))
        self.dataset_id = str(dataset.id)
        persist(self._config.persistence, dataset_id=self.dataset_id)
        await in_background(partial(self._send, self.client, dataset, questions))

    def _find(self, client: Connection) -> Dataset:
        with client.asking():
            if self._dataset is None and self.dataset_id:
                self._dataset = dataset_by_id(client, self.dataset_id)
            self._dataset = self._dataset or dataset_named(client, self._name)
        return self._dataset

    def _send(self, client: Connection, dataset: Dataset, questions: list[str]) -> None:
        with client.asking():
            add_examples(client, dataset, ({"question": question} for question in questions))

    def _read(self) -> tuple[list[str], set[str]]:
        text = read_text(self.file, MAX_HISTORY_BYTES) if self.file.exists() else ""
        lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
        known = set()
        for n, line in lines.items():
            match json_value(line, shown(self.file), n):
                case {"question": str(question)}:
                    known.add(question)
                case _:
                    message = "has no 'question'. Give --keep another file."
                    raise InputError(Problem(message, shown(self.file), n))
        return list(lines.values()), known


class Review:
    def __init__(self, config: Config, dataset: KeptQuestions, reviewer: Reviewer) -> None:
        self.dataset, self._config, self._reviewer = dataset, config, reviewer
        self.decisions: list[Decision] = []
        self.quit = False
        self._waiting: list[tuple[int, int, Pair]] = []
        self._offered = 0
        self._changed = asyncio.Event()

    async def during(self, generation: Coroutine[Any, Any, None], store: Store, plan: str) -> bool:
        """Review while the pairs come in. Returns whether all were seen, and all kept are sent."""
        self._store, self._plan = store, plan
        self._decided = {decision.key: decision for decision in store.results(Decision)}
        task = asyncio.create_task(generation)
        task.add_done_callback(lambda _: self._changed.set())
        try:
            await self._resume()
            # An order means little until there are several to put in it.
            await self._until(
                lambda: self._offered >= self._config.n_prefill_questions or task.done()
            )
            while not self.quit:
                await self._until(lambda: bool(self._waiting) or task.done())
                if not self._waiting:
                    task.result()
                    break
                await self._decide(heapq.heappop(self._waiting)[2])
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        return not self.quit and not self.unsent

    @property
    def unsent(self) -> int:
        return sum(len(decision.kept) for decision in self.decisions if decision.error)

    def offer(self, pair: Pair) -> None:
        found = pair.judge and pair.similarity <= self._config.max_similarity
        if found and _key(pair) not in self._decided:
            heapq.heappush(self._waiting, (pair.similarity, self._offered, pair))
        self._offered += 1
        self._changed.set()

    async def room(self) -> None:
        """Nothing more is spent while `n_prefill_questions` pairs wait for the person."""
        await self._until(lambda: len(self._waiting) < self._config.n_prefill_questions)

    async def _resume(self) -> None:
        for decision in self._decided.values():
            self.dataset.dataset_id = self.dataset.dataset_id or decision.dataset_id
            if decision.error and self.dataset.client:
                await self._upload(decision)

    async def _decide(self, pair: Pair) -> None:
        self._changed.set()
        kept = await self._reviewer(pair, len(self._waiting))
        if kept is None:
            self.quit = True
            return
        self.dataset.add(kept)
        pending = "it has not been sent" if kept and self.dataset.client else None
        decision = Decision(key=_key(pair), kept=kept, error=pending)
        self._store.enlist(self._plan, [(f"decision {decision.key}", decision.key, {})])
        self._store.save(decision)
        await self._upload(decision)

    async def _upload(self, decision: Decision) -> None:
        self.decisions.append(decision)
        try:
            await self.dataset.upload(decision.kept)
            decision.error = None
        except InputError as error:
            decision.error = str(error)
            log.warning("Kept in %s alone, for now. %s", shown(self.dataset.file), error)
        decision.dataset_id = self.dataset.dataset_id
        self._store.save(decision)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._changed.clear()
            await self._changed.wait()


def _key(pair: Pair) -> str:
    return digest([pair.key, "decision"])
