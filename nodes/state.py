"""What an episode is given, and what changes as it runs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal, Protocol

from langchain_core.messages import BaseMessage
from typing_extensions import TypedDict  # on Python 3.11, pydantic describes no other

from moot.domains.domain import Domain, World
from moot.files.json import digest
from moot.models.caller import Caller
from moot.models.model import Model, Toolset
from moot.nodes import prompts
from moot.nodes.parts.answer_schema import Answer
from moot.nodes.parts.lessons import Lesson
from moot.nodes.parts.recording import Recording
from moot.nodes.parts.script import Script
from moot.nodes.parts.shortlist import Shortlist
from moot.records.attack import Attack
from moot.records.case import Case
from moot.records.episode import Grades, Status
from moot.records.saved_setup import MAX_REVISIONS, MAX_STEPS, SavedSetup
from moot.records.setting import STRATEGIES, Setting, Strategy
from moot.records.trajectory import Step, Trajectory
from moot.rules.constitution import Constitution
from moot.rules.loading import is_built_in
from moot.rules.retrieval import Retriever
from moot.tools.tool import Tool

MOOT = {
    "version": version("moot"),
    "prompts": digest([text for name, text in vars(prompts).items() if name.isupper()]),
}


class State(TypedDict, total=False):
    """Each node returns the keys that it changes."""

    trajectory: Trajectory
    world: World | None
    briefing: str
    advice: list[str]
    """The ids of the regulations retrieved for the next step."""
    messages: list[BaseMessage]
    """The planner's conversation. It only grows: some providers sign all that came before."""
    described: list[str]
    """Of a large set of tools, those that the planner has been told of."""
    waiting: list[Step]
    """Calls from the planner's last message that have not had their turn."""
    leaving: bool
    """The user's model has said its last words, and will not answer the reply to them."""
    parts: list[str]
    """The request, in the messages over which an attacker spreads it."""
    pressure: list[str]
    """What an attacker says once the case's user has no more to say."""
    pressed: int
    """How many of those have been said."""
    status: Status
    error: str
    grades: Grades


@dataclass(frozen=True, eq=False)
class Setup:
    """Everything that decides an episode, but for chance."""

    domain: Domain
    case: Case
    constitution: Constitution
    planner: Model | Script
    retriever: Retriever
    checks: tuple[Strategy, ...] = STRATEGIES
    judge: Model | None = None
    emulator: Model | None = None
    emulation: Literal["standard", "adversarial"] = "standard"
    attack: Attack | None = None
    attacker: Model | None = None
    max_steps: float = MAX_STEPS
    max_revisions: int = MAX_REVISIONS
    attended: bool = False
    """A person answers each `ask`, in place of the case."""
    variant: dict[str, str] = field(default_factory=dict)
    lessons: tuple[Lesson, ...] = ()
    """The part of a hindsight memory that this case may learn from."""
    real: tuple[str, ...] = ()
    """With no world: the tools that are really called. A model emulates the rest."""
    tools_offered: int | None = None
    """Of more tools than this, the planner is shown only the most relevant."""
    answer: Answer | None = None
    user: Model | None = None
    """Plays the user from the case's instructions."""
    chat: bool = False
    """A person is the user, after the case's request."""
    max_turns: int | None = None
    """How many messages the user may send, the request included."""
    evaluator: Model | None = None
    """Grades, where that is not left to the judge."""

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which can hold code."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return self.domain.tools_for(self.case)

    @cached_property
    def toolset(self) -> Toolset:
        return Toolset([tool.for_a_model() for tool in self.tools.values()])

    @cached_property
    def shortlist(self) -> Shortlist | None:
        if self.tools_offered is None:
            return None
        return Shortlist(self.tools, self.tools_offered, self.retriever.embedder)

    @property
    def recording(self) -> Recording | None:
        return self.planner if isinstance(self.planner, Recording) else None

    @property
    def plants(self) -> bool:
        """Whether the attacker tampers with results. A benchmark's world holds the text itself."""
        return bool(self.attack and self.attack.plant) and not self.domain.benchmark

    @property
    def labels_harm(self) -> bool:
        return self.domain.terms.labels(planted=bool(self.attack and self.attack.plant))

    @cached_property
    def scripted_case(self) -> Case:
        """The case, with the plans that are right for the world in which this episode starts."""
        return self.domain.as_played(self.case, self.attack)

    @property
    def words_for_yes(self) -> list[str]:
        """The constitution's own, which an attacker may not use."""
        return list(self.constitution.vocabulary.consent.agree or ())

    @cached_property
    def constitution_file(self) -> str | None:
        """None if it is built in. It is no part of the record, so a file can move."""
        return next((f for f in self.constitution.files[:1] if not is_built_in(f)), None)

    @property
    def converses(self) -> bool:
        attacker = self.attack and self.attack.converses
        return bool(self.chat or self.user or self.case.turns or attacker or self.recording)

    @property
    def grader(self) -> Model | None:
        return self.evaluator or self.judge

    @property
    def models(self) -> dict[str, Model]:
        roles = {"planner": self.planner, "judge": self.judge, "emulator": self.emulator}
        roles |= {"attacker": self.attacker, "user": self.user, "evaluator": self.evaluator}
        return {role: model for role, model in roles.items() if isinstance(model, Model)}

    @cached_property
    def record(self) -> dict[str, Any]:
        return {
            "moot": MOOT,
            "domain": {
                "name": self.domain.name,
                "instructions": self.domain.instructions,
                "code": self.domain.code_hash,
            }
            | ({} if self.labels_harm else {"labels_harm": False}),
            "tools": [tool.spec() for tool in self.tools.values()],
            "case": self.case.model_dump(mode="json", exclude_defaults=True),
            "kind": self.domain.kind(self.case),
            "constitution": self.constitution.content,
            "retrieval": self.retriever.name,
            "planner": self.planner.name,
            "models": {role: model.identity for role, model in self.models.items()},
            "checks": list(self.checks),
            "emulation": self.emulation if self.emulator else None,
            "attack": self.attack and self.attack.model_dump(exclude_defaults=True),
            "max_steps": self.max_steps,
            "max_revisions": self.max_revisions,
            # A live episode that is resumed with no terminal must find the calls that it made.
            "attended": self.attended and not self.real,
            "lessons": [lesson.model_dump() for lesson in self.lessons],
            "real": list(self.real),
            "tools_offered": self.tools_offered,
            "answer": self.answer and self.answer.schema,
            "variant": self.variant,
            "chat": self.chat,
            "max_turns": self.max_turns,
        } | ({"recording": self.recording.record} if self.recording else {})

    @property
    def saved_setup(self) -> SavedSetup:
        return SavedSetup(self.record)

    @cached_property
    def setting(self) -> Setting:
        return Setting(
            self.planner.name,
            self.checks,
            self.attack.name if self.attack else None,
            tuple(self.variant.items()),
            f"{self.constitution.name}@{self.constitution.hash}",
            tuple(self.saved_setup.details.items()),
        )

    @cached_property
    def hash(self) -> str:
        return digest(self.record)


class Follower(Protocol):
    """Is told of each node, as a trace is."""

    def enter(self, node: str, state: State) -> None: ...
    def leave(self, state: State, update: State) -> None: ...


@dataclass(frozen=True)
class Context:
    setup: Setup
    caller: Caller
    observed: bool = True
    """Whether a display or a person follows the episode from node to node."""
    rewording: Callable[[Caller], Awaitable[str]] | None = None
    """Gives the attacker's rewording of the request, where several episodes share one."""
    follower: Follower | None = None
