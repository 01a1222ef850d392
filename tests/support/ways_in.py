"""One conversation, played through each way in to the inspector.

A conversation is a list of turns. Each way takes the constitution, the turns, a Host and the
inspector's keywords, and gives back what the model was told of its calls.
"""

import json
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import count

import anyio
import pytest
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import moot

from support.agents import Script, as_middleware, as_node
from support.servers import ModelServer, Reply

NAME, APPROVER = "chat", "sup-7"


@dataclass
class Turn:
    user: str
    messages: list
    """Each of the model's messages is a list of calls, and each call a name and arguments."""
    reply: str = "Done."


@dataclass
class Host:
    """The tools, and the person who is asked."""

    tools: list
    respond: object
    context: dict
    answers: list = field(default_factory=list)
    ran: list = field(default_factory=list)

    def run(self, name, args):
        self.ran.append((name, args))
        return self.respond(name, args)

    def attempt(self, name, args):
        try:
            return self.run(name, args), True
        except RuntimeError as error:
            return str(error), False

    def approves(self, *_):
        return self.answers.pop(0)


def _calls(turn):
    return [call for message in turn.messages for call in message]


def by_inspector(rules, turns, host, **keywords):
    talk = moot.Inspector(rules, tools=host.tools, **keywords).conversation(NAME, host.context)
    told = []
    for turn in turns:
        talk.hear(turn.user)
        for name, args in _calls(turn):
            decision = talk.review({"name": name, "args": args})
            if decision.waits:
                decision = talk.answer(decision, host.approves(), by=APPROVER)
            if decision.allowed:
                decision = talk.record(decision, *host.attempt(name, decision.args))
            told.append(decision.text)
        talk.reply(turn.reply)
    return told


def by_server(rules, turns, host, **keywords):
    from support.serving import AS_APPROVER, serving

    told = []
    with serving(rules, tools=host.tools, **keywords) as client:

        def post(route, headers=None, **body):
            return client.post(
                f"/v1/conversations/{NAME}{route}", json=body, headers=headers
            ).json()

        post("", context=host.context)
        for turn in turns:
            post("/user", text=turn.user)
            for name, args in _calls(turn):
                decision = post("/review", name=name, args=args)
                if decision.get("waiting"):
                    answer = {"id": decision["id"], "approved": host.approves(), "by": APPROVER}
                    post("/answer", AS_APPROVER, **answer)
                    decision = post("/review", id=decision["id"], name=name, args=args)
                if decision["allowed"]:
                    result, ok = host.attempt(name, decision["args"])
                    decision = post("/result", id=decision["id"], result=result, ok=ok)
                told.append(decision["text"])
            post("/reply", text=turn.reply)
    return told


def by_proxy(rules, turns, host, **keywords):
    from support.proxying import proxied, text_in

    about = {"conversation": NAME, "context": host.context, "approver": APPROVER}

    async def play():
        opened = proxied(rules, host.tools, host.run, approve=host.approves, **about, **keywords)
        async with opened as client:
            calls = (call for turn in turns for call in _calls(turn))
            return [text_in(await client.call_tool(*call)) for call in calls]

    return anyio.run(play)


def _by_langchain(form):
    def way(rules, turns, host, **keywords):
        def tool(definition):
            def run(**args):
                result, ok = host.attempt(definition["name"], args)
                if not ok:
                    raise ToolException(result)
                return result

            return StructuredTool(
                name=definition["name"],
                description=definition["description"],
                args_schema=definition["parameters"],
                func=run,
                handle_tool_error=True,
            )

        ids, replies = count(), []
        for turn in turns:
            for message in turn.messages:
                replies.append([{"name": n, "args": a, "id": f"c{next(ids)}"} for n, a in message])
            replies.append(turn.reply)
        guard = moot.Guard(rules, **keywords)
        agent = form(Script(replies=replies), [*map(tool, host.tools)], guard, InMemorySaver())
        given = {"config": {"configurable": {"thread_id": NAME}}, "context": host.context}
        for turn in turns:
            state = agent.invoke({"messages": [("user", turn.user)]}, **given)
            while state.get("__interrupt__"):
                answer = {"approved": host.approves(), "by": APPROVER}
                state = agent.invoke(Command(resume=answer), **given)
        return [message.text for message in state["messages"] if message.type == "tool"]

    return way


def _by_sdk(name):
    def way(rules, turns, host, **keywords):
        from support.sdk_agents import DRIVERS

        about = {"conversation": NAME, "context": host.context}
        with (
            ModelServer() as server,
            DRIVERS[name](server, rules, host.tools, host.run, **about, **keywords) as chat,
        ):
            for turn in turns:
                server.play(*(Reply(calls=message) for message in turn.messages), turn.reply)
                chat.say(turn.user, answer=host.approves, by=APPROVER)
            return chat.told()

    return way


_WAYS = {
    "inspector": (by_inspector, "moot"),
    "middleware": (_by_langchain(as_middleware), "langchain"),
    "wrap": (_by_langchain(as_node), "langgraph"),
    "openai-agents": (_by_sdk("openai-agents"), "agents"),
    "pydantic-ai": (_by_sdk("pydantic-ai"), "pydantic_ai"),
    "server": (by_server, "fastapi"),
    "proxy": (by_proxy, "mcp"),
}
WAYS = list(_WAYS)


def play(way, rules, turns, host, **keywords):
    function, package = _WAYS[way]
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    return function(rules, turns, host, **keywords)


def read_audit(path):
    """Without what differs from one run to the next: ids, times and numbers. The text of a result
    is read as the data that checks see, and a failure's words are its framework's."""
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    places = {}
    for line in lines:
        for name in ("time", "record", "number", "message", "unheard"):
            line.pop(name, None)
        line.get("call", {}).pop("id", None)
        if key := line.pop("key", None):
            line["about"] = places.setdefault(key, line.get("call"))
        if line["event"] == "result":
            line["result"] = _as_data(line["result"]) if line["ok"] else None
    return lines


def _as_data(result):
    return json.loads(result) if isinstance(result, str) and result.startswith("{") else result
