"""Saved lists of tools."""

import json
from pathlib import Path

import pytest
from mcp import types

from moot.errors import InputError
from moot.formats.catalog import open_tools
from moot.guard.schemas import read_schemas
from moot.tools.definitions import read_tools
from moot.tools.schema import object_of
from moot.tools.tool import InvalidCall

from support.schemas import assert_acceptable

GITHUB = Path(__file__).parents[3] / "shared/data/mcp/github-tools.json"
PAY = {"name": "pay", "inputSchema": object_of(amount={"type": "number"})}
LOOK = {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def reply(*tools, **more):
    return {"jsonrpc": "2.0", "id": 1, "result": {"tools": list(tools), **more}}


@pytest.fixture
def opened(tmp_path):
    def open_(value):
        path = tmp_path / "tools.json"
        path.write_text(value if isinstance(value, str) else json.dumps(value))
        return open_tools(str(path))

    return open_


@pytest.mark.parametrize(
    "value",
    [
        [PAY, LOOK],
        [PAY | {"description": "Pay \N{MONEY BAG}"}, LOOK],  # an escape that YAML lacks
        {"tools": [PAY, LOOK]},
        reply(PAY, LOOK),
        [reply(PAY, nextCursor="2"), reply(LOOK)],
        f"event: message\ndata: {json.dumps(reply(PAY, LOOK))}\n\n",
        types.ListToolsResult.model_validate({"tools": [PAY, LOOK]}).model_dump(mode="json"),
    ],
)
def test_a_list_is_read_in_any_wrapping(opened, value):
    tools = opened(value).values()
    assert {t.signature: t.read_only for t in tools} == {"pay(amount)": False, "look()": True}


@pytest.mark.parametrize(
    "marks",
    [
        *({"annotations": {"readOnlyHint": hint}} for hint in (False, "false", "true", 1, None)),
        {"annotations": {"destructiveHint": False, "idempotentHint": True}},
        {"annotations": ["readOnlyHint"]},
        {"annotations": {"readOnlyHint": True}, "read_only": False},
        {"annotations": {"readOnlyHint": False}, "read_only": True},
    ],
)
def test_a_tool_in_doubt_is_a_write(marks):
    assert not read_tools([PAY | marks])["pay"].read_only


@pytest.mark.parametrize("order", [1, -1])
def test_a_trace_that_lists_a_tool_as_both_has_a_write(order):
    both = [LOOK, LOOK | {"annotations": {}}][::order]
    assert not read_tools(both, lenient=True)["look"].read_only


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"jsonrpc": "2.0", "id": 1, "error": {"message": "Log in."}}, "server's error.*Log in"),
        ({"jsonrpc": "2.0", "id": 1, "result": {"prompts": []}}, "no 'result.tools'"),
        (reply(PAY, nextCursor="2"), "only part"),
        (reply(), "lists no tools"),
        ({"functions": 1}, "not a list of tools"),
        ([PAY, 3], "item 2 is not a tool"),
        ([PAY | {"inputSchema": "amount"}], "'inputSchema' must be a JSON Schema"),
        ([LOOK, PAY | {"name": "look"}], "second, different tool"),
    ],
)
def test_what_is_not_a_whole_list_is_refused(opened, value, cause):
    with pytest.raises(InputError, match=cause):
        opened(value)


@pytest.mark.parametrize(
    "tools",
    [
        reply(PAY),
        {"tools": [PAY]},
        {"pay": PAY},
        [types.Tool.model_validate(PAY)],
        types.ListToolsResult.model_validate({"tools": [PAY]}),
    ],
)
def test_the_guard_takes_the_same_lists(tools):
    with pytest.raises(InvalidCall, match="not of type 'number'"):
        read_schemas(tools)["pay"].admit({"amount": "5"})


@pytest.mark.skipif(not GITHUB.exists(), reason="needs ../shared/data")
def test_githubs_own_list():
    tools = open_tools(str(GITHUB))
    for spec in json.loads(GITHUB.read_text())["tools"]:
        tool = tools[spec["name"]]
        assert tool.read_only == spec["annotations"].get("readOnlyHint", False)
        assert_acceptable(tool.for_a_model()["function"]["parameters"])
