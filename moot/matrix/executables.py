"""The ways a cell gets its response: Completion, Embeddings and Thread."""

import logging
import re
import time
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from moot.files.json import storable, to_json
from moot.jobs.progress import Progress
from moot.matrix.cell import Cell, joined
from moot.matrix.columns import Column, tuned
from moot.matrix.datasets import lines
from moot.matrix.index import Index, open_index
from moot.models import replies
from moot.models.caller import NO_TOOLS, Caller
from moot.models.faults import ModelFailure
from moot.models.journal import Journal
from moot.models.model import Model, Toolset

_OVERFLOW = re.compile(r"context ?(overflow|length|window|size)|too long|too large", re.IGNORECASE)

log = logging.getLogger("moot")


@dataclass
class Engine:
    """A column that is ready to answer, or the reason why none of its cells can be."""

    column: Column
    model: Model | None
    index: Index | None = None
    tools: Toolset = NO_TOOLS
    notes: list[str] = field(default_factory=list)
    failure: str | None = None

    async def answer(self, cell: Cell, query: str, caller: Caller) -> None:
        """Fills in the response and what it took. Raises ModelFailure."""
        cell.notes += self.notes
        if self.failure:
            raise ModelFailure(self.failure)
        clock = time.perf_counter()
        nearest = await self.index.nearest(query, self.column.nearest) if self.index else []
        if self.model is None:
            cell.response = to_json([{**record, "score": score} for record, score in nearest])
        else:
            if nearest:
                heading = f"The closest records of {self.column.config.file_name}, one to a line:"
                cell.retrieved = f"{heading}\n{lines(record for record, _ in nearest)}"
            cell.response = await self._ask(self.model, cell, caller)
        cell.latency = round(time.perf_counter() - clock, 3)

    async def _ask(self, model: Model, cell: Cell, caller: Caller) -> str:
        system = joined(cell.instructions, cell.context)
        messages: list[BaseMessage] = [SystemMessage(system)] if system else []
        messages.append(HumanMessage(cell.request))
        try:
            return storable(await caller.ask(model, messages, replies.text_of, self.tools))
        except ModelFailure as failure:
            raise ModelFailure(f"{failure}{self._advice(str(failure))}") from None
        finally:
            if used := caller.usage.get(model.name):
                cell.input_tokens, cell.output_tokens = used.input_tokens, used.output_tokens

    def _advice(self, failure: str) -> str:
        if "cut off" in failure:
            return " Raise max_tokens under Fine Tuning, or ask for less."
        if (data := self.column.data) and self.column.context and _OVERFLOW.search(failure):
            return (
                f" Completion puts all {len(data.records):,} records of {data.file} in the prompt, "
                "which is too large for this model. Use Thread or Embeddings, or fewer records."
            )
        return ""


class Engines:
    """Makes columns ready, before any cell's clock starts. What they share is made once."""

    def __init__(self, uploads: Journal, progress: Progress) -> None:
        self._uploads, self._progress = uploads, progress
        self._indexes: dict[tuple[str, str], Index | ModelFailure] = {}

    async def start(self, column: Column) -> Engine:
        engine, config = Engine(column, column.model), column.config
        try:
            if config.executable == "Thread" and await self._host(engine):
                return engine
            if column.data is None and (remote := config.file_id or config.vector_store_id):
                raise ModelFailure(
                    f"{remote} is held by OpenAI, where only a Thread on its Responses API can "
                    "read it. Put a local data set under File Path."
                )
            if column.retrieves:
                engine.index = await self._index(column)
        except ModelFailure as failure:
            engine.failure = str(failure)
        return engine

    async def _host(self, engine: Engine) -> bool:
        """Sets a Thread up on the Responses API, or else notes what takes its place."""
        column, model = engine.column, engine.model
        assert model is not None
        cause = f"{model.name} is not served by the Responses API"
        if model.spec.startswith("openai:"):
            from moot.matrix.hosted import Hosting, NotOffered, on_responses

            try:
                engine.tools = await Hosting(model, self._uploads).tools_for(column)
            except NotOffered as lack:
                cause = f"The server of {model.name} has no {lack}"
            else:
                settings = column.config.settings
                model, engine.notes = tuned(column.spec, settings, column.timeout, responses=True)
                engine.model = on_responses(model)
                return True
        instead = "local retrieval" if column.data and column.retrieves else "a plain completion"
        no_code = ", and ran no code" if column.config.code_interpreter else ""
        engine.notes.append(f"{cause}, so this Thread used {instead}{no_code}.")
        return False

    async def _index(self, column: Column) -> Index | None:
        if column.data is None:
            return None
        if (key := (column.data.hash, column.embedder)) not in self._indexes:
            if column.embedder != "local":
                sent = f"the records of {column.data.file}, the prompts and any user data"
                log.info("Sending %s to %s to be embedded.", sent, column.embedder)
            try:
                self._indexes[key] = await open_index(column.data, column.embedder, self._progress)
            except ModelFailure as failure:
                self._indexes[key] = failure
        if isinstance(found := self._indexes[key], ModelFailure):
            raise found
        return found
