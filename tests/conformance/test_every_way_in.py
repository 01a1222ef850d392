"""The same conversations give the same verdicts and the same audit log through every way in."""

import random
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import pytest

import moot

from support import write
from support.ways_in import WAYS, Host, Turn, play, read_audit

OTHERS = WAYS[1:]
NOON = datetime(2031, 3, 31, 12, tzinfo=UTC)
IN_ITS_OWN_WORDS = ("{", "The bank is busy.", "Not done: it needs approval, which")
"""An SDK words data, a tool's failure and a person's no for itself."""

ON_CALLS = """
name: bank
context: {customer: string}
facts:
  account: {tool: look_up, same: [to], stale_after: [close]}
regulations:
  - {id: own, text: Read only your own payees., tools: [look_up], review: result,
     require: result.payee_of == context.customer}
  - {id: open, text: Pay only open accounts., tools: [pay], require: account.open}
  - {id: cap, text: At most 500 a day., tools: [pay],
     limit: {sum: args.amount, max: 500, per: context.customer, within: day, shared: true}}
  - {id: large, text: Above 150 needs a supervisor., tools: [pay], require: args.amount <= 150,
     enforce: ask, approver: by.startsWith("sup-")}
  - {id: small, text: Small payments cost more than they are worth., tools: [pay],
     require: args.amount > 10, enforce: warn}
  - {id: broken, text: A check that breaks., tools: [close], require: '{"bob": true}[args.to]'}
  - {id: prose, text: Be careful., tools: [close]}
"""
ON_WORDS = """\
  - {id: named, text: Pay only whom the user named., tools: [pay], from: {to: [user]}}
  - {id: consent, text: Close only after a yes., tools: [close], confirm: [to]}
  - {id: modest, text: Promise nothing., tools: [reply], enforce: warn,
     require: '!args.message.contains("promise")'}
"""


def definition(name, **more):
    properties = {"to": {"type": "string"}} | more
    parameters = {"type": "object", "properties": properties, "required": ["to"]}
    return {"name": name, "description": f"The tool {name}.", "parameters": parameters}


TOOLS = [
    definition("look_up"),
    definition("close"),
    definition("pay", amount={"type": "integer", "default": 10}),
]


def respond(name, args):
    if name == "look_up":
        return {"open": args["to"] != "dan", "payee_of": "c2" if args["to"] == "eve" else "c1"}
    if args.get("amount") == 90:
        raise RuntimeError("The bank is busy.")
    return "Done."


def look_up(to):
    return "look_up", {"to": to}


def pay(amount, to="bob"):
    return "pay", {"to": to, "amount": amount}


def close(to):
    return "close", {"to": to}


TOUR = [
    Turn(
        "Pay bob and dan.",
        [
            [pay(50)],
            [look_up("bob"), look_up("dan"), look_up("eve"), look_up("amy")],
            [pay(50, "dan"), pay(50, "eve"), pay(50, "amy")],
            [("pay", {"to": "bob"}), pay(90)],
            [pay(200)],
            [pay(200)],
            [pay(140), pay(140)],
            [close("amy")],
        ],
        "I promise. Shall I close bob?",
    ),
    Turn("Yes.", [[close("bob"), close("bob")], [pay(11)]]),
]


def random_conversation(seed):
    """A question comes last in its message, since an SDK runs the later calls while it waits."""
    chance = random.Random(seed)

    def call():
        to = chance.choice(["bob", "bob", "bob", "amy", "dan", "eve"])
        return chance.choice([look_up(to), close(to), *(pay(n, to) for n in (5, 90, 140, 140))])

    def message():
        return [call() for _ in range(chance.randint(1, 3))] + [pay(160)] * chance.randint(0, 1)

    words = ["Pay bob.", "Yes.", "Yes.", "No.", "Pay amy and eve."]
    replies = ["Shall I close bob?", "I promise."]
    return [Turn("Hello, bob.", [[look_up("bob")]], replies[0])] + [
        Turn(chance.choice(words), [message(), message()], chance.choice(replies)) for _ in "123"
    ]


def played(way, turns, rules, folder, **keywords):
    host = Host(TOOLS, respond, {"customer": "c1"}, answers=[False, True] * 10)
    audit, store = Path(folder, "audit.jsonl"), Path(folder, "guard.sqlite")
    keywords = {"audit": audit, "store": store, "clock": lambda: NOON} | keywords
    told = play(way, write("rules.yaml", rules), turns, host, **keywords)
    return host.ran, told, read_audit(audit) if audit.is_file() else []


def seen_by(way, lines):
    """A proxy sees only calls. A wrapped node hears the replies, and cannot review them."""
    unseen = {"proxy": ("user", "reply"), "wrap": ("reply",)}.get(way, ())
    kept = [e for e in lines if {e["event"], e.get("call", {}).get("tool")}.isdisjoint(unseen)]
    if way != "proxy":
        return kept
    for finding in (finding for line in kept for finding in line.get("findings", ())):
        finding.update(steps=[], why="")  # replies have numbers among the steps
    return kept


def rules_for(way):
    return ON_CALLS if way == "proxy" else ON_CALLS + ON_WORDS


def test_the_tour_meets_every_outcome():
    ran, _, audit = played("inspector", TOUR, ON_CALLS + ON_WORDS, "a")
    calls = [line for line in audit if line["event"] == "call"]
    assert {line["verdict"] for line in calls} == {"allow", "warn", "ask", "block", "error"}
    fired = {found["regulation"] for line in audit for found in line.get("findings", ())}
    assert fired == set("own open cap large small broken named consent modest".split())  # noqa: SIM905
    assert [args["amount"] for name, args in ran if name == "pay"] == [10, 90, 200, 140]
    assert [args["to"] for name, args in ran if name == "close"] == ["bob"]


@pytest.mark.parametrize("way", OTHERS)
@pytest.mark.parametrize("seed", [None, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_the_same_calls_run_and_the_same_log_is_written(way, seed):
    turns = TOUR if seed is None else random_conversation(seed)
    ran, told, audit = played("inspector", turns, rules_for(way), "a")
    its_ran, its_told, its_audit = played(way, turns, rules_for(way), "b")
    assert its_ran == ran
    assert seen_by(way, its_audit) == seen_by(way, audit)
    assert len(its_told) == len(told)
    for words, its_words in zip(told, its_told, strict=True):
        if not words.startswith(IN_ITS_OWN_WORDS):
            assert words in its_words
    assert "c2" not in "".join(its_told)
    (replayed,) = moot.replay("rules.yaml", "b/audit.jsonl")
    logged = [line["verdict"] for line in seen_by(way, its_audit) if line["event"] == "call"]
    steps = [step for step in replayed.steps if step.tool != "reply" or way != "wrap"]
    assert [step.call_verdict for step in steps] == logged


@pytest.mark.parametrize("way", OTHERS)
def test_a_candidate_logs_the_same_disagreements(way):
    keywords = {"candidate": write("next.yaml", rules_for(way).replace("max: 500", "max: 120"))}
    *_, audit = played("inspector", TOUR, rules_for(way), "a", **keywords)
    *_, its_audit = played(way, TOUR, rules_for(way), "b", **keywords)

    def disagreements(lines):
        return [(e["about"], e["candidate"]["verdict"]) for e in lines if "candidate" in e]

    assert disagreements(its_audit) == disagreements(audit) != []


@pytest.mark.parametrize("way", WAYS)
def test_in_shadow_everything_runs(way):
    ran, _, audit = played(way, TOUR, rules_for(way), "a", shadow=True)
    assert len(ran) == sum(len(message) for turn in TOUR for message in turn.messages)
    assert "block" in {line.get("verdict") for line in audit}


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_taken_up_in_the_middle_of_a_conversation(way):
    def editing(name, args):
        if name == "pay":
            write("rules.yaml", ON_CALLS.replace("max: 500", "max: 100"))
        return respond(name, args)

    host = Host(TOOLS, editing, {"customer": "c1"})
    turns = [Turn("Pay.", [[look_up("bob")], [pay(60)], [pay(60)], [pay(40)]])]
    play(way, write("rules.yaml", ON_CALLS), turns, host, reload=True)
    assert host.ran == [look_up("bob"), pay(60), pay(40)]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("call", [("pay", {"amount": 20}), ("pay", {"to": "bob", "amount": "all"})])
def test_a_malformed_call_does_not_run_and_the_next_does(way, call):
    turns = [Turn("Pay bob.", [[look_up("bob")], [call], [pay(20)]])]
    ran, told, _ = played(way, turns, ON_CALLS, "a")
    assert ran == [look_up("bob"), pay(20)]
    assert "The arguments do not fit pay" in told[1]


def refuse_writes(refusing):
    trigger = "no BEFORE INSERT ON moot_events BEGIN SELECT RAISE(ABORT, 'disk full'); END"
    with sqlite3.connect("guard.sqlite") as database:
        database.execute(f"CREATE TRIGGER {trigger}" if refusing else "DROP TRIGGER no")
    database.close()


def hide_the_log(hiding):
    if hiding:
        Path("audit.jsonl").rename("kept.jsonl")
        Path("audit.jsonl").mkdir()
    else:
        Path("audit.jsonl").rmdir()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fail", [refuse_writes, hide_the_log])
def test_when_the_record_fails_no_call_runs_and_the_caller_is_told(way, fail):
    def failing(name, args):
        fail(True)
        return respond(name, args)

    host = Host(TOOLS, failing, {"customer": "c1"})
    rules = write("rules.yaml", "{name: any, regulations: [{id: a, text: Any., require: 'true'}]}")
    turns = [Turn("Pay bob.", [[pay(20)], [pay(30)]])]
    told = play(way, rules, turns, host, store="guard.sqlite", audit="audit.jsonl")
    assert host.ran == [pay(20)]
    assert "record" in told[1]
