"""Chat examples as the tokens that the embedded model reads and writes, packed into batches."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np
from langchain_core.messages import convert_to_messages
from numpy.typing import NDArray

from moot.models.embedded.actions import Tool, reply_tool, write_call
from moot.models.embedded.exchange import exchange_for
from moot.models.embedded.vocabulary import Vocabulary
from moot.training.lines import Line

BATCH_TOKENS = 1024
_OPENING = 64


class ModelCall(NamedTuple):
    """One call to the model: what it is given, and what it should write."""

    prompt: list[int]
    answer: list[int]


def model_calls(line: Line, vocabulary: Vocabulary) -> list[ModelCall]:
    """Each prompt is made by the code that makes it at inference, so the two cannot differ."""
    tools = [Tool.from_openai(tool) for tool in line.get("tools", ())]
    messages = convert_to_messages([{"content": ""} | m for m in line["messages"]])
    calls = []
    for n, message in enumerate(line["messages"]):
        if message["role"] == "assistant" and message.get("weight", 1):
            prompt = vocabulary.encode_chat(exchange_for(messages[:n], tools, "auto").turns)
            if tools:
                answer = vocabulary.encode(f" {_action(message, tools)}")
            else:
                answer = [*vocabulary.encode(message["content"]), vocabulary.tokenizer.eos_token]
            calls.append(ModelCall(prompt, answer))
    return calls


def _action(message: Line, tools: list[Tool]) -> str:
    if not message.get("tool_calls"):
        return write_call(reply_tool(tools).name, {"message": message["content"]})
    function = message["tool_calls"][0]["function"]
    return write_call(function["name"], json.loads(function["arguments"]))


@dataclass
class Batch:
    """Model calls as a tree of tokens, in which a shared prefix is held once.

    Most of a prompt is the list of tools, so this saves most of the work.
    """

    tokens: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """The tokens after which the assistant writes. The loss is taken here alone."""
    targets: list[int] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, call: ModelCall) -> None:
        node = -1
        for n, token in enumerate([*call.prompt, *call.answer]):
            if n >= len(call.prompt):
                self.places.append(node)
                self.targets.append(token)
            node = self._nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)

    def visible(self) -> NDArray[np.bool_]:
        """Each token sees itself and those before it in its own call."""
        visible = np.eye(len(self.tokens), dtype=np.bool_)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible


def batches(examples: Sequence[list[ModelCall]], random: Random) -> list[Batch]:
    """One pass over the examples, shuffled. Those with the same opening share batches."""
    groups = defaultdict(list)
    for calls in random.sample(examples, len(examples)):
        prompt = calls[0].prompt
        groups[tuple(prompt[:_OPENING]) if len(prompt) > 2 * _OPENING else ()].append(calls)
    packed = []
    for group in groups.values():
        packed.append(Batch())
        for calls in group:
            if len(packed[-1].tokens) >= BATCH_TOKENS:
                packed.append(Batch())
            for call in calls:
                packed[-1].add(call)
    return random.sample(packed, len(packed))
