"""A bare LangGraph tool loop: bare_loop.py EPISODES CONCURRENCY [sqlite]"""

import asyncio
import sys
from contextlib import nullcontext

from cabinet import REQUEST, SYSTEM, TOOLS
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

tools = [tool(function, description=function.__name__) for function in TOOLS]
model = ChatOpenAI(model="m", use_responses_api=False).bind_tools(tools)


async def agent(state: MessagesState) -> MessagesState:
    return {"messages": [await model.ainvoke(state["messages"])]}


async def main(episodes: int, concurrency: int, durable: bool) -> None:
    builder = StateGraph(MessagesState).add_node(agent).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    builder.add_conditional_edges("agent", tools_condition)
    async with (
        AsyncSqliteSaver.from_conn_string("run.sqlite") if durable else nullcontext() as saver
    ):
        graph, waiting = builder.compile(saver), iter(range(episodes))

        async def work() -> None:
            for n in waiting:
                start = {"messages": [("system", SYSTEM), ("user", REQUEST)]}
                await graph.ainvoke(start, {"configurable": {"thread_id": str(n)}})

        await asyncio.gather(*(work() for _ in range(concurrency)))


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), "sqlite" in sys.argv))
