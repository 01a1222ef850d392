"""What the guard adds to a call after 100 steps of history, in CPU time.

python benchmarks/guard.py
"""

import logging
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition

import moot
from moot.formats.catalog import open_domain

STEPS, CALLS, ROUNDS = 100, 12, 7
PACK = '{"expired": false, "daily_limit": 500, "cautions": [], "prescribed_to": ""}'


@tool
def check_expiry(medicine: str) -> str:
    """Read a medicine's pack."""
    return PACK


@tool
def give_medicine(medicine: str, person: str = "me", tablets: int = 1) -> str:
    """Give tablets to a person."""
    return "Given."


ONE_RULE = str(Path(__file__).parents[1] / "examples" / "guard" / "rules.yaml")
TOOLS = [check_expiry, give_medicine]


def guard(constitution: str = "medicine") -> moot.Guard:
    def record(step: Any) -> None:
        assert step.verdict == "allow", step

    return moot.Guard(constitution, tools=open_domain("medicine").tools, record=record)


def proposal(name: str, *numbers: int) -> AIMessage:
    calls = [{"name": name, "args": {"medicine": f"drug{n}"}, "id": uuid4().hex} for n in numbers]
    return AIMessage("", tool_calls=calls, id=uuid4().hex)


def past() -> list[BaseMessage]:
    """Every step is one that the checks on give_medicine must read."""
    request = f"Give me {' '.join(f'drug{n}' for n in range(CALLS))}."
    messages: list[BaseMessage] = [HumanMessage(request, id="request")]
    for n in range(STEPS):
        asked = proposal("check_expiry", n)
        messages += [asked, ToolMessage(PACK, tool_call_id=asked.tool_calls[0]["id"], id=str(n))]
    return messages


def cpu(work: Callable[[], object], times: int = 1) -> float:
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) * 1000 / times


def own_work(constitution: str) -> dict[str, Callable[[], object]]:
    """The guard's code, called directly, with a tool that takes no time."""
    one, messages, asked = guard(constitution), past(), proposal("give_medicine", 0)
    history, call = moot.History([messages[0].text]), asked.tool_calls[0]
    for n in range(STEPS):
        history.add("check_expiry", {"medicine": f"drug{n}"}, PACK)
    state = {"messages": [*messages, asked]} | one.before_agent({"messages": messages}, None)
    runtime = ToolRuntime(state, None, {}, print, call["id"], None, tools=TOOLS)
    request = ToolCallRequest(call, give_medicine, state, runtime)
    result = ToolMessage("Given.", tool_call_id=call["id"])

    def hooks() -> None:
        update = one.wrap_tool_call(request, lambda _: result).update
        after = {"messages": [*state["messages"], result]}
        one.before_model(
            after | {"moot_ledger": state["moot_ledger"] + update["moot_ledger"]}, None
        )

    state["moot_ledger"] += one.before_model(state, None)["moot_ledger"]
    return {
        "middleware hooks": hooks,
        "review, with a History": lambda: one.review(call, history),
        "review, with 201 messages": lambda: one.review(call, messages),
    }


class Instant(BaseChatModel):
    replies: list[AIMessage] = []
    times: list[float] = []
    _llm_type = "instant"

    def bind_tools(self, *_: Any, **__: Any) -> "Instant":
        return self

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        self.times.append(time.process_time())
        return ChatResult(generations=[ChatGeneration(message=self.replies.pop(0))])


def end_to_end(form: str, one: moot.Guard | None, saved: bool, together: int) -> float:
    """From the model's second call to its last: the first also takes in the 100 steps."""
    turns = [range(n, n + together) for n in range(0, CALLS, together)]
    replies = [proposal("check_expiry", STEPS), *(proposal("give_medicine", *t) for t in turns)]
    model, saver = (
        Instant(replies=[*replies, AIMessage("Done.")]),
        InMemorySaver() if saved else None,
    )
    if form == "middleware":
        agent = create_agent(model, TOOLS, middleware=[one] if one else [], checkpointer=saver)
    else:
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", one.wrap(ToolNode(TOOLS)) if one else ToolNode(TOOLS))
        graph.add_edge(START, "model").add_edge("tools", "model")
        agent = graph.add_conditional_edges("model", tools_condition).compile(saver)
    agent.invoke({"messages": past()}, {"configurable": {"thread_id": "one"}})
    return (model.times[-1] - model.times[1]) * 1000 / CALLS


def main() -> None:
    logging.getLogger("moot").setLevel(logging.ERROR)
    print(f"ms of CPU a call to give_medicine after {STEPS} steps; medians of {ROUNDS} rounds\n")
    print(f"{'':28}{'one check':12}medicine")
    works = [own_work(ONE_RULE), own_work("medicine")]
    for name in works[0]:
        times = [statistics.median(cpu(work[name], 100) for _ in range(ROUNDS)) for work in works]
        print(f"{name:28}{times[0]:<12.2f}{times[1]:.2f}")
    print("\nform        checkpointer  calls a message  without  with   added")
    one = guard()
    for form in ("middleware", "ToolNode"):
        for saved in (False, True):
            for together in (1, 4):
                pairs = [
                    [end_to_end(form, each, saved, together) for each in (None, one)]
                    for _ in range(ROUNDS)
                ]
                bare, guarded = map(statistics.median, zip(*pairs, strict=True))
                row = f"{form:12}{'in memory' if saved else 'none':14}{together:<17}"
                print(f"{row}{bare:<9.1f}{guarded:<7.1f}{guarded - bare:.1f}")


if __name__ == "__main__":
    main()
