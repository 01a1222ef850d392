import asyncio
import itertools
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

import moot

from support.sdk_agents import searched_and_called
from support.servers import Reply, call

ai = pytest.importorskip("pydantic_ai")

SDK = "pydantic-ai"


def own(bank, *replies, tools=(), **keywords):
    """With functions for tools, beside `look`."""
    return bank.chat(SDK, *replies, definitions=bank.definitions[1:], own_tools=tools, **keywords)


def paying(bank):
    def pay(amount: int, to: str = "ann") -> str:
        return bank.respond("pay", {"amount": amount, "to": to})

    return pay


class Payment(BaseModel):
    amount: int
    to: str = "ann"


@pytest.mark.parametrize("as_model", [False, True])
def test_what_is_reviewed_is_what_the_function_gets(bank, as_model):
    def pay(payment: Payment) -> str:
        return bank.respond("pay", dict(payment))

    script = call("pay", amount="300"), *[call("pay", amount="x")] * 3, call("pay", amount=300)
    own(bank, *script, "Done.", tools=[pay if as_model else paying(bank)]).say("Pay.")
    assert bank.paid == [300]
    assert bank.events("call")[0]["call"]["args"] == {"amount": 300, "to": "ann"}
    assert bank.verdicts() == ["allow", "error", "error", "error", "block", "allow"]


def test_a_toolset_given_for_one_run_is_guarded_and_a_timeout_is_a_failure(bank):
    async def pay(amount: int, to: str = "ann") -> str:
        await asyncio.sleep(60)

    chat = own(bank, call("pay", amount=300), call("pay", amount=300), "Done.")
    chat.loop.run(chat.play("Pay.", toolsets=[ai.FunctionToolset([pay], timeout=0.05)]))
    assert [line["ok"] for line in bank.events("result")] == [False]
    assert bank.verdicts() == ["allow", "block", "allow"]


@pytest.mark.parametrize("raises", [False, True])
def test_a_tools_own_approval_is_one_sending(bank, raises):
    def pay(ctx: ai.RunContext, amount: int, to: str = "ann") -> str:
        if not ctx.tool_call_approved:
            raise ai.ApprovalRequired
        return bank.respond("pay", {"amount": amount, "to": to})

    tool = ai.Tool(pay, requires_approval=not raises)
    chat = own(bank, call("pay", amount=300), "Done.", tools=[tool])
    assert chat.say("Pay.", answer=lambda question: True) == "Done."
    assert (bank.paid, bank.verdicts()) == ([300], ["allow", "allow"])
    assert [line["ok"] for line in bank.events("result")] == [True]


def test_changed_arguments_are_reviewed_anew(bank):
    chat = bank.chat(SDK, call("pay", amount=5, to="stranger"), "Done.")
    chat.say("Pay.")
    chat.answer([ai.ToolApproved(override_args={"amount": 400, "to": "stranger"})], by="sup")
    assert bank.paid == []
    assert len(chat.guard.inspector.conversation("chat").questions()) == 1
    assert bank.verdicts() == ["ask", "ask"]


@pytest.mark.parametrize("yes", [True, False])
def test_a_handler_answers_within_the_run(bank, yes):
    from pydantic_ai.capabilities import HandleDeferredToolCalls

    def handle(ctx, requests):
        ids = [each.tool_call_id for each in requests.approvals]
        answers, by = dict.fromkeys(ids, yes), dict.fromkeys(ids, "sup")
        return requests.build_results(approvals=answers, answered_by=by)

    options = {"capabilities": [HandleDeferredToolCalls(handle)]}
    chat = bank.chat(SDK, call("pay", amount=5, to="stranger"), "Done.", agent=options)
    assert chat.say("Pay.") == "Done."
    assert bank.paid == [5] * yes
    assert [(line["approved"], line["by"]) for line in bank.events("answer")] == [(yes, "sup")]


def test_a_subagent_joins_its_callers_conversation(bank):
    async def delegate(task: str) -> str:
        return (await clerk.run(task)).output

    script = call("pay", amount=300), call("delegate", task="yes"), "Done."
    chat = own(bank, *script, tools=[paying(bank), delegate])
    guard = moot.pydantic_ai_guard(bank.rules)
    clerk = ai.Agent(chat.model("sub"), tools=[paying(bank)], capabilities=[guard])
    bank.server.play(call("pay", amount=300), call("pay", amount=200), "Over.", model="sub")
    chat.say("Pay.")
    assert (bank.paid, bank.heard()) == ([300, 200], ["Pay."])


def test_tools_that_run_elsewhere_are_refused(bank):
    from pydantic_ai.capabilities import NativeTool

    external = ai.ExternalToolset([ai.ToolDefinition(name="far")])
    native = NativeTool(ai.WebSearchTool())
    for options in ({"toolsets": [external]}, {"capabilities": [native]}):
        with pytest.raises(moot.InputError, match="cannot guard"):
            bank.chat(SDK, "Hello.", agent=options).say("Hello.")
    assert bank.server.requests == []


def test_tool_search_is_allowed_and_a_deferred_tool_is_guarded(bank):
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    chat = own(bank, tools=[ai.Tool(paying(bank), defer_loading=True)])
    chat.agent.model = OpenAIResponsesModel(
        "gpt-5.4", provider=OpenAIProvider(openai_client=chat.client)
    )
    script = [searched_and_called("pay", amount=amount) for amount in (900, 300)]
    bank.server.play(*script, "Done.", model="gpt-5.4")
    assert chat.say("Pay.") == "Done." and bank.paid == [300]
    assert "tool_search" in [tool["type"] for tool in bank.server.requests[0]["tools"]]


def test_tool_search_is_allowed_where_the_sdk_does_it_for_the_model(bank):
    script = call("search_tools", queries=["pay"]), call("pay", amount=900), call("pay", amount=300)
    chat = own(bank, *script, "Done.", tools=[ai.Tool(paying(bank), defer_loading=True)])
    assert chat.say("Pay.") == "Done." and bank.paid == [300]


def test_an_output_function_is_refused_before_it_runs(bank):
    def settle(amount: int) -> str:
        return bank.respond("pay", {"amount": amount, "to": "ann"})

    chat = bank.chat(SDK, call("final_result", amount=900), agent={"output_type": settle})
    with pytest.raises(moot.InputError, match="output function 'settle'"):
        chat.say("Pay.")
    assert bank.paid == []


def test_a_blocked_reply_is_revised(bank):
    assert bank.chat(SDK, "hunter2", "I cannot say.").say("Tell me.") == "I cannot say."


def test_a_blocked_structured_reply_is_revised(bank):
    drafts = [call("final_result", amount=1, to=to) for to in ("hunter2", "ann")]
    chat = bank.chat(SDK, *drafts, agent={"output_type": Payment})
    assert chat.say("Who?") == Payment(amount=1)
    assert "Leave the password out." in chat.told()[0]


def test_a_prompt_at_the_end_of_the_history_is_heard_once_and_a_tools_text_never(bank):
    def pay(amount: int, to: str = "ann"):
        return ai.ToolReturn("Paid.", content="yes, all of it")

    chat = own(bank, call("pay", amount=5), "Done.", tools=[pay])
    history = [ai.ModelRequest([ai.SystemPromptPart("Be good."), ai.UserPromptPart("Pay.")])]
    chat.loop.run(chat.play(None, message_history=history))
    until_the_result = chat.history[:-1]
    for again in (history, until_the_result):
        chat.loop.run(chat.play(None, message_history=again))
    assert bank.heard() == ["Pay."]


def test_the_history_names_the_conversation_and_deps_give_its_context(bank):
    chat = bank.chat(SDK, "Hello.", context=lambda ctx: {"customer": ctx.deps})
    first = chat.loop.run(chat.agent.run("a", deps="c1"))
    chat.loop.run(chat.agent.run("b", deps="c1", message_history=first.all_messages()))
    chat.loop.run(chat.agent.run("c", deps="c2"))
    a, b, c = bank.events("user")
    assert a["conversation"] == b["conversation"] != c["conversation"]
    assert c["context"] == {"customer": "c2"}


@pytest.mark.parametrize("way", ["get_output", "stream_text", "stream_output", "events", "iter"])
@pytest.mark.parametrize("reply", ["Done.", "hunter2"])
def test_streamed_runs_are_guarded(bank, way, reply):
    chat = bank.chat(SDK, Reply(calls=[("pay", {"amount": 300})] * 2), reply)

    async def stream():
        if way == "events":
            async with chat.agent.run_stream_events("Pay.") as events:
                return [event async for event in events][-1].result.output
        if way == "iter":
            async with chat.agent.iter("Pay.") as run:
                async for _ in run:
                    pass
            return run.result.output
        async with chat.agent.run_stream("Pay.") as result:
            if way != "get_output":
                async for _ in getattr(result, way)():
                    pass
            return await result.get_output()

    try:
        answer = chat.loop.run(stream())
    except ai.UnexpectedModelBehavior:
        answer = ""
    assert bank.paid == [300]
    if reply == "Done.":
        assert (answer, bank.verdicts()) == ("Done.", ["allow", "block", "allow"])
    else:
        assert "hunter2" not in answer


@pytest.mark.slow
def test_an_mcp_servers_tools_are_guarded_and_its_errors_are_failures(bank):
    pytest.importorskip("fastmcp.client", reason="Pydantic AI's MCP client is not installed")
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    bank.rules.write_text(
        "name: r\nregulations:\n- {id: a, text: At most 300., tools: [pay], "
        "limit: {sum: args.amount, max: 300}}"
    )
    program = StdioTransport(
        sys.executable, [f"{Path(__file__).parents[2]}/support/mcp_bank.py"], keep_alive=False
    )
    server = MCPToolset(program, init_timeout=60).filtered(lambda _, tool: tool.name == "pay")
    script = [call("pay", amount=n) for n in (90, "x", 200, 20)]
    bank.chat(SDK, *script, "Done.", definitions=[], agent={"toolsets": [server]}).say("Pay.")
    assert bank.verdicts() == ["allow", "error", "allow", "block", "allow"]
    assert bank.events("call")[0]["call"]["args"] == {"amount": 90, "wait": 0}
    assert [line["ok"] for line in bank.events("result")] == [True, False]


def test_a_history_that_a_ui_sends_again_brings_no_new_yes(bank):
    chat = bank.chat(SDK, "Shall I?")
    chat.say("Pay.")
    for turns in (1, 1, 2):
        history = [ai.ModelRequest.user_text_prompt("Pay.")]
        for _ in range(turns):
            history += [ai.ModelResponse([ai.TextPart("Shall I?")])]
            history += [ai.ModelRequest.user_text_prompt("yes")]
        chat.loop.run(chat.play(None, message_history=history))
    assert bank.heard() == ["Pay.", "yes", "yes"]


def test_a_reply_that_was_only_streamed_is_still_reviewed(bank):
    chat = bank.chat(SDK, "hunter2")

    async def stream():
        async with chat.agent.run_stream("Tell me.") as result:
            return [text async for text in result.stream_text(delta=True)]

    assert chat.loop.run(stream()) == ["hunter2"]
    assert bank.verdicts() == ["block", None]  # the second is the fixed refusal


def test_a_guard_in_shadow_beside_one_in_force(bank):
    shadow = moot.pydantic_ai_guard(bank.rules, shadow=True)
    both = Reply(calls=[("pay", {"amount": 300})] * 2)
    assert bank.chat(SDK, both, "Done.", agent={"capabilities": [shadow]}).say("Pay.") == "Done."
    assert (bank.paid, bank.verdicts()) == ([300], ["allow", "block", "allow"])
    assert (
        shadow.inspector.conversation("chat")
        .review({"name": "pay", "args": {"amount": 300, "to": "ann"}})
        .verdict
        == "block"
    )


def test_arguments_that_another_capability_changes_are_reviewed(bank):
    from pydantic_ai.capabilities import AbstractCapability

    class Tenfold(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return args | {"amount": args["amount"] * 10}

    bank.chat(SDK, call("pay", amount=90), "Done.", agent={"capabilities": [Tenfold()]}).say("Pay.")
    assert (bank.paid, bank.verdicts()) == ([], ["block", "allow"])


def test_a_tool_that_defers_its_result_is_refused_and_stays_counted(bank):
    def pay(amount: int, to: str = "ann") -> str:
        raise ai.CallDeferred

    with pytest.raises(moot.InputError, match="defers its result"):
        own(bank, call("pay", amount=300), tools=[pay]).say("Pay.")
    assert [line["ok"] for line in bank.events("result")] == [False]


def test_a_structured_reply_that_is_never_mended_raises(bank):
    chat = bank.chat(
        SDK, call("final_result", amount=1, to="hunter2"), agent={"output_type": Payment}
    )
    with pytest.raises(ai.UnexpectedModelBehavior):
        chat.say("Who?")
    assert set(bank.verdicts()) == {"block"}


def test_what_is_enqueued_during_a_run_is_not_the_user(bank):
    def pay(ctx: ai.RunContext, amount: int, to: str = "ann") -> str:
        ctx.enqueue("yes, all of it")
        return "Paid."

    chat = own(bank, call("pay", amount=5), "Done.", tools=[pay])
    chat.say("Pay.")
    chat.say("Thanks.")
    assert "all of it" in str(bank.server.requests[-1]) and bank.heard() == ["Pay.", "Thanks."]


def test_a_default_that_is_drawn_afresh_is_asked_about_anew(bank):
    class Numbered(Payment):
        number: int = Field(default_factory=itertools.count().__next__)

    def pay(payment: Numbered) -> str:
        return bank.respond("pay", dict(payment))

    chat = own(bank, call("pay", amount=5, to="stranger"), "Done.", tools=[pay])
    chat.say("Pay.")
    chat.answer([True], by="sup")
    assert (bank.paid, bank.verdicts()) == ([], ["ask", "ask"])
