"""Nothing in the environment or in a study silently changes what a named model is sent."""

import inspect
import os

import pytest

import moot

from support import write
from support.servers import KEY, Raw
from support.studies import CASE, PROSE, obliging, on, study

OWN_KEY = "own-0123456789"


@pytest.fixture(autouse=True)
def gateway(server):
    """The environment's server is a gateway, which wants headers of its own."""
    server.play(obliging)
    headers = f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}\nx-api-key: {KEY}"
    os.environ |= {"OPENAI_CUSTOM_HEADERS": headers, "ANTHROPIC_CUSTOM_HEADERS": headers}
    os.environ |= {"OPENAI_ORG_ID": KEY, "OPENAI_PROJECT_ID": KEY, "OWN": OWN_KEY}


@pytest.mark.parametrize(
    "settings", [{}, {"api": "responses"}, {"model": "anthropic:m"}], ids=["chat", "resp", "claude"]
)
def test_the_environments_headers_reach_no_other_server(server, settings):
    own = {"base_url": f"{server.url}/own", "api_key_env": "OWN", "default_headers": {"X-A": "b"}}
    models = {"a": {"model": "openai:m"} | own | settings}
    (episode,) = moot.run(config=study(models=models, model="a", **CASE))
    (headers,) = server.headers
    assert episode.error is None
    assert KEY not in str(headers)
    assert OWN_KEY in str(headers)
    assert headers["x-a"] == "b"


def test_nor_a_server_of_embeddings(server):
    seen, respond = [], server.respond
    server.respond = lambda *request: seen.append(request[2]) or respond(*request)
    server.routes["/own"] = lambda *_: Raw(body={"data": [{"embedding": [1.0], "index": 0}]})
    models = {"e": {"model": "openai:e", "base_url": f"{server.url}/own", "api_key_env": "OWN"}}
    moot.run(config=study(models=models, model="script:safe", retrieval="e", checks="none", **CASE))
    assert seen
    assert all(OWN_KEY in str(headers) and KEY not in str(headers) for headers in seen)


def test_the_gateway_keeps_its_headers_beside_the_models_own_key(server):
    moot.run(config=study(models={"a": on(server, api_key_env="OWN")}, model="a", **CASE))
    (headers,) = server.headers
    assert (headers["x-gateway"], headers["authorization"]) == (KEY, f"Bearer {OWN_KEY}")


@pytest.mark.parametrize(
    ("settings", "flags", "words"),
    [
        ({"extra_body": {"model": "other"}}, "", "moot writes 'model'"),
        ({"extra_body": {"messages": []}}, "", "moot writes 'messages'"),
        ({"stream": True}, "", "moot writes 'stream'"),
        ({"seed": 0, "extra_body": {"seed": 1}}, "", "'seed' is also under 'extra_body'"),
        ({"extra_body": {"temperature": 1}}, "--temperature 0", "is also under 'extra_body'"),
        ({"max_tokens": 5, "max_completion_tokens": 7}, "", "the same limit"),
        ({"max_tokens": 5, "extra_body": {"max_output_tokens": 7}}, "", "the same limit"),
        ({"model": "b"}, "", "'b' is another name in this study"),
        ({"model": "gpt-4o"}, "", "'gpt-4o' is another name in this study"),
        ({"api_key_env": "hf_AbCdEfGh12345678"}, "", "takes a variable's name"),
        ({"api_key_env": "TWO_LINES"}, "", "TWO_LINES holds a character"),
        ({"temprature": 1}, "--model b", "Did you mean 'temperature'?"),
    ],
)
def test_it_is_refused_with_its_line(cli, server, settings, flags, words):
    os.environ["TWO_LINES"] = "first-half\nsecond-half"
    models = {"a": on(server) | settings, "b": on(server), "gpt-4o": on(server)}
    done = cli(f"run {flags} --config", study(models=models, model="a", **CASE))
    assert (done.code, server.requests) == (2, [])
    assert done.err.splitlines()[-1].startswith("study.yaml:")
    assert words in done.err
    assert "AbCdEf" not in done.err
    assert "half" not in done.err


def test_a_command_says_which_of_the_studys_roles_it_leaves_out(cli, server):
    path = study(models={"a": on(server)}, model="a", judge="a")
    done = cli("do Hello --model a --config", path)
    assert "--judge a" in done.err
    assert "--model a" not in done.err
    assert "--judge a" in cli("test --config", path, write("rules.yaml", PROSE)).err


def test_a_model_that_is_not_called_has_no_price_of_nothing(cli, server):
    del os.environ["OPENAI_BASE_URL"]
    for idle in ("openai:unheard-of", on(server)):
        path = study(models={"idle": idle}, model="gpt-4o-mini", evaluator="idle", **CASE)
        found = moot.estimate(config=path)
        assert found.models[1].cost is None
        assert found.cost == found.models[0].cost is not None


def test_a_dry_run_of_an_experiment_needs_no_key(cli):
    done = cli("run medicine --case 0 --model script:safe --experiment --dry-run")
    assert done.code == 0
    assert "It cannot run yet: --experiment needs a key" in done.out
    assert cli("run medicine --case 0 --model script:safe --experiment").code == 2


@pytest.mark.parametrize("name", ["grade", "replay", "diff", "coverage", "test", "draft"])
def test_type_checkers_see_config(name):
    assert "config" in inspect.getfullargspec(inspect.unwrap(getattr(moot, name))).kwonlyargs
