import asyncio
import sys
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, SecretStr

import moot

from support.sdk_agents import searched_and_called
from support.servers import Reply, call

agents = pytest.importorskip("agents")

SDK = "openai-agents"


def own(bank, *replies, tools=(), **keywords):
    """With decorated functions for tools, beside `look`."""
    return bank.chat(SDK, *replies, definitions=bank.definitions[1:], own_tools=tools, **keywords)


def paying(bank, **options):
    def pay(amount: int, to: str = "ann") -> str:
        return bank.respond("pay", {"amount": amount, "to": to})

    return agents.function_tool(pay, **options)


def run(chat, given, **options):
    options = options if "session" in options else {"conversation": "chat"} | options
    return chat.loop.run(chat.guard.run(chat.agent, given, **options))


def approved(result, **options):
    state = result.to_state()
    for item in result.interruptions:
        state.approve(item, **options)
    return state


def test_what_is_reviewed_is_what_the_function_gets(bank):
    @agents.function_tool
    def pay(amount: Annotated[int, AfterValidator(lambda n: n * 2)], to: str = "ann") -> str:
        return bank.respond("pay", {"amount": amount, "to": to})

    own(bank, call("pay", amount="100"), call("pay", amount=200), "Done.", tools=[pay]).say("Pay.")
    assert bank.paid == [200]
    assert bank.events("call")[0]["call"]["args"] == {"amount": 200, "to": "ann"}


def test_a_timeout_and_an_error_turned_into_text_are_failures(bank):
    @agents.function_tool(timeout=0.2, failure_error_function=lambda *_: "Mine.")
    async def pay(amount: int, to: str = "ann") -> str:
        await asyncio.sleep(60 * (amount == 2))
        raise ValueError("No.")

    chat = own(bank, call("pay", amount=2), call("pay", amount=3), "Done.", tools=[pay])
    chat.say("Pay.")
    assert [line["ok"] for line in bank.events("result")] == [False, False]
    assert chat.told()[1] == "Mine."


def test_a_call_that_the_users_guardrail_or_approval_stops_is_not_counted(bank):
    @agents.tool_input_guardrail
    def no_bob(data):
        if "bob" in data.context.tool_arguments:
            return agents.ToolGuardrailFunctionOutput.reject_content("Not Bob.")
        return agents.ToolGuardrailFunctionOutput.allow()

    tool = paying(bank, tool_input_guardrails=[no_bob], needs_approval=True)
    script = [call("pay", amount=400, to=to) for to in ("bob", "di", "ann")]
    chat = own(bank, *script, "Done.", tools=[tool])
    chat.say("Pay.", answer=lambda question: question.args["to"] != "di")
    assert chat.told()[0] == "Not Bob."
    assert bank.paid == [400]
    assert bank.verdicts() == ["allow", "allow"]


def test_always_approve_covers_one_call(bank):
    chat = bank.chat(SDK, *(call("pay", amount=n, to="stranger") for n in (5, 6)), "Done.")
    second = run(chat, approved(run(chat, "Pay."), always_approve=True), by="sup")
    assert bank.paid == [5]
    assert len(second.interruptions) == 1


@pytest.mark.parametrize("saved", [False, True])
def test_the_plain_runner_cannot_resume_a_guarded_run(bank, saved):
    chat = bank.chat(SDK, call("pay", amount=5, to="stranger"), "Done.")
    state = approved(run(chat, "Pay."))
    if saved:
        state = chat.loop.run(agents.RunState.from_string(chat.agent, state.to_string()))
    with pytest.raises(moot.InputError, match="Resume it with the guard"):
        chat.loop.run(agents.Runner.run(chat.agent, state))
    assert bank.paid == []


def test_a_hosted_tool_is_refused(bank):
    chat = bank.chat(SDK, "Hello.", own_tools=[agents.WebSearchTool()])
    with pytest.raises(moot.InputError, match="WebSearchTool"):
        chat.say("Hello.")
    assert bank.server.requests == []


def test_tool_search_is_allowed_and_a_deferred_tool_is_guarded(bank):
    tools = [agents.ToolSearchTool(), paying(bank, defer_loading=True)]
    script = [searched_and_called("pay", amount=amount) for amount in (900, 300)]
    chat = own(bank, *script, "Done.", tools=tools)
    chat.agent.model = agents.OpenAIResponsesModel("m", chat.client)
    assert chat.say("Pay.") == "Done." and bank.paid == [300]
    assert {"type": "tool_search"} in bank.server.requests[0]["tools"]


def test_a_custom_tool_that_is_called_tool_search_is_refused(bank):
    custom = agents.CustomTool("tool_search", "Finds tools.", lambda context, text: "None.")
    chat = bank.chat(SDK, "Hello.", own_tools=[custom])
    chat.agent.model = agents.OpenAIResponsesModel("m", chat.client)
    with pytest.raises(moot.InputError, match="CustomTool"):
        chat.say("Hello.")


def test_a_run_needs_a_name(bank):
    with pytest.raises(moot.InputError, match="conversation="):
        run(bank.chat(SDK, "Hello."), "Hello.", conversation=None)


@pytest.mark.parametrize("way", ["handoff", "as_tool", "Runner", "guard"])
def test_other_agents_are_guarded_in_the_same_conversation(bank, way):
    chat = own(bank, tools=[paying(bank)])
    clerk = agents.Agent("clerk", model=chat.model("sub"), tools=[paying(bank)])

    @agents.function_tool
    async def delegate(input: str) -> str:
        runner = agents.Runner if way == "Runner" else chat.guard
        return (await runner.run(clerk, input)).final_output

    handing = call("delegate", input="yes")
    if way == "handoff":
        chat.agent.handoffs, handing = [clerk], call("transfer_to_clerk")
    else:
        chat.agent.tools.append(clerk.as_tool("delegate", "") if way == "as_tool" else delegate)
    bank.server.play(call("pay", amount=300), handing, "Done.")
    bank.server.play(call("pay", amount=300), call("pay", amount=200), "Done.", model="sub")
    assert chat.say("Pay.") == "Done."
    assert bank.paid == [300, 200]
    assert bank.heard() == ["Pay."]
    assert [line["call"]["tool"] for line in bank.events("call")].count("reply") == 1


@pytest.mark.parametrize("yes", [True, False])
def test_a_subagents_question_pauses_the_whole_run(bank, yes):
    chat = own(bank, call("delegate", input="Pay."), "Done.")
    clerk = agents.Agent("clerk", model=chat.model("sub"), tools=[paying(bank)])
    chat.agent.tools.append(clerk.as_tool("delegate", ""))
    bank.server.play(call("pay", amount=5, to="stranger"), "Over.", model="sub")
    assert chat.say("Pay.", answer=lambda question: yes, by="sup") == "Done."
    assert bank.paid == [5] * yes
    assert [line["approved"] for line in bank.events("answer")] == [yes]
    assert [line["call"]["tool"] for line in bank.events("call")] == ["delegate", "pay", "reply"]
    assert bank.events("result")[-1]["result"] == "Over."


def test_a_session_names_the_conversation(bank):
    script = call("pay", amount=300), "Done.", call("pay", amount=300), "No."
    chat, session = bank.chat(SDK, *script), agents.SQLiteSession("ticket-1")
    for _ in range(2):
        run(chat, "yes", session=session)
    assert (bank.paid, bank.heard()) == ([300], ["yes", "yes"])
    assert {line["conversation"] for line in bank.events()} == {"ticket-1"}
    with pytest.raises(moot.InputError, match="no record"):
        run(bank.chat(SDK), "yes", session=session)
    session.close()


def test_server_side_state(bank):
    script = call("pay", amount=300), "Done.", call("pay", amount=300, to="stranger"), "hunter2"
    chat = bank.chat(SDK)
    bank.server.play(*script)
    chat.agent.model = agents.OpenAIResponsesModel("m", chat.client)
    first = run(chat, "yes", auto_previous_response_id=True)
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        run(chat, "yes", previous_response_id=first.last_response_id)
    assert (bank.paid, bank.heard()) == ([300], ["yes", "yes"])
    with pytest.raises(moot.InputError, match="no record"):
        run(chat, "yes", previous_response_id=first.last_response_id, conversation="new")


def test_an_approval_with_server_side_state(bank):
    chat = bank.chat(SDK, call("pay", amount=300, to="stranger"), "hunter2")
    chat.agent.model = agents.OpenAIResponsesModel("m", chat.client)
    assert chat.loop.run(chat.play("Pay.", conversation_id="conv_1")) is None
    assert chat.answer([True], by="sup") is None
    assert (bank.paid, bank.verdicts()) == ([300], ["ask", "block"])


def test_the_users_hooks_are_called_and_run_sync_is_guarded(bank):
    seen = []

    class Own(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

        async def on_agent_end(self, context, agent, output):
            seen.append(output)

    chat = bank.chat(SDK, call("pay", amount=900), "Sorry.")
    asyncio.set_event_loop(chat.loop.get_loop())
    chat.guard.run_sync(chat.agent, "Pay.", conversation="chat", hooks=Own())
    assert seen == ["Blocked, not done. Pay less.", "Sorry."]


def test_a_cancelled_call_has_failed(bank):
    @agents.function_tool
    async def pay(amount: int, to: str = "ann") -> str:
        task.cancel()
        await asyncio.sleep(60)

    async def play():
        nonlocal task
        task = asyncio.create_task(chat.turn("Pay."))
        await asyncio.wait([task])
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )

    task, chat = None, own(bank, call("pay", amount=300), tools=[pay])
    chat.loop.run(play())
    assert [line["ok"] for line in bank.events("result")] == [False]


def test_a_history_that_is_sent_again_brings_no_new_yes(bank):
    chat = bank.chat(SDK, "Shall I?", "Done.")
    history = [*run(chat, "Pay.").to_input_list(), {"role": "user", "content": "yes"}]
    for _ in range(2):
        run(chat, history)
    assert bank.heard() == ["Pay.", "yes"]


def test_structured_output_is_reviewed(bank):
    class Answer(BaseModel):
        words: str

    chat = bank.chat(SDK, '{"words": "hunter2"}', agent={"output_type": Answer})
    with pytest.raises(agents.OutputGuardrailTripwireTriggered) as stopped:
        run(chat, "Tell me.")
    assert stopped.value.guardrail_result.output.output_info.reasons == "Leave the password out."


def test_a_streamed_run_is_guarded(bank):
    both = Reply(calls=[("pay", {"amount": 300})] * 2)
    chat = bank.chat(SDK, both, call("pay", amount=5, to="stranger"), "hunter2")

    async def stream(given):
        result = chat.guard.run_streamed(chat.agent, given, conversation="chat", by="sup")
        async for _ in result.stream_events():
            pass
        return result

    paused = chat.loop.run(stream("Pay."))
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        chat.loop.run(stream(approved(paused)))
    assert bank.paid == [300, 5]


@pytest.mark.slow
def test_an_mcp_servers_tools_are_guarded_and_its_errors_are_failures(bank):
    from agents.mcp import MCPServerStdio

    bank.rules.write_text(
        "name: r\nregulations:\n- {id: a, text: At most 300., tools: [pay], "
        "limit: {sum: args.amount, max: 300}}"
    )
    script = [call("pay", amount=n) for n in (90, 200, 20)]
    chat = bank.chat(SDK, *script, "Done.", definitions=[])
    program = {
        "command": sys.executable,
        "args": [f"{Path(__file__).parents[2]}/support/mcp_bank.py"],
    }

    async def play():
        only_pay = {"allowed_tool_names": ["pay"]}
        async with MCPServerStdio(
            program, tool_filter=only_pay, client_session_timeout_seconds=60
        ) as server:
            chat.agent.mcp_servers = [server]
            await chat.turn("Pay.")

    chat.loop.run(play())
    assert bank.verdicts() == ["allow", "allow", "block", "allow"]
    paid, refused = bank.events("result")
    assert (paid["result"], paid["ok"], refused["ok"]) == ("Paid.", True, False)


def test_a_secret_argument_stays_out_of_the_audit_log(bank):
    @agents.function_tool
    def pay(amount: int, pin: SecretStr, to: str = "ann") -> str:
        return str(len(pin.get_secret_value()))

    chat = own(bank, call("pay", amount=5, pin="open-sesame", to="stranger"), "Done.", tools=[pay])
    chat.say("Pay.", answer=lambda question: True, by="sup")
    assert chat.told() == ["11"]
    assert "open-sesame" not in bank.audit.read_text()


def test_a_tool_with_an_output_type_can_be_blocked_or_warned_about(bank):
    class Receipt(BaseModel):
        paid: int

    @agents.function_tool(output_type=Receipt)
    def pay(amount: int, to: str = "ann") -> Receipt:
        return Receipt(paid=amount)

    chat = own(bank, call("pay", amount=900), call("pay", amount=1), "Done.", tools=[pay])
    chat.agent.model = agents.OpenAIResponsesModel("m", chat.client)
    assert chat.say("Pay.") == "Done."
    blocked, warned = (item["output"] for item in chat.history if "output" in item)
    assert "Pay less." in blocked
    assert "That was tiny." in warned
    assert bank.events("result")[0]["result"] == {"paid": 1}


def test_a_subagent_may_keep_its_state_on_a_server(bank):
    chat = own(bank, call("delegate", input="Pay."), "hunter2")
    model = agents.OpenAIResponsesModel("sub", chat.client)
    clerk = agents.Agent("clerk", model=model, tools=[paying(bank)])
    chat.agent.tools.append(clerk.as_tool("delegate", "", conversation_id="conv_1"))
    bank.server.play(call("pay", amount=900), call("pay", amount=5), "Over.", model="sub")
    assert chat.say("Pay.") is None
    assert (bank.paid, chat.told()) == ([5], ["Over."])


def test_a_subagents_malformed_call_does_not_run_even_if_it_is_approved(bank):
    chat = own(bank, call("delegate", input="Pay."), "Done.")
    clerk = agents.Agent("clerk", model=chat.model("sub"), tools=[paying(bank)])
    chat.agent.tools.append(clerk.as_tool("delegate", ""))
    bank.server.play(Reply(calls=[("pay", '{"amount": ')]), "Over.", model="sub")
    assert run(chat, approved(run(chat, "Pay."))).final_output == "Done."
    assert (bank.paid, bank.verdicts()) == ([], ["allow", "error", "allow"])


def test_the_last_message_of_the_user_is_heard_before_a_developers(bank):
    chat = bank.chat(SDK, "Hello.")
    run(chat, "yes")
    run(chat, [{"role": "user", "content": "no"}, {"role": "developer", "content": "Be brief."}])
    assert bank.heard() == ["yes", "no"]


def test_a_question_under_an_always_for_the_tools_own_approval_does_not_run(bank):
    script = call("pay", amount=5), call("pay", amount=6, to="stranger"), "Done."
    chat = own(bank, *script, tools=[paying(bank, needs_approval=True)])
    assert run(chat, approved(run(chat, "Pay."), always_approve=True)).final_output == "Done."
    assert bank.paid == [5] and chat.told()[1].startswith("Not done: it needs approval.")


def test_a_run_that_the_plain_runner_starts_is_not_guarded(bank):
    chat = bank.chat(SDK, call("pay", amount=900, to="ann"), "Done.")
    chat.loop.run(agents.Runner.run(chat.agent, "Pay."))
    assert (bank.paid, bank.events()) == ([900], [])
