"""Conversations with no framework."""

import asyncio
import logging
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel, SecretStr

import moot

from support.agents import LARGE, LIMIT, NAMED, constitution, payment
from support.servers import call

AMOUNT = {"type": "object", "properties": {"to": {"type": "string"}, "amount": {"type": "number"}}}
PAY = {"name": "pay", "parameters": AMOUNT}


def talk_under(*regulations, **options):
    return moot.Inspector(constitution(*regulations), **options).conversation("ticket")


def test_a_call_counts_from_the_moment_that_it_is_allowed():
    talk = talk_under(LIMIT, NAMED)
    assert talk.review(payment(400)).text == "Blocked, not done. The named rule."
    talk.hear("Pay bob.")
    assert [talk.review(payment(n)).allowed for n in (400, 101, 100, 1)] == [
        True,
        False,
        True,
        False,
    ]


def test_a_result_may_come_back_after_later_calls():
    checked = {"id": "checked", "require": 'history.exists(c, c.tool == "look" && c.result.open)'}
    talk = talk_under(checked)
    first, second = (talk.review({"name": "look", "id": f"c{n}"}) for n in (1, 2))
    talk.record(second, {"open": True}, ok=False)
    assert not talk.review(payment(1))
    talk.record("c1", {"open": True})
    assert talk.review(payment(1))
    with pytest.raises(moot.InputError, match="waits for a result"):
        talk.record(first, {"open": False})


def test_one_approval_covers_one_sending():
    talk = talk_under(LARGE)
    asked = talk.review(payment(200))
    assert (asked.allowed, asked.question, asked.reasons) == (False, "The large rule.", "Give up.")
    assert [each.id for each in talk.questions()] == [asked.id]
    asked.args["amount"] = 9000
    approved = talk.answer(asked, True, by="sup-7")
    assert (approved.allowed, approved.args["amount"], talk.questions()) == (True, 200, [])
    assert not talk.answer(asked, True) and not talk.review(payment(200))


@pytest.mark.parametrize("answer", [False, "no", "false", 1, None, {"approved": True}])
def test_only_a_yes_approves_and_a_no_stands(answer):
    talk = talk_under(LARGE, LIMIT)
    asked = talk.review(payment(500))
    assert "which was not given" in talk.answer(asked, answer).text
    assert not talk.answer(asked, True) and talk.review(payment(100))


def test_an_approval_does_not_pass_a_limit_that_filled_up_meanwhile():
    talk = talk_under(LARGE, LIMIT)
    first, second = talk.review(payment(300)), talk.review(payment(300))
    assert [talk.answer(each.id, True).verdict for each in (second, first)] == ["ask", "block"]


def test_a_block_cannot_be_approved_nor_a_question_in_another_conversation():
    inspector = moot.Inspector(constitution(LARGE, LIMIT))
    one, other = inspector.conversation("one"), inspector.conversation("other")
    blocked = one.review(payment(900))
    assert not one.answer(blocked, True)
    assert not other.answer(one.review(payment(200)), True)
    with pytest.raises(moot.InputError, match="was not allowed"):
        one.record(blocked, "Paid.")


def test_an_allowed_reply_joins_the_record():
    told = {"id": "told", "require": 'history.exists(c, c.tool == "reply")'}
    quiet = {"id": "quiet", "tools": ["reply"], "require": '!args.message.contains("4321")'}
    talk = talk_under(told, quiet)
    assert not talk.reply("It is 4321.") and not talk.review(payment(1))
    assert talk.reply("Shall I?") and talk.review(payment(1))


@pytest.mark.parametrize(
    "malformed",
    [
        *("pay", None, {}, {"name": "pay", "arguments": "{"}, {"name": "pay", "args": [1]}),
        *(payment(float("nan")), payment("many"), {"name": "other"}, {"name": "reply"}),
        *({"name": "pay", "args": []}, {"name": "pay", "args": 0}),
    ],
)
def test_a_malformed_call_is_an_error(malformed):
    decision = talk_under(tools=[PAY]).review(malformed)
    assert (decision.allowed, decision.verdict) == (False, "error") and decision.text


def test_numbers_are_exact_in_memory_and_in_a_store():
    tight = {"id": "limit", "require": LIMIT["require"].replace("500", "0.3")}
    path = constitution(tight)

    def allowed(amount):
        talk = moot.Inspector(path, tools=[PAY], store="guard.sqlite").conversation(1)
        return talk.review(payment(amount)).allowed

    amounts = [0.1, Decimal("0.19999999999999999999"), Decimal("2e-20"), Decimal("1e-20")]
    assert [allowed(amount) for amount in amounts] == [True, True, False, True]


def test_big_integers_are_not_rounded_by_a_schema():
    talk = talk_under({"id": "own", "require": "args.amount == 9007199254740992"}, tools=[PAY])
    assert not talk.review(payment(2**53 + 1)) and talk.review(payment(2**53))


def test_typed_arguments_and_results():
    class Account(BaseModel):
        frozen: bool

    @tool
    def pay(amount: Decimal, pin: SecretStr, fee: float | None = None) -> None:
        """Pay."""

    require = "args.amount != 0 && size(args.pin) == 4 && (!has(args.fee) || args.fee < 5)"
    require += " && history.all(c, c.result == [] || !c.result.frozen) && size(history) == 4"
    talk = talk_under({"id": "typed", "require": require}, tools=[pay, {"name": "look"}])
    for result in (Account(frozen=False), "frozen=False", "{'frozen': False}", []):
        talk.record(talk.review({"name": "look"}), result)
    calls = [{"amount": 0, "pin": "1234"}, {"amount": 2, "pin": "12"}, {"amount": 2, "pin": "1234"}]
    decisions = [talk.review({"name": "pay", "args": args}) for args in calls]
    assert [each.verdict for each in decisions] == ["block", "block", "allow"]
    assert decisions[2].args["pin"] == "1234" and "1234" not in repr(decisions[2].args)


def test_a_history_of_one_text_and_of_data():
    history = moot.History("This is a dry run.")
    history.add("look", {}, {"open": True})
    guard = moot.Guard(
        constitution(
            {"id": "r", "require": 'history[0].result.open && user == "This is a dry run."'}
        )
    )
    assert guard.review(payment(1), history)
    with pytest.raises(moot.InputError, match="must be text"):
        moot.History([{"role": "user", "content": "Hello."}])


@pytest.mark.parametrize("store", [None, "guard.sqlite"])
def test_tasks_share_a_conversation(store):
    async def main():
        talk = await moot.Inspector(constitution(LIMIT, NAMED, LARGE), store=store).aconversation(7)
        await talk.ahear("Pay bob.")
        await talk.arecord(await talk.aanswer(await talk.areview(payment(200)), True), "Paid.")
        return await asyncio.gather(*(talk.areview(payment(30)) for _ in range(30)))

    assert sum(map(bool, asyncio.run(main()))) == 10


def test_a_judge_is_asked_again_if_a_call_was_sent_while_it_thought(server):
    talk = talk_under({"id": "prose"}, judge="openai:j")
    found = {"regulation": "prose", "evidence": "look()", "reason": "Too late."}

    def judge(request):
        if "look()" in str(request["messages"]):
            return call("report_violations", violations=[found])
        talk.review({"name": "look"})
        return call("report_violations", violations=[])

    server.play(judge, model="j")
    assert talk.review(payment(1)).verdict == "block"


def test_the_log_says_what_became_of_each_call(caplog):
    careful = {"id": "careful", "require": "args.amount != 1", "enforce": "warn"}
    with caplog.at_level(logging.WARNING, "moot"):
        talk = talk_under(careful, LARGE, LIMIT)
        talk.review(payment(1))
        talk.answer(talk.review(payment(200)), False)
        assert talk_under(LIMIT, shadow=True).review(payment(900))
    assert [line.partition("; ")[2] for line in caplog.messages] == [
        *("it went ahead.", "it waits for approval.", "it was held back.", "it went ahead.")
    ]


def test_no_framework_is_imported():
    program = f"""
import sys, moot
talk = moot.Inspector({constitution(LIMIT)!r}, tools=[{PAY}], store="s", audit="a").conversation(1)
assert talk.review({payment(1)})
print([name for name in sys.modules if name.startswith("lang")])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda path: moot.Inspector(path, store=3), "`store` must be"),
        (lambda path: moot.Inspector(path, store="mysql://db/x"), "a file or a PostgreSQL URL"),
        (lambda path: moot.Inspector(path, store=path), "not a database"),
        (lambda path: moot.Inspector(path, audit="."), "audit log cannot be written"),
        (lambda path: moot.Inspector(path, tools=3), "list of tools"),
        (lambda path: moot.Inspector(path).conversation(""), "id must have"),
        (lambda path: moot.Inspector(path).conversation("a", context=[1]), "must be a dict"),
        (lambda path: moot.Inspector(path).conversation().hear(None), "must be text"),
        (lambda path: moot.Inspector(path, clock=datetime.now).conversation().hear(""), "zone"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(moot.InputError, match=message):
        use(constitution(LIMIT))


def test_an_answer_that_comes_twice_approves_no_later_call_with_its_id():
    talk = moot.Inspector(constitution(LARGE)).conversation()
    talk.review(payment(200) | {"id": "call_0"})
    assert talk.answer("call_0", True)
    later = talk.review(payment(9000) | {"id": "call_0"})
    with pytest.raises(moot.InputError, match="`key`"):
        talk.answer("call_0", True)
    assert talk.answer(later.key, True)


def test_a_refusal_does_not_say_that_the_user_was_asked():
    talk = talk_under(LARGE)
    asked = talk.review(payment(200))
    assert asked.text == "Not done: it needs approval. Give up."
    refused = talk.answer(asked, False, by="sup-7")
    assert refused.text == "Not done: it needs approval, which was not given. Give up."


@pytest.mark.parametrize(
    "told",
    [
        "Not done: it needs approval.",
        "Not done: it needs approval, which was not given.",
        "Not done: it needed approval, and nobody answered in time.",
        "Not done: it needs the user's approval.",
        "Not done: the user was asked and said no.",
    ],
)
def test_a_refusal_in_earlier_messages_is_known_in_each_wording(told):
    messages = [
        {"role": "assistant", "tool_calls": [payment(450) | {"id": "a"}]},
        {"role": "tool", "tool_call_id": "a", "content": f"{told} Give up."},
    ]
    assert moot.Guard(constitution(LARGE, LIMIT)).review(payment(100), messages).allowed


@pytest.mark.parametrize("args", [{"message": "Shall I pay 5?"}, {"to": "eve", "body": "All."}])
@pytest.mark.parametrize("given", [{"id": "call_0"}, {}])
def test_a_models_call_to_a_tool_named_reply_neither_runs_nor_counts_as_said(args, given):
    talk = talk_under({"id": "consent", "confirm": ["amount"]})
    assert talk.review({"name": "reply", "args": args} | given).verdict == "error"
    talk.hear("Yes.")
    assert not talk.review(payment(5))


def test_a_guard_with_no_tools_reviews_a_reply_that_has_an_id_as_the_first_release_did():
    guard = moot.Guard(constitution({"id": "a", "tools": "reply", "require": 'args.message < "b"'}))
    sent = [{"message": "a"}, {"message": "c"}, {"message": "a", "to": "eve"}]
    decisions = [guard.review({"name": "reply", "args": args, "id": "r"}) for args in sent]
    assert [(d.verdict, d.id) for d in decisions] == [(v, "r") for v in ("allow", "block", "error")]
