"""`moot serve` as a real process."""

import json
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from moot.cli import main

from support.agents import LARGE, constitution, payment
from support.serving import AGENT_TOKEN, AS_APPROVER, real_server

pytest.importorskip("fastapi")

CAP = {"id": "cap", "limit": {"sum": "args.amount", "max": 500, "shared": True}}
EXAMPLE = Path(__file__).parents[2] / "examples" / "node" / "agent.mjs"


def review(client, talk, amount, **more):
    return client.post(f"/v1/conversations/{talk}/review", json=payment(amount) | more).json()


@pytest.mark.parametrize(
    ("flags", "variables", "told"),
    [
        (["--host", "0.0.0.0"], {"MOOT_TOKEN": " "}, "needs a token"),
        (["--host", ""], {}, "needs a token"),
        ([], {"MOOT_TOKEN": "same", "MOOT_APPROVER_TOKEN": "same"}, "must differ"),
        (["--port", "70000"], {}, "from 0 to 65535"),
        (["--question-wait", "soon"], {}, "such as 15m"),
        (["--keep", "1m"], {}, "Raise --keep"),
    ],
)
def test_it_does_not_start_on_bad_input(flags, variables, told, monkeypatch, capsys):
    for name in ("MOOT_TOKEN", "MOOT_APPROVER_TOKEN"):
        monkeypatch.setenv(name, variables.get(name, ""))
    port = [] if "--port" in flags else ["--port", "0"]
    assert main(["serve", constitution(CAP), *port, *flags]) == 2
    assert told in capsys.readouterr().err


def test_a_port_in_use_and_a_missing_extra_are_explained(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "support", "--port", str(taken.getsockname()[1])]) == 2
    assert "is in use" in capsys.readouterr().err
    monkeypatch.setattr("moot.cli.commands.serve.find_spec", lambda name: None)
    assert main(["serve", "support"]) == 2 and "moot[serve]" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--tools", "tools.json"]])
def test_it_says_when_no_tool_name_was_verified(flags, monkeypatch, capsys):
    Path("tools.json").write_text(json.dumps([{"name": "pay", "parameters": {"type": "object"}}]))
    monkeypatch.setattr("moot.server.listening.serve", lambda app, listener: None)
    assert main(["serve", constitution(CAP), "--port", "0", *flags]) == 0
    assert ("With no --tools" in capsys.readouterr().err) == (not flags)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_node_example():
    with real_server("support", "--audit", "a.jsonl", "--mask", "email,paid") as client:
        command, token = ["node", EXAMPLE, str(client.base_url)], {"MOOT_TOKEN": AGENT_TOKEN}
        said = subprocess.check_output(command, env=os.environ | token, text=True, timeout=60)
        client.process.terminate()
        assert client.process.wait(30) == 0
    assert "refund, too soon: Blocked" in said and said.endswith("refund: Refunded $80.\n")
    assert "ann@mail.example" not in Path("a.jsonl").read_text()


@pytest.mark.slow
def test_a_request_in_hand_is_finished_after_sigterm():
    body = json.dumps(payment(5))
    head = (
        "POST /v1/conversations/t/review HTTP/1.1\r\nHost: 127.0.0.1\r\nExpect: 100-continue\r\n"
        f"Authorization: Bearer {AGENT_TOKEN}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    with real_server(constitution(CAP)) as client:
        address = client.base_url.host, client.base_url.port
        with socket.create_connection(address, 30) as held, held.makefile("rb") as answer:
            held.sendall(head.encode())
            assert b"100 Continue" in answer.readline()
            client.process.terminate()
            with pytest.raises(ConnectionError):
                for _ in range(600):
                    socket.create_connection(address, 30).close()
                    time.sleep(0.05)
            with pytest.raises(subprocess.TimeoutExpired):
                client.process.wait(0.5)
            held.sendall(body.encode())
            assert json.loads(answer.read().rpartition(b"\r\n\r\n")[2])["allowed"]
        assert client.process.wait(30) == 0


@pytest.mark.slow
def test_the_flags_for_tools_edits_and_a_candidate():
    Path("tools.json").write_text(json.dumps([{"name": "pay", "parameters": {"type": "object"}}]))
    rules, candidate = constitution(CAP), constitution(LARGE, name="next.yaml")
    flags = ["--tools", "tools.json", "--reload", "--candidate", candidate, "--audit", "a.jsonl"]
    with real_server(rules, *flags) as client:
        assert review(client, "t", 200)["allowed"]
        assert "no tool called" in review(client, "t", 1, name="wire")["text"]
        constitution(CAP, {"id": "never", "require": "args.amount < 0"})
        assert any(review(client, "t", 0)["verdict"] == "block" for _ in range(2000))
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["candidate"]["verdict"] == "ask"


@pytest.mark.slow
def test_after_kill_9_under_load_every_allowed_call_still_counts():
    rules, allowed = constitution(CAP), []

    def pay(talk):
        with suppress(httpx.TransportError):
            while (decision := review(client, talk, 1))["allowed"]:
                allowed.append((talk, decision["id"]))
                if len(allowed) >= 100:
                    client.process.kill()

    with real_server(rules, "--store", "s") as client, ThreadPoolExecutor(8) as threads:
        list(threads.map(pay, range(8)))
    with real_server(rules, "--store", "s") as client:
        assert all(review(client, talk, 1, id=id)["allowed"] for talk, id in allowed)
        assert review(client, "after", 500 - len(allowed) + 1)["verdict"] == "block"
        assert review(client, "after", 500 - len(allowed) - 8)["allowed"]


@pytest.mark.slow
def test_two_servers_share_one_postgresql(postgres):
    flags = [constitution(CAP, LARGE), "--store", postgres.new_database()]
    with real_server(*flags) as one, real_server(*flags) as other, ThreadPoolExecutor(8) as threads:
        asked = review(one, "a%2Fb", 200)
        (listed,) = other.get("/v1/questions", headers=AS_APPROVER).json()["questions"]
        assert (listed["conversation"], listed["id"]) == ("a/b", asked["id"])
        yes = {"json": {"id": asked["id"], "approved": True, "by": "sup"}, "headers": AS_APPROVER}
        answers = threads.map(
            lambda c: c.post("/v1/conversations/a%2Fb/answer", **yes), [one, other] * 2
        )
        assert sorted(each.status_code for each in answers) == [200, 409, 409, 409]

        postgres.stop()
        try:
            assert review(one, "t", 1)["verdict"] == "error"
            assert other.post("/v1/conversations/t/user", json={"text": "Hi."}).status_code == 503
        finally:
            postgres.start()

        calls = [(client, n) for n in range(40) for client in (one, other)]
        found = list(threads.map(lambda c: review(c[0], c[1] % 5, 10, id=str(c[1])), calls))
        assert found[::2] == found[1::2] and sum(each["allowed"] for each in found[::2]) == 30


def test_a_misspelt_tool_stops_the_start(capsys):
    Path("tools.json").write_text(json.dumps([{"name": "pay", "parameters": {"type": "object"}}]))
    rules = constitution(CAP | {"tools": ["pya"]})
    assert main(["serve", rules, "--port", "0", "--tools", "tools.json"]) == 2
    assert "Did you mean 'pay'" in capsys.readouterr().err
