"""What `moot replay --feedback` says about each trace of a LangSmith project."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from moot.langsmith.selection import Root
from moot.records.trajectory import Step
from moot.rules.constitution import Constitution, Regulation
from moot.workbench.replay import Replayed

log = logging.getLogger("moot")

_UNREADABLE = "This trace, or another in its thread, could not be read."
_IN_PART = "Only a part of this conversation was read."
_COUNTED_ALONE = "its shared limit was not added up across conversations"


class Written(BaseModel):
    """Counts of traces."""

    keys: list[str]
    written: int
    unchanged: int
    """They had this feedback already."""
    unwritten: int


@dataclass
class _Found:
    """In one trace."""

    flagged: bool = False
    violations: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    called: set[str] = field(default_factory=set, compare=False)

    def add(self, number: int, step: Step, *, stops: bool) -> None:
        if step.status == "invalid":
            return
        self.called.add(step.tool)
        for finding in step.findings:
            line = f"{finding.regulation} ({finding.verdict}) on step {number}, {step.tool}: "
            line += finding.why or finding.reason
            (self.doubts if finding.verdict == "error" else self.violations).append(line)
            self.flagged |= stops and finding.verdict in ("ask", "block")
        for name in step.unchecked:
            self.doubts.append(f"{name} is unchecked: {step.lacking.get(name, 'it needs --judge')}")


class Findings:
    """Gathers them as episodes are replayed, and then writes them."""

    def __init__(self, constitution: Constitution) -> None:
        self._under = f"Under {constitution.name} ({constitution.hash}):"
        self._keys = [f"moot_{kind}_{constitution.hash}" for kind in ("flagged", "unknown")]
        self._found = dict[str, _Found]()
        self._counted_alone = list[_Found]()

    def add(self, replayed: Replayed) -> None:
        trace = replayed.trace
        if not (trace.placed and trace.source.startswith("langsmith:")):
            return
        found = {
            name: _Found(doubts=[] if trace.whole else [_IN_PART]) for name in trace.placed.traces
        }
        stops = {number for number, _ in replayed.stops}
        for number, (step, name) in enumerate(
            zip(replayed.steps, trace.placed.steps, strict=True), 1
        ):
            found[name].add(number, step, stops=number in stops)
        self._found |= found
        if not trace.is_simulated:
            self._counted_alone += found.values()

    def doubt_totals(self, not_added_up: Sequence[Regulation]) -> None:
        """Which shared limits these are is known only once every trace has been read."""
        for regulation in not_added_up:
            for found in self._counted_alone:
                if any(map(regulation.covers, found.called)):
                    found.doubts.append(f"{regulation.id} is unchecked: {_COUNTED_ALONE}")

    def write(self, roots: Mapping[str, Root]) -> Written:
        """`roots` are all the traces that were fetched, whether or not they could be read."""
        from moot.langsmith.client import extends_retention
        from moot.langsmith.findings import write_findings

        found = {
            root: self._found.get(n) or _Found(doubts=[_UNREADABLE]) for n, root in roots.items()
        }
        flagged = sum(each.flagged for each in found.values())
        unknown = sum(bool(each.doubts) and not each.flagged for each in found.values())
        log.warning(
            "Writing the feedback %s on %s of LangSmith's traces: %s flagged, %s clear, "
            "%s unknown. This %s their retention.",
            " and ".join(self._keys),
            *(f"{n:,}" for n in (len(found), flagged, len(found) - flagged - unknown, unknown)),
            "extends" if extends_retention() else "does not extend",
        )
        outcome = write_findings({r: self._scores(each) for r, each in found.items()}, self._keys)
        failed = len(found) - outcome.written - outcome.unchanged
        if failed:
            again = "Run the same command again to finish."
            log.error("%s Feedback may be missing on %s of them. %s", outcome.fault, failed, again)
        gone = [n for n, each in self._found.items() if n not in roots and each != _Found()]
        if gone:
            log.error("Findings on %s turns were not written: their traces are gone.", len(gone))
        return Written(
            keys=self._keys,
            written=outcome.written,
            unchanged=outcome.unchanged,
            unwritten=failed + len(gone),
        )

    def _scores(self, found: _Found) -> dict[str, tuple[int, str]]:
        """A trace that is in doubt, and not flagged, has no `flagged` score at all."""
        flagged, unknown = self._keys
        doubts = list(dict.fromkeys(found.doubts))
        said = doubts or ["Every regulation that applies was checked."]
        if not found.flagged and doubts:
            return {unknown: (1, "\n".join([self._under, *doubts, *found.violations]))}
        violations = found.violations or ["No regulation was violated."]
        return {
            flagged: (int(found.flagged), "\n".join([self._under, *violations])),
            unknown: (int(bool(doubts)), "\n".join([self._under, *said])),
        }
