"""The routes of an agent, and requests that are repeated."""

import asyncio
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.agents import LIMIT, NAMED, constitution, payment
from support.servers import call
from support.serving import serving

pytest.importorskip("fastapi")

TALK = "/v1/conversations/t"
JSON = {"Content-Type": "application/json"}
OWN = {"id": "own", "review": "result", "require": "result.owner == 'ann'"}


def review(client, amount, talk=TALK, **more):
    return client.post(f"{talk}/review", json=payment(amount) | more)


@pytest.mark.parametrize("store", [None, "s.sqlite"])
def test_a_conversation_from_its_opening_to_its_reply(store):
    with serving(constitution(LIMIT, NAMED), store=store, audit="a.jsonl") as client:
        assert client.post(TALK).json() == {"ok": True}
        blocked = review(client, 300).json()
        client.post(f"{TALK}/user", json={"text": "Pay bob."})
        allowed = review(client, 300).json()
        shown = client.post(f"{TALK}/result", json={"id": allowed["id"], "result": "Paid."}).json()
        over = review(client, 201).json()
        reply = client.post(f"{TALK}/reply", json={"text": "Done."}).json()
        late = client.post(f"{TALK}/result", json={"id": blocked["id"], "result": "Paid."})
        unknown = client.post(f"{TALK}/result", json={"id": "never"})
    verdicts = [each["verdict"] for each in (blocked, allowed, shown, over, reply)]
    assert verdicts == ["block", "allow", "allow", "block", "allow"]
    assert "The limit rule." in over["text"] and over["findings"][0]["regulation"] == "limit"
    assert (shown["id"], shown["text"]) == (allowed["id"], "Paid.")
    assert (late.status_code, unknown.status_code) == (409, 404)
    events = [json.loads(line)["event"] for line in Path("a.jsonl").read_text().splitlines()]
    assert events == ["call", "user", "call", "result", "call", "call"]


def test_a_repeated_call_counts_once_at_the_same_time_and_after_a_restart():
    rules = constitution(LIMIT)
    with serving(rules, store="s") as one, serving(rules, store="s") as other:
        with ThreadPoolExecutor(8) as threads:
            found = list(threads.map(lambda c: review(c, 300, id="x").json(), [one, other] * 8))
        assert found[0]["allowed"] and found == found[:1] * 16
    with serving(rules, store="s") as client:
        assert review(client, 300, id="x").json() == found[0]
        assert review(client, 1, id="x").status_code == 409
        assert [review(client, n).json()["allowed"] for n in (201, 200)] == [False, True]
        client.post(f"{TALK}/result", json={"id": "x"})
        again = review(client, 300, id="x")
        assert (again.status_code, again.json()["allowed"]) == (409, False)


def test_a_repeated_result_gets_the_same_answer_and_stays_withheld():
    with serving(constitution(OWN), store="s") as client:
        for id, owner, allowed in [("1", "ann", True), ("2", "mallory", False)]:
            review(client, 1, id=id)
            body = {"id": id, "result": {"owner": owner}}
            first, second = (client.post(f"{TALK}/result", json=body) for _ in range(2))
            other = client.post(f"{TALK}/result", json={"id": id, "result": "Something else."})
            assert first.json() == second.json() and first.json()["allowed"] is allowed
            assert (owner in first.json()["text"]) is allowed
            assert other.status_code == 409 and owner not in other.text


def test_a_repeated_yes_confirms_once():
    offer, yes = {"id": "r", "text": "Shall I pay 5 to bob?"}, {"id": "u", "text": "Yes."}
    with serving(constitution({"id": "consent", "confirm": ["amount"]})) as client:
        for expected in (True, False):
            assert client.post(f"{TALK}/reply", json=offer).json()["allowed"]
            assert client.post(f"{TALK}/user", json=yes).status_code == 200
            assert review(client, 5).json()["allowed"] is expected
        assert client.post(f"{TALK}/user", json=yes | {"text": "No."}).status_code == 409


def test_a_context_is_set_once_and_before_the_first_call():
    def opened(client, context, talk=TALK):
        return client.post(talk, json={"context": context}).status_code

    rules = constitution(LIMIT)
    with serving(rules, store="s") as one, serving(rules, store="s") as other:
        assert [opened(one, {"a": 1, "b": 2}), opened(other, {"b": 2, "a": 1})] == [200, 200]
        assert [opened(other, c) for c in ({"a": True, "b": 2}, {}, None)] == [409, 409, 200]
        review(one, 1, f"{TALK}2")
        assert opened(one, {"a": 1}, f"{TALK}2") == 409
        with ThreadPoolExecutor(8) as threads:
            raced = threads.map(
                lambda n: opened([one, other][n % 2], {"n": n}, f"{TALK}3"), range(8)
            )
        assert sorted(raced) == [200] + [409] * 7


def test_numbers_stay_exact():
    over = "500.0000000000000000000001"
    body = f'{{"name": "pay", "args": {{"amount": {over}}}}}'
    with serving(
        constitution({"id": "cap", "limit": {"sum": "args.amount", "max": 500}})
    ) as client:
        answer = client.post(f"{TALK}/review", content=body, headers=JSON).json(parse_float=Decimal)
    assert (answer["verdict"], answer["args"]["amount"]) == ("block", Decimal(over))


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ('{"name": "pay", "arguments": {}}', 400, "unknown key 'arguments'"),
        ('{"name": "pay", "args": {"amount": 900, "amount": 1}}', 400, "'amount' twice"),
        ('{"name": "pay", "args": "{\\"a\\": 9, \\"a\\": 1}"}', 400, "'a' twice"),
        ('{"name": "pay", "args": {"amount": NaN}}', 400, "not a finite number"),
        ('{"name": "pay", "args": [1]}', 400, "'args' cannot be used"),
        ('{"name": "pay", "args": "{oops"}', 200, "not a valid JSON object"),
        ('{"name": "pay", "id": 7}', 400, "'id' cannot be used"),
        pytest.param("[" * 100_000, 400, "nests deeper", id="deep"),
        pytest.param(" " * 1_000_001, 413, "1,000,000 bytes", id="long"),
        pytest.param([b" " * 600_000] * 2, 413, "1,000,000 bytes", id="chunked"),
        (b"\xff", 400, "not UTF-8"),
        ("[]", 400, "a JSON object"),
        ("{", 400, "not JSON"),
        ("", 400, "needs the key 'name'"),
    ],
)
def test_a_body_that_is_not_understood_is_refused(body, status, told):
    with serving(constitution(LIMIT)) as client:
        content = iter(body) if isinstance(body, list) else body
        answer = client.post(f"{TALK}/review", content=content, headers=JSON)
        assert (answer.status_code, answer.json()["allowed"]) == (status, False)
        assert told in answer.json()["text"]
        assert review(client, 500).json()["allowed"]


def test_any_id_names_a_conversation_and_a_call_of_its_own():
    letters = st.sampled_from([*"a/%?#. é😀+{", "%2F", "/answer", "/review"])
    with serving(constitution(LIMIT)) as client:
        seen = set()

        @settings(
            max_examples=30, deadline=None, derandomize=True, suppress_health_check=HealthCheck
        )
        @given(
            st.lists(letters, min_size=1, max_size=4).map("".join).filter(lambda s: s.strip("."))
        )
        def check(id):
            talk = f"/v1/conversations/{quote(id, safe='')}"
            assert review(client, 500, talk).json()["allowed"] is (id not in seen)
            seen.add(id)
            decision = review(client, 0, talk, id=id).json()
            assert client.get(f"{talk}/decisions/{quote(id, safe='')}").json() == decision

        check()
        for id in ("%ff", "%00", "a" * 501):
            assert client.post(f"/v1/conversations/{id}").status_code == 400


def test_nothing_is_allowed_or_said_to_be_stored_while_the_store_fails():
    with serving(constitution(LIMIT), store="s") as client, sqlite3.connect("s") as database:
        review(client, 100, id="x")
        database.execute("ALTER TABLE moot_events RENAME TO away")
        requests = {"/review": payment(1), "/user": {"text": "Hi."}, "/result": {"id": "x"}, "": {}}
        for route, body in requests.items():
            answer = client.post(TALK + route, json=body)
            assert (answer.status_code, answer.json()["allowed"]) == (503, False)
            assert "cannot be reached" in answer.json()["text"]
        database.execute("ALTER TABLE away RENAME TO moot_events")
        assert all(client.post(TALK + r, json=body).is_success for r, body in requests.items())


def test_a_review_waits_for_a_locked_file_while_the_server_goes_on():
    with serving(constitution(LIMIT), store="s") as client, ThreadPoolExecutor(1) as threads:
        (database := sqlite3.connect("s")).execute("BEGIN IMMEDIATE")
        waiting = threads.submit(review, client, 1)
        assert all(client.get("/healthz").is_success for _ in range(20)) and not waiting.done()
        database.rollback()
        assert waiting.result().json()["allowed"]


def test_a_call_that_is_repeated_while_the_judge_thinks_counts_once(server):
    repeats = []

    def judge(request):
        if not repeats:
            repeats.append(None)
            repeats[0] = review(client, 300, id="x").json()
        return call("report_violations", violations=[])

    server.play(judge, model="j")
    with serving(constitution(LIMIT, {"id": "prose"}), store="s", judge="openai:j") as client:
        first = review(client, 300, id="x").json()
        assert first["allowed"] and not first["unchecked"] and repeats == [first]
        assert review(client, 200).json()["allowed"]


def test_a_decision_has_its_warning_and_what_went_unchecked():
    with serving(constitution(LIMIT | {"enforce": "warn"}, {"id": "prose"})) as client:
        told = review(client, 900).json()
    assert (told["allowed"], told["warning"], told["unchecked"]) == (
        True,
        "The limit rule.",
        ["prose"],
    )


def test_a_fault_in_the_server_allows_nothing_and_goes_only_to_its_log(monkeypatch, caplog):
    monkeypatch.setattr("moot.guard.desk.review", lambda *_: {}["a private key"])
    with serving(constitution(LIMIT)) as client:
        answer = review(client, 1)
    assert (answer.status_code, answer.json()["allowed"]) == (500, False)
    assert "a private key" in caplog.text and "private" not in answer.text


def test_a_body_that_does_not_arrive_in_time_is_refused(monkeypatch):
    async def never(_):
        yield await asyncio.Future()

    monkeypatch.setattr("moot.server.bodies._SECONDS_TO_SEND", 0)
    monkeypatch.setattr("starlette.requests.Request.stream", never)
    with serving(constitution(LIMIT)) as client:
        answer = review(client, 1)
    assert (answer.status_code, answer.json()["allowed"]) == (408, False)
