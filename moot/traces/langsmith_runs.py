"""Another agent's LangSmith runs as spans, from a project or from an exported file."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import Any

from moot.errors import Problem
from moot.traces.attempts import Attempts
from moot.traces.guard_marks import ON_A_CALL, is_marked
from moot.traces.reader import Found, Record
from moot.traces.spans.joining import SpanReader
from moot.traces.spans.span import Kind, Span, fields_of, first, list_of
from moot.traces.times import as_time
from moot.traces.trace import Placed, Trace, read_trace

Fields = dict[str, Any]

REDACTED = "redacted"
"""Among the outputs of moot's own root run: its episode is not as it was played."""

_KINDS: dict[str, Kind] = {"llm": "model", "chat_model": "model", "tool": "tool"}
_SETTING = "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"


def labels_of(run: Fields) -> Fields:
    return fields_of(fields_of(run.get("extra")).get("metadata"))


def thread_of(run: Fields) -> str:
    return str(first(labels_of(run), "thread_id", "session_id", "conversation_id") or "")


def turn_name(thread: str, turn: object) -> str:
    """Stands for an earlier trace of moot's own episode, whose id the last one does not hold."""
    return f"{thread}, turn {turn}"


def title_of(root: Fields) -> str:
    return f"{root.get('name')}, trace {root['id']}"


def is_ours(run: Fields) -> bool:
    """Then its model calls may be a judge's, or the user's, whose roles are reversed."""
    labels = labels_of(run).keys()
    of_an_episode = "episode_key" in labels or "regulations_fired" in labels
    marked = of_an_episode and {"constitution_hash", "rebuilt"} <= labels
    return marked or _episode(run) is not None


def goes_on(root: Fields) -> str | None:
    """The thread, if this is a turn of moot's own episode and not the last."""
    match labels_of(root):
        case {"thread_id": str(thread), "turn": int(), "status": "continued"} if is_ours(root):
            return thread
        case {"thread_id": str(thread), "turn": int(turn), "turns": int(turns)} if turn < turns:
            return thread if is_ours(root) and not _episode(root) else None
    return None


def own_trace(root: Fields, source: str) -> Trace:
    """Raises ValueError unless the root holds its episode as it was played."""
    if not (episode := _episode(root)):
        if labels_of(root).get("status") in ("running", "interrupted"):
            raise ValueError("it is moot's own, and its episode has not finished")
        raise ValueError("it is moot's own, and its episode was hidden or removed")
    if fields_of(root["outputs"]).get(REDACTED):
        raise ValueError(
            "a credential was taken out of its episode on the way to LangSmith, so it may not "
            "replay the same. Replay the run's own folder"
        )
    trace, turn = read_trace(episode, source), labels_of(root).get("turn")
    earlier = range(1, min(turn, len(trace.trajectory.user))) if isinstance(turn, int) else ()
    traces = [*(turn_name(thread_of(root), n) for n in earlier), str(root["id"])]
    starts = [said.at for said in trace.trajectory.user[1 : len(traces)]]
    steps = [traces[bisect_right(starts, n)] for n in range(len(trace.trajectory.steps))]
    trace.placed = Placed(thread_of(root), traces, steps)
    return trace


def span_of(run: Fields, source: str = "") -> Span:
    labels, extra = labels_of(run), fields_of(run.get("extra"))
    parent = run.get("parent_run_id") or (run.get("parent_run_ids") or [""])[-1]
    trace = str(run.get("trace_id") or parent or run["id"])
    is_root = trace == str(run["id"])
    span = Span(
        trace,
        str(run["id"]),
        "" if is_root else str(parent or trace),
        _KINDS.get(str(run.get("run_type")).lower(), "agent" if is_root else "other"),
        str(run.get("name") or ""),
        as_time(run.get("start_time")),
        as_time(run.get("end_time")),
        thread_of(run),
        error=str(run["error"]) if run.get("error") else None,
        setting=_SETTING,
        of_the_guard=is_marked(labels),
        source=source,
    )
    inputs, outputs = fields_of(run.get("inputs")), fields_of(run.get("outputs"))
    if span.kind == "tool":
        _as_a_tool(span, run.get("inputs"), outputs)
        span.call_id = span.call_id or str(first(labels | extra, "tool_call_id") or "")
    elif span.kind != "other":
        span.given, span.gave = inputs or None, outputs or None
        span.tools = list_of(fields_of(extra.get("invocation_params")).get("tools"))
        span.model = str(labels.get("ls_model_name") or inputs.get("model") or "")
    if span.of_the_guard and span.name.startswith(ON_A_CALL) and labels.get("shadow") is False:
        match inputs | outputs:
            case {"verdict": "ask", "allowed": False} if "approved" not in inputs:
                pass  # a person may have approved it where nothing was traced
            case {"tool": str(tool), "id": str(call_id), "allowed": bool(allowed)} if call_id:
                span.ruling = tool, call_id, allowed
    if labels.get("ls_message_view_exclude") and span.kind == "other":
        span.kind = "aside"
    if is_root:
        span.title = title_of(run)
        span.context = labels["context"] if isinstance(labels.get("context"), dict) else None
        span.fault = "" if run.get("end_time") else "it has not finished"
    return span


def _as_a_tool(span: Span, inputs: Any, outputs: Fields) -> None:
    """LangChain puts under `input` what it was given as text, and always wraps the result."""
    match inputs:
        case {"input": str(text)} if len(inputs) == 1 and text.startswith("{"):
            inputs = text
    span.given = inputs
    span.gave = outputs["output"] if outputs.keys() == {"output"} else outputs or None
    match span.gave:
        case {"tool_call_id": str(call_id)} | {"kwargs": {"tool_call_id": str(call_id)}}:
            span.call_id = call_id


def _episode(run: Fields) -> Fields | None:
    match fields_of(run.get("outputs")):
        case {"episode": {"format": _, "steps": _} as episode}:
            return dict(episode)
    return None


class LangSmithRuns(SpanReader):
    name = "langsmith"
    title = "LangSmith's runs"

    def __init__(self) -> None:
        super().__init__()
        self._attempts = Attempts()

    @staticmethod
    def fits(value: Any) -> bool:
        match value:
            case [dict(item), *_] | {"runs": [dict(item), *_]}:
                return LangSmithRuns.fits(item)
            case {"run_type": str(), "id": _}:
                return True
        return False

    def read(self, record: Record) -> Found:
        found = list[Trace | Problem]()
        for run in _runs(record.value):
            if not is_ours(run):
                found += super().read(record._replace(value=run))
            elif str(run.get("trace_id", run["id"])) == str(run["id"]) and not goes_on(run):
                self._attempts.note(labels := labels_of(run))
                try:
                    found.append(own_trace(run, record.source))
                except ValueError as error:
                    problem = record.problem(f"{title_of(run)}: {error}")
                    found += [] if self._attempts.holds_back(labels, problem) else [problem]
        return found

    def end(self) -> Found:
        attempts, self._attempts = self._attempts, Attempts()
        return chain(super().end(), attempts.never_resumed())

    def spans(self, value: Any) -> Iterator[Span]:
        span = span_of(value)
        span.needs = tuple(map(str, value.get("child_run_ids") or ()))
        yield span


def _runs(value: Any) -> Iterator[Fields]:
    match value:
        case list(items) | {"runs": list(items)}:
            for item in items:
                yield from _runs(item)
        case {"run_type": _, "id": _}:
            yield value
            place = {"trace_id": value.get("trace_id") or value["id"], "parent_run_id": value["id"]}
            for child in list_of(value.get("child_runs")):
                yield from _runs(fields_of(child) | place)
        case _:
            raise ValueError("is not a LangSmith run")
