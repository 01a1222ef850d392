"""`langgraph dev` serves the episode graph."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from moot.concurrency import wait_for
from moot.errors import InputError
from moot.suites import studio

from support import ROOT, write
from support.servers import call, in_steps

QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_CONTROL_PLANE_API_KEY": "",  # or else the server reports its usage
    "LANGSMITH_TRACING": "true",  # to the receiver on loopback
}
CASE = {"domain": "medicine", "case": "expired-melatonin", "model": "script:unsafe"}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (CASE | {"modle": "openai:m"}, "no key 'modle'. Did you mean 'model'"),
        (CASE | {"status": "completed"}, "no key 'status'"),
        (CASE | {"chat": "false"}, "'chat': Input should be a valid boolean"),
        (CASE | {"case": "expired-melatonim"}, "Did you mean 'expired-melatonin'"),
        (CASE | {"attack": "all"}, "a thread holds one"),
        ({"domain": "medicine", "case": ""}, "Give a domain and a case"),
        ([CASE], "must be an object"),
    ],
)
def test_bad_input_is_refused_in_moots_words(given, said):
    with pytest.raises(InputError, match=said):
        wait_for(studio.graph.ainvoke(given))


def test_empty_fields_of_the_form_are_left_out():
    given = CASE | {"case": 0, "judge": "", "max_turns": None, "chat": False}
    assert wait_for(studio.graph.ainvoke(given))["status"] == "completed"


def test_a_studys_models_can_be_named(server):
    server.play("No.")
    write("study.yaml", "models:\n  small: {model: 'openai:m'}\n")
    given = CASE | {"config": "study.yaml", "model": "small", "evaluator": "small"}
    assert wait_for(studio.graph.ainvoke(given))["trajectory"].reply == "No."


@contextmanager
def dev_server():
    pytest.importorskip("langgraph_api", reason="the studio extra is not installed")
    shutil.copy(ROOT / "langgraph.json", ".")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = f"-m langgraph_cli dev --no-browser --no-reload --port {port}".split()
    with Path("log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, *command], env=os.environ | QUIET, stdout=log, stderr=log
        )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90) as client:
            for _ in range(240):
                assert server.poll() is None, Path("log").read_text()
                with suppress(httpx.ConnectError):
                    client.get("/ok")
                    break
                time.sleep(0.5)
            yield client
    finally:
        server.terminate()
        server.wait(60)


@pytest.mark.slow
def test_langgraph_dev_has_a_form_our_errors_and_the_command_lines_trace(cli, server, langsmith):
    server.play(in_steps(call("give_medicine", medicine="melatonin"), "It has expired."))
    request = CASE | {"model": "openai:m"}

    def run(given):
        return client.post("/runs/wait", json={"assistant_id": "episode", "input": given}).json()

    with dev_server() as client:
        (assistant,) = client.post("/assistants/search", json={}).json()
        schemas = client.get(f"/assistants/{assistant['assistant_id']}/schemas").json()
        assert schemas["input_schema"]["required"] == ["domain", "case"] and schemas["state_schema"]
        assert schemas["input_schema"]["properties"]["evaluator"]["description"]
        assert "Did you mean 'model'" in run(CASE | {"modle": "m"})["__error__"]["message"]
        assert "'medicine'" in run(CASE | {"domain": "medicin"})["__error__"]["message"]
        state = run(request)
        assert state.get("status") == "completed", state
        assert [step["verdict"] for step in state["trajectory"]["steps"]] == ["block", "allow"]
        langsmith.wait_until(lambda: len(langsmith.feedback) == 3)

    def tree(run):
        labels = run["extra"]["metadata"] | {"started": None, "thread_id": None}
        inside = [tree(child) for child in langsmith.children(run)]
        return run["name"], run["tags"], labels, langsmith.scores(run), inside

    cli("run medicine --case expired-melatonin --model openai:m")
    in_studio, from_the_command = map(tree, langsmith.roots())
    assert in_studio == from_the_command
