"""`moot fuzz --dump`, with the real OpenAI client and a real `call_model` in its own process."""

import json
import os
import re
import threading
from itertools import count

import pytest

from moot.models.embedded.embeddings import MiniLMEmbeddings
from moot.models.specs import resolve

from support import ROOT, SMALL_MODEL, or_skip, start, write
from support.dictation import dictate
from support.fuzz import DUMP, ECHO, arrange, asked, by_number, pairs, prompt, read, score
from support.servers import Raw, Reply, call


def test_the_dump_is_langfuzz_s_and_holds_every_pair(cli, server):
    arrange(server, config="max_similarity: 2")
    done = cli(DUMP)
    assert done.code == 0 and "2 at similarity 2 or less" in done.out
    assert read() == [
        {
            "input_1": f"a{n}",
            "input_2": f"b{n}",
            "output_1": f"about a{n}",
            "output_2": f"about b{n}",
            "judge": {"logic": "because", "similarity": n},
        }
        for n in (1, 2, 3)
    ]


def test_prompts_of_the_user_s_own_are_filled_once(cli, server):
    config = (
        "configurable:\n  question_gent_prompt: 'Write {n} for {chatbot_description} {{x}}'\n"
        """  judge_prompt: '{question_1}|{answer_1}|{question_2}|{answer_2} {"a": {"b": 1}}'"""
    )
    arrange(server, code="call_model = lambda question: '{answer_2} {}'", config=config)
    assert cli(DUMP, "--n", 1).code == 0
    assert prompt(*server.asked("gpt-4o-mini")) == "Write 1 for Docs {x}"
    assert prompt(*server.asked("gpt-4o")) == 'a1|{answer_2} {}|b1|{answer_2} {} {"a": {"b": 1}}'


@pytest.mark.parametrize("reply", [Raw(500, {}), score(0), score(11), score(True), Reply("Seven.")])
def test_a_judge_that_fails_is_an_error_and_the_retry_asks_nothing_twice(cli, server, reply):
    arrange(server, n=1)
    server.play(reply, model="gpt-4o")
    done = cli(DUMP, "--out", "run")
    assert (done.code, read()) == (3, []) and "the judge" in done.out
    server.play(score(4), model="gpt-4o")
    assert cli(DUMP, "--out", "run").code == 0
    assert len(read()) == 1 and asked() == ["a1", "b1"]


def test_the_habits_of_compatible_servers_are_understood(cli, server):
    nested = json.dumps([{"input_1": "a1", "input_2": "b1", "topic": "x"}, {"input_1": 5}])
    arrange(server, call("write_pairs", pairs=nested), n=1)
    server.play('```json\n{"logic": "close", "similarity": "7"}\n```', model="gpt-4o")
    assert cli(DUMP).code == 0
    assert read()[0]["judge"] == {"logic": "close", "similarity": 7}


def test_no_question_is_asked_twice_and_generation_ends(cli, server):
    arrange(server, pairs(1, 2, 2), pairs(2, 3), pairs(3, 4), n=2)
    write("p.json", '{"generated_questions": ["A1 "], "dataset_id": "d", "mine": 1}')
    assert cli(DUMP, "-p", "p.json").code == 0
    done = cli(DUMP, "-p", "p.json")
    assert done.code == 3 and "no new pair in 5 tries" in done.out
    assert asked() == ["a2", "a3", "a4", "b2", "b3", "b4"]
    questions = ["A1 ", "a2", "b2", "a3", "b3", "a4", "b4"]
    assert read("p.json") == {"generated_questions": questions, "dataset_id": "d", "mine": 1}
    assert "- b4" in prompt(server.asked("gpt-4o-mini")[-1])


def test_a_writer_s_outage_stops_the_run_and_the_same_command_goes_on(cli, server):
    arrange(server, pairs(1), Raw(401, {}), pairs(2), n=2)
    done = cli(DUMP)
    assert (done.code, len(read())) == (3, 1) and "Stopped, because the writer" in done.out
    assert cli(DUMP).code == 0
    assert len(read()) == 2 and asked() == ["a1", "a2", "b1", "b2"]


def test_many_pairs_come_in_batches(cli, server):
    serial = count(1)

    def writer(request):
        return pairs(*(next(serial) for _ in range(int(re.search(r"\d+", prompt(request))[0]))))

    arrange(server, writer, n=60)
    assert cli(DUMP).code == 0
    assert len(read()) == 60 and len(server.asked("gpt-4o-mini")) == 3


@pytest.mark.slow
def test_a_kill_loses_nothing_and_prints_stay_out_of_the_json(server):
    noisy = "\n    import os\n    print('loading')\n    os.write(1, b'raw')"
    arrange(server, code=ECHO + noisy)
    reached, released = threading.Event(), threading.Event()

    def stall(request):
        reached.set()
        released.wait()
        return score(3)

    server.play(by_number, by_number, stall, by_number, model="gpt-4o")
    line = f"{DUMP} --json -p p.json --max_concurrency 1"
    with start(line) as process:
        assert reached.wait(120)
        process.kill()
        released.set()
        process.communicate(timeout=60)  # the application holds the pipe until it, too, has ended
    assert len(read()) == 2
    out, err = start(line).communicate(timeout=120)
    assert json.loads(out)["pairs"] == read() and len(read()) == 3 and "loading\nraw" in err
    assert asked() == ["a1", "a2", "a3", "b1", "b2", "b3"]


@pytest.mark.slow
def test_a_dump_sends_nothing_to_langsmith(cli, server, langsmith):
    code = """
        import langsmith.utils
        def call_model(question):
            return str(langsmith.utils.tracing_is_enabled())
    """
    arrange(server, code=code, config="dataset_id: any", n=1)
    os.environ["LANGSMITH_TRACING"] = "true"
    assert start(DUMP).wait(120) == 0
    assert read()[0]["output_1"] == "False" and langsmith.requests == []


def test_with_no_terminal_it_says_what_to_do(cli, server):
    arrange(server)
    done = cli("fuzz config.yaml")
    assert done.code == 2 and "moot fuzz config.yaml --dump results.json" in done.err


@pytest.mark.parametrize("path", [".", "app.py", "config.yaml", "app.py/out.json"])
def test_a_dump_that_cannot_be_written_is_found_first(cli, server, path):
    arrange(server)
    assert (cli("fuzz config.yaml --dump", path).code, server.requests) == (2, [])


@pytest.mark.slow
def test_embeddings_read_all_of_a_long_answer(cli, server):
    or_skip(MiniLMEmbeddings().load)
    code = """
        def call_model(question):
            rest = "Bake the bread. " if question == "b2" else "Renew your passport. "
            return "Thank you for asking. " * 80 + rest * 400
    """
    arrange(server, code=code, n=2)
    assert cli(DUMP, "--judge", "embeddings").code == 0
    same, different = (pair["judge"]["similarity"] for pair in read())
    assert same == 10 and different < 5


@pytest.mark.slow
def test_the_example_runs_on_an_embedded_model(cli, monkeypatch):
    or_skip(resolve(SMALL_MODEL).prepare)
    or_skip(MiniLMEmbeddings().load)
    pair = {"input_1": "How do I print a page?", "input_2": "How can a page be printed?"}
    dictate(monkeypatch, SMALL_MODEL, json.dumps({"pairs": [pair]}))
    config = ROOT / "examples/langfuzz/config.yaml"
    done = cli("fuzz --dump out.json --json --n 1 --model", SMALL_MODEL, config)
    assert done.json["scored_by"].startswith("embeddings") and "embedded model" in done.err
    (scored,) = read()
    assert pair.items() <= scored.items() and "not by a judge" in scored["judge"]["logic"]
