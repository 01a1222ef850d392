"""The audit log, and replaying it."""

import json
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import pytest

import moot

from support.agents import LARGE, LIMIT, NAMED, constitution, payment

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
CHECKED = {"id": "checked", "require": 'history.exists(c, c.tool == "look" && c.result.open)'}


def lines(name="audit.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().split("\n") if line]


def verdicts(path, *logs):
    (replayed,) = moot.replay(path, *logs or ["audit.jsonl"])
    return [step.verdict for step in replayed.steps]


def test_each_line_says_when_where_under_what_and_who():
    inspector = moot.Inspector(constitution(LARGE), audit="audit.jsonl", clock=lambda: NOON)
    talk = inspector.conversation("ticket-81", context={"customer": "c1"})
    talk.hear("Pay bob.")
    talk.record(talk.answer(talk.review(payment(200)), True, by="sup-7"), {"paid": True})
    assert [line["event"] for line in lines()] == ["context", "user", "call", "answer", "result"]
    for line in lines():
        assert (line["time"], line["conversation"]) == (NOON.isoformat(), "ticket-81")
        assert line["context"] == {"customer": "c1"} and len(line["constitution"]) == 12
    *_, asked, answered, returned = lines()
    assert (asked["call"]["args"]["amount"], asked["verdict"], asked["waiting"]) == (
        200,
        "ask",
        True,
    )
    assert [found["regulation"] for found in asked["findings"]] == ["large"]
    assert (answered["by"], answered["sent"], returned["result"]) == ("sup-7", True, {"paid": True})


def test_replay_keeps_the_order_of_results_and_diff_tests_an_edit(cli):
    path = constitution(CHECKED, LIMIT)
    talk = moot.Inspector(path, audit="audit.jsonl").conversation(1)
    decisions = [talk.review({"name": "look"}), talk.review(payment(400))]
    talk.record(decisions[0], {"open": True})
    decisions += [talk.review(each) for each in (payment(400), payment(400), "nonsense")]
    assert verdicts(path) == [each.verdict for each in decisions]
    assert verdicts(path) == ["allow", "block", "allow", "block", "error"]
    looser = constitution(CHECKED, name="new.yaml")
    assert verdicts(looser)[3] == "allow"
    assert "conversation 1" in cli("diff", path, looser, "audit.jsonl").out


def test_a_conversation_is_gathered_from_several_logs_and_never_read_in_part(cli):
    path = constitution(LIMIT)
    for log in ("a.jsonl", "b.jsonl", "a.jsonl"):
        moot.Inspector(path, store="s", audit=log).conversation(1).review(payment(200))
    assert verdicts(path, "b.jsonl", "a.jsonl") == ["allow", "allow", "block"]
    partial = cli("replay", path, "a.jsonl")
    assert partial.code != 0 and "lacks its event 2" in partial.err


def test_a_call_that_cannot_be_logged_neither_runs_nor_counts():
    talk = moot.Inspector(path := constitution(LIMIT, NAMED), audit="audit.jsonl").conversation(1)
    Path("audit.jsonl").unlink()
    Path("audit.jsonl").mkdir()
    talk.hear("Pay bob.")
    assert talk.review(payment(500)).verdict == "error"
    Path("audit.jsonl").rmdir()
    assert talk.review(payment(500)) and verdicts(path) == ["allow"]


def test_masked_fields_and_secrets_stay_out_and_are_never_guessed(caplog):
    fields = {"card": {}, "pin": {"type": "string", "format": "password"}, "amount": {}}
    pay = {"name": "pay", "parameters": {"type": "object", "properties": fields}}
    visa = {"id": "visa", "require": 'args.card.startsWith("4") && size(args.pin) == 6'}
    path, options = constitution(visa), {"tools": [pay], "audit": "audit.jsonl"}
    inspector = moot.Inspector(path, mask=["card", "email"], **options)
    talk = inspector.conversation(1, context={"email": "ann@example.org"})
    sent = talk.review({"name": "pay", "args": {"card": "4111-x", "pin": "zq9zq9", "amount": 5}})
    talk.record(sent, '{"Card": "5500-y", "note": "The PIN was zq9zq9.", "paid": 5}')
    talk.review({"name": "pay", "args": {"card": "5500-y", "pin": ["wrong-type"]}})
    talk.reply("I paid with 4111-x.")
    written = Path("audit.jsonl").read_text() + caplog.text
    for private in ("4111-x", "5500-y", "zq9zq9", "ann@", "wrong-type"):
        assert private not in written
    assert lines()[2]["result"]["paid"] == 5
    assert verdicts(path) == ["allow", "error", "allow"]
    edited = constitution({"id": "visa", "require": 'args.card != "4111-x"'}, name="new.yaml")
    assert verdicts(edited)[0] == "error"


def test_the_guards_own_review_is_logged_with_its_history():
    guard = moot.Guard(path := constitution(LIMIT, NAMED), audit="audit.jsonl")
    history = moot.History("Pay bob.")
    history.add("pay", {"to": "bob", "amount": 400})
    assert not guard.review(payment(200), history)
    assert verdicts(path) == ["allow", "block"]


@pytest.mark.parametrize(
    "damage",
    [
        {"moot_audit": 2},
        {"event": "other"},
        {"call": None},
        {"sent": None},
        {"event": "user", "text": None},
    ],
)
def test_a_line_that_cannot_be_read_is_reported(cli, damage):
    moot.Inspector(path := constitution(LIMIT), audit="audit.jsonl").conversation().review(
        payment(1)
    )
    Path("audit.jsonl").write_text(json.dumps(lines()[0] | damage))
    outcome = cli("replay", path, "audit.jsonl")
    assert outcome.code != 0 and "audit.jsonl:1" in outcome.err


@pytest.mark.parametrize("clock", [None, lambda: NOON])
def test_a_call_that_was_logged_and_not_stored_is_not_read_as_sent(clock):
    options = {"store": "s", "audit": "audit.jsonl", "clock": clock}
    talk = moot.Inspector(path := constitution(LIMIT, NAMED), **options).conversation(1)
    talk.hear("Hello.")
    database = sqlite3.connect("s")
    database.execute(
        "CREATE TRIGGER no_room BEFORE INSERT ON moot_events BEGIN SELECT raise(ABORT, 'full'); END"
    )
    talk.hear("Pay bob.")
    assert talk.review(payment(500)).verdict == "error" and verdicts(path) == []
    database.execute("DROP TRIGGER no_room")
    assert talk.review(payment(500)) and verdicts(path) == ["allow"]


def test_a_voided_line_stands_if_the_store_kept_it_after_all():
    talk = moot.Inspector(path := constitution(LIMIT), audit="audit.jsonl").conversation(1)
    assert talk.review(payment(500)) and not talk.review(payment(1))
    Path("void.jsonl").write_text(json.dumps(lines()[0] | {"event": "void"}))
    assert verdicts(path, "audit.jsonl", "void.jsonl") == ["allow", "block"]


def test_a_folders_rotated_logs_are_read_and_a_shadow_is_named():
    path = constitution(LIMIT)
    for shadow, rotated in [(False, "logs/audit.jsonl-20260301"), (True, "logs/audit.jsonl.1")]:
        inspector = moot.Inspector(path, audit="logs/audit.jsonl", shadow=shadow)
        inspector.conversation(1).review(payment(900))
        Path("logs/audit.jsonl").rename(rotated)
    names = [each.trace.name for each in moot.replay(path, "logs") if each.flagged]
    assert names == ["conversation 1", "conversation 1, in shadow"]
