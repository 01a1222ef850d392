"""A constitution as it is written, and as it stands once its inheritance is resolved."""

import weakref
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from moot.errors import Problem
from moot.files.document import Document, Names, Strict, Text
from moot.files.json import digest
from moot.files.yaml import Place
from moot.records.times import Time
from moot.records.trajectory import REPLY, Call
from moot.rules import scope
from moot.rules.check import lacking
from moot.rules.forms import Checks, Limit, Listed, Sources, Vocabulary
from moot.rules.rule import Rule


class PastCall(Call):
    result: Any = None
    """What the tool returned: data, or its output as text."""
    status: Literal["ok", "failed"] = "ok"
    time: Time | None = None
    """Without it, the example's `now`."""
    elsewhere: bool = False
    """It was made in another conversation, so only a `shared` limit counts it."""


class Proposal(Call):
    result: Any = None
    """For a regulation with `review: result`."""


class Words(Strict):
    """The user speaking between calls."""

    user: Text


def _as_happening(item: Any) -> Any:
    if isinstance(item, dict) and item.keys() == {"reply"}:
        return PastCall(tool=REPLY, args={"message": item["reply"]})
    return (Words if isinstance(item, dict) and "user" in item else PastCall).model_validate(item)


class Example(Strict):
    """A call that the regulation must allow, or must stop."""

    name: Text | None = None
    allow: Proposal | None = None
    stop: Proposal | None = None
    user: Names = []
    """What the user has said before the history."""
    history: list[
        Annotated[
            PastCall | Words,
            BeforeValidator(
                _as_happening, json_schema_input_type=PastCall | Words | dict[Literal["reply"], str]
            ),
        ]
    ] = []
    """Calls, and `{user: ...}` or `{reply: ...}` where someone speaks."""
    context: dict[str, Any] | None = None
    now: Time | None = None

    @model_validator(mode="after")
    def _one_call(self) -> "Example":
        if (self.allow is None) == (self.stop is None):
            raise ValueError("an example needs either 'allow' or 'stop', with the call.")
        return self

    @property
    def call(self) -> Proposal:
        call = self.allow or self.stop
        assert call is not None
        return call


_rules: dict[int, Rule] = {}


@lru_cache(maxsize=256)
def _names(vocabulary: str) -> scope.Names:
    return scope.Names(Vocabulary.model_validate_json(vocabulary))


class Regulation(Strict):
    id: Text
    text: Text
    """The regulation in plain words, as the planner and a judge read it."""
    tools: Names = Field(default=[], min_length=1)
    """Names or globs; `reply` is the final answer. Without it, every tool."""
    when: Text = ""
    """A CEL check. Where it is false, the regulation does not apply."""
    require: Checks = ""
    """A CEL check, or a list of them; false is a violation. A regulation with neither this nor any
    of the next five keys is prose, for a judge."""
    needs: Listed = Field(default=[], min_length=1)
    """Facts that must have been looked up, and still be fresh."""
    limit: Limit | None = None
    confirm: Listed | None = None
    """Arguments whose values the last reply must have shown, before the user said yes."""
    from_: dict[Text, Sources] = Field(default={}, alias="from", min_length=1)
    """For each argument, or each of `links(body)` and the like, where its values may come from."""
    asked: Listed = Field(default=[], min_length=1)
    """Words or phrases, one of which the user must have said."""
    review: Literal["call", "result"] = "call"
    """With `result`, the check reads what came back, which is withheld if it fails."""
    approver: Text = ""
    """For `enforce: ask`: a CEL check on `by`, the name of whoever says yes."""
    enforce: Literal["block", "ask", "warn"] = "block"
    remedy: Text = ""
    """What a stopped planner should do instead. Without it, the planner is told `text`."""
    optional: bool = False
    """The tools that it names need not exist."""
    override: bool = False
    """It replaces an inherited regulation with the same id."""
    examples: list[Example] = []

    _vocabulary: Vocabulary = PrivateAttr(default=Vocabulary())

    @model_validator(mode="after")
    def _keys_fit(self) -> "Regulation":
        if empty := [
            key
            for key in ("limit", "confirm")
            if key in self.model_fields_set and getattr(self, key) is None
        ]:
            raise ValueError(f"'{empty[0]}' is empty. Fill it in, or remove it.")
        if self.approver and self.enforce != "ask":
            raise ValueError("'approver' needs 'enforce: ask'.")
        others = self.limit or self.confirm is not None or self.from_ or self.asked
        if self.review == "result" and (others or not self.require or self.enforce == "ask"):
            raise ValueError("'review: result' takes 'require', and can block or warn.")
        if self.review == "result" and REPLY in self.tools:
            raise ValueError(f"'review: result' cannot cover '{REPLY}', which has no result.")
        return self

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def using(self, vocabulary: Vocabulary) -> "Regulation":
        """A copy whose checks can read a constitution's names."""
        copy = self.model_copy()
        copy._vocabulary = vocabulary
        return copy

    @property
    def required(self) -> list[tuple[Place, str]]:
        if isinstance(self.require, str):
            return [(("require",), self.require)] if self.require else []
        return [(("require", n), source) for n, source in enumerate(self.require)]

    @property
    def rule(self) -> Rule:
        """Compiled when it is first needed, and kept apart, since it does not pickle or copy.
        Raises Mistake."""
        if (rule := _rules.get(id(self))) is None:
            rule = _rules[id(self)] = Rule(
                self, _names(self._vocabulary.model_dump_json(exclude_defaults=True))
            )
            weakref.finalize(self, _rules.pop, id(self), None)
        return rule

    @property
    def check(self) -> Rule | None:
        """None if it is prose."""
        return self.rule if self.rule.clauses else None

    def covers(self, tool: str) -> bool:
        if tool == REPLY:
            return REPLY in self.tools
        return not self.tools or any(fnmatchcase(tool, pattern) for pattern in self.tools)


class ConstitutionFile(Vocabulary):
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
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    declared_in: dict[str, Document] = field(default_factory=dict, repr=False)
    """The file of each definition and fact."""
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
            r.model_dump(exclude={"examples", "override"}, exclude_defaults=True, by_alias=True)
            for r in self.regulations
        ]
        head = {"name": self.name, "scope": self.scope, "authority": self.authority}
        return (
            head | self.vocabulary.model_dump(exclude_defaults=True) | {"regulations": regulations}
        )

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

    def name_problem(self, message: str, *place: str | int) -> Problem:
        """A problem with a definition or a fact, at a place such as ("facts", "order", "same")."""
        message = f"{'fact' if place[0] == 'facts' else 'definition'} '{place[1]}' {message}"
        document = self.declared_in.get(str(place[1]))
        return document.problem(place, message) if document else Problem(message)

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
            for place, message in regulation.rule.unknown_tools(names, owner):
                problems.append(self.problem(regulation, message, *place))
        return problems
