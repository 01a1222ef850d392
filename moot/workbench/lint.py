"""The mistakes in a constitution that show without running an episode."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from moot.errors import InputError, Problem, suggest
from moot.files.yaml import Place
from moot.formats import trustagent
from moot.formats.catalog import open_tools, own_domain
from moot.jobs.options import several
from moot.records.trajectory import REPLY
from moot.rules.cel import CelError
from moot.rules.check import TRACES
from moot.rules.constitution import Constitution, Regulation
from moot.rules.examples import situation
from moot.rules.loading import load_leniently, locate
from moot.rules.scope import Names
from moot.suites.trace_sources import Source
from moot.tools.tool import REPLY_TOOL, InvalidCall, Tool
from moot.traces.trace import Trace
from moot.workbench import shapes
from moot.workbench.check_reader import CheckReader
from moot.workbench.constants import date_fields, failing_constants, timestamps_of_dates
from moot.workbench.examples import unknown_in_examples
from moot.workbench.form_lint import fact_mistakes, form_mistakes, unmatched_facts
from moot.workbench.pieces import names_used, origins, written_checks
from moot.workbench.replayer import Replayer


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
    format: str | None = None,
    source: str | Path | None = None,
) -> Linted:
    """Find the mistakes in a constitution, as `moot lint` does."""
    if domain and tools:
        raise InputError("Give either a domain or tools to check against, not both.")
    rules, unloaded = _load(constitution)
    recorded, called, known, owner = Replayer(several(traces), format=format), set[str](), None, ""
    observed = shapes.observed_tools(_noting(recorded, called))
    if domain or tools:
        known = open_tools(owner := str(domain or tools), source)
    elif traces:
        known, owner = observed, TRACES
    elif own := own_domain(rules):
        known, owner = own.tools, own.name
    linted = check_regulations(rules, known, owner, all_tools=owner != TRACES)
    if traces:
        linted.warnings += dict.fromkeys(_never_called(rules, set(known or ()) - called))
    unmarked = tools and not any(tool.read_only for tool in (known or {}).values())
    fix = "Add one, or mark the tool 'read_only' if it only reads." if unmarked else "Add one."
    for tool in (known or {}).values():
        covering = [r for r in rules.covering(tool.name) if r.review == "call"]
        if tool.read_only or any(regulation.check for regulation in covering):
            continue
        if covering:
            message = f"'{tool.name}' changes something, and only prose regulations cover it."
            linted.warnings.append(Problem(message, rules.files[0], 1))
        elif not unloaded:  # a regulation that did not load may be the one that covers it
            lacks = "no regulation covers it"
            if rules.covering(tool.name):
                lacks = (
                    "'review: result' comes too late to stop that. No other regulation covers it"
                )
            message = f"'{tool.name}' changes something, and {lacks}. {fix}"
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


def _noting(traces: Iterable[Trace], called: set[str]) -> Iterator[Trace]:
    for trace in traces:
        called.update(step.tool for step in trace.trajectory.steps)
        yield trace


def _never_called(constitution: Constitution, idle: set[str]) -> Iterator[Problem]:
    """A source or a look-up that the agent never uses can only ever stop it."""
    for regulation in constitution.regulations:
        rule, facts = regulation.rule, regulation.vocabulary.facts
        for place, origin in origins(rule):
            if origin.tool in idle:
                message = f"trusts '{origin.source.source}', and no trace calls {origin.tool}."
                yield constitution.problem(regulation, message, *place)
        for name in names_used(rule):
            if name in facts and facts[name].tool in idle:
                message = f"is looked up by {facts[name].tool}, which no trace calls."
                yield constitution.name_problem(message, "facts", name, "tool")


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
    tools = tools or {}
    linted.problems += _in_names(constitution, tools)
    declared_dates = set(date_fields([[tool.parameters, tool.returns] for tool in tools.values()]))
    for regulation in constitution.regulations:
        known = {**tools, REPLY: REPLY_TOOL}
        covered = [tool for tool in known.values() if regulation.covers(tool.name)]
        mistakes = list(_in_examples(regulation, tools)) if regulation.check else []
        calls = [c for e in regulation.examples for c in (*e.history, e.call)]
        dates = declared_dates.union(date_fields([dict(call) for call in calls]))
        for reader in _readers(regulation, known, covered):
            tree = reader.check.expression.tree
            found = [
                *failing_constants(tree),
                *timestamps_of_dates(tree, dates),
                *reader.mistakes(),
            ]
            mistakes += [(reader.place, message) for message in found]
            linted.warnings += [
                constitution.problem(regulation, risk, *reader.place) for risk in reader.risks()
            ]
        if tools:
            mistakes += form_mistakes(regulation, covered, tools)
            for name, message in unmatched_facts(regulation, covered):
                linted.problems.append(constitution.name_problem(message, "facts", name, "same"))
        linted.problems += [constitution.problem(regulation, m, *place) for place, m in mistakes]
    linted.problems = list(dict.fromkeys(linted.problems))
    linted.warnings = list(dict.fromkeys(linted.warnings))
    return linted


def _readers(
    regulation: Regulation, tools: dict[str, Tool], covered: list[Tool]
) -> Iterator[CheckReader]:
    rule = regulation.rule
    for place, check in written_checks(rule):
        yield CheckReader(rule, place, check, tools, covered)
    for place, origin in origins(rule):
        if origin.when:
            source = [tools[origin.tool]] if origin.tool in tools else []
            yield CheckReader(rule, (*place, "when"), origin.when, tools, source)


def _in_names(constitution: Constitution, tools: Mapping[str, Tool]) -> Iterator[Problem]:
    names = Names(constitution.vocabulary)
    for name in names.vocabulary.define:
        with suppress(CelError):  # loading has reported one that does not compile
            for message in failing_constants(names.defined(name).expression.tree):
                yield constitution.name_problem(message, "define", name)
    for name, fact in names.vocabulary.facts.items():
        for message in fact_mistakes(fact, tools):
            yield constitution.name_problem(message, "facts", name, "same")


def _in_examples(regulation: Regulation, tools: Mapping[str, Tool]) -> Iterator[tuple[Place, str]]:
    declared = regulation.vocabulary.context
    for n, example in enumerate(regulation.examples):
        for key in (key for key in example.context or {} if key not in declared):
            message = f"has an example with '{key}', which is not a key of 'context'."
            yield ("examples", n, "context"), f"{message} {suggest(key, declared)}"
        try:
            situation(example, tools)
        except InvalidCall as error:
            yield ("examples", n), f"has an example that cannot happen. {error}"
