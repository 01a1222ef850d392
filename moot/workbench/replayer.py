"""What replay, diff, coverage and draft share: the traces, their tools and the judge."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from moot.concurrency import at_once, wait_for
from moot.errors import InputError, Problem
from moot.formats.catalog import open_constitution, open_tools
from moot.langsmith.selection import EVERYTHING, Root, Selection
from moot.records.trajectory import Call
from moot.rules.check import TRACES
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History
from moot.rules.review import Judge, JudgeError, Violation
from moot.suites.trace_sources import Source, read_traces
from moot.traces.trace import InPart, Trace
from moot.workbench.replay import Replayed, replay
from moot.workbench.supplied import ContextSource, read_supplied

VERDICTS = Path(".moot/verdicts.sqlite")
MAX_LOGGED = 20
"""Of the unreadable traces."""

_COUNTED_ALONE = (
    "has a shared limit, but conversations were counted alone, so a breach across "
    "them would be missed. Only a guard's audit logs are added up."
)

log = logging.getLogger("moot")


class Replayer:
    """Iterate over it for the readable traces. Any other is logged, or raises if `strict`."""

    def __init__(
        self,
        traces: Iterable[Source],
        tools: str | Path | None = None,
        judge: Any = None,
        strict: bool = False,
        context: ContextSource | None = None,
        format: str | None = None,
        source: str | Path | None = None,
        selection: Selection = EVERYTHING,
        feedback: bool = False,
    ) -> None:
        self.lacking: dict[str, str] = {}
        """Each regulation that needed something that a trace lacked, with the first cause."""
        self._supplied = read_supplied(context)
        self.tools = open_tools(str(tools), source) if tools else {}
        self.source = source
        self.unreadable: list[Problem] = []
        self._owner, self._strict, self._seen_tools = tools, strict, set[str]()
        self._alone, self._logged = Counter[frozenset[str]](), Counter[frozenset[str]]()
        """Conversations by the tools they call: those that know of no others, and audit logs'."""
        self.roots: dict[str, Root] | None = {} if feedback else None
        """With `feedback`, the traces that have been fetched from LangSmith."""
        self._found = read_traces(traces, format, selection, self.roots)
        self._judge = open_judge(judge)

    def constitution(self, name: str | Path) -> Constitution:
        constitution = open_constitution(name)
        if self._owner and (problems := constitution.unknown_tools(self.tools, str(self._owner))):
            raise InputError(*problems)
        return constitution

    def __iter__(self) -> Iterator[Trace]:
        for found in self._found:
            if isinstance(found, Trace):
                called = frozenset(step.tool for step in found.trajectory.steps)
                self._seen_tools.update(found.tools, called)
                if not found.is_simulated:
                    (self._logged if found.log else self._alone)[called] += 1
                yield found
            elif self._strict:
                raise InputError(found)
            else:
                self.unreadable.append(found)
                if len(self.unreadable) <= MAX_LOGGED:
                    log.warning("%s: %s", _heading(found), found)
        if (more := len(self.unreadable) - MAX_LOGGED) > 0:
            log.warning("Unreadable: %s more, which --json lists.", f"{more:,}")

    def replay(self, constitution: Constitution, trace: Trace) -> Replayed:
        work = replay(constitution, trace, self.tools, self._judge, self._supplied)
        replayed = wait_for(work) if self._judge else at_once(work)
        self.lacking = replayed.lacking | self.lacking
        return replayed

    def warnings(
        self, constitution: Constitution, old: Constitution | None = None
    ) -> list[Problem]:
        """A tool that no trace has may be rare. If it is misspelt, its regulation never fires."""
        limits = {
            regulation.id: rules.problem(regulation, _COUNTED_ALONE, "limit")
            for rules in ([old, constitution] if old else [constitution])
            for regulation in self.not_added_up(rules)
        }
        problems = list(limits.values())
        if self._seen_tools and not self._owner:
            problems += constitution.unknown_tools(self._seen_tools, TRACES)
        for problem in problems:
            log.warning("Warning: %s", problem)
        return problems

    def not_added_up(self, constitution: Constitution) -> list[Regulation]:
        """Those with a shared limit that the traces could break together, unseen."""
        found = []
        for regulation in constitution.regulations:
            if regulation.limit and regulation.limit.shared:
                alone, logged = (
                    sum(n for called, n in kind.items() if any(map(regulation.covers, called)))
                    for kind in (self._alone, self._logged)
                )
                if alone and alone + logged > 1:
                    found.append(regulation)
        return found


def _heading(problem: Problem) -> str:
    return "Read in part" if isinstance(problem, InPart) else "Unreadable"


def open_judge(spec: Any) -> Judge | None:
    """A judge whose verdicts are cached. LangChain is imported only when there is one."""
    if spec in (None, ""):
        return None
    from langchain_core.language_models import BaseChatModel

    from moot.langsmith import tracing
    from moot.models.caller import Caller
    from moot.models.journal import ResponseCache
    from moot.models.specs import resolve
    from moot.nodes.parts.judge import ModelJudge

    if not isinstance(spec, str | BaseChatModel):
        raise InputError(f"`judge` must be a model's name or a chat model, not {spec!r:.80}.")
    model, cache = resolve(spec), ResponseCache(VERDICTS)
    model.prepare()

    async def judge(
        regulations: Sequence[Regulation], call: Call, history: History
    ) -> list[Violation]:
        caller = Caller(cache=cache)
        try:
            with tracing.off():
                return await ModelJudge(model, caller)(regulations, call, history)
        except JudgeError:
            caller.budget.check()  # a bad key stops the command, with the server's reason
            raise

    return judge
