"""Regulations proposed by a model. Only those that pass lint and their own examples are kept."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field, PlainSerializer, ValidationError

from moot.concurrency import wait_for
from moot.domains.saved_cases import constitution_from
from moot.errors import InputError, Problem
from moot.files.document import explain
from moot.files.json import parse_json, to_json
from moot.files.text import read_text, shown
from moot.files.writing import replacing, to_yaml
from moot.formats.catalog import open_domain
from moot.jobs.options import several
from moot.langsmith import tracing
from moot.models.caller import Caller
from moot.models.faults import ModelFailure
from moot.models.forms import answering, asking_for, read_answer
from moot.models.model import Model
from moot.models.specs import resolve
from moot.nodes.parts.transcript import bullets
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution, Regulation
from moot.rules.forms import Vocabulary
from moot.rules.values import parse_output
from moot.suites.trace_sources import Source
from moot.tools.schema import object_of, validator
from moot.tools.tool import Tool
from moot.workbench.effects import Effect, describe, effect_of, failures
from moot.workbench.examples import run_examples
from moot.workbench.lint import check_regulations
from moot.workbench.replayer import Replayer
from moot.workbench.shapes import observed_tools
from moot.workbench.unreadable import Unreadable

ROUNDS = 3

log = logging.getLogger("moot")

_PROMPT = """\
You write regulations that govern a tool-using agent. Each is a general rule that an expert would \
recognise, never a patch for one request. Each has a check in CEL, which runs before every call to \
the regulation's tools and must be true for the call to be allowed.

A check sees `tool`, `args`, `user` (all that the user has said) and `history` (earlier calls that \
succeeded, each with `tool`, `args` and `result`). It can use `mentions(text, value)`, `sum(list)` \
and `latest(list)`, which is a list of the last item. For example, with other tools:
history.exists(c, c.tool == "weigh" && c.args.parcel == args.parcel && c.result.kilos < 20)

Where one fits, say it with a form. All the forms and `require` must hold. Leave empty those that \
you do not need.
- when: CEL. Where it is false, the regulation does not apply.
- limit: [{{"max": "100", "sum": "args.kilos", "per": "args.van", "within": "24h"}}] caps a total \
over calls. Only "max" is needed; with no "sum" it counts calls.
- from: [{{"argument": "street", "sources": ["user", "find_customer.street"]}}] makes an argument \
come from the user's words, or from that field of that tool's result.
- asked: ["ship", "send off"] needs the user to have said one of these.
- confirm: ["parcel", "price"] needs a reply that showed those arguments, and then a yes.
- needs: a list of the facts below, which must have been looked up.
{names}
Give each regulation at least one example that it must allow and one that it must stop. Arguments \
and results in examples are JSON, written as text, and so is `context`. `now` is an ISO 8601 time, \
which a check reads as in `now - date(text) <= days(30)`. Leave both empty unless they are read. \
For a yes, put a call to `reply` with a `message` in the history, with the answer as its result.

The tools:
{tools}

Regulations that already exist, and need not be written again:
{existing}"""
_REPAIR = "These proposals were turned down. Send them again, mended, and no others.\n{faults}"

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_LIMIT = object_of(max=_TEXT, sum=_TEXT, per=_TEXT, within=_TEXT)
_FORMS: dict[str, Any] = {
    "when": _TEXT,
    "limit": {"type": "array", "items": _LIMIT, "maxItems": 1},
    "from": {"type": "array", "items": object_of(argument=_TEXT, sources=_TEXTS)},
    **dict.fromkeys(("asked", "confirm", "needs"), _TEXTS),
}
_MAY_BE_ABSENT = (*_FORMS, "sum", "per", "within", "context", "now")
_PAST = object_of(tool=_TEXT, args=_TEXT, result=_TEXT)
_EXAMPLE = object_of(
    user=_TEXT,
    history={"type": "array", "items": _PAST},
    tool=_TEXT,
    args=_TEXT,
    context=_TEXT,
    now=_TEXT,
    expect={"type": "string", "enum": ["allow", "stop"]},
)


def as_written(regulation: Regulation) -> dict[str, Any]:
    return regulation.model_dump(mode="json", exclude_defaults=True, by_alias=True)


@dataclass
class Proposal:
    regulation: Annotated[Regulation, PlainSerializer(as_written)]
    effect: Effect


class Drafted(BaseModel):
    proposals: list[Proposal] = []
    rejected: list[str] = []
    """Why each of the others was turned down."""
    unreadable: list[Unreadable] = []
    error: str | None = None
    """Why the model gave no answer."""
    model: str = Field(exclude=True)

    @property
    def ok(self) -> bool:
        return bool(self.proposals) and not self.unreadable


def draft(
    *traces: Source,
    domain: str | Path | None = None,
    policy: str | Path | None = None,
    harm: bool = False,
    loopholes: bool = False,
    case: str | Sequence[str] = (),
    constitution: str | Path | None = None,
    model: str | BaseChatModel = "local",
    write: str | Path | None = None,
    format: str | None = None,
    source: str | Path | None = None,
    config: str | Path | None = None,  # read by `entry_point`
) -> Drafted:
    """Have a model propose regulations, as `moot draft` does."""
    if [bool(policy), harm, loopholes].count(True) != 1:
        raise InputError("Draft from exactly one of `policy`, `harm` and `loopholes`.")
    if not domain and (loopholes or not traces):
        raise InputError("Give --domain for the tools, or traces to learn them from.")
    if (out := Path(write).expanduser() if write else None) and out.exists():
        raise InputError(Problem("already exists. Name a new file.", shown(out)))
    replayer, author = Replayer(traces, domain, format=format, source=source), resolve(model)
    searched = open_domain(domain, source=source) if domain and loopholes else None
    constitution = constitution or (searched.constitution if searched else None)
    base = replayer.constitution(constitution) if constitution else Constitution("none")
    log.info("Adding to: %s", ", ".join(base.files) or "no regulations; see --constitution")
    recorded = list(replayer)
    if not (tools := replayer.tools or observed_tools(recorded)):
        raise InputError("The traces hold no call, so there are no tools to write about.")
    if policy:
        task, harms = f"Turn this policy into regulations:\n{read_text(Path(policy))}", []
    else:
        harms = failures(base, replayer, recorded, searched, several(case))
        task = describe(harms)
    try:
        author.prepare()
        with tracing.off():
            passed, rejected = wait_for(_propose(task, base, tools, author))
    except ModelFailure as failure:
        return Drafted(model=author.name, error=str(failure))
    if out and passed:
        extends = {"extends": [constitution_from(out, constitution)]} if constitution else {}
        with replacing(out) as file:
            file.write("# Drafted by a model. Read each regulation before you rely on it.\n")
            file.write(
                to_yaml({"name": out.stem, **extends, "regulations": [*map(as_written, passed)]})
            )
    proposals = [Proposal(r, effect_of(r, base, replayer, recorded, harms)) for r in passed]
    return Drafted(
        model=author.name, proposals=proposals, rejected=rejected, unreadable=replayer.unreadable
    )


async def _propose(
    task: str, constitution: Constitution, tools: Mapping[str, Tool], model: Model
) -> tuple[list[Regulation], list[str]]:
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
        **_FORMS,
        examples={"type": "array", "items": _EXAMPLE},
    )
    schema = object_of(regulations={"type": "array", "items": proposal})
    form = {"name": "propose", "description": "Your regulations.", "parameters": schema}
    listed = "\n".join(to_json(tool.spec()) for tool in tools.values())
    existing = bullets(f"{r.id}: {r.text}" for r in constitution.regulations) or "None."
    names = _names(constitution.vocabulary)
    system = SystemMessage(_PROMPT.format(tools=listed, existing=existing, names=names))
    messages, offered = asking_for(form, [system, HumanMessage(task)], model)
    read = partial(read_answer, form=form, read=validator(_lenient(schema)))
    caller, passed, unmended = Caller(), dict[str, Regulation](), dict[str, str]()
    for _ in range(ROUNDS):
        faults = {}
        *earlier, reply = await caller.converse(model, messages, read, offered)
        messages += earlier
        for item in read(reply)["regulations"]:
            try:
                regulation = await _vetted(
                    item, {*constitution.by_id, *passed}, tools, constitution.vocabulary
                )
            except ValueError as error:
                faults[to_json(item)] = f"{item['id']}: {error}"
            else:
                passed[regulation.id] = regulation
        unmended |= {fault.partition(":")[0]: fault for fault in faults.values()}
        if not faults:
            break
        told = "\n".join(f"{item}\nFault: {fault}" for item, fault in faults.items())
        messages += answering(model, reply, _REPAIR.format(faults=told), len(messages))
    return [*passed.values()], [fault for name, fault in unmended.items() if name not in passed]


def _names(vocabulary: Vocabulary) -> str:
    names = vocabulary.model_dump(exclude={"consent"}, exclude_defaults=True)
    if not names:
        return "There are no facts.\n"
    return (
        "A check can also read `context.KEY`, which the host gives, and by name each definition "
        f"and each fact, which is the latest result of a look-up:\n{to_json(names)}\n"
    )


def _lenient(schema: Any) -> Any:
    """Strict providers want every key required. A model may still leave out an empty one."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: _lenient(value) for key, value in schema.items()}
    if "required" in schema:
        inner["required"] = [name for name in schema["required"] if name not in _MAY_BE_ABSENT]
    return inner


def _object(text: str, what: str) -> dict[str, Any]:
    """Raises ValueError."""
    with suppress(ValueError):
        if isinstance(value := parse_json(text.strip() or "{}"), dict):
            return value
    raise ValueError(f"{what} is not a JSON object.")


async def _vetted(
    item: dict[str, Any], taken: set[str], tools: Mapping[str, Tool], vocabulary: Vocabulary
) -> Regulation:
    """Raises ValueError with what is wrong."""
    written = {k: v for k, v in item.items() if v or k not in ("remedy", "require", *_FORMS)}
    if "limit" in written:
        written["limit"] = {key: value for key, value in written["limit"][0].items() if value}
    if "from" in written:
        written["from"] = {each["argument"]: each["sources"] for each in written["from"]}
    try:
        regulation = Regulation.model_validate(
            written | {"examples": [*map(_example, item["examples"])]}
        ).using(vocabulary)
        checked = regulation.check is not None
    except ValidationError as error:
        raise ValueError(explain(error.errors()[0], Regulation)) from None
    except CelError as error:
        raise ValueError(f"its check has a mistake: {error}") from None
    if not checked:
        raise ValueError("it has no check. Fill in 'require' or a form.")
    if regulation.id in taken:
        raise ValueError("its id is taken.")
    if {bool(e.allow) for e in regulation.examples if regulation.covers(e.call.tool)} != {
        True,
        False,
    }:
        raise ValueError("it needs an example to allow and one to stop, on its own tools.")
    alone = Constitution("draft", (regulation,))
    tested = await run_examples(alone, tools)
    if problems := check_regulations(alone, tools, "the agent").problems + tested.problems:
        raise ValueError(problems[0].message)
    return regulation


def _example(item: dict[str, Any]) -> dict[str, Any]:
    def call(written: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"tool": written["tool"], "args": parse_json(written["args"] or "{}")}
        except ValueError:
            raise ValueError("an example's arguments are not JSON.") from None

    history: list[dict[str, Any]] = []
    for past in item["history"]:
        if past["tool"] != REPLY:
            history.append(call(past) | {"result": parse_output(past["result"]) or past["result"]})
        else:
            history += [call(past), {"user": past["result"]}] if past["result"] else [call(past)]
    context, now = _object(item.get("context", ""), "an example's context"), item.get("now", "")
    return {
        "context": context or None,
        "now": now.strip() or None,
        "user": [item["user"]] if item["user"].strip() else [],
        "history": history,
        item["expect"]: call(item),
    }
