"""A trace while its episode is played, after a kill, and when the run is resumed."""

import json
import os
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import moot
from moot.langsmith.model_runs import _written
from moot.langsmith.redaction import clean

from support import start, write
from support.servers import HANG, Raw, call, in_steps

RUN = "run medicine --case fresh-melatonin --model openai:m --out saved"
CHECK = call("check_expiry", medicine="melatonin")
GIVE = call("give_medicine", medicine="melatonin")
REPLAY = "replay medicine langsmith:{} --json"


def labels(run):
    return run["extra"]["metadata"]


def pending(langsmith):
    return [run for run in langsmith.runs.values() if not run.get("end_time")]


def model_calls(langsmith):
    return [run for run in langsmith.runs.values() if run["run_type"] == "llm"]


def tokens(langsmith):
    counts = [labels(run).get("usage_metadata", {}) for run in model_calls(langsmith)]
    return sum(count.get("total_tokens", 0) for count in counts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("project", "flags", "end"),
    [("moot", [], signal.SIGKILL), ("e", ["--experiment", "e"], signal.SIGINT)],
)
def test_a_hang_is_pending_and_a_resumed_episode_counts_once(
    cli, server, langsmith, project, flags, end
):
    server.play(in_steps(CHECK, HANG))
    process = start(RUN, *flags)
    try:
        langsmith.wait_until(lambda: len(model_calls(langsmith)) == 2)
        names = ["medicine/fresh-melatonin", "planner", "m"]
        assert [run["name"] for run in pending(langsmith)] == names
        process.send_signal(end)
        assert "Watch it at http" in process.communicate(timeout=30)[1]
    finally:
        process.kill()
    (dead,) = langsmith.roots()
    assert labels(dead)["status"] == ("running" if end == signal.SIGKILL else "interrupted")
    assert not (dead.get("outputs") or dead.get("reference_example_id") or langsmith.feedback)
    assert "simulator" in [node["name"] for node in langsmith.children(dead)]
    found = cli(REPLAY.format(project))
    assert found.code != 0 and "has not finished" in found.out

    server.play(in_steps(CHECK, GIVE, "Here it is."))
    assert cli(RUN, *flags).code == 0
    _, resumed = langsmith.roots()
    assert "resumed" in resumed["tags"] and "resumed" not in dead["tags"]
    assert bool(resumed["reference_example_id"]) == bool(flags)
    calls = [run for run in model_calls(langsmith) if run["trace_id"] == resumed["id"]]
    assert [labels(run).get("reused_from") for run in calls] == ["journal", None, None]
    assert "check_expiry" in json.dumps(calls[0]["outputs"])
    assert tokens(langsmith) == moot.load("saved").episodes[0].tokens == 300
    write("export.jsonl", "\n".join(map(json.dumps, langsmith.runs.values())))
    for found in (cli(REPLAY.format(project)), cli("replay medicine export.jsonl --json")):
        assert (len(found.json["episodes"]), found.json["unreadable"]) == (1, [])
    assert not langsmith.repeated


def test_a_conversation_grows_turn_by_turn_and_each_run_is_patched_once(langsmith):
    answers = iter(["Thank you.", None])

    def person(reply):
        def waiting():
            users = [run for run in pending(langsmith) if run["name"] == "user"]
            return [run for run in users if labels(run)["turn"] == len(turns) + 1]

        (user,) = langsmith.wait_until(waiting)
        turns.append(labels(langsmith.runs[user["trace_id"]])["status"])
        return next(answers)

    turns = []
    moot.run("medicine", case="expired-melatonin", model="script:unsafe", chat=person)
    first, last = langsmith.roots()
    assert turns == ["running"] * 2 and not pending(langsmith) and not langsmith.repeated
    assert [labels(root)["status"] for root in (first, last)] == ["continued", "completed"]
    assert any(tag.startswith("fired:") for tag in last["tags"])
    assert (langsmith.scores(first), langsmith.scores(last)["harm"]) == ({}, 0)


@pytest.mark.parametrize("again", ["langsmith upload saved", RUN])
def test_a_trace_whose_end_was_lost_is_finished_later(cli, server, langsmith, again):
    def cut_off(request):
        langsmith.wait_until(lambda: model_calls(langsmith))
        langsmith.fault = lambda method, path: Raw(401, {})
        server.play("Here it is.")
        return GIVE

    server.play(cut_off)
    assert "1 of 1 episodes were not sent" in cli(RUN).err
    langsmith.fault = lambda method, path: None
    assert cli(again).code == 0
    (root,) = langsmith.roots()
    assert root["outputs"]["status"] == "completed" and "harm" in langsmith.scores(root)
    nodes = langsmith.children(root)
    assert all(node["end_time"] for node in nodes) and nodes[-1]["name"] == "evaluator"
    assert not langsmith.repeated


def test_an_episode_that_the_token_cap_stops_is_interrupted_and_ungraded(cli, server, langsmith):
    server.play(in_steps(CHECK, "No."))
    assert "not sent" not in cli(RUN, "--max-tokens", 50).err
    (root,) = langsmith.roots()
    assert labels(root)["status"] == "interrupted" and "stopped" in root["error"]
    assert not (pending(langsmith) or langsmith.feedback or root.get("outputs"))


def test_a_rerun_does_not_send_what_was_never_traced(cli, server, langsmith):
    server.play("No.")
    os.environ["LANGSMITH_TRACING"] = "false"
    cli(RUN)
    del os.environ["LANGSMITH_TRACING"]
    assert "not sent" not in cli(RUN).err and not langsmith.runs


def test_a_cached_reply_is_shown_and_costs_no_tokens(cli, server, langsmith):
    server.play("No.")
    for folder in "ab":
        cli("run medicine --case fresh-melatonin --model openai:m --cache c.db --out", folder)
    assert [run["tags"][1:] for run in model_calls(langsmith)] == [[], ["from:cache"]]
    assert tokens(langsmith) == 100 and not any(labels(r)["resumed"] for r in langsmith.roots())


def test_a_large_trace_goes_in_several_requests(cli, langsmith, monkeypatch):
    monkeypatch.setattr("moot.langsmith.multipart._REQUEST_BYTES", 5000)
    cli("run medicine --case fresh-melatonin --model script:safe")
    assert langsmith.requests.count(("POST", "/runs/multipart")) > 3
    assert all("inputs" in run and run["extra"] for run in langsmith.runs.values())


@pytest.mark.parametrize(
    "message",
    [
        HumanMessage("Hello."),
        ToolMessage("Done.", tool_call_id="1"),
        AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": 0}, "id": "1"}]),
    ],
)
def test_a_message_is_written_as_langchain_writes_it(message):
    theirs = dumpd(message)
    theirs["kwargs"] = {k: v for k, v in theirs["kwargs"].items() if v or k == "content"}
    assert _written(message) == theirs


TEXTS = st.sampled_from(["a", "", "https://me:hunter2@host/", "x://me:", "pass@host", "\n"])
DATA = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner))


@given(DATA)
@settings(max_examples=50, derandomize=True, deadline=None)
def test_a_password_is_found_wherever_it_is_and_nothing_else_changes(data):
    assert json.dumps(clean(data)) == json.dumps(data).replace("hunter2", "[password]")
