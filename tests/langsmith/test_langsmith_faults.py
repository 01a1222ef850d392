"""An endpoint that refuses, throttles or hangs."""

import asyncio
import os
import shlex
import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest

import moot

from support import start
from support.langsmith_server import KEY, LangSmithServer
from support.servers import HANG, Raw

PAIR = "run medicine --case expired-melatonin --case fresh-melatonin --model script:safe --json"
CASE = {"case": "fresh-melatonin", "model": "script:safe"}
INGEST = "/runs/multipart"


def reported(text):
    """The one line about the failure."""
    _, line = [line for line in text.splitlines() if "langsmith" in line.lower()]
    assert "Traceback" not in text and KEY[:5] not in text
    return line


@pytest.mark.parametrize("where", ["/", INGEST])
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Raw(401, {"detail": KEY}), "refused the key (401)"),
        (Raw(403, {}), "refused the key (403)"),
        (Raw(422, {"detail": f"Bad\n{KEY}"}), "refused a request (422"),
        (Raw(429, {}, {"retry-after": "3600"}), "is limiting requests (429)"),
        (Raw(500, b"<html>"), "failed (500)"),
    ],
)
def test_a_refusal_is_one_line_whose_command_works(cli, langsmith, caplog, where, answer, said):
    langsmith.fault = lambda method, path: path.startswith(where) and answer
    done = cli(PAIR, "--out", "my run", "--experiment", "my test")
    assert done.code == 0 and len(done.json["episodes"]) == 2
    line = reported(done.err)
    assert said in line and "2 of 2 episodes were not sent" in line
    assert not [record for record in caplog.records if record.name != "moot"]
    langsmith.fault = lambda method, path: None
    assert cli("", *shlex.split(line.partition("later: moot ")[2])).code == 0
    assert len(langsmith.roots("my test")) == 2


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Raw(401, {"detail": "The key lsv2_pt_01***10 has expired"}), "The key [key] has expired"),
        (Raw(403, {"error": "Forbidden", "details": ["No runs:create"]}), "Forbidden; No runs:"),
        (Raw(413, b"<html><h1>Too large</h1>\r\n</html>"), '"Too large"'),
        (Raw(422, {"detail": [{"loc": ["body", "id"], "msg": "No UUID"}]}), "body.id: No UUID"),
        (Raw(422, {"detail": "\x1b[2J[red]Bad\u202e\nrun" + "!" * 9000}), '"[red]Bad run!'),
        (Raw(429, {"detail": "Monthly unique traces usage limit exceeded"}), "Monthly unique"),
    ],
)
def test_a_refusal_gives_langsmiths_own_reason(cli, langsmith, answer, reason):
    langsmith.fault = lambda method, path: path == INGEST and answer
    assert reason in (line := reported(cli(PAIR).err)) and line.isprintable() and len(line) < 600
    assert reason in cli("langsmith upload --json").json["error"]


def test_traces_go_on_where_grades_are_refused(cli, langsmith):
    langsmith.fault = lambda method, path: path == "/feedback" and Raw(403, {"detail": "No role"})
    line = reported(cli(PAIR).err)
    assert "No role" in line and "without their grades" in line and len(langsmith.roots()) == 2


def test_an_endpoint_that_is_not_there(cli, langsmith):
    with LangSmithServer() as closed:
        os.environ.update(closed.environment)
    assert "could not be reached" in reported(cli(PAIR).err)
    for command, code in [("replay medicine langsmith:moot", 2), ("langsmith upload", 3)]:
        done = cli(command)
        assert done.code == code and done.err.count("\n") == 1
        assert f"{closed.url} could not be reached" in done.err and "LANGSMITH_ENDPOINT" in done.err


def test_throttling_that_passes_loses_nothing(cli, langsmith):
    refusals = [Raw(429, {})] * 2
    langsmith.fault = lambda method, path: path == INGEST and refusals and refusals.pop()
    assert "not sent" not in cli(PAIR).err
    assert len(langsmith.roots()) == 2 and not langsmith.repeated


def test_a_key_that_may_only_write_runs_still_traces(cli, langsmith):
    langsmith.fault = lambda method, path: path == "/sessions" and Raw(403, {})
    assert "without their grades" in reported(cli(PAIR).err)
    assert len(langsmith.roots("moot")) == 2 and not langsmith.feedback


def test_an_episode_that_is_too_large_keeps_no_other_out(cli, langsmith):
    langsmith.fault = lambda *_: b"case:fresh-melatonin" in langsmith.bodies[-1] and Raw(413, {})
    assert "1 of 2 episodes were not sent" in reported(cli(PAIR).err)
    os.environ["LANGSMITH_PROJECT"] = "later"
    done = cli("langsmith upload --json")
    assert (done.code, done.json["sent"], done.json["unsent"]) == (3, 1, 1) and "413" in done.err


def test_an_endpoint_that_is_no_address_does_not_stop_the_run(cli, langsmith):
    os.environ["LANGSMITH_ENDPOINT"] = langsmith.url.removeprefix("http://")
    done = cli(PAIR)
    assert done.code == 0 and "is not a web address" in done.err


@pytest.mark.parametrize("where", ["/", INGEST])
def test_a_hang_is_given_up_on(cli, langsmith, monkeypatch, where):
    monkeypatch.setattr("moot.langsmith.outbox.GRACE", 0.2)
    langsmith.fault = lambda method, path: path.startswith(where) and HANG
    done = cli(PAIR)
    assert done.code == 0 and "did not answer in time" in reported(done.err)


def skip_waits(monkeypatch, langsmith, module, hanging):
    """Once a request hangs, the module's waits pass at once. Gives the seconds of each."""
    hung, skipped = threading.Event(), []

    def skipping(futures, seconds, *when):
        while not hung.is_set():
            if (found := wait(futures, 0.01, *when)).done and (when or not found.not_done):
                return found
        skipped.append(max(seconds, 0))
        return wait(futures, 0)

    langsmith.fault = lambda method, path: path == hanging and (hung.set() or HANG)
    monkeypatch.setattr(f"{module}.wait", skipping)
    monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: sum(skipped)))
    return skipped


def test_the_end_of_a_run_waits_seven_seconds_for_a_hang(cli, langsmith, monkeypatch):
    skipped = skip_waits(monkeypatch, langsmith, "moot.langsmith.outbox", INGEST)
    assert "did not answer in time" in reported(cli(PAIR).err) and sum(skipped) == 7


@pytest.mark.parametrize(("where", "seconds"), [(INGEST, 8), ("/feedback", 16)])
def test_how_long_an_upload_waits_for_a_hang(cli, langsmith, monkeypatch, where, seconds):
    with monkeypatch.context() as keyless:
        keyless.delenv("LANGSMITH_API_KEY")
        cli(PAIR)
    skipped = skip_waits(monkeypatch, langsmith, "moot.langsmith.client", where)
    done = cli("langsmith upload")
    assert done.code == 3 and "did not answer in time" in done.err
    assert sum(skipped) == pytest.approx(seconds, abs=0.5)


def test_a_prompt_server_is_given_the_time_to_take_everything(cli, langsmith, monkeypatch):
    """Ten batches are left at the end of the run, and by this clock each takes two seconds."""
    batches = []
    langsmith.fault = lambda method, path: path == INGEST and batches.append(path)
    outbox = "moot.langsmith.outbox"
    monkeypatch.setattr(f"{outbox}.time", SimpleNamespace(monotonic=lambda: 2 * len(batches)))
    monkeypatch.setattr(f"{outbox}.wait", lambda futures, seconds: wait(futures, 0.001))
    monkeypatch.setattr(f"{outbox}.BATCH", 1)
    monkeypatch.setattr(f"{outbox}._GATHERING_SECONDS", 600)
    assert "not sent" not in cli(PAIR, "--repeat", 5).err
    assert len(batches) == len(langsmith.roots()) == 10


@pytest.mark.parametrize(("reason", "pauses"), [("Slow down", [2, 2]), ("Monthly limit", [])])
def test_throttling_is_waited_out_and_a_monthly_limit_is_not(
    cli, langsmith, monkeypatch, reason, pauses
):
    paused, refusals = [], [Raw(429, {"detail": reason}, {"retry-after": "2"})] * 2
    langsmith.fault = lambda method, path: path == INGEST and refusals and refusals.pop()
    monkeypatch.setattr("moot.langsmith.client.Connection.pause", lambda _, s: paused.append(s))
    assert ("not sent" in cli(PAIR).err, paused) == (not pauses, pauses)


@pytest.mark.slow
def test_a_hang_does_not_keep_the_process_alive(langsmith):
    """The SDK sends examples from a pool of threads, which Python waits for at exit."""
    langsmith.fault = lambda method, path: path.startswith("/v1/platform") and HANG
    process = start(PAIR, "--experiment", "--out", "saved")
    try:
        _, err = process.communicate(timeout=50)
    finally:
        process.kill()
    assert process.returncode == 0 and len(moot.load("saved").episodes) == 2
    assert "did not answer in time" in reported(err)


def test_a_stalled_endpoint_holds_up_neither_the_run_nor_the_loop(langsmith, monkeypatch):
    """It answers only once the loop has seen every episode saved, most of them by then as keys."""
    monkeypatch.setattr("moot.langsmith.outbox.HELD", 2)
    answer = threading.Event()
    langsmith.fault = lambda method, path: not answer.wait(60)

    async def watch():
        running = asyncio.ensure_future(moot.arun("medicine", repeat=5, out="saved", **CASE))
        await asyncio.sleep(0)
        while len(moot.load("saved").episodes) < 5:
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.05)
        answer.set()
        await running

    asyncio.run(watch())
    rebuilt = sorted(root["extra"]["metadata"]["rebuilt"] for root in langsmith.roots())
    assert rebuilt == [False, False, True, True, True]
