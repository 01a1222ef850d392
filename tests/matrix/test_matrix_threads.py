"""Thread cells, through OpenAI's real client, against a Responses API on loopback."""

import json

import pytest

from support import write
from support.matrix import GOOD, RUN, configs
from support.servers import Raw

pytestmark = pytest.mark.usefixtures("embedded", "sheets")


class Responses:
    """OpenAI's files, vector stores and responses."""

    def __init__(self, server):
        self.asked, self.uploads, self.stores = [], [], []
        self.status, self.store_status, self.indexing = "completed", "completed", "completed"
        for name in ("responses", "files", "vector_stores"):
            server.routes[f"/v1/{name}"] = getattr(self, name)

    def responses(self, method, path, body):
        if "input" not in (request := json.loads(body)):
            return Raw(400, {"error": {"message": "input is missing"}})
        self.asked.append(request)
        text = {"type": "output_text", "text": GOOD, "annotations": []}
        search = {"type": "file_search_call", "id": "fs_1", "queries": [], "status": "completed"}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
        usage = {"input_tokens": 70, "output_tokens": 7, "total_tokens": 77}
        about = {"id": "resp_1", "object": "response", "model": "m", "created_at": 0}
        return Raw(
            body=about | {"status": self.status, "output": [search, message], "usage": usage}
        )

    def files(self, method, path, body):
        self.uploads += [body] if method == "POST" else []
        return Raw(body={"id": f"file-{len(self.uploads)}", "status": "processed"})

    def vector_stores(self, method, path, body):
        if "/files" in path:
            return Raw(body={"status": "in_progress" if method == "POST" else self.indexing})
        self.stores += [body] if method == "POST" else []
        return Raw(body={"id": f"vs_{len(self.stores)}", "status": self.store_status})


@pytest.fixture
def hosted(plain, monkeypatch):
    monkeypatch.setattr("moot.matrix.hosted.POLL_SECONDS", 0)
    return Responses(plain)


def test_threads_share_one_upload_and_one_store(cli, hosted, embedded):
    configs(
        'openai:m,Thread,teas.csv,"{max_tokens:64, seed:1}",,TRUE,TRUE', "openai:n,Thread,teas.csv"
    )
    done = cli(RUN, "--concurrency", 1)
    cell, request = done.json["results"][0], hosted.asked[0]
    assert (done.code, cell["response"], cell["input_tokens"], embedded) == (0, GOOD, 70, [])
    assert cell["notes"] == ["The Responses API does not take seed."]
    assert request["tools"] == [
        {"type": "file_search", "vector_store_ids": ["vs_1"]},
        {"type": "code_interpreter", "container": {"type": "auto", "file_ids": ["file-1"]}},
    ]
    assert (request["max_output_tokens"], request["store"]) == (64, False)
    assert "Uploading teas.csv" in done.err and b'"source_id": "3"' in hosted.uploads[0]
    write("u.csv", "Question,Cy\nDrink?,water\n")
    cli(RUN)
    assert (len(hosted.asked), len(hosted.uploads), len(hosted.stores)) == (8, 1, 1)
    hosted.store_status = "expired"
    configs("openai:o,Thread,teas.csv")
    cli(RUN)
    assert (len(hosted.uploads), hosted.asked[-1]["tools"][0]["vector_store_ids"]) == (1, ["vs_2"])


def test_given_ids_are_reused(cli, hosted):
    configs("openai:m,Thread,file-mine,,asst_old,vs_mine,TRUE", "openai:m,Completion,file-mine")
    thread, completion, *_ = cli(RUN).json["results"]
    search, code = hosted.asked[0]["tools"]
    assert (search["vector_store_ids"], code["container"]["file_ids"]) == (
        ["vs_mine"],
        ["file-mine"],
    )
    assert hosted.uploads == hosted.stores == []
    assert "closed its Assistants API" in thread["notes"][0]
    assert thread["sources"][0]["exists"] is None
    assert "Put a local data set" in completion["error"]


@pytest.mark.parametrize("fault", [{"status": "incomplete"}, {"indexing": "failed"}])
def test_a_thread_that_is_cut_off_or_not_indexed_is_an_error(cli, hosted, fault):
    configs("openai:m,Thread,teas.csv")
    vars(hosted).update(fault)
    assert {cell["status"] for cell in cli(RUN).json["results"]} == {"error"}


@pytest.mark.parametrize(
    ("model", "path", "status"),
    [
        ("openai:m", "responses", 404),
        ("openai:m", "responses", 405),
        ("openai:m", "vector_stores", 404),
        ("anthropic:m", "responses", 500),
    ],
)
def test_elsewhere_a_thread_retrieves_locally(cli, plain, hosted, model, path, status):
    plain.routes[f"/v1/{path}"] = lambda *_: Raw(status, b"no")
    configs("gpt-4o,Thread,teas.csv")
    cell = cli(RUN, "--model", model, "--nearest", 1).json["results"][0]
    assert (cell["status"], hosted.uploads) == ("completed", [])
    assert "local retrieval" in cell["notes"][0]
    assert '"green tea"' in cell["prompt"] and "lemonade" not in cell["prompt"]


def test_a_refused_key_is_no_reason_to_fall_back(cli, plain, hosted):
    plain.routes["/v1/responses"] = lambda *_: Raw(401, {"error": {"message": "bad key"}})
    configs("openai:m,Thread,teas.csv")
    assert "bad key" in cli(RUN).json["results"][0]["error"]
