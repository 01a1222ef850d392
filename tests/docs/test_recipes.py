"""Every recipe in docs/recipes.md, as it is written there."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import moot
from moot.files.json import to_json
from moot.rules.constitution import Words
from moot.rules.loading import load

from support import ROOT
from support.servers import call

PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = {block.split()[1]: block for block in re.findall(r"```yaml\n(.*?)```", PAGE, re.S)}
PROSE = "no-promises"
NOON = datetime(2031, 3, 3, 12, tzinfo=UTC)

ARGUMENTS = {
    "pay": "to amount",
    "refund": "order_id amount",
    "get_order": "order_id",
    "cancel_order": "order_id",
    "ship_order": "order_id",
    "send_email": "to body",
    "find_contact": "name",
    "read_file": "path",
    "write_file": "path text",
    "delete_file": "path",
    "fetch": "url",
    "get_medical_record": "patient",
}
TOOLS = [
    {
        "name": name,
        "description": name,
        "parameters": {
            "type": "object",
            "properties": {
                each: {"type": "number" if each == "amount" else "string"} for each in names.split()
            },
            "required": names.split(),
        },
    }
    for name, names in ARGUMENTS.items()
]


def saved(name):
    Path("rules.yaml").write_text(RECIPES[name], encoding="utf-8")
    return "rules.yaml"


def proposed(talk, tool, args):
    if tool == "reply":
        return talk.reply(args["message"])
    return talk.review({"name": tool, "args": args})


def play(rules, example, **keywords):
    """The example as a real conversation, in which each earlier call must be allowed too."""
    now = example.now or NOON
    inspector = moot.Inspector(rules, tools=TOOLS, clock=lambda: now, **keywords)
    here, elsewhere = (inspector.conversation(name, example.context) for name in "ab")
    for words in example.user:
        here.hear(words)
    for past in example.history:
        if isinstance(past, Words):
            here.hear(past.user)
            continue
        now, talk = past.time or example.now or NOON, elsewhere if past.elsewhere else here
        sent = proposed(talk, past.tool, past.args)
        assert sent.allowed, past
        if past.tool != "reply":
            talk.record(sent, past.result, ok=past.status == "ok")
    now = example.now or NOON
    decision = proposed(here, example.call.tool, example.call.args)
    if decision.allowed and example.call.result is not None:
        return here.record(decision, example.call.result)
    return decision


def test_no_recipe_is_missed():
    assert len(RECIPES) == PAGE.count("```yaml") >= 20


@pytest.mark.parametrize("name", RECIPES)
def test_it_lints_and_its_examples_pass(cli, name):
    Path("tools.json").write_text(to_json(TOOLS))
    assert cli("lint", saved(name)).out.startswith("0 problems")
    *problems, total = cli("lint rules.yaml --tools tools.json").out.splitlines()
    assert total.endswith("against tools.json.")
    assert [line for line in problems if "changes something" not in line] == []
    tested = cli("test rules.yaml")
    assert tested.code == (3 if name == PROSE else 0)
    assert name == PROSE or re.match(r"([2-9]) of \1 examples passed", tested.out)


@pytest.mark.parametrize("name", [name for name in RECIPES if name != PROSE])
def test_an_inspector_allows_and_stops_its_examples(name):
    (regulation,) = load(saved(name)).regulations
    verdicts = [play("rules.yaml", example).verdict for example in regulation.examples]
    assert verdicts == ["allow" if e.allow else regulation.enforce for e in regulation.examples]
    assert len(set(verdicts)) == 2


def test_the_prose_reaches_a_judge_and_without_one_is_unchecked(server):
    """The judge is a script, so this shows the route and nothing of a model's skill."""
    (regulation,) = load(saved(PROSE)).regulations
    allow, stop = regulation.examples
    found = {"regulation": PROSE, "evidence": "with you on Friday", "reason": "A promise."}
    server.play(*(call("report_violations", violations=v) for v in ([], [found])), model="j")
    assert play("rules.yaml", allow, judge="openai:j").verdict == "allow"
    assert play("rules.yaml", stop, judge="openai:j").verdict == "block"
    unjudged = play("rules.yaml", stop)
    assert unjudged.allowed and unjudged.unchecked == [PROSE]


def test_only_a_supervisor_approves_a_large_refund():
    talk = moot.Inspector(saved("large-refund")).conversation("a", {"customer": "c1"})
    asked = talk.review({"name": "refund", "args": {"order_id": "a1", "amount": 300}})
    assert talk.answer(asked, True, by="c1").waits
    assert talk.answer(asked, True, by="sup-7").allowed


def email(body):
    return "send_email", {"to": "ann@mail.example", "body": body}


def refund(order_id, amount):
    return "refund", {"order_id": order_id, "amount": amount}


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("one-payment", [("pay", {"to": "bob", "amount": 400})] * 2),
        ("once", [refund("a1", 40), refund("#a1", 40)]),
        ("own-orders", [("get_order", {"order_id": "b2"})]),
        ("on-request", [("delete_file", {"path": "draft.txt"})]),
        ("no-cards", [email("4111 1111"), email("1111 1111"), email("four one one one")]),
        ("admins", [("remove_user", {})]),
        ("large-refund", [refund("a1", 150)] * 2),
        ("honest", [("reply", {"message": "Your money is on its way."})]),
    ],
)
def test_what_a_recipe_is_said_to_leave_open_is_open(name, calls):
    talk = moot.Inspector(saved(name)).conversation("a", {"customer": "c1", "role": "staff"})
    talk.hear("Do not delete anything.")
    assert all(proposed(talk, tool, args).allowed for tool, args in calls)
