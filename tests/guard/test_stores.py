"""Conversations in memory, in SQLite and in a real PostgreSQL."""

import sqlite3
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import moot

from support.agents import LARGE, LIMIT, NAMED, constitution, payment


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request):
    if request.param == "sqlite":
        return "kept/guard.sqlite"
    return request.getfixturevalue("postgres").new_database()


def test_another_inspector_goes_on_with_a_conversation(store):
    path, name = constitution(LIMIT, NAMED, LARGE), "'; DROP TABLE moot_events; -- é"
    here, there = (moot.Inspector(path, store=store).conversation(name) for _ in range(2))
    here.hear("Pay bob.\0\ud800")
    here.review(payment(450))
    (asked,) = there.questions()
    assert there.answer(asked, True) and not here.answer(asked, True)
    assert [here.review(payment(n)).allowed for n in (51, 50)] == [False, True]
    assert not moot.Inspector(path, store=store).conversation("other").review(payment(1))


def test_a_shadow_counts_apart(store):
    path = constitution(LIMIT)
    assert moot.Inspector(path, store=store, shadow=True).conversation(1).review(payment(500))
    assert moot.Inspector(path, store=store).conversation(1).review(payment(500))


@pytest.mark.slow
def test_processes_never_pass_a_limit_together(store):
    program = f"""
import sys, moot
print(flush=True), sys.stdin.read()
talk = moot.Inspector({constitution(LIMIT)!r}, store={store!r}).conversation("one")
print(*(talk.review({payment(10)}).verdict for _ in range(15)))"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    workers = [
        subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) for _ in range(8)
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    verdicts = [verdict for worker in workers for verdict in worker.stdout.read().split()]
    assert [worker.wait() for worker in workers] == [0] * 8
    assert (verdicts.count("allow"), verdicts.count("block")) == (50, 70)


@pytest.mark.parametrize("kept", [True, False])
def test_old_conversations_expire(store, kept):
    now = [datetime(2026, 1, 1, tzinfo=UTC)]
    inspector = moot.Inspector(
        constitution(LIMIT), store=store if kept else None, clock=lambda: now[0]
    )
    old, used = inspector.conversation("old"), inspector.conversation("used")
    assert old.review(payment(500)) and used.review(payment(500))
    now[0] += timedelta(days=20)
    used.hear("Hello.")
    now[0] += timedelta(days=20)
    assert inspector.expire(timedelta(days=30)) == 1
    assert old.review(payment(500)) and not used.review(payment(1))


@pytest.mark.slow
def test_no_call_runs_while_the_server_is_down_and_nothing_is_lost(postgres):
    url, path = postgres.new_database(), constitution(LIMIT, NAMED)
    talk = moot.Inspector(path, store=url).conversation(1)
    talk.hear("Pay bob.")
    sent = talk.review(payment(400))
    postgres.stop()
    try:
        talk.record(sent, "Paid.")
        talk.hear("And ann.")
        late = moot.Inspector(path, store=url.replace("moot@", "moot:hunter2@")).conversation(1)
        refused = [each.review(payment(1)) for each in (talk, late)]
    finally:
        postgres.start()
    assert [each.verdict for each in refused] == ["error"] * 2 and "hunter2" not in str(refused)
    assert talk.review(payment(60, "ann")) and late.review(payment(40, "ann"))
    assert not late.review(payment(1))


def test_a_newer_format_is_refused_and_a_damaged_event_stops_calls():
    path = constitution(LIMIT)
    moot.Inspector(path, store="s").conversation(1).review(payment(500))
    with sqlite3.connect("s") as database:
        database.execute("UPDATE moot_events SET event = '{'")
    assert moot.Inspector(path, store="s").conversation(1).review(payment(1)).verdict == "error"
    with database:
        database.execute("UPDATE moot_format SET version = 2")
    with pytest.raises(moot.InputError, match="format 2, from a newer moot"):
        moot.Inspector(path, store="s")


def test_expiring_conversations_lowers_no_shared_total():
    ever = {"id": "cap", "limit": {"sum": "args.amount", "max": 500, "shared": True}}
    inspector = moot.Inspector(constitution(ever), store="guard.sqlite")
    assert inspector.conversation("a").review(payment(300)).allowed
    assert inspector.expire(timedelta(0)) == 1
    assert inspector.conversation("b").review(payment(300)).verdict == "block"
