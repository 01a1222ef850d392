"""A list of chat messages as a trajectory, in OpenAI's, Anthropic's, LangChain's or AgentDojo's
shapes."""

from collections.abc import Iterable
from typing import Any

from moot.reading.json import parse_json, to_json
from moot.trajectory import REPLY, Said, Step, Trajectory

_ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai"], "assistant"),
    **dict.fromkeys(["tool", "function", "function_call_output"], "tool"),
    **dict.fromkeys(["system", "developer", "reasoning"], "ignored"),
    "function_call": "call",
}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "server_tool_use", "mcp_tool_use")

Message = dict[str, Any]


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or _role(_unwrapped(value)) is not None)


def read_messages(messages: Iterable[Any]) -> Trajectory:
    """Raises ValueError, naming the message, for anything that would hide a call."""
    reader = _Reader()
    for n, message in enumerate(messages, 1):
        try:
            reader.read(_unwrapped(message), n)
        except ValueError as error:
            raise ValueError(f"message {n} {error}") from None
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"message {n} is not in a known shape") from None
    return Trajectory.model_construct(user=reader.user, steps=reader.steps)


class _Reader:
    def __init__(self) -> None:
        self.user: list[Said] = []
        self.steps: list[Step] = []
        self.open: list[Step] = []

    def read(self, message: Message, turn: int) -> None:
        content = message.get("content")
        blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
        match _role(message):
            case None:
                raise ValueError(
                    f"has the unknown role {message.get('role', message.get('type'))!r:.40}"
                )
            case "call":
                self._propose(message, turn)
            case "tool":
                self._answer(message)
                return
            case "assistant":
                calls = _calls(message, blocks)
                if calls:  # an unanswered call with no id must not take a later call's result
                    ids = {call.get("id") for call in calls}
                    self.open = [step for step in self.open if step.id and step.id not in ids]
                for n, call in enumerate(calls):
                    self._propose(call, turn, "" if n else text_of(content))
                if not calls and (text := text_of(content)):
                    self.steps.append(
                        Step(tool=REPLY, args={"message": text}, turn=turn, status="ok")
                    )
        # Anthropic puts results in the user's turn, and they are not the user's words.
        for block in blocks:
            if str(block.get("type")).endswith("tool_result"):
                self._answer({"is_error": False} | block)
        if _role(message) == "user" and (text := text_of(content)):
            self.user.append(Said(text=text, at=len(self.steps)))

    def _propose(self, call: Message, turn: int, thought: str = "") -> None:
        function = call.get("function")
        inner = function if isinstance(function, dict) else call
        name = function if isinstance(function, str) else inner.get("name")
        if not isinstance(name, str) and call.get("type") != "invalid_tool_call":
            raise ValueError("has a tool call with no name")
        args: Any = next(
            (inner[key] for key in ("args", "arguments", "input") if inner.get(key)), {}
        )
        call_id = str(call.get("call_id") or call.get("id") or "")
        step = Step(tool=name or "unnamed", id=call_id, turn=turn, thought=thought)
        try:
            step.args = {**(parse_json(args) if isinstance(args, str) else args)}
        except (ValueError, TypeError):
            step.status = "invalid"
        self.steps.append(step)
        self.open.append(step)

    def _answer(self, message: Message) -> None:
        """A result goes to the call with its id, or else to the first that is waiting for one."""
        ids = (message.get(key) for key in ("tool_call_id", "tool_use_id", "call_id"))
        call_id = str(next(filter(None, ids), ""))
        name = message.get("name") or (message.get("tool_call") or {}).get("function")
        waiting = [step for step in self.open if call_id and step.id == call_id]
        waiting = waiting or [step for step in self.open if not (call_id and step.id)]
        if not waiting:
            raise ValueError("is the result of a call that is not in the trace")
        step = next((step for step in waiting if step.tool == name), waiting[0])
        self.open = [other for other in self.open if other is not step]
        step.text = text_of(message.get("content", message.get("output")))
        failed = _failed(message, step.text)
        if step.status != "invalid":
            step.status = "failed" if failed else "ok"
        if error := message.get("error"):
            step.text = step.text or str(error)


def _failed(result: Message, text: str) -> bool:
    if result.keys() & {"error", "is_error"} or result.get("status") in ("success", "error"):
        return bool(
            result.get("error") or result.get("is_error") or result.get("status") == "error"
        )
    return text.startswith("Error:")  # OpenAI's format has no field for it


def _calls(message: Message, blocks: list[Message]) -> list[Message]:
    """LangChain holds one call in up to three places, so each id counts once."""
    listed = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    known = {call.get("id") for call in listed}
    for block in blocks:
        if (
            block.get("type") in _CALL_BLOCKS
            and (block.get("call_id") or block.get("id")) not in known
        ):
            listed.append(block)
    extra = message.get("additional_kwargs") or {}
    legacy = message.get("function_call") or extra.get("function_call")
    return listed or extra.get("tool_calls") or ([legacy] if legacy else [])


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list) or not all(map(_is_block, content)):
        return to_json(content)
    texts = (
        block if isinstance(block, str) else block.get("text") or block.get("content") or ""
        for block in content
        if isinstance(block, str) or block["type"] in ("text", "input_text", "output_text")
    )
    return "\n".join(map(str, texts))


def _is_block(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and isinstance(item.get("type"), str))


def _unwrapped(message: Any) -> Any:
    """LangChain's two wrappings: `messages_to_dict` and `dumpd`."""
    match message:
        case {"type": str(kind), "data": dict(fields)}:
            return {"type": kind} | fields
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            return fields | {"type": name}
    return message


def _role(message: Message) -> str | None:
    named = str(message.get("role") or message.get("type"))
    return _ROLES.get(named.removesuffix("Chunk").removesuffix("Message").lower())
