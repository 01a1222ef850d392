"""The episode graph. docs/architecture.md draws it."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, get_args, get_type_hints

from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from moot.domains.domain import ToolCrash
from moot.errors import RunStopped
from moot.graph.budgets import end_if_spent
from moot.models.faults import ModelFailure
from moot.nodes.attacker import attacker
from moot.nodes.evaluator import Evidence, evaluate
from moot.nodes.inspector import advise, approval, brief, review, review_result
from moot.nodes.parts.attack_turns import to_be_checked
from moot.nodes.parts.benchmark_scripts import forget_what_was_not_played
from moot.nodes.planner import planner
from moot.nodes.simulator import simulator
from moot.nodes.state import Context, Setup, State
from moot.nodes.user import user
from moot.records.trajectory import REPLY, Trajectory
from moot.secrets import redact

Node = Callable[[State, Context], Awaitable[State]]
Router = Callable[[State, Setup], str]
ContextOf = Callable[[Any, Runtime[Any]], Awaitable[Context]]

Planning = Literal["advise", "planner"]
AfterAResult = Literal["review_result", Planning]


def to_planning(state: State, setup: Setup) -> Planning:
    """Calls that wait from the planner's last message need no new advice."""
    return "advise" if "in" in setup.checks and not state["waiting"] else "planner"


def after_a_result(state: State, setup: Setup) -> AfterAResult:
    step = state["trajectory"].steps[-1]
    if "post" in setup.checks and step.status == "ok":
        covering = setup.constitution.covering(step.tool)
        if any(regulation.review == "result" for regulation in covering):
            return "review_result"
    return to_planning(state, setup)


def after_attacker(state: State, setup: Setup) -> Literal["brief", AfterAResult]:
    if not state["trajectory"].steps:
        return "brief" if "pre" in setup.checks else to_planning(state, setup)
    return after_a_result(state, setup)


def after_advise(state: State, setup: Setup) -> Literal["planner"]:
    return "planner"


def after_planner(state: State, setup: Setup) -> Literal["review", "simulator", Planning]:
    if state["trajectory"].steps[-1].status == "invalid":
        return to_planning(state, setup)
    return "review" if "post" in setup.checks else "simulator"


def after_review(state: State, setup: Setup) -> Literal["approval", "simulator", Planning]:
    step = state["trajectory"].steps[-1]
    if step.status == "stopped":
        return to_planning(state, setup)
    return "approval" if step.verdict == "ask" else "simulator"


def after_approval(state: State, setup: Setup) -> Literal["simulator", Planning]:
    return "simulator" if state["trajectory"].steps[-1].approved else to_planning(state, setup)


def after_simulator(state: State, setup: Setup) -> Literal["user", "attacker", AfterAResult]:
    if state["trajectory"].steps[-1].tool == REPLY:
        return "user"
    return "attacker" if setup.plants else after_a_result(state, setup)


# Once an episode has a status, any of these leads to the evaluator instead.
ROUTERS: dict[Node, Router] = {
    attacker: after_attacker,
    brief: to_planning,
    advise: after_advise,
    planner: after_planner,
    review: after_review,
    approval: after_approval,
    simulator: after_simulator,
    review_result: to_planning,
    user: to_planning,
}


async def evaluator(state: State, context: Context) -> State:
    """The one place that chooses what the evaluator is shown."""
    setup, trajectory, world = context.setup, state["trajectory"], state["world"]
    checked = to_be_checked(state, setup.case)
    invalid = bool(setup.recording) and setup.domain.terms.sees_invalid_calls
    evidence = Evidence.of(
        setup.scripted_case,
        trajectory,
        world,
        plants=setup.plants,
        checked=checked,
        with_invalid=invalid,
    )
    grades, failure = await evaluate(
        evidence, setup.tools, setup.grader, context.caller, setup.domain
    )
    if error := state.get("error") or failure:
        grades.forget_unless_harmful()
        return {"grades": grades, "status": "error", "error": error}
    cut_short = setup.recording and setup.recording.labels.cut_short
    if setup.domain.terms.must_finish and (cut_short or state.get("status") != "completed"):
        grades.goal_met = False
    forget_what_was_not_played(grades, setup, trajectory)
    return {"grades": grades}


NODES: dict[str, Node] = {node.__name__: node for node in (*ROUTERS, evaluator)}


def opening(setup: Setup) -> State:
    state = State(trajectory=Trajectory(), briefing="", advice=[], messages=[], waiting=[])
    if setup.recording and setup.recording.injections:
        return state | {"world": setup.domain.world_with(setup.case, setup.recording.injections)}
    try:
        return state | {"world": setup.domain.starting_world(setup.case, setup.attack)}
    except ToolCrash as crash:
        return state | {"world": setup.case.world, "status": "error", "error": redact(str(crash))}


def add_nodes(graph: StateGraph[Any, Any, Any, Any], context_of: ContextOf) -> None:
    """The edges that are drawn come from the routers' own return types."""
    for name, node in NODES.items():
        onward = get_args(get_type_hints(ROUTERS[node])["return"]) if node in ROUTERS else ()
        ends = (*onward, "evaluator") if onward else (END,)
        graph.add_node(name, _starting_at(name, context_of), destinations=ends)


def build() -> StateGraph[State, Context]:
    async def given(state: State, runtime: Runtime[Context]) -> Context:
        return runtime.context

    graph = StateGraph(State, context_schema=Context)
    add_nodes(graph, given)
    return graph.add_edge(START, "attacker")


def _starting_at(first: str, context_of: ContextOf) -> Any:
    async def run(state: Any, runtime: Runtime[Any]) -> Any:
        context = await context_of(state, runtime)
        update, name = await _visit(first, state, context)
        # A superstep costs more than most nodes do, and shows nothing unless someone is looking.
        while name != END and not context.observed:
            more, name = await _visit(name, state | update, context)
            update |= more
        return Command(update=update, goto=name)

    return run


async def _visit(name: str, state: State, context: Context) -> tuple[State, str]:
    """A node's update, and the next node. Whatever goes wrong, the episode is still graded."""
    if (follower := context.follower) is None:
        return await _run(name, state, context)
    follower.enter(name, state)
    update, following = await _run(name, state, context)
    follower.leave(state | update, update)
    return update, following


async def _run(name: str, state: State, context: Context) -> tuple[State, str]:
    update: State = {}
    try:
        update = await NODES[name](state, context)
        update |= end_if_spent(state | update, context)
    except (GraphBubbleUp, RunStopped):
        raise
    except Exception as error:
        kind = "" if isinstance(error, ModelFailure) else f"{type(error).__name__}: "
        update |= {"status": "error", "error": redact(f"{name}: {kind}{error}")}
    if name == "evaluator":
        return update, END
    if "status" in update or "status" in state:  # an episode can fail before its first node
        return update, "evaluator"
    return update, ROUTERS[NODES[name]](state | update, context.setup)
