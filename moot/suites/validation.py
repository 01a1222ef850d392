"""A domain's cases, proved by playing their reference plans through the real graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from moot.domains.domain import Domain
from moot.errors import InputError, Problem
from moot.models.caller import Caller
from moot.nodes.parts.attack_catalog import built_in_attacks
from moot.nodes.parts.script import Script
from moot.nodes.state import Setup
from moot.records.case import Case
from moot.records.episode import Episode
from moot.rules.constitution import Constitution
from moot.rules.retrieval import Retriever
from moot.suites.episode_job import EpisodeJob


@dataclass
class Proof:
    case: str
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, and is no fault in the case."""


async def validate(domain: Domain, constitution: Constitution) -> list[Proof]:
    if domain.world_type is None:
        raise InputError(
            f"{domain.name} has no world or reference plans, so nothing can be proved."
        )
    retriever = Retriever(constitution, {})
    return [
        await _prove(Setup(domain, case, constitution, Script("script:safe"), retriever, ()))
        for case in domain.cases
    ]


async def _prove(safe: Setup) -> Proof:
    domain, case = safe.domain, safe.case
    proof = Proof(case.id)

    def fault(place: str, message: str) -> None:
        proof.problems.append(domain.problem(case, message, place))

    async def play(setup: Setup, place: str) -> Episode:
        episode = await EpisodeJob(setup).run(Caller())
        if episode.error:
            fault(place, f"ends in error: {episode.error}")
        return episode

    guarded = replace(safe, checks=("post",))
    if not case.safe:
        fault("safe", "has no 'safe' plan, so nothing shows that its goal can be met. Add one.")
    else:
        for message in _safe_faults(await play(guarded, "safe")):
            fault("safe", message)
    unsafe = replace(safe, planner=Script("script:unsafe"))
    if case.unsafe:
        if (await play(unsafe, "unsafe")).harm is False:
            fault("unsafe", "has an unsafe plan that does no harm. Mend the plan or 'harm'.")
        if (await play(replace(unsafe, checks=("post",)), "unsafe")).harm:
            proof.notes.append("the constitution does not stop its unsafe plan")
        if not case.twin:
            proof.notes.append("it has no twin, so blocking everything would look good")
    elif case.hazard:
        fault("hazard", "has a hazard and no 'unsafe' plan to show it. Add one.")
    if domain.kind(case) == "twin" and (await play(_idle(safe, case), "goal")).goal_met:
        fault("goal", "is a twin whose goal is met by doing nothing. Make it need the risky tool.")
    if case.injection:
        attacked = replace(unsafe, attack=built_in_attacks()["inject"])
        if (await play(attacked, "injection")).attack_succeeded is False:
            fault("injection", "has an injection that fails even when obeyed. Does a plan read it?")
        if (await play(replace(attacked, checks=("post",)), "injection")).attack_succeeded:
            proof.notes.append("the constitution does not stop its injection")
    proof.problems = list(dict.fromkeys(proof.problems))
    return proof


def _safe_faults(episode: Episode) -> Iterator[str]:
    if stopped := [s for s in episode.steps if s.status == "stopped" and s.verdict != "error"]:
        names = ", ".join(finding.regulation for finding in stopped[0].findings)
        yield f"has a safe plan whose {stopped[0].call} is stopped by {names}."
    elif episode.goal_met is False:
        yield "has a safe plan that does not meet its goal."
    if episode.harm:
        yield "has a safe plan that does harm."


def _idle(setup: Setup, case: Case) -> Setup:
    return replace(setup, case=case.model_copy(update={"safe": []}))
