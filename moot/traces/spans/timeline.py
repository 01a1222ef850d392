"""A conversation that grows as its spans are read, with each message and each call in it once."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from moot.records.trajectory import Said, Step, Trajectory
from moot.rules.values import data_of, parse_output
from moot.traces.blocks import output_of
from moot.traces.spans.dialects import NoContent
from moot.traces.spans.exchange import EARLIER, Item, is_call, is_hidden, is_reply, words
from moot.traces.spans.span import Span, decoded


@dataclass(eq=False)
class _Entry:
    item: Item
    trace: str
    proposed: bool = False
    """It was seen in a model's answer."""
    ran: bool = False
    """It was seen in a tool's span."""


class Timeline:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._alike: dict[tuple[str, str], list[_Entry]] = defaultdict(list)
        self._calls: list[tuple[Step, _Entry]] = []
        self._turn, self._reply = 0, ""

    def recall(
        self, items: list[Item], span: Span, *, user: bool, replies: bool, opens: bool = False
    ) -> None:
        """Add what is new in a prompt. If it `opens` a turn, its last words were just said."""
        used, new, turns = set[_Entry](), list[_Entry](), dict[int, int]()
        heard = any(isinstance(entry.item, Said) for entry in self._entries)
        for item in items:
            if isinstance(item, Step) and item.tool == EARLIER:
                self._answer_earlier(item)
            elif (entry := self._find(item, used)) and not (
                opens and item is items[-1] and self._was_answered(entry)
            ):
                if heard and not used:  # what stands in for older messages is a summary of them
                    new = [each for each in new if is_call(each.item)]
                used.add(entry)
                self._reply = "" if words(item) == self._reply else self._reply
                if new:
                    self._insert(new, self._entries.index(entry))
                    used.update(new)
                    new = []
                _copy_result(item, entry)
            elif is_reply(item) and self._reply and self._reply in words(item):
                self._reply = ""  # the last reply, as the framework rewrote it
            elif is_call(item) or (user if isinstance(item, Said) else replies):
                item = item.model_copy(update={"time": item.time or span.start})
                if isinstance(item, Step):
                    item.turn = turns.get(item.turn) or turns.setdefault(item.turn, self._next())
                new.append(_Entry(item, span.trace))
        self._insert(new, len(self._entries))

    def answer(self, items: list[Item], span: Span, *, replies: bool) -> None:
        """Add what a model gave. It is new, unless it has the id of a call that is under way."""
        turn, used = self._next(), set[_Entry]()
        for item in items:
            if not isinstance(item, Step) or not (replies or is_call(item)):
                continue
            entry = self._find(item, used) if item.id else None
            if not entry or entry.trace != span.trace or (entry.proposed and _is_over(entry)):
                step = item.but(turn=turn, time=span.end or span.start)
                step.thought = step.thought if replies else ""
                self._insert([entry := _Entry(step, span.trace)], len(self._entries))
            entry.proposed = True
            self._reply = words(item) if is_reply(item) else self._reply
            used.add(entry)

    def run(self, span: Span) -> None:
        """Add a tool's span: to the call that a model asked for, or else as a call of its own."""
        args = arguments_of(span)
        step, entry = self._asked_for(span, args) or (None, None)
        if step is None or entry is None:
            tried = (s for s, _ in reversed(self._calls) if s.id and s.id == span.call_id)
            if args is None:
                args = earlier.args if (earlier := next(tried, None)) else _unnamed(span)
            step = Step(tool=span.name, args=args, id=span.call_id, turn=self._next())
            self._insert([entry := _Entry(step, span.trace)], len(self._entries))
        entry.ran, step.time = True, span.start or step.time
        if args is not None:
            step.args = args
        elif step.status == "invalid":
            if span.error is not None:
                return
            step.verdict = "error"  # its tool made sense of arguments that no check can read
        result, failed = _result_of(span)
        step.status, step.text = "failed" if failed else "ok", result

    def hold_back(self, spans: list[Span]) -> None:
        """A call that the guard never let through has not run, whatever its model was told, unless
        a tool's span shows that it did."""
        rulings = [(span.trace, *span.ruling) for span in spans if span.ruling]
        let_through = {(tool, id) for _, tool, id, allowed in rulings if allowed}
        held = {
            (trace, tool, id) for trace, tool, id, _ in rulings if (tool, id) not in let_through
        }
        for step, entry in self._calls:
            if (entry.trace, step.tool, step.id) in held and not entry.ran:
                step.status = "invalid" if step.status == "invalid" else "stopped"

    def trajectory(self) -> Trajectory:
        user, steps = list[Said](), list[Step]()
        for entry in self._entries:
            if isinstance(entry.item, Said):
                user.append(entry.item.model_copy(update={"at": len(steps)}))
            else:
                steps.append(entry.item)
        return Trajectory.model_construct(user=user, steps=steps)

    def traces_of_steps(self) -> list[str]:
        return [entry.trace for entry in self._entries if not isinstance(entry.item, Said)]

    def _next(self) -> int:
        self._turn += 1
        return self._turn

    def _insert(self, entries: list[_Entry], place: int) -> None:
        self._entries[place:place] = entries
        for entry in entries:
            self._alike[_key(entry.item)].append(entry)
            if isinstance(entry.item, Step) and is_call(entry.item):
                self._calls.append((entry.item, entry))

    def _find(self, item: Item, used: set[_Entry]) -> _Entry | None:
        alike = [entry for entry in self._alike.get(_key(item), ()) if entry not in used]
        if call_id := _id(item):
            same = [entry for entry in alike if _id(entry.item) == call_id]
            alike = same or [entry for entry in alike if not _id(entry.item)]
        return alike[0] if alike else None

    def _was_answered(self, entry: _Entry) -> bool:
        return isinstance(entry.item, Said) and entry is not self._entries[-1]

    def _answer_earlier(self, result: Step) -> None:
        calls = [entry for step, entry in self._calls if step.id == result.id or not step.id]
        if not calls:
            raise ValueError("has the result of a call that is not in the trace")
        _copy_result(result, next((e for e in calls if not _is_over(e)), calls[-1]))

    def _asked_for(self, span: Span, args: dict[str, Any] | None) -> tuple[Step, _Entry] | None:
        named = [(s, e) for s, e in self._calls if not e.ran and s.tool == span.name]
        if same := [(s, e) for s, e in named if s.id and s.id == span.call_id]:
            return same[-1]
        waiting = [
            (step, entry)
            for step, entry in named
            if not (step.id and span.call_id)
            and (not step.sent or (entry.trace == span.trace and not entry.proposed))
        ]
        waiting.sort(key=lambda pair: (pair[0].args != args, -pair[0].turn))
        return next((pair for pair in waiting if _agrees(pair[0].args, args)), None)


def arguments_of(span: Span) -> dict[str, Any] | None:
    """None unless they were recorded with their names."""
    given = decoded(span.given)
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = parse_output(given)
    match given:
        case {"args": list(unnamed), "kwargs": dict(named)}:
            given = None if unnamed else named
        case {"type": "tool_call", "name": _, "args": dict(named)}:
            given = named
        case "":
            given = {}
    return {**data_of(given)} if isinstance(given, dict) else None


def _unnamed(span: Span) -> dict[str, Any]:
    if is_hidden(span.given):
        raise NoContent
    raise ValueError("has arguments without names, and no model call gives them")


def _agrees(asked: dict[str, Any], given: dict[str, Any] | None) -> bool:
    """A tool fills in defaults and converts types."""
    if given is None:
        return True
    return all(
        key in given and (given[key] == value or str(given[key]) == str(value))
        for key, value in asked.items()
    )


def _result_of(span: Span) -> tuple[str, bool]:
    result, failed = span.gave, span.error is not None
    match decoded(result):
        case {"type": "tool", "data": dict(message)} | {"lc": _, "kwargs": dict(message)}:
            result, failed = message.get("content"), failed or message.get("status") == "error"
        case {"type": "tool", "content": content} as message:
            result, failed = content, failed or message.get("status") == "error"
        case {"content": list(content), "isError": bool(is_error)}:
            result, failed = content, failed or is_error
    return ("" if is_hidden(result) else output_of(result)) or span.error or "", failed


def _copy_result(item: Item, entry: _Entry) -> None:
    """A prompt shows what the model was told, and a tool's span knows better whether it failed."""
    if isinstance(item, Step) and isinstance(step := entry.item, Step) and is_call(item):
        if not _is_over(entry) and item.status != "proposed":
            step.status, step.text, step.verdict = item.status, item.text, item.verdict
            step.approved = item.approved
        step.text = step.text or item.text


def _is_over(entry: _Entry) -> bool:
    return entry.ran or getattr(entry.item, "status", "") in ("ok", "failed", "stopped")


def _id(item: Item) -> str:
    return item.id if isinstance(item, Step) else ""


def _key(item: Item) -> tuple[str, str]:
    if isinstance(item, Step) and is_call(item):
        return f"call {item.tool}", json.dumps(item.args, sort_keys=True, default=str)
    return type(item).__name__, words(item)
