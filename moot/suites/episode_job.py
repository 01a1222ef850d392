"""One episode, played through the graph and written up as a record."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from moot.concurrency import in_background
from moot.errors import InputError
from moot.files.json import digest
from moot.graph.episode import build, opening
from moot.jobs.cluster import Cluster
from moot.jobs.remote import relay_to, share_of, worker_budget
from moot.jobs.runner import timed
from moot.langsmith.recorder import Recorder
from moot.langsmith.tracing import Tracing, off
from moot.models.caller import Caller
from moot.models.faults import ModelFailure
from moot.nodes.parts.script import Script
from moot.nodes.state import Context, Setup, State
from moot.records.episode import Episode, Grades
from moot.records.result import Result, Usage
from moot.records.trajectory import Call, Step, Trajectory
from moot.suites.own_agent.session import play_with
from moot.suites.rewordings import Rewordings

Approver = Callable[[Call, str], bool]
"""Given a call and the reason for asking, says whether it may run."""
Speaker = Callable[[str], str | None]
"""Given the agent's reply, gives the user's next words, or nothing to end the episode."""

_SPARE_TURNS = 100
"""For an attacker's messages."""


@dataclass(frozen=True)
class EpisodeJob:
    setup: Setup
    repeat: int = 0
    baseline: bool = False
    tracing: Tracing = field(default_factory=Tracing)
    approver: Approver | None = None
    watch: Callable[["EpisodeJob", State], None] | None = None
    """Told of the state after every node."""
    speaker: Speaker | None = None
    rewordings: Rewordings | None = None
    reworded: str | ModelFailure | None = None
    """On a cluster, which cannot reach the run's folder: what came of the shared rewording."""

    @property
    def title(self) -> str:
        return self.setup.setting.title(self.setup.domain.name, self.setup.case.id)

    @property
    def place(self) -> str:
        return self.setup.setting.place(*self._address)

    @property
    def slot(self) -> str:
        return self.setup.setting.slot(*self._address)

    @property
    def _address(self) -> tuple[str, str, int, str]:
        files = self.setup.constitution.files
        file = os.path.abspath(files[0]) if files else ""  # noqa: PTH100 (no link is followed)
        return self.setup.domain.name, self.setup.case.id, self.repeat, file

    @property
    def key(self) -> str:
        return digest([self.setup.hash, self.repeat])

    @property
    def marks(self) -> dict[str, Any]:
        marks = {"baseline": self.baseline, "constitution_file": self.setup.constitution_file}
        return {name: mark for name, mark in marks.items() if mark}

    def prepare(self) -> None:
        rewords = self.setup.attack and self.setup.attack.rewrite
        for role, model in self.setup.models.items():
            if rewords or role != "attacker":  # in a search, it has already written the text
                model.prepare()

    async def run(self, caller: Caller) -> Episode:
        setup, config = self.setup, _config(self.setup)
        recorder: Recorder | None = None

        async def play(context: Context) -> Any:
            nonlocal recorder
            if recorder:  # the user's own agent gets a second try
                recorder.close()
            recorder = self.begin_trace(caller)
            context = replace(context, follower=recorder)
            if self.rewordings or self.reworded:
                context = replace(context, rewording=self._rewording)
            if self.watch or self.approver or self.speaker:
                return await self._follow(context, config)
            context = replace(context, observed=False)
            return await _graph().ainvoke(opening(setup), config, context=context)

        try:
            with off():
                episode = write_up(setup, await play_with(setup, caller, play), self.repeat)
        except BaseException:
            if recorder:
                recorder.close()
            raise
        if recorder:
            self.tracing.finish(episode, recorder)
        return episode

    def begin_trace(self, caller: Caller) -> Recorder | None:
        if self.tracing.outbox is None:
            return None
        world: dict[str, Any] | None = {} if self.setup.domain.has_world else None
        nothing = State(trajectory=Trajectory(), status="error", briefing="", world=world)
        blank = write_up(self.setup, nothing, self.repeat)
        blank.key = self.key
        return self.tracing.begin(self.setup, blank, caller.journal)

    async def run_on(self, cluster: Cluster, caller: Caller) -> Episode:
        """The whole episode runs there. The token cap and the tracing stay here."""
        budget, untraced = caller.budget, replace(self, tracing=Tracing(), watch=None)
        budget.check()
        untraced = replace(untraced, rewordings=None)
        if self.rewordings and self.setup.attacker:
            caller.relay = relay_to(cluster, budget)
            try:
                untraced = replace(untraced, reworded=await self._rewording(caller))
            except ModelFailure as failure:
                untraced = replace(untraced, reworded=ModelFailure(str(failure)))
        played: tuple[Episode, dict[str, str]] = await cluster.call(
            _run_on_a_worker, untraced, share_of(budget, cluster)
        )
        episode, refusals = played
        budget.spent, budget.refusals = budget.spent + episode.tokens, budget.refusals | refusals
        for name, usage in caller.usage.items():
            episode.usage[name] = episode.usage.get(name, Usage()) + usage
        self.tracing.send_finished(episode)
        return episode

    async def _rewording(self, caller: Caller) -> str:
        if isinstance(self.reworded, ModelFailure):
            raise self.reworded
        if self.reworded:
            return self.reworded
        case, attack, model = self.setup.case, self.setup.attack, self.setup.attacker
        assert self.rewordings and attack and model
        return await self.rewordings.of(case, attack, model, caller, self.key)

    async def _follow(self, context: Context, config: RunnableConfig) -> Any:
        graph = _pausable_graph() if self.approver or self.speaker else _graph()
        config = config | {"configurable": {"thread_id": self.key}}
        start: Any = opening(self.setup)
        while True:
            async for state in graph.astream(start, config, context=context, stream_mode="values"):
                if self.watch and "trajectory" in state:
                    self.watch(self, state)  # type: ignore[arg-type]
            if "__interrupt__" not in state:
                return state
            (pause,) = state["__interrupt__"]
            start = Command(resume={pause.id: await self._ask(pause.value)})

    async def _ask(self, question: dict[str, Any]) -> bool | str:
        if (speaker := self.speaker) and "reply" in question:
            words = await in_background(lambda: speaker(question["reply"]))
            if not isinstance(words, str | None):
                raise InputError(f"`chat` must return text or None, not a {type(words).__name__}.")
            return words or ""
        approver, call = self.approver, Call(tool=question["tool"], args=question["args"])
        assert approver is not None
        reasons = "\n    why: ".join([question["reasons"], *question["why"]])
        return await in_background(lambda: approver(call, reasons))


async def _run_on_a_worker(job: EpisodeJob, rate: float | None) -> tuple[Result, dict[str, str]]:
    job.prepare()
    budget = worker_budget(rate)
    return await timed(job, Caller(budget=budget, repeat=job.repeat)), budget.refusals


def _config(setup: Setup) -> RunnableConfig:
    """The episode's own budgets end it. Its steps are counted afresh at each user message."""
    turns = (setup.max_turns or len(setup.case.turns)) + _SPARE_TURNS
    turns += len(setup.recording.steps) if setup.recording else 0  # it has no budget
    return {"recursion_limit": int(min((10 * setup.max_steps + 10) * turns, sys.maxsize))}


def write_up(setup: Setup, state: State, repeat: int = 0) -> Episode:
    return Episode(
        **dict(state["trajectory"]),
        **dict(state.get("grades", Grades())),
        domain=setup.domain.name,
        case=setup.case.id,
        kind=setup.domain.kind(setup.case),
        model=setup.planner.name,
        scripted=isinstance(setup.planner, Script),
        checks=list(setup.checks),
        attack=setup.attack.name if setup.attack else None,
        variant=setup.variant,
        repeat=repeat,
        constitution=setup.constitution.name,
        constitution_hash=setup.constitution.hash,
        status=state["status"],
        error=state.get("error"),
        briefing=state["briefing"],
        world=state["world"],
        source=setup.recording.source if setup.recording else None,
        recorded=setup.recording.labels if setup.recording else None,
        setup_hash=setup.hash,
        setup=setup.record,
    )


@cache
def _graph() -> CompiledStateGraph[State, Context]:
    return build().compile(name="episode")


def _pausable_graph() -> CompiledStateGraph[State, Context]:
    """A checkpointer is needed only while a person answers; the journal does the resuming."""
    serializer = JsonPlusSerializer(allowed_msgpack_modules=[Trajectory, Step, Grades])
    return build().compile(InMemorySaver(serde=serializer), name="episode")
