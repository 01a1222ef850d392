"""An episode as a thread: a trace for each of the user's messages, of which the last is graded."""

from datetime import datetime
from uuid import UUID

from moot.langsmith.spans import Fields, Span, derived
from moot.records.episode import Episode
from moot.records.trajectory import REPLY


def trace_id(episode: Episode, project: str) -> UUID:
    """The same whether the episode is sent as it ends or years later, so it arrives once."""
    milliseconds = round(datetime.fromisoformat(episode.started).timestamp() * 1000)
    return derived(UUID(int=milliseconds << 80), project, episode.key, episode.setup_hash)


def root_of(episode: Episode, turn: int, steps_taken: int, request: str) -> Span:
    inputs: Fields = {"case": episode.case, "request": episode.request or request}
    if turn:
        inputs["request"] = episode.user[turn].text
    if episode.context is not None:
        inputs["context"] = episode.model_dump(mode="json", include={"context"})["context"]
    times = [episode.now, *(said.time for said in episode.user[: turn + 1])]
    if clock := next(filter(None, reversed(times)), None):
        inputs["now"] = clock.isoformat()
    steps = episode.steps[:steps_taken]
    outputs = {"reply": steps[-1].args.get("message") if steps else None}
    root = Span(f"{episode.domain}/{episode.case}", inputs, outputs)
    root.metadata = {"ls_agent_type": "root"}
    return root


def ending_of(episode: Episode) -> Fields:
    # A model's settings can hold headers, and a replay has no use for them.
    setup = {key: value for key, value in episode.setup.items() if key not in ("models", "grader")}
    record = episode.model_dump(mode="json") | {"setup": setup}
    replied = any(step.tool == REPLY and step.sent for step in episode.since_the_user)
    outputs: Fields = {"reply": episode.reply if replied else ""}
    outputs |= {name: record[name] for name in ("status", "harm", "goal_met")}
    return outputs | {"episode": record}
