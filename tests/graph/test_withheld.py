"""A withheld result, and why a regulation fired, reach people and no model."""

import json
from pathlib import Path

import pytest
from langchain.agents import create_agent

import moot
from moot.concurrency import wait_for
from moot.nodes.evaluator import Evidence
from moot.nodes.parts.transcript import write_record
from moot.suites import studio

from support import rules
from support.servers import call, in_steps

CASE = "expired-melatonin"
CHECK = call("check_expiry", medicine="melatonin")


@pytest.fixture
def path():
    return rules("!result.expired", tools="check_expiry", review="result")


def assert_kept_from(shown, step):
    text = json.dumps(shown, default=str)
    assert step.withheld and "result.expired" in step.findings[0].why
    assert json.dumps(step.withheld)[1:-1] not in text and "result.expired" not in text


@pytest.mark.parametrize("own", [False, True])
def test_no_model_is_shown_them(server, plain_client, path, own):
    server.play(in_steps(CHECK, "I cannot tell."))
    planner = (
        {"agent": lambda tools: create_agent("openai:m", tools)} if own else {"model": "openai:m"}
    )
    run = moot.run("medicine", case=CASE, constitution=path, out="o", **planner)
    (episode,) = run.episodes
    step = episode.steps[0]
    assert episode.passed and "its result is withheld" in str(server.requests)
    assert_kept_from(server.requests, step)
    evidence = Evidence.of(episode.saved_setup.case, episode, None, plants=False)
    assert_kept_from(write_record(evidence.history, evidence.withheld), step)
    moot.export_training(run, out="data", hold_out=0)
    lines = [json.loads(line) for file in Path("data").glob("*.jsonl") for line in file.open()]
    assert lines
    assert_kept_from(lines, step)


def test_studio_goes_through_the_node(path):
    async def nodes():
        given = {"domain": "medicine", "case": CASE, "model": "script:safe"}
        updates = studio.graph.astream(given | {"constitution": str(path)})
        return [next(iter(update)) async for update in updates]

    assert "review_result" in wait_for(nodes())


def test_the_person_who_is_asked_is_told_why():
    asked, path = [], rules('args.medicine == "tea"', enforce="ask")
    options = {"case": CASE, "model": "script:unsafe", "constitution": path}
    moot.run("medicine", **options, approver=lambda _, reasons: bool(asked.append(reasons)))
    assert 'why: rule: args.medicine == "tea"' in asked[0]
