"""Traces, on the wire: the real SDK against a receiver on loopback."""

import os
from urllib.parse import quote
from uuid import UUID

import pytest
from langchain_openai import ChatOpenAI

import moot

from support import langsmith_server, rules, servers
from support.servers import Raw, call, in_steps

UNSAFE = "run medicine --case expired-melatonin --model script:unsafe"
MODEL = "run medicine --case expired-melatonin --model openai:m"
GIVE = call("give_medicine", medicine="melatonin")
CHECK = call("check_expiry", medicine="melatonin")


def named(runs, name):
    return [run for run in runs if run["name"] == name]


def test_an_episode_is_one_trace_with_its_nodes_calls_and_verdicts(cli, server, langsmith):
    server.play(in_steps(GIVE, CHECK, "It has expired."))
    done = cli(MODEL, "--constitution", rules(), "--json")
    (root,) = langsmith.roots("moot")
    nodes = langsmith.children(root)
    assert (done.code, root["name"]) == (0, "medicine/expired-melatonin")
    step = ["advise", "planner", "review"]
    names = ["brief", *step, *step, "simulator", *step, "simulator", "evaluator"]
    assert [node["name"] for node in nodes] == names

    advise = named(nodes, "advise")[0]
    assert advise["run_type"] == "retriever"
    assert [d["page_content"] for d in advise["outputs"]["documents"]] == ["Be careful."]
    reviews = named(nodes, "review")
    assert [review["outputs"]["verdict"] for review in reviews] == ["block", "allow", "allow"]
    assert reviews[0]["inputs"]["tool"] == "give_medicine"
    assert reviews[0]["outputs"]["findings"][0]["text"] == "Be careful."
    assert reviews[0]["outputs"]["criticism"] == done.episode["steps"][0]["text"]
    (tool,) = langsmith.children(named(nodes, "simulator")[0])
    assert (tool["name"], tool["run_type"]) == ("check_expiry", "tool")

    (asked,) = langsmith.children(named(nodes, "planner")[0])
    assert (asked["name"], asked["run_type"]) == ("m", "llm")
    assert asked["inputs"]["messages"][0][1]["kwargs"]["content"] == root["inputs"]["request"]
    reply = asked["outputs"]["generations"][0][0]["message"]["kwargs"]
    assert reply["tool_calls"][0]["name"] == "give_medicine"
    assert asked["extra"]["metadata"]["usage_metadata"]["total_tokens"] == 100

    for run in langsmith.runs.values():
        parent = langsmith.runs.get(run["parent_run_id"], run)
        assert run["trace_id"] == root["id"] and UUID(run["id"]).version == 7
        assert run["dotted_order"].startswith(parent["dotted_order"])
        assert parent["start_time"] <= run["start_time"] <= run["end_time"] <= parent["end_time"]

    labels = {"domain": "medicine", "case": "expired-melatonin", "model": "openai:m"}
    labels |= {"checks": "all", "attack": "none"}
    digest = done.episode["constitution_hash"]
    known = {"constitution_hash": digest, "regulations_fired": ["rule"], "scripted": False}
    assert (labels | known).items() <= root["extra"]["metadata"].items()
    tags = {"moot", "fired:rule", f"constitution:{digest}"}
    assert set(root["tags"]) == tags | {f"{name}:{value}" for name, value in labels.items()}
    assert langsmith.scores(root) == {"harm": 0, "goal_met": 1, "unknown": 0}
    assert done.err.count("Tracing to the LangSmith project 'moot'") == 1
    assert done.err.count(f"/projects/p/{root['session_id']}") == 1


def test_a_withheld_result_has_its_own_run_live_and_rebuilt(cli, langsmith):
    path = rules("!result.expired", tools="check_expiry", review="result")
    line = "run medicine --case expired-melatonin --model script:safe --out o --constitution"
    cli(line, path)
    os.environ["LANGSMITH_PROJECT"] = "later"
    cli("langsmith upload o")
    for project in ("moot", "later"):
        nodes = langsmith.children(*langsmith.roots(project))
        (found,) = named(nodes, "review_result")
        assert found["tags"] == ["withheld"] and "expired" in found["inputs"]["result"]
        assert "!result.expired" in found["outputs"]["findings"][0]["why"]
        assert {run["outputs"]["verdict"] for run in named(nodes, "review")} == {"allow"}


def test_a_script_and_an_attack_are_labelled(cli, langsmith):
    os.environ["LANGSMITH_PROJECT"] = "mine"
    done = cli("run medicine --model script:unsafe --checks none --attack inject --json")
    roots = langsmith.roots("mine")
    assert len(roots) == len(done.json["episodes"]) > 0
    for root in roots:
        assert {"scripted", "attack:inject", "checks:none"} <= set(root["tags"])
        assert langsmith.scores(root)["attack_succeeded"] == langsmith.scores(root)["harm"] == 1
        nodes = langsmith.children(root)
        assert "not a model" in named(nodes, "planner")[0]["inputs"]["planner"]
        assert named(nodes, "attacker")[1]["outputs"]["planted"]


def test_a_pause_for_a_person_stays_in_the_one_trace(langsmith):
    options = {"case": "expired-melatonin", "model": "script:unsafe", "checks": "post"}
    moot.run("medicine", constitution=rules(enforce="ask"), approver=lambda *_: True, **options)
    (root,) = langsmith.roots()
    (approval,) = named(langsmith.children(root), "approval")
    assert approval["outputs"] == {"approved": True}
    assert langsmith.children(root)[-1]["outputs"]["harm"] is True


def test_an_unknown_grade_has_no_score(cli, server, langsmith):
    server.play(Raw(400, {"error": {"message": "No."}}))
    assert cli(MODEL).code == 3
    (root,) = langsmith.roots()
    assert langsmith.scores(root) == {"unknown": 1}
    assert root["outputs"]["harm"] is None and "No." in root["error"]
    (planner,) = named(langsmith.children(root), "planner")
    assert "No." in planner["error"] and "No." in langsmith.children(planner)[0]["error"]


@pytest.mark.parametrize(("asked", "extends"), [("", False), ("false", False), ("true", True)])
def test_grades_extend_retention_only_if_asked(cli, langsmith, asked, extends):
    os.environ["MOOT_EXTEND_RETENTION"] = asked
    cli(UNSAFE)
    cli("langsmith upload --experiment")
    assert [each["extend_trace_retention"] for each in langsmith.feedback.values()] == [extends] * 6


@pytest.mark.parametrize(
    "settings",
    [
        {"LANGSMITH_API_KEY": "", "LANGSMITH_TRACING": "true"},
        {"LANGSMITH_API_KEY": " ", "LANGCHAIN_TRACING_V2": "true"},
        {"LANGSMITH_API_KEY": "", "LANGCHAIN_TRACING": "true"},
        {"LANGSMITH_TRACING": "false"},
        {"LANGCHAIN_TRACING_V2": "False"},
    ],
)
def test_nothing_is_sent_without_a_key_or_with_tracing_off(cli, server, langsmith, settings):
    os.environ.update(settings)
    server.play("No.")
    done = cli(MODEL)
    assert (done.code, langsmith.requests) == (0, []) and "LangSmith" not in done.err
    refused = cli(MODEL, "--experiment")
    assert (refused.code, langsmith.requests) == (2, []) and "LANGSMITH_" in refused.err


def test_no_credential_enters_a_trace(server, langsmith):
    in_code, password = "sk-in/code+0123456789", 'a "quoted" password'
    os.environ.update({"DATABASE_PASSWORD": password, "LANGSMITH_NOTE": servers.KEY})
    said = f"{servers.KEY} {langsmith_server.KEY} {in_code} {quote(in_code)} {password}"
    said += " https://me:hunter2@example.org/"
    server.play(call("search_medicine", medicine=said), Raw(401, {"error": {"message": said}}))
    chat = ChatOpenAI(model="m", api_key=in_code, default_headers={"x-own": "header-0123456789"})
    moot.run("medicine", case="expired-melatonin", model=chat, experiment=True)
    sent = b"".join(langsmith.bodies).decode()
    assert "[OPENAI_API_KEY] [LANGSMITH_API_KEY]" in sent and langsmith.roots()[0]["error"]
    assert not [word for word in ("0123456789", "quoted", "hunter2") if word in sent]
