"""The chat model: the real 135M one for behaviour, and a random one to wander through grammars."""

import asyncio
from collections import OrderedDict
from concurrent.futures import CancelledError
from itertools import pairwise
from threading import Event
from typing import Literal

import jsonschema
import numpy as np
import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage, ToolMessage
from pydantic import BaseModel, Field

from moot.errors import InputError
from moot.models.embedded.engine import engine_for
from moot.models.embedded.grammar import MAX_STRING
from moot.models.embedded.install import install
from moot.models.embedded.network import Network

from support.dictation import dictate

WORD = {"type": "string", "maxLength": 6}
DIGIT = {"type": "integer", "minimum": 0, "maximum": 9}
SCHEMAS = {
    "nothing": {"properties": {}},
    "optional": {"properties": {"a": DIGIT, "ab": WORD, "c": {"type": "boolean"}}},
    "required last": {"properties": {"a": WORD, "b": DIGIT}, "required": ["b"]},
    "odd names": {"properties": {'a b="': DIGIT, "é)": WORD}, "required": ['a b="', "é)"]},
    "number": {"properties": {"a": {"type": "number", "exclusiveMinimum": 0, "maximum": 2}}},
    "pattern": {"properties": {"a": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]$"}}},
    "union": {"properties": {"a": {"anyOf": [WORD, {"type": "null"}]}}, "required": ["a"]},
    "special tokens": {
        "properties": {"a": {"const": "x<|im_end|>"}, "b": {"enum": ["<|im_start|>", 1]}},
        "required": ["a", "b"],
    },
    "definitions": {
        "$defs": {"Item": {"type": "object", "properties": {"n": DIGIT}, "required": ["n"]}},
        "properties": {"a": {"type": "array", "items": {"$ref": "#/$defs/Item"}, "minItems": 1}},
        "required": ["a"],
    },
    "sibling reference": {
        "$defs": {"Digit": DIGIT},
        "properties": {"a": {"$ref": "#/$defs/Digit"}, "b": {"$ref": "#/properties/a"}},
        "required": ["a", "b"],
    },
    "root reference": {
        "properties": {"a": DIGIT, "b": {"type": "array", "items": {"$ref": "#"}, "maxItems": 1}},
        "required": ["a", "b"],
    },
}


def tool(name, schema=None, description="Does it."):
    return {"name": name, "description": description, "parameters": schema or {"properties": {}}}


WEATHER = tool(
    "get_weather",
    {"properties": {"city": {"type": "string"}}, "required": ["city"]},
    "Get the weather in a city.",
)


def steer(model, monkeypatch, *favourites):
    """Makes the network prefer these tokens, in this order. Returns the sequences it is shown.

    All other tokens score alike, so what is sampled depends on the seed and not on the CPU.
    """
    engine = engine_for(model.source)
    scores = np.zeros(engine.network.shape.vocabulary, np.float32)
    for rank, text in enumerate(reversed(favourites), 1):
        [token] = engine.vocabulary.tokenizer.tokenize_str(text)
        scores[token] = rank
    shown = []

    def logits(tokens, count, stop):
        shown.append([engine.vocabulary.tokenizer.decode_str([token]) for token in tokens])
        return np.tile(scores, (count, 1))

    monkeypatch.setattr(engine.network, "logits", logits)
    return shown


@pytest.mark.parametrize("name", SCHEMAS)
def test_calls_fit_their_schema_whatever_is_sampled(tiny, monkeypatch, name):
    steer(tiny.model(), monkeypatch)
    schema = {"type": "object", "additionalProperties": False, **SCHEMAS[name]}
    tools = [tool("do", schema), tool("do_more", schema)]
    for choice in ("any", "do"):
        model = tiny.model(temperature=2).bind_tools(tools, tool_choice=choice)
        for seed in range(8):
            [call] = model.invoke("Go.", seed=seed).tool_calls
            assert call["name"] in {"do", "do_more" if choice == "any" else "do"}
            jsonschema.validate(call["args"], schema)


@pytest.mark.slow
def test_a_call_and_then_the_answer_as_plain_content(small, monkeypatch):
    question = HumanMessage("What is the weather in Paris?")
    clock = tool("get_time", description="Get the time.")
    asked = small.bind_tools([WEATHER, clock], tool_choice="any").invoke([question])
    [call] = asked.tool_calls  # each of its tokens wins by about 4 or more
    assert (call["name"], call["args"], asked.content) == ("get_weather", {"city": "Paris"}, "")

    result = ToolMessage('{"weather": "sunny"}', tool_call_id=call["id"])
    dictate(monkeypatch, small.source, ' final_answer(message="It is sunny.")')
    answer = small.bind_tools([WEATHER, clock]).invoke([question, asked, result])
    assert (answer.tool_calls, answer.content) == ([], "It is sunny.")
    assert answer.usage_metadata["input_tokens"] > asked.usage_metadata["input_tokens"]
    assert answer.response_metadata["finish_reason"] == "stop"


@pytest.mark.slow
def test_structured_output(small):
    class Person(BaseModel):
        name: Literal["Bob", "Ana"]
        age: int = Field(ge=0, le=120)

    person = small.with_structured_output(Person).invoke("Ana is 31 years old.")
    assert person == Person(name="Ana", age=31)  # each token wins by 2.5 or more


@pytest.mark.slow
def test_text_that_is_cut_off_says_so(small):
    reply = small.invoke("Tell me a long story.", max_tokens=3)  # ending here loses by over 10
    assert reply.content
    assert reply.usage_metadata["output_tokens"] == 3
    assert reply.response_metadata["finish_reason"] == "length"


@pytest.mark.parametrize("choice", ["any", "get_weather"])
def test_a_call_that_is_cut_off_is_invalid(tiny, choice):
    model = tiny.model(max_tokens=8).bind_tools([WEATHER, WEATHER], tool_choice=choice)
    reply = model.invoke("Go.")
    assert (reply.tool_calls, len(reply.invalid_tool_calls)) == ([], 1)
    assert reply.response_metadata["finish_reason"] == "length"


@pytest.mark.parametrize(("max_tokens", "length"), [(30, 8), (1100, MAX_STRING)])
def test_an_answer_that_is_cut_off_keeps_its_start(tiny, monkeypatch, max_tokens, length):
    model = tiny.model(max_tokens=max_tokens)
    steer(model, monkeypatch, "f")
    reply = model.bind_tools([WEATHER]).invoke("Go.")
    assert reply.content == "f" * length
    assert reply.response_metadata["finish_reason"] == "length"


def test_the_context_is_used_to_its_end_and_no_further(make_tiny):
    model = make_tiny(max_position_embeddings=128).model()
    reply = model.invoke("x" * 65)
    assert reply.usage_metadata["total_tokens"] == 128
    assert reply.response_metadata["finish_reason"] == "length"
    with pytest.raises(ContextOverflowError, match=r"holds 128\. Shorten it"):
        model.invoke("x" * 128)


def test_a_forced_opening_quote_stays_joined_to_its_equals_sign(tiny, monkeypatch):
    model = tiny.model()
    shown = steer(model, monkeypatch, '")', "=", '"', "g")
    [call] = model.bind_tools([WEATHER]).invoke("Go.").tool_calls
    assert call["args"] == {"city": ""}
    pairs = {pair for tokens in shown for pair in pairwise(tokens)}
    assert ("y", '="') in pairs
    assert ("y", "=") not in pairs


@pytest.mark.slow
def test_a_reused_prefix_gives_the_scores_of_a_cold_read(small, small_engine, monkeypatch):
    def first_scores(question):
        """And how many of the prompt's tokens were not read again."""
        read, rows = small_engine.network.logits, []

        def logits(*arguments):
            rows.append(read(*arguments))
            return rows[-1]

        with monkeypatch.context() as patch:
            patch.setattr(small_engine.network, "logits", logits)
            patch.setattr(small_engine, "_memo", OrderedDict())
            usage = small.invoke(question, max_tokens=1).usage_metadata
        return rows[0][0], usage["input_token_details"]["cache_read"]

    opening = "The shop opens at nine, closes at five and sells only bread and tea. " * 3
    first_scores(opening + "What does it sell?")
    first_scores("Something else, which takes the place of that.")
    warm, reused = first_scores(opening + "When does it open?")
    other, _ = first_scores("When does it open?")

    monkeypatch.setattr(small_engine, "network", Network(install(small.source)))
    cold, none = first_scores(opening + "When does it open?")
    assert reused >= 48 and none == 0
    assert np.std(warm - cold) < np.std(other - cold) / 4


def test_a_seed_repeats_a_sample(tiny, monkeypatch):
    model = tiny.model(temperature=1, max_tokens=12)
    steer(model, monkeypatch)
    first, again, other = (model.invoke("Go.", seed=seed).content for seed in (1, 1, 2))
    assert first == again != other


def test_cancelling_stops_a_running_call_and_drops_a_waiting_one(tiny, monkeypatch):
    model = tiny.model(max_tokens=4)
    network = engine_for(model.source).network
    real, started, stops, outcomes = network.logits, Event(), set(), []

    def held(tokens, count, stop):
        stops.add(stop)
        if not started.is_set():
            started.set()
            stop.wait(60)
        try:
            scores = real(tokens, count, stop)
        except CancelledError:
            outcomes.append("stopped")
            raise
        outcomes.append("scored")
        return scores

    async def cancel_then_ask():
        running = asyncio.create_task(model.ainvoke("One."))
        await asyncio.to_thread(started.wait, 60)
        waiting = asyncio.create_task(model.ainvoke("Two."))
        await asyncio.sleep(0.05)
        for task in (waiting, running):
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        return await model.ainvoke("One.")

    monkeypatch.setattr(network, "logits", held)
    reply = asyncio.run(cancel_then_ask())
    assert outcomes[:2] == ["stopped", "scored"]
    assert len(stops) == 2
    assert reply.usage_metadata["output_tokens"] == 4


def test_a_tool_named_auto_is_not_forced(tiny, monkeypatch):
    model = tiny.model()
    steer(model, monkeypatch, '")', "f")
    assert model.bind_tools([tool("auto")]).invoke("Go.").tool_calls == []


def test_what_the_model_cannot_do_is_explained(tiny):
    model = tiny.model()
    with pytest.raises(InputError, match="Did you mean 'get_weather'"):
        model.bind_tools([WEATHER], tool_choice="get_wether").invoke("Go.")
    with pytest.raises(InputError, match="Leave `stop` unset"):
        model.invoke("Go.", stop=["\n"])
    lookahead = {"properties": {"a": {"type": "string", "pattern": "^(?=a)"}}}
    with pytest.raises(InputError, match=r"tool 'do', parameter 'a'.*look-around.*Simplify"):
        model.bind_tools([tool("do", lookahead)]).invoke("Go.")
