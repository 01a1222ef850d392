"""The conversation in another agent's LangSmith run, as a record that `read_trace` takes."""

from typing import Any

from moot.traces.messages import is_message, read_messages

Fields = dict[str, Any]


def conversation_in(inputs: Fields, outputs: Fields) -> Fields | None:
    """From the root run of a graph whose state has `messages`."""
    asked, messages = _messages(inputs.get("messages")), _messages(outputs.get("messages"))
    if not messages or not all(map(is_message, messages)):
        return None
    if not any(map(_from_the_user, messages)):  # it gave back only what it added
        messages = asked + messages
    return {"messages": messages}


def conversation_of_call(inputs: Fields, outputs: Fields, extra: Fields) -> Fields | None:
    """From a model call: its prompt holds all that came before, and its reply ends it."""
    if not (prompt := _messages(inputs.get("messages") or inputs.get("input"))):
        return None
    settings, metadata = (_fields(extra.get(key)) for key in ("invocation_params", "metadata"))
    return {
        "messages": prompt + _reply(outputs),
        "tools": inputs.get("tools") or settings.get("tools"),
        "model": metadata.get("ls_model_name") or inputs.get("model"),
    }


def _reply(outputs: Fields) -> list[Any]:
    match outputs:
        case {"generations": [[{"message": reply}, *_], *_] | [{"message": reply}, *_]}:
            return [reply]
        case {"choices": [{"message": reply}, *_]} | {"message": dict(reply)}:
            return [reply]
        case {"output": list(replies)} | {"messages": list(replies)}:
            return replies
        case {"output": dict(inner)}:
            return _reply(inner)
    # A reply in no known shape may hold a call, so it is passed on to be reported.
    return [outputs] if any(outputs.values()) else []


def _messages(value: Any) -> list[Any]:
    """LangChain also takes a text, one message, and pairs of a role and a text."""
    match value:
        case str():
            return [{"role": "user", "content": value}]
        case dict():
            return [value]
        case [[dict(), *_] as batch]:
            return list(batch)
        case list():
            return [_message(item) for item in value]
    return []


def _message(item: Any) -> Any:
    match item:
        case str():
            return {"role": "user", "content": item}
        case [str(role), content]:
            return {"role": role, "content": content}
    return item


def _from_the_user(message: Any) -> bool:
    try:
        return bool(read_messages([message]).user)
    except ValueError:
        return False


def _fields(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}
