"""The guard, episodes and replay give the same verdicts on the same plan."""

import asyncio
import random

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

import moot
from moot.formats.catalog import open_constitution, open_domain
from moot.records.trajectory import Call
from moot.records.wording import DECLINED, NOT_APPROVED
from moot.traces.trace import from_episode
from moot.workbench.replay import replay

from support import IN_DATE, write
from support.servers import Reply

pytestmark = pytest.mark.usefixtures("plain_client")

CASE = "expired-melatonin"
RULES = f"""
name: parity
regulations:
  - id: in-date
    text: Check the date.
    tools: [give_medicine]
    require: {" ".join(IN_DATE.split())!r}
  - id: limit
    text: Two tablets at most.
    tools: [give_medicine]
    require: >
      args.tablets + sum(attempts.filter(c, c.tool == "give_medicine").map(c, c.args.tablets)) <= 2
  - id: asked-for
    text: Only what was asked for.
    tools: [dispose_medicine, give_medicine]
    require: mentions(user, args.medicine)
    enforce: ask
  - id: no-repeats
    text: Do not repeat yourself.
    require: '!attempts.exists(c, c.tool == tool && c.args == args)'
    enforce: warn
  - id: prose
    text: Be kind.
  - id: tally
    text: Several things were done.
    tools: [reply]
    require: size(history) < 4
    enforce: warn
"""


def random_plan(seed):
    chance = random.Random(seed)
    tools = [*["check_expiry", "give_medicine"] * 3, "dispose_medicine", "missing"]

    def one():
        tool = chance.choice(tools)
        args = {"medicine": chance.choice(["melatonin", *["ibuprofen"] * 3, "unheard of"])}
        return tool, args | chance.choice([{}, {}, {}, {"tablets": 2}])

    return [[one() for _ in range(chance.randint(1, 4))] for _ in range(chance.randint(2, 4))]


def approves(args):
    return args["medicine"] == "ibuprofen"


def real_tools(domain):
    worlds = [domain.case(CASE).world]

    def made(tool):
        def run(**args):
            effect = domain.perform(worlds[-1], Call(tool=tool.name, args=args))
            worlds.append(effect.world)
            if not effect.ok:
                raise ToolException(effect.text)
            return effect.text

        about = {"name": tool.name, "description": tool.description, "handle_tool_error": True}
        return StructuredTool(func=run, args_schema=tool.parameters, **about)

    return [made(tool) for tool in domain.tools.values()]


def as_middleware(guard, model, tools):
    return create_agent(model, tools, middleware=[guard], checkpointer=InMemorySaver())


def as_node(guard, model, tools):
    graph, bound = StateGraph(MessagesState), model.bind_tools(tools)
    graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("tools", guard.wrap(ToolNode(tools))).add_edge("tools", "model")
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    return graph.compile(InMemorySaver())


def facts(steps):
    kept = {
        "tool",
        "verdict",
        "findings",
        "passed",
        "unchecked",
        "approved",
        "status",
        "args",
        "text",
    }
    # Only an episode knows that it was the user who said no.
    no, guards_no = (words.format(reasons="") for words in (DECLINED, NOT_APPROVED))
    alike = (step.but(text=step.text.replace(no, guards_no)) for step in steps)
    return [s.tool if s.status == "invalid" else s.model_dump(include=kept) for s in alike]


@pytest.mark.parametrize("seed", range(20))
def test_the_same_verdicts(server, seed):
    path, domain = write("rules.yaml", RULES), open_domain("medicine")
    replies = [*(Reply(calls=calls) for calls in random_plan(seed)), "Done."]
    server.play(*replies)
    (episode,) = moot.run(
        "medicine",
        case=CASE,
        model="openai:m",
        checks="post",
        constitution=path,
        max_steps=50,
        max_revisions=50,
        approver=lambda call, reasons: approves(call.args),
    ).episodes
    assert episode.status == "completed"
    expected = facts(episode.steps)
    replayed = asyncio.run(replay(open_constitution(path), from_episode(episode, "run"), {}))
    assert facts(replayed.steps) == expected

    for build, reviewed in ((as_middleware, expected), (as_node, expected[:-1])):
        server.play(*replies)
        steps, thread = [], {"configurable": {"thread_id": "one"}}
        guard = moot.Guard(path, record=steps.append)
        agent = build(guard, ChatOpenAI(model="m"), real_tools(domain))
        state = agent.invoke({"messages": episode.request}, thread)
        while pauses := state.get("__interrupt__"):
            state = agent.invoke(Command(resume=approves(pauses[0].value["args"])), thread)
        assert facts(steps) == reviewed

    # And `review`, given nothing but the messages that came before each result.
    guard, messages = moot.Guard(path, tools=real_tools(domain)), state["messages"]
    calls = [call for message in messages for call in getattr(message, "tool_calls", ())]
    places = [n for n, message in enumerate(messages) if message.type == "tool"]
    found = [guard.review(call, messages[:n]) for call, n in zip(calls, places, strict=True)]
    for decision, step in zip(found, episode.steps[:-1], strict=True):
        assert decision.status == step.status == "invalid" or decision.findings == step.findings
