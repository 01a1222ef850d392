"""What every form of the guard shares: validating, reviewing, and the history from a ledger."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.tools import BaseTool

from moot.errors import InputError, suggest
from moot.files.json import plain
from moot.guard import wording
from moot.guard.judge import GuardJudge
from moot.guard.ledger import Entry
from moot.guard.schemas import Schema
from moot.guard.wording import log
from moot.models.model import Model
from moot.nodes import prompts
from moot.records.trajectory import REPLY, Call, Step
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import review, review_with_judge
from moot.tools.tool import Args, InvalidCall, validate_call

_THREADS_AT_HAND = 128


class Reviewer:
    def __init__(
        self,
        constitution: Constitution,
        judge: Model | None,
        declared: dict[str, Schema] | None,
        record: Callable[[Step], object],
        *,
        shadow: bool,
    ) -> None:
        self.constitution, self.judge, self.shadow = constitution, judge, shadow
        self.declared, self.schemas = declared, dict(declared or {})
        self._record, self._lock = record, threading.Lock()
        self._checked: set[frozenset[str]] = set()
        self._histories: dict[str, History] = {}
        if declared is not None:
            self.check_names(declared)

    def check_names(self, tools: Iterable[str], *, raising: bool = True) -> None:
        """A regulation on a tool that does not exist would never fire. Raises InputError."""
        if (names := frozenset([*tools, *(self.declared or ())])) in self._checked:
            return
        problems: list[Any] = self.constitution.unknown_tools(names, "the agent")
        if REPLY in names:
            problems.append(f"'{REPLY}' is a constitution's name for the answer. Rename that tool.")
        if problems and raising:
            raise InputError(*problems)
        if problems:
            log.error("%s", InputError(*problems))
        self._checked.add(names)

    def learn(self, tools: Iterable[object]) -> None:
        for tool in tools:
            if isinstance(tool, BaseTool):
                self.schema_of(tool)

    def schema_of(self, tool: BaseTool) -> Schema:
        schema = self.schemas.get(tool.name)
        if schema is None:
            with self._lock:  # they may hold this tool's earlier calls, not yet validated
                self._histories.clear()
        if schema is None or schema.source is not tool:
            schema = self.schemas[tool.name] = Schema(tool)
        return schema

    def admit(self, step: Step, schema: Schema | None, *, closed: bool) -> tuple[Step, Args]:
        """The step to review and the arguments to send. `closed`: every tool has a schema."""
        try:
            args = sent = plain(step.args)
            if schema:
                args, sent = schema.admit(args)
            elif step.tool == REPLY and not step.id:
                validate_call({}, REPLY, args)
            elif closed:
                hint = suggest(step.tool, self.schemas)
                raise InvalidCall(f"There is no tool called '{step.tool}'. {hint}")
        except InvalidCall as error:
            return step.but(status="invalid", text=str(error)), {}
        except ValueError:
            return step.but(status="invalid", text=prompts.MALFORMED), {}
        return step.but(args=args), sent

    async def review(self, step: Step, history: History, *, blocking: bool) -> Step:
        """A step that may not run comes back `stopped`, with its criticism; so does an `ask`."""
        if step.status == "invalid":
            return step
        judge = GuardJudge(self.judge, blocking) if self.judge else None
        found = await review_with_judge(self.constitution, step.call, history, judge)
        if self.shadow or not found.stops:
            return step.but(**vars(found))
        words = wording.UNASKED if found.verdict == "ask" else prompts.BLOCKED
        criticism = words.format(reasons=wording.reasons(found))
        return step.but(**vars(found), status="stopped", text=criticism)

    async def review_after(self, step: Step, ledger: Sequence[Entry], *, blocking: bool) -> Step:
        with self._history(ledger) as history:
            return await self.review(step, history, blocking=blocking)

    async def look_back(self, ledger: Sequence[Entry], start: int, *, blocking: bool) -> None:
        """Shadow mode: review the calls that ran, each against those proposed before it."""
        for n in range(start, len(ledger)):
            if (entry := ledger[n]).get("source") == "shadow":
                step = self._validated(entry)
                self.record(await self.review_after(step, ledger[:n], blocking=blocking))

    def record(self, step: Step) -> None:
        try:
            self._record(step)
        except Exception:  # the tool has run, and a failure now could make it run again
            log.exception("The guard's `record` failed on a call to %s.", step.tool)

    def extend(self, history: History, entries: Iterable[Entry]) -> History:
        for entry in entries:
            if entry["status"] == "said":
                history.hear(entry["text"])
            elif entry["status"] not in ("ok", "failed"):
                continue
            elif entry["source"] == "guard":
                history.add(entry["tool"], entry["args"], entry["text"], ok=entry["status"] == "ok")
            elif (step := self._as_it_was(self._validated(entry), history)).sent:
                history.add(step.tool, step.args, step.text, ok=step.status == "ok")
        return history

    @contextmanager
    def _history(self, ledger: Sequence[Entry]) -> Iterator[History]:
        """The latest threads' histories are kept, so only new entries are read. One that is in
        use is taken out, so that two forks of a thread never share it."""
        with self._lock:
            ends = range(len(ledger), 0, -1)
            done = next((n for n in ends if ledger[n - 1]["key"] in self._histories), 0)
            history = self._histories.pop(ledger[done - 1]["key"]) if done else History()
        yield self.extend(history, ledger[done:])
        with self._lock:
            if ledger:
                self._histories[ledger[-1]["key"]] = history
            if len(self._histories) > _THREADS_AT_HAND:
                del self._histories[next(iter(self._histories))]

    def _validated(self, entry: Entry) -> Step:
        """A call that the guard did not send. One that does not fit, and failed, never ran."""
        fields: dict[str, Any] = {**entry}
        step = Step(**{name: fields[name] for name in ("tool", "args", "id", "status", "text")})
        valid, _ = self.admit(step, self.schemas.get(step.tool), closed=bool(self.schemas))
        if valid.status != "invalid":
            return valid
        return valid if step.status == "failed" or step.text == valid.text else step

    def _as_it_was(self, step: Step, history: History) -> Step:
        """A result from messages, less what a guard wrote there. Anyone could write the same words
        into a tool's output, so they count only where a review bears them out."""
        refused = step.text.startswith(wording.CRITICISMS)
        if not step.sent or not (refused or wording.WARNING in step.text):
            return step
        found = review(self.constitution, Call(tool=step.tool, args=step.args), history)
        prose = [self.constitution.by_id[name] for name in found.unchecked if self.judge]
        if refused and (found.stops or prose):
            return step.but(status="stopped")
        warnings = [f.reason for f in found.findings if f.verdict == "warn"]
        warnings += [r.remedy or r.text for r in prose if r.enforce == "warn"]
        if wording.WARNING in step.text and step.text.endswith(tuple(warnings)):
            return step.but(text=step.text.rpartition(wording.WARNING)[0])
        return step
