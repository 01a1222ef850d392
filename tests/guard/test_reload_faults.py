"""What goes wrong around an edit or in a candidate never lets a call through, or stops the host."""

import json
import os
import signal
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

import moot
from moot.guard import candidate, editions, inspector
from moot.rules.review import Violation

from support import write
from support.agents import Script, constitution, payment

CAP = {"id": "cap", "limit": {"sum": "args.amount", "max": 500}}
LARGE = {"id": "large", "require": "args.amount <= 100", "enforce": "ask"}


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(editions, "SETTLING_SECONDS", 0)


@pytest.fixture
def judged(monkeypatch):
    """Not a model: it objects under each regulation whose text says "never"."""
    asked = []

    async def judge(regulations, call, history):
        asked.extend(each.id for each in regulations)
        return [Violation(r.id, "pay", "No.") for r in regulations if "never" in r.text]

    monkeypatch.setattr(inspector, "_judge_of", lambda *_: lambda blocking: judge)
    return asked


def with_head(name, *regulations, **head):
    path = Path(constitution(*regulations, name=name))
    path.write_text(json.dumps(json.loads(path.read_text()) | head))
    return name


def logged():
    return [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]


def fail(*_, **__):
    raise RecursionError("it went wrong")


@pytest.mark.parametrize("extended", ["~nobody-at-all/base.yaml", "loop.yaml", "x" * 300], ids=len)
def test_an_edit_that_fails_in_any_way_is_refused(extended, caplog):
    talk = moot.Inspector(constitution(CAP), reload=True).conversation()
    Path("loop.yaml").symlink_to("loop.yaml")
    write("rules.yaml", json.dumps({"name": "bank", "extends": [extended]}))
    assert [talk.review(payment(n)).verdict for n in (600, 5)] == ["block", "allow"]
    assert caplog.text.count("was not taken up") == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forked_while_an_edit_is_tested_takes_it_up_too(monkeypatch):
    talk, children = moot.Inspector(constitution(CAP), reload=True).conversation(), []

    def fork(_):
        monkeypatch.setattr(editions.time, "sleep", lambda _: None)
        children.append(os.fork())
        if not children[0]:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(5)
            os._exit(talk.review(payment(200)).verdict != "ask")

    monkeypatch.setattr(editions.time, "sleep", fork)
    constitution(LARGE)
    assert talk.review(payment(200)).verdict == "ask"
    assert os.waitpid(children[0], 0)[1] == 0


@pytest.mark.parametrize(
    ("prose", "verdict", "allowed"),
    [
        ({"id": "new", "text": "It must never pay."}, "block", False),
        ({"id": "kind", "text": "It must never pay."}, "block", False),
        ({"id": "new", "text": "It must never pay.", "enforce": "ask"}, "ask", False),
        ({"id": "new"}, "ask", True),
    ],
)
def test_prose_that_came_while_a_question_waited_is_judged(judged, prose, verdict, allowed):
    talk = moot.Inspector(constitution(LARGE, {"id": "kind"}), reload=True).conversation()
    asked = talk.review(payment(300))
    constitution(LARGE, prose)
    answered = talk.answer(asked, True)
    assert (answered.verdict, answered.allowed) == (verdict, allowed)
    if answered.waits:
        assert talk.answer(answered, True).allowed
    assert judged == ["kind", prose["id"]]


def test_a_limit_that_becomes_shared_is_said_to_start_from_nothing(caplog):
    talk = moot.Inspector(constitution(CAP), reload=True).conversation()
    constitution(CAP | {"limit": CAP["limit"] | {"shared": True}})
    talk.review(payment(1))
    assert "start from nothing: cap." in caplog.text


def paying(guard, context, model=None):
    paid = []

    @tool
    def pay(to: str, amount: int) -> str:
        """Pay someone."""
        paid.append(amount)
        return "Paid."

    agent = create_agent(model or Script(replies=[payment(5)]), [pay], middleware=[guard])
    agent.invoke({"messages": "Pay."}, context=context)
    return paid


def test_an_edit_reads_a_key_of_the_context_that_it_has_just_declared():
    class Editing(Script):
        def _generate(self, *args, **keywords):
            frozen = {"id": "frozen", "require": "context.frozen != true"}
            with_head("rules.yaml", frozen, context={"who": "string", "frozen": "bool?"})
            return super()._generate(*args, **keywords)

    guard = moot.Guard(with_head("rules.yaml", CAP, context={"who": "string"}), reload=True)
    assert paying(guard, {"who": "ann", "frozen": True}, Editing(replies=[payment(5)])) == []


def test_a_key_of_the_context_that_only_the_candidate_declares_stops_nothing():
    tried = with_head("next.yaml", CAP, context={"budget": "number"})
    assert paying(moot.Guard(constitution(CAP), candidate=tried), {"budget": float("inf")}) == [5]


@pytest.mark.parametrize("part", ["review", "review_result", "shared_spending"])
def test_a_candidate_that_fails_in_any_way_changes_no_decision(part, monkeypatch, caplog):
    monkeypatch.setattr(candidate, part, fail)
    rules = constitution(CAP)
    talk = moot.Inspector(rules, candidate=rules, audit="audit.jsonl").conversation()
    assert talk.record(talk.review(payment(300)), "Paid.").allowed
    assert talk.review(payment(300)).verdict == "block"
    verdicts = {line["candidate"]["verdict"] for line in logged() if "candidate" in line}
    assert verdicts == (set() if part == "shared_spending" else {"error"})
    assert "RecursionError" in caplog.text


def test_a_candidate_adds_nothing_to_a_total_in_force():
    limit = {"sum": "context.fee", "max": 10, "shared": True}
    fees = {"id": "fees", "when": "args.to == 'bob'", "limit": limit}
    enforced = with_head("rules.yaml", fees, context={"fee": "int"})
    tried = with_head("next.yaml", fees, context={"fee": "number"})
    both = moot.Inspector(enforced, candidate=tried)
    assert both.conversation("a", {"fee": 9.5}).review(payment(1, "eve")).allowed
    assert both.conversation("b", {"fee": 5}).review(payment(1)).allowed


def test_an_edit_to_the_candidate_is_not_put_to_the_judge(judged):
    files = constitution(CAP), constitution(CAP, name="next.yaml")
    talk = moot.Inspector(files[0], candidate=files[1], reload=True).conversation()
    examples = [{"allow": {"tool": "pay", "args": {}}}]
    constitution({"id": "kind", "examples": examples}, name="next.yaml")
    assert talk.review(payment(1)).allowed and not judged


@pytest.mark.parametrize(
    ("enforced", "tried"),
    [({"require": "true"}, {}), ({"when": "applies"}, {"when": "applies"})],
)
def test_prose_takes_no_verdict_from_a_regulation_that_only_looks_the_same(enforced, tried):
    with_head("rules.yaml", {"id": "kind"} | enforced, define={"applies": "false"})
    with_head("next.yaml", {"id": "kind"} | tried, define={"applies": "true"})
    both = moot.Inspector("rules.yaml", candidate="next.yaml", audit="audit.jsonl")
    both.conversation().review(payment(1))
    assert logged()[0]["candidate"]["unchecked"] == ["kind"]


def test_a_candidate_knows_the_time_when_the_caller_keeps_the_history():
    daily = constitution(CAP | {"limit": CAP["limit"] | {"within": "day"}})
    moot.Guard(daily, candidate=daily, audit="audit.jsonl").review(payment(1), moot.History())
    assert "candidate" not in logged()[0]


def test_a_candidates_misspelt_tool_is_told_once_the_tools_are_known(caplog):
    tried = constitution(CAP | {"tools": ["pey"]}, name="next.yaml")
    assert paying(moot.Guard(constitution(CAP), candidate=tried), None) == [5]
    assert caplog.text.count("Did you mean 'pay'") == 1


def test_the_examples_of_new_prose_go_to_the_judge_and_a_failure_keeps_the_old_rules(
    judged, caplog
):
    talk = moot.Inspector(constitution(CAP), reload=True).conversation()
    for kind, verdict in (("allow", "allow"), ("stop", "block")):
        examples = [{kind: {"tool": "pay", "args": {}}}]
        constitution({"id": "new", "text": "It must never pay.", "examples": examples})
        assert talk.review(payment(1)).verdict == verdict
    assert caplog.text.count("was not taken up") == 1 and judged == ["new"] * 3


def test_prose_in_both_files_is_judged_once_for_both(judged):
    never = {"id": "both", "text": "It must never pay."}
    files = constitution(never), constitution(never, CAP, name="next.yaml")
    talk = moot.Inspector(files[0], candidate=files[1], audit="audit.jsonl").conversation()
    assert talk.review(payment(1)).verdict == "block"
    assert judged == ["both"] and "candidate" not in logged()[0]
