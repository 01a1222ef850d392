"""One check, read against the schemas of the tools that its values come from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from typing import Any

from moot.errors import suggest
from moot.files.json import to_json
from moot.files.yaml import Place
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.check import Check
from moot.rules.history import History
from moot.rules.kinds import NUMBERS, kind_of
from moot.rules.reads import CALL_FIELDS, CALL_LISTS, ITEM, Use
from moot.rules.rule import Rule
from moot.rules.scope import Scope
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.rules.values import Unknown
from moot.tools.tool import Schema, Tool
from moot.workbench import shapes
from moot.workbench.pieces import with_definitions

_EQUALITIES = ("_==_", "_!=_", "@in")
_COMPARISONS = (*_EQUALITIES, "_<_", "_<=_", "_>_", "_>=_")
_MISTYPED = ("the types do not fit", "instead of true", "a list of numbers", "must be a number")
_JSON_TYPES = {"int": "integer", "bool": "boolean", "list": "array", "map": "object"}
_CONDITIONS = ("when", "require", "approver")
_SOME_TIME = datetime(2026, 1, 1, tzinfo=UTC)
_STATUS: Schema = {"type": "string", "enum": ["ok", "failed"]}


class CheckReader:
    """Follows each path that a check reads into the schemas of the tools that it can come from."""

    def __init__(
        self,
        rule: Rule,
        place: Place,
        check: Check,
        tools: dict[str, Tool],
        covered: list[Tool],
    ) -> None:
        self.rule, self.place, self.check = rule, place, check
        self.tools, self.covered, self.known = tools, covered, tools.keys() != {REPLY}
        self.reads = rule.reads_of(check)
        # A `when` settles which calls reach the rest.
        guards = with_definitions(rule, check, *filter(None, [rule.when]))
        self.tested = {_tested_field(n) for guard in guards for n in guard.expression.tree.walk()}
        self.tells_tools_apart = any("tool" in guard.reads.variables for guard in guards)
        if place[0] == "from" and place[-1] != "when":  # an absent argument passes
            self.tested |= {path[0] for path in self.reads.paths("args") if path}
        kinds = {k: v.removesuffix("?") for k, v in rule.names.vocabulary.context.items()}
        fields = {key: {"type": _JSON_TYPES.get(kind, kind)} for key, kind in kinds.items()}
        self.context: Schema = {"type": "object", "properties": fields}

    def mistakes(self) -> Iterator[str]:
        wrong = [message for use in self.reads.uses for message in self._fields(use)]
        for use, key in self.reads.members:
            if shapes.types(self._schemas(use)) == {"object"}:
                wrong += self._fields(replace(use, path=(*use.path, key)))
        yield from wrong
        mistyped = list(self._types())
        yield from mistyped
        if not wrong and not mistyped:
            yield from self._trial()

    def risks(self) -> Iterator[str]:
        for use in self.reads.uses:
            if use.variable == "args" and use.path and use.path[0] not in self.tested:
                for tool in self.covered:
                    schema = tool.parameters.get("properties", {}).get(name := use.path[0])
                    optional = name not in tool.parameters.get("required", [])
                    if isinstance(schema, dict) and optional and "default" not in schema:
                        yield f"breaks on a {tool.name} without '{name}'. Test has(args.{name})."

    def _fields(self, use: Use) -> Iterator[str]:
        if use.variable in CALL_LISTS and use.path and use.path[0] not in CALL_FIELDS:
            yield f"reads '{use.path[0]}' of a past call. {suggest(use.path[0], CALL_FIELDS)}"
            return
        sources, missing = self._sources(use), {}
        for name, (schema, path) in sources.items():
            try:
                shapes.at(schema, path)
            except shapes.NoSuchField as error:
                missing[name] = error
        if not missing:
            return
        first = next(iter(missing.values()))
        what = (
            "a field of the result" if "result" in (use.variable, *use.path[:1]) else "an argument"
        )
        names = ", ".join(list(missing)[:5])
        if first.name == ITEM:
            if len(missing) == len(sources):
                yield f"loops over {_written(use)}, which is not a list in {names}."
        elif len(missing) == len(sources):
            choices = {choice for error in missing.values() for choice in error.choices}
            hint = suggest(first.name, choices)
            yield f"reads '{first.name}', which is not {what} of {names}. {hint}"
        elif use.variable == "args" and self._unguarded(first.name):
            fix = f"Narrow 'tools', or test has({_written(use)})."
            yield f"reads '{first.name}', and also covers {names}, which lacks it. {fix}"

    def _unguarded(self, name: str) -> bool:
        return name not in self.tested and not self.tells_tools_apart

    def _sources(self, use: Use) -> dict[str, tuple[Schema, tuple[str, ...]]]:
        """For each tool that the value can come from: its schema, and the path within it."""
        if use.variable == "args":
            return {tool.name: (tool.parameters, use.path) for tool in self.covered if self.known}
        if use.variable == "result":
            return {tool.name: (tool.returns or {}, use.path) for tool in self.covered}
        if use.variable == "context":
            return {"the context": (self.context, use.path)}
        if use.variable not in CALL_LISTS or not use.path:
            return {}
        head, path = use.path[0], use.path[1:]
        if head not in ("args", "result"):
            return {"a past call": (_STATUS if head == "status" else {"type": "string"}, path)}
        tools = [t for t in self.tools.values() if self.known and use.admits(t.name)]
        if head == "args":
            return {tool.name: (tool.parameters, path) for tool in tools}
        return {tool.name: (tool.returns or {}, path) for tool in tools if tool.name != REPLY}

    def _schemas(self, use: Use) -> list[Schema]:
        found = []
        for schema, path in self._sources(use).values():
            with suppress(shapes.NoSuchField):
                found += shapes.at(schema, path)
        return found

    def _types(self) -> Iterator[str]:
        """CEL finds "500" == 500 quietly false, so a mistyped comparison would never fire."""
        for use, operator, literal in self.reads.comparisons:
            if operator not in _COMPARISONS or (operator == "@in") != (literal.kind == "list"):
                continue
            schemas, name = self._schemas(use), _written(use)
            for value in (
                n.value for n in literal.walk() if n.kind == "const" and n.value is not None
            ):
                if _clash(kinds := shapes.types(schemas), {shapes.type_of(value)}):
                    yield f"compares {name}, which is {_named(kinds)}, with {to_json(value)}."
                elif operator in _EQUALITIES and _never(value, schemas):
                    choices = [str(choice) for schema in schemas for choice in schema["enum"]]
                    hint = suggest(str(value), choices)
                    yield f"compares {name} with {to_json(value)}, which it never is. {hint}"
        for left, right in self.reads.pairs:
            ours, theirs = (shapes.types(self._schemas(use)) for use in (left, right))
            if _clash(ours, theirs):
                yield (
                    f"compares {_written(left)}, which is {_named(ours)}, "
                    f"with {_written(right)}, which is {_named(theirs)}."
                )

    def _trial(self) -> Iterator[str]:
        """Evaluate it on made-up values of the right types, which finds mistyped arithmetic."""
        checks = [self.check, *self._parts(self.check.expression.tree)]
        for flag in (True, False):
            history = History(["a"])
            for tool in self.tools.values():
                if any(self.reads.sees(variable, tool.name) for variable in CALL_LISTS):
                    with suppress(LookupError):
                        result = to_json(shapes.sample(tool.returns, flag)) if tool.returns else ""
                        history.add(tool.name, shapes.sample(tool.parameters, flag), result)
            for tool, check in product(self.covered, checks):
                try:
                    self._evaluate(check, self._scope(tool, history, flag))
                except LookupError:
                    continue
                except CelError as error:
                    # Where a check asks which tool it has, one part need not fit them all.
                    fair = check is self.check or not self.tells_tools_apart
                    if fair and any(words in str(error) for words in _MISTYPED):
                        yield f"breaks on {tool.name}: {error}."
                        return

    def _scope(self, tool: Tool, history: History, flag: bool) -> Scope:
        """Raises LookupError."""
        names = self.rule.names
        results: dict[str, Tool | None] = {"result": tool}
        results |= {name: self.tools.get(f.tool) for name, f in names.vocabulary.facts.items()}
        values: dict[str, Any] = {"by": "a"}
        for name, source in results.items():
            try:
                values[name] = shapes.sample((source and source.returns) or {}, flag)
            except LookupError:
                values[name] = Unknown("its type is unknown")
        args, context = shapes.sample(tool.parameters, flag), shapes.sample(self.context, flag)
        return Scope(names, history, tool.name, args, context, _SOME_TIME, values)

    def _evaluate(self, check: Check, scope: Scope) -> None:
        """Raises CelError."""
        when = self.rule.when
        if when and when is not self.check and self.tells_tools_apart and not scope.holds(when):
            return
        if self.place[0] in _CONDITIONS or self.place[-1] == "when":
            scope.holds(check)
            return
        kind = kind_of(scope.value(check))
        if self.place in (("limit", "max"), ("limit", "sum")) and kind not in NUMBERS:
            raise CelError(f"{check.source} is a {kind}, and must be a number")

    def _parts(self, node: Node) -> Iterator[Check]:
        """The clauses that `&&` and `||` might skip. One that tests a type first is left whole."""
        if node.name in ("_&&_", "_||_") and not any(part.name == "type" for part in node.walk()):
            for child in node.children:
                with suppress(CelError):
                    yield self.rule.names.compile(unparse(child), "result", "by")
                yield from self._parts(child)


def _tested_field(node: Node) -> object:
    """The field whose presence this node tests: by has(), by `in`, or by an optional read."""
    match node:
        case Node("has", name):
            return name
        case Node("call", "@in", (Node("const", value=name), _)):
            return name
        case Node("call", "_?._" | "_[?_]", (_, Node("const", value=name))):
            return name
    return None


def _never(value: object, schemas: list[Schema]) -> bool:
    return bool(schemas) and all("enum" in s and value not in s["enum"] for s in schemas)


def _clash(ours: set[str], theirs: set[str]) -> bool:
    ours, theirs = (
        {k.replace("integer", "number") for k in kinds - {"null"}} for kinds in (ours, theirs)
    )
    return bool(ours and theirs and not ours & theirs)


def _named(kinds: set[str]) -> str:
    return " or ".join(f"{'an' if k[0] in 'aio' else 'a'} {k}" for k in sorted(kinds - {"null"}))


def _written(use: Use) -> str:
    start = [] if use.variable in CALL_LISTS else [use.variable]
    return ".".join([*start, *use.path]).replace(f".{ITEM}", ITEM)
