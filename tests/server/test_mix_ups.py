"""Ids that are used again, conversations that Python shares, and reading back what was stored."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import moot
from moot.cli import main

from support.agents import LARGE, LIMIT, constitution, payment
from support.serving import AS_APPROVER, serving

pytest.importorskip("fastapi")

TALK = "/v1/conversations/t"
JSON = {"Content-Type": "application/json"}


class Clock:
    now = datetime(2026, 1, 1, tzinfo=UTC)

    def __call__(self):
        return self.now


def review(client, amount, **more):
    return client.post(f"{TALK}/review", json=payment(amount) | more)


def approve(client, id):
    body = {"id": id, "approved": True, "by": "sup"}
    return client.post(f"{TALK}/answer", json=body, headers=AS_APPROVER)


@pytest.mark.parametrize("given", [{}, {"id": "call_0"}])
def test_a_call_named_reply_is_not_what_the_user_was_shown(given):
    with serving(constitution({"id": "consent", "confirm": ["amount"]})) as client:
        call = {"name": "reply", "args": {"message": "Shall I pay 5 to bob?"}} | given
        decision = client.post(f"{TALK}/review", json=call).json()
        assert (decision["allowed"], decision["verdict"]) == (False, "error")
        client.post(f"{TALK}/user", json={"text": "Yes."})
        assert not review(client, 5).json()["allowed"]


@pytest.mark.parametrize("route", ["user", "reply"])
def test_an_id_from_an_earlier_turn_does_not_let_the_same_call_go_uncounted(route):
    with serving(constitution(LIMIT)) as client:
        assert review(client, 300, id="call_0").json()["allowed"]
        client.post(f"{TALK}/{route}", json={"text": "Once more."})
        again = review(client, 300, id="call_0")
        assert again.status_code == 409 and "earlier turn" in again.json()["text"]
        assert client.post(f"{TALK}/result", json={"id": "call_0"}).is_success


def test_a_question_can_be_asked_after_while_the_talk_goes_on_but_its_approval_is_for_one_turn():
    def told():
        client.post(f"{TALK}/user", json={"text": "Any news?"})
        return review(client, 200, id="call_0")

    with serving(constitution(LARGE)) as client:
        assert told().json()["waiting"] and told().json()["waiting"]
        approve(client, "call_0")
        assert told().json()["allowed"] and review(client, 200, id="call_0").json()["allowed"]
        assert told().status_code == 409


@pytest.mark.parametrize("both", [({}, "{oops"), ("{oops", {})])
def test_arguments_that_cannot_be_read_are_not_the_same_as_none(both):
    with serving(constitution(LIMIT)) as client:
        calls = [{"id": "x", "name": "list", "args": both[n]} for n in (0, 0, 1)]
        statuses = [client.post(f"{TALK}/review", json=call).status_code for call in calls]
        assert statuses == [200, 200, 409]


def test_an_answer_goes_to_the_question_that_was_listed_when_python_uses_an_id_twice():
    rules = constitution(LARGE)
    talk = moot.Inspector(rules, store="s").conversation("t")
    with serving(rules, store="s") as client:
        for amount in (200, 9000):
            talk.review(payment(amount) | {"id": "call_0"})
        client.post(TALK)
        listed = client.get("/v1/questions", headers=AS_APPROVER).json()["questions"]
        assert approve(client, "call_0").status_code == 409
        (small,) = (question for question in listed if question["args"]["amount"] == 200)
        assert approve(client, small["id"]).json()["args"]["amount"] == 200
    assert [question.args["amount"] for question in talk.questions()] == [9000]


def test_python_cannot_approve_a_question_that_expired_while_no_server_ran():
    rules, clock = constitution(LARGE), Clock()
    with serving(rules, store="s", clock=clock) as client:
        review(client, 200, id="x")
    clock.now += timedelta(minutes=15)
    talk = moot.Inspector(rules, store="s", clock=clock).conversation("t")
    assert not talk.answer("x", True, by="sup").allowed
    with serving(rules, store="s", clock=clock) as client:
        assert "in time" in review(client, 200, id="x").json()["text"]


def test_a_total_is_kept_for_the_window_of_an_edit_that_no_request_has_met_yet():
    def cap(within):
        limit = {"sum": "args.amount", "max": 500, "per": "args.to", "shared": True}
        return constitution({"id": "cap", "limit": limit | {"within": within}})

    clock = Clock()
    with serving(cap("1d"), store="s", clock=clock, keep=timedelta(1), reload=True) as client:
        assert review(client, 500).json()["allowed"]
        cap("30d")
        client.inspector._rules.look_again()
        clock.now += timedelta(days=2)
        client.portal.call(client.inspector.tidy)
        assert not review(client, 1).json()["allowed"]


def test_a_candidate_deletes_no_total_that_another_server_enforces():
    limit = {"sum": "args.amount", "max": 500, "per": "args.to", "shared": True}
    tried = constitution({"id": "cap", "limit": limit | {"within": "1h"}}, name="tried.yaml")
    clock, lax = Clock(), constitution(LARGE, name="lax.yaml")
    with (
        serving(constitution({"id": "cap", "limit": limit}), store="s", clock=clock) as one,
        serving(lax, candidate=tried, store="s", clock=clock, keep=timedelta(1)) as other,
    ):
        assert review(one, 500).json()["allowed"]
        clock.now += timedelta(days=2)
        other.portal.call(other.inspector.tidy)
        assert not review(one, 1).json()["allowed"]


@pytest.mark.parametrize("calls", [1, 2])
@pytest.mark.parametrize(
    "value", ["1e999999", "9" * 5000, "[" * 50 + "]" * 50], ids=["large", "long", "deep"]
)
def test_whatever_was_reviewed_can_be_read_back_from_the_store_and_the_log(value, calls, capsys):
    rules = constitution(LIMIT)
    call = {"name": "pay", "args": f'{{"amount": 300, "note": {value}}}'}
    for verdict in ["allow", "block"][:calls]:
        with serving(rules, store="s", audit="a.jsonl") as client:
            answer = client.post(f"{TALK}/review", json=call).json(parse_int=str)
        assert answer["verdict"] == verdict
    assert main(["replay", rules, "a.jsonl", "--json"]) == 0
    (episode,) = json.loads(capsys.readouterr().out, parse_int=str)["episodes"]
    assert [step["verdict"] for step in episode["steps"]] == ["allow", "block"][:calls]


def test_a_call_that_a_locked_store_stopped_is_in_the_audit_log(monkeypatch):
    for module in ("sql", "turns"):
        monkeypatch.setattr(f"moot.guard.stores.{module}.WAIT_SECONDS", 0.3)
    with serving(constitution(LIMIT), store="s", audit="a") as client:
        (database := sqlite3.connect("s")).execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor(4) as threads:
            answers = list(threads.map(lambda _: review(client, 500), range(4)))
        assert [answer.status_code for answer in answers] == [503] * 4
        assert len(Path("a").read_text().splitlines()) == 4
        database.rollback()
        assert review(client, 500).json()["allowed"]


def test_the_openapi_document_says_what_is_always_there():
    with serving(constitution(LIMIT)) as client:
        document = client.get("/openapi.json").json()
        failure, metrics = client.get("/nowhere").json(), client.get("/metrics")
    assert set(document["components"]["schemas"]["Failure"]["required"]) == set(failure)
    kinds = document["paths"]["/metrics"]["get"]["responses"]["200"]["content"]
    assert list(kinds) == [metrics.headers["content-type"].partition(";")[0]]
