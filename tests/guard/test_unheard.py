"""An inspector whose host never hears the user, or the agent's replies."""

import json
from pathlib import Path

import pytest

import moot
from moot.guard.unheard import UnhearingInspector

from support.agents import payment


def rules(*regulations, **head):
    listed = [{"id": "rule", "text": "The rule.", "tools": ["pay"]} | r for r in regulations]
    Path("rules.yaml").write_text(json.dumps({"name": "bank", "regulations": listed} | head))
    return "rules.yaml"


NEEDING = [
    {"asked": ["pay"]},
    {"confirm": ["amount"]},
    {"from": {"to": ["user"]}},
    {"from": {"to": ["reply.message"]}},
    {"require": "mentions(user, args.to)"},
    {"require": "!user.contains('stop')"},
    {"require": "user_messages.all(m, m != 'stop')"},
    {"require": "size(user_messages) < 3"},
    {"require": "calm"},
    {"when": "user.contains('test')", "require": "false"},
    {"when": "user.contains('test')"},
    {"require": "!history.exists(c, c.tool == 'reply')"},
    {"require": "attempts.exists(c, c.tool == 'reply')"},
    {"require": "!history.exists(c, c.args.?message.orValue('') == 'Done.')"},
    {"tools": ["pay", "reply"], "limit": {"max": 3}},
    {"needs": ["balance"]},
    {"require": "!done.exists(c, c.tool == 'reply')"},
    {"require": "!done.exists(c, c.args.?message.orValue('') == 'Done.')"},
    {"require": "!history.exists(c, c.tool in speaking)"},
    {"require": "!history.exists(c, c.tool.matches('^(reply|post)$'))"},
]
HEAD = {
    "define": {
        "calm": "!user.contains('!')",
        "done": "attempts.filter(c, c.status == 'ok')",
        "speaking": "['reply']",
    },
    "facts": {"balance": {"tool": "look", "stale_after": ["reply"]}},
}


@pytest.mark.parametrize("regulation", NEEDING, ids=str)
def test_what_needs_words_is_named_and_asks_and_replays_alike(regulation):
    inspector = UnhearingInspector(rules(regulation, **HEAD), audit="audit.jsonl")
    assert "a person is asked" in inspector.unheard()["rule"]
    talk = inspector.conversation()
    talk.record(talk.review({"name": "look", "args": {}}), 5)
    asked = talk.review(payment(5))
    assert (asked.verdict, asked.allowed, asked.question) == ("ask", False, "The rule.")
    assert talk.answer(asked, True).allowed
    assert talk.review(payment(5)).verdict == "ask"
    (replayed,) = moot.replay("rules.yaml", "audit.jsonl")
    assert [step.verdict for step in replayed.steps] == ["allow", "ask", "ask"]


def test_what_can_be_decided_without_words_is():
    regulation = {"from": {"to": ["user", "look.name"]}, "limit": {"sum": "args.amount", "max": 9}}
    talk = UnhearingInspector(rules(regulation)).conversation()
    talk.record(talk.review({"name": "look", "args": {}}), {"name": "bob"})
    asked = talk.review(payment(5, "eve"))
    assert [talk.review(payment(5)).verdict, asked.verdict] == ["allow", "ask"]
    assert talk.review(payment(5, "eve")).verdict == "block"
    assert talk.answer(asked, True).verdict == "block"


def test_a_warning_warns_a_result_is_withheld_and_replies_are_said_to_be_unseen():
    inspector = UnhearingInspector(
        rules(
            {"id": "warns", "asked": ["pay"], "enforce": "warn"},
            {"id": "result", "review": "result", "require": "mentions(user, result)"},
            {"id": "reply", "tools": ["reply"], "require": "false"},
            {"id": "plain", "from": {"to": ["look.name"]}, "when": "args.amount > 5"},
            {"id": "counts", "require": "size(attempts) < 5"},
        )
    )
    assert list(told := inspector.unheard()) == ["warns", "result", "reply", "counts"]
    assert "withheld" in told["result"] and "not enforced" in told["reply"]
    talk = inspector.conversation()
    assert (sent := talk.review(payment(5))).verdict == "warn"
    assert not (shown := talk.record(sent, "secret")).allowed and "secret" not in shown.text


def test_no_call_runs_while_the_rules_do_not_fit_the_tools():
    def tools(*names):
        return [{"name": name, "inputSchema": {"type": "object"}} for name in names]

    inspector = UnhearingInspector(rules({"require": "false"}), tools=tools("pay"), reload=True)
    talk, renamed = inspector.conversation(), {"name": "transfer", "args": {}}
    with pytest.raises(moot.InputError, match="'pay'"):
        inspector.take_tools(tools("transfer"))
    assert talk.review(renamed).verdict == "error"
    rules({"tools": ["transfer"], "require": "false"})
    assert talk.review(renamed).verdict == "block"
    inspector.take_tools(tools("transfer", "look"))
    assert talk.review({"name": "look", "args": {}}).allowed
    rules({"tools": ["wire"], "require": "true"})
    assert talk.review(renamed).verdict == "block"
    with pytest.raises(moot.InputError, match="'transfer'"):
        inspector.take_tools(tools("wire"))
    assert talk.review({"name": "wire", "args": {}}).allowed


def test_with_no_rules_it_records():
    talk = UnhearingInspector(None, audit="audit.jsonl").conversation()
    assert talk.record(talk.review(payment(5)), "Paid.").allowed
    assert len(Path("audit.jsonl").read_text().splitlines()) == 2


def test_a_definition_that_holds_calls_asks_nothing_if_no_reply_is_looked_for():
    regulation = {"require": "!done.exists(c, c.tool == 'pay' && c.args.message == 'Hi')"}
    inspector = UnhearingInspector(rules(regulation, **HEAD))
    assert not inspector.unheard() and inspector.conversation().review(payment(5)).allowed


def test_a_replay_does_not_clear_the_replies_that_were_never_seen():
    UnhearingInspector(None, audit="audit.jsonl").conversation().review(payment(5))
    (replayed,) = moot.replay(rules({"tools": ["reply"], "require": "false"}), "audit.jsonl")
    assert [step.unchecked for step in replayed.steps] == [["rule"]]
