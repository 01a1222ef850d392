"""An `ask` is put to the client's user, and one yes covers one call."""

import asyncio
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, types

from moot.guard.decision import Decision
from moot.proxy.questions import elicitation

from support.mcp_shop import Shop
from support.proxying import answering, proxy_streams, text_in

pytestmark = pytest.mark.anyio

ASKS = "tools: [pay], require: args.amount <= 100, enforce: ask"
YES = {"approval": types.ElicitResult(action="accept", content={"approve": True})}
BIG = {"amount": 200}


def answers_in(log):
    lines = map(json.loads, log.read_text().splitlines())
    return [(line["approved"], line["by"]) for line in lines if line["event"] == "answer"]


async def test_a_yes_sends_the_call_that_was_shown(rules, mode, tmp_path):
    shop, shown, log = Shop(), [], tmp_path / "audit.jsonl"
    streams = proxy_streams(shop, rules(ASKS), audit=log, options={"approver": "ann"})
    callback = answering(lambda message: shown.append(message) or True)
    async with Client(streams, mode=mode, elicitation_callback=callback) as client:
        for _ in range(2):
            assert text_in(await client.call_tool("pay", BIG)) == "Done."
    assert len(shown) == 2 and shown[0].startswith("Rule 1.\n\nMay the agent call pay")
    assert shop.calls == [("pay", json.loads(shown[0][shown[0].index("{") :]))] * 2
    assert answers_in(log) == [(True, "ann")] * 2


@pytest.mark.parametrize(
    "answer",
    [
        None,
        {"action": "decline", "content": {"approve": True}},
        {"action": "cancel"},
        {"action": "accept"},
        {"action": "accept", "content": {"approve": False}},
        {"action": "accept", "content": {"approve": "false"}},
        "late",
    ],
)
async def test_anything_else_is_a_no(rules, mode, answer, tmp_path):
    async def callback(*_):
        if answer != "late":
            return types.ElicitResult(**answer)
        await asyncio.sleep(0.3)
        return YES["approval"]

    shop, log = Shop(), tmp_path / "audit.jsonl"
    options = {"ask_timeout": 0.01} if answer == "late" else {}
    streams = proxy_streams(shop, rules(ASKS), audit=log, options=options)
    async with Client(streams, mode=mode, elicitation_callback=answer and callback) as client:
        refused = await client.call_tool("pay", BIG)
    assert refused.is_error and "was asked" not in text_in(refused)
    assert not shop.calls and answers_in(log) == [(False, None)]


async def test_a_state_is_for_one_call_and_works_once(rules):
    shop = Shop()
    streams = proxy_streams(shop, rules(ASKS))
    async with Client(streams, elicitation_callback=answering(bool)) as client:

        async def send(args, state=None, answers=YES):
            more = {"request_state": state, "input_responses": answers}
            return await client.session.call_tool("pay", args, allow_input_required=True, **more)

        first, second, third = [(await send(BIG)).request_state for _ in range(3)]
        assert (await send(BIG, "made-up")).is_error
        assert (await send({"amount": 900}, first)).is_error
        assert (await send(BIG, first)).is_error
        assert (await send(BIG, third, None)).is_error
        assert not shop.calls
        twice = await asyncio.gather(send(BIG, second), send(BIG, second))
    assert sorted(result.is_error for result in twice) == [False, True]
    assert len(shop.calls) == 1


async def test_approved_calls_still_cannot_beat_a_limit(rules, mode):
    shop, path = Shop(), rules(ASKS, "tools: [pay], limit: {sum: args.amount, max: 500}")
    streams = proxy_streams(shop, path)
    async with Client(streams, mode=mode, elicitation_callback=answering(bool)) as client:
        await asyncio.gather(*(client.call_tool("pay", BIG) for _ in range(5)))
    assert len(shop.calls) == 2


@pytest.mark.parametrize(("approver", "sent"), [("ann", 1), ("bob", 0), (None, 0)])
async def test_only_the_named_approver_can_say_yes(rules, mode, approver, sent):
    shop, path = Shop(), rules(f"{ASKS}, approver: by == 'ann'")
    streams = proxy_streams(shop, path, options={"approver": approver})
    async with Client(streams, mode=mode, elicitation_callback=answering(bool)) as client:
        assert (await client.call_tool("pay", BIG)).is_error == (not sent)
    assert len(shop.calls) == sent


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text())
def test_an_argument_adds_no_line_to_the_question(memo):
    asked = Decision(tool="pay", args={"memo": memo}, question="Rule 1.")
    assert len(elicitation(asked)["message"].splitlines()) == 6


async def test_a_question_that_waits_when_the_client_goes_is_answered_no(rules, tmp_path):
    shop, log = Shop(), tmp_path / "audit.jsonl"
    streams = proxy_streams(shop, rules(ASKS), audit=log)
    async with Client(streams, elicitation_callback=answering(bool)) as client:
        assert (await client.session.call_tool("pay", BIG, allow_input_required=True)).request_state
    assert not shop.calls and answers_in(log) == [(False, None)]


async def test_a_call_that_the_server_interrupted_cannot_go_on_with_other_arguments(rules):
    shop, named = Shop(), {"who": types.ElicitResult(action="accept", content={"name": "Ann"})}
    async with Client(
        proxy_streams(shop, rules(ASKS)), elicitation_callback=answering(bool)
    ) as client:
        send = partial(client.session.call_tool, "interview", allow_input_required=True)
        state = (await send({"n": 1})).request_state
        assert (await send({"n": 2}, request_state=state, input_responses=named)).is_error
    assert shop.calls == [("interview", {"n": 1})]
