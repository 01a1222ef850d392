"""LangFuzz's config, prompts and persistence file."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.formats.langfuzz import fill, read_config
from moot.fuzz.nodes import fresh

from support import write

BASE = 'chatbot_description: "Chat over docs"\nmodel_file: "app.py"\n'
DUMP = "fuzz config.yaml --dump out.json"


@pytest.fixture(autouse=True)
def application(isolated):
    write("app.py", "def call_model(question): return question")


def test_defaults_and_what_wins():
    config = read_config(write("config.yaml", BASE + "n: 4\nmax_similarity:"), {"n": None})
    assert (config.n, config.max_concurrency, config.n_prefill_questions) == (4, 10, 10)
    assert config.max_similarity == 10
    assert read_config(Path("config.yaml"), {"n": "7"}).n == 7


def test_files_are_found_beside_the_config_and_then_in_the_working_folder():
    path = write("sub/config.yaml", BASE + "persistence-path: p.json")
    assert read_config(path, {}).model_file == "app.py"
    write("sub/app.py", "")
    config = read_config(path, {})
    assert (Path(config.model_file), config.persistence) == (Path("sub/app.py"), Path("sub/p.json"))
    assert read_config(path, {"persistence_path": "p.json"}).persistence == Path("p.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a", "config.yaml:1: must be a map"),
        ("model_file: app.py", "'chatbot_description' is missing"),
        (BASE.replace("app.py", "apps.py"), ":2: 'model_file' names 'apps.py'"),
        (BASE + "n: 0", ":3: 'n' must be a whole number from 1"),
        (BASE + "n: true", ":3: 'n' must be a whole number from 1"),
        (BASE + "configurable:\n  max_similarity: 11", ":4: 'max_similarity' must be"),
        (BASE + "configurable: [1]", ":3: 'configurable' must be a map"),
        (BASE + "judge_model: gpt-4o", ":3: 'judge_model': openai models need a key"),
        (BASE + "judge_prompt: '{answer_1} {anwser_2}'", "Did you mean {answer_2}?"),
        (BASE + "judge_modle: x\nn: x", ":3: unknown key 'judge_modle' is ignored. Did you mean"),
    ],
)
def test_a_bad_config_gets_the_key_and_the_cause(cli, text, message):
    write("config.yaml", text)
    done = cli(DUMP)
    assert done.code == 2 and message in done.err


@pytest.mark.parametrize("flag", ["--n", "--max_concurrency", "--max-similarity", "--timeout"])
def test_a_bad_flag_is_not_blamed_on_the_file(cli, flag):
    write("config.yaml", BASE)
    done = cli(DUMP, flag, 0)
    assert done.code == 2 and "config.yaml" not in done.err


@pytest.mark.parametrize("text", ["{", "[]", "null", '{"generated_questions": [1]}'])
def test_a_damaged_persistence_file_is_left_as_it_is(cli, text):
    write("config.yaml", BASE)
    done = cli(DUMP, "-p", write("p.json", text))
    assert done.code == 2 and "p.json" in done.err and Path("p.json").read_text() == text


PIECES = st.lists(st.sampled_from(["{a}", "{b}", "{", "}", "{}", "x", "{a.real}"])).map("".join)


@given(st.lists(st.sampled_from(["{a}", "{b!r}", "{{", "}}", "x "])).map("".join), PIECES, PIECES)
def test_any_prompt_that_langfuzz_can_fill_is_filled_alike(template, a, b):
    assert fill(template, {"a": a, "b": b}) == template.format(a=a, b=b)


@given(PIECES, PIECES)
def test_values_are_never_filled_in_their_turn(template, value):
    marked = fill(template, {"a": "<A>", "b": "B"})
    assert fill(template, {"a": value, "b": "B"}) == marked.replace("<A>", value)


QUESTIONS = st.text("abAB ", max_size=3).map(str.strip)


@given(st.lists(st.lists(st.tuples(QUESTIONS, QUESTIONS))), st.lists(QUESTIONS))
def test_whatever_a_writer_offers_no_question_comes_twice(batches, history):
    asked = []
    for batch in batches:
        asked += [question for pair in fresh(batch, history + asked) for question in pair]
    assert len(set(asked)) == len(asked) and not {*history, ""} & set(asked)
