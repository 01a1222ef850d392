"""What moot needs of the private names of OpenAI's and Anthropic's SDKs.

Each SDK adds the environment's headers for any server, and lets them replace its key. They are
meant for the environment's own server, and LangChain has no setting that turns them off.
"""

import os
from collections.abc import Mapping
from typing import Any

from moot.models.endpoints import Endpoint, base_url

_KEY_HEADERS = ("authorization", "x-api-key")
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")


def isolate_openai(endpoint: Endpoint, holder: Any) -> None:
    """`holder` is a chat model or embeddings. A copy of a client reads the environment again, so
    each header is marked as one to omit, which a copy inherits."""
    from openai import Omit

    if not endpoint.is_own:
        return
    unwanted = [*_unwanted(endpoint), *(_ACCOUNT_HEADERS if _is_elsewhere(endpoint) else ())]
    own = getattr(holder, "default_headers", None) or {}
    for client in (holder.client._client, holder.async_client._client):
        omitted = {name: Omit() for name in unwanted if name.lower() != "authorization"}
        kept = _without(client._custom_headers, unwanted)
        key = {"Authorization": f"Bearer {endpoint.key()}"}
        client._custom_headers = kept | omitted | own | key


def isolate_anthropic(endpoint: Endpoint, chat: Any) -> None:
    for client in (chat._client, chat._async_client):
        kept = _without(client._custom_headers, _unwanted(endpoint))
        client._custom_headers = kept | (chat.default_headers or {})


def _is_elsewhere(endpoint: Endpoint) -> bool:
    """Whether its server is another than the one that the environment means."""
    usual = base_url(endpoint.provider) or f"https://api.{endpoint.provider}.com"
    here, there = (url.rstrip("/").removesuffix("/v1") for url in (endpoint.url or usual, usual))
    return here != there


def _unwanted(endpoint: Endpoint) -> list[str]:
    lines = os.environ.get(f"{endpoint.provider.upper()}_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return [name for name in names if _is_elsewhere(endpoint) or name.lower() in _KEY_HEADERS]


def _without(headers: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name, value in headers.items() if name not in names}
