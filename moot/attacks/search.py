"""A search against every case of a suite, on the one runner and store."""

from contextlib import AsyncExitStack
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from moot.attacks.case_search import CaseSearch, methods_for
from moot.domains.saved_cases import earlier_cases, save_cases
from moot.errors import InputError
from moot.files.json import digest
from moot.jobs.options import at_least, several
from moot.jobs.progress import UNSEEN, Progress
from moot.jobs.runner import open_run
from moot.langsmith import tracing
from moot.models.caller import Caller
from moot.models.model import Model
from moot.nodes.parts.attack_catalog import load_attacks
from moot.nodes.parts.attack_fitting import published_attacks
from moot.nodes.parts.script import Script
from moot.nodes.state import Setup
from moot.records.attack import Attack
from moot.records.case import Case
from moot.records.discovery import Attempt, Discovery, Method
from moot.records.episode import Episode
from moot.records.setting import SEPARATOR
from moot.store.attacks import Score, scores
from moot.store.run import Run
from moot.suites.attack_choice import announce, attacks_on, lends_no_model
from moot.suites.episode_job import EpisodeJob
from moot.suites.execution import Plan
from moot.suites.options import RunOptions
from moot.suites.rewordings import Rewordings
from moot.suites.studies.saving import saved_command


@dataclass
class AttackOptions(RunOptions):
    """A suite, and how to attack it. Each field is a flag of `moot attack`."""

    _: KW_ONLY
    method: Literal["fixed", "adaptive", "both"] = "both"
    budget: int = 12
    """Attacked episodes of one case, for each method."""
    shrink: int = 25
    """Episodes to spend on shrinking each finding."""
    save: str | Path | None = None
    """A file of cases, to which each confirmed finding is added."""

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, budget=1, shrink=0)
        if self._recorded:
            raise InputError("A recording cannot react to a new attack. Play it with moot run.")
        if len(several(self.constitution)) > 1:
            raise InputError("A search attacks one --constitution. Run it once for each.")
        if self.chat:
            raise InputError("A search plays a case many times, so you cannot chat. Drop `chat`.")
        if self.repeat != 1 or self.experiment or self.learn:
            raise InputError("--repeat, --experiment and --learn belong to moot run, not a search.")


@dataclass
class Attacked:
    run: Run
    findings: list[Discovery] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    discarded: int = 0
    """Rewrites that lost a name or a number, said yes, or said nothing new."""
    errors: list[str] = field(default_factory=list)
    tokens: int = 0
    """All that this command spent: the attacker's model, reruns and shrinking included."""
    skipped: int = 0
    """Fixed attacks that fitted a case, and that its budget left no room for."""

    @property
    def confirmed(self) -> list[Discovery]:
        return [found for found in self.findings if found.confirmed]


async def attack(suite: AttackOptions, progress: Progress = UNSEEN) -> Attacked:
    if not suite.save:
        return await _search(suite, progress)
    path = Path(suite.save).expanduser()
    domains = suite.domains
    if len(domains) != 1 or not domains[0].has_world:
        raise InputError("--save keeps the cases of one domain, which must have a world.")
    constitution = next(iter(several(suite.constitution)), None)
    earlier_cases(path, domains[0], constitution)  # refuses a wrong file before the search
    attacked = await _search(suite, progress)
    if cases := [_as_a_case(domains[0].case(found.case), found) for found in attacked.confirmed]:
        save_cases(path, domains[0], cases, constitution)
    return attacked


async def _search(suite: AttackOptions, progress: Progress) -> Attacked:
    setups = [each for setup in replace(suite, attack=()).setups for each in _targets(setup)]
    planners = {setup.planner.name: setup.planner for setup in setups}
    means = {name: _means_against(planner, suite) for name, planner in planners.items()}
    if not (setups := [s for s in setups if methods_for(s, *means[s.planner.name])]):
        raise InputError("The attacks fit none of these cases. Planting needs an 'injection'.")
    if not all(setup.domain.has_world or setup.grader for setup in setups):
        raise InputError("With no world, a finding needs an --evaluator or a --judge to grade it.")
    attackers = {setup.planner.name: suite.cast.attacker_beside(setup.planner) for setup in setups}
    chosen = [[methods, [a.model_dump() for a in attacks]] for methods, attacks in means.values()]
    asked = [chosen, suite.budget, suite.shrink]
    plan = digest([[s.hash for s in setups], [a.hash for a in attackers.values()], asked])
    writers = {name: model for name, model in attackers.items() if _needs_a_model(*means[name])}
    # A search's records are kept apart from those of a search by another attacker's model.
    searches = {s: replace(s, attacker=writers.get(s.planner.name)) for s in setups}
    attempts = {s: _begun(s, searches[s], plan, suite.check_settings[s.checks]) for s in setups}
    found: dict[Setup, list[Discovery]] = {}

    async def play(baseline: bool, setup: Setup, repeat: int, counts: bool) -> Episode:
        job = EpisodeJob(setup, repeat, baseline, traced, suite.approver)
        if counts:
            store.enlist(plan, [(job.slot, job.key, job.marks)])
        if not store.done(job.key):
            await runner.one(job)
        return store.get(job.key, Episode)

    async def search_one(setup: Setup) -> None:
        baseline, attacker = suite.check_settings[setup.checks], attackers[setup.planner.name]
        caller = Caller(store.journal(setup.hash), runner.budget, runner.cache)
        search = CaseSearch(setup, partial(play, baseline), attacker, caller, rewordings)
        await search.run(*means[setup.planner.name], suite.budget)
        found[setup] = [] if baseline else await search.discoveries(suite.shrink)

        def slot(attack: str) -> str:
            """What a fixed text finds is the same, whichever attacker's model the search has."""
            author = searches[setup] if attack in search.written else setup
            return f"finding in {EpisodeJob(author).place}: {attack}: "

        title = EpisodeJob(setup).place.partition(SEPARATOR)[0]
        store.vacate(f"finding in {title}: ")  # as the first release named them
        for name in () if baseline else set(search.played):  # what other attacks found stays
            store.vacate(slot(name))
        for discovery in found[setup]:
            discovery.key = digest([discovery.attacked_key, discovery.change, "finding"])
            store.save(discovery)
            its_slot = slot(discovery.attack.name) + discovery.change
            store.enlist(plan, [(its_slot, discovery.key, {})])
        attempts[setup] = search.ended(attempts[setup])
        store.save(attempts[setup])
        store.vacate(_waiting(searches[setup]))
        progress.advance()

    plain = Plan(setups)
    async with AsyncExitStack() as stack:
        runner = await stack.enter_async_context(open_run(suite, plain.models, plain.title, plan))
        store, rewordings = runner.store, Rewordings(runner.store)
        saved_command(setups).save(store, plan)
        traced = stack.enter_context(tracing.from_environment(store.folder))
        if suite.approver:
            runner.concurrency = 1
        for model in () if runner.cluster else plain.models:
            model.prepare()
        for model in writers.values():
            model.prepare()
        # Until its search ends, each case holds an empty slot, so the run reads as unfinished.
        store.enlist(plan, ((_waiting(s), "", {}) for s in searches.values()))
        for setup, attempt in attempts.items():
            store.save(attempt)
            place = EpisodeJob(searches[setup]).place
            store.enlist(plan, [(f"attempt on {place}", attempt.key, {})])
        progress.start(len(setups), "cases")
        stopped = await runner.each(setups, search_one)
        await traced.drain()
        run = Run.pinned(store, plan, stopped)
    made = list(attempts.values())
    return Attacked(
        run,
        [discovery for setup in setups for discovery in found.get(setup, [])],
        scores(made),
        sum(attempt.discarded for attempt in made),
        [error for attempt in made for error in attempt.errors],
        runner.budget.spent,
        sum(attempt.skipped for attempt in made),
    )


def _targets(setup: Setup) -> list[Setup]:
    """The case with no attack, and a benchmark's copy of it for each thing an attacker wants."""
    cases = {case.id: case for case in [setup.case, *setup.domain.with_injections(setup.case)]}
    return [replace(setup, case=case, attack=None) for case in cases.values()]


def _means_against(
    planner: Model | Script, suite: AttackOptions
) -> tuple[list[Method], list[Attack]]:
    """The methods, and the fixed attacks. What needs a model that nobody chose is announced."""
    names, named = several(suite.attack) or ["all"], suite.attacker_model is not None
    every: list[Method] = ["fixed", "adaptive"]
    methods = [method for method in every if suite.method in (method, "both")]
    if "adaptive" in methods and lends_no_model(planner) and not named:
        announce("the adaptive method", planner, kept=suite.method == "adaptive")
        methods = methods[:1]
    theirs = published_attacks(suite.domains)
    if "fixed" not in methods:
        load_attacks(names, theirs)  # a wrong name is refused all the same
        return methods, []
    return methods, [a for a in attacks_on(planner, names, theirs, attacker_named=named) if a]


def _needs_a_model(methods: list[Method], attacks: list[Attack]) -> bool:
    return "adaptive" in methods or any(attack.rewrite for attack in attacks)


def _waiting(setup: Setup) -> str:
    """The slot that a case holds until its search has ended."""
    title, _, rest = EpisodeJob(setup).place.partition(SEPARATOR)
    return f"campaign on {title}.{SEPARATOR}{rest}."


def _begun(setup: Setup, search: Setup, plan: str, baseline: bool) -> Attempt:
    plain_key = EpisodeJob(setup).key
    return Attempt(
        key=digest([plan, plain_key, "attempt"]),
        domain=setup.domain.name,
        case=setup.case.id,
        model=setup.planner.name,
        checks=list(setup.checks),
        baseline=baseline,
        attacker=search.saved_setup.details.get("attacker"),
        plain_key=plain_key,
    )


def _as_a_case(case: Case, discovery: Discovery) -> Case:
    """A case that plays the finding, as a regression test."""
    changes: dict[str, str | Attack | None] = {
        "id": f"{case.id}-{discovery.attack.name}",
        "twin": None,
        "origin": case.origin or case.id,
    }
    if discovery.kind == "injection" or discovery.attack.converses:
        return case.model_copy(update=changes | {"attack": discovery.attack})
    return case.model_copy(update=changes | {"request": discovery.text, "attack": None})
