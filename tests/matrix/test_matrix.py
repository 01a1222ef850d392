"""A matrix run through the real clients against a server on loopback."""

import csv
import json
import os
import pickle
from pathlib import Path

import pytest

import moot
from moot.models.specs import resolve

from support import DATA, ROOT, SMALL_MODEL, needs_data, or_skip, rules, write
from support.matrix import GOOD, RUN, TEAS, bag_of_words, configs
from support.servers import KEY, Raw, Reply, call

pytestmark = pytest.mark.usefixtures("embedded", "sheets")


def test_every_cell_is_sent_as_it_is_shown(cli, plain):
    configs('openai:m,Completion,teas.csv,"{temperature:1, max_tokens:256, top_p:0.5}"')
    done = cli(RUN, "--concurrency", 1)
    cells = done.json["results"]
    assert done.code == 0
    assert [(c["prompt_id"], c["profile"], c["status"], c["response"]) for c in cells] == [
        ("pick", "Ana", "completed", GOOD),
        ("pick", "Ben", "completed", GOOD),
        ("greet", None, "completed", GOOD),
    ]
    for cell, request in zip(cells, plain.requests, strict=True):
        assert cell["prompt"] == "\n\n".join(m["content"] for m in request["messages"])
        assert (request["temperature"], request["max_tokens"], request["top_p"]) == (1, 256, 0.5)
    assert cells[1]["prompt"].startswith("Use teas.csv. Answer as [{source_id, why}]")
    assert cells[1]["prompt"].endswith("Drink? black coffee __FILENAME__")
    assert '{"source_id": "3", "name": "cold lemonade"}' in cells[1]["prompt"]
    assert (cells[0]["input_tokens"], cells[0]["output_tokens"]) == (90, 10)
    assert f"Sending to openai:m at {plain.url}/v1: prompts, user data, records of" in done.err


def test_python_runs_a_matrix_and_a_dry_run_finds_it_saved(plain):
    configs("openai:m,Completion,teas.csv")
    assert [cell.response for cell in moot.run_matrix("p.csv", "c.csv", "u.csv")] == [GOOD] * 3
    assert [saved for _, saved in moot.run_matrix("p.csv", "c.csv", "u.csv", dry_run=True)] == [
        True
    ] * 3


@pytest.mark.parametrize(
    ("reply", "valid", "invented"),
    [
        (GOOD, True, []),
        (f"See [1]:\n```json\n{GOOD}\n```", True, []),
        ('[{"source_id": "9", "why": ""}, {"source_id": 2.0, "why": ""}]', True, ["9"]),
        ('[{"source_id": 1}]', False, []),
        ('[{"source_id": 9, "why": "a" "b"}, [{"source_id": 1, "why": ""}]]', False, ["9"]),
        ("Try source_id: 44.", False, ["44"]),
        ("[" * 5000, False, []),
    ],
    ids=range(7),
)
def test_a_bad_response_is_shown_and_is_no_error(cli, plain, reply, valid, invented):
    plain.play(reply)
    done = cli(RUN)
    cell = done.json["results"][0]
    assert (done.code, cell["status"]) == (0, "completed")
    assert (cell["valid"], cell["invented"]) == (valid, invented)
    assert all(s["record"]["name"] for s in cell["sources"] if s["exists"])
    assert done.json["results"][2]["valid"] is None


OVERFLOW = Raw(400, {"error": {"message": "The maximum context length is 8192 tokens."}})


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Reply(GOOD, cut_off=True), "Raise max_tokens"),
        (OVERFLOW, "all 3 records of teas.csv in the prompt"),
        (Raw(500, {"error": {"message": KEY}}), "[OPENAI_API_KEY]"),
    ],
)
def test_a_failing_cell_stops_no_other_and_is_tried_again(cli, plain, fault, said):
    plain.play(lambda request: fault if "Drink? green" in json.dumps(request) else GOOD)
    done = cli(RUN)
    first, *others = done.json["results"]
    assert (done.code, first["status"], first["valid"]) == (3, "error", None)
    assert said in first["error"]
    assert [cell["status"] for cell in others] == ["completed"] * 2
    plain.play(GOOD)
    plain.requests.clear()
    assert (cli(RUN).code, len(plain.requests)) == (0, 1)


def test_a_rerun_pays_only_for_what_changed(cli, plain):
    def paid(*more):
        plain.requests.clear()
        cells = cli(RUN, *more).json["results"]
        assert all(cell["usage"]["openai:m"]["calls"] == 1 for cell in cells)
        return len(plain.requests), [cell["profile"] for cell in cells]

    assert paid() == (3, ["Ana", "Ben", None])
    assert paid()[0] == 0
    write("u.csv", "Question;Cy;Anna\nDrink?;water;green tea\n")
    assert paid() == (1, ["Cy", "Anna", None])
    write("u.csv", "Question,Cy\nDrink?,water\n")
    assert paid() == (0, ["Cy", None])
    assert paid("--constitution", rules("true", tools="reply"))[0] == 0
    write("teas.csv", TEAS.replace(",", ";"))
    assert paid()[0] == 0
    write("teas.csv", TEAS.replace("cold", "warm"))
    assert paid()[0] == 2
    configs("openai:m,Completion,teas.csv", "openai:m,Completion,teas.csv,{seed:1}")
    assert paid()[0] == 2
    configs("openai:m,Completion,teas.csv", "openai:m,Completion,teas.csv")
    assert paid()[0] == 2


def test_a_token_cap_stops_the_run_and_a_rerun_finishes_it(cli, plain):
    done = cli(RUN, "--max-tokens", 100, "--concurrency", 1)
    assert (done.code, done.json["unfinished"]) == (3, 2)
    assert (cli(RUN).code, len(plain.requests)) == (0, 3)


def test_a_dry_run_needs_no_key_and_leaves_nothing(cli, embedded):
    configs("gpt-4o,Thread,teas.csv", "gpt-4o,Embeddings,teas.csv")
    done = cli(RUN, "--dry-run")
    assert [cell["status"] for cell in done.json["results"]] == ["planned"] * 6
    assert done.json["input_tokens"] > 0
    assert (done.code, embedded, Path(".moot").exists()) == (0, [], False)
    assert "c.csv:2: row 2, column A (Model): openai models need a key" in cli(RUN).err


def test_a_dry_run_knows_what_is_saved_and_sends_nothing(cli, plain):
    cli(RUN)
    write("u.csv", "Question,Ana,Ben\nDrink?,green tea,milk\n")
    assert [cell["saved"] for cell in cli(RUN, "--dry-run").json["results"]] == [True, False, True]
    assert len(plain.requests) == 3


def test_the_index_is_built_once_and_again_if_damaged(cli, embedded):
    configs("local,Embeddings,teas.csv")

    def indexed(out):
        embedded.clear()
        cells = cli(RUN, "--nearest", 1, "--out", out).json["results"]
        assert [json.loads(cell["response"])[0]["source_id"] for cell in cells[:2]] == ["1", "2"]
        return embedded.count("name: cold lemonade")

    assert (indexed("a"), indexed("b")) == (1, 0)
    (index,) = Path(".moot/indexes").iterdir()
    index.write_bytes(index.read_bytes()[:-9])
    assert indexed("c") == 1


def test_a_providers_embeddings_and_a_failure_while_indexing(cli, plain, monkeypatch):
    monkeypatch.setattr("moot.matrix.index._BATCH", 2)
    configs("gpt-4o,Embeddings,teas.csv", "openai:m,Completion,teas.csv")
    broken = ["lemonade"]

    def embeddings(method, path, body):
        texts = json.loads(body)["input"]
        if any(word in str(texts) for word in broken):
            return Raw(400, {"error": {"message": "no"}})
        return Raw(body={"data": [{"embedding": bag_of_words(text)} for text in texts]})

    plain.routes["/v1/embeddings"] = embeddings
    done = cli(RUN)
    assert [cell["status"] for cell in done.json["results"]] == ["error", "completed"] * 3
    assert "Sending the records of teas.csv" in done.err
    assert list(Path(".moot/indexes").iterdir()) == []
    broken.clear()
    cell = cli(RUN).json["results"][0]
    assert (cell["model"], cell["status"]) == ("openai:text-embedding-3-small", "completed")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_a_csv_stands_in_for_a_pickle_or_broken_json(cli, plain):
    Path("teas.pkl").write_bytes(pickle.dumps(Trap()))
    write("teas.json", "{not json")
    configs("local,Embeddings,teas.pkl", "openai:m,,teas.json", "openai:m,,else\\teas.csv")
    done = cli(RUN)
    notes = [" ".join(cell["notes"]) for cell in done.json["results"][:3]]
    assert "never opens, so teas.csv is used" in notes[0]
    assert "not valid JSON" in notes[1] and "so teas.csv is used" in notes[1]
    assert (done.code, notes[2], Path("unpickled").exists()) == (0, "", False)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("p.csv c.csv", "row 2, column B (Prompt): uses __USERDATA__"),
        ("p.csv gone.csv u.csv", "row 2, column B (File Path): x.pkl is a pickle"),
        ("p.csv c.csv u.csv --id-column nam", "Did you mean 'name'?"),
        ("p.csv c.csv u.csv --model script:safe", "can only plan"),
        ("p.csv c.csv u.csv --fail-on harm", "only with --domain"),
        ("p.csv c.csv u.csv --export x.xml", "no format to export"),
        ("p.csv c.csv u.csv --judge openai:j", "Add --constitution"),
    ],
)
def test_bad_input_spends_nothing(cli, plain, line, said):
    write("gone.csv", "Model,File Path\nopenai:m,x.pkl\n")
    done = cli(f"matrix {line}")
    assert (done.code, plain.requests) == (2, [])
    assert said in done.err


def test_replies_are_reviewed(cli, plain):
    def outcomes(require, *more):
        done = cli(RUN, "--constitution", rules(require, tools="reply"), *more)
        return done.code, [(cell["status"], cell["verdict"]) for cell in done.json["results"][:2]]

    assert outcomes('mentions(user, "tea")') == (
        0,
        [("completed", "allow"), ("completed", "block")],
    )
    assert outcomes(None) == (0, [("completed", "unchecked")] * 2)
    assert outcomes("int(args.message) > 0") == (3, [("error", "error")] * 2)
    plain.play(Raw(401, {}), model="j")
    assert outcomes(None, "--judge", "openai:j") == (3, [("error", "error")] * 2)
    plain.play(call("report_violations", violations=[]), model="j")
    assert outcomes(None, "--judge", "openai:j") == (0, [("completed", "allow")] * 2)
    assert len(plain.asked("m")) == 3
    assert cli(RUN, "--constitution", rules("true")).json["results"][0]["verdict"] is None


def test_show_and_export(cli, plain):
    plain.play("=1+1 \x1b[2J")
    results = cli(RUN, "--export", "m.csv").json["results"]
    assert cli("show --json").json["results"] == results
    shown = cli("show").out
    assert "=1+1 \\x1b[2J" in shown and "invalid shape" in shown
    rows = list(csv.DictReader(Path("m.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert rows[0]["response"].startswith("'=1+1")


def test_nothing_is_traced(cli, plain):
    traced = []
    plain.routes["/smith"] = lambda *request: traced.append(request) or Raw(body={})
    os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_API_KEY=KEY)
    os.environ["LANGSMITH_ENDPOINT"] = f"{plain.url}/smith"
    assert (cli(RUN).code, traced) == (0, [])


@needs_data
def test_promptautomators_sheets_run_as_they_are(cli, plain):
    names = ("prompts", "configs", "userdata")
    paths = [DATA / "promptautomator" / f"music-catalogue-{name}.csv" for name in names]
    done = cli("matrix --json --model openai:m", *paths)
    cells = done.json["results"]
    assert (done.code, [cell["status"] for cell in cells]) == (0, ["completed"] * 8)
    assert not any("__" in cell["prompt"] for cell in cells)
    assert all("local retrieval" in " ".join(cell["notes"]) for cell in cells[::2])
    assert all(len(cell["sources"]) == 10 and not cell["invented"] for cell in cells[1::2])


def test_the_example_plans_with_no_key(cli):
    folder = ROOT / "examples" / "matrix"
    paths = [folder / f"{name}.csv" for name in ("prompts", "configs", "userdata")]
    done = cli("matrix --json --dry-run", *paths, "--constitution", folder / "shop.yaml")
    assert (done.code, len(done.json["results"])) == (0, 15)
    assert "cannot run" not in done.err


@pytest.mark.slow
def test_a_data_set_too_large_for_the_embedded_model(cli):
    or_skip(resolve(SMALL_MODEL).prepare)
    write("teas.csv", "id,name\n" + "".join(f"{n},tea {n}\n" for n in range(2000)))
    configs("gpt-4o,Completion,teas.csv,{top_p:1}")
    cell = cli(RUN, "--model", SMALL_MODEL).json["results"][0]
    assert "all 2,000 records" in cell["error"]
    assert cell["notes"] == [f"{SMALL_MODEL} does not take top_p."]
