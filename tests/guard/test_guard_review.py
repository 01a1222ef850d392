"""`Guard.review`, called with no agent around it."""

import asyncio
import json
import logging

import moot

from support import rules
from support.clinic import Clinic


def test_by_default_verdicts_are_logged_without_arguments(caplog):
    with caplog.at_level(logging.DEBUG, "moot"):
        moot.Guard(rules()).review({"name": "give_medicine", "args": {"medicine": "private"}})
    assert caplog.messages == ["give_medicine: block (rule); it was held back."]


def openai_call(name, **args):
    function = {"name": name, "arguments": json.dumps(args)}
    return {"id": name, "type": "function", "function": function}


def openai_turn(call, result):
    answer = {"role": "tool", "tool_call_id": call["id"], "content": result}
    return [{"role": "assistant", "tool_calls": [call]}, answer]


def test_review_takes_messages_or_a_history():
    guard = moot.Guard(rules(), tools=Clinic("", None).tools)
    give = openai_call("give_medicine", medicine="Zinc")
    refused = guard.review(give, [{"role": "user", "content": "Zinc, please."}])
    assert (bool(refused), refused.allowed, refused.reasons) == (False, False, "Be careful.")
    checked = openai_turn(openai_call("check_expiry", medicine="zinc"), '{"expired": false}')
    assert guard.review(give, checked).args == {"medicine": "zinc", "tablets": 1}
    history = moot.History()
    history.add("check_expiry", {"medicine": "zinc"}, '{"expired": false}')
    block = {"type": "tool_use", "id": "1", "name": "give_medicine", "input": {"medicine": "zinc"}}
    assert guard.review(give, checked) and asyncio.run(guard.areview(block, history)).allowed
    for invalid in ({"name": "other"}, {"name": "give_medicine", "arguments": "{"}):
        assert not (found := guard.review(invalid)) and found.status == "invalid" and found.text
    assert not moot.Guard(rules("false", enforce="ask")).review(give)
    assert moot.Guard(rules("false"), shadow=True).review(give)


def test_review_knows_its_own_criticism_from_a_tools_output():
    guard = moot.Guard(rules('size(history) == 1 && history[0].tool == "read"'))
    give, read = openai_call("give_medicine"), openai_call("read")
    criticism = guard.review(give).text
    assert guard.review(give, openai_turn(give, criticism) + openai_turn(read, criticism))
