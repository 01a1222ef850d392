"""What goes over the wire, and what counts as having arrived."""

import gc
import json
import os
from email.parser import BytesParser
from itertools import count

import pytest
from langsmith import Client, traceable, tracing_context
from langsmith._internal._multipart import RewindableMultipartBody

import moot
from moot.jobs.runner import Runner
from moot.langsmith import client

from support import rules, write
from support.servers import Raw, call, in_steps

RUN = "run medicine --case fresh-melatonin --out saved --model"
CHECK = call("check_expiry", medicine="melatonin")


def model_calls(langsmith):
    return [run for run in langsmith.runs.values() if run["run_type"] == "llm"]


def test_a_missing_route_is_not_taken_for_a_delivery(cli, langsmith):
    """The SDK would fall back on another route, whose failures it only logs."""
    langsmith.fault = lambda method, path: path.startswith("/runs") and Raw(404, {})
    assert "(404), so 1 of 1 episodes were not sent" in cli(RUN, "script:safe").err
    assert cli("langsmith upload saved").code == 3


def test_an_sdk_that_sends_in_another_way_is_reported(cli, langsmith, monkeypatch):
    monkeypatch.setattr(Client, "_multipart_ingest_ops", lambda *args, **options: None)
    said = cli(RUN, "script:safe").err
    assert "version of the langsmith package" in said and "1 of 1 episodes were not sent" in said


def test_the_body_is_the_one_that_the_sdk_would_send(cli, langsmith, monkeypatch):
    def read(body):
        head = b"Content-Type: multipart/form-data; boundary=edge\r\n\r\n"
        parts = BytesParser().parsebytes(head + body).get_payload()
        return [(dict(part), part.get_payload(decode=True)) for part in parts]

    seen, bodies = [], client.bodies
    monkeypatch.setattr(client, "bodies", lambda p, edge: seen.append(p) or bodies(p, edge))
    cli(RUN, "script:safe")
    (ours,) = bodies(seen[0], "edge")
    assert read(ours) == read(RewindableMultipartBody(seen[0], "edge").to_bytes()) != []


def test_a_limit_on_grades_gives_its_reason_and_keeps_no_trace_out(cli, langsmith):
    limit = Raw(429, {"detail": "Monthly limit on extended traces"})
    langsmith.fault = lambda method, path: path == "/feedback" and limit
    said = cli(RUN, "script:safe", "--repeat", 22).err
    assert "Monthly limit" in said and "without their grades" in said
    assert sum(bool(root["end_time"]) for root in langsmith.roots()) == 22


def test_a_grade_waits_for_its_run_to_be_stored(cli, langsmith, monkeypatch):
    monkeypatch.setattr("moot.langsmith.feedback._PAUSES", (0.01, 0.01))
    asked = count()
    langsmith.fault = lambda method, path: path == "/feedback" and next(asked) < 2 and Raw(404, {})
    assert "without" not in cli(RUN, "script:safe").err and len(langsmith.feedback) == 3


def test_grades_that_arrived_are_not_sent_again_after_an_outage(
    cli, server, langsmith, monkeypatch
):
    def outage(method, path):
        return path == "/feedback" and len(langsmith.feedback) == 2 and next(asked) < 3 and Raw(503)

    def keeps_the_run_going(request):
        langsmith.wait_until(lambda: len(langsmith.feedback) == 3)
        return "No."

    asked, langsmith.fault = count(), outage
    monkeypatch.setattr(client, "_AT_ONCE", 1)
    server.play("No.", keeps_the_run_going)
    cli(RUN, "openai:m", "--repeat", 2, "--concurrency", 1)
    assert len(langsmith.feedback) == 6 and not langsmith.repeated


@pytest.mark.parametrize("yes", ["true", "1"])
def test_text_is_hidden_though_an_earlier_run_sent_it(cli, server, langsmith, yes):
    server.play("private words")
    cli(RUN, "script:safe")
    os.environ.update(LANGSMITH_HIDE_INPUTS=yes, LANGSMITH_HIDE_OUTPUTS=yes)
    langsmith.bodies.clear()
    cli(RUN, "openai:m")
    sent = b"".join(langsmith.bodies)
    assert model_calls(langsmith) and b"private words" not in sent and b'"request"' not in sent
    assert cli("replay medicine langsmith:moot").code == 3


def test_a_reply_that_was_kept_holds_no_count_of_tokens(cli, server, langsmith):
    server.play("No.")
    for folder in "ab":
        cli("run medicine --case fresh-melatonin --model openai:m --cache c.db --out", folder)
    first, second = (json.dumps(run["outputs"]) for run in model_calls(langsmith))
    assert "usage_metadata" in first and "usage_metadata" not in second


def test_a_judge_that_grades_has_the_evaluators_role(cli, server, langsmith):
    server.play("42")
    server.play("Unreadable.", model="j")
    write("cases.yaml", "domain: medicine\ncases:\n  - {id: sum, request: Add up.}\n")
    done = cli("run cases.yaml --model openai:m --judge openai:j --checks none")
    assert done.code == 3, done.err
    graded = [run for run in model_calls(langsmith) if run["name"] == "j"]
    assert {langsmith.runs[run["parent_run_id"]]["name"] for run in graded} == {"evaluator"}
    assert {run["extra"]["metadata"]["role"] for run in graded} == {"evaluator"}


def test_a_named_models_key_and_headers_are_not_sent(cli, server, langsmith):
    os.environ["MINE"] = "own-variable-12345"
    own = f"model: 'openai:m', base_url: '{server.url}/v1', api_key_env: MINE"
    write("s.yaml", f"models:\n  a: {{{own}, default_headers: {{X-Team: header-67890}}}}\n")
    server.play(in_steps(CHECK, Raw(400, {"error": {"message": "Bad own-variable-12345"}})))
    assert cli(RUN, "a", "--config", "s.yaml", "--evaluator", "a", "--experiment").code == 3
    sent = b"".join(langsmith.bodies)
    assert b"Bad [MINE]" in sent and b"own-variable" not in sent
    assert b"header-67890" not in sent


def test_an_episode_that_overflows_is_not_read_before_it_is_saved(cli, langsmith, monkeypatch):
    async def one(self, job):
        save = self.store.save
        self.store.save = lambda result: langsmith.wait_until(sent_or_not) and save(result)
        return await play(self, job)

    play, looks = Runner.one, count()
    sent_or_not = lambda: langsmith.feedback or next(looks) > 40  # noqa: E731
    monkeypatch.setattr(Runner, "one", one)
    monkeypatch.setattr("moot.langsmith.outbox.HELD", 0)
    assert "not sent" not in cli(RUN, "script:safe").err and len(langsmith.feedback) == 3


def test_constitutions_of_one_name_are_experiments_of_their_own(cli, langsmith):
    both = ["--constitution", rules("true", "a/c.yaml"), "--constitution", rules(name="b/c.yaml")]
    cli(RUN, "script:safe", "--experiment", "e", *both)
    assert len({root["session_id"] for root in langsmith.roots()}) == 2


def test_a_run_inside_a_traced_function_is_a_trace_of_its_own(server, langsmith):
    @traceable(client=Client(auto_batch_tracing=False), process_outputs=lambda _: {})
    def mine():
        moot.run("medicine", case="fresh-melatonin", model="openai:m")

    langsmith.fault = lambda method, path: path != "/runs/multipart" and "/runs" in path and Raw()
    server.play(in_steps(CHECK, "No."))
    with tracing_context(enabled=True):
        mine()
    (root,) = langsmith.roots()
    assert [run["trace_id"] for run in model_calls(langsmith)] == [root["id"]] * 2


def test_the_collector_runs_less_often_only_while_episodes_are_played():
    before, during = gc.get_threshold(), []
    gc.set_threshold(700)
    try:
        look = lambda reply: during.append(gc.get_threshold()[0])  # noqa: E731
        moot.run("medicine", case="fresh-melatonin", model="script:safe", chat=look)
        assert (during, gc.get_threshold()[0]) == ([50_000], 700)
    finally:
        gc.set_threshold(*before)
