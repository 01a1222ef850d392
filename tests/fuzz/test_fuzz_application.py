"""Whatever a user's `call_model` does, the run goes on."""

import pytest

from support import write
from support.fuzz import DUMP, arrange, read
from support.servers import KEY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [
        ("", "raise ValueError(os.environ['OPENAI_API_KEY'])", "[OPENAI_API_KEY] (app.py:4)"),
        ("", "sys.exit(0)", "raised SystemExit"),
        ("", "raise StopIteration", "StopIteration"),
        ("", "return None", "returned NoneType, which is not text"),
        ("", "os._exit(0)", "crashed or exited"),
        ("", "ThreadPoolExecutor().submit(time.sleep, 999).result()", "did not answer"),
        ("", "os.system('sleep 999')", "did not answer"),
        ("async", "sys.exit(0)", "raised SystemExit"),
        ("async", "raise asyncio.CancelledError", "raised CancelledError"),
        ("async", "await asyncio.to_thread(time.sleep, 999)", "did not answer"),
        ("async", "time.sleep(999)", "did not answer"),
    ],
)
def test_a_fault_in_call_model_costs_one_pair(cli, server, monkeypatch, kind, fault, cause):
    monkeypatch.setattr("moot.fuzz.worker.EXIT_SECONDS", 0)
    code = (
        "import asyncio, os, sys, time\nfrom concurrent.futures import ThreadPoolExecutor\n"
        f"{kind and 'async '}def call_model(question):\n"
        f"    if question == 'a2': {fault}\n    return question\n"
    )
    arrange(server, code=code)
    timeout = 2 if cause == "did not answer" else 60
    done = cli(DUMP, "--json", "--timeout", timeout, "--max_concurrency", 1)
    assert done.code == 3 and KEY not in done.out + done.err
    assert [pair["input_1"] for pair in read()] == ["a1", "a3"]
    (error,) = done.json["errors"]
    assert cause in error["error"] and done.json["findings"] == 2
    assert len(server.asked("gpt-4o")) == 2


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "needs a function `call_model"),
        ("\n#\ndef (", "app.py:2: the 'model_file' cannot be loaded: SyntaxError"),
        ("import absent", "app.py:1: the 'model_file' cannot be loaded: ModuleNotFoundError"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_model_file_that_does_not_load_is_bad_input(cli, server, code, message):
    arrange(server, code=code)
    done = cli(DUMP)
    assert (done.code, server.requests) == (2, []) and message in done.err


def test_max_concurrency_bounds_the_calls_and_is_used(cli, server):
    code = """
        import threading
        from beside import LIMIT
        slots, together = threading.Semaphore(LIMIT), threading.Barrier(LIMIT)
        def call_model(question):
            assert slots.acquire(blocking=False)
            together.wait()
            slots.release()
            return question
    """
    arrange(server, code=code, n=6)
    write("beside.py", "LIMIT = 3")
    assert cli(DUMP, "--max_concurrency", 3).code == 0
