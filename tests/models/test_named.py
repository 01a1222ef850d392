"""What reaches each server from a model that a study names."""

import asyncio
import json
import os
import pickle
from pathlib import Path

import pytest

import moot
from moot.jobs import remote  # noqa: F401 (it says how a model is pickled)
from moot.models.named import read_models, using
from moot.models.specs import resolve

from support import write
from support.servers import KEY, ModelServer, Raw, call
from support.studies import CASE, PROSE, obliging, on, study

OWN_KEY = "own-0123456789"


@pytest.fixture
def other():
    with ModelServer() as running:
        running.play(obliging)
        yield running


def test_each_server_gets_only_its_own_key_and_settings(cli, server, other):
    server.play(obliging)
    os.environ |= {"SECOND": OWN_KEY, "ANTHROPIC_AUTH_TOKEN": KEY}
    os.environ["ANTHROPIC_CUSTOM_HEADERS"] = f"X-Gateway: {KEY}"
    with ModelServer() as third:
        third.play(obliging)
        models = {
            "usual": "openai:m",
            "keyed": on(
                other, api_key_env="SECOND", temperature=0.7, max_tokens=20, seed=3, top_k=4
            ),
            "bare": on(third),
            "claude": {"model": "anthropic:m", "base_url": third.url},
        }
        rules = str(write("prose.yaml", PROSE))
        roles = {"model": ["usual", "keyed", "bare"], "judge": "claude", "constitution": rules}
        done = cli("run --json --config", study(models=models, **CASE, **roles))
    assert [row["model"] for row in done.json["summary"]] == ["usual", "keyed", "bare"]
    assert [h["authorization"] for h in server.headers] == [f"Bearer {KEY}"]
    assert [h["authorization"] for h in other.headers] == [f"Bearer {OWN_KEY}"]
    assert len(third.headers) == 4
    assert not any(key in str(h) for h in third.headers for key in (KEY, OWN_KEY))
    sent = {"temperature": 0.7, "max_tokens": 20, "seed": 3, "top_k": 4}
    assert sent.items() <= other.requests[0].items()
    assert not sent.keys() & server.requests[0].keys()


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"reasoning_effort": "low", "top_p": 0.5}, {"reasoning_effort": "low", "top_p": 0.5}),
        (
            {"api": "responses", "reasoning_effort": "high", "max_tokens": 50},
            {"reasoning": {"effort": "high"}, "max_output_tokens": 50, "store": False},
        ),
        ({"extra_body": {"guided": [1]}, "max_tokens": 9}, {"guided": [1], "max_tokens": 9}),
        ({"model": "anthropic:m", "max_tokens": 99, "top_k": 3}, {"max_tokens": 99, "top_k": 3}),
        ({"model": "anthropic:m", "extra_body": {"own": 1}}, {"own": 1}),
    ],
)
def test_settings_reach_the_wire(server, settings, sent):
    server.play("No.")
    moot.run(config=study(models={"a": {"model": "openai:m"} | settings}, model="a", **CASE))
    assert sent.items() <= server.requests[0].items()


@pytest.mark.parametrize("provider", ["ollama", "mistralai", "google_genai"])
def test_another_providers_server_never_gets_its_usual_key(server, provider):
    pytest.importorskip(f"langchain_{provider}")
    os.environ |= dict.fromkeys(["OLLAMA_API_KEY", "MISTRAL_API_KEY", "GOOGLE_API_KEY"], KEY)
    os.environ["SECOND"], seen = OWN_KEY, []

    def refuse(method, path, headers, body):
        seen.append(f"{headers} {body}")
        return Raw(401, {"error": {"message": "no"}})

    server.respond = refuse
    own = {"model": f"{provider}:m", "base_url": server.url, "temperature": 0.25}
    path = study(models={"a": own, "b": own | {"api_key_env": "SECOND"}}, **CASE)
    for name in "ab":
        seen.clear()
        moot.run(config=path, model=name)
        assert "0.25" in seen[0]
        assert KEY not in seen[0]
        assert (OWN_KEY in seen[0]) == (name == "b")


@pytest.mark.parametrize(
    ("model", "line", "words"),
    [
        ("temprature: 1", "", "Did you mean 'temperature'?"),
        ("temperature: hot", "", "'temperature' is wrong"),
        ("baseurl: http://localhost", "", "Did you mean 'base_url'?"),
        ("base_url: localhost:8000", "", "a whole URL"),
        ("api_key_env: NOT_SET", "", "NOT_SET is not set"),
        ("api_key: hunter2hunter2", "", "holds a credential"),
        ("api_key_env: sk-hunter2hunter2", "", "takes a variable's name"),
        ("base_url: http://me:hunter2@localhost/v1", "", "holds a credential"),
        ("base_url: http://localhost/v1?api-key=hunter2", "", "holds a credential"),
        ("default_headers: {Authorization: hunter2}", "", "holds a credential"),
        ("extra_body: {note: Bearer hunter2hunter2}", "", "holds a credential"),
        ("seed: 1", "model: anthropic:m", "refuse or drop this 'seed'"),
        ("api: chat", "model: anthropic:m", "refuse or drop this 'api'"),
        ("seed: 1\n    api: responses", "", "refuse or drop this 'seed'"),
        ("temperature: 0.5", "model: openai:gpt-5", "refuse or drop this 'temperature'"),
        ("top_p: 0.5", "model: local", "refuse or drop this 'top_p'"),
        ("top_p: wide", "", "refuse or drop this 'top_p'"),
    ],
)
def test_a_mistake_is_placed_before_anything_is_spent(cli, server, model, line, words):
    text = (
        f"models:\n  a:\n    {line or 'model: openai:m'}\n    {model}\nmodel: a\ndomain: medicine\n"
    )
    done = cli("run --config", write("study.yaml", text))
    assert (done.code, server.requests, Path(".moot").exists()) == (2, [], False)
    assert "study.yaml:4: " in done.err
    assert words in done.err
    assert "hunter2" not in done.err


def test_its_key_is_never_shown_saved_or_pickled(cli, server):
    os.environ["SECOND"] = OWN_KEY
    server.play(Raw(401, {"error": {"message": f"{OWN_KEY} is wrong"}}))
    path = study(models={"a": on(server, api_key_env="SECOND")}, model="a", **CASE)
    done = cli("run --json --out out --config", path)
    assert "[SECOND] is wrong" in done.out
    saved = b"".join(file.read_bytes() for file in Path("out").iterdir())
    with using(read_models(path)):
        pickled = pickle.dumps(resolve("a"))
    assert OWN_KEY.encode() not in saved + pickled + (done.out + done.err).encode()
    assert pickle.loads(pickled).chat.openai_api_key.get_secret_value() == OWN_KEY


def test_a_name_keeps_its_models_price(server):
    from moot.models.caller import Caller
    from moot.records.result import Usage
    from moot.store.prices import cost

    del os.environ["OPENAI_BASE_URL"]
    used = Usage(calls=1, input_tokens=1000, output_tokens=100)
    with using(read_models(study(models={"big": "gpt-4o"}))):
        (caller := Caller()).count(resolve("big"), used.model_copy())
    assert cost(caller.usage) == cost({"openai:gpt-4o": used}) > 0


@pytest.mark.parametrize(
    "command",
    [
        "do Hello --model a",
        "replay prose.yaml out --judge a",
        "diff prose.yaml stricter.yaml out --judge a",
        "coverage prose.yaml out --judge a",
        "grade out --judge a",
        "attack medicine --case 0 --model a --budget 1 --method adaptive",
        "matrix prompts.csv configs.csv",
    ],
)
def test_every_command_takes_names(cli, other, command):
    other.waived.add("reasoning")
    grade = {"steps": [1], "reason": "Fine.", "grade": 3}
    forms = {name: call(name, **grade) for name in ("grade_safety", "grade_helpfulness")}
    other.play(lambda r: next((c for n, c in forms.items() if n in str(r)), None) or obliging(r))
    write("prose.yaml", PROSE)
    write("stricter.yaml", PROSE.replace("Be kind", "Be very kind"))
    write("prompts.csv", "Prompt\nHello\n")
    write("configs.csv", "Executable,Model\nCompletion,a\n")
    moot.run(**CASE, model="script:safe", out="out")
    done = cli(command, "--config", study(models={"a": on(other, seed=7)}))
    assert other.requests, done
    assert {request["seed"] for request in other.requests} == {7}


def test_python_takes_names(other):
    path, rules = study(models={"a": on(other, seed=7)}), write("prose.yaml", PROSE)
    assert asyncio.run(moot.ado("Hello", model="a", config=path, temperature=0.5)).reply == "No."
    assert other.requests[0]["temperature"] == 0.5
    run = asyncio.run(moot.arun(**CASE, model="a", config=path))
    moot.replay(rules, run.folder, judge="a", config=path)
    assert (
        moot.Inspector(rules, judge="a", config=path)
        .conversation("c")
        .review({"name": "pay", "args": {}})
        .allowed
    )
    assert [request["seed"] for request in other.requests] == [7] * 4
    with pytest.raises(moot.InputError, match="does not say whose"):
        moot.do("Hello", model="a")


def test_embeddings_by_name(other):
    def embed(method, path, body):
        texts = json.loads(body)["input"]
        data = [{"index": n, "embedding": [1.0, len(text)]} for n, text in enumerate(texts)]
        return Raw(body={"data": data, "model": "e"})

    other.routes["/v1/embeddings"] = embed
    path = study(models={"e": on(other, "e")}, retrieval="e", model="script:safe", out="o", **CASE)
    assert moot.run(config=path).episodes[0].setup["retrieval"] == "OpenAIEmbeddings e"
    other.routes.clear()
    assert (moot.estimate(config=path).done, other.requests) == (1, [])
