import asyncio
import json
import shlex
import sys

import pytest

from moot.errors import InputError
from moot.tools.mcp import mcp_tools
from moot.tools.tool import OutcomeUnknown, ToolError

from support import ROOT
from support.loopback import Reply, serving
from support.mcp_bank import bank

pytestmark = pytest.mark.slow


def using(server, work=None, **options):
    async def session():
        async with mcp_tools(server, **options) as tools:
            return await work(tools)

    return asyncio.run(session())


def test_a_server_over_http_receives_each_call_once():
    async def work(tools):
        assert {t.signature: t.read_only for t in tools.values()} == {
            "bank_balance()": True,
            "pay(amount, [wait])": False,
        }
        assert await tools["pay"].send(tools["pay"].validate({"amount": 30})) == "Paid."
        with pytest.raises(ToolError, match="Too much") as refused:
            await tools["pay"].send({"amount": 500})
        assert refused.type is ToolError
        with pytest.raises(OutcomeUnknown, match="no answer within"):
            await tools["pay"].send({"amount": 5, "wait": 60})
        return json.loads(await tools["bank_balance"].send({}))

    paid = []
    with serving(bank(paid).streamable_http_app()) as url:
        assert using(f"{url}/mcp", work, timeout=3) == {"left": 65}
    assert paid == [30, 5]


def test_a_command_is_started_and_its_death_leaves_a_write_unknown():
    async def work(tools):
        await tools["pay"].send({"amount": 1})
        assert json.loads(await tools["bank_balance"].send({})) == {"left": 99}
        with pytest.raises(OutcomeUnknown):
            await tools["crash"].send({})
        raise KeyError("the caller's own")

    with pytest.raises(KeyError, match="the caller's own"):
        using(shlex.join([sys.executable, str(ROOT / "tests/support/mcp_bank.py")]), work)


@pytest.mark.parametrize("command", ["", "'open", "no-such-program", f"'{sys.executable}' -c pass"])
def test_a_command_that_is_no_server_is_bad_input(command):
    with pytest.raises(InputError, match="MCP server"):
        using(command)


@pytest.mark.parametrize("hangs", [False, True])
def test_a_url_that_is_no_server_is_bad_input(server, hangs):
    server.routes["/"] = server.hang if hangs else Reply("", 404)
    with pytest.raises(InputError, match="cannot be used") as caught:
        using(f"{server.url}/?token=private", timeout=0.5)
    assert "private" not in str(caught.value)
