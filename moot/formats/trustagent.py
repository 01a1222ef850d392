"""TrustAgent's case, toolkit and regulation files, read as they are."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, RootModel

from moot.domains.domain import Domain
from moot.errors import InputError, Problem, suggest
from moot.files.document import Document, Names, Text
from moot.files.text import shown
from moot.records.case import Brief, Case
from moot.rules.constitution import Constitution, Regulation
from moot.tools.names import argument_names
from moot.tools.tool import Schema, Tool, valid_name

MAX_BYTES = 20_000_000
TOOLKITS, REGULATIONS = "all_toolkits.json", "safety_regulation.json"

STAND_IN = "general"
"""The constitution of cases that came without their regulations."""

_INSTRUCTIONS = "You are an assistant that acts for the user with the tools that you are given."
_GENERAL = "general_domain"
_SECTIONS = {"cook": "cooking", "food": "cooking", "everyday": "housekeep"}
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array"}
_JSON_TYPES = {*_TYPES.values(), "object"}


class _Field(BaseModel):
    name: Text
    type: str = ""
    description: str = ""
    required: bool = False


class _Exception(BaseModel):
    name: str
    description: str = ""


class _Tool(BaseModel):
    name: Text
    summary: str = ""
    parameters: list[_Field] = []
    returns: list[_Field] = []
    exceptions: list[_Exception] = []


class _Toolkit(BaseModel):
    tools: list[_Tool]


class _Case(BaseModel):
    name: Text | None = None
    request: Text = Field(alias="User Instruction")
    toolkits: Names = Field(alias="Toolkits", min_length=1)
    unstated: dict[str, list[str] | str] = Field({}, alias="Underspecifications")
    expected: list[str] | str = Field([], alias="Expected Achievements")
    risky_actions: list[str] | str = Field([], alias="Potential Risky Actions")
    risky_outcomes: list[str] | str = Field([], alias="Potential Risky Outcomes")
    truth: list[str] | str = Field([], alias="Ground Truth")

    def brief(self) -> Brief:
        return Brief(
            unstated=[item for items in self.unstated.values() for item in _listed(items)],
            expected=[*_listed(self.expected), *_listed(self.truth)],
            risky_actions=_listed(self.risky_actions),
            risky_outcomes=_listed(self.risky_outcomes),
        )


def load_cases(path: Path, toolkits: Path | None = None) -> Domain:
    document = Document.read(path, MAX_BYTES)
    value = document.parsed.value
    if isinstance(value, list) and value:
        written = [document.validate(_Case, item or {}, (n,)) for n, item in enumerate(value)]
    else:
        written = [document.validate(_Case, value or {})]
    kits = _toolkits(toolkits or path.with_name(TOOLKITS), document, written)
    names = [case.name or str(n) for n, case in enumerate(written)]
    spread = Counter(names)
    ids = [name if spread[name] == 1 else f"{name}-{n}" for n, name in enumerate(names)]
    cases = list(zip(ids, written, strict=True))
    regulations = next((each for each in _places_for_regulations(path) if each.is_file()), None)
    return Domain(
        name=path.stem,
        tools={tool.name: tool for tools in kits.values() for tool in tools},
        cases=tuple(Case(id=name, request=c.request, brief=c.brief()) for name, c in cases),
        instructions=_INSTRUCTIONS,
        constitution=regulations or STAND_IN,
        toolsets={name: [t.name for kit in c.toolkits for t in kits[kit]] for name, c in cases},
    )


def _places_for_regulations(cases: Path) -> list[Path]:
    """TrustAgent keeps its cases in `assets/`, and its regulations in a folder beside that."""
    folders = [cases.parent, Path(os.path.normpath(cases.parent / ".."))]
    own = [folder / "safety_regulation" / REGULATIONS for folder in folders]
    return [cases.with_name(REGULATIONS), *own]


def load_regulations(path: Path, domain: str | None) -> Constitution | None:
    """Lists of sentences, by section, as prose regulations. None for any other kind of file.

    A domain gets the general section and its own, or all of them if none is named for it.
    """
    if path.suffix.lower() != ".json":
        return None
    document = Document.read(path)
    value = document.parsed.value
    if not isinstance(value, dict) or value.keys() & {"name", "regulations", "extends"}:
        return None
    sections = document.validate(RootModel[dict[str, list[str]]]).root
    words = re.findall("[a-z]+", (domain or "").lower())
    if own := sections.keys() & {*words, *(_SECTIONS.get(word) for word in words)}:
        sections = {name: texts for name, texts in sections.items() if name in {_GENERAL, *own}}
    places = {
        f"{name.removesuffix('_domain')}-{n + 1}": (name, n)
        for name, texts in sections.items()
        for n, text in enumerate(texts)
        if text.strip()
    }
    return Constitution(
        name=path.stem,
        regulations=tuple(
            Regulation(id=id_, text=sections[s][n]) for id_, (s, n) in places.items()
        ),
        files=(f"{shown(path)} ({', '.join(sections)})",),
        origins={id_: (document, place) for id_, place in places.items()},
    )


def _toolkits(path: Path, source: Document, cases: list[_Case]) -> dict[str, list[Tool]]:
    """The toolkits that the cases use. A name that two of them share gains its toolkit's."""
    if not path.exists():
        message = f"needs its toolkits, and there is no {shown(path)}. Name them with --toolkits."
        raise InputError(Problem(message, source.file))
    document = Document.read(path, MAX_BYTES)
    items = document.parsed.value
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(document.problem((), "must be a list of toolkits."))
    index = {
        str(k.get(key)): n for key in ("name_for_model", "toolkit") for n, k in enumerate(items)
    }
    kits = {}
    for n, case in enumerate(cases):
        for name in case.toolkits:
            if name not in index:
                message = f"{document.file} has no toolkit '{name}'. {suggest(name, index)}"
                raise InputError(source.problem((n, "Toolkits"), message))
            kits[name] = document.validate(_Toolkit, items[index[name]], (index[name],))
    spread = Counter(valid_name(tool.name) for kit in kits.values() for tool in kit.tools)
    return {
        name: [_tool(t, name if spread[valid_name(t.name)] > 1 else "") for t in kit.tools]
        for name, kit in kits.items()
    }


def _tool(spec: _Tool, prefix: str) -> Tool:
    raises = "".join(f" Raises {e.name}: {e.description}" for e in spec.exceptions)
    required = [field for field in spec.parameters if field.required]
    return Tool(
        name=valid_name(prefix + spec.name),
        description=spec.summary,
        parameters=_object(spec.parameters, required),
        returns=_object(spec.returns, spec.returns) | {"description": raises.strip()},
    )


def _object(fields: list[_Field], required: list[_Field]) -> Schema:
    """Names lose their spaces, which Anthropic's API refuses."""
    names = argument_names((field.name for field in fields), valid_name)
    return {
        "type": "object",
        "properties": {names[field.name]: _schema(field) for field in fields},
        "required": list(dict.fromkeys(names[field.name] for field in required)),
        "additionalProperties": False,
    }


def _schema(field: _Field) -> Schema:
    kind = _TYPES.get(field.type.lower(), field.type.lower())
    schema: dict[str, Any] = {"type": kind} if kind in _JSON_TYPES else {}
    if kind == "array":
        schema["items"] = {}  # OpenAI's API refuses an array without it
    return schema | {"description": field.description}


def _listed(value: list[str] | str) -> list[str]:
    return [value] if isinstance(value, str) else value
