"""A part of a project, and a replay's findings written back onto it."""

import json
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest

import moot
from moot.langsmith.selection import select
from moot.report.replays import print_lacking
from moot.report.text import terminal

from support import rules
from support.agents import LIMIT, constitution
from support.saved_conversations import SCRIPTED, write_cases
from support.servers import Raw

NOW = datetime.now(UTC)


@pytest.fixture
def turn(langsmith):
    """Puts a trace in the project `live`, whose one model call pays an amount."""
    project = langsmith.add_project("live")["id"]

    def add(amount, days_ago, thread=None, **more):
        root, child, start = str(uuid4()), str(uuid4()), NOW - timedelta(days=days_ago)
        shared = {"session_id": project, "trace_id": root, "start_time": start.isoformat()}
        shared["end_time"] = (start + timedelta(seconds=1)).isoformat()
        calls = [{"id": root, "name": "pay", "args": {"to": "bob", "amount": amount}}]
        langsmith.runs[root] = shared | {"id": root, "name": "agent", "run_type": "chain"}
        langsmith.runs[root] |= {"extra": {"metadata": {"thread_id": thread}} if thread else {}}
        langsmith.runs[root] |= more
        langsmith.runs[child] = shared | {
            "id": child,
            "name": "model",
            "run_type": "llm",
            "parent_run_id": root,
            "inputs": {"messages": [{"role": "user", "content": f"Pay {amount}."}]},
            "outputs": {"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]},
        }
        return langsmith.runs[root]

    return add


def amounts(**selection):
    found = moot.replay(constitution(LIMIT), "langsmith:live", **selection)
    return sorted([step.args["amount"] for step in each.steps] for each in found)


def scores(langsmith, root):
    return {key.split("_")[1]: score for key, score in langsmith.scores(root).items()}


def test_the_server_applies_the_range_and_the_filter(langsmith, turn):
    turn(1, 30), turn(2, 5, tags=["prod"]), turn(3, 1)
    day = (NOW - timedelta(days=5)).date()
    assert amounts(since="7d") == amounts(since=timedelta(days=7)) == [[2], [3]]
    assert amounts(until="1w") == [[1]]
    assert amounts(since=day, until=str(day)) == amounts(filter='has(tags, "prod")') == [[2]]
    assert json.dumps('has(tags, "prod")').encode() in b"".join(langsmith.bodies)


def test_every_command_takes_them(cli, turn):
    turn(900, 30), turn(2, 5)
    strict, lax = constitution(LIMIT), rules("true", "lax.yaml", "pay")
    for command in (f"diff {lax} {strict}", f"coverage {strict}", "mine --out mined.yaml"):
        assert "no traces that match" in cli(command, "langsmith:live", "--since", "1h").err
        refused = cli(command, lax, "--since", "1h")
        assert refused.code == 2 and "langsmith:PROJECT" in refused.err
    assert not moot.diff(lax, strict, "langsmith:live", since="7d")
    assert cli("replay", strict, lax, "--feedback").code == 2


@pytest.mark.parametrize("thread", ["one", 'a"), eq(name, "agent', "é\\"])
def test_a_thread_that_is_cut_is_read_whole(turn, thread):
    turn(400, 30, thread), turn(200, 1, thread), turn(7, 20, "other"), turn(8, 1, "third")
    assert amounts(since="7d") == [[8], [400, 200]]


def test_a_thread_that_cannot_be_fetched_is_never_clear(cli, langsmith, turn, monkeypatch):
    turn(400, 30, "one")
    last = turn(200, 1, "one")
    monkeypatch.setattr("support.langsmith_filters._field", lambda run, name: None)
    done = cli(
        "replay", constitution(LIMIT), "langsmith:live", "--since=7d", "--feedback", "--json"
    )
    assert done.code == 3 and done.json["read"]["in_part"] == 1
    assert scores(langsmith, last) == {"unknown": 1}


def test_a_bad_filter_shows_the_reason(cli, turn):
    done = cli("replay", constitution(LIMIT), "langsmith:live", "--filter", "nonsense(1)")
    assert done.code == 2 and "unknown comparator nonsense" in done.err and "--filter" in done.err


@pytest.mark.parametrize(
    "given",
    [
        ("soon", None, None),
        ("1d", "2d", None),
        (date.max, None, None),
        ("999999w", None, None),
        (7, None, None),
        (None, None, " "),
    ],
)
def test_a_bad_selection_is_refused(given):
    with pytest.raises(moot.InputError, match="--"):
        select(*given)


def test_findings_go_onto_the_right_trace_once(cli, langsmith, turn):
    first, second = turn(400, 3, "one"), turn(200, 2, "one")
    unfinished = turn(1, 1, end_time=None)
    line = f"replay {constitution(LIMIT)} langsmith:live --feedback --json"
    done = cli(line)
    assert "1 flagged, 1 clear, 1 unknown. This does not extend" in done.err
    assert scores(langsmith, first) == {"flagged": 0, "unknown": 0}
    assert scores(langsmith, second) == {"flagged": 1, "unknown": 0}
    assert scores(langsmith, unfinished) == {"unknown": 1}
    (flag,) = (f for f in langsmith.feedback.values() if f["score"] and "flagged" in f["key"])
    assert "limit (block)" in flag["comment"] and "200" in flag["comment"]
    assert all(f["extend_trace_retention"] is False for f in langsmith.feedback.values())

    before = dict(langsmith.feedback)
    assert cli(line).json["feedback"]["unchanged"] == 3 and langsmith.feedback == before
    for end, expected in [(NOW.isoformat(), {"flagged": 0, "unknown": 0}), (None, {"unknown": 1})]:
        unfinished["end_time"] = end
        assert cli(line).json["feedback"]["written"] == 1
        assert scores(langsmith, unfinished) == expected
    assert len(langsmith.feedback) == len(before)

    moot.replay(rules("true", tools="pay"), "langsmith:live", until="36h", feedback=True)
    assert sorted(langsmith.scores(second).values()) == [0, 0, 0, 1]


def test_findings_on_our_own_episode_go_onto_their_turn(cli, langsmith):
    write_cases()
    cli(SCRIPTED)
    strict = rules('args.message != "It is fresh."', tools="reply")
    done = cli("replay", strict, "langsmith:moot", "--feedback", "--since=1h")
    roots = sorted(langsmith.roots(), key=lambda run: run["dotted_order"])
    flags = [v for r in roots for key, v in langsmith.scores(r).items() if "moot_flagged" in key]
    assert (done.code, flags) == (0, [0, 1, 0, 0])


@pytest.mark.parametrize("regulation", [{"id": "prose"}, {"id": "bad", "require": "args.no > 1"}])
def test_what_is_unchecked_or_broken_gets_no_clean_score(cli, langsmith, turn, regulation):
    root = turn(1, 1)
    cli("replay", constitution(regulation), "langsmith:live", "--feedback")
    assert scores(langsmith, root) == {"unknown": 1}


def test_a_shared_limit_that_was_not_added_up_gets_no_clean_score(cli, langsmith, turn):
    first, second, over, other = turn(300, 4), turn(300, 3), turn(900, 2), turn(1, 1)
    (child,) = (run for run in langsmith.runs.values() if run.get("parent_run_id") == other["id"])
    child["outputs"]["choices"][0]["message"]["tool_calls"][0]["name"] = "look"
    path = rules(None, tools="pay", limit="{sum: args.amount, max: 500, shared: true}")
    assert cli("replay", path, "langsmith:live", "--feedback").code == 3
    assert scores(langsmith, first) == scores(langsmith, second) == {"unknown": 1}
    assert scores(langsmith, over) == {"flagged": 1, "unknown": 1}
    assert scores(langsmith, other) == {"flagged": 0, "unknown": 0}


def test_feedback_that_is_refused_gives_3(cli, langsmith, turn):
    turn(1, 1)
    refusal = Raw(403, {"detail": "This key can only read"})
    langsmith.fault = lambda *request: request == ("POST", "/feedback") and refusal
    done = cli("replay", constitution(LIMIT), "langsmith:live", "--feedback", "--json")
    assert done.code == 3 and done.json["feedback"]["unwritten"] == 1
    assert "can only read" in done.err


@pytest.mark.parametrize(
    "cause, helps",
    [
        ("context.user was not given", True),
        ("the time is not known", True),
        ("a proxy never sees the agent's replies", False),
    ],
)
def test_context_is_suggested_only_where_it_helps(capsys, cause, helps):
    print_lacking(terminal(), {"rule": cause})
    assert ("--context" in capsys.readouterr().out) == helps


def test_a_turn_whose_runs_are_missing_is_not_clear(cli, langsmith, turn):
    turn(1, 2, "one")
    bare = turn(900, 1, "one", inputs={"input": "Pay 900."}, outputs={"output": "Paid."})
    (child,) = (run for run in langsmith.runs.values() if run.get("parent_run_id") == bare["id"])
    del langsmith.runs[child["id"]]
    done = cli("replay", constitution(LIMIT), "langsmith:live", "--feedback")
    assert done.code == 3 and scores(langsmith, bare) == {"unknown": 1}


def test_a_run_that_is_listed_and_never_given_is_not_clear(cli, langsmith, turn, monkeypatch):
    root, other = turn(1, 1), turn(900, 1)
    del langsmith.runs[other["id"]]
    (lost,) = (run for run in langsmith.runs.values() if run["trace_id"] == other["id"])
    lost |= {"trace_id": root["id"], "parent_run_id": root["id"]}
    query = langsmith._query

    def without_it(asked):
        ids = {"ids": [id for id in asked["ids"] if id != lost["id"]]} if "ids" in asked else {}
        return query(asked | ids)

    monkeypatch.setattr(langsmith, "_query", without_it)
    done = cli("replay", constitution(LIMIT), "langsmith:live", "--feedback")
    assert done.code == 3 and scores(langsmith, root) == {"unknown": 1}


def test_a_run_from_a_machine_whose_clock_is_behind_is_read(langsmith, turn):
    root = turn(900, 1)
    root["start_time"] = (NOW - timedelta(days=1, seconds=-0.5)).isoformat()
    assert amounts() == [[900]]


def test_the_last_400_days_are_read(turn):
    turn(1, 400.5, "one"), turn(2, 399.5, "one"), turn(3, 1, "one")
    assert amounts() == amounts(since="7d") == [[2, 3]]
    with pytest.raises(moot.InputError, match="over 400 days ago"):
        amounts(until="401d")


def test_a_run_that_starts_within_ten_minutes_of_its_roots_end_is_read(langsmith, turn):
    root = turn(900, 1)
    (child,) = (run for run in langsmith.runs.values() if run is not root)
    late = datetime.fromisoformat(root["end_time"]) + timedelta(minutes=9, seconds=59)
    child["start_time"] = child["end_time"] = late.isoformat()
    assert amounts() == [[900]]
