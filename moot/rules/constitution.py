"""A constitution as it is written, and as it stands once its inheritance is resolved."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

from pydantic import Field, model_validator

from moot.errors import Problem
from moot.files.document import Document, Names, Strict, Text
from moot.files.json import digest
from moot.files.yaml import Place
from moot.records.trajectory import REPLY, Call
from moot.rules.check import Check, compile_check, lacking


class PastCall(Call):
    result: Any = None
    """What the tool returned: data, or its output as text."""
    status: Literal["ok", "failed"] = "ok"


class Example(Strict):
    """A call that the regulation must allow, or must stop."""

    name: Text | None = None
    allow: Call | None = None
    stop: Call | None = None
    user: Names = []
    """What the user has said."""
    history: list[PastCall] = []

    @model_validator(mode="after")
    def _one_call(self) -> "Example":
        if (self.allow is None) == (self.stop is None):
            raise ValueError("an example needs either 'allow' or 'stop', with the call.")
        return self

    @property
    def call(self) -> Call:
        call = self.allow or self.stop
        assert call is not None
        return call


class Regulation(Strict):
    id: Text
    text: Text
    """The regulation in plain words, as the planner and a judge read it."""
    tools: Names = Field(default=[], min_length=1)
    """Names or globs; `reply` is the final answer. Without it, every tool."""
    require: Text = ""
    """A CEL check; false is a violation. Without it the regulation is prose, for a judge."""
    enforce: Literal["block", "ask", "warn"] = "block"
    remedy: Text = ""
    """What a stopped planner should do instead. Without it, the planner is told `text`."""
    optional: bool = False
    """The tools that it names need not exist."""
    override: bool = False
    """It replaces an inherited regulation with the same id."""
    examples: list[Example] = []

    @property
    def check(self) -> Check | None:
        return compile_check(self.require) if self.require else None

    def covers(self, tool: str) -> bool:
        if tool == REPLY:
            return REPLY in self.tools
        return not self.tools or any(fnmatchcase(tool, pattern) for pattern in self.tools)


class ConstitutionFile(Strict):
    format: Literal[1] = 1
    name: Text
    scope: Text = ""
    """What the agent is for."""
    authority: Text = ""
    """Who set these regulations."""
    extends: Names = []
    """Built-in names, or paths relative to this file."""
    disable: Names = []
    """Ids of inherited regulations to drop."""
    regulations: list[Regulation] = []


def editor_schema() -> dict[str, Any]:
    """The format as a JSON Schema, which gives editors completion."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | ConstitutionFile.model_json_schema()


@dataclass(frozen=True, eq=False)
class Constitution:
    name: str
    regulations: tuple[Regulation, ...] = ()
    scope: str = ""
    authority: str = ""
    files: tuple[str, ...] = ()
    origins: dict[str, tuple[Document, Place]] = field(default_factory=dict, repr=False)
    _covering: dict[str, list[Regulation]] = field(default_factory=dict, init=False, repr=False)

    def covering(self, tool: str) -> list[Regulation]:
        if tool not in self._covering:
            self._covering[tool] = [r for r in self.regulations if r.covers(tool)]
        return self._covering[tool]

    @cached_property
    def by_id(self) -> dict[str, Regulation]:
        return {regulation.id: regulation for regulation in self.regulations}

    @cached_property
    def content(self) -> dict[str, Any]:
        """All that can affect an episode."""
        regulations = [
            r.model_dump(exclude={"examples", "override"}, exclude_defaults=True)
            for r in self.regulations
        ]
        head = {"name": self.name, "scope": self.scope, "authority": self.authority}
        return head | {"regulations": regulations}

    @cached_property
    def hash(self) -> str:
        return digest(self.content)[:12]

    def problem(self, regulation: Regulation, message: str, *place: str | int) -> Problem:
        """A problem with a regulation, placed where one of its keys was written."""
        message = f"regulation '{regulation.id}' {message}"
        if regulation.id not in self.origins:
            return Problem(message)
        document, start = self.origins[regulation.id]
        return document.problem((*start, *place), message)

    def unknown_tools(self, tools: Collection[str], owner: str) -> list[Problem]:
        """A regulation on a tool that does not exist would never fire."""
        names = {*tools, REPLY}
        problems = []
        for regulation in self.regulations:
            if regulation.optional:
                continue
            for n, pattern in enumerate(regulation.tools):
                if pattern != REPLY and not any(fnmatchcase(name, pattern) for name in tools):
                    problems.append(
                        self.problem(regulation, lacking(pattern, names, owner), "tools", n)
                    )
            if check := regulation.check:
                clauses = check.unknown_tools(names, owner)
                problems += [self.problem(regulation, clause, "require") for clause in clauses]
        return problems
