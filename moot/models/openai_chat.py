"""OpenAI's client, taught the ways of the servers that speak its protocol."""

import json
import re
from typing import Any, ClassVar

import openai
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from moot.files.json import digest
from moot.models.openai_private import generate

# DeepSeek, vLLM, OpenRouter and Gemini each want a field of their own back with a past reply.
_SENT_BACK = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_CALL_EXTRAS = "call_extras"
_MISTRAL = re.compile("(mi[sx]|minis|magis|devs|codes|pix)tral", re.IGNORECASE)

RESPONSES = {"use_responses_api": True, "store": False, "include": ["reasoning.encrypted_content"]}
"""The server keeps nothing, so the reasoning comes back sealed, to be sent with the next call."""


def needs_responses(name: str) -> bool:
    """Whether a model takes tools only on the Responses API."""
    if not (found := re.match(r"(?:ft:)?(?:gpt-(\d)(?:\.(\d+))?(?!\d)|o\d|codex)", name)):
        return False
    generation = int(found[1] or 0), int(found[2] or 0)
    return generation >= (5, 6) or bool(re.search(r"-pro\b|codex|deep-research", name))


def _shorten_ids(messages: list[dict[str, Any]]) -> None:
    """Mistral's templates take only ids of nine letters and digits, whatever the server gave."""
    for message in messages:
        for holder, key in [
            (message, "tool_call_id"),
            *((c, "id") for c in message.get("tool_calls", ())),
        ]:
            if key in holder and not re.fullmatch("[A-Za-z0-9]{9}", holder[key]):
                holder[key] = digest(holder[key])[:9]


class OpenAIChat(ChatOpenAI):
    can_skip_callbacks: ClassVar[bool] = True
    """All that it adds to a call lies below LangChain's callbacks. See `Model.reply_to`."""

    @classmethod
    def like(cls, chat: BaseChatModel) -> BaseChatModel:
        """A copy of the user's own client, with its connections and settings."""
        copy = chat.model_copy()
        object.__setattr__(copy, "__class__", cls)
        return copy

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        if "messages" not in payload:
            return payload
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload["messages"], strict=True):
            kept = message.additional_kwargs
            sent.update({key: kept[key] for key in _SENT_BACK if key in kept})
            extras = kept.get(_CALL_EXTRAS, ())
            for call, extra in zip(sent.get("tool_calls", ()), extras, strict=False):
                call.update({"extra_content": extra} if extra else {})
        if _MISTRAL.search(self.model_name):
            _shorten_ids(payload["messages"])
        if "tools" in payload:
            # The client walks every tool's schema on every call, except within `extra_body`.
            payload["extra_body"] = payload.get("extra_body", {}) | {"tools": payload.pop("tools")}
        return payload

    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        if isinstance(response, openai.BaseModel):
            response = response.model_dump(warnings=False)
        choices = response.get("choices") or [] if isinstance(response, dict) else []
        replies = [choice["message"] for choice in choices]
        for call in (call for reply in replies for call in reply.get("tool_calls") or ()):
            if not isinstance(arguments := call["function"]["arguments"], str | None):
                call["function"]["arguments"] = json.dumps(arguments)
        result = super()._create_chat_result(response, generation_info)
        for generation, reply in zip(result.generations, replies, strict=True):
            kept = generation.message.additional_kwargs
            kept.update({key: reply[key] for key in _SENT_BACK if reply.get(key) is not None})
            if any(extras := [call.get("extra_content") for call in reply.get("tool_calls") or ()]):
                kept[_CALL_EXTRAS] = extras
        return result

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        """A deployment's name need not show its model, so the server's own word is followed."""
        on_responses = self.use_responses_api
        try:
            return await generate(self, messages, *args, **kwargs)
        except openai.APIStatusError as error:
            if on_responses or "v1/responses" not in error.message:
                raise
        for name, value in RESPONSES.items():
            setattr(self, name, value)
        return await generate(self, messages, *args, **kwargs)
