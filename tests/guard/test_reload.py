"""Changing the rules of an inspector that is running."""

import asyncio
import json
import os
import threading
from pathlib import Path

import pytest
from langchain_core.tools import tool

import moot
from moot.guard import editions

from support import write
from support.agents import Script, as_middleware, as_node, constitution, invoke, payment

PAY = {
    "name": "pay",
    "parameters": {
        "type": "object",
        "properties": {"to": {"type": "string"}, "amount": {"type": "number", "default": 5}},
        "required": ["to"],
    },
}


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(editions, "SETTLING_SECONDS", 0)


def cap(most, **more):
    return {"id": "cap", "limit": {"sum": "args.amount", "max": most}} | more


def example(kind, **args):
    return {kind: {"tool": "pay", "args": args}}


def audit():
    return [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("awaited", [False, True])
def test_an_open_conversation_takes_up_an_edit_and_keeps_its_count(awaited, caplog):
    inspector = moot.Inspector(constitution(cap(500)), reload=True, audit="audit.jsonl")
    talk = inspector.conversation("a")
    review = (lambda call: asyncio.run(talk.areview(call))) if awaited else talk.review
    assert review(payment(300)).allowed
    constitution(cap(350))
    assert [review(payment(n)).verdict for n in (100, 50)] == ["block", "allow"]
    first, second, third = (line["constitution"] for line in audit())
    assert first != second == third
    assert caplog.text.count("was taken up") == 1 and "Changed: cap." in caplog.text


def test_without_reload_an_edit_changes_nothing():
    talk = moot.Inspector(constitution(cap(500))).conversation()
    constitution(cap(1))
    assert talk.review(payment(300)).allowed


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: write("rules.yaml", "name: [bank"), "rules.yaml:"),
        (lambda: write("rules.yaml", ""), "rules.yaml"),
        (lambda: write("rules.yaml", "name: bank"), "no regulations"),
        (lambda: Path("rules.yaml").unlink(), "rules.yaml"),
        (lambda: constitution(cap(900, require="args.amount <")), "mistake"),
        (lambda: constitution(cap(900, tools=["pey"])), "Did you mean 'pay'"),
        (lambda: constitution(cap(900, examples=[example("stop", amount=600)])), "fails example 1"),
    ],
)
def test_a_bad_edit_is_refused_once_and_a_later_good_one_is_taken(edit, cause, caplog):
    talk = moot.Inspector(constitution(cap(500)), tools=[PAY], reload=True).conversation()
    edit()
    assert [talk.review(payment(600)).verdict for _ in "12"] == ["block", "block"]
    assert caplog.text.count("was not taken up") == 1 and cause in caplog.text
    examples = [example("allow", to="bob"), example("stop", amount=901)]
    constitution(cap(900, examples=examples))
    assert talk.review(payment(600)).allowed


def test_a_file_that_is_still_being_written_is_not_taken_up(monkeypatch):
    both = [{"id": "first", "require": "true"}, cap(500)]
    talk = moot.Inspector(constitution(*both), reload=True).conversation()
    constitution(both[0])
    monkeypatch.setattr(editions.time, "sleep", lambda _: constitution(*both))
    assert talk.review(payment(600)).verdict == "block"


def test_an_edit_to_a_file_that_is_extended_counts_even_if_it_was_missing():
    constitution(cap(500), name="base.yaml")
    write("top.yaml", "{name: top, extends: [base.yaml]}")
    talk = moot.Inspector("top.yaml", reload=True).conversation()
    constitution(cap(100), name="base.yaml")
    assert not talk.review(payment(200)).allowed
    write("top.yaml", "{name: top, extends: [later.yaml]}")
    assert not talk.review(payment(200)).allowed
    constitution(cap(1000), name="later.yaml")
    assert talk.review(payment(200)).allowed


def test_a_link_that_is_moved_is_an_edit_from_any_folder(monkeypatch):
    Path("live.yaml").symlink_to(constitution(cap(500), name="one.yaml"))
    talk, here = moot.Inspector("live.yaml", reload=True).conversation(), Path.cwd()
    Path("next").symlink_to(constitution(cap(100), name="two.yaml"))
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert talk.review(payment(101)).allowed
    os.replace(here / "next", here / "live.yaml")  # noqa: PTH105
    assert talk.review(payment(1)).verdict == "block"


def test_a_question_that_waited_through_an_edit_is_answered_under_the_new_rules():
    large = {"id": "large", "require": "args.amount <= 100", "enforce": "ask"}
    talk = moot.Inspector(constitution(large), reload=True).conversation()
    asked = talk.review(payment(300))
    constitution(large, cap(200))
    assert talk.answer(asked, True).verdict == "block"


def test_no_thread_slips_by_while_an_edit_is_tested():
    inspector = moot.Inspector(constitution(cap(500)), reload=True)
    constitution(cap(1))
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(inspector.conversation().review(payment(9))))
        for _ in range(8)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert [decision.verdict for decision in found] == ["block"] * 8


@pytest.mark.parametrize("form", [as_middleware, as_node])
def test_the_langchain_guard_reloads(form):
    paid = []

    @tool
    def pay(to: str, amount: int) -> str:
        """Pay someone."""
        paid.append(amount)
        constitution(cap(350))
        return "Paid."

    guard = moot.Guard(constitution(cap(500)), reload=True)
    invoke(form(Script(replies=[payment(300), payment(100), payment(50)]), [pay], guard), "Pay.")
    assert paid == [300, 50]


def with_a_candidate(enforced, tried, **keywords):
    files = constitution(*enforced), constitution(*tried, name="next.yaml")
    return moot.Inspector(files[0], candidate=files[1], audit="audit.jsonl", **keywords)


def disagreements():
    return [(n, e["candidate"]["verdict"]) for n, e in enumerate(audit()) if "candidate" in e]


def test_a_candidate_stops_nothing_allows_nothing_and_logs_only_disagreements():
    small = {"id": "small", "require": "args.amount <= 200"}
    inspector = with_a_candidate([cap(500)], [cap(600), small], store="guard.sqlite")
    talk = inspector.conversation("a")
    verdicts = [talk.review(payment(n)).verdict for n in (100, 300, 150, 900)]
    assert verdicts == ["allow", "allow", "block", "block"]
    assert disagreements() == [(1, "block"), (2, "allow")]
    (finding,) = audit()[1]["candidate"]["findings"]
    assert finding["regulation"] == "small" and "300" in finding["why"]
    again = moot.Inspector("rules.yaml", store="guard.sqlite").conversation("a")
    assert [again.review(payment(n)).verdict for n in (101, 100)] == ["block", "allow"]
    (replayed,) = moot.replay("next.yaml", "audit.jsonl")
    assert [step.verdict for step in replayed.steps] == ["allow", "block", "allow", "block"]


def test_a_candidates_broken_check_and_unjudged_prose_are_not_agreement():
    tried = [{"id": "broken", "require": "args.to == 'x' || args.absent > 1"}, {"id": "kind"}]
    talk = with_a_candidate([cap(500)], tried).conversation()
    assert talk.review(payment(1)).allowed and talk.review(payment(1, "x")).allowed
    assert disagreements() == [(0, "error"), (1, "allow")]
    assert audit()[1]["candidate"]["unchecked"] == ["kind"]


def test_a_candidate_reviews_results_and_its_findings_are_masked():
    own = {"id": "own", "review": "result", "require": "result.owner == 'ann'"}
    talk = with_a_candidate([cap(500)], [own], mask="owner").conversation()
    assert talk.record(talk.review(payment(1)), {"owner": "mallory"}).allowed
    assert disagreements() == [(1, "block")]
    assert "mallory" not in Path("audit.jsonl").read_text()


def test_a_candidate_reads_a_shared_total_that_adds_up_the_same_and_never_changes_one():
    def shared(most, what="args.amount"):
        return {"id": "cap", "limit": {"sum": what, "max": most, "shared": True}}

    earlier = moot.Inspector(constitution(shared(500)), store="guard.sqlite")
    assert earlier.conversation("a").review(payment(300)).allowed
    lower = with_a_candidate([shared(500)], [shared(350)], store="guard.sqlite")
    assert lower.conversation("b").review(payment(100)).allowed
    doubled = with_a_candidate(
        [shared(500)], [shared(150, "args.amount * 2")], store="guard.sqlite"
    )
    verdicts = [doubled.conversation(name).review(payment(50)).verdict for name in "cde"]
    assert verdicts == ["allow", "allow", "block"]
    assert disagreements() == [(0, "block"), (2, "block")]


def test_a_candidate_must_load_and_fit_the_tools():
    with pytest.raises(moot.InputError, match="pey"):
        with_a_candidate([cap(1)], [cap(1, tools=["pey"])], tools=[PAY])
    with pytest.raises(moot.InputError, match="`reload` must be True or False"):
        moot.Inspector("rules.yaml", reload="no")


@pytest.mark.parametrize(
    ("edit", "room"),
    [
        ({"max": 400}, 100),
        ({"within": "7d"}, 200),
        ({"sum": "args.amount * 2"}, 100),
        ({"per": "args.to.lowerAscii()"}, 200),
        ({"per": "tool"}, 500),
    ],
    ids=str,
)
def test_what_an_edit_does_to_a_shared_total(edit, room):
    limit = {"sum": "args.amount", "max": 500, "per": "args.to", "shared": True}
    inspector = moot.Inspector(constitution({"id": "cap", "limit": limit}), reload=True)
    assert inspector.conversation("a").review(payment(300))
    constitution({"id": "cap", "limit": limit | edit})
    talk = inspector.conversation("b")
    assert not talk.review(payment(room + 1)) and talk.review(payment(room))


def test_the_logger_is_told_of_a_disagreement_at_the_level_info(caplog):
    with caplog.at_level("INFO", "moot"):
        with_a_candidate([cap(500)], [cap(5)]).conversation().review(payment(9))
    (told,) = caplog.records
    assert told.levelname == "INFO" and "the candidate gives block (cap)" in told.message
