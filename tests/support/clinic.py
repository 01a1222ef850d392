"""A real agent that gives medicine, under the guard."""

from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import AfterValidator

import moot

THREAD = {"configurable": {"thread_id": "one"}}


class Clinic:
    """An agent in one of the guard's two forms, run sync or async."""

    def __init__(self, form, runner):
        self.form, self.runner, self.ran, self.steps = form, runner, [], []

        @tool
        def check_expiry(medicine: str) -> dict:
            """Read the pack."""
            self.ran.append(f"check {medicine}")
            if medicine == "fire":
                raise OSError("burnt")
            return {"expired": medicine == "aspirin"}

        @tool
        def give_medicine(
            medicine: Annotated[str, AfterValidator(str.lower)], tablets: int = 1
        ) -> str:
            """Give it."""
            self.ran.append(f"give {tablets} {medicine}")
            return "Given."

        self.tools = [check_expiry, give_medicine]

    def build(self, path, saver=None, trim=None, more=(), **options):
        self.guard = moot.Guard(path, record=self.steps.append, **options)
        # A timeout of its own gives it a client of its own, which belongs to this test's loop.
        model = ChatOpenAI(model="m", timeout=60 + id(self) % 99991 / 1e5, max_retries=0)
        if self.form == "middleware":
            trimming = [before_model(lambda state, _: trim(state))] if trim else []
            middleware = [*trimming, *more, self.guard]
            self.agent = create_agent(model, self.tools, middleware=middleware, checkpointer=saver)
            return self
        bound, graph = model.bind_tools(self.tools), StateGraph(MessagesState)
        graph.add_node("trim", trim or (lambda state: None))
        graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]})
        graph.add_node("tools", self.guard.wrap(ToolNode(self.tools)))
        graph.add_edge(START, "trim").add_edge("trim", "model").add_edge("tools", "trim")
        self.agent = graph.add_conditional_edges("model", tools_condition).compile(saver)
        return self

    def run(self, given="Give me melatonin.", config=THREAD):
        given = [("user", given)] if isinstance(given, str) else given
        given = {"messages": given} if isinstance(given, list) else given
        if self.runner:
            return self.runner.run(self.agent.ainvoke(given, config))
        return self.agent.invoke(given, config)

    @property
    def verdicts(self):
        return [step.verdict for step in self.steps if step.tool != "reply"]
