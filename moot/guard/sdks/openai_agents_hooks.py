"""What the guard does with a model's answer in the Agents SDK, before any tool is involved."""

from typing import Any

from agents import (
    Agent,
    AgentHookContext,
    GuardrailFunctionOutput,
    ModelResponse,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunContextWrapper,
    RunHooks,
    ToolApprovalItem,
)

from moot.guard.decision import read_call
from moot.guard.sdks.calls import reply_text
from moot.guard.sdks.openai_agents_tools import current_run
from moot.guard.sdks.run import caller


async def _review_reply(
    context: RunContextWrapper[Any], agent: Agent[Any], output: Any
) -> GuardrailFunctionOutput:
    """A subagent's answer is not a reply to the user, but the result of its caller's tool."""
    if caller() is not None or output is None:
        return GuardrailFunctionOutput(None, tripwire_triggered=False)
    run = await current_run().open(context)
    decision = await run.talk.areply(reply_text(output))
    return GuardrailFunctionOutput(decision, tripwire_triggered=not decision.allowed)


REPLY_GUARDRAIL = OutputGuardrail[Any](_review_reply, name="moot")


class Hooks(RunHooks[Any]):
    """The user's own hooks, and the guard's."""

    def __init__(self, own: RunHooks[Any] | None, *, reviews_reply: bool) -> None:
        self._own, self._reviews_reply = own or RunHooks[Any](), reviews_reply
        for name in dir(self):
            if name.startswith("on_") and name not in vars(Hooks):
                setattr(self, name, getattr(self._own, name))

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        """The SDK would ask a person about arguments that are not JSON. They go to the guard
        instead, which never lets them run."""
        await self._own.on_llm_end(context, agent, response)
        if (await current_run().open(context)).desk.rules.shadow:
            return
        for item in response.output:
            if item.type == "function_call":
                step = read_call({"name": item.name, "args": item.arguments or "{}"})
                if step.status == "invalid":
                    context.approve_tool(ToolApprovalItem(agent=agent, raw_item=item))

    async def on_agent_end(
        self, context: AgentHookContext[Any], agent: Agent[Any], output: Any
    ) -> None:
        if self._reviews_reply:
            result = await REPLY_GUARDRAIL.run(context, agent, output)
            if result.output.tripwire_triggered:
                raise OutputGuardrailTripwireTriggered(result)
        await self._own.on_agent_end(context, agent, output)
