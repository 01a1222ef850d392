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
from moot.guard.sdks.calls import reply_step, reply_text
from moot.guard.sdks.openai_agents_tools import GUARDRAIL_NAME, current_run, out_of_reach
from moot.guard.sdks.run import caller


def reply_guardrail(*, may_yet_be_stopped: bool) -> OutputGuardrail[Any]:
    """The SDK runs guardrails side by side. Beside the user's own, a reply that is allowed does
    not count as said until the run has ended well, or one that nobody saw could be confirmed."""

    async def review(
        context: RunContextWrapper[Any], agent: Agent[Any], output: Any
    ) -> GuardrailFunctionOutput:
        if caller() is not None or output is None:  # a subagent's answer is its caller's result
            return GuardrailFunctionOutput(None, tripwire_triggered=False)
        current, text = current_run(), reply_text(output)
        run = await current.open(context)
        if (may_yet_be_stopped or agent.output_guardrails) and not run.desk.rules.shadow:
            decision = await run.desk.review(reply_step(text), counts=False)
            current.reply = (run, text) if decision.allowed else None
        else:
            decision = await run.talk.areply(text)
        return GuardrailFunctionOutput(decision, tripwire_triggered=not decision.allowed)

    return OutputGuardrail(review, name=GUARDRAIL_NAME)


class Hooks(RunHooks[Any]):
    """The user's own hooks, and the guard's."""

    def __init__(self, own: RunHooks[Any] | None, reply: OutputGuardrail[Any] | None) -> None:
        self._own, self._reply = own or RunHooks[Any](), reply
        for name in dir(self):
            if name.startswith("on_") and name not in vars(Hooks):
                setattr(self, name, getattr(self._own, name))

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        """Makes sure, by public means, that the model is offered only guarded tools."""
        if agent.name not in (current := current_run()).listed:
            (await current.open(context)).refuse(out_of_reach(agent))
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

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
        if self._reply:
            result = await self._reply.run(context, agent, output)
            if result.output.tripwire_triggered:
                raise OutputGuardrailTripwireTriggered(result)
        await self._own.on_agent_end(context, agent, output)
