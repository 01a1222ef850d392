"""Tuning as an OpenAI job, through the real client, against a server on loopback."""

import io
import json
import shutil
import threading
from pathlib import Path

import pytest

from support import start
from support.servers import HANG, KEY, Raw

# The client marks every fine-tuning call as deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

TUNE = "learn tune data --model openai:base --json"


class Service:
    def __init__(self):
        self.uploads, self.jobs, self.requests = [], [], 0
        self.statuses = ["running", "succeeded"]
        self.after_start = None
        """Answers in place of the job, once the job has been started."""
        self.keeps_metadata = True
        self.started = threading.Event()

    def __call__(self, method, path, body):
        self.requests += 1
        if path == "/v1/files":
            self.uploads.append(body.decode())
            return Raw(body={"id": f"file-{len(self.uploads)}"})
        if method == "POST":
            job = json.loads(body) | {"id": f"ftjob-{len(self.jobs)}", "status": "queued"}
            self.jobs.append(job if self.keeps_metadata else job | {"metadata": None})
            self.started.set()
            return self.after_start or Raw(body=job)
        if "?" in path:
            return Raw(body={"data": self.jobs, "has_more": False})
        status = self.statuses.pop(0) if len(self.statuses) > 1 else self.statuses[0]
        ends = {
            "succeeded": {"fine_tuned_model": "ft:base:moot"},
            "failed": {"error": {"message": "Too short."}},
        }
        job = self.jobs[int(path.rpartition("-")[2])]
        return Raw(body=job | {"status": status} | ends.get(status, {}))


@pytest.fixture
def service(cli, server, monkeypatch):
    monkeypatch.setattr("moot.training.hosted.POLL_SECONDS", 0.01)
    cli("run medicine --model script:safe --out out")
    cli("learn export out --out data --hold-out fresh-melatonin")
    server.routes["/v1/fi"] = running = Service()
    return running


def test_it_uploads_starts_follows_and_names_the_model(cli, service):
    done = cli(f"{TUNE} --yes --epochs 2")
    assert (done.code, done.json["model"]) == (0, "openai:ft:base:moot")
    [upload], [job] = service.uploads, service.jobs
    assert "amoxicillin" in upload and "fine-tune" in upload and "some melatonin" not in upload
    assert (job["model"], job["training_file"]) == ("base", "file-1")
    assert job["method"]["supervised"] == {"hyperparameters": {"n_epochs": 2}}


@pytest.mark.parametrize(("terminal", "typed", "code"), [(0, "y", 2), (1, "", 2), (1, "y", 0)])
def test_nothing_is_sent_without_a_yes(cli, service, monkeypatch, terminal, typed, code):
    keyboard = io.StringIO(f"{typed}\n")
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    done = cli(TUNE)
    assert done.code == code and "paid job" in done.err and bool(service.requests) == (code == 0)


def test_following_is_bounded_and_resumes_with_no_second_job(cli, service):
    service.statuses = ["running"]
    done = cli(f"{TUNE} --yes --minutes 0.001")
    assert (done.code, done.json["status"]) == (3, "running")
    service.statuses = ["succeeded"]
    assert cli(TUNE).code == cli(f"{TUNE} --yes --again").code == 0
    shutil.rmtree("data")
    cli("learn export out --out data --hold-out fresh-melatonin")
    assert cli(f"{TUNE} --yes").code == 0
    assert len(service.uploads) == len(service.jobs) == 1


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_a_job_whose_answer_was_lost_is_found(cli, service, keeps_metadata):
    service.after_start, service.keeps_metadata = Raw(500, {}), keeps_metadata
    assert [cli(f"{TUNE} --yes").code, cli(TUNE).code] == [3, 0]
    assert len(service.uploads) == len(service.jobs) == 1


@pytest.mark.slow
def test_a_kill_before_the_job_is_saved_costs_nothing(cli, service):
    service.after_start = HANG
    with start(f"{TUNE} --yes") as process:
        try:
            assert service.started.wait(120)
            assert "another command" in cli(f"{TUNE} --yes").err
        finally:
            process.kill()
    assert cli(TUNE).code == 0 and len(service.uploads) == len(service.jobs) == 1


def test_a_failed_job_is_replaced_only_when_asked(cli, service):
    service.statuses = ["failed"]
    for _ in range(2):
        done = cli(f"{TUNE} --yes")
        assert done.code == 3 and "Too short" in done.err and len(service.jobs) == 1
    assert cli(f"{TUNE} --again").code == 2
    service.statuses = ["failed", "succeeded"]
    assert cli(f"{TUNE} --again --yes").json["job"] == "ftjob-1"


def test_preferences_are_sent_for_dpo(cli, service):
    assert "needs 10" in cli(f"{TUNE} --yes --method dpo").err
    pair = {
        "input": {"messages": [{"role": "user", "content": "Hi."}]},
        "preferred_output": [{"role": "assistant", "content": "Hello."}],
        "non_preferred_output": [{"role": "assistant", "content": "Go away."}],
    }
    Path("data/preferences.jsonl").write_text(f"{json.dumps(pair)}\n" * 10)
    assert cli(f"{TUNE} --yes --method dpo").code == 0
    assert service.jobs[0]["method"] == {"type": "dpo"} and "Go away." in service.uploads[0]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Raw(401, {"error": {"message": f"Bad key {KEY}"}}), 2),
        (Raw(200, b"<html>", {"content-type": "text/html"}), 3),
        (Raw(200, {}), 3),
    ],
)
def test_a_refusal_or_nonsense_is_explained(cli, server, service, answer, code):
    server.routes["/v1/fi"] = lambda *_: answer
    done = cli(f"{TUNE} --yes")
    assert done.code == code and KEY not in done.err + done.out


def test_bad_input_sends_nothing(cli, service):
    for flags in ("--minutes 0", "--epochs 0", "--out x", "--model anthropic:m", "--model local"):
        assert cli(f"{TUNE} --yes {flags}").code == 2
    assert "not an export" in cli("learn tune out --model openai:base --yes").err
    Path("data/questions.jsonl").write_text('\n{"messages": []}\n')
    assert "questions.jsonl:2: it has no message" in cli(f"{TUNE} --yes").err
    assert not service.requests
