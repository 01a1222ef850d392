"""What the guard costs in CPU, memory and stored data, and whether processes can pass a limit.

python benchmarks/guard.py [POSTGRESQL_URL]
"""

import logging
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import moot

TOTAL = 'sum(attempts.filter(c, c.tool == "pay").map(c, c.args.amount))'
RULES = f"""
name: bank
regulations:
  - {{id: limit, text: At most 500., tools: [pay], require: 'args.amount + {TOTAL} <= 500'}}
"""
FREE = {"name": "pay", "args": {"amount": 0}}
ROUNDS = 7


def cpu(work: Callable[[], object], times: int = 1) -> float:
    """In milliseconds."""
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) * 1000 / times


def alone(function: Callable[..., Any], *args: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, args)


def start_up() -> float:
    program = f"import moot; assert moot.Inspector('rules.yaml').conversation().review({FREE})"
    before = os.times()
    subprocess.run([sys.executable, "-c", program], check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def long_conversation(calls: int) -> tuple[float, float]:
    talk = moot.Inspector("rules.yaml").conversation("long")
    for _ in range(calls):
        talk.record(talk.review(FREE), "Paid.")
    took = statistics.median(cpu(lambda: talk.review(FREE)) for _ in range(21))
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def a_call(options: dict[str, Any]) -> float:
    talk = moot.Inspector("rules.yaml", **options).conversation(uuid4())
    return cpu(lambda: talk.record(talk.review(FREE), "Paid."), 100)


def spend(store: str, name: str, together: Any) -> int:
    logging.getLogger("moot").setLevel(logging.ERROR)
    talk = moot.Inspector("rules.yaml", store=store).conversation(name)
    together.wait()
    return sum(talk.review({"name": "pay", "args": {"amount": 1}}).allowed for _ in range(100))


def shared_limit(store: str) -> list[int]:
    with multiprocessing.Manager() as manager, multiprocessing.Pool(8) as pool:
        return pool.starmap(spend, [(store, uuid4().hex, manager.Barrier(8))] * 8, 1)


def long_thread(form: str, calls: int) -> tuple[float, float]:
    """Megabytes in the checkpointer, and CPU a call. Messages are trimmed after every ten calls,
    and a script stands in for the model."""
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, RemoveMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.graph.message import REMOVE_ALL_MESSAGES
    from langgraph.prebuilt import ToolNode, tools_condition

    class Script(GenericFakeChatModel):
        def bind_tools(self, *_: Any, **__: Any) -> "Script":
            return self

    def pay(amount: int) -> str:
        """Pay."""
        return "Paid."

    replies = (
        AIMessage("", tool_calls=[FREE | {"id": f"c{n}"}]) if n % 11 < 10 else "Done."
        for n in range(calls // 10 * 11)
    )
    model, saver, guard = Script(messages=replies), InMemorySaver(), moot.Guard("rules.yaml")
    if form == "wrap":
        graph = StateGraph(MessagesState).add_node("tools", guard.wrap(ToolNode([pay])))
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_edge(START, "model").add_edge("tools", "model")
        agent = graph.add_conditional_edges("model", tools_condition).compile(saver)
    else:
        middleware = [guard] if form == "middleware" else []
        agent = create_agent(model, [pay], middleware=middleware, checkpointer=saver)
    turn = {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), ("user", "Pay.")]}
    took = cpu(lambda: agent.invoke(turn, {"configurable": {"thread_id": "one"}}), calls // 10)
    writes = (write[2] for writes in saver.writes.values() for write in writes.values())
    return sum(len(data) for _, data in [*saver.blobs.values(), *writes]) / 1e6, took / 10


def main() -> None:
    stores = {"SQLite": "guard.sqlite"} | ({"PostgreSQL": sys.argv[1]} if sys.argv[1:] else {})
    Path("rules.yaml").write_text(RULES)
    print(f"Import and first review: {statistics.median(start_up() for _ in range(ROUNDS)):.2f} s")
    print("Review after 5,000 calls: {:.1f} ms, {:.0f} MB".format(*alone(long_conversation, 5000)))
    kinds = {"memory": {}, "memory and an audit log": {"audit": "audit.jsonl"}}
    for name, options in (kinds | {k: {"store": v} for k, v in stores.items()}).items():
        took = statistics.median(a_call(options) for _ in range(ROUNDS))
        print(f"Review and record, in {name}: {took:.2f} ms")
    for name, store in stores.items():
        allowed = shared_limit(store)
        print(f"8 processes, 800 calls, a limit of 500, {name}: {sum(allowed)} allowed {allowed}")
    for form in ("unguarded", "middleware", "wrap"):
        for calls in (1000, 2000):
            size, took = alone(long_thread, form, calls)
            print(f"{form}, {calls:,} calls: {size:.1f} MB stored, {took:.1f} ms a call")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
