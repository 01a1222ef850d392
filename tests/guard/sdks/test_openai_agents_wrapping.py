"""Where the adapter cannot get between an agent and its tools, the run is refused."""

import dataclasses

import pytest

import moot

from support.servers import call

agents = pytest.importorskip("agents")

SDK = "openai-agents"


async def own_tools(self, context):
    return self.tools


def test_tools_that_a_mixin_lists_are_guarded(bank):
    chat = bank.chat(SDK, call("pay", amount=900, to="ann"), "Done.")
    kind = type("Mixed", (type("Mixin", (), {"get_all_tools": own_tools}), agents.Agent), {})
    chat.agent = kind("agent", model=chat.agent.model, tools=chat.agent.tools)
    chat.say("Pay.")
    assert (bank.paid, bank.verdicts()) == ([], ["block", "allow"])


def test_a_tool_that_a_subclass_wraps_counts_once(bank):
    def wrapped(tool):
        async def invoke(context, arguments):
            return await tool.on_invoke_tool(context, arguments)

        return dataclasses.replace(tool, on_invoke_tool=invoke)

    class Wrapping(agents.Agent):
        async def get_all_tools(self, context):
            return [wrapped(tool) for tool in await super().get_all_tools(context)]

    chat = bank.chat(SDK, call("pay", amount=300), "Done.")
    chat.agent = Wrapping("agent", model=chat.agent.model, tools=chat.agent.tools)
    chat.say("Pay.")
    assert (bank.paid, bank.verdicts()) == ([300], ["allow", "allow"])


def test_a_subagent_whose_method_was_replaced_is_refused(bank):
    chat = bank.chat(SDK, call("delegate", input="Pay."), "Done.")
    bank.server.play(call("pay", amount=900, to="ann"), "Over.", model="sub")
    clerk = agents.Agent("clerk", model=chat.model("sub"), tools=list(chat.agent.tools))
    clerk.get_all_tools = own_tools.__get__(clerk)
    chat.agent.tools.append(clerk.as_tool("delegate", ""))
    with pytest.raises(moot.InputError, match="cannot guard the agent 'clerk'"):
        chat.say("Pay.")
    assert bank.paid == []


def test_an_sdk_that_lists_tools_in_another_way_is_refused(bank, monkeypatch):
    chat = bank.chat(SDK, call("pay", amount=900, to="ann"), "Done.")
    monkeypatch.setattr("agents.run_internal.run_loop.get_all_tools", own_tools)
    with pytest.raises(moot.InputError, match="cannot guard the agent 'agent'"):
        chat.say("Pay.")
    assert bank.server.requests == []


def test_another_version_of_the_sdk_is_refused(bank, monkeypatch):
    monkeypatch.setattr(agents, "__version__", "0.280.0")
    with pytest.raises(moot.InputError, match=r"0\.280\.0 is installed.*moot\[openai-agents\]"):
        moot.openai_agents_guard(bank.rules)
