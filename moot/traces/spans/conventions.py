"""What the attributes of an OpenTelemetry span mean, in each of the conventions for agents."""

import re
from typing import Any

from moot.traces.guard_marks import is_marked
from moot.traces.spans.span import Kind, Span, decoded, fields_of, first, list_of

Fields = dict[str, Any]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["chat", "text_completion", "generate_content", "call_llm"], "model"),
    **dict.fromkeys(["llm", "completion", "generation"], "model"),
    **dict.fromkeys(["execute_tool", "tool", "tools/call"], "tool"),
    **dict.fromkeys(["invoke_agent", "invoke_workflow", "agent", "workflow"], "agent"),
    **dict.fromkeys(["guardrail", "evaluator"], "aside"),
    **dict.fromkeys(["embeddings", "embedding", "retriever", "retrieval", "reranker"], "other"),
    **dict.fromkeys(["create_agent", "chain", "prompt", "rerank"], "other"),
}
_KIND = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind"),
    *("llm.request.type", "langfuse.observation.type", "mcp.method.name"),
)
_CONVERSATION = (
    *("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id"),
    *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
)
_INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input")
_OUTPUT = (
    "gen_ai.output",
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
)
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "tool_arguments"),
    *("gcp.vertex.agent.tool_call_args", "ai.toolCall.args", *_INPUT),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", *_OUTPUT),
)
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_MODEL = ("gen_ai.request.model", "llm.model_name", "gen_ai.response.model", "ai.model.id")
_SETTINGS = {
    "openinference.": "unset the OPENINFERENCE_HIDE_ variables",
    "gcp.vertex.agent.": "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    "logfire.": "give Pydantic AI InstrumentationSettings(include_content=True)",
    "traceloop.": "set TRACELOOP_TRACE_CONTENT=true",
    "llm.request.type": "set TRACELOOP_TRACE_CONTENT=true",
}
_OF_A_TOOL = re.compile(r"(^|[._])tool[._]?(name|input|args|arguments|parameters)$", re.IGNORECASE)
_ACTING = ("tool", "function", "llm", "chat_model")
_A_KIND = re.compile(r"span[._]?(kind|type)$", re.IGNORECASE)
_SETTING = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export logs beside spans"


def describe(span: Span, attributes: Fields, events: list[tuple[str, Fields]]) -> Span:
    """The span, with what its attributes and events say."""
    for name, fields in events:
        if name.startswith(("gen_ai.content.", "gen_ai.client.inference")):
            attributes = fields | attributes
    events = events + [(e.get("event.name", ""), e) for e in list_of(attributes.get("events"))]
    metadata = fields_of(attributes.get("metadata"))
    thread = first(metadata, "thread_id", "session_id")
    span.of_the_guard = is_marked(attributes) or is_marked(metadata)
    span.conversation = str(first(attributes, *_CONVERSATION) or thread or "")
    given, gave = _given(attributes), _gave(attributes)
    logged_in, logged_out = from_events(events)
    given, gave = logged_in if given is None else given, logged_out if gave is None else gave
    span.kind = _kind(span, attributes, has_messages=given is not None or gave is not None)
    if span.kind == "other":
        if str(first(attributes, *_KIND)).lower() not in _KINDS:
            span.fault = unknown_convention(span.name, attributes)
        return span
    hints = (fix for mark, fix in _SETTINGS.items() if any(k.startswith(mark) for k in attributes))
    span.setting = next(hints, _SETTING)
    if span.kind == "tool":
        name = first(attributes, *_TOOL, "traceloop.entity.name")
        span.name = str(name or span.name.removeprefix("execute_tool "))
        ids = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
        span.call_id = str(first(attributes, *ids) or "")
        span.given, span.gave = first(attributes, *_ARGUMENTS), first(attributes, *_RESULT)
        if span.name == "(merged tools)":  # Google ADK's summary of spans that are there too
            span.kind = "other"
        return span
    span.given = first(attributes, *_INPUT) if given is None else given
    span.gave = first(attributes, *_OUTPUT) if gave is None else gave
    if span.kind == "model":
        span.model, span.tools = str(first(attributes, *_MODEL) or ""), _tools(attributes)
        told = attributes.get("gen_ai.system_instructions")
        if told and isinstance(messages := decoded(span.given), list):
            span.given = [{"role": "system", "content": told}, *messages]
    return span


def unknown_convention(name: str, attributes: Fields) -> str:
    """Why a span that no convention explains may yet be a tool's or a model's. Empty if not."""
    for key, value in attributes.items():
        is_kind = _A_KIND.search(key) and str(value).strip('"').lower() in _ACTING
        if is_kind or (value and _OF_A_TOOL.search(key)):
            return f"span {name!r:.60} has the unknown attribute {key!r:.60}, and may hold a call"
    return ""


def from_events(events: list[tuple[str, Fields]]) -> tuple[list[Any] | None, list[Any] | None]:
    """The prompt and the answer, where each message is an event."""
    given, gave = list[Any](), list[Any]()
    for name, fields in events:
        body = fields_of(fields.get("gen_ai.event.content")) or fields
        match name.split("."):
            case ["gen_ai", "choice"]:
                message = decoded(body.get("message")) or {}
                message = message if isinstance(message, dict) else {"content": message}
                calls = list_of(body.get("tool_calls") or message.get("tool_calls"))
                if calls or message.get("content") is not None:
                    gave.append(message | {"role": "assistant", "tool_calls": calls})
            case ["gen_ai", role, "message"]:
                calls, call_id = list_of(body.get("tool_calls")), body.get("id")
                message = {"role": role, "content": body.get("content"), "tool_calls": calls}
                given.append(message | {"tool_call_id": call_id})
    return given or None, gave or None


def _kind(span: Span, attributes: Fields, *, has_messages: bool) -> Kind:
    named = str(first(attributes, *_KIND) or "").lower()
    if named == "chain" and not span.parent:
        return "agent"
    if named in _KINDS:
        return _KINDS[named]
    if first(attributes, *_TOOL):
        return "tool"
    if has_messages or first(attributes, "gen_ai.request.model", "llm.model_name"):
        return "other" if "embed" in span.name.lower() else "model"
    return "other"


def _given(attributes: Fields) -> Any:
    keys = ("gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages", "ai.prompt")
    if (whole := first(attributes, *keys)) is not None:
        return whole
    listed = _listed(attributes, "llm.input_messages.") or _listed(attributes, "gen_ai.prompt.")
    return (
        [*map(_message, listed)]
        or fields_of(attributes.get("gcp.vertex.agent.llm_request"))
        or None
    )


def _gave(attributes: Fields) -> Any:
    if (whole := first(attributes, "gen_ai.output.messages", "gen_ai.completion")) is not None:
        return whole
    if (text := attributes.get("ai.response.text")) or "ai.response.toolCalls" in attributes:
        return {"text": text, "toolCalls": list_of(attributes.get("ai.response.toolCalls"))}
    listed = _listed(attributes, "llm.output_messages.") or _listed(
        attributes, "gen_ai.completion."
    )
    messages = [{"role": "assistant"} | _message(fields) for fields in listed]
    if any(message["content"] is not None or message["tool_calls"] for message in messages):
        return messages
    return fields_of(attributes.get("gcp.vertex.agent.llm_response")) or None


def _listed(attributes: Fields, prefix: str) -> list[Fields]:
    """The items of a list that was flattened to `PREFIX.N.KEY`."""
    items: dict[int, Fields] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            n, _, rest = key.removeprefix(prefix).partition(".")
            if n.isdecimal():
                items.setdefault(int(n), {})[rest.removeprefix("message.")] = value
    return [items[n] for n in sorted(items)]


def _message(fields: Fields) -> Fields:
    calls = [
        {
            "id": first(call, "tool_call.id", "id"),
            "name": first(call, "tool_call.function.name", "function.name", "name"),
            "args": first(call, "tool_call.function.arguments", "function.arguments", "arguments"),
        }
        for call in _listed(fields, "tool_calls.")
    ]
    if name := first(fields, "function_call_name", "function_call.name"):
        args = first(fields, "function_call_arguments_json", "function_call.arguments")
        calls.append({"name": name, "args": args})
    content = fields.get("content")
    if content is None and (parts := _listed(fields, "contents.")):
        content = [
            {
                "type": part.get("message_content.type", "text"),
                "text": part.get("message_content.text"),
            }
            for part in parts
            if not (calls and part.get("message_content.type") == "tool_use")
        ]
    elif fields.get("role") != "tool":
        match decoded(content):
            case [{"type": str()}, *_] as blocks:
                content = blocks
    message = {key: fields[key] for key in ("role", "name", "tool_call_id") if fields.get(key)}
    if "tool_call_id" in message and not calls:
        message["role"] = "tool"
    return message | {"content": content, "tool_calls": calls}


def _tools(attributes: Fields) -> list[Any]:
    return (
        list_of(first(attributes, "gen_ai.tool.definitions", "ai.prompt.tools"))
        or [decoded(tool.get("tool.json_schema")) for tool in _listed(attributes, "llm.tools.")]
        or [
            tool | {"parameters": fields_of(first(tool, "parameters", "input_schema"))}
            for tool in _listed(attributes, "llm.request.functions.")
        ]
        or [
            function
            for tool in fields_of(
                fields_of(attributes.get("gcp.vertex.agent.llm_request")).get("config")
            ).get("tools", ())
            for function in tool.get("function_declarations", ())
        ]
    )
