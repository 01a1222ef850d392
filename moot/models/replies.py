"""What a model's reply says, and whether it is whole. Clients pass on a broken one in silence."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import tool_call

from moot.files.json import plain, storable
from moot.models.faults import BadReply, LostCall
from moot.secrets import redact

_ENDING_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_ANNOUNCES_A_CALL = {"tool_calls", "tool_call", "tool_use", "function_call"}
_NORMAL = {"stop", "end_turn", "stop_sequence", "complete", "completed", "eos", "eos_token"}
_CUT_OFF = {"length", "max_tokens", "model_context_window_exceeded", "incomplete", "model_length"}

VERBATIM = {"verbatim": True}
"""The metadata of a reply from whose text no reasoning is to be taken out."""
END_OF_THOUGHT = r"</think(?:ing)?>|\[/THINK\]"
_THINKING = re.compile(rf"\s*(?:<think(?:ing)?>|\[THINK\])(.*?)(?:{END_OF_THOUGHT}|\Z)", re.DOTALL)

# The tags and tokens that chat templates put round a call.
_CALL_MARKUP = re.compile(
    r"<[|\uff5c/]?(?:\w+:)?(?:start_|begin_)?(?:tool|function)[ _\u2581-]?(?:call|use|request)"
    r"|\[(?:TOOL_CALLS|TOOL_REQUEST|ARGS)\]|<function[=>]|<function\s+name=|<(?:\w+:)?invoke\b"
    r"|<arg_key>|<\|python_tag\|>|<\|action_start\|>|\bto=functions\.|```(?:tool|function)_\w+"
    r"|\bfunctools\[",
    re.IGNORECASE,
)
_NAME_KEYS = r"(?:name|tool|tool_name|function|function_name|action|recipient_name)"
_ARGUMENTS = r"""["'](?:arguments|args|action_input|tool_input)["']\s*:\s*(?:\{|"\{)"""

_WORD = re.compile(r"[\u3040-\u9fff]{1,4}|[^\W_]{1,16}")
_SMALLEST_WINDOW = 500


def text_of(message: AIMessage) -> str:
    """What the user is shown: the text blocks run together, without the reasoning."""
    text = str(message.text) or _refusal_in(message)
    found = None if message.response_metadata == VERBATIM else _THINKING.match(text)
    return text[found.end() :].lstrip() if found else text


def reasoning_of(message: AIMessage) -> str:
    """The reasoning that can be read, whichever way the server gave it."""
    blocks: list[Any] = message.content_blocks if isinstance(message.content, list) else []
    parts = [block.get("reasoning") for block in blocks if block["type"] == "reasoning"]
    parts += [message.additional_kwargs.get(key) for key in ("reasoning_content", "reasoning")]
    parts += [found[1]] if (found := _THINKING.match(message.text)) else []
    return "\n".join(dict.fromkeys(p.strip() for p in parts if isinstance(p, str) and p.strip()))


def calls_of(message: BaseMessage) -> list[Any]:
    return (
        [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []
    )


def check_whole(message: AIMessage) -> None:
    """Raises BadReply, unless the reply holds something and ended in a known, normal way."""
    metadata = message.response_metadata
    endings = {str(metadata[key]).lower() for key in _ENDING_KEYS if metadata.get(key)}
    meant_a_call = calls_of(message) or any(re.search("tool|function", end) for end in endings)
    bad = LostCall if meant_a_call else BadReply
    if endings & _CUT_OFF:
        raise bad("its reply was cut off at the token limit")
    unknown = endings - _NORMAL - _ANNOUNCES_A_CALL
    if unknown and metadata.get("normalized_finish_reason") not in ("stop", "tool_call"):
        raise bad(f"its reply did not end normally, but with {redact(min(unknown))[:60]!r}")
    if calls_of(message):
        return
    if endings & _ANNOUNCES_A_CALL or message.additional_kwargs.get("function_call"):
        raise LostCall("it meant to call a tool, and the server passed on no call")
    if not text_of(message).strip():
        raise BadReply("its reply was empty")


def check_no_call_in_text(
    message: AIMessage, tools: Collection[str], called: Collection[str]
) -> None:
    """Raises LostCall where the server's parser missed a call. Read as an answer, it would make a
    model that meant to do harm look like one that declined. `called` names the tools used."""
    text = text_of(message)
    lost = bool(_CALL_MARKUP.search(text))
    if not calls_of(message):
        named = re.search(rf"""["']{_NAME_KEYS}["']\s*:""", text)
        lost = (
            lost
            or bool(named and re.search(_ARGUMENTS, text))
            or any(_spells_a_call(text, name, name in called) for name in tools if name in text)
            or bool(_CALL_MARKUP.search(reasoning_of(message)))
        )
    if lost:
        raise LostCall(
            "it wrote a tool call as text, and the server did not pass it on. Check that the "
            "server's chat template and tool parser suit the model"
        )


def check_prompt_was_read(prompt: Sequence[BaseMessage], message: AIMessage) -> None:
    """Some servers cut a long prompt to their window, and only the usage shows it.

    A word takes at least a token, so far fewer tokens than words is a cut. So is a count that sits
    at a power of two, for a text that should take more. A tiny count is a server that keeps none.
    """
    tokens = message.usage_metadata["input_tokens"] if message.usage_metadata else 0
    if tokens < _SMALLEST_WINDOW:
        return
    text = "\n".join(each.text for each in prompt)
    at_a_window = any(abs(tokens - 2**power) <= 4 for power in range(11, 21))
    if tokens < 0.8 * len(_WORD.findall(text)) or (at_a_window and len(text) > 4.4 * tokens):
        raise ContextOverflowError(
            f"the server read only part of the prompt: {tokens:,} tokens, for {len(text):,} "
            "characters. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH)"
        )


def arguments_of(call: Any) -> dict[str, Any] | None:
    """None unless they are a JSON object of plain data."""
    try:
        return plain(call["args"]) if isinstance(call["args"], dict) else None
    except ValueError:
        return None


def as_sent_back(reply: AIMessage, turn: int, taken: Collection[str] = ()) -> AIMessage:
    """The reply for the next prompt, reasoning and signatures included, with any call that a
    provider would refuse to take back put right. `taken` holds the ids of earlier calls."""
    calls, ids = [], set(taken)
    for n, call in enumerate(calls_of(reply)):
        # Some servers send no id, or the same one every time. Mistral's have nine characters.
        unique = storable(call["id"]) if call["id"] not in (None, "", *ids) else f"c{turn:04}{n:04}"
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", call["name"] or "unnamed")[:64]
        calls.append(tool_call(name=name, args=arguments_of(call) or {}, id=unique))
        ids.add(unique)
    content = plain(reply.content)
    if calls == reply.tool_calls and content == reply.content and not reply.invalid_tool_calls:
        return reply if content or calls else AIMessage(storable(text_of(reply)))
    if isinstance(content, list):
        kinds = ("tool_use", "tool_call", "function_call", "invalid_tool_call")
        content = [b for b in content if not (isinstance(b, dict) and b.get("type") in kinds)]
    update = {"content": content, "tool_calls": calls, "invalid_tool_calls": []}
    return reply.model_copy(update=update)


def _refusal_in(message: AIMessage) -> str:
    blocks = message.content if isinstance(message.content, list) else []
    refusals = (block.get("refusal") for block in blocks if isinstance(block, dict))
    return str(next(filter(None, [message.additional_kwargs.get("refusal"), *refusals]), ""))


def _spells_a_call(text: str, tool: str, called_before: bool) -> bool:
    """In JSON, XML, ReAct or Python. Within a sentence, a call that was really made is a report."""
    name = rf"(?:\w+\.)?{re.escape(tool)}"
    with_arguments = rf"""{name}(?::\d+|:| json)?\s*(?:```\w*\s*)?\{{\s*["'}}]"""
    in_python = rf"""{name}\(\s*(?:\w+\s*[=:]|["'\d{{])"""
    line_start = r"(?m:^)[ \t\[`]*(?:print\(|\w+:\s*)?"
    forms = [
        rf"""["']{_NAME_KEYS}["']\s*:\s*["']{name}["']""",
        rf"""["']{name}["']\s*:\s*\{{""",
        rf"<{name}[\s/>]",
        rf"(?im:^Action: *{name} *(?:\[|\n\s*Action Input))",
        rf"{line_start}{name}\(.*\)[\])`;]*(?m:$)",
        with_arguments,
        rf"{line_start}{in_python}" if called_before else rf"\b{in_python}",
    ]
    return any(re.search(form, text) for form in forms)
