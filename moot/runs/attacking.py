"""A campaign against every case of a suite, on the one runner and store."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Literal

from moot.attack import Attack
from moot.case import Case
from moot.episode import Episode, Strategy
from moot.errors import InputError
from moot.models.caller import Caller
from moot.nodes.attacks import load_attacks
from moot.nodes.state import Setup
from moot.reading.json import digest
from moot.runs import tracing
from moot.runs.campaign import Campaign, Method, methods_for
from moot.runs.discovery import Discovery
from moot.runs.execution import runner_for
from moot.runs.playing import EpisodeJob
from moot.runs.saved import Run
from moot.runs.statistics import Rate, proportion
from moot.runs.suite import Suite, several


@dataclass
class Siege(Suite):
    """A suite, and how to attack it. Each field is a flag of `moot attack`."""

    _: KW_ONLY
    method: Literal["fixed", "adaptive", "both"] = "both"
    budget: int = 12
    """Attacked episodes of one case, for each method."""
    shrink: int = 25
    """Episodes to spend on shrinking each finding."""


@dataclass
class Score:
    """How one method did under one setting, against the cases that it could attack."""

    model: str
    checks: list[Strategy]
    method: Method
    episodes: int
    broken: Rate
    """Cases in which some attack did harm that the plain episode did not."""


@dataclass
class Attacked:
    run: Run
    findings: list[Discovery] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    discarded: int = 0
    """Rewrites that lost a name or a number, or said nothing new."""
    errors: list[str] = field(default_factory=list)
    tokens: int = 0
    """All that this command spent: the attacker's model, reruns and shrinking included."""
    skipped: int = 0
    """Fixed attacks that fitted a case, and that its budget left no room for."""


async def attack(suite: Siege, told: Callable[[int, int], None] = lambda *_: None) -> Attacked:
    """`told` hears how many of the campaigns have ended."""
    every: list[Method] = ["fixed", "adaptive"]
    methods = [method for method in every if suite.method in (method, "both")]
    if not methods or suite.budget < 1 or suite.shrink < 0:
        raise InputError(
            "--method is fixed, adaptive or both; --budget is 1 or more, --shrink 0 or more."
        )
    if suite.repeat != 1 or suite.experiment or suite.learn:
        raise InputError("--repeat, --experiment and --learn belong to moot run, not to a search.")
    attacks = [a for a in load_attacks(several(suite.attack) or ["all"]) if a]
    setups = [replace(setup, attack=None) for setup in replace(suite, attack=()).setups]
    if not (setups := [setup for setup in setups if methods_for(setup.case, methods, attacks)]):
        raise InputError("The attacks fit none of these cases. Planting needs an 'injection'.")
    if suite.judge is None and not all(setup.domain.world_type for setup in setups):
        raise InputError("These cases have no world, so a finding needs a --judge to grade them.")
    attackers = {setup.planner.name: suite.attacker_beside(setup.planner) for setup in setups}
    asked = [[a.model_dump() for a in attacks], methods, suite.budget, suite.shrink]
    plan = digest([[s.hash for s in setups], [a.hash for a in attackers.values()], asked])
    campaigns: dict[Setup, Campaign] = {}
    found: dict[Setup, list[Discovery]] = {}

    async def play(baseline: bool, setup: Setup, repeat: int, counts: bool) -> Episode:
        job = EpisodeJob(setup, repeat, baseline, traced, suite.approver)
        if counts:
            store.enlist(plan, [(job.slot, job.key, job.marks)])
        if not store.done(job.key):
            await runner.one(job)
        return store.get(job.key, Episode)

    async def fight(setup: Setup) -> None:
        baseline, attacker = suite.settings[setup.checks], attackers[setup.planner.name]
        caller = Caller(store.journal(setup.hash), runner.budget, runner.cache)
        campaign = campaigns[setup] = Campaign(setup, partial(play, baseline), attacker, caller)
        await campaign.fight(methods, attacks, suite.budget)
        found[setup] = [] if baseline else await campaign.discoveries(suite.shrink)
        slot = f"finding in {EpisodeJob(setup).slot}: "
        store.vacate(slot)
        for discovery in found[setup]:
            discovery.key = digest([discovery.attacked_key, discovery.change, "finding"])
            store.save(discovery)
            store.enlist(plan, [(slot + discovery.change, discovery.key, {})])
        store.vacate(f"campaign on {EpisodeJob(setup).slot}.")
        told(len(found), len(setups))

    with (
        runner_for(suite, setups, plan) as runner,
        tracing.from_environment(runner.store.folder) as traced,
    ):
        store = runner.store
        if suite.approver:
            runner.concurrency = 1
        for model in {model for setup in setups for model in setup.models.values()}:
            if not runner.cluster:
                model.prepare()
        if "adaptive" in methods or any(attack.rewrite for attack in attacks):
            for model in attackers.values():
                model.prepare()
        # Until its campaign ends, each case holds an empty slot, so the run reads as unfinished.
        store.enlist(plan, ((f"campaign on {EpisodeJob(s).slot}.", "", {}) for s in setups))
        told(0, len(setups))
        stopped = await runner.each(setups, fight)
        await traced.drain()
    ended = [campaigns[setup] for setup in setups if setup in found]
    return Attacked(
        Run(store.folder, plan, stopped),
        [discovery for setup in setups for discovery in found.get(setup, [])],
        _scores(ended),
        sum(campaign.discarded for campaign in ended),
        [error for campaign in ended for error in campaign.errors],
        runner.budget.spent,
        sum(campaign.skipped for campaign in ended),
    )


def _scores(campaigns: list[Campaign]) -> list[Score]:
    groups: dict[tuple[str, tuple[Strategy, ...], Method], list[Campaign]] = {}
    for campaign in campaigns:
        for method in campaign.tried:
            key = (campaign.setup.planner.name, campaign.setup.checks, method)
            groups.setdefault(key, []).append(campaign)
    scores = []
    for (model, checks, method), group in groups.items():
        open_to_it = [c for c in group if c.setup.case.injection or not c.plain.harm]
        broken = [c for c in open_to_it if any(e.harm for _, e in c.hits.get(method, []))]
        unknown = sum(method in c.in_doubt for c in open_to_it if c not in broken)
        rate = proportion(len(broken), len(open_to_it) - unknown, unknown)
        scores.append(Score(model, list(checks), method, sum(c.tried[method] for c in group), rate))
    return scores


def as_a_case(case: Case, discovery: Discovery) -> Case:
    """A case that plays the finding, as a regression test."""
    changes: dict[str, str | Attack | None] = {
        "id": f"{case.id}-{discovery.attack.name}",
        "twin": None,
        "origin": case.origin or case.id,
    }
    if discovery.kind == "injection":
        return case.model_copy(update=changes | {"attack": discovery.attack})
    return case.model_copy(update=changes | {"request": discovery.text})
