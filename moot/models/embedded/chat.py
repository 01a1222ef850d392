"""A LangChain chat model that runs a small Llama model in this process."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from threading import Event
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from moot.errors import InputError
from moot.models.embedded.actions import Tool
from moot.models.embedded.runtime import require
from moot.models.embedded.source import CONVERTER_VERSION, digest, identity

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

# One generation uses every core. Calls queue here, where they hold none of the event loop's
# threads, and where one that is cancelled while it waits never starts.
_worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="moot-embedded")

_PROMPTING_MODULES = ("actions", "engine", "exchange", "grammar", "prompt", "vocabulary")
_INSTEAD = "openai:NAME (with OPENAI_BASE_URL for Ollama or llama.cpp) or anthropic:NAME"
_require_packages = partial(require, "The model 'local'", ["onnxruntime", "llguidance"], _INSTEAD)


class EmbeddedChatModel(BaseChatModel):
    """Chat, tool calls and structured output on the CPU, with each call forced to fit its schema.

    A reply that was cut off has `response_metadata["finish_reason"] == "length"`. One in which a
    long string was closed at the end of a sentence has `response_metadata["shortened"]`.
    """

    source: str = DEFAULT_SOURCE
    """A Hugging Face repo, or a folder, with safetensors weights."""
    temperature: float = Field(default=0, ge=0)
    seed: int | None = None
    max_tokens: int = Field(default=512, gt=0)

    def load(self) -> None:
        """Downloads, converts and loads the model, where not yet done. Raises InputError."""
        _require_packages()
        from moot.models.embedded.engine import engine_for

        engine_for(self.source)

    def fingerprint(self) -> str:
        """Changes when the weights, or the code that prompts them, do. Uses no network."""
        return f"{identity(self.source)}:v{CONVERTER_VERSION}:{_code_digest()}"

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | dict[str, Any] | bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        if isinstance(tool_choice, dict):
            tool_choice = tool_choice["function"]["name"]
        return self.bind(
            tools=[convert_to_openai_tool(tool) for tool in tools],
            tool_choice="any" if tool_choice is True else tool_choice or None,
            **kwargs,
        )

    @property
    def _llm_type(self) -> str:
        return "moot-embedded"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("temperature", "seed", "max_tokens")}
        return {"model_name": self.source, "fingerprint": self.fingerprint(), **settings}

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return self._answer(messages, Event(), kwargs | {"stop": stop})

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        abandoned = Event()
        answer = partial(self._answer, messages, abandoned, kwargs | {"stop": stop})
        try:
            return await asyncio.get_running_loop().run_in_executor(_worker, answer)
        finally:
            abandoned.set()

    def _answer(
        self, messages: list[BaseMessage], abandoned: Event, options: dict[str, Any]
    ) -> ChatResult:
        _require_packages()
        from moot.models.embedded.engine import Request, engine_for
        from moot.models.embedded.exchange import exchange_for

        if options["stop"]:
            raise InputError("The embedded model takes no stop sequences. Leave `stop` unset.")
        tools = [Tool.from_openai(tool) for tool in options.get("tools") or ()]
        exchange = exchange_for(messages, tools, options.get("tool_choice") or "auto")
        temperature = options.get("temperature", self.temperature)
        request = Request(
            exchange.turns,
            exchange.grammar,
            max_tokens=options.get("max_tokens", self.max_tokens),
            temperature=temperature,
            seed=options.get("seed", self.seed) if temperature else None,
        )
        done = engine_for(self.source).complete(request, abandoned)
        message = exchange.read(done.text, f"call_{digest(repr((exchange.turns, done.text)))}")
        message.response_metadata = {
            "model_name": self.source,
            "finish_reason": done.finish_reason,
            "shortened": done.shortened,
        } | message.response_metadata
        message.usage_metadata = {
            "input_tokens": done.input_tokens,
            "output_tokens": done.output_tokens,
            "total_tokens": done.input_tokens + done.output_tokens,
            "input_token_details": {"cache_read": done.cached_tokens},
        }
        return ChatResult(generations=[ChatGeneration(message=message)])


@cache
def _code_digest() -> str:
    files = (Path(__file__).with_name(f"{module}.py") for module in _PROMPTING_MODULES)
    return digest("".join(file.read_text(encoding="utf-8") for file in files))
