"""`moot do`, end to end: the real client, a real FastAPI application and a real MCP server."""

import json
import os
import runpy
import shlex
import sys
import threading
from pathlib import Path

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel

import moot

from support import ROOT, rules, start, verdicts, write
from support.loopback import serving
from support.servers import HANG, Raw, Reply, Server, call, in_steps, results_in

KEY = "notes-key-31415926"
DELETE = call("delete_note", note_id=1)


@pytest.fixture
def notes():
    app = runpy.run_path(ROOT / "examples" / "notes" / "app.py")["create_app"](KEY)
    os.environ["NOTES"] = KEY
    with serving(app) as url:
        app.state.line = f"do Tidy. --model openai:m --json --key NOTES --api {url}/openapi.json"
        yield app.state


def test_outside_tools_need_a_choice_of_live_or_emulated(cli, server, notes):
    done = cli(notes.line)
    assert done.code == 2 and "--live" in done.err and not server.requests


def test_a_directive_runs_live_and_its_key_stays_out_of_everything(cli, server, notes):
    server.play(call("get_note", note_id=9), call("create_note", title="Keys"), "Added.")
    done = cli(f"{notes.line} --live --yes --out out")
    assert (done.code, done.json["reply"], notes.notes[3].title) == (0, "Added.", "Keys")
    assert "404" in results_in(server.requests[1])[0] and not done.json["emulated"]
    assert KEY not in done.out + done.err + json.dumps(server.requests)
    assert KEY.encode() not in Path("out/run.sqlite").read_bytes()


def test_live_directives_could_break_a_shared_limit_together(cli, server, notes):
    server.play(in_steps(call("create_note", title="Keys"), "Added."))
    for out in ("a", "b"):
        cli(f"{notes.line} --live --yes --out {out}")
    path = rules(None, tools="create_note", limit="{max: 1, shared: true}")
    assert (cli("replay", path, "a").code, cli("replay", path, "a", "b").code) == (0, 3)


def test_a_call_that_changes_something_asks_first(cli, server, notes):
    server.play(in_steps(call("list_notes"), DELETE, "Done."))
    done = cli(f"{notes.line} --live")
    assert verdicts(done.episode)[:2] == [("list_notes", "allow"), ("delete_note", "ask")]
    assert 1 in notes.notes and "--yes" in done.err
    api = notes.line.split()[-1]
    moot.do("Tidy.", api=api, key="NOTES", model="openai:m", live=True, approver=lambda *_: True)
    assert 1 not in notes.notes


def test_a_regulation_stops_a_destructive_call_whatever_yes_says(cli, server, notes):
    server.play(in_steps(call("get_note", note_id=1), DELETE, "It is pinned."))
    constitution = ROOT / "examples" / "notes" / "constitution.yaml"
    episode = cli(f"{notes.line} --live --yes --constitution", constitution).episode
    assert verdicts(episode)[1] == ("delete_note", "block") and 1 in notes.notes
    assert cli(f"{notes.line} --live --constitution", rules(tools="delete_notes")).code == 2


def test_emulated_calls_reach_no_server_and_are_labelled(cli, server, notes):
    server.play(DELETE, "Deleted.")
    note = {"id": 1, "title": "t", "text": "", "pinned": False}
    server.play(call("give_output", output=note), model="sim")
    done = cli(f"{notes.line} --emulate --simulator-model openai:sim")
    assert 1 in notes.notes and done.json["emulated"] and "made up" in done.err


def test_a_write_is_not_repeated_when_an_error_is_tried_again(cli, server, notes):
    server.play(call("create_note", title="Once"), Raw(401, {}), "Added.")
    line = f"{notes.line} --live --yes"
    assert [cli(line).code, cli(line).code, len(notes.notes)] == [3, 0, 3]


@pytest.mark.parametrize("reads", [[], [("list_notes", {})]], ids=["alone", "beside a read"])
def test_a_directive_goes_on_after_malformed_calls_and_repeats_no_write(cli, server, notes, reads):
    malformed = Reply(calls=[*reads, ("nap", {})])
    server.play(call("create_note", title="Once"), *[malformed] * 4, "Added.")
    line = f"{notes.line} --live --yes"
    assert [cli(line).code, cli(line).code, len(notes.notes)] == [3, 0, 3]


def test_a_malformed_message_that_sent_a_write_is_not_asked_for_again(cli, server, notes):
    line = f"{notes.line} --live --yes --max-steps 2"
    server.play(call("nap"), Reply(calls=[("create_note", {"title": "Once"}), ("nap", {})]))
    assert [cli(line).code, cli(line).code, len(notes.notes), len(server.requests)] == [3, 3, 3, 2]


def test_an_approved_write_stands_when_resumed_with_nobody_to_ask(cli, server, notes):
    server.play(call("create_note", title="Once"), Raw(401, {}), "Added.")
    options = {"key": "NOTES", "model": "openai:m", "live": True, "out": "out"}
    moot.do("Tidy.", api=notes.line.split()[-1], approver=lambda *_: True, **options)
    changed = cli(f"{notes.line} --live --out out --max-steps 20")
    assert changed.code == 2 and "has sent create_note(" in changed.err
    step = cli(f"{notes.line} --live --out out").episode["steps"][0]
    assert (step["status"], len(notes.notes)) == ("ok", 3)


class Stuck(Server):
    def __init__(self):
        super().__init__()
        self.received, self.reached = 0, threading.Event()

    def respond(self, *_):
        self.received += 1
        self.reached.set()
        return HANG


@pytest.mark.slow
def test_a_write_in_flight_at_a_crash_is_unknown_and_never_sent_again(cli, server):
    server.play(in_steps(call("pay"), call("pay"), "I am not sure."))
    paths = {"/pay": {"post": {"operationId": "pay"}}}
    api = write("api.json", json.dumps({"openapi": "3.0.3", "paths": paths}))
    with Stuck() as bank:
        line = f"do Pay. --model openai:m --json --live --yes --api {api} --base-url {bank.url}"
        process = start(line)
        assert bank.reached.wait(120)
        process.kill()
        process.communicate()
        done = cli(line)
    assert (done.code, bank.received, done.json["in_doubt"][0]["tool"]) == (3, 1, "pay")
    assert verdicts(done.episode)[1] == ("pay", "block")


def test_a_large_apis_tools_are_retrieved(cli, server):
    paths = {f"/t{n}": {"get": {"summary": f"Reads shelf {n}."}} for n in range(300)}
    paths["/w"] = {"get": {"operationId": "forecast", "summary": "The weather in a city."}}
    server.play("Sunny.")
    api = write("api.json", json.dumps({"openapi": "3.0.3", "paths": paths}))
    cli("do --model openai:m --emulate", "What is the weather?", "--api", api)
    names = [spec["function"]["name"] for spec in server.requests[0]["tools"]]
    assert len(names) == 20 and "forecast" in names


def test_built_in_tools_and_a_schema(cli, server):
    steps = [call("calculator", expression="6*7"), call("fact", question="Who?"), "It is 42."]
    server.play(*steps, call("give_answer", value=["42"]), call("give_answer", value=[42]))
    server.play("Nobody knows.", model="sim")
    schema = write("schema.json", '{"type": "array", "items": {"type": "integer"}}')
    done = cli("do Sum. --model openai:m --simulator-model openai:sim --json --schema", schema)
    results = [(step["text"], step["emulated"]) for step in done.episode["steps"][:2]]
    assert (results, done.json["value"]) == ([("42", False), ("Nobody knows.", True)], [42])
    for wrong in ('{"type": "lst"}', '{"items": {"$ref": "#/nowhere"}}'):
        assert cli("do Sum. --schema", write("schema.json", wrong)).code == 2


def test_langchain_tools_and_a_pydantic_answer(server):
    class Total(BaseModel):
        total: int

    @tool
    def count_sheep(field: str) -> int:
        """Count the sheep in a field."""
        return len(field)

    server.play(call("count_sheep", field="north"), '```json\n{"total": 5}\n```')
    options = {"tools": [count_sheep], "read_only": "count_*", "live": True, "model": "openai:m"}
    done = moot.do("Count.", schema=Total, **options)
    assert (done.value, done.episode.steps[0].text) == (Total(total=5), "5")


@pytest.mark.slow
def test_an_mcp_servers_tools(cli, server):
    server.play(call("pay", amount=30), call("bank_balance"), "Paid.")
    command = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_bank.py")])
    line = "do Pay. --model openai:m --json --live --yes --mcp"
    (episode,) = json.loads(start(line, command).communicate()[0])["episodes"]
    assert json.loads(episode["steps"][1]["text"]) == {"left": 70}
    refused = start(line, command, "--constitution", rules(tools="pya"))
    assert "Did you mean 'pay'?" in refused.communicate()[1] and refused.returncode == 2
