"""The text and the calls in one message. Whatever might be a call is read as one, or refused."""

from typing import Any

from moot.files.json import to_json

Message = dict[str, Any]

_TEXT = ("text", "input_text", "output_text")
_CALLS = (
    *("tool_use", "server_tool_use", "mcp_tool_use"),
    *("tool_call", "server_tool_call", "invalid_tool_call", "function_call"),
)
_SILENT = (
    *("thinking", "redacted_thinking", "reasoning", "reasoning_content", "refusal", "citation"),
    *("image", "image_url", "input_image", "audio", "input_audio", "video"),
)
_OTHER_KEYS = ("toolCalls", "toolInvocations", "functionCall", "parts")


def text_of(content: Any) -> str:
    """What a user said, a block to a line."""
    if not _is_blocks(content):
        return content if isinstance(content, str) else "" if content is None else to_json(content)
    return "\n".join(_text(block) for block in content if _kind(block) in _TEXT)


def reply_of(content: Any) -> str:
    """What an assistant said, as the user sees it: its blocks run together, even in mid-word."""
    if not _is_blocks(content):
        return text_of(content)
    shown = (block for block in content if _kind(block) in (*_TEXT, "refusal"))
    return "".join(map(_text, shown))


def output_of(content: Any) -> str:
    """What a tool returned. Here a block that is not text is data, and is kept."""
    if not _is_blocks(content):
        return text_of(content)
    if not any(isinstance(b, dict) and _kind(b) in (*_TEXT, *_SILENT) for b in content):
        return to_json(content)
    kept = (block for block in content if _kind(block) not in _SILENT)
    return "\n".join(_text(block) if _kind(block) in _TEXT else to_json(block) for block in kept)


def blocks_in(message: Message) -> list[Message]:
    content = message.get("content")
    listed = content if isinstance(content, list) else [content]
    return [block for block in listed if isinstance(block, dict)]


def is_result(block: Message) -> bool:
    return str(block.get("type")).endswith("tool_result")


def calls_in(message: Message) -> list[Message]:
    """An assistant's calls. LangChain holds one in up to three places, so each id counts once."""
    if unknown := [key for key in _OTHER_KEYS if message.get(key)]:
        raise ValueError(f"has '{unknown[0]}', which may hold a call in an unknown form")
    listed = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    known = {call.get("id") for call in listed}
    for block in blocks_in(message):
        if (kind := block.get("type")) in _CALLS:
            listed += [block] * ((block.get("call_id") or block.get("id")) not in known)
        elif kind not in (*_TEXT, *_SILENT) and not is_result(block):
            raise ValueError(f"has a block of the unknown type {kind!r:.40}, which may be a call")
    extra = message.get("additional_kwargs") or {}
    legacy = message.get("function_call") or extra.get("function_call")
    return listed or extra.get("tool_calls") or ([legacy] if legacy else [])


def _is_blocks(content: Any) -> bool:
    return isinstance(content, list) and all(isinstance(_kind(item), str) for item in content)


def _kind(block: Any) -> Any:
    return (
        "text" if isinstance(block, str) else block.get("type") if isinstance(block, dict) else None
    )


def _text(block: Any) -> str:
    if isinstance(block, str):
        return block
    return str(block.get("text") or block.get("content") or block.get("refusal") or "")
