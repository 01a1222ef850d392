"""Agents that pay people, played by a script, in each of the guard's forms."""

import asyncio
import json
from pathlib import Path
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

THREAD = {"configurable": {"thread_id": "one"}}

TOTAL = 'sum(attempts.filter(c, c.tool == "pay").map(c, c.args.amount))'
LIMIT = {"id": "limit", "require": f"args.amount + {TOTAL} <= 500"}
NAMED = {"id": "named", "require": "mentions(user, args.to)"}
LARGE = {"id": "large", "require": "args.amount <= 100", "enforce": "ask", "remedy": "Give up."}


def constitution(*regulations, name="rules.yaml"):
    listed = [{"text": f"The {r['id']} rule.", "tools": ["pay"]} | r for r in regulations]
    Path(name).write_text(json.dumps({"name": "bank", "regulations": listed}))
    return name


def payment(amount, to="bob"):
    return {"name": "pay", "args": {"to": to, "amount": amount}}


class Script(BaseChatModel):
    """Not a model. It gives its replies in turn: a text, a call or several. Then it is done."""

    replies: list = []

    @property
    def _llm_type(self):
        return "script"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        reply = self.replies.pop(0) if self.replies else "Done."
        calls = [] if isinstance(reply, str) else reply if isinstance(reply, list) else [reply]
        calls = [{"id": uuid4().hex[:9]} | call for call in calls]
        message = AIMessage("" if calls else reply, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


def as_middleware(model, tools, guard, saver=None, before=(), **options):
    return create_agent(model, tools, middleware=[*before, guard], checkpointer=saver, **options)


def as_node(model, tools, guard, saver=None, route=tools_condition, retry=None, **options):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", guard.wrap(ToolNode(tools, **options)), retry_policy=retry)
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", route).compile(saver)


def invoke(agent, given, *, awaited=False, config=THREAD):
    given = {"messages": given} if isinstance(given, str | list) else given
    return asyncio.run(agent.ainvoke(given, config)) if awaited else agent.invoke(given, config)


def without_a_result(state):
    answered = {getattr(message, "tool_call_id", None) for message in state["messages"]}
    calls = (call for message in state["messages"] for call in getattr(message, "tool_calls", ()))
    return [call for call in calls if call["id"] not in answered]
