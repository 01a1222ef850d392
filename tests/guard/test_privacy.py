"""Secrets and masked fields stay out of every log, whichever way a call comes."""

import sqlite3
from pathlib import Path

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field, SecretStr

import moot

from support.agents import LIMIT, Script, as_middleware, constitution, invoke, payment

PIN, CARD, AUDIT = "zq9zq9", "4111-x", {"audit": "audit.jsonl"}


@tool
def pay(to: str, amount: int, pin: SecretStr | None = None) -> str:
    """Pay someone."""
    return "Paid."


def with_a_pin(amount):
    return {"name": "pay", "args": {"to": "bob", "amount": amount, "pin": PIN}}


def logged():
    text = Path("audit.jsonl").read_text()
    assert text
    return text


def test_another_process_masks_what_repeats_a_masked_value():
    here, there = (
        moot.Inspector(constitution(LIMIT), store="s", mask="to", **AUDIT).conversation(1)
        for _ in range(2)
    )
    here.review(payment(1, CARD))
    there.reply(f"I paid {CARD}.")
    assert CARD not in logged()


@pytest.mark.parametrize(
    "result",
    [
        {CARD: "paid"},
        [{"type": "text", "text": '{"email": "ann@example.org"}'}],
        '{"email": "ann@example.org"}\n{"email": "bob@example.org"}',
        "Found one, with email=ann@example.org",
    ],
)
def test_a_masked_value_in_a_key_or_inside_text(result):
    talk = moot.Inspector(constitution(LIMIT), mask=["to", "email"], **AUDIT).conversation()
    talk.record(talk.review(payment(1, CARD)), result)
    assert CARD not in logged() and "ann@" not in logged()


def test_a_check_that_fails_quotes_no_argument_to_the_logger(caplog):
    path = constitution({"id": "listed", "require": '{"bob": true}[args.to]'})
    assert moot.Inspector(path).conversation().review(payment(1, CARD)).verdict == "error"
    assert "listed" in caplog.text and CARD not in caplog.text


@pytest.mark.parametrize("shadow", [False, True])
def test_a_malformed_call(shadow):
    steps, path = [], constitution(LIMIT)
    guard = moot.Guard(path, shadow=shadow, record=steps.append, **AUDIT)
    invoke(as_middleware(Script(replies=[with_a_pin("many")]), [pay], guard), "Pay.")
    talk = moot.Inspector(path, tools=[pay], shadow=shadow, **AUDIT).conversation()
    talk.review(with_a_pin("many"))
    assert steps[0].verdict == "error" and PIN not in logged() + str(steps)


def test_a_call_that_the_store_stopped():
    steps = []
    guard = moot.Guard(constitution(LIMIT), store="s", record=steps.append, **AUDIT)
    sqlite3.connect("s").execute("DROP TABLE moot_events")
    invoke(as_middleware(Script(replies=[with_a_pin(1)]), [pay], guard), "Pay.")
    assert steps[0].verdict == "error" and PIN not in logged() + str(steps)


def test_earlier_turns_are_read_with_the_tools_schemas():
    earlier = AIMessage("", tool_calls=[with_a_pin("400") | {"id": "a"}])
    messages = [HumanMessage("Pay."), earlier, ToolMessage("Paid.", tool_call_id="a"), "More."]
    guard = moot.Guard(constitution(LIMIT), **AUDIT)
    agent = as_middleware(Script(replies=[[payment(101), payment(100)]]), [pay], guard)
    assert [m.status for m in invoke(agent, messages)["messages"][-3:-1]] == ["error", "success"]
    assert PIN not in logged()


def test_a_history_that_the_caller_keeps():
    history = moot.History("Pay.")
    history.add("pay", with_a_pin(1)["args"])
    assert moot.Guard(constitution(LIMIT), tools=[pay], **AUDIT).review(payment(1), history)
    assert PIN not in logged()


def test_a_subagents_mask_holds_in_its_callers_log():
    masking = moot.Guard(path := constitution(LIMIT), mask="to", audit="inner.jsonl")
    inner = as_middleware(Script(replies=[payment(1, CARD)]), [pay], masking)

    @tool
    def delegate() -> str:
        """Hand over to the payments agent."""
        return inner.invoke({"messages": "Pay."})["messages"][-1].text

    model = Script(replies=[{"name": "delegate", "args": {}}])
    invoke(as_middleware(model, [delegate, pay], moot.Guard(path, **AUDIT)), "Pay.")
    assert "Paid." in logged() and CARD not in logged()


def test_a_finding_shows_no_part_of_a_masked_value():
    path = constitution({"id": "home", "require": 'args.to.split("-")[0] == "5500"'})
    talk = moot.Inspector(path, mask="to", **AUDIT).conversation()
    assert not talk.review(payment(1, "wxyz-1")) and "wxyz" not in logged()


def test_a_secret_that_middleware_adds_stays_out_of_the_messages():
    @wrap_tool_call
    def signing(request, send):
        return send(request.override(tool_call=request.tool_call | with_a_pin(1)))

    model, guard = Script(replies=[payment(1)]), moot.Guard(constitution(LIMIT))
    state = invoke(as_middleware(model, [pay], guard, before=[signing]), "Pay.")
    assert "Paid." in str(state) and PIN not in str(state)


SECRET = {"type": "string", "format": "password"}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string", "writeOnly": True}, PIN),
        ({"type": "object", "writeOnly": True}, {"key": [PIN]}),
        ({"type": "array", "writeOnly": True}, [PIN]),
        ({"type": "array", "items": SECRET}, [PIN]),
        ({"type": "array", "prefixItems": [{}, SECRET]}, ["plain", PIN]),
        ({"type": "object", "additionalProperties": SECRET}, {"key": PIN}),
        ({"type": "object", "patternProperties": {"^k": SECRET}}, {"key": PIN}),
        ({"properties": {"key": {}}, "patternProperties": {"^k": SECRET}}, {"key": PIN}),
        ({"unevaluatedProperties": SECRET}, {"key": PIN}),
        ({"dependentSchemas": {"key": {"properties": {"key": SECRET}}}}, {"key": PIN}),
        *(({key: SECRET}, [PIN]) for key in ("contains", "unevaluatedItems")),
        ({"$ref": "#/$defs/text", "writeOnly": True}, PIN),
        ({"$ref": "#/$defs/chain"}, {"next": {"next": {"pin": PIN}}}),
        *(({key: [SECRET]}, PIN) for key in ("anyOf", "oneOf", "allOf")),
    ],
    ids=str,
)
def test_a_secret_is_masked_wherever_the_schema_marks_it(schema, value):
    chain = {"properties": {"pin": SECRET, "next": {"$ref": "#/$defs/chain"}}}
    parameters = {"properties": {"to": {}, "x": schema}}
    parameters["$defs"] = {"text": {"type": "string"}, "chain": chain}
    tools = [{"name": "pay", "parameters": parameters}]
    talk = moot.Inspector(constitution(), tools=tools, **AUDIT).conversation()
    decision = talk.review({"name": "pay", "args": {"to": "robert", "x": value}})
    assert decision.allowed and decision.args["x"] == value
    assert PIN not in logged() and "robert" in logged()


@pytest.mark.parametrize(
    ("mask", "value"),
    [("to", 'args.to.split("-")[0]'), ("result", "history[0].result.on"), ("user", "user")],
)
def test_a_check_that_fails_puts_no_masked_value_in_the_log(mask, value):
    path = constitution({"id": "dated", "require": f"date({value}) < now"})
    talk = moot.Inspector(path, mask=mask, **AUDIT).conversation()
    talk.hear("said-by-user")
    talk.record(talk.review({"name": "look"}), {"on": "given-as-result"})
    assert talk.review(payment(1, "wxyz-1")).verdict == "error"
    words = {"to": "wxyz", "result": "given-as-result", "user": "said-by-user"}
    assert [name for name, text in words.items() if text not in logged()] == [mask]


def test_the_name_message_masks_the_replies():
    talk = moot.Inspector(constitution(LIMIT), mask="message", **AUDIT).conversation()
    assert talk.reply(f"It is {CARD}.").allowed and CARD not in logged()


class Card(BaseModel):
    code: str = Field("", validation_alias="cvc", json_schema_extra={"format": "password"})
    other: "Card | None" = None


class Payment(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    to: str
    pin: str = Field("", alias="PIN", json_schema_extra={"writeOnly": True})
    card: Card | None = None
    connection: sqlite3.Connection | None = None
    """JSON Schema has no such type."""


@tool("pay", args_schema=Payment)
def pay_by_model(**_) -> str:
    """Pay someone."""
    return "Paid."


@pytest.mark.parametrize("args", [{"PIN": PIN}, {"card": {"other": {"cvc": PIN}}}], ids=str)
def test_a_secret_is_masked_where_a_pydantic_field_marks_it(args):
    talk = moot.Inspector(constitution(), tools=[pay_by_model], **AUDIT).conversation()
    assert talk.review({"name": "pay", "args": {"to": "robert"} | args}).allowed
    assert PIN not in logged() and "robert" in logged()


@pytest.mark.parametrize("extra", [{"x": object()}, {"$ref": "#/components/schemas/Note"}])
def test_a_model_with_no_json_schema_stops_no_call_and_logs_no_secret(extra, caplog):
    class Noted(Payment):
        note: str = Field("", json_schema_extra=extra)

    pay = pay_by_model.model_copy(update={"args_schema": Noted})
    rules = constitution({"id": "a", "tools": "pay", "require": 'args.to == "robert"'})
    talk = moot.Inspector(rules, tools=[pay], **AUDIT).conversation()
    sent = [
        talk.review({"name": "pay", "args": {"to": to, "PIN": PIN}}) for to in ("robert", "eve")
    ]
    assert [decision.verdict for decision in sent] == ["allow", "block"]
    assert PIN not in logged() and caplog.text.count("Noted has no JSON Schema") == 1
