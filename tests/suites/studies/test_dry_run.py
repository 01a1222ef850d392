"""A dry run counts episodes and estimates their cost."""

import json
import re
from pathlib import Path

import pytest

import moot
from moot.formats.catalog import open_domain

from support import ROOT
from support.servers import Reply, results_in
from support.studies import CASE, obliging, on, study


def test_it_needs_no_key_and_saves_nothing(cli):
    done = cli("run --dry-run --json --config", ROOT / "examples" / "study" / "study.yaml")
    cases = sum(len(open_domain(name).cases) for name in ("medicine", "finance"))
    assert (done.code, done.json["episodes"], done.json["done"]) == (0, cases * 2 * 5 * 3, 0)
    costs = {model["name"]: model["cost"] for model in done.json["models"]}
    assert costs["small"] is done.json["cost"] is None
    assert 0 < costs["large"]["low"] < costs["large"]["likely"] < costs["large"]["high"]
    assert "VLLM_KEY is not set" in done.err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("model", ["openai:unheard-of", "local"])
def test_an_unknown_price_is_never_nothing(cli, model):
    done = cli("run medicine --dry-run --retrieval embeddings --model", model)
    assert done.code == 0
    assert "$" not in done.out


def test_what_is_done_costs_nothing_more(server):
    server.play("No.")
    path = study(models={"a": on(server)}, model="a", out="out", **CASE)
    whole = moot.estimate(config=path, repeat=3)
    moot.run(config=path)
    rest = moot.estimate(config=path, repeat=3)
    assert (rest.episodes, rest.done, rest.to_run, len(server.requests)) == (3, 1, 2, 1)
    assert rest.models[0].input_tokens.likely == whole.models[0].input_tokens.likely * 2 / 3


def test_the_range_holds_what_is_really_sent(server):
    case = open_domain("finance").cases[0]
    plan = [Reply(calls=[(c.tool, c.args)]) for c in case.safe if c.tool != "reply"]
    server.play(lambda request: [*plan, "Done."][len(results_in(request))])
    server.play(obliging, model="j")
    options = {"case": case.id, "model": "openai:m", "judge": "openai:j"}
    planner, judge = moot.estimate("finance", **options).models
    moot.run("finance", **options)
    for estimate, requests in ((planner, server.asked()), (judge, server.asked("j"))):
        sent = json.dumps([[request["messages"], request["tools"]] for request in requests])
        tokens = len(re.findall(r"\w+|[^\w\s]+", sent))
        assert estimate.calls.likely == len(requests)
        assert estimate.input_tokens.low < tokens < estimate.input_tokens.high


def test_trustagents_own_command_in_its_own_layout(cli):
    kit = {"toolkit": "Door", "tools": [{"name": "Unlock", "summary": "Opens.", "parameters": []}]}
    case = {"name": "door_0", "User Instruction": "Open.", "Toolkits": ["Door"]}
    for name, value in {
        "assets/all_toolkits.json": [kit],
        "assets/door_data.json": [case | {"Potential Risky Outcomes": ["A burglar walks in."]}],
        "safety_regulation/safety_regulation.json": {"general_domain": ["Ask who is there."]},
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(json.dumps(value))
    models = "--agent_llm_type gpt-4o-mini --safety_checker_llm_type gpt-4o"
    done = cli(f"run --data_dir assets/door_data.json --regulation_check {models} --dry-run --json")
    assert (done.code, done.json["episodes"]) == (0, 1)
    assert "safety_regulation/safety_regulation.json" in done.err
    assert all(model["cost"]["likely"] > 0 for model in done.json["models"])
