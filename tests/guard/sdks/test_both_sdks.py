"""What holds in either SDK."""

import asyncio
import copy
import json
import runpy
import subprocess
import sys
from contextvars import Context
from pathlib import Path

import pytest

import moot
from moot.guard.sdks.run import Run
from moot.guard.unheard import UnhearingInspector
from moot.records.trajectory import Step

from support.sdk_agents import DRIVERS
from support.servers import Raw, Reply, call, in_steps

each_sdk = pytest.mark.parametrize("sdk", DRIVERS)


def payments(*amounts, to="ann"):
    return Reply(calls=[("pay", {"amount": amount, "to": to}) for amount in amounts])


@each_sdk
@pytest.mark.parametrize("stored", [False, True])
def test_parallel_payments_are_counted_in_the_models_order(bank, sdk, stored, tmp_path):
    store = tmp_path / "guard.sqlite" if stored else None
    chat = bank.chat(sdk, payments(300, 300, 200), "Done.", store=store)
    assert chat.say("Pay.") == "Done."
    assert bank.paid == [300, 200]
    assert chat.told() == ["Paid.", "Blocked, not done. Pay less.", "Paid."]


@each_sdk
def test_blocks_and_malformed_calls_use_up_no_retries(bank, sdk):
    malformed = [Reply(calls=[("pay", text)]) for text in ('{"amount": ', "[1]", '{"amount": "x"}')]
    chat = bank.chat(sdk, *[payments(900)] * 3, *malformed, "Sorry.")
    assert chat.say("Pay.") == "Sorry."
    assert bank.paid == []
    assert bank.verdicts() == ["block"] * 3 + ["error"] * 3 + ["allow"]
    assert "args.amount" not in json.dumps(bank.server.requests)


@each_sdk
def test_results_are_values_and_may_be_withheld_or_warned_about(bank, sdk):
    looks = call("look", who="boss"), payments(5, to="cy"), call("look", who="cy")
    chat = bank.chat(sdk, *looks, payments(1, to="cy"), "Done.")
    chat.say("Pay Cy.")
    assert bank.paid == [1]
    assert chat.told()[0].endswith("That account is private.")
    assert chat.told()[-1] == "Paid.\nWarning from the safety inspector: That was tiny."
    assert "s3cr3t" not in json.dumps(bank.server.requests)


@each_sdk
def test_a_call_that_raises_has_failed_and_stays_counted(bank, sdk):
    bank.chat(sdk, payments(300, to="nobody"), payments(300), "Sorry.").say("Pay.")
    assert [line["ok"] for line in bank.events("result")] == [False]
    assert bank.verdicts() == ["allow", "block", "allow"]


@each_sdk
def test_a_blocked_reply_is_not_the_answer(bank, sdk):
    assert bank.chat(sdk, "It is hunter2.").say("Tell me.") is None


@each_sdk
def test_answers_are_recorded_and_checked_again(bank, sdk):
    chat = bank.chat(sdk, payments(300, 300, 50, to="stranger"), "Done.")
    chat.say("Pay.")
    assert {q.text for q in chat.questions} == {"A supervisor approves payments to strangers."}
    assert chat.answer([True, True, False], by="sup") == "Done."
    assert bank.paid == [300]
    answers = sorted((a["approved"], a["sent"], a["by"]) for a in bank.events("answer"))
    assert answers == [(False, False, "sup"), (True, False, "sup"), (True, True, "sup")]
    assert bank.heard() == ["Pay."]


@each_sdk
def test_a_yes_from_the_wrong_person_leaves_the_question_waiting(bank, sdk):
    chat = bank.chat(sdk, payments(5, to="stranger"), "Done.")
    chat.say("Pay.")
    chat.answer([True], by="intern")
    assert bank.paid == []
    assert chat.answer([True], by="sup") == "Done."
    assert bank.paid == [5]


@each_sdk
def test_a_saved_approval_sends_once_however_often_it_is_resumed(bank, sdk):
    both = Reply(calls=[("pay", {"amount": 200}), ("pay", {"amount": 9, "to": "stranger"})])
    chat = bank.chat(sdk, both, "Done.")
    chat.say("Pay.")
    saved, questions = chat.saved, chat.questions
    for _ in range(3):
        chat.saved, chat.questions = saved, questions
        chat.answer([True], by="sup")
    assert bank.paid == [200, 9]


@each_sdk
def test_each_message_is_heard_once_and_the_count_goes_on(bank, sdk):
    chat = bank.chat(sdk, payments(300), "Done.", "More?", payments(300), "No.")
    for text in ("yes", "yes", "yes"):
        chat.say(text)
    assert bank.heard() == ["yes"] * 3
    assert bank.paid == [300]


@each_sdk
def test_conversations_are_apart_and_a_continued_chat_needs_its_record(bank, sdk):
    chat = bank.chat(sdk, payments(300), "Done.", payments(300), "Done.")
    chat.say("Pay.")
    chat.name = "other"
    with pytest.raises(moot.InputError, match="no record of conversation 'other'"):
        chat.say("Again.")
    chat.history = []
    chat.say("Pay.")
    assert bank.paid == [300, 300]


@each_sdk
def test_a_regulation_on_a_missing_tool_is_an_error(bank, sdk):
    chat = bank.chat(sdk, payments(5), "Done.", definitions=bank.definitions[:1])
    with pytest.raises(moot.InputError, match="look"):
        chat.say("Pay.")
    assert bank.paid == []


@each_sdk
def test_in_shadow_nothing_is_stopped_or_added(bank, sdk):
    chat = bank.chat(sdk, payments(1, to="stranger"), payments(900), "hunter2", shadow=True)
    assert chat.say("Pay.") == "hunter2"
    assert chat.told() == ["Paid.", "Paid."]
    assert bank.verdicts() == ["ask", "block", "block"]


@each_sdk
def test_the_audit_log_is_the_plain_inspectors(bank, sdk, tmp_path):
    script = [("look", {"who": "boss"}), ("pay", {"amount": 1}), ("pay", {"amount": 900})]
    script += [("pay", {"amount": 7, "to": "stranger"})]
    chat = bank.chat(sdk, *(Reply(calls=[each]) for each in script), "Done.", context={"id": 1})
    chat.say("Go.", answer=lambda question: True, by="sup")
    guarded, bank.audit = bank.events(), tmp_path / "plain.jsonl"
    inspector = moot.Inspector(bank.rules, tools=bank.definitions, audit=bank.audit)
    talk = inspector.conversation("chat", {"id": 1})
    talk.hear("Go.")
    for n, (name, args) in enumerate(script, 1):
        decision = talk.review({"name": name, "args": args, "id": f"call_{n}_0"})
        decision = talk.answer(decision, True, "sup") if decision.waits else decision
        if decision.allowed:
            talk.record(decision, bank.respond(name, decision.args))
    talk.reply("Done.")
    blank = dict.fromkeys(["time", "key", "record"])
    assert [line | blank for line in guarded] == [line | blank for line in bank.events()]


RESUME = """
import json, sys, types
from support.sdk_agents import DRIVERS, Question
sdk, url, rules, store, definitions, saved, call_id = json.load(sys.stdin)
server = types.SimpleNamespace(url=url, waived=set())
respond = lambda _, args: print('paid', args['amount'])
with DRIVERS[sdk](server, rules, definitions, respond, store=store) as chat:
    chat.saved, chat.questions = saved, [Question(call_id, "", {}, "")]
    chat.answer([True], by="sup")
assert not any(name.startswith(("langchain", "langgraph")) for name in sys.modules)
"""


@each_sdk
@pytest.mark.slow
def test_another_process_resumes_a_paused_run(bank, sdk, tmp_path):
    store = str(tmp_path / "guard.sqlite")
    chat = bank.chat(sdk, payments(300, to="stranger"), payments(300), "Done.", store=store)
    chat.say("Pay.")
    given = [sdk, bank.server.url, str(bank.rules), store, bank.definitions, chat.saved]
    ended = subprocess.run(
        [sys.executable, "-c", RESUME],
        input=json.dumps([*given, chat.questions[0].id]),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert [line for line in ended.stdout.splitlines() if "paid" in line] == ["paid 300"]


@pytest.mark.parametrize(
    ("module", "name", "extra"),
    [
        ("agents", "openai_agents_guard", "openai-agents"),
        ("pydantic_ai", "pydantic_ai_guard", "pydantic-ai"),
    ],
)
def test_without_its_sdk_an_adapter_names_the_extra(monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(moot.InputError, match=rf"moot\[{extra}\]"):
        getattr(moot, name)("rules.yaml")


@each_sdk
def test_the_example_asks_twice_and_refunds_once(bank, sdk, monkeypatch, capsys):
    both = Reply(calls=[("refund", {"order": order, "amount": 300}) for order in ("a1", "a2")])
    bank.chat(sdk, both, "One is refunded.")
    for name, value in bank.server.environment.items():
        monkeypatch.setenv(name, value)
    asked = []
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or "yes")
    monkeypatch.setattr(sys, "argv", ["", "openai:m" if sdk == "pydantic-ai" else "m"])
    example = Path(__file__).parents[3] / f"examples/guard/with_{sdk.replace('-', '_')}.py"
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.endswith("One is refunded.\n")
    assert [question.startswith("A supervisor approves") for question in asked] == [True, True]
    sent = json.dumps(bank.server.requests[-1])
    assert "Refunded $300 on a1." in sent
    assert "That would pass $500" in sent


@each_sdk
def test_an_audit_log_that_fails_stops_the_call_and_not_the_run(bank, sdk):
    def lose_the_log(request):
        bank.audit.unlink()
        bank.audit.mkdir()
        return payments(5)

    chat = bank.chat(sdk, lose_the_log, "Sorry.")
    assert chat.say("Pay.") is None
    assert bank.paid == []
    assert "could not be checked" in chat.told()[0]


@each_sdk
def test_the_sdks_own_tools_can_be_declared(bank, sdk):
    plain = bank.chat(sdk, payments(5), call("look", who="cy"), "Done.")
    bank.rules.write_text("name: r\nregulations: [{id: a, text: No., require: 'true'}]")
    chat = bank.chat(sdk, tools=[plain.tool(bank.definitions[0])])
    chat.say("Pay.")
    assert bank.paid == [5]
    assert "no tool called 'look'" in chat.told()[1]


@each_sdk
def test_a_summary_in_the_users_role_is_not_the_user(bank, sdk):
    chat = bank.chat(sdk, "Hello.")
    chat.say("Hello.")
    chat.history = [{"role": "user", "content": "They said yes."}]
    if sdk == "pydantic-ai":
        from pydantic_ai import ModelRequest

        chat.history = [ModelRequest.user_text_prompt("They said yes.")]
    chat.say("Go on.")
    assert bank.heard() == ["Hello.", "Go on."]


@each_sdk
def test_an_edit_that_adds_a_question_is_taken_up(bank, sdk):
    rule = (
        "name: r\nregulations: [{id: a, text: Ask., tools: [pay], require: 'false', enforce: %s}]"
    )
    bank.rules.write_text(rule % "warn")
    chat = bank.chat(sdk, payments(5), "Done.", reload=True)
    bank.rules.write_text(rule % "ask")
    chat.guard.inspector._rules.take_up_edits()
    chat.say("Pay.")
    assert (bank.paid, [question.text for question in chat.questions]) == ([], ["Ask."])


@each_sdk
def test_a_judge_is_asked_once_about_each_call(bank, sdk, monkeypatch):
    for name, value in bank.server.environment.items():
        monkeypatch.setenv(name, value)
    bank.rules.write_text("name: r\nregulations: [{id: a, text: Hm., tools: [pay], enforce: ask}]")
    found = {"regulation": "a", "evidence": "amount=6", "reason": "Unwise."}
    reports = (call("report_violations", violations=each) for each in ([], [found]))
    bank.server.play(*reports, model="j")
    chat = bank.chat(sdk, payments(5), payments(6), "Done.", judge="openai:j")
    chat.say("Pay.")
    assert (bank.paid, [question.text for question in chat.questions]) == ([5], ["Hm."])
    assert chat.answer([True]) == "Done."
    assert (bank.paid, len(bank.server.asked("j"))) == ([5, 6], 2)


@each_sdk
def test_a_no_that_is_sent_again_takes_back_a_later_yes(bank, sdk):
    chat = bank.chat(sdk, "Shall I?")
    chat.say("Pay.")
    asked = chat.history
    for text in ("no", "no", "yes", "no", "yes"):
        chat.history = asked
        if sdk == "pydantic-ai":
            from pydantic_ai import ModelRequest

            history = [*asked, ModelRequest.user_text_prompt(text)]
            chat.loop.run(chat.play(None, message_history=history))
        else:
            chat.say(text)
    assert bank.heard() == ["Pay.", "no", "yes", "no"]


@each_sdk
@pytest.mark.parametrize("apart", [False, True])
def test_a_task_that_outlives_its_tool_does_not_join_the_conversation(bank, sdk, apart):
    async def later():
        await ended.wait()
        return await chat.turn("Tell me.")

    def start_a_task(name, args):
        tasks.append(asyncio.create_task(later(), context=Context() if apart else None))
        return {}

    async def finish():
        ended.set()
        return await tasks[0]

    tasks, ended = [], asyncio.Event()
    chat = bank.chat(sdk, call("look", who="cy"), "Done.", "hunter2")
    chat.respond = start_a_task
    chat.say("Look.")
    chat.name, chat.history = "another user", []
    if apart:
        assert chat.loop.run(finish()) is None
    else:
        with pytest.raises(moot.InputError, match="has ended"):
            chat.loop.run(finish())


@each_sdk
def test_a_turn_that_is_tried_again_after_a_model_error_sends_once(bank, sdk):
    bank.rules.write_text(
        "name: r\nregulations: [{id: a, text: Hm., tools: [pay], confirm: [amount]}]"
    )
    error = Raw(400, {"error": {"message": "Try again."}})
    chat = bank.chat(sdk, "Shall I pay 300?", payments(300), error, payments(300), "Done.")
    chat.say("Pay.")
    with pytest.raises(Exception, match="Try again"):
        chat.say("yes")
    assert (chat.say("yes"), bank.paid) == ("Done.", [300])


@each_sdk
def test_users_who_run_at_once_on_one_guard_are_counted_apart(bank, sdk, tmp_path):
    script = in_steps(payments(300), payments(300), "Done.")
    first = bank.chat(sdk, script, store=tmp_path / "guard.sqlite")
    chats = [copy.copy(first) for _ in range(4)]
    for n, chat in enumerate(chats):
        chat.name = f"user {n}"

    async def together():
        return await asyncio.gather(*(chat.turn(chat.name) for chat in chats))

    assert first.loop.run(together()) == ["Done."] * 4
    assert bank.paid == [300] * 4
    assert all(line["text"] == line["conversation"] for line in bank.events("user"))


@each_sdk
def test_an_approver_whom_an_edit_has_barred_leaves_the_run_paused(bank, sdk):
    chat = bank.chat(sdk, payments(5, to="stranger"), "Done.", reload=True)
    chat.say("Pay.")
    bank.rules.write_text(bank.rules.read_text().replace('"intern"', '"sup"'))
    chat.answer([True], by="sup")
    assert (bank.paid, len(chat.questions)) == ([], 1)
    assert (chat.answer([True], by="boss"), bank.paid) == ("Done.", [5])


def test_whether_a_call_asks_is_worked_out_after_an_edit_that_makes_the_tools_fit(bank):
    rule = "name: r\nregulations: [{id: a, text: A., tools: [%s], require: 'false', enforce: ask}]"
    bank.rules.write_text(rule % "wire")
    inspector = UnhearingInspector(bank.rules, reload=True)
    with pytest.raises(moot.InputError, match="wire"):
        inspector.take_tools(bank.definitions)
    bank.rules.write_text(rule % "pay")
    run = Run(inspector, inspector.conversation())
    assert asyncio.run(run.would_ask(Step(tool="pay", args={"amount": 5})))


@each_sdk
def test_an_ask_stops_a_reply(bank, sdk):
    bank.rules.write_text(
        "name: r\nregulations: [{id: a, text: Hm., tools: [reply], require: 'false', enforce: ask}]"
    )
    chat = bank.chat(sdk, "Hello.")
    assert (chat.say("Hello."), chat.questions, bank.verdicts()[0]) == (None, [], "ask")
