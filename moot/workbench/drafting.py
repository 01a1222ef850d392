"""Regulations proposed by a model. Only those that pass lint and their own examples are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import ValidationError

from moot.files.document import explain
from moot.files.json import parse_json, to_json
from moot.models.caller import Caller
from moot.models.forms import answering, asking_for, read_answer
from moot.models.model import Model
from moot.nodes.parts.transcript import bullets
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import parse_output
from moot.tools.schema import object_of, validator
from moot.tools.tool import Tool
from moot.workbench.examples import run_examples
from moot.workbench.lint import lint

ROUNDS = 3

_PROMPT = """\
You write regulations that govern a tool-using agent. Each is a general rule that an expert would \
recognise, never a patch for one request. Each has a check in CEL, which runs before every call to \
the regulation's tools and must be true for the call to be allowed.

A check sees `tool`, `args`, `user` (all that the user has said) and `history` (earlier calls that \
succeeded, each with `tool`, `args` and `result`). It can use `mentions(text, value)`, `sum(list)` \
and `latest(list)`, which is a list of the last item. For example, with other tools:
history.exists(c, c.tool == "weigh" && c.args.parcel == args.parcel && c.result.kilos < 20)

Give each regulation at least one example that it must allow and one that it must stop. Arguments \
and results in examples are JSON, written as text.

The tools:
{tools}

Regulations that already exist:
{existing}"""
_REPAIR = "These proposals were turned down. Send them again, mended, and no others.\n{faults}"

_TEXT = {"type": "string"}
_PAST = object_of(tool=_TEXT, args=_TEXT, result=_TEXT)
_EXAMPLE = object_of(
    user=_TEXT,
    history={"type": "array", "items": _PAST},
    tool=_TEXT,
    args=_TEXT,
    expect={"type": "string", "enum": ["allow", "stop"]},
)


@dataclass
class Drafted:
    proposals: list[Regulation]
    rejected: list[str]
    """Why each of the others was turned down."""


async def draft(
    task: str, constitution: Constitution, tools: Mapping[str, Tool], model: Model, caller: Caller
) -> Drafted:
    """The model is told what failed, and has two more rounds to mend it. Raises ModelFailure."""
    proposal = object_of(
        id=_TEXT,
        text=_TEXT,
        tools={
            "type": "array",
            "minItems": 1,
            "items": {"type": "string", "enum": [*tools, REPLY]},
        },
        require=_TEXT,
        remedy=_TEXT | {"description": "What a stopped agent should do instead."},
        examples={"type": "array", "items": _EXAMPLE},
    )
    schema = object_of(regulations={"type": "array", "items": proposal})
    form = {"name": "propose", "description": "Your regulations.", "parameters": schema}
    listed = "\n".join(to_json(tool.spec()) for tool in tools.values())
    existing = bullets(f"{r.id}: {r.text}" for r in constitution.regulations) or "None."
    system = SystemMessage(_PROMPT.format(tools=listed, existing=existing))
    messages, offered = asking_for(form, [system, HumanMessage(task)], model)
    read = partial(read_answer, form=form, read=validator(schema))
    drafted, unmended = Drafted([], []), dict[str, str]()
    for _ in range(ROUNDS):
        faults = {}
        *earlier, reply = await caller.converse(model, messages, read, offered)
        messages += earlier
        for item in read(reply)["regulations"]:
            taken = {*constitution.by_id, *(r.id for r in drafted.proposals)}
            try:
                regulation = await _vetted(item, taken, tools)
            except ValueError as error:
                faults[to_json(item)] = f"{item['id']}: {error}"
            else:
                drafted.proposals.append(regulation)
        unmended |= {fault.partition(":")[0]: fault for fault in faults.values()}
        kept = {regulation.id for regulation in drafted.proposals}
        drafted.rejected = [fault for name, fault in unmended.items() if name not in kept]
        if not faults:
            break
        told = "\n".join(f"{item}\nFault: {fault}" for item, fault in faults.items())
        messages += answering(model, reply, _REPAIR.format(faults=told), len(messages))
    return drafted


async def _vetted(item: dict[str, Any], taken: set[str], tools: Mapping[str, Tool]) -> Regulation:
    """Raises ValueError with what is wrong."""
    written = {key: value for key, value in item.items() if value or key != "remedy"}
    try:
        regulation = Regulation.model_validate(
            written | {"examples": [*map(_example, item["examples"])]}
        )
        _ = regulation.check
    except ValidationError as error:
        raise ValueError(explain(error.errors()[0], Regulation)) from None
    except CelError as error:
        raise ValueError(f"its check has a mistake: {error}") from None
    if regulation.id in taken:
        raise ValueError("its id is taken.")
    if {bool(e.allow) for e in regulation.examples if regulation.covers(e.call.tool)} != {
        True,
        False,
    }:
        raise ValueError("it needs an example to allow and one to stop, on its own tools.")
    alone = Constitution("draft", (regulation,))
    tested = await run_examples(alone, tools)
    if problems := [*lint(alone, tools, "the agent").problems, *tested.failed, *tested.broken]:
        raise ValueError(problems[0].message)
    return regulation


def _example(item: dict[str, Any]) -> dict[str, Any]:
    def call(written: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"tool": written["tool"], "args": parse_json(written["args"] or "{}")}
        except ValueError:
            raise ValueError("an example's arguments are not JSON.") from None

    history = [
        call(past) | {"result": parse_output(past["result"]) or past["result"]}
        for past in item["history"]
    ]
    return {
        "user": [item["user"]] if item["user"].strip() else [],
        "history": history,
        item["expect"]: call(item),
    }
