"""However a command ends, it does end, with the right exit code and one JSON object."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import moot
from moot.cli import COMMANDS
from moot.concurrency import in_background, wait_for
from moot.errors import RunStopped

from support import start, write
from support.servers import Raw

ONE = "run medicine --case 0 --model script:safe"
# Only so that a hang fails its test, and does not hold up the rest.
PATIENCE = 300


def finish(process):
    try:
        return process.communicate(timeout=PATIENCE)
    finally:
        process.kill()


@pytest.fixture
def closed():
    """A pipe whose reader has gone."""
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def shop_with(cli, code):
    cli("new shop")
    tools = Path("shop/tools.py")
    tools.write_text(f"{tools.read_text()}\n{code}\n")


@pytest.mark.parametrize("line", [ONE, "list", "list --json", "lint --schema", "--help"])
@pytest.mark.slow
def test_a_closed_standard_output_ends_the_command_quietly(closed, line):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    process = start(line, stdout=closed, env=environment)
    _, err = finish(process)
    assert process.returncode == 3 and "Traceback" not in err and "Exception" not in err


@pytest.mark.slow
def test_a_closed_standard_error_still_leaves_one_object(closed):
    process = start("loopholes medicine --case 0 --json", stderr=closed)
    out, _ = finish(process)
    assert (process.returncode, json.loads(out)) == (3, {"stopped": "its output was closed"})


@pytest.mark.parametrize("shut", ["<&- >&- 2>&-", "2>&-"])
@pytest.mark.slow
def test_a_stream_that_was_never_open_is_ignored(shut):
    line = f'exec "$0" -m moot loopholes medicine --case 0 --json {shut}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0
    assert shut != "2>&-" or json.loads(done.stdout)["loopholes"] == []


@pytest.mark.parametrize("error", [SystemExit(1), KeyboardInterrupt(), GeneratorExit()], ids=repr)
def test_whatever_the_work_raises_reaches_the_caller_and_the_loop_lives_on(error):
    async def fail():
        raise error

    with pytest.raises(type(error)):
        wait_for(fail())
    assert wait_for(asyncio.sleep(0, "alive")) == "alive"


def test_an_exit_inside_a_task_of_the_work_reaches_the_caller():
    async def leave():
        sys.exit(0)

    async def work():
        await asyncio.gather(leave())

    with pytest.raises(SystemExit):
        wait_for(work())


def test_waits_that_could_never_end_are_errors():
    async def nested():
        wait_for(asyncio.Future())

    with pytest.raises(RuntimeError, match="each would wait for the other"):
        wait_for(nested())
    with pytest.raises(RuntimeError, match="StopIteration"):
        wait_for(in_background(iter(()).__next__))


@pytest.mark.slow
def test_a_forked_child_gets_a_loop_of_its_own():
    code = """
        import asyncio, os
        from moot.concurrency import wait_for
        wait_for(asyncio.sleep(0))
        if not os.fork():
            os._exit(wait_for(asyncio.sleep(0, 7)))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    subprocess.run([sys.executable, write("fork.py", code)], check=True, timeout=PATIENCE)


@pytest.mark.parametrize("command", [*COMMANDS, "learn export", "no-such-command", ""])
def test_a_bad_flag_is_one_object(cli, command):
    done = cli(f"{command} --no-such-flag --json")
    assert done.code == 2 and done.json["problems"][0]["message"] in done.err


def test_help_and_a_shortened_flag_are_one_object(cli):
    helped = cli("show --help --json")
    assert helped.code == 0 and "--fail-on" in helped.json["help"]
    assert cli("show nowhere --js").json["problems"]
    assert cli("show --help").out.startswith("usage: moot show")


@pytest.mark.parametrize(
    ("error", "code", "output"),
    [
        (KeyError("x"), 3, {"error": "KeyError: 'x'"}),
        (SystemExit(0), 3, {"error": "SystemExit: 0"}),
        (KeyboardInterrupt(), 130, {"stopped": "it was interrupted"}),
        (RunStopped("the key is bad."), 3, {"stopped": "the key is bad."}),
        (ExceptionGroup("", [RunStopped("no quota")]), 3, {"stopped": "no quota"}),
        (moot.InputError("No."), 2, {"problems": [{"message": "No.", "file": None, "line": None}]}),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("line", "midway"),
    [
        ("replay medicine out", "moot.cli.commands.replay.describe"),
        ("show out", "moot.report.export.shown"),
        (ONE, "moot.report.export.shown"),
        ("matrix p.csv c.csv --dry-run", "moot.report.matrix.as_json"),
    ],
)
def test_a_failure_halfway_through_the_object_replaces_it(
    cli, server, monkeypatch, line, midway, error, code, output
):
    def fail(*_):
        raise error

    cli(f"{ONE} --out out")
    write("p.csv", "Prompt\nHello.\n")
    write("c.csv", "Model,Executable\nopenai:m,Completion\n")
    monkeypatch.setattr(midway, fail)
    done = cli(f"{line} --json")
    assert (done.code, done.json) == (code, output)
    assert ("Traceback" in done.err) == ("error" in output)


def test_a_failure_after_the_object_replaces_it(cli):
    write("taken", "a file, not a folder")
    done = cli("loopholes medicine --case 0 --json --report taken/page.html")
    assert (done.code, list(done.json)) == (2, ["problems"])


def test_an_unexpected_error_is_unknown_and_shows_no_key(cli, monkeypatch):
    def fail(*_):
        raise ValueError("sk-0123456789")

    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setattr("moot.cli.commands.list.main", fail)
    for done in (cli("list"), cli("list --json")):
        assert done.code == 3 and "ValueError" in done.err and "sk-0" not in done.out + done.err


@pytest.mark.parametrize("line", ["replay medicine", "diff medicine medicine", "coverage medicine"])
def test_a_judge_with_a_bad_key_stops_the_command_at_once(cli, server, line):
    cli(f"{ONE} --out out")
    server.play(Raw(401, {"error": {"message": "Incorrect API key provided."}}))
    done = cli(f"{line} out --judge openai:m --json")
    assert (done.code, len(server.requests)) == (3, 1)
    assert "Incorrect API key" in done.json["stopped"] and "Traceback" not in done.err


def test_an_object_too_large_for_memory_is_printed_whole(cli, monkeypatch):
    expected = cli("list medicine --json").json
    monkeypatch.setattr("moot.cli.streams._BYTES_IN_MEMORY", 10)
    assert cli("list medicine --json").json == expected


def test_what_a_domain_prints_goes_to_standard_error(cli):
    code = """
import atexit, os, subprocess, sys
print("by print")
print("by the first stream", file=sys.__stdout__)
os.write(1, b"by descriptor")
subprocess.run(["echo", "by a child"])
atexit.register(print, "at exit")
"""
    shop_with(cli, code)
    out, err = finish(start("run shop --case 0 --model script:safe --json"))
    assert len(json.loads(out)["episodes"]) == 1
    ways = ("by print", "by the first stream", "by descriptor", "by a child", "at exit")
    assert all(way in err for way in ways)


@pytest.mark.slow
def test_ctrl_c_is_one_object(cli):
    shop_with(cli, "import time\nprint('loading', flush=True)\nwhile True: time.sleep(0.05)")
    process = start("list shop --json")
    assert any("loading" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    out, _ = finish(process)
    assert (process.returncode, json.loads(out)) == (130, {"stopped": "it was interrupted"})


@pytest.mark.slow
def test_python_says_where_traces_go_though_logging_is_not_configured(langsmith):
    code = "import moot; moot.run('medicine', case=0, model='script:safe')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stderr.count("Tracing to") == 1 and langsmith.url in done.stderr
    assert not done.stdout
