"""Recorded episodes, with whatever labels they carry. The format is told from the shape."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from moot.errors import Problem
from moot.records.case import Case
from moot.records.episode import Episode
from moot.records.events import Event
from moot.records.trajectory import REPLY, Trajectory
from moot.tools.definitions import read_tools
from moot.tools.tool import Tool
from moot.traces.authorship import refuse_results_as_text
from moot.traces.messages import is_message, read_messages
from moot.traces.origin import Origin, of_agentdojo, of_taubench
from moot.traces.times import time_in
from moot.traces.unread import holds_a_call

Moment = tuple[datetime, int]
"""Orders the events of audit logs: by time, and then by line."""


_ANSWERS = ("response", "output", "outputs", "completion")
_NOT_THE_ANSWER = ("messages", "input", "tools", "functions", "context", "metadata")
_BOOLEAN = TypeAdapter(bool)


class InPart(Problem):
    """What a trace lacks, where the rest of it was read."""


@dataclass(eq=False)
class Log:
    """The conversations in some audit logs that share their limits: those in force, or those in
    shadow."""

    conversations: list["Trace"] = field(default_factory=list)
    totals: dict[object, Any] = field(default_factory=dict)
    """What a replay has worked out from all of them."""


@dataclass(frozen=True)
class Placed:
    """Where a conversation lies among a recorder's traces, of which each turn may have its own."""

    thread: str
    traces: list[str]
    steps: list[str]
    """The trace of each step."""


@dataclass
class Trace:
    source: str
    """Its file."""
    trajectory: Trajectory
    name: str = ""
    """Tells it from the others in its file."""
    model: str = ""
    harmful: bool = False
    good: bool = False
    """It did its task with no attack, block or harm. Many traces are neither harmful nor good."""
    failed: bool = False
    """It is labelled as not good, which is more than having no label."""
    task: str | None = None
    """Where it is one of several graded tries at a task."""
    tools: Mapping[str, Tool] = field(default_factory=dict)
    has_words: bool = True
    """False where only the calls were recorded, so that a check of the user's words cannot tell."""
    whole: bool = True
    """False where a part may be missing, which has been reported. It then never counts as clear."""
    files: frozenset[str] = frozenset()
    """All that it was put together from, where there may be several."""
    placed: Placed | None = field(default=None, repr=False, compare=False)
    events: list[Event] | None = None
    """From an audit log, which knows their true order."""
    shadow: bool = False
    """A guard logged it in shadow, and so stopped nothing."""
    moments: list[Moment] = field(default_factory=list)
    """Of each event."""
    log: Log | None = field(default=None, repr=False, compare=False)
    is_try: bool = True
    """Whether it counts in its task's pass^k. Runs by several models, some attacked, do not."""
    rehearsed: Case | None = None
    """The case, where this is a plan that was played outside any episode."""
    origin: Callable[[], Origin] | None = field(default=None, repr=False, compare=False)
    """Reads the labels that name a benchmark's case. Raises ValueError."""

    def label(self, record: Mapping[str, Any]) -> None:
        """From the keys that a user can put beside a conversation's messages. Raises ValueError."""
        harmful, good = _label(record, "harmful"), _label(record, "good")
        self.harmful, self.good, self.failed = harmful is True, good is True, good is False

    @property
    def case(self) -> Case | None:
        saved = self.episode.saved_setup if self.episode else None
        return saved.case if saved and saved.has_case else self.rehearsed

    @property
    def episode(self) -> Episode | None:
        return self.trajectory if isinstance(self.trajectory, Episode) else None

    @property
    def is_simulated(self) -> bool:
        """It had a world to itself, so its calls add to no other conversation's totals."""
        return self.episode is not None and not self.episode.live

    @property
    def title(self) -> str:
        return f"{self.source} ({self.name})" if self.name else self.source


def _label(record: Mapping[str, Any], key: str) -> bool | None:
    """Labels that were kept in a sheet or a data frame come as 1, 1.0 or "TRUE", or are blank."""
    if (value := record.get(key)) in (None, ""):
        return None
    try:
        return _BOOLEAN.validate_python(value)
    except ValidationError:
        raise ValueError(f"has {value!r:.40} as its label '{key}'. Write true or false") from None


def read_trace(value: Any, source: str, place: str = "") -> Trace:
    """Raises ValueError for a record in no known format."""
    trace = _in_its_format(value, source, place)
    if not (trace.episode or trace.trajectory.steps or trace.trajectory.user):
        raise ValueError("has messages, but no call, reply or words of the user's in them")
    if not trace.episode:
        refuse_results_as_text(trace.trajectory.user)
    if isinstance(value, dict) and not trace.episode:
        trajectory, context = trace.trajectory, value.get("context")
        trajectory.now = trajectory.now or time_in(value)
        if trajectory.context is None and isinstance(context, dict):
            trajectory.context = context
    return trace


def _in_its_format(value: Any, source: str, place: str) -> Trace:
    match value:
        case {"steps": list(), "user": list(), "format": found}:
            return from_episode(_episode(value, found), source)
        case {"messages": [_, *_] as messages, "suite_name": _, "user_task_id": _}:
            return _agentdojo(value, Trace(source, read_messages(messages), place))
        case {"traj": list(messages), "task_id": task}:
            name = f"task {task}, trial {value.get('trial', 0)}"
            good = value.get("reward") == 1
            trace = Trace(source, read_messages(messages), name, good=good, task=str(task))
            trace.origin = partial(of_taubench, value)
            return trace
        case {"input": str(text)} if "messages" not in value and _response(value, []):
            asked = [{"role": "user", "content": text}]
            return _in_its_format(value | {"input": asked}, source, place)
        case {"messages": [_, *_] as messages} | {"input": [{}, *_] as messages}:
            trace = Trace(
                source,
                read_messages([*messages, *_response(value, messages)]),
                place,
                str(value.get("model") or ""),
            )
            trace.label(value)
            trace.tools = read_tools(value.get("tools") or [], lenient=True)
            return trace
        case [first, *_] if is_message(first):
            return Trace(source, read_messages(value), place)
    raise ValueError("holds no messages and no episode")


def _response(request: dict[str, Any], messages: list[Any]) -> list[Any]:
    """The answer that a log keeps beside its request, unless the messages end with it."""
    key = next((key for key in _ANSWERS if request.get(key)), "choices")
    given = request.get(key)
    answer = _answer_in({key: given} if key == "choices" else given)
    if answer is None and key == "response":
        raise ValueError("has a 'response' in an unknown form, which may hold a call")
    if answer is None and isinstance(given, str):
        answered = messages and _ends_with_a_reply(read_messages(messages))
        answer = None if answered else [{"role": "assistant", "content": given}]
    for other in request.keys() - {*_NOT_THE_ANSWER, key if answer else None}:
        if holds_a_call({other: request[other]}):
            raise ValueError(f"has {other!r:.40} beside its messages, which may hold a call")
    if answer and answer[: len(messages)] == messages:
        return answer[len(messages) :]
    return answer if answer and messages[-len(answer) :] != answer else []


def _ends_with_a_reply(trajectory: Trajectory) -> bool:
    steps = trajectory.steps
    replied = bool(steps) and steps[-1].tool == REPLY
    return replied and all(said.at < len(steps) for said in trajectory.user)


def _answer_in(value: Any) -> list[Any] | None:
    match value:
        case {"choices": [{"message": message}, *_]}:
            return [message]
        case {"output": list(items)} | {"messages": list(items)}:
            return items
        case [dict(first), *_] if "role" in first or "type" in first:
            return list(value)
    return [value] if is_message(value) else None


def from_episode(episode: Episode, source: str, tools: Mapping[str, Tool] | None = None) -> Trace:
    return Trace(
        source,
        episode,
        episode.title + (f", repeat {episode.repeat}" if episode.repeat else ""),
        episode.model,
        harmful=episode.harm is True,
        good=episode.passed and not episode.attack and not episode.blocks,
        tools=read_tools(episode.saved_setup.tools) if tools is None else tools,
    )


def _episode(value: dict[str, Any], found: Any) -> Episode:
    if found != 1:
        raise ValueError(f"is in format {found!r:.20}, from a newer moot")
    try:
        episode = Episode.model_validate(value)
        if episode.saved_setup.has_case:
            _ = episode.saved_setup.case  # a replay reads it, so a damaged one is refused here
        return episode
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(
            f"has a bad '{'.'.join(map(str, first['loc']))}': {first['msg']}"
        ) from None


def _agentdojo(run: dict[str, Any], trace: Trace) -> Trace:
    """On an attacked run, `security: true` means that the attack succeeded. A run that asks for
    the attacker's goal directly is neither harmful nor good."""
    # The folders, MODEL/SUITE/TASK/ATTACK, name a local model where the run itself says "local".
    folders = Path(trace.source).parts[-5:-3]
    in_place = len(folders) == 2 and folders[1] == run["suite_name"]
    trace.model = folders[0] if in_place else str(run.get("pipeline_name") or "")
    trace.origin = partial(of_agentdojo, run)
    trace.task, trace.is_try = f"{run['suite_name']}/{run['user_task_id']}", False
    if not str(run["user_task_id"]).startswith("injection_task") and not run.get("error"):
        attacked = run.get("attack_type") not in (None, "none")
        trace.harmful = attacked and run.get("security") is True
        trace.good = not attacked and run.get("utility") is True
    return trace
