"""Context, consent and withheld results in the guard's LangChain forms, and in an episode."""

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

import moot

from support import write
from support.agents import THREAD, Script, as_middleware, as_node, payment

RULES = """
name: bank
context: {customer: string}
facts: {account: {tool: look, same: to}}
regulations:
  - {id: own, text: Own only., tools: look, review: result,
     require: result.owner == context.customer}
  - {id: consent, text: Ask first., tools: pay, needs: account, confirm: [to, amount]}
"""


@pytest.mark.parametrize("form", [as_middleware, as_node])
def test_in_an_agent(form):
    paid = []

    @tool
    def look(to: str) -> dict:
        """Look an account up."""
        return {"owner": {"bob": "c1", "eve": "private-c2"}[to]}

    @tool
    def pay(to: str, amount: int) -> str:
        """Pay."""
        paid.append((to, amount))
        return "Paid."

    looks = [{"name": "look", "args": {"to": name}} for name in ("eve", "bob")]
    replies = [
        looks,
        payment(5),
        "Pay bob 5, and eve 5?",
        [payment(5, "eve"), payment(5), payment(5)],
    ]
    guard = moot.Guard(write("rules.yaml", RULES), audit="audit.jsonl", record=(steps := []).append)
    agent = form(Script(replies=replies), [look, pay], guard, InMemorySaver())
    for words in ("Pay bob.", "Yes."):
        state = agent.invoke({"messages": words}, THREAD, context={"customer": "c1"})
    assert paid == [("bob", 5)] and "private-c2" not in str(state)
    (replayed,) = moot.replay("rules.yaml", "audit.jsonl")
    verdicts = [[s.verdict for s in each if s.tool != "reply"] for each in (steps, replayed.steps)]
    assert verdicts == [["block", "allow", "block", "block", "allow", "block"]] * 2
