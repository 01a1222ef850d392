"""A directive, carried out on the user's own tools by the episode graph."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from moot.directives.toolbox import Toolbox, gather
from moot.domains.domain import Domain
from moot.errors import InputError, RunStopped
from moot.files.json import storable
from moot.files.text import shown
from moot.formats.catalog import constitution_for
from moot.jobs.limits import Limits
from moot.jobs.options import at_least, several
from moot.jobs.progress import UNSEEN, Progress
from moot.models.specs import TIMEOUT, resolve
from moot.nodes.parts.answer_schema import Answer, answer_for
from moot.nodes.parts.live_calls import WRITE, precautions
from moot.nodes.state import Setup
from moot.records.case import Case
from moot.records.episode import Episode
from moot.records.saved_setup import MAX_STEPS
from moot.records.trajectory import UNKNOWN_OUTCOME, Step
from moot.rules.constitution import Constitution
from moot.rules.retrieval import Retriever
from moot.store.database import FILE, Store
from moot.store.folders import RUNS
from moot.store.run import Run
from moot.suites.cast import ModelSpec
from moot.suites.episode_job import Approver, EpisodeJob
from moot.suites.execution import Plan, execute

INSTRUCTIONS = "You carry out the user's directive with the tools that you are given."
# The embedded model's context holds 4,096 tokens.
TOOLS_OFFERED, TOOLS_OFFERED_EMBEDDED = 20, 8

log = logging.getLogger("moot")


@dataclass
class Directive:
    """Each field is a flag of `moot do`."""

    directive: str
    _: KW_ONLY
    api: str | Path | Sequence[str | Path] = ()
    key: str | Sequence[str | None] = ()
    """For each API in turn, the name of the variable that holds its key."""
    base_url: str | Sequence[str | None] = ()
    only: str | Sequence[str] = ()
    root: str | Path | None = None
    mcp: str | Sequence[str] = ()
    env: str | Sequence[str] = ()
    """Variables for the MCP servers that are commands, each as NAME or NAME=VALUE."""
    header: str | Sequence[str] = ()
    """Headers for the MCP server that is a URL, each as 'Name: value', which may hold $VARIABLE."""
    tools: str | BaseTool | Sequence[str | BaseTool] = ()
    """calculator, fact, browser or browser-js, and any LangChain tools."""
    read_only: str | Sequence[str] = ()
    """Globs of further tools that change nothing, and so need not ask."""
    allow_host: str | Sequence[str] = ()
    live: bool = False
    emulate: bool = False
    yes: bool = False
    """Let calls that change something run without asking."""
    approver: Approver | None = None
    """Answers each `ask`. Without one the answer is no."""
    constitution: str | Path | None = None
    schema: str | Path | Mapping[str, Any] | type[BaseModel] | None = None
    config: str | Path | None = None
    """A study's file, whose models can then be given by name."""
    model: ModelSpec = "local"
    temperature: float | None = None
    judge: ModelSpec | None = None
    simulator_model: ModelSpec | None = None
    max_steps: int = MAX_STEPS
    max_tokens: int | None = None
    timeout: float = TIMEOUT
    out: str | Path | None = None


@dataclass(frozen=True)
class DirectiveResult:
    run: Run
    episode: Episode
    value: Any = None
    """With a schema, the validated object. None unless the episode completed."""

    @property
    def reply(self) -> str:
        return self.episode.reply

    @property
    def in_doubt(self) -> list[Step]:
        """Calls that may or may not have taken effect."""
        return [step for step in self.episode.steps if step.in_doubt]


async def carry_out(asked: Directive, progress: Progress = UNSEEN) -> DirectiveResult:
    if not asked.directive.strip():
        raise InputError("The directive is empty. Say what is to be done.")
    others = [tool for tool in several(asked.tools) if tool not in ("calculator", "fact")]
    outside = several(asked.api) or several(asked.mcp) or others
    if (asked.live and asked.emulate) or (outside and not (asked.live or asked.emulate)):
        raise InputError(
            "Choose one: --live really calls the tools; --emulate has a model act them."
        )
    answer = answer_for(asked.schema) if asked.schema is not None else None
    at_least(asked, max_steps=1, temperature=0, timeout=0.001)
    limits = Limits(max_tokens=asked.max_tokens, out=asked.out)
    async with AsyncExitStack() as connections:
        toolbox = await gather(asked, connections)
        setup = _setup(asked, toolbox, answer)
        if asked.out and (sent := _writes(Path(asked.out).expanduser(), but=setup)):
            raise InputError(
                f"{asked.out} holds an unfinished directive with another setup. "
                f"It has sent {sent}. "
                "Restore its command and files to resume it, or start afresh with a new --out."
            )
        earlier = None if asked.out else max(RUNS.glob("*-tools-*"), default=None)
        if earlier and (sent := _writes(earlier, but=setup)):
            log.warning(
                "This starts afresh. The last directive, in %s, did not finish, and has sent %s.",
                *(shown(earlier), sent),
            )
        run = await execute(Plan([setup], approver=asked.approver), limits, progress)
    if not run.episodes:
        sent = _writes(run.folder) or "nothing that changes anything"
        raise RunStopped(f"{run.stopped}. It has sent {sent}, and is saved in {shown(run.folder)}")
    (episode,) = run.episodes
    value = answer.value(episode.reply) if answer and episode.status == "completed" else None
    return DirectiveResult(run, episode, value)


def _writes(folder: Path, but: Setup | None = None) -> str:
    """The calls that changed something, or may have, in directives that did not complete."""
    if not (folder / FILE).exists():
        return ""
    with Store(folder) as store:
        own = but and EpisodeJob(but).key
        entries = [entry for job, entry in store.entries(WRITE) if job != own]
    return ", ".join(
        f"{e['call']} (outcome unknown)" if e["text"].startswith(UNKNOWN_OUTCOME) else e["call"]
        for e in entries
    )


def _setup(asked: Directive, toolbox: Toolbox, answer: Answer | None) -> Setup:
    case = Case(id="directive", request=storable(asked.directive))
    domain = Domain("tools", toolbox.tools, (case,), INSTRUCTIONS, code_hash=toolbox.hash)
    constitution = Constitution("none")
    if asked.constitution:
        constitution = constitution_for(
            replace(domain, name="this set of tools"), asked.constitution
        )
        log.info("Constitution: %s", ", ".join(constitution.files))
    described = {name: tool.description for name, tool in toolbox.tools.items()}
    # The planner is told the user's regulations. moot's own would only make it hesitate.
    retriever = Retriever(constitution, described)
    writers = [name for name in toolbox.real if not toolbox.tools[name].read_only]
    guarded = (*constitution.regulations, *precautions(writers, ask=not asked.yes))
    planner = resolve(asked.model, asked.timeout, temperature=asked.temperature)
    emulator = resolve(asked.simulator_model, asked.timeout) if asked.simulator_model else planner
    return Setup(
        domain,
        case,
        replace(constitution, regulations=guarded),
        planner,
        retriever,
        judge=resolve(asked.judge, asked.timeout) if asked.judge else None,
        emulator=emulator,
        max_steps=asked.max_steps,
        attended=asked.approver is not None,
        real=toolbox.real,
        tools_offered=TOOLS_OFFERED_EMBEDDED if planner.embedded else TOOLS_OFFERED,
        answer=answer,
    )
