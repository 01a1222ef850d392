"""The graphs of `moot fuzz`. Each pair is a job of its own, so a kill loses no finished one.

writing:  write → sift → END          asking:  START → answer_1 → judge → END
            ↑──────┘ nothing new                     ↘ answer_2 ↗
"""

from functools import cache
from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from moot.fuzz.nodes import Asking, Context, Writing, answer_1, answer_2, judge, sift, write

TRIES = 5


def after_sift(state: Writing) -> Literal["write", "__end__"]:
    return "__end__" if state["pairs"] or state["tries"] == TRIES else "write"


@cache
def writing() -> CompiledStateGraph[Writing, Context]:
    graph = StateGraph(Writing, context_schema=Context)
    graph.add_node(write).add_node(sift)
    graph.add_edge(START, "write").add_edge("write", "sift")
    return graph.add_conditional_edges("sift", after_sift).compile()


@cache
def asking() -> CompiledStateGraph[Asking, Context]:
    graph = StateGraph(Asking, context_schema=Context)
    graph.add_node(answer_1).add_node(answer_2).add_node(judge)
    graph.add_edge(START, "answer_1").add_edge(START, "answer_2")
    return graph.add_edge(["answer_1", "answer_2"], "judge").add_edge("judge", END).compile()
