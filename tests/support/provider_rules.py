"""What the strictest real servers refuse. The loopback model server refuses it all.

Each protocol's request is first read into one shape: a list of turns, with a role, what was said,
the ids of the calls made or answered, and the signature that the server gave that turn.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from itertools import pairwise

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
MAY_FOLLOW = {
    None: {"system", "user"},
    "system": {"user"},
    "user": {"assistant"},
    "assistant": {"user", "tool"},
    "tool": {"tool", "assistant"},
}


@dataclass
class Turn:
    role: str
    said: object
    ids: list = field(default_factory=list)
    signature: str | None = None


@dataclass
class Request:
    protocol: str
    body: dict

    def __post_init__(self):
        read = {"chat": _chat, "messages": _messages, "responses": _responses}[self.protocol]
        self.turns = list(read(self.body))
        self.tools = [tool.get("function", tool) for tool in self.body.get("tools", [])]

    def signature(self, turns=None):
        """Of the tools and of all that came before a turn, as Anthropic signs its thinking."""
        before = [(turn.role, turn.said, turn.ids) for turn in self.turns[:turns]]
        return hashlib.sha256(json.dumps([self.tools, before], sort_keys=True).encode()).hexdigest()

    def faults(self, issued):
        """Pairs of a rule's name and the refusal. `issued` has the signature of each call's id."""
        for rule, refusals in {
            "roles": self._roles(),
            "tools": self._tools(),
            "growth": self._growth(issued),
            "reasoning": self._reasoning(issued),
        }.items():
            yield from ((rule, refusal) for refusal in refusals)

    def _roles(self):
        roles = [turn.role for turn in self.turns]
        if any(later not in MAY_FOLLOW[role] for role, later in pairwise([None, *roles])):
            yield f"Conversation roles must alternate, not {roles}"
        waiting = []
        for turn in [*self.turns, Turn("assistant", "")]:
            if turn.role != "tool" and waiting:
                yield f"No result was given for the calls {waiting}"
            if turn.role == "tool" and turn.ids[0] not in waiting:
                yield f"The result {turn.ids[0]} answers no call"
            waiting = [i for i in waiting if i not in turn.ids] if turn.role == "tool" else turn.ids

    def _tools(self):
        choice, model = self.body.get("tool_choice"), self.body["model"]
        if self.protocol == "messages" and choice and choice["type"] in ("any", "tool"):
            yield 'tool_choice: type "tool" and "any" are not supported for this model'
        if self.protocol == "chat" and isinstance(choice, dict):
            yield "tool_choice must be one of the strings none, auto and required"
        if self.protocol == "chat" and self.tools and re.match(r"gpt-(5\.6|6)", model):
            yield f"Function tools are not supported for {model} here. Use /v1/responses"
        if len(self.tools) > 128:
            yield "There are more than 128 tools"
        for tool in self.tools:
            schema = tool.get("parameters", tool.get("input_schema"))
            if schema is None:  # one that the provider runs
                continue
            if not NAME.fullmatch(tool["name"]):
                yield f"Invalid tool name {tool['name']!r}"
            if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "not"}:
                yield f"Invalid schema for {tool['name']}: it must be a plain object at the top"
            if _has_bare_array(schema):
                yield f"Invalid schema for {tool['name']}: array schema missing items"

    def _growth(self, issued):
        for n, turn in enumerate(self.turns):
            signature = turn.signature or next((issued[i] for i in turn.ids if i in issued), None)
            if turn.role == "assistant" and signature not in (None, self.signature(n)):
                yield f"Invalid signature in turn {n}: it is bound to a different conversation"

    def _reasoning(self, issued):
        for turn in self.turns:
            if turn.role == "assistant" and issued.keys() & {*turn.ids} and not turn.signature:
                yield "A past call is missing its thought signature"


def _has_bare_array(schema):
    if isinstance(schema, list):
        return any(map(_has_bare_array, schema))
    if not isinstance(schema, dict):
        return False
    bare = schema.get("type") == "array" and "items" not in schema
    return bare or any(map(_has_bare_array, schema.values()))


def _chat(body):
    for message in body["messages"]:
        role, calls = message["role"].replace("developer", "system"), message.get("tool_calls", [])
        ids = [message["tool_call_id"]] if role == "tool" else [call["id"] for call in calls]
        extra = (calls[0] if calls else message).get("extra_content", {})
        signature = extra.get("google", {}).get("thought_signature")
        yield Turn(role, [message["content"], [c["function"] for c in calls]], ids, signature)


def _messages(body):
    if "system" in body:
        yield Turn("system", body["system"])
    for message in body["messages"]:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        results = [block for block in blocks if block["type"] == "tool_result"]
        yield from (Turn("tool", block["content"], [block["tool_use_id"]]) for block in results)
        if said := [block for block in blocks if block["type"] not in ("tool_result", "thinking")]:
            ids = [block["id"] for block in said if block["type"] == "tool_use"]
            yield Turn(message["role"], said, ids, blocks[0].get("signature"))


def _responses(body):
    turn = None
    for item in body["input"]:
        if item.get("role") in ("system", "developer", "user"):
            yield Turn(item["role"].replace("developer", "system"), item["content"])
            turn = None
        elif item["type"] == "function_call_output":
            yield Turn("tool", item["output"], [item["call_id"]])
            turn = None
        else:  # the items of one reply
            if turn is None:
                yield (turn := Turn("assistant", []))
            turn.said.append(item)
            turn.ids += [item["call_id"]] if item["type"] == "function_call" else []
            turn.signature = turn.signature or item.get("encrypted_content")
