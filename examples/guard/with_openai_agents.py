"""An agent of the OpenAI Agents SDK under refunds.yaml. It needs OPENAI_API_KEY.

python examples/guard/with_openai_agents.py MODEL
"""

import asyncio
import sys
from pathlib import Path

from agents import Agent, function_tool

import moot


@function_tool
def refund(order: str, amount: int) -> str:
    """Refund an amount in dollars on an order."""
    return f"Refunded ${amount} on {order}."


async def main(model: str) -> None:
    agent = Agent("support", model=model, tools=[refund])
    guard = moot.openai_agents_guard(Path(__file__).with_name("refunds.yaml"))
    talk = guard.inspector.conversation("ticket-81")
    result = await guard.run(agent, "Refund $300 on each of a1 and a2.", conversation=talk)
    while result.interruptions:
        state, questions = result.to_state(), {q.id: q.question for q in talk.questions()}
        for call in result.interruptions:
            answer = input(f"{questions[call.call_id]} {call.arguments} [yes/no] ")
            (state.approve if answer == "yes" else state.reject)(call)
        result = await guard.run(agent, state, conversation=talk, by="supervisor")
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
