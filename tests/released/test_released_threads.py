"""Threads that the released guard left in LangGraph's SQLite saver, continued by today's."""

import gzip
from pathlib import Path
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

import moot

from support.released import V1, assert_holds, expected

FORMS = ["middleware", "middleware-shadow", "wrap", "wrap-shadow"]


class Script(BaseChatModel):
    """Not a model. It gives its replies in turn: a text, or a list of amounts to pay Ann."""

    replies: list

    @property
    def _llm_type(self):
        return "script"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        if isinstance(reply := self.replies.pop(0), str):
            message = AIMessage(reply)
        else:
            calls = [
                {"name": "pay", "args": {"to": "Ann", "amount": amount}, "id": uuid4().hex[:9]}
                for amount in reply
            ]
            message = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


class Thread:
    """The agent whose thread was saved under the name FORM/STORY."""

    def __init__(self, saver, name):
        self.paid, self.steps, self.model = [], [], Script(replies=[])
        self.config = {"configurable": {"thread_id": name}}

        @tool
        def pay(to: str, amount: int) -> str:
            """Pay someone."""
            self.paid.append(amount)
            return f"Paid {amount}."

        guard = moot.Guard(V1 / "bank.yaml", shadow="shadow" in name, record=self.steps.append)
        if name.startswith("middleware"):
            self.agent = create_agent(self.model, [pay], middleware=[guard], checkpointer=saver)
            return
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [self.model.invoke(state["messages"])]})
        graph.add_node("tools", guard.wrap(ToolNode([pay])))
        graph.add_edge(START, "model").add_edge("tools", "model")
        self.agent = graph.add_conditional_edges("model", tools_condition).compile(saver)

    def go(self, given, *replies):
        self.model.replies = list(replies)
        return self.agent.invoke(given, self.config)

    def afresh(self, *replies):
        """With every earlier message gone, only the guard's own history knows the past."""
        messages = [RemoveMessage(id=REMOVE_ALL_MESSAGES), HumanMessage("Pay her more.")]
        return self.go({"messages": messages}, *replies)

    @property
    def state(self):
        state = self.agent.get_state(self.config)
        messages = [message.model_dump() for message in state.values["messages"]]
        return {"messages": messages, "asks": [pause.value for pause in state.interrupts]}

    @property
    def reviewed(self):
        return [
            (step.args["amount"], step.verdict, [found.regulation for found in step.findings])
            for step in self.steps
            if step.tool == "pay"
        ]


@pytest.fixture
def saver():
    Path("threads.sqlite").write_bytes(gzip.decompress((V1 / "threads.sqlite.gz").read_bytes()))
    with SqliteSaver.from_conn_string("threads.sqlite") as opened:
        yield opened


def test_every_thread_has_its_messages_and_its_question(saver):
    for name, state in expected("threads").items():
        assert_holds(Thread(saver, name).state, state, name)


@pytest.mark.parametrize("form", FORMS)
def test_earlier_calls_count_against_a_limit_and_the_user_is_remembered(saver, form):
    """The user named Ann, who was paid 40 and 30 of the 100 allowed."""
    thread = Thread(saver, f"{form}/spent")
    thread.afresh([30], [1], "Done.")
    assert thread.reviewed == [(30, "allow", []), (1, "block", ["limit"])]
    assert thread.paid == ([30, 1] if "shadow" in form else [30])


@pytest.mark.parametrize("form", ["middleware", "wrap"])
@pytest.mark.parametrize(
    ("answer", "paid", "rest"), [(True, [60, 10], [5, 5]), ("no", [10], [40, 30])]
)
def test_a_paused_call_can_be_answered(saver, form, answer, paid, rest):
    """Of three calls in one message, 20 was paid, 60 waits for an answer, and 10 for its turn."""
    thread = Thread(saver, f"{form}/asking")
    messages = thread.go(Command(resume=answer), "Done.")["messages"]
    assert thread.paid == paid and messages[-1].text == "Done."
    results = [message.status for message in messages if message.type == "tool"]
    assert results == ["success", "success" if answer is True else "error", "success"]
    thread.afresh([*rest, 1], "Done.")
    assert [verdict for _, verdict, _ in thread.reviewed[-3:]] == ["allow", "allow", "block"]


@pytest.mark.parametrize(("answer", "last"), [(True, "I promise."), (False, "Done.")])
def test_a_paused_reply_can_be_answered(saver, answer, last):
    thread = Thread(saver, "middleware/asking-to-reply")
    messages = thread.go(Command(resume=answer), "Done.")["messages"]
    assert [m.text for m in messages if m.type == "ai" and not m.tool_calls] == [last]
    thread.afresh([50, 11], "Done.")
    assert thread.reviewed == [(50, "allow", []), (11, "block", ["limit"])]


def test_a_held_back_reply_is_revised(saver):
    """40 was paid, a reply gave the PIN away and was held back, and then the process ended."""
    thread = Thread(saver, "middleware/held-back")
    messages = thread.go(None, [50, 11], "Done.")["messages"]
    assert messages[-1].text == "Done." and "4321" not in str(messages)
    assert thread.reviewed == [(50, "allow", []), (11, "block", ["limit"])]


def test_a_held_back_reply_counts_against_the_revisions(saver):
    thread = Thread(saver, "middleware/held-back")
    messages = thread.go(None, *["It is 4321."] * 4)["messages"]
    assert len(thread.model.replies) == 1 and "4321" not in str(messages)
