"""What moot needs of langchain-openai's private names: a call with fewer steps on the way."""

import ssl
from typing import Any

import openai
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models._client_utils import _default_socket_options, _default_ssl_context
from langchain_openai.chat_models.base import (
    _add_gateway_metadata,
    _handle_openai_api_error,
    _handle_openai_bad_request,
)

from moot.models.connections import direct_for


def ssl_context() -> ssl.SSLContext:
    """The one that ChatOpenAI uses, which heeds SSL_CERT_FILE and SSL_CERT_DIR."""
    return _default_ssl_context()


def socket_options() -> tuple[tuple[int, int, int], ...]:
    return _default_socket_options()


async def generate(
    chat: ChatOpenAI,
    messages: list[BaseMessage],
    stop: list[str] | None = None,
    run_manager: Any = None,
    **kwargs: Any,
) -> ChatResult:
    """ChatOpenAI's own request, result and errors. It would read the reply on another thread,
    which costs more than the reading does."""
    if chat._use_responses_api(settings := chat._default_params | kwargs) or (
        "response_format" in settings
    ):
        return await ChatOpenAI._agenerate(chat, messages, stop, run_manager, **kwargs)
    payload = _unwalked(chat._get_request_payload(messages, stop=stop, **kwargs))
    raw = None
    try:
        if direct := direct_for(chat):
            raw = await direct.create(payload)
        else:
            raw = await chat.async_client.with_raw_response.create(**payload)
        response = raw.parse()
    except openai.BadRequestError as error:
        _handle_openai_bad_request(error)
    except openai.APIError as error:
        _handle_openai_api_error(error)
    except Exception as error:
        if raw is not None:
            error.response = raw.http_response  # type: ignore[attr-defined]
        raise
    about = {"headers": dict(raw.headers)} if raw and chat.include_response_headers else {}
    _add_gateway_metadata(about, raw)
    return chat._create_chat_result(response, about)


def _unwalked(payload: dict[str, Any]) -> dict[str, Any]:
    """The client walks every message against its types, and changes none. It does not walk
    `extra_body`, which it lays over the rest, so the empty list keeps their place."""
    extra = {"messages": payload["messages"]} | (payload.get("extra_body") or {})
    return payload | {"messages": [], "extra_body": extra}
