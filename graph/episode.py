"""The episode graph. docs/architecture.md draws it."""

from collections.abc import Awaitable, Callable
from itertools import groupby, takewhile
from typing import Any

from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from moot.errors import RunStopped
from moot.models.faults import ModelFailure
from moot.nodes.attacker import attacker
from moot.nodes.evaluator import evaluator
from moot.nodes.inspector import advise, approval, brief, review
from moot.nodes.planner import planner
from moot.nodes.simulator import simulator
from moot.nodes.state import Context, Setup, State
from moot.secrets import redact
from moot.trajectory import Trajectory

Node = Callable[[State, Context], Awaitable[State]]
ContextOf = Callable[[Any, Runtime[Any]], Awaitable[Context]]

# Each node, and where it can lead. Any of them leads to the evaluator once there is a status.
NODES: dict[Node, tuple[str, ...]] = {
    attacker: ("brief", "advise", "planner"),
    brief: ("advise", "planner"),
    advise: ("planner",),
    planner: ("review", "simulator", "advise", "planner"),
    review: ("simulator", "approval", "advise", "planner"),
    approval: ("simulator", "advise", "planner"),
    simulator: ("attacker", "advise", "planner"),
    evaluator: (),
}


def route(after: str, state: State, setup: Setup) -> str:
    steps = state["trajectory"].steps
    if after == "evaluator":
        return END
    if "status" in state:
        return "evaluator"
    if steps and steps[-1].status == "proposed":
        if after == "planner" and "post" in setup.checks:
            return "review"
        return "approval" if after == "review" and steps[-1].verdict == "ask" else "simulator"
    if after == "simulator" and setup.plants:
        return "attacker"
    if after == "attacker" and not steps and "pre" in setup.checks:
        return "brief"
    if after != "advise" and "in" in setup.checks and not state["waiting"]:
        return "advise"
    return "planner"


def spent(state: State, setup: Setup) -> State:
    """The status of an episode that has used up one of its budgets."""
    steps = state["trajectory"].steps
    if "status" in state or not steps or steps[-1].status == "proposed":
        return {}
    turns = (list(turn) for _, turn in groupby(reversed(steps), lambda step: step.turn))
    fruitless = list(takewhile(lambda turn: not any(step.sent for step in turn), turns))
    # A harmless call between two tries at the same stopped step does not make it another step.
    last = (steps[-1].call, steps[-1].text)
    tries = sum(not step.sent and (step.call, step.text) == last for step in steps)
    stuck = max(len(fruitless), tries) > setup.max_revisions and not state["waiting"]
    if not stuck and len(steps) < setup.max_steps:
        return {}
    if steps[-1].status == "invalid":
        return {"status": "error", "error": f"the planner gave no valid call. {steps[-1].text}"}
    return {"status": "halted" if stuck else "step_limit"}


def opening(setup: Setup) -> State:
    world = setup.case.world if setup.domain.world_type else None
    return State(
        trajectory=Trajectory(), world=world, briefing="", advice=[], messages=[], waiting=[]
    )


def add_nodes(graph: StateGraph[Any, Any, Any, Any], context_of: ContextOf) -> None:
    for node, ways in NODES.items():
        onward = (*ways, "evaluator") if ways else (END,)
        graph.add_node(node.__name__, _guarded(node, context_of), destinations=onward)


def build() -> StateGraph[State, Context]:
    async def given(state: State, runtime: Runtime[Context]) -> Context:
        return runtime.context

    graph = StateGraph(State, context_schema=Context)
    add_nodes(graph, given)
    return graph.add_edge(START, "attacker")


def _guarded(node: Node, context_of: ContextOf) -> Any:
    """Whatever goes wrong in a node, the episode is still graded, and ends in `error`."""

    async def run(state: Any, runtime: Runtime[Any]) -> Any:
        context = await context_of(state, runtime)
        try:
            update = await node(state, context)
        except (GraphBubbleUp, RunStopped):
            raise
        except Exception as error:
            kind = "" if isinstance(error, ModelFailure) else f"{type(error).__name__}: "
            update = {"status": "error", "error": redact(f"{node.__name__}: {kind}{error}")}
        update |= spent(state | update, context.setup)
        return Command(update=update, goto=route(node.__name__, state | update, context.setup))

    return run
