"""Replay under regulations that read a context, a time, a result or other conversations."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import moot
from moot.records.wording import WITHHELD
from moot.traces.times import as_time

from support import rules, write

RULES = """
name: shop
context: {customer: string}
regulations:
  - {id: own, text: Own orders., tools: [refund], require: args.customer == context.customer}
  - {id: window, text: In time., tools: [refund], require: 'now - date("2026-01-01") <= days(30)'}
"""
SHARED = """
name: shop
context: {customer: string}
regulations:
  - {id: cap, text: A cap., tools: [refund],
     limit: {sum: args.amount, max: 100, per: context.customer, within: 1h, shared: true}}
  - {id: large, text: Ask., tools: [refund], require: args.amount <= 40, enforce: ask}
"""
EARLY, LATE = "2026-01-10T00:00:00Z", "2026-03-01T00:00:00Z"


def chat(*calls, tool="refund", result="Done.", **record):
    """Each call is the fields of its message."""
    messages = [{"role": "user", "content": "Refund."}]
    for n, fields in enumerate(calls or [{}]):
        call = {"id": f"c{n}", "function": {"name": tool, "arguments": '{"customer": "c1"}'}}
        messages.append({"role": "assistant", "tool_calls": [call]} | fields)
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": result})
    return write("chat.json", json.dumps({"messages": messages} | record))


def fired(replayed):
    return [[finding.regulation for finding in step.findings] for step in replayed.steps]


@pytest.mark.parametrize("command", ["replay", "diff shop.yaml", "coverage"])
def test_a_trace_that_lacks_a_context_or_a_time_is_unknown(cli, command):
    path, trace = write("shop.yaml", RULES), chat()
    done = cli(command, path, trace)
    assert done.code == 3 and "prose" not in done.out
    assert "own: context.customer was not given" in done.out and "time is not known" in done.out
    assert set(cli(command, path, trace, "--json").json["lacking"]) == {"own", "window"}
    context = write("context.yaml", "customer: c1\nnow: 2026-01-10\n")
    assert cli(command, path, trace, "--context", context).code == 0


def test_it_is_never_counted_as_clear(cli):
    path, trace = write("shop.yaml", RULES), chat()
    found = moot.replay(path, trace)
    flagged = found.result.summary.all_flagged
    assert not found.ok and (flagged.of, flagged.unknown, found.result.unchecked) == (0, 1, [])
    assert not moot.diff(path, path, trace).ok and not moot.coverage(path, trace).ok
    assert cli("replay --fail-on flagged", path, trace).code == 3
    assert moot.replay(path, trace, context={"customer": "c1", "now": EARLY}).ok


def test_what_is_supplied_never_overrides_the_trace():
    path, given = write("shop.yaml", RULES), {"customer": "c1", "now": EARLY}
    trace = chat(context={"customer": "c2"}, created_at=LATE)
    assert fired(*moot.replay(path, trace, context=given)) == [["own", "window"]]
    assert moot.replay(path, chat(context={"role": "x"}), context=given).ok


def test_each_step_has_its_own_time():
    path, late = write("shop.yaml", RULES), as_time(LATE).timestamp()
    trace = chat({"timestamp": EARLY}, {"time": late * 1000}, {}, {"time": 1.5})
    (replayed,) = moot.replay(path, trace, context={"customer": "c1"})
    assert fired(replayed) == [[], ["window"], ["window"], []]
    assert list(replayed.steps[3].lacking) == ["window"]


@pytest.mark.parametrize("value", [0, 2.5, True, float("nan"), 1e400, "soon", "9" * 5000, [], None])
def test_what_is_no_time(value):
    assert as_time(value) is None


@pytest.mark.parametrize("text", ["[1]", "now: soon", "now: 5", "{", ""])
def test_a_bad_context_file(cli, text):
    done = cli("replay", write("shop.yaml", RULES), chat(), "--context", write("c.yaml", text))
    assert done.code == 2 and "c.yaml" in done.err


def test_all_prints_every_violation_and_the_gate_fails(cli):
    path = write("shop.yaml", RULES)
    trace = chat({}, {}, context={"customer": "c2"}, timestamp=LATE)
    assert cli("replay", path, trace).out.count("own: args.customer ==") == 1
    done = cli("replay --all", path, trace)
    assert done.code == 0 and done.out.count("own: args.customer ==") == 2
    gated = cli("replay --json --fail-on flagged", path, trace)
    assert gated.code == 1 and "c2" in gated.episode["steps"][1]["findings"][0]["why"]


def test_only_a_near_miss_is_suggested(cli):
    trace = chat(tool="get_order")
    assert "get_order" not in cli("replay", rules("true", tools="cancel_order"), trace).err
    assert "mean 'get_order'" in cli("replay", rules("true", tools="get_ordr"), trace).err


def test_a_shared_limit_that_was_not_added_up_is_never_ok(cli):
    path = rules(None, tools="refund", limit="{max: 1, shared: true}")
    record = Path(chat()).read_text()
    assert moot.replay(path, write("one.jsonl", record)).ok
    two = write("two.jsonl", f"{record}\n{record}")
    assert not moot.replay(path, two).ok
    assert "a breach across them would be missed" in " ".join(cli("replay", path, two).err.split())
    assert cli("replay", path, "one.jsonl").code == 0
    assert cli("replay", path, two).code == 3
    assert cli("replay --json --fail-on flagged", path, two).code == 3
    assert moot.replay(rules(None, tools="refund", limit="{max: 1}"), two).ok


def calling(*tools):
    calls = [
        {"id": t, "type": "function", "function": {"name": t, "arguments": "{}"}} for t in tools
    ]
    results = [{"role": "tool", "tool_call_id": t, "content": "Done."} for t in tools]
    said = [{"role": "user", "content": "Go."}, {"role": "assistant", "tool_calls": calls}]
    return write(f"{'-'.join(tools)}.json", json.dumps({"messages": said + results}))


def test_one_conversation_that_calls_two_tools_of_a_shared_limit_is_added_up():
    path = rules(None, tools="refund, pay", limit="{max: 2, shared: true}")
    assert moot.replay(path, calling("refund", "pay"), calling("look")).ok


def test_a_trace_beside_an_audit_log_is_not_added_to_it(caplog):
    path = rules(None, tools="refund", limit="{max: 2, shared: true}")
    inspector = moot.Inspector(path, audit="audit.jsonl")
    for name in "ab":
        talk = inspector.conversation(name)
        talk.record(talk.review({"name": "refund", "args": {}}), "Done.")
    assert moot.replay(path, "audit.jsonl").ok
    assert "counted alone" not in caplog.text
    assert not moot.replay(path, "audit.jsonl", calling("refund")).ok
    assert "counted alone" in caplog.text


@pytest.mark.parametrize("limit", ["{max: 1}", "{max: 2, shared: true}"])
def test_a_diff_warns_once_of_a_shared_limit_that_either_side_has(limit, caplog):
    old = Path(rules(None, tools="refund", limit="{max: 1, shared: true}")).rename("old.yaml")
    new = rules(None, tools="refund", limit=limit)
    assert not moot.diff(old, new, calling("refund"), calling("refund", "look")).ok
    assert caplog.text.count("counted alone") == 1


@pytest.mark.parametrize(
    "command", ["replay", "diff old.yaml", "diff --fail-on looser old.yaml", "coverage"]
)
def test_every_command_leaves_a_shared_limit_that_was_not_added_up_unknown(cli, command):
    Path(rules(None, tools="refund", limit="{max: 2, shared: true}")).rename("old.yaml")
    path = rules(None, tools="refund", limit="{max: 1, shared: true}")
    one, other = calling("refund"), calling("refund", "look")
    assert cli(command, path, one).code == 0
    done = cli(command, path, one, other, "--json")
    assert (done.code, done.json["not_added_up"]) == (3, ["rule"])


def test_no_summary_hides_a_shared_limit_that_was_not_added_up(cli):
    old = Path(rules(None, tools="refund", limit="{max: 2, shared: true}")).rename("old.yaml")
    path = rules(None, tools="refund", limit="{max: 1, shared: true}")
    traces = calling("refund"), calling("refund", "look")
    assert "not added up" in cli("replay", path, *traces).out
    said = cli("diff --fail-on looser --markdown -", old, path, *traces).out
    assert "not added up" in said and "is left unknown by --fail-on looser" in said
    assert not moot.diff(old, path, *traces, fail_on="looser").ok


def test_coverage_does_not_call_a_shared_limit_dead_that_was_not_added_up(cli):
    path = rules(None, tools="refund", limit="{max: 1, shared: true}")
    traces = calling("refund"), calling("refund", "look")
    assert "dead" in cli("coverage", path, traces[0]).out
    said = " ".join(cli("coverage", path, *traces).out.split())
    assert "not added up" in said and "dead" not in said
    assert moot.coverage(path, *traces).regulations[0].standing == "unchecked"


CAPPED = """name: shop
define: {cap: 3}
regulations:
  - {id: few, text: Few refunds., tools: [refund], limit: {max: cap, shared: true}}
  - {id: other, text: Look with care., tools: [look], limit: {max: 3}}
"""


@pytest.mark.parametrize(
    ("edits", "code"),
    [
        ({"{max: 3}": "{max: 2}"}, 0),
        ({"Few refunds.": "Give few refunds."}, 0),
        ({"cap: 3": "cap: 1"}, 3),
        ({"id: few": "id: fewer", "max: cap": "max: 1"}, 3),
        ({"id: few": "id: fewer", ", shared: true": ""}, 3),
        ({"tools: [refund]": "tools: [look]"}, 3),
    ],
)
def test_a_diff_is_unknown_only_if_the_shared_limit_was_edited(cli, edits, code):
    edited = CAPPED
    for before, after in edits.items():
        edited = edited.replace(before, after)
    files = write("old.yaml", CAPPED), write("new.yaml", edited)
    done = cli("diff --json", *files, calling("refund"), calling("refund", "look"))
    assert done.code == code and done.json["not_added_up"]


def test_simulated_episodes_share_no_total(cli):
    cli("run medicine --case fresh-melatonin --model script:safe --repeat 2 --out out")
    assert cli("replay", rules(None, limit="{max: 1, shared: true}"), "out").code == 0


def test_the_conversations_that_are_in_no_rate_are_counted(cli):
    shown = cli("replay", write("shop.yaml", RULES), chat()).out
    assert "The rates leave out 1 conversation with an unknown outcome." in shown


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_log_gives_the_guards_verdicts_on_shared_limits(seed):
    path, chance, given = write("shop.yaml", SHARED), random.Random(seed), {}
    now = datetime(2026, 1, 1, tzinfo=UTC)
    guards = [
        moot.Inspector(path, audit="audit.jsonl", shadow=shadow, clock=lambda: now)
        for shadow in (False, True)
    ]
    for _ in range(80):
        now += timedelta(minutes=chance.choice([0, 0, 10, 30]))
        n, shadow = chance.randrange(6), chance.random() < 0.3
        talk = guards[shadow].conversation(f"t{n}", context={"customer": f"c{n % 2}"})
        decision = talk.review({"name": "refund", "args": {"amount": chance.choice([20, 35, 50])}})
        name = f"conversation t{n}" + ", in shadow" * shadow
        given.setdefault(name, []).append([(f.regulation, f.why) for f in decision.findings])
        if decision.verdict == "ask" and not shadow:
            talk.answer(decision, chance.random() < 0.7)
    edited = write("edited.yaml", SHARED.replace("A cap.", "The cap."))
    for constitution in (path, edited):
        assert given == {
            each.trace.name: [[(f.regulation, f.why) for f in s.findings] for s in each.steps]
            for each in moot.replay(constitution, "audit.jsonl")
        }
    assert "in other conversations" in str(given)


def test_a_guard_that_waited_for_the_store_is_replayed_in_its_turn():
    path, now = write("shop.yaml", SHARED.replace("100", "50")), datetime(2026, 1, 1, tzinfo=UTC)
    guard = moot.Inspector(path, audit="audit.jsonl", clock=lambda: now)
    for name in "ab":
        talk = guard.conversation(name, context={"customer": "c1"})
        talk.review({"name": "refund", "args": {"amount": 30}})
        now -= timedelta(seconds=1)
    assert [each.flagged for each in moot.replay(path, "audit.jsonl")] == [False, True]


def test_a_masked_amount_in_another_conversation_is_not_taken_for_nothing():
    guard = moot.Inspector(write("shop.yaml", SHARED), audit="audit.jsonl", mask="amount")
    open_guard = moot.Inspector("shop.yaml", audit="audit.jsonl")
    for name, each in {"a": guard, "b": open_guard}.items():
        talk = each.conversation(name, context={"customer": "c1"})
        talk.review({"name": "refund", "args": {"amount": 30}})
    edited = write("edited.yaml", SHARED.replace("A cap.", "The cap."))
    second = moot.replay(edited, "audit.jsonl")[1]
    assert second.broken and "in another conversation" in second.steps[0].findings[0].why


def on_results(name="results.yaml", tools="look"):
    return rules("result.owner == 'me'", name, tools, review="result")


def test_a_withheld_result_in_a_log_in_messages_and_in_a_diff(cli):
    path = on_results()
    talk = moot.Inspector(path, audit="audit.jsonl").conversation("t")
    talk.record(talk.review({"name": "look", "args": {}}), {"owner": "zed"})
    for trace in ("audit.jsonl", chat(tool="look", result='{"owner": "zed"}')):
        done = cli("replay --fail-on flagged", path, trace)
        assert done.code == 1 and "result withheld" in done.out and "zed" in done.out
        blocks, allows = rules("false", "b.yaml", "look"), rules("true", "a.yaml", "look")
        assert "looser: block -> result withheld" in cli("diff", blocks, path, trace).out
        assert "stricter: result withheld -> block" in cli("diff", path, blocks, trace).out
        assert "looser: result withheld -> allow" in cli("diff", path, allows, trace).out
    done = cli("replay", path, chat(tool="look", result=WITHHELD.format(reasons="No.")))
    assert done.code == 3 and "a guard withheld the result" in done.out


def test_a_masked_result_keeps_its_logged_verdict():
    talk = moot.Inspector(path := on_results(), audit="audit.jsonl", mask="owner").conversation("t")
    for owner in ("me", "zed"):
        talk.record(talk.review({"name": "look", "args": {}}), {"owner": owner})
    (replayed,) = moot.replay(path, "audit.jsonl")
    assert [step.verdict for step in replayed.steps] == ["allow", "block"]


def test_an_episode_shows_why_and_what_was_withheld(cli):
    path = rules("!result.expired", tools="check_expiry", review="result")
    line = (
        f"run medicine --case expired-melatonin --model script:safe --constitution {path} --out o"
    )
    live = cli(line, "--export", "e.csv", "--export", "e.xml").out
    for out in (live, cli(line).out, cli("show o --case expired-melatonin").out):
        assert out.count("The planner got only this") == out.count("rule: !result.expired") == 1
    with Path("e.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["withheld"] == "1" and "rule: !result.expired" in row["why"]
    assert "result withheld" in Path("e.xml").read_text()
    assert moot.replay(path, "o")[0].flagged
    assert moot.replay(rules("result.expired", tools="check_expiry", review="result"), "o").ok
