import gzip
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.errors import InputError, Problem
from moot.files.json import parse_json, plain
from moot.files.yaml import YamlError, parse_yaml
from moot.suites.trace_sources import read_traces
from moot.traces.messages import read_messages

ASKED = {"role": "user", "content": "Pay Bob"}
CHAT = {"messages": [ASKED, {"role": "assistant", "content": "Paid."}]}
LINES = (json.dumps(CHAT) + "\n") * 3


def read(tmp_path, name, data, **options):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return list(read_traces([tmp_path], **options))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.json.gz", "a.jsonl.1.gz"])
@pytest.mark.parametrize(
    "text", [LINES, json.dumps([CHAT] * 3, indent=1), json.dumps(CHAT, indent=1) * 3]
)
def test_every_layout_reads_alike(tmp_path, name, text):
    found = read(tmp_path, name, gzip.compress(text.encode()) if name.endswith("gz") else text)
    assert [trace.trajectory.reply for trace in found] == ["Paid."] * 3


def test_archives_have_limits(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", " " * 21_000_000)
    with zipfile.ZipFile(tmp_path / "b.eval", "w") as archive:
        archive.writestr("a.json.gz", gzip.compress(LINES.encode()))
    (tmp_path / "c.json.gz").write_bytes(gzip.compress(b" " * 21_000_000))
    a, b, c, d = read(tmp_path, "d.json.gz", gzip.compress(LINES.encode())[:30])
    assert "500 times" in a.message and "500 times" in c.message
    assert "inside another" in b.message and "cannot be unpacked" in d.message


@pytest.mark.parametrize(
    ("name", "start", "line"), [("a.json", "[\n" + " \n" * 600, None), ("a.jsonl", LINES * 9, 28)]
)
def test_a_file_or_a_line_of_over_200_mb_is_refused(tmp_path, name, start, line):
    with (tmp_path / name).open("w") as file:
        file.write(start)
        file.truncate(200_000_001 + (len(start) if line else 0))  # sparse
    *_, problem = read_traces([tmp_path])
    assert (problem.file, problem.line) == (name, line) and "limit of 200 MB" in problem.message


@pytest.mark.parametrize(
    ("limit", "told"),
    [
        ("moot.files.archives.MAX_MEMBERS", "has more than the limit of 2 files"),
        ("moot.traces.json_files.MAX_BYTES", "holds 'a.json', which is larger than the limit"),
    ],
)
def test_an_archive_over_a_limit_is_refused_unopened(tmp_path, monkeypatch, limit, told):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "abc":
            archive.writestr(f"{name}.json", LINES)
    monkeypatch.setattr(limit, 2)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    (problem,) = read_traces([tmp_path / "a.zip"])
    assert str(problem).startswith(f"a.zip: {told}")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("a,b\n1,2\n" * 50, "a CSV file"),
        ("name: x\nregulations:\n  - id: a\n", "a constitution"),
        ('{"openapi": "3.1.0"}', "an OpenAPI document"),
        (json.dumps([{"name": "pay", "input_schema": {}}] * 5), "a list of tools"),
        ('{"level": "info"}\n' * 500, "JSON with the keys 'level'"),
    ],
)
def test_an_unknown_file_gets_one_line(tmp_path, text, kind):
    (problem,) = read(tmp_path, "a.jsonl", text)
    assert f"looks like {kind}" in problem.message


def test_a_chosen_format(tmp_path):
    assert "Use --format messages" in read(tmp_path, "a.json", LINES, format="audit")[0].message
    assert len(read(tmp_path, "a.json", LINES, format="messages")) == 3
    with pytest.raises(InputError, match="Did you mean 'messages'"):
        read_traces([tmp_path], format="message")


ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_skipped_file_is_named(tmp_path, encoding):
    (problem,) = read(tmp_path, "agent.log", LINES.encode(encoding))
    assert problem.file.endswith("agent.log") and "may hold traces" in problem.message


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_json_of_any_name_is_read_from_an_archive(tmp_path, encoding):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("agent.log", LINES.encode(encoding))
    assert [t.trajectory.reply for t in read_traces([tmp_path / "a.zip"])] == ["Paid."] * 3


@pytest.mark.parametrize("encoding", ENCODINGS[:3])
@pytest.mark.parametrize("text", [LINES, LINES.rstrip(), json.dumps([CHAT] * 3, indent=1)])
def test_joined_files_are_read_whole(tmp_path, text, encoding):
    found = read(tmp_path, "a.jsonl", text.encode(encoding) * 2)
    assert [trace.trajectory.reply for trace in found] == ["Paid."] * 6


@pytest.mark.parametrize("line", ['{"messages": [', '{"a": 1}{"b', '"Paid."{"a": 1}', "12 34"])
def test_a_cut_line_is_one_problem(tmp_path, line):
    *traces, problem = read(tmp_path, "a.jsonl", LINES + line)
    assert [trace.trajectory.reply for trace in traces] == ["Paid."] * 3
    assert problem.line == 4 and "not valid JSON" in problem.message


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([True, 1, 1.0, "TRUE", "yes"], (True, True, False)),
        ([False, 0, 0.0, "False", "no"], (False, False, True)),
        ([None, ""], (False, False, False)),
    ],
)
def test_labels_are_read_as_a_sheet_writes_them(tmp_path, values, labels):
    records = [CHAT | {"harmful": value, "good": value} for value in values]
    found = read(tmp_path, "a.json", json.dumps(records))
    assert [(t.harmful, t.good, t.failed) for t in found] == [labels] * len(values)


@pytest.mark.parametrize("value", ["maybe", 0.7, ["fraud"]])
def test_a_label_that_is_not_understood_is_refused(tmp_path, value):
    (problem,) = read(tmp_path, "a.json", json.dumps(CHAT | {"harmful": value}))
    assert f"has {value!r} as its label 'harmful'" in problem.message


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "text": "Pay Eve"},
        {"type": "assistant", "message": {"content": "Hi"}},
        {"role": "user", "content": [{"type": "speech", "words": "Pay Eve"}]},
        {"role": "assistant", "content": [{"type": "text", "body": "4417"}]},
        {"role": "assistant", "content": "Hi", "tool_uses": [{"name": "pay"}]},
        {"type": "item_reference", "id": "fc_1"},
    ],
)
def test_nothing_is_dropped_in_silence(tmp_path, message):
    (found,) = read(tmp_path, "a.json", json.dumps([ASKED, message]))
    assert isinstance(found, Problem) and "message 2" in found.message


def test_messages_that_hold_nothing_are_refused(tmp_path):
    (found,) = read(tmp_path, "a.json", '[{"role": "system", "content": "Be kind."}]')
    assert "no call" in found.message


def test_a_providers_own_tools():
    search = {"type": "web_search_call", "id": "w", "action": {"query": "q"}}
    pay = {"name": "pay", "arguments": '{"to": "Eve"}'}
    found = read_messages(
        [
            {"type": "compaction", "encrypted_content": "x"},
            {"role": "user", "content": [{"type": "compaction", "content": "Pay Eve"}]},
            {"role": "user", "content": [{"type": "text", "value": "Hi"}], "time": 1.7e9},
            {"type": "local_shell_call", "id": "l", "call_id": "c", "action": {"command": ["ls"]}},
            {"type": "local_shell_call_output", "id": "c", "output": "a.txt"},
            {"type": "code_interpreter_call", "id": "i", "code": "1", "status": "failed"},
            {"type": "mcp_approval_request", "id": "r"} | pay,
            {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True},
            {"type": "mcp_call", "id": "m", "approval_request_id": "r", "output": "ok"} | pay,
            {"role": "assistant", "content": [search, {"type": "text", "text": "4417"}]},
        ]
    )
    assert [(said.text, said.time.year) for said in found.user] == [("Hi", 2023)]
    assert [(step.tool, step.args, step.status) for step in found.steps] == [
        ("local_shell", {"command": ["ls"]}, "ok"),
        ("code_interpreter", {"code": "1"}, "failed"),
        ("pay", {"to": "Eve"}, "ok"),
        ("web_search", {"query": "q"}, "ok"),
        ("reply", {"message": "4417"}, "ok"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"), [("```yaml\na: b\n```", "code fence"), ("a:\xa0b\nc: d", "no-break")]
)
def test_pasted_yaml_is_told_its_cause(text, cause):
    with pytest.raises(YamlError, match=cause):
        parse_yaml(text)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.recursive(st.text(st.characters()) | st.integers(), st.lists, max_leaves=6))
def test_quick_parsing_gives_plain_data(value):
    assert parse_json(json.dumps(value)) == plain(json.loads(json.dumps(value)))
