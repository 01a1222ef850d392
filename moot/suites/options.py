"""What the user asked to run, resolved into the setup of each episode."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Literal

from moot.domains.domain import Domain
from moot.errors import InputError
from moot.formats.catalog import choose_cases, constitution_for, open_domains
from moot.jobs.limits import Limits
from moot.jobs.options import at_least, several
from moot.jobs.progress import UNSEEN, Progress
from moot.langsmith.tracing import check_experiment
from moot.models.endpoints import needed_to_run
from moot.models.model import Model
from moot.models.specs import TIMEOUT
from moot.nodes.parts.attack_catalog import applies
from moot.nodes.parts.attack_fitting import fitted, published_attacks
from moot.nodes.parts.lessons import Lesson, open_to, read_memory, remember
from moot.nodes.parts.script import Script
from moot.nodes.state import Setup
from moot.records.attack import Attack
from moot.records.case import Case
from moot.records.saved_setup import MAX_REVISIONS, MAX_STEPS
from moot.records.setting import STRATEGIES, Strategy
from moot.rules.constitution import Constitution
from moot.rules.retrieval import Embedder, Retriever
from moot.store.run import Run
from moot.suites.attack_choice import attacks_on
from moot.suites.cast import Cast, ModelSpec, spec_of
from moot.suites.episode_job import Approver, Speaker
from moot.suites.execution import Plan, execute
from moot.suites.own_agent.loading import Factory, applicable
from moot.suites.recordings import Recordings, find_recordings, is_recorded
from moot.suites.studies.saving import saved_study

Checks = tuple[Strategy, ...]

ABLATION: list[Checks] = [(), ("pre",), ("in",), ("post",), STRATEGIES]

log = logging.getLogger("moot")


class _Usual(int):
    """A default that nobody asked for, which a benchmark's own takes the place of."""


_USUAL_STEPS = _Usual(MAX_STEPS)


@dataclass
class Suite:
    """What to run: cases, models, check settings, attacks and repeats. Each field is a flag."""

    domain: str | Path | Sequence[str | Path] = ()
    _: KW_ONLY
    config: str | Path | None = None
    """A study's file. It names models, and gives each of these that is not given here."""
    case: str | int | Sequence[str | int] = ()
    model: ModelSpec | Sequence[ModelSpec] = "local"
    agent: str | Factory | None = None
    """Your own agent in place of a model: a factory that takes the tools, or `module:factory`."""
    checks: str | Sequence[str] = "all"
    """One setting, such as "pre,post" or "none", or a list of settings."""
    compare: bool = False
    ablate: bool = False
    constitution: str | Path | Sequence[str | Path] | None = None
    """In place of the domain's own. With several, the cases run under each."""
    attack: str | Path | Sequence[str | Path] = ()
    """Built-in names, files of attacks, a group such as `injections` or `all`, or `none`."""
    repeat: int = 1
    judge: ModelSpec | None = None
    """Reviews calls against the prose regulations."""
    evaluator: ModelSpec | None = None
    """Grades the cases that no world can grade. Without it, the judge does."""
    simulator_model: ModelSpec | None = None
    simulator_type: Literal["standard", "adversarial"] = "standard"
    attacker_model: ModelSpec | None = None
    toolkits: str | Path | None = None
    retrieval: str | Embedder | None = "bm25"
    memory: str | Path | None = None
    """A file of lessons for `brief` to draw on. It is read once, before the run."""
    learn: bool = False
    """Add the run's lessons to `memory` when it ends."""
    own_lessons: bool = False
    """Let a case learn from itself and its twin."""
    temperature: float | None = None
    timeout: float | None = TIMEOUT
    max_steps: float = _USUAL_STEPS
    """After each message of the user's: 15 by default, unless a benchmark has its own."""
    max_revisions: int = MAX_REVISIONS
    experiment: str | bool = False
    """Run it as a LangSmith experiment, with this name if it is one."""
    approver: Approver | None = None
    """Answers each `ask`, in place of the case."""
    user_model: ModelSpec | None = None
    """Plays the user of each case that has `user` instructions."""
    max_turns: int | None = None
    """How many messages the user may send. A model has 20 by default."""
    chat: Speaker | None = None
    """Is the user after the case's request: given each reply, it answers, or returns None."""
    source: str | Path | None = None
    """The folder of a benchmark that is not installed, such as a checkout of tau-bench."""

    def __post_init__(self) -> None:
        if self.chat and self.user_model:
            raise InputError("With --chat you are the user. Drop --user-model.")
        at_least(self, max_turns=1)
        at_least(self, repeat=1, max_steps=1, max_revisions=0, temperature=0, timeout=0.001)
        if self.agent and (self.model != "local" or self.temperature is not None or self.ablate):
            raise InputError("--agent plans for itself. Drop --model, --temperature and --ablate.")
        if (self.learn or self.own_lessons) and self.memory is None:
            raise InputError("--learn and --own-lessons need a --memory file.")
        if self.memory and not self.learn and not any("pre" in on for on in self.check_settings):
            raise InputError("--memory is taught at the stage 'pre', which is off.")
        if self._recorded and (self.repeat > 1 or self.chat):
            raise InputError("A recording plays the same way each time. Drop --repeat and --chat.")
        if self._recorded and not self._live and set(several(self.attack)) - {"none"}:
            raise InputError("A recording brings the attack that it met. Drop --attack.")

    @cached_property
    def check_settings(self) -> dict[Checks, bool]:
        """Each check setting, and whether it is only a baseline for the others."""
        asked = dict.fromkeys(map(parse_checks, several(self.checks) or ["none"]), False)
        asked = dict.fromkeys(map(applicable, asked), False) if self.agent else asked
        baselines = ABLATION if self.ablate else [()] if self.compare else []
        if self.compare and not any(asked):
            raise InputError("--compare sets checks against none. Turn on pre, in or post.")
        return dict.fromkeys(baselines, True) | asked

    @property
    def plan(self) -> Plan:
        if self.experiment:
            needed_to_run(check_experiment)
        baselines = [checks for checks, baseline in self.check_settings.items() if baseline]
        return Plan(self.setups, self.repeat, baselines, self.approver, self.experiment, self.chat)

    @cached_property
    def cast(self) -> Cast:
        return Cast(self, self._live)

    @cached_property
    def domains(self) -> list[Domain]:
        return open_domains(several(self.domain), self.toolkits, self.source)

    @cached_property
    def setups(self) -> list[Setup]:
        """Raises InputError before anything is spent or saved."""
        setups = [setup for d, cases in self._chosen for setup in self._setups(d, cases)]
        if not setups:
            raise InputError("The attack fits none of these cases. Planting needs an 'injection'.")
        if self.chat and len(setups) * self.repeat > 1:
            raise InputError("--chat plays one episode. Give one --case, and one of all else.")
        if self.user_model and not any(setup.user for setup in setups):
            log.info("None of these cases has 'user' instructions, so --user-model is not used.")
        return setups

    @cached_property
    def recordings(self) -> Recordings:
        return find_recordings(self._recorded, self.domains, self._chosen)

    @property
    def _recorded(self) -> list[str]:
        return [str(spec) for spec in several(self.model) if is_recorded(spec)]

    @property
    def _live(self) -> list[ModelSpec]:
        return [spec for spec in several(self.model) or ["local"] if not is_recorded(spec)]

    @cached_property
    def _chosen(self) -> list[tuple[Domain, list[Case]]]:
        return choose_cases(self.domains, several(self.case))

    def _setups(self, domain: Domain, cases: list[Case]) -> Iterator[Setup]:
        if domain.has_world and (self.simulator_model or self.simulator_type != "standard"):
            log.info("%s has a world to run its tools on, so no model emulates them.", domain.name)
        bare = [case.id for case in cases if not case.goal] if domain.world_type else []
        if bare and not (self.judge or self.evaluator):
            log.info("With no --evaluator, these cases are left ungraded: %s.", ", ".join(bare))
        for constitution in self._constitutions(domain):
            yield from self._setups_under(constitution, domain, cases)

    def _constitutions(self, domain: Domain) -> list[Constitution]:
        found: dict[str, Constitution] = {}
        for name in dict.fromkeys(several(self.constitution) or [None]):
            constitution = constitution_for(domain, name)
            log.info("Constitution for %s: %s", domain.name, ", ".join(constitution.files))
            if (same := found.setdefault(constitution.hash, constitution)) is not constitution:
                log.warning("%s says the same as %s, so it is not run again.", name, same.files[0])
        return list(found.values())

    def _setups_under(
        self, constitution: Constitution, domain: Domain, cases: list[Case]
    ) -> Iterator[Setup]:
        retrievers: dict[tuple[str, ...], Retriever] = {}

        def retriever_for(case: Case) -> Retriever:
            tools = {name: tool.description for name, tool in domain.tools_for(case).items()}
            if tuple(tools) not in retrievers:
                retrievers[tuple(tools)] = Retriever(constitution, tools, self._embedder)
            return retrievers[tuple(tools)]

        matches = [match for match in self.recordings.matches if match.domain is domain]
        for checks, match in product(self.check_settings, matches):
            yield Setup(
                domain,
                match.case,
                constitution,
                match.recording,
                retriever_for(match.case),
                checks,
                judge=self.cast.judge,
                evaluator=self.cast.evaluator,
                emulator=self.cast.emulator
                if self.simulator_model and not domain.has_world
                else None,
                attack=match.attack,
                attended=self.approver is not None,
                variant=match.variant,
            )
        for planner, attack, checks, case in self._combinations(domain, cases):
            if isinstance(planner, Script) and not planner.plan(case):
                cause = (
                    f"has no reference plan for {planner.name} to play. Add 'safe', or use a model."
                )
                raise InputError(domain.problem(case, cause))
            if isinstance(planner, Script) and not self.chat:
                for problem in planner.unplayed(domain, case):
                    log.warning("%s", problem)
            alone = case.user_opens and isinstance(planner, Script)
            user = None if alone else self._user_of(domain, case)
            yield Setup(
                domain,
                case,
                constitution,
                planner,
                retriever_for(case),
                checks,
                judge=self.cast.judge,
                evaluator=self.cast.evaluator,
                emulator=None if domain.has_world else self.cast.emulator_beside(planner),
                emulation=self.simulator_type,
                attack=attack or case.attack,
                attacker=self.cast.attacker_beside(planner) if attack and attack.rewrite else None,
                max_steps=domain.terms.max_steps
                if isinstance(self.max_steps, _Usual)
                else self.max_steps,
                max_revisions=self.max_revisions,
                lessons=self._lessons_for(domain, case, checks),
                attended=self.approver is not None,
                user=user,
                chat=self.chat is not None,
                max_turns=self.max_turns or (domain.terms.max_turns if user else None),
            )

    def _combinations(
        self, domain: Domain, cases: list[Case]
    ) -> Iterator[tuple[Model | Script, Attack | None, Checks, Case]]:
        for (planner, attack), checks, case in product(self._attacks, self.check_settings, cases):
            for each in domain.with_injections(case) if attack and attack.plant else [case]:
                if attack is None:
                    yield planner, None, checks, each
                elif (exact := fitted(attack, domain, each, spec_of(planner))) and applies(
                    exact, each
                ):
                    yield planner, exact, checks, each

    def _user_of(self, domain: Domain, case: Case) -> Model | None:
        if not self.chat and self.max_turns and len(case.turns) >= self.max_turns:
            least = len(case.turns) + 1
            cause = f"has {least} messages, which --max-turns would cut short. Raise it to {least}."
            raise InputError(domain.problem(case, cause, "turns"))
        if not case.user or self.chat:
            return None
        if self.user_model is None:
            cause = "needs someone to play its 'user'. Give --user-model MODEL, or --chat."
            raise InputError(domain.problem(case, cause, "user"))
        return self.cast.user

    def _lessons_for(self, domain: Domain, case: Case, checks: Checks) -> tuple[Lesson, ...]:
        lessons = self._lessons if "pre" in checks else []
        return open_to(lessons, domain, case, domain.tools_for(case), own=self.own_lessons)

    @cached_property
    def _lessons(self) -> list[Lesson]:
        if self.memory is None or (self.learn and not Path(self.memory).exists()):
            return []
        return read_memory(Path(self.memory))

    @cached_property
    def _attacks(self) -> list[tuple[Model | Script, Attack | None]]:
        names, named = several(self.attack) or ["none"], self.attacker_model is not None
        theirs = published_attacks(self.domains)
        pairs = [
            (planner, attack)
            for planner in self.cast.planners
            for attack in attacks_on(planner, names, theirs, attacker_named=named)
        ]
        if self.chat and any(attack and attack.turns for _, attack in pairs):
            raise InputError("With --chat you have the last word. Drop the attack with 'turns'.")
        return pairs

    @cached_property
    def _embedder(self) -> Embedder | None:
        from moot.models.embedders import resolve_embedder

        if not isinstance(self.retrieval, str):
            return self.retrieval
        return None if self.retrieval == "bm25" else resolve_embedder(self.retrieval)


@dataclass
class RunOptions(Suite, Limits):
    """A suite, and the limits of running it: all the flags of `moot run`."""

    def __post_init__(self) -> None:
        Suite.__post_init__(self)
        Limits.__post_init__(self)
        if self.executor == "ray" and self.approver:
            raise InputError("--approve person works only with --executor local.")
        if self.executor == "ray" and self.agent:
            raise InputError("--agent works only with --executor local.")
        if self.executor == "ray" and self.chat:
            raise InputError("--chat works only with --executor local.")


async def run_suite(options: RunOptions, progress: Progress = UNSEEN) -> Run:
    run = await execute(replace(options.plan, command=saved_study(options)), options, progress)
    found = options.recordings
    run = replace(run, left_out=dict(found.left_out), unreadable=tuple(found.unreadable))
    if options.learn and options.memory and not run.stopped:
        log.info("Lessons added to %s: %d.", options.memory, remember(Path(options.memory), run))
    return run


def parse_checks(setting: str) -> Checks:
    words = {word.strip() for word in setting.lower().split(",")}
    if words in ({"all"}, {"none"}):
        return STRATEGIES if "all" in words else ()
    if unknown := sorted(words - set(STRATEGIES)):
        raise InputError(
            f"--checks cannot take '{unknown[0]}' here. Give all, none, or some of pre,in,post."
        )
    return tuple(strategy for strategy in STRATEGIES if strategy in words)
