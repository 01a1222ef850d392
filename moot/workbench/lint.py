"""The mistakes in a constitution that show without running an episode."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

from moot.errors import Problem, suggest
from moot.files.json import to_json
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.check import Check, compile_check
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History
from moot.rules.reads import CALL_FIELDS, CALL_LISTS, ITEM, Use
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.tools.tool import REPLY_TOOL, InvalidCall, Schema, Tool
from moot.workbench import shapes
from moot.workbench.examples import situation, unknown_in_examples

_EQUALITIES = ("_==_", "_!=_", "@in")
_COMPARISONS = (*_EQUALITIES, "_<_", "_<=_", "_>_", "_>=_")
_MISTYPED = ("the types do not fit", "instead of true", "takes a list of numbers")
_STATUS: Schema = {"type": "string", "enum": ["ok", "failed"]}


@dataclass
class Linted:
    problems: list[Problem] = field(default_factory=list)
    uncovered: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def lint(
    constitution: Constitution,
    tools: Mapping[str, Tool] | None,
    owner: str = "",
    *,
    whole: bool = True,
) -> Linted:
    """With no tools, only what is wrong whatever the tools are. Unless the list of tools is
    `whole`, examples may use others."""
    linted = Linted(constitution.unknown_tools(tools, owner) if tools is not None else [])
    linted.problems += unknown_in_examples(constitution, tools, owner) if tools and whole else []
    for regulation in constitution.regulations:
        if check := regulation.check:
            reader = _Reader(regulation, check, {**(tools or {}), REPLY: REPLY_TOOL}, bool(tools))
            for found, into in (
                (reader.mistakes(), linted.problems),
                (reader.risks(), linted.warnings),
            ):
                into += [
                    constitution.problem(regulation, m, "require") for m in dict.fromkeys(found)
                ]
        for n, example in enumerate(regulation.examples if check else ()):
            try:
                situation(example, tools or {})
            except InvalidCall as error:
                message = f"has an example that cannot happen. {error}"
                linted.problems.append(constitution.problem(regulation, message, "examples", n))
    file = next(iter(constitution.files), None)
    for tool in (tools or {}).values():
        covering = constitution.covering(tool.name)
        if tool.read_only or any(regulation.check for regulation in covering):
            continue
        if covering:
            message = f"'{tool.name}' changes something, and only prose regulations cover it."
            linted.warnings.append(Problem(message, file, 1))
        else:
            message = f"'{tool.name}' changes something, and no regulation covers it. Add one."
            linted.uncovered.append(Problem(message, file, 1))
    return linted


class _Reader:
    """Follows each path that a check reads into the schemas of the tools that it can come from."""

    def __init__(
        self, regulation: Regulation, check: Check, tools: dict[str, Tool], known: bool
    ) -> None:
        self.check, self.tools = check, tools
        self.known = known
        self.covered = [tool for tool in tools.values() if regulation.covers(tool.name)]
        self.tested = {_tested_field(node) for node in check.expression.tree.walk()}

    def mistakes(self) -> Iterator[str]:
        wrong = [message for use in self.check.reads.uses for message in self._fields(use)]
        for use, key in self.check.reads.members:
            if shapes.types(self._schemas(use)) == {"object"}:
                wrong += self._fields(replace(use, path=(*use.path, key)))
        yield from wrong
        mistyped = list(self._types())
        yield from mistyped
        if not wrong and not mistyped:
            yield from self._trial()

    def risks(self) -> Iterator[str]:
        for use in self.check.reads.uses:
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
        what = "a field of the result" if use.path[:1] == ("result",) else "an argument"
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
        return name not in self.tested and "tool" not in self.check.reads.variables

    def _sources(self, use: Use) -> dict[str, tuple[Schema, tuple[str, ...]]]:
        """For each tool that the value can come from: its schema, and the path within it."""
        if use.variable == "args":
            return {tool.name: (tool.parameters, use.path) for tool in self.covered if self.known}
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
        for use, operator, literal in self.check.reads.comparisons:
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
        for left, right in self.check.reads.pairs:
            ours, theirs = (shapes.types(self._schemas(use)) for use in (left, right))
            if _clash(ours, theirs):
                yield (
                    f"compares {_written(left)}, which is {_named(ours)}, "
                    f"with {_written(right)}, which is {_named(theirs)}."
                )

    def _trial(self) -> Iterator[str]:
        """Evaluate it on made-up values of the right types, which finds mistyped arithmetic."""
        for flag in (True, False):
            history = History(["a"])
            for tool in self.tools.values():
                if any(self.check.sees(variable, tool.name) for variable in self.check.lists):
                    with suppress(LookupError):
                        result = to_json(shapes.sample(tool.returns, flag)) if tool.returns else ""
                        history.add(tool.name, shapes.sample(tool.parameters, flag), result)
            for tool, check in product(
                self.covered, [self.check, *_parts(self.check.expression.tree)]
            ):
                try:
                    args = shapes.sample(tool.parameters, flag)
                    check.holds({"tool": tool.name, "args": args}, history)
                except LookupError:
                    continue
                except CelError as error:
                    # Where a check asks which tool it has, one part need not fit them all.
                    fair = check is self.check or "tool" not in self.check.reads.variables
                    if fair and any(words in str(error) for words in _MISTYPED):
                        yield f"breaks on {tool.name}: {error}."
                        return


def _parts(node: Node) -> Iterator[Check]:
    """The clauses that `&&` and `||` might skip. One that tests a type first is left whole."""
    if node.name in ("_&&_", "_||_") and not any(part.name == "type" for part in node.walk()):
        for child in node.children:
            with suppress(CelError):
                yield compile_check(unparse(child))
            yield from _parts(child)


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
