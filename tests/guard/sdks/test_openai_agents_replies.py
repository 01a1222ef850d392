"""A reply is on record as shown only if the user's own guardrails let it through too."""

import asyncio
from contextlib import suppress

import pytest

from support.servers import call

agents = pytest.importorskip("agents")

CONFIRM = "name: r\nregulations: [{id: a, text: Confirm., tools: [pay], confirm: [amount]}]"


@pytest.mark.parametrize("trips", [True, False])
@pytest.mark.parametrize("way", ["run", "run_sync", "run_streamed", "config", "server"])
def test_a_reply_that_the_user_never_saw_confirms_nothing(bank, way, trips):
    async def slow(*_):
        await asyncio.sleep(0.05)
        return agents.GuardrailFunctionOutput(None, trips)

    async def stream():
        async for _ in chat.guard.run_streamed(agent, "Pay.", **options).stream_events():
            pass

    bank.rules.write_text(CONFIRM)
    chat = bank.chat("openai-agents", "Shall I pay 300?", call("pay", amount=300), "Done.")
    agent, options = chat.agent.clone(), {"conversation": "chat"}
    if way == "config":
        options["run_config"] = agents.RunConfig(output_guardrails=[agents.OutputGuardrail(slow)])
    elif way == "server":
        agent.model = agents.OpenAIResponsesModel("m", chat.client)
        agent.input_guardrails = [agents.InputGuardrail(slow)]
        options["auto_previous_response_id"] = True
    else:
        agent.output_guardrails = [agents.OutputGuardrail(slow)]
    with suppress(agents.OutputGuardrailTripwireTriggered, agents.InputGuardrailTripwireTriggered):
        if way == "run_sync":
            asyncio.set_event_loop(chat.loop.get_loop())
            chat.guard.run_sync(agent, "Pay.", **options)
        elif way == "run_streamed":
            chat.loop.run(stream())
        else:
            chat.loop.run(chat.guard.run(agent, "Pay.", **options))
    chat.say("yes")
    assert bank.paid == ([] if trips else [300])
