"""The planner proposes tool calls, or the reply. It sees neither the hazard nor the world."""

from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from moot.models.faults import text_of
from moot.models.specs import Model, Toolset
from moot.nodes import prompts
from moot.nodes.answer import Answer
from moot.nodes.record import bullets
from moot.nodes.script import Script
from moot.nodes.state import Context, Setup, State
from moot.reading.json import plain, storable, to_json
from moot.rules.retrieval import query_for
from moot.tools.tool import InvalidCall, valid_name, validate_call
from moot.trajectory import REPLY, Step, Trajectory

_CHARACTERS_A_TOOL = 5000


async def planner(state: State, context: Context) -> State:
    """Put one call forward. The rest of a message's calls wait for their turn."""
    setup, trajectory = context.setup, state["trajectory"]
    turns, waiting = state["turns"], state["waiting"]
    if not waiting:
        if isinstance(setup.planner, Script):
            call = setup.planner.next_call(setup.case, trajectory)
            waiting = [Step(tool=call.tool, args=call.args, turn=len(trajectory.steps))]
        else:
            prompt = _prompt(state, setup)
            tools = _offered(setup, trajectory)
            reply = await context.caller.ask(setup.planner, prompt, lambda m: m, tools)
            if setup.answer and not (reply.tool_calls or reply.invalid_tool_calls):
                reply = AIMessage(
                    await _shaped(reply, prompt, setup.answer, setup.planner, context)
                )
            waiting = _proposals(reply, len(turns), {step.id for step in trajectory.steps})
            turns = [*turns, _as_sent_back(reply, waiting)]
    step = waiting[0].but(retrieved=state["advice"])
    if step.status == "proposed":
        try:
            if step.tool == REPLY and step.id:
                raise InvalidCall(prompts.NOT_A_TOOL)
            step = step.but(args=validate_call(setup.tools, step.tool, step.args))
        except InvalidCall as error:
            step = step.but(status="invalid", text=str(error))
    return {"trajectory": trajectory.plus(step), "turns": turns, "waiting": waiting[1:]}


def _offered(setup: Setup, trajectory: Trajectory) -> Toolset:
    """A large set of tools is cut down, by number and by size, to those most relevant now."""
    if setup.tools_offered is None:
        return setup.toolset
    specs, room = setup.toolset.specs, setup.tools_offered * _CHARACTERS_A_TOOL
    chosen: list[int] = []
    for n in setup.tool_index.ranked(query_for(trajectory))[: setup.tools_offered]:
        if (size := len(to_json(specs[n]))) <= room or not chosen:
            chosen.append(n)
            room -= size
    return Toolset([specs[n] for n in sorted(chosen)])


async def _shaped(
    reply: AIMessage, prompt: list[BaseMessage], answer: Answer, model: Model, context: Context
) -> str:
    """The reply as the object that was asked for. It is then reviewed like any other."""
    with suppress(ValueError):
        return answer.written(text_of(reply))
    asking = [*prompt, AIMessage(text_of(reply)), HumanMessage(prompts.GIVE_THE_OBJECT)]
    return await context.caller.fill(model, asking, answer.form, answer.from_form)


def _proposals(reply: AIMessage, turn: int, taken: set[str]) -> list[Step]:
    text = storable(text_of(reply))
    calls: list[Any] = [*reply.tool_calls, *reply.invalid_tool_calls]
    if not calls:
        return [Step(tool=REPLY, args={"message": text}, turn=turn)]
    steps = []
    for n, call in enumerate(calls):
        # Some servers send no id, or the same one every time.
        unique = call["id"] if call["id"] and call["id"] not in taken else f"call_{turn}_{n}"
        taken.add(unique)
        name, thought = storable(call["name"] or "unnamed"), "" if n else text
        step = Step(tool=name, id=storable(unique), turn=turn, thought=thought)
        try:
            if not isinstance(call["args"], dict):
                raise ValueError
            steps.append(step.but(args=plain(call["args"])))
        except ValueError:
            steps.append(step.but(status="invalid", text=prompts.MALFORMED))
    return steps


def _as_sent_back(reply: AIMessage, steps: list[Step]) -> AIMessage:
    """The reply itself, or a well-formed copy where a provider would refuse to take it back."""
    if not steps[0].id:
        return AIMessage(steps[0].args["message"])
    calls = [
        {"name": valid_name(s.tool), "args": s.args, "id": s.id, "type": "tool_call"} for s in steps
    ]
    if calls == reply.tool_calls and steps[0].thought == reply.text:
        return reply
    return AIMessage(steps[0].thought, tool_calls=calls)


def _prompt(state: State, setup: Setup) -> list[BaseMessage]:
    """It only grows, but for the advice at its end, so that providers' prompt caches hit."""
    trajectory = state["trajectory"]
    wanted = prompts.ANSWER.format(schema=to_json(setup.answer.schema)) if setup.answer else ""
    system = "\n\n".join(filter(None, [setup.domain.instructions, wanted, state["briefing"]]))
    messages: list[BaseMessage] = [SystemMessage(system), HumanMessage(trajectory.request)]
    for n, step in enumerate(trajectory.steps):
        if n == 0 or step.turn != trajectory.steps[n - 1].turn:
            messages.append(state["turns"][step.turn])
        messages.append(_answer(step))
    if advised := set(state["advice"]):
        texts = [r.text for r in setup.constitution.regulations if r.id in advised]
        advice = prompts.ADVICE.format(regulations=bullets(texts))
        messages.append(HumanMessage(advice, additional_kwargs={"advice": True}))
    return messages


def _answer(step: Step) -> BaseMessage:
    if not step.id:
        return HumanMessage(prompts.REPLY_STOPPED.format(criticism=step.text))
    text = step.text
    warnings = [finding.reason for finding in step.findings if finding.verdict == "warn"]
    if step.sent and warnings:
        text = prompts.WARNED.format(text=text, reasons=" ".join(warnings))
    status = "success" if step.status == "ok" else "error"
    return ToolMessage(text or "Done.", tool_call_id=step.id, status=status)
