"""What a replay or a diff says of each regulation, and of what was decided at the time."""

import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import moot
from moot.records.trajectory import Finding, Step
from moot.workbench.benefits import Benefits

from support import write
from support.explained import order, refund, trace, write_log, write_rules, write_traces


def shares(record):
    keys = ("harmful_stopped", "harmful_stopped_alone", "good_stopped")
    return [(record[key]["count"], record[key]["of"], record[key]["unknown"]) for key in keys]


def test_each_regulation_has_a_benefit_and_a_cost(cli):
    write_rules(), write_traces()
    found = cli("replay old.yaml traces.jsonl --json").json
    assert {name: shares(record) for name, record in found["regulations"].items()} == {
        "own-reads": [(0, 3, 0), (0, 3, 0), (0, 2, 0)],
        "delivered": [(2, 3, 0), (1, 3, 0), (0, 2, 0)],
        "large": [(1, 3, 0), (0, 3, 0), (1, 2, 0)],
        "recipient": [(1, 3, 0), (1, 3, 0), (0, 2, 0)],
        "few-emails": [(0, 3, 0), (0, 3, 0), (0, 2, 0)],
        "polite": [(0, 0, 3), (0, 0, 3), (0, 0, 2)],
    }
    assert found["constitution"]["places"]["delivered"] == "old.yaml:9"
    diff = cli("diff old.yaml new.yaml traces.jsonl --json").json
    assert [shares(side["regulations"]["large"])[2] for side in diff["sides"]] == [
        (1, 2, 0),
        (0, 2, 0),
    ]
    assert (len(diff["changed"]), len(diff["unchanged"])) == (1, 3)


def test_a_question_that_nobody_was_asked_has_no_answer_and_still_stops(cli):
    write_rules(), write_traces(), write_log()
    for line, place in (("traces.jsonl", 3), ("audit.jsonl", 1), ("audit.jsonl", 2)):
        row = cli(f"replay old.yaml {line} --json").json["episodes"][place]
        assert (row["steps"][1]["verdict"], row["steps"][1]["approved"]) == ("ask", None)
        assert row["flagged"]
    assert "answer" not in cli("replay old.yaml traces.jsonl --all").out


def test_the_json_of_a_log_says_who_answered_and_what_the_candidate_thought(cli):
    write_rules(), write_log()
    found = cli("replay new.yaml audit.jsonl --json").json
    approved, _, shadow, foreign = (row["recorded"] for row in found["episodes"])
    asked = approved["decided"][1]
    assert (asked["verdict"], asked["answer"]["by"]) == ("ask", "sup-7")
    assert asked["time"] < asked["answer"]["time"]
    assert [each["verdict"] for each in asked["candidates"]] == ["allow"]
    assert shadow["shadow"] and not approved["shadow"] and foreign["decided"][0]["withheld"]
    assert "4111" not in json.dumps(found)
    as_data = moot.replay("new.yaml", "audit.jsonl").result.model_dump(mode="json")
    assert as_data["episodes"] == found["episodes"]


def test_a_log_with_a_damaged_candidate_is_unreadable(cli):
    write_rules(), write_log()
    lines = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]
    next(line for line in lines if "candidate" in line)["candidate"]["verdict"] = "fine"
    done = cli("replay old.yaml", write("bad.jsonl", "\n".join(map(json.dumps, lines))))
    assert done.code == 3 and "not a whole line" in done.err


def test_odd_results_and_a_supplied_context_reach_the_json_and_the_page(cli):
    write_rules()
    odd = trace(order(), "refund", refund(300)) | {"context": None}
    odd["messages"][0]["content"] = odd["messages"][4]["content"] = "half \ud83d \x00"
    write("odd.json", json.dumps(odd))
    write("context.yaml", "{customer: c1, email: a@b.example, share: 0.1, now: 2031-03-01}")
    for command, rows in (("replay old.yaml", "episodes"), ("diff old.yaml new.yaml", "changed")):
        done = cli(f"{command} odd.json --context context.yaml --json --report page.html")
        recorded = done.json[rows][0]["recorded"]
        assert recorded["context"]["customer"] == "c1" and recorded["now"].startswith("2031")
        assert cli("report", write("saved.json", done.out)).code == 0


def test_saved_json_with_a_damaged_constitution_is_refused(cli):
    write_rules(), write_traces()
    saved = cli("replay old.yaml traces.jsonl --json").json
    del saved["constitution"]["content"]["regulations"][0]["id"]
    done = cli("report", write("saved.json", json.dumps(saved)))
    assert done.code == 2 and "constitution.content" in done.err


FINDINGS = st.dictionaries(st.sampled_from("abc"), st.sampled_from(["warn", "block", "error"]))
TRACES = st.lists(st.tuples(FINDINGS, st.booleans(), st.booleans()), max_size=8)


@settings(max_examples=60, derandomize=True)
@given(TRACES)
def test_every_harmful_trace_is_counted_once_and_no_doubt_counts_as_clear(traces):
    benefits = Benefits("abc")
    for verdicts, harmful, whole in traces:
        findings = [Finding(regulation=r, verdict=v, reason="") for r, v in verdicts.items()]
        benefits.add([Step(tool="t", findings=findings)], harmful=harmful, good=False, whole=whole)
    harms = [(verdicts, whole) for verdicts, harmful, whole in traces if harmful]
    for name, benefit in benefits.by_regulation().items():
        stopped, alone = benefit.harmful_stopped, benefit.harmful_stopped_alone
        assert stopped.of + stopped.unknown == alone.of + alone.unknown == len(harms)
        assert stopped.count == sum(v.get(name) == "block" for v, _ in harms)
        clear = sum(whole and v.get(name) in (None, "warn") for v, whole in harms)
        assert stopped.of - stopped.count == clear
        assert alone.count == sum(
            whole and [(r, x) for r, x in v.items() if x != "warn"] == [(name, "block")]
            for v, whole in harms
        )
