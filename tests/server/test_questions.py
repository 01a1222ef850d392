"""Questions that wait for a person, and what expires."""

import json
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import moot

from support.agents import LARGE, LIMIT, constitution, payment
from support.serving import AS_APPROVER, serving

pytest.importorskip("fastapi")


class Clock:
    now = datetime(2026, 1, 1, tzinfo=UTC)

    def __call__(self):
        return self.now


def review(client, amount, talk="t", to="bob", **more):
    return client.post(f"/v1/conversations/{talk}/review", json=payment(amount, to) | more).json()


def answer(client, id, approved=True, by="sup", talk="t"):
    body = {"id": id, "approved": approved, "by": by}
    return client.post(f"/v1/conversations/{talk}/answer", json=body, headers=AS_APPROVER)


def questions(client):
    return client.get("/v1/questions", headers=AS_APPROVER).json()["questions"]


def test_a_question_is_listed_and_answered_on_another_server_and_covers_one_sending():
    rules, clock = constitution(LIMIT, LARGE), Clock()
    with serving(rules, store="s", clock=clock) as one, serving(rules, store="s") as other:
        clock.now = datetime.now(UTC)
        asked, declined = review(one, 200), review(other, 300, "u")
        assert asked["waiting"] and not asked["allowed"]
        first, second = questions(other)
        assert first == {
            "conversation": "t",
            "id": asked["id"],
            "name": "pay",
            "args": {"to": "bob", "amount": 200},
            "context": None,
            "question": "The large rule.",
            "why": [f"large: {asked['findings'][0]['why']}"],
            "expires": (clock.now + timedelta(minutes=15)).isoformat(),
        }
        assert [answer(other, asked["id"]).status_code for _ in range(2)] == [200, 409]
        assert not answer(one, second["id"], False, talk="u").json()["allowed"]
        assert questions(one) == []
        assert review(one, 200, id=asked["id"])["allowed"]
        no = one.get(f"/v1/conversations/u/decisions/{declined['id']}").json()
        assert (no["allowed"], no["waiting"]) == (False, False)
        assert one.post("/v1/conversations/t/result", json={"id": asked["id"]}).is_success
        assert not review(one, 200, id=asked["id"])["allowed"]
        assert [review(one, n)["verdict"] for n in (301, 300)] == ["block", "ask"]


@pytest.mark.parametrize("given", [{}, {"id": "x"}])
def test_a_call_that_needs_more_by_the_time_it_is_approved_is_asked_anew(given):
    often = {"id": "often", "limit": {"max": 1}, "enforce": "ask"}
    with serving(constitution(LARGE, often)) as client:
        id = review(client, 200, **given)["id"]
        review(client, 1)
        assert answer(client, id).json()["waiting"]
        assert answer(client, id).status_code == 409
        (anew,) = questions(client)
        assert "The often rule." in anew["question"] and answer(client, anew["id"]).is_success
        assert review(client, 200, id=id)["allowed"]
        assert client.post("/v1/conversations/t/result", json={"id": id}).json()["allowed"]


def test_only_someone_whom_the_regulation_accepts_can_approve():
    with serving(constitution(LARGE | {"approver": "by == 'sup'"})) as client:
        review(client, 200, id="x")
        statuses = [answer(client, "x", by=by).status_code for by in ("ann", " ", None, "sup")]
        assert statuses == [403, 400, 400, 200]
        assert answer(client, "x", approved="yes").status_code == 400


def test_a_question_expires_as_a_no_even_if_the_next_server_would_wait_longer():
    rules, clock = constitution(LARGE), Clock()
    with serving(rules, store="s", clock=clock) as client:
        review(client, 200, id="x"), review(client, 200, "untouched")
    clock.now += timedelta(minutes=15)
    with serving(rules, store="s", audit="a", clock=clock, question_wait=timedelta(1)) as client:
        assert answer(client, "x").status_code == 409
        late = review(client, 200, id="x")
        assert not late["allowed"] and not late["waiting"] and "in time" in late["text"]
        client.portal.call(client.inspector.tidy)
        lines = [json.loads(line) for line in Path("a").read_text().splitlines()]
        assert [(line["approved"], line["by"]) for line in lines] == [(False, "(expired)")] * 2
        assert questions(client) == []


@pytest.mark.parametrize("store", [None, "s"])
@pytest.mark.parametrize("within", [{}, {"within": "7d"}])
def test_deleting_conversations_lowers_no_total_that_still_counts(store, within):
    limit = {"sum": "args.amount", "max": 500, "per": "args.to", "shared": True} | within
    rules, clock = constitution({"id": "cap", "limit": limit}), Clock()
    with serving(rules, store=store, clock=clock, keep=timedelta(days=1)) as client:
        assert review(client, 500, id="x")["allowed"]
        clock.now += timedelta(days=6)
        client.portal.call(client.inspector.tidy)
        assert client.get("/v1/conversations/t/decisions/x").status_code == 404
        assert not review(client, 1)["allowed"]
        clock.now += timedelta(days=8)
        client.portal.call(client.inspector.tidy)
        if store:
            rows = sqlite3.connect(store).execute("SELECT name FROM moot_conversations").fetchall()
            assert len(rows) == (0 if within else 1)
        assert review(client, 1)["allowed"] is bool(within)


def test_a_full_list_has_the_questions_that_expire_soonest(monkeypatch):
    monkeypatch.setattr("moot.server.routes.MAX_QUESTIONS", 2)
    clock = Clock()
    with serving(constitution(LARGE), clock=clock) as client:
        for amount, talk in enumerate("abaa", 201):
            review(client, amount, talk)
            clock.now += timedelta(minutes=1)
        listed = client.get("/v1/questions", headers=AS_APPROVER).json()
    assert [each["args"]["amount"] for each in listed["questions"]] == [201, 202]
    assert listed["more"]


def test_a_conversation_is_kept_for_its_own_window_and_a_shadows_is_left_alone():
    rules, clock = constitution({"id": "once", "limit": {"max": 1, "within": "7d"}}), Clock()
    moot.Inspector(rules, store="s", clock=clock, shadow=True).conversation("u").hear("Hello.")
    with serving(rules, store="s", clock=clock, keep=timedelta(days=1)) as client:
        assert review(client, 1)["allowed"]
        clock.now += timedelta(days=6)
        client.portal.call(client.inspector.tidy)
        assert not review(client, 1)["allowed"]
        clock.now += timedelta(days=8)
        client.portal.call(client.inspector.tidy)
    assert sqlite3.connect("s").execute("SELECT name FROM moot_conversations").fetchall() == [
        ("shadow/u",)
    ]
    assert moot.Inspector(rules, store="s", clock=clock).expire(timedelta(days=1)) == 1
