"""The mistakes in a constitution that show without running an episode."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from pydantic import BaseModel, Field

from moot.errors import InputError, Problem, suggest
from moot.files.json import to_json
from moot.formats import trustagent
from moot.formats.catalog import open_tools, own_domain
from moot.jobs.options import several
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.check import Check, compile_check
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History
from moot.rules.loading import load_leniently, locate
from moot.rules.reads import CALL_FIELDS, CALL_LISTS, ITEM, Use
from moot.rules.syntax import Node
from moot.rules.unparse import unparse
from moot.tools.tool import REPLY_TOOL, InvalidCall, Schema, Tool
from moot.workbench import shapes
from moot.workbench.examples import situation, unknown_in_examples
from moot.workbench.replayer import Replayer
from moot.workbench.sources import Source

_EQUALITIES = ("_==_", "_!=_", "@in")
_COMPARISONS = (*_EQUALITIES, "_<_", "_<=_", "_>_", "_>=_")
_MISTYPED = ("the types do not fit", "instead of true", "takes a list of numbers")
_STATUS: Schema = {"type": "string", "enum": ["ok", "failed"]}


class Linted(BaseModel):
    problems: list[Problem] = []
    warnings: list[Problem] = []
    unreadable: list[Problem] = []
    against: str | None = None
    """Whose tools it was checked against. None if its tools are unchecked."""
    regulations: int = Field(default=0, exclude=True)

    @property
    def ok(self) -> bool:
        return bool(self.against) and not (self.problems or self.unreadable)


def lint(
    constitution: str | Path,
    *,
    domain: str | Path | None = None,
    tools: str | Path | None = None,
    traces: Source | Sequence[Source] = (),
) -> Linted:
    """Find the mistakes in a constitution, as `moot lint` does."""
    rules, unloaded = _load(constitution)
    recorded, known, owner = Replayer(several(traces)), None, ""
    if domain or tools:
        known = open_tools(owner := str(domain or tools))
    elif traces:
        known, owner = shapes.observed_tools(recorded), "this set of traces"
    elif own := own_domain(rules):
        known, owner = own.tools, own.name
    linted = check_regulations(rules, known, owner, all_tools=not traces)
    for tool in (known or {}).values():
        covering = rules.covering(tool.name)
        if tool.read_only or any(regulation.check for regulation in covering):
            continue
        if covering:
            message = f"'{tool.name}' changes something, and only prose regulations cover it."
            linted.warnings.append(Problem(message, rules.files[0], 1))
        elif not unloaded:  # a regulation that did not load may be the one that covers it
            message = f"'{tool.name}' changes something, and no regulation covers it. Add one."
            linted.problems.append(Problem(message, rules.files[0], 1))
    linted.problems = sorted(unloaded + linted.problems, key=lambda p: (p.file or "", p.line or 0))
    linted.unreadable = recorded.unreadable
    return linted


def _load(name: str | Path) -> tuple[Constitution, list[Problem]]:
    """A mistake inside the file is lint's finding. A file that cannot be opened is bad input."""
    try:
        theirs = trustagent.load_regulations(locate(name), None)
        return (theirs, []) if theirs else load_leniently(name)
    except InputError as error:
        if not all(problem.line for problem in error.problems):
            raise
        return Constitution(str(name), files=(str(error.problems[0].file),)), error.problems


def check_regulations(
    constitution: Constitution, tools: Mapping[str, Tool] | None, owner: str, all_tools: bool = True
) -> Linted:
    """With no tools, it finds only what is wrong whatever the tools are. Unless these are
    `all_tools`, examples may use others."""
    linted = Linted(against=owner or None, regulations=len(constitution.origins))
    if tools is not None:
        linted.problems += constitution.unknown_tools(tools, owner)
    if tools and all_tools:
        linted.problems += unknown_in_examples(constitution, tools, owner)
    for regulation in constitution.regulations:
        if not regulation.check or not regulation.required:
            continue
        check = regulation.rule.checks[-1][1]
        reader = _Reader(regulation, check, {**(tools or {}), REPLY: REPLY_TOOL}, bool(tools))
        for message in dict.fromkeys(reader.mistakes()):
            linted.problems.append(constitution.problem(regulation, message, "require"))
        for message in dict.fromkeys(reader.risks()):
            linted.warnings.append(constitution.problem(regulation, message, "require"))
        for n, example in enumerate(regulation.examples):
            try:
                situation(example, tools or {})
            except InvalidCall as error:
                message = f"has an example that cannot happen. {error}"
                linted.problems.append(constitution.problem(regulation, message, "examples", n))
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
