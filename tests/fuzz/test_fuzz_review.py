"""The review, in a real pseudo-terminal."""

import json
import os
import select
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import start
from support.fuzz import arrange, asked, by_number, pairs, prompt, read
from support.servers import Raw

pytestmark = pytest.mark.slow

pty = pytest.importorskip("pty")
PROMPT = "q quits: "


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.unread = descriptor, process, ""

    def until(self, text):
        while text not in self.unread:
            assert select.select([self.descriptor], [], [], 120)[0], self.unread
            data = b""
            with suppress(OSError):
                data = os.read(self.descriptor, 4096)
            assert data, self.unread
            self.unread += data.decode(errors="replace")
        seen, _, self.unread = self.unread.partition(text)
        return seen

    def answer(self, keys):
        seen = self.until(PROMPT)
        os.write(self.descriptor, keys.encode())
        return seen

    def end(self):
        self.until("Kept ")
        return self.process.wait(60)


@contextmanager
def review(*flags):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with start("fuzz config.yaml", *flags, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


def kept():
    lines = Path("kept-questions.jsonl").read_text().splitlines()
    return [json.loads(line)["question"] for line in lines]


def test_least_similar_first_and_a_quit_resumes(server, langsmith):
    arrange(server, pairs(6, 9, 2, 4, 1, 3), n=6, config="max_similarity: 6")
    del os.environ["LANGSMITH_API_KEY"]
    os.environ["LANGSMITH_TRACING"] = "true"
    with review() as terminal:
        assert "about a1" in terminal.answer("\n")
        assert "about a2" in terminal.answer("what?\n")
        terminal.answer("1\n")
        assert "about a3" in terminal.answer("2\n")
        assert "about a4" in terminal.answer("q\n")
        assert terminal.end() == 0
    with review() as terminal:
        assert "about a4" in terminal.answer("3\n")
        assert "about a6" in terminal.answer("1\n")
        assert terminal.end() == 0
    assert kept() == ["a1", "b1", "a2", "b3", "a6"]
    assert len(asked()) == 12 and langsmith.requests == []


def test_generation_goes_on_during_the_review_until_enough_wait(server):
    code = "def call_model(question):\n    print('noise')\n    return '\\x1b[2J' + question"
    arrange(server, code=code, n=9)
    reviewing, third = threading.Event(), threading.Event()

    def judge(request):
        if "a2" in prompt(request):
            reviewing.wait()
            third.set()
        return by_number(request)

    server.play(judge, model="gpt-4o")
    with review("--n_prefill_questions", 1, "--max_concurrency", 1) as terminal:
        seen = terminal.until(PROMPT)
        assert r"\x1b[2Ja1" in seen and "noise" not in seen
        reviewing.set()
        assert third.wait(120)
        os.write(terminal.descriptor, b"\x04")
        assert terminal.end() == 0
    assert len(server.asked("gpt-4o")) == 2
    assert "noise" in Path(".moot/fuzz/call_model.log").read_text()


def test_kept_questions_reach_langsmith_even_after_an_outage(server, langsmith):
    arrange(server, n=2)
    with review("-p", "p.json") as terminal:
        terminal.answer("\n")
        terminal.until(PROMPT)
        langsmith.fault = lambda method, path: Raw(403, {})
        os.write(terminal.descriptor, b"2\n")
        assert terminal.end() == 3
    assert kept() == ["a1", "b1", "b2"]
    langsmith.fault = lambda method, path: None
    with review("-p", "p.json") as terminal:
        assert terminal.end() == 0
    assert list(langsmith.datasets) == [read("p.json")["dataset_id"]]
    examples = langsmith.examples.values()
    assert [example["inputs"] for example in examples] == [{"question": q} for q in kept()]
    assert not any(example.get("outputs") for example in examples) and not langsmith.runs


def test_a_wrong_dataset_id_is_found_before_anything_is_spent(server, langsmith):
    arrange(server)
    with review("--dataset_id", "00000000-0000-4000-8000-000000000009") as terminal:
        terminal.until("has no dataset")
        assert (terminal.process.wait(60), server.requests) == (2, [])
