"""Thread cells on OpenAI's Responses API: its tools, and the uploads that they read."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel

from moot.files.json import digest, to_json
from moot.matrix.columns import Column
from moot.matrix.datasets import Dataset
from moot.models import faults
from moot.models.faults import ModelFailure
from moot.models.journal import Journal
from moot.models.model import Model, Toolset
from moot.secrets import redact

POLL_SECONDS = 1.0

_POLLS = 600
_ABSENT = (404, 405, 501)
_KEPT_DAYS = 7

log = logging.getLogger("moot")


class NotOffered(Exception):
    """The server lacks the API that the message names."""


def on_responses(model: Model) -> Model:
    identity = model.identity | {"api": "responses"}
    return Model(model.name, identity, partial(_responses_client, model), model.timeout)


def _responses_client(model: Model) -> BaseChatModel:
    return model.chat.model_copy(update={"use_responses_api": True, "store": False})


class Hosting:
    """One server's files and vector stores. Each is made once, and noted in `made` for reruns."""

    def __init__(self, model: Model, made: Journal) -> None:
        chat: Any = model.chat
        self._client: openai.AsyncOpenAI = chat.root_async_client.with_options(max_retries=2)
        self._model, self._made = model, made
        self._url = redact(str(self._client.base_url)).rstrip("/")

    async def tools_for(self, column: Column) -> Toolset:
        """Raises NotOffered or ModelFailure."""
        config, tools = column.config, list[dict[str, Any]]()
        try:
            await self._find_responses()
            if config.file_search:
                store = config.vector_store_id or await self._store(column)
                tools.append({"type": "file_search", "vector_store_ids": [store]})
            if config.code_interpreter:
                files = [await self._file(column)] if config.file else []
                container = {"type": "auto", "file_ids": files}
                tools.append({"type": "code_interpreter", "container": container})
        except (openai.OpenAIError, AttributeError, ValueError) as error:
            cause = faults.describe(error)
            raise ModelFailure(f"{self._url} could not set up the thread: {cause}.") from None
        return Toolset(tools)

    async def _find_responses(self) -> None:
        """A request with no input costs nothing and holds no data. The real API refuses it."""
        if not self._model.identity["base_url"]:
            return
        body = {"model": self._model.spec.partition(":")[2]}
        try:
            answer = await self._client.post("/responses", cast_to=object, body=body)
        except openai.APIStatusError as error:
            if error.status_code in _ABSENT and error.code != "model_not_found":
                raise NotOffered("Responses API") from None
            if error.status_code not in (400, 422):
                raise
        else:
            if not isinstance(answer, dict) or "output" not in answer:
                raise NotOffered("Responses API")

    async def _store(self, column: Column) -> str:
        stores, source = self._client.vector_stores, column.config.file_id or column.data_hash
        name = digest([self._url, "store", source])
        if store := await self._still_there(name, stores.retrieve):
            return store
        # The store comes first, so that nothing is uploaded to a server that has none.
        expiry: Any = {"anchor": "last_active_at", "days": _KEPT_DAYS}
        making = stores.create(name=f"moot {column.config.file_name}", expires_after=expiry)
        store = await _made_by(making, "vector stores")
        file = await self._file(column)
        state = await stores.files.create(store, file_id=file)
        for _ in range(_POLLS):
            if state.status != "in_progress":
                break
            await asyncio.sleep(POLL_SECONDS)
            state = await stores.files.retrieve(file, vector_store_id=store)
        if state.status != "completed":
            cause = state.last_error.message if state.last_error else f"it is {state.status}"
            raise ModelFailure(f"{self._url} did not index {file}: {redact(cause).rstrip('.')}.")
        log.info("Made the vector store %s. It expires after %d idle days.", store, _KEPT_DAYS)
        self._made[name] = store
        return store

    async def _file(self, column: Column) -> str:
        if column.data is None:
            return column.config.file_id
        name = digest([self._url, "file", column.data_hash])
        if not (file := await self._still_there(name, self._client.files.retrieve)):
            self._made[name] = file = await self._upload(column.data)
        return file

    async def _upload(self, data: Dataset) -> str:
        log.info("Uploading %s to %s, where it stays until you delete it.", data.file, self._url)
        # File search reads JSON, and not CSV.
        content = "[\n" + ",\n".join(map(to_json, data.records.values())) + "\n]\n"
        file = (f"{Path(data.file).stem}.json", content.encode(), "application/json")
        made = await _made_by(self._client.files.create(file=file, purpose="assistants"), "files")
        log.info("Uploaded it as %s.", made)
        return made

    async def _still_there(self, name: str, fetch: Callable[[str], Awaitable[Any]]) -> str | None:
        if not (made := self._made.get(name)):
            return None
        try:
            return None if (await fetch(made)).status == "expired" else str(made)
        except openai.NotFoundError:
            return None


async def _made_by(request: Awaitable[Any], api: str) -> str:
    """The id of what the request made. Ollama and vLLM have the Responses API, and not these."""
    try:
        return str((await request).id)
    except openai.APIStatusError as error:
        if error.status_code in _ABSENT:
            raise NotOffered(api) from None
        raise
