"""A Pydantic AI agent under refunds.yaml. It needs the key of the model's provider.

python examples/guard/with_pydantic_ai.py openai:MODEL
"""

import asyncio
import sys
from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults

import moot


def refund(order: str, amount: int) -> str:
    """Refund an amount in dollars on an order."""
    return f"Refunded ${amount} on {order}."


async def main(model: str) -> None:
    guard = moot.pydantic_ai_guard(Path(__file__).with_name("refunds.yaml"))
    outputs = [str, DeferredToolRequests]
    agent = Agent(model, tools=[refund], output_type=outputs, capabilities=[guard])
    result = await agent.run("Refund $300 on each of a1 and a2.", conversation_id="ticket-81")
    while isinstance(asked := result.output, DeferredToolRequests):
        answers = DeferredToolResults()
        for call in asked.approvals:
            answer = input(f"{asked.metadata[call.tool_call_id]['question']} {call.args} [yes/no] ")
            answers.approvals[call.tool_call_id] = answer == "yes"
            answers.answered_by[call.tool_call_id] = "supervisor"
        history = result.all_messages()
        result = await agent.run(message_history=history, deferred_tool_results=answers)
    print(result.output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
