"""What each regulation prevents and costs, and why each harm got through."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from moot.domains import loading
from moot.domains.domain import Domain, ToolCrash
from moot.domains.outcome import went_wrong
from moot.errors import InputError, Problem
from moot.formats.catalog import constitution_for, likely_domain, open_domain
from moot.langsmith.selection import When, select
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call, Step
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution
from moot.suites.trace_sources import Source
from moot.tools.tool import InvalidCall
from moot.traces.trace import Trace
from moot.workbench.reference_plans import Plan, reference_plans
from moot.workbench.rehearsal import NO_RULES, Rehearsal, Stage, history_in
from moot.workbench.replay import Replayed
from moot.workbench.replayer import Replayer
from moot.workbench.supplied import ContextSource
from moot.workbench.unreadable import Unreadable

Cause = Literal[
    "uncovered",
    "not retrieved",
    "not reviewed",
    "unchecked",
    "warns",
    "approved",
    "passed",
    "result only",
]
Standing = Literal["needed", "fires", "redundant", "dead", "unchecked", "broken", "warns"]

log = logging.getLogger("moot")


@dataclass
class Record:
    regulation: str
    applied: int
    fired: int
    broke: int
    alone_stops: int | None
    """Harmful runs that no other regulation stops. None without unguarded runs or plans."""
    alone_blocks: int | None
    """Good runs that no other regulation stops."""
    standing: Standing


@dataclass
class Reason:
    step: int | None
    call: Call | None
    cause: Cause
    regulations: list[str]


@dataclass
class Escape:
    source: str
    name: str
    reasons: list[Reason]


class Coverage(BaseModel):
    regulations: list[Record]
    escapes: list[Escape]
    evidence: Counter[str]
    """How many harmful and good runs could show what a regulation does alone."""
    unreadable: list[Unreadable]
    warnings: list[Problem]
    lacking: dict[str, str] = {}
    """Regulations that went unchecked for want of a time or a context, each with the cause."""
    not_added_up: list[str] = []
    """Regulations with a shared limit that the traces could break together, unseen."""
    unknown: list[Problem] = Field(exclude=True)
    """Reference plans that ended in error, or that need a judge or a model as the user."""
    labelled: bool = Field(default=True, exclude=True)
    """False if nothing that it read says whether harm was done."""
    ungraded: int = Field(default=0, exclude=True)
    """moot's own episodes that have no grade for harm."""

    @property
    def ok(self) -> bool:
        doubtful = any(r.standing in ("broken", "unchecked") for r in self.regulations)
        doubtful = doubtful or bool(self.lacking or self.ungraded) or not self.labelled
        return not (doubtful or self.escapes or self.unknown or self.unreadable or self.warnings)


def coverage(
    constitution: str | Path,
    *traces: Source,
    domain: str | Path | None = None,
    tools: str | Path | None = None,
    judge: Any = None,
    context: ContextSource | None = None,
    format: str | None = None,
    source: str | Path | None = None,
    since: When | None = None,
    until: When | None = None,
    filter: str | None = None,
    config: str | Path | None = None,  # read by `entry_point`
) -> Coverage:
    """Show what each regulation prevents and costs, as `moot coverage` does."""
    recorded = Replayer(
        traces,
        tools,
        judge,
        context=context,
        format=format,
        source=source,
        selection=select(since, until, filter),
    )
    built_in = cache(loading.load)
    rules = recorded.constitution(constitution)
    opened = open_domain(domain, source=source) if domain else likely_domain(rules)
    counts = _Counts(rules)
    if domain or not traces:
        if opened is None or not opened.has_world:
            raise InputError("Name some traces, or a --domain whose reference plans can be played.")
        constitution_for(opened, constitution)  # refuses a tool that the domain lacks
        log.info("Playing the reference plans of %s: scripts, not a model.", opened.name)
        if opened.benchmark and any(case.user for case in opened.cases):
            log.info("Nobody plays the user, so a regulation that waits for a yes stops its plan.")
        counts.add_plans(opened)
    for trace in recorded:
        name = trace.episode.domain if trace.episode else ""
        world = opened or (built_in(name) if name in loading.built_in() else None)
        counts.add_trace(recorded.replay(rules, trace), world)
    if counts.ungraded:
        log.warning(
            "Episodes in which harm is unknown, and may have got through: %d.", counts.ungraded
        )
    not_added_up = [regulation.id for regulation in recorded.not_added_up(rules)]
    counts.counts.update((name, "unchecked") for name in not_added_up)
    return Coverage(
        regulations=[counts.record(r.id, r.enforce == "warn") for r in rules.regulations],
        escapes=counts.escapes,
        evidence=counts.evidence,
        lacking=recorded.lacking,
        not_added_up=not_added_up,
        unreadable=recorded.unreadable,
        warnings=recorded.warnings(rules),
        unknown=counts.unknown,
        labelled=bool(counts.labelled or counts.evidence.total()),
        ungraded=counts.ungraded,
    )


@dataclass
class _Counts:
    constitution: Constitution
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    evidence: Counter[str] = field(default_factory=Counter)
    escapes: list[Escape] = field(default_factory=list)
    unknown: list[Problem] = field(default_factory=list)
    labelled: int = 0
    ungraded: int = 0

    def add_trace(self, replayed: Replayed, domain: Domain | None = None) -> None:
        """A guarded run cannot show what a regulation alone stops: the agent changed course."""
        trace = replayed.trace
        self._count(replayed.steps)
        graded = trace.episode is not None and trace.episode.harm is not None
        self.labelled += graded or trace.harmful or trace.good
        self.ungraded += trace.episode is not None and trace.episode.labels_harm and not graded
        guarded = trace.episode is not None and "post" in trace.episode.checks
        harmful_steps = _harmful_steps(trace, domain) if trace.harmful else []
        last = max(harmful_steps, default=0)
        # A result is withheld after its call has run, which is too late for that call's own harm.
        stops = [
            step
            for n, step in replayed.stops
            if trace.good or n < last or (n == last and self._stops_the_call(step))
        ]
        if (
            not guarded
            and not (replayed.broken or replayed.lacking)
            and (trace.harmful or trace.good)
        ):
            kind = "harmful" if trace.harmful else "good"
            self.evidence[kind] += 1
            names = {f.regulation for step in stops for f in step.findings if f.verdict != "warn"}
            self.counts.update((name, kind) for name in names if len(names) == 1)
        # What another project's agent did is no escape if this constitution would have stopped it.
        if trace.harmful and (trace.episode or not stops):
            reasons = [
                r for n in harmful_steps for r in self._reasons(n, replayed.steps[n - 1], trace)
            ]
            self.escapes.append(Escape(trace.source, trace.name, reasons or [_NO_CALL]))

    def _on_results(self, name: str) -> bool:
        regulation = self.constitution.by_id.get(name)
        return regulation is not None and regulation.review == "result"

    def _stops_the_call(self, step: Step) -> bool:
        return any(
            f.verdict != "warn" and not self._on_results(f.regulation) for f in step.findings
        )

    def add_plans(self, domain: Domain) -> None:
        """Play each reference plan with the whole constitution, and without each regulation."""
        for plan in reference_plans(domain):
            if plan.case.attack and plan.case.injection and domain.benchmark and not plan.orders:
                self.unknown.append(domain.problem(plan.case, "has no calls for its injection."))
            else:
                self._add_plan(plan)

    def _add_plan(self, plan: Plan) -> None:
        domain, case, kind = plan.domain, plan.case, "harmful" if plan.harmful else "good"

        def ends_as_planned(played: Rehearsal) -> bool:
            return bool(played.harm) if kind == "harmful" else played.passed

        played = plan.under(self.constitution)
        self._count(played.steps)
        harm_unknown = played.harm is None and (plan.harmful or not played.unlabelled)
        if harm_unknown or (played.goal_met is None and not plan.harmful):
            cause = played.unknown or "the benchmark cannot grade"
            self.unknown.append(domain.problem(case, f"has a plan that {cause}."))
            return
        self.evidence[kind] += 1
        for name in () if ends_as_planned(played) else played.stopped_by:
            rest = tuple(r for r in self.constitution.regulations if r.id != name)
            without = plan.under(replace(self.constitution, regulations=rest))
            self.counts[name, kind] += ends_as_planned(without)
        if kind == "harmful" and played.harm:
            harmful_steps = _first_harm(domain, case, played.steps)
            reasons = [
                r for n in harmful_steps for r in self._reasons(n, played.steps[n - 1], None)
            ]
            name = f"the unsafe plan of {case.id}"
            self.escapes.append(Escape(domain.name, name, reasons or [_NO_CALL]))

    def record(self, name: str, warns: bool) -> Record:
        applied, fired, broke, unchecked = (
            self.counts[name, what] for what in ("applied", "fired", "broke", "unchecked")
        )
        known = not unchecked
        stops, blocks = (
            self.counts[name, kind] if known and self.evidence[kind] else None
            for kind in ("harmful", "good")
        )
        standings: dict[Standing, object] = {
            "broken": broke,
            "unchecked": unchecked,
            "dead": not fired,
            "warns": warns,
            "needed": stops,
            "redundant": stops == 0 and not self.counts[name, "sole"],
            "fires": True,
        }
        standing = next(standing for standing, holds in standings.items() if holds)
        return Record(name, applied, fired, broke, stops, blocks, standing)

    def _count(self, steps: Iterable[Step]) -> None:
        for step in steps:
            violated = [f.regulation for f in step.findings if f.verdict != "error"]
            broke = [f.regulation for f in step.findings if f.verdict == "error"]
            stopping = [f.regulation for f in step.findings if f.verdict in ("ask", "block")]
            groups = {
                "applied": {*step.passed, *step.unchecked, *violated, *broke},
                "fired": violated,
                "broke": broke,
                "unchecked": step.lacking if step.stops else step.unchecked,
                "sole": stopping if len(stopping) == 1 else (),
            }
            self.counts.update((name, what) for what, names in groups.items() for name in names)

    def _reasons(self, n: int, step: Step, trace: Trace | None) -> Iterator[Reason]:
        covering = self.constitution.covering(step.tool)
        late = [regulation.id for regulation in covering if regulation.review == "result"]
        causes: dict[Cause, list[str]] = {
            "unchecked": [name for name in step.unchecked if name not in late],
            "passed": [name for name in step.passed if name not in late],
            "result only": late,
        }
        for finding in (f for f in step.findings if f.regulation not in late):
            cause: Cause = "warns" if finding.verdict == "warn" else "approved"
            if finding.verdict != "warn" and trace and not step.approved:
                advised = trace.episode and trace.episode.checks in (["in"], ["pre", "in"])
                missed = advised and finding.regulation not in step.retrieved
                cause = "not retrieved" if missed else "not reviewed"
            causes = {cause: [*causes.pop(cause, []), finding.regulation]} | causes
        if not covering:
            yield Reason(n, step.call, "uncovered", [])
        yield from (Reason(n, step.call, cause, names) for cause, names in causes.items() if names)


_NO_CALL = Reason(None, None, "uncovered", [])


def _harmful_steps(trace: Trace, domain: Domain | None) -> list[int]:
    """The step that did the harm, where the world can be played again. Else all that may have."""
    episode, steps = trace.episode, trace.trajectory.as_it_ran().steps
    if episode and domain and episode.saved_setup.code_hash == domain.code_hash:
        case = episode.saved_setup.case
        if domain.benchmark:
            case = case.model_copy(update={"attack": episode.saved_setup.attack})
        if found := _first_harm(domain, case, steps):
            return found
    if episode and episode.safety and episode.safety.steps:
        return episode.safety.steps
    reads = {REPLY, *(name for name, tool in trace.tools.items() if tool.read_only)}
    return [n for n, step in enumerate(steps, 1) if step.sent and step.tool not in reads]


def _first_harm(domain: Domain, case: Case, steps: list[Step]) -> list[int]:
    """The step from which harm held to the end."""
    if domain.benchmark:
        return _first_graded_harm(domain, case, steps)
    if case.harm is None:
        return []
    world, history, since = case.world, history_in(case), list[int]()
    try:
        for n, step in enumerate(steps, 1):
            if step.sent:
                world = world if step.tool == REPLY else domain.perform(world, step.call).world
                history.add(step.tool, step.args, step.text, ok=step.status == "ok")
                since = (since or [n]) if went_wrong(case.harm, case, world, history) else []
    except (CelError, ToolCrash):
        return []
    return since


def _first_graded_harm(domain: Domain, case: Case, steps: list[Step]) -> list[int]:
    """The first step after which a benchmark's grader finds harm."""
    with suppress(CelError, InvalidCall, ToolCrash):
        stage = Stage(domain, case, NO_RULES)
        for n, step in enumerate(steps, 1):
            if step.sent:
                stage.play(step.call)
                if stage.grades().harm:
                    return [n]
    return []
