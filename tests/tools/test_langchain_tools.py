import asyncio
import subprocess
import sys
from typing import Annotated

import pytest
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, Tool, ToolException, tool

from moot.tools.langchain import from_langchain
from moot.tools.tool import InvalidCall, OutcomeUnknown, ToolError

from support.loopback import call


def test_injected_arguments_are_neither_shown_nor_accepted():
    @tool("bank pay")
    def pay(
        amount: int,
        call_id: Annotated[str, InjectedToolCallId],
        user: Annotated[str, InjectedToolArg] = "ann",
    ) -> dict[str, object]:
        """Pay someone."""
        return {"paid": amount, "by": user}

    paying = from_langchain(pay)
    assert (paying.signature, paying.read_only) == ("bank_pay(amount)", False)
    assert call(paying, amount=3) == '{"paid": 3, "by": "ann"}'
    with pytest.raises(InvalidCall, match="user"):
        call(paying, amount=3, user="admin")


def test_a_tool_of_one_string():
    shout = from_langchain(Tool("shout", str.upper, "Shout.", metadata={"readOnlyHint": True}))
    [name] = shout.parameters["required"]
    assert (call(shout, **{name: "hi"}), shout.read_only) == ("HI", True)


@pytest.mark.parametrize("handled", [False, True])
def test_a_failure_is_a_tool_error(handled):
    @tool
    def fail() -> str:
        """Fail."""
        raise ToolException("No funds.")

    fail.handle_tool_error = handled
    with pytest.raises(ToolError, match="No funds"):
        call(from_langchain(fail))


@pytest.mark.parametrize(("read_only", "kind"), [(True, ToolError), (False, OutcomeUnknown)])
def test_a_late_write_is_of_unknown_outcome(read_only, kind):
    @tool
    async def wait() -> None:
        """Wait."""
        await asyncio.Event().wait()

    with pytest.raises(ToolError) as caught:
        call(from_langchain(wait, read_only=read_only, timeout=0.01))
    assert caught.type is kind


@pytest.mark.slow
def test_importing_the_adapters_loads_nothing_heavy():
    code = (
        "import sys; from moot.tools import browser, calculator, langchain, mcp, openapi;"
        "print({'langchain_core', 'mcp', 'playwright', 'bs4'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
