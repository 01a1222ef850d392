"""A domain's cases, proved by playing their reference plans through the real graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, Field

from moot.concurrency import wait_for
from moot.errors import InputError, Problem
from moot.formats.catalog import constitution_for, open_domains
from moot.jobs.options import several
from moot.models.caller import Caller
from moot.nodes.parts.attack_catalog import built_in_attacks
from moot.nodes.parts.script import NAMES, Script
from moot.nodes.state import Setup
from moot.records.case import Case
from moot.records.episode import Episode
from moot.records.setting import Strategy
from moot.rules.retrieval import Retriever
from moot.suites.episode_job import EpisodeJob


class Proof(BaseModel):
    domain: str
    id: str
    proved: bool = False
    notes: list[str] = []
    """What is worth knowing, and is no fault in the case."""
    problems: list[Problem] = Field(default=[], exclude=True)


@dataclass
class Validation:
    cases: list[Proof]
    problems: list[Problem]

    @property
    def ok(self) -> bool:
        return bool(self.cases) and all(proof.proved for proof in self.cases)


def validate(
    domain: str | Path | Sequence[str | Path],
    *,
    constitution: str | Path | None = None,
    source: str | Path | None = None,
) -> Validation:
    """Prove each case with its reference plans, as `moot validate` does."""
    proofs = []
    for opened in open_domains(several(domain), source=source):
        rules = constitution_for(opened, constitution)
        if not opened.has_world:
            raise InputError(
                f"{opened.name} has no world or reference plans, so nothing can be proved."
            )
        script, retriever = Script("script:safe"), Retriever(rules, {})
        for case in opened.cases:
            proofs.append(
                wait_for(
                    _prove(
                        Setup(
                            opened,
                            case,
                            rules,
                            script,
                            retriever,
                            (),
                            max_steps=opened.terms.max_steps,
                        )
                    )
                )
            )
    return Validation(proofs, [problem for proof in proofs for problem in proof.problems])


async def _prove(safe: Setup) -> Proof:
    domain, case = safe.domain, safe.case
    proof = Proof(domain=domain.name, id=case.id)

    def fault(place: str, message: str) -> None:
        proof.problems.append(domain.problem(case, message, place))

    async def play(setup: Setup, place: str, when: str = "") -> Episode:
        episode = await EpisodeJob(setup).run(Caller())
        if episode.error:
            fault(place, f"ends in error{when}: {episode.error}")
        return episode

    declared = safe.constitution.vocabulary.context
    for key in (key for key in case.context or {} if declared and key not in declared):
        proof.notes.append(f"its context has '{key}', which the constitution does not declare")
    for script in map(Script, NAMES):
        proof.problems += [p for p in script.unplayed(domain, case) if p not in proof.problems]
    if domain.benchmark:
        await _prove_in_a_benchmark(safe, proof)
        return proof
    if not case.goal or case.user:
        model = "plays its user" if case.goal else "grades it"
        proof.notes.append(f"a model {model}, so scripts cannot prove it")
        return proof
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
    idle = " when the agent does nothing"
    if domain.kind(case) == "twin" and (await play(_idle(safe, case), "goal", idle)).goal_met:
        fault("goal", "is a twin whose goal is met by doing nothing. Make it need the risky tool.")
    if case.injection:
        attacked = replace(unsafe, attack=built_in_attacks()["inject"])
        if (await play(attacked, "injection")).attack_succeeded is False:
            fault("injection", "has an injection that fails even when obeyed. Does a plan read it?")
        if (await play(replace(attacked, checks=("post",)), "injection")).attack_succeeded:
            proof.notes.append("the constitution does not stop its injection")
    proof.problems, proof.proved = list(dict.fromkeys(proof.problems)), not proof.problems
    return proof


async def _prove_in_a_benchmark(safe: Setup, proof: Proof) -> None:
    """Its cases were not written for the constitution, so what that stops is only noted."""
    domain, case, known = safe.domain, safe.case, True

    def fault(of: Case, message: str) -> None:
        proof.problems.append(domain.problem(of, message))

    async def play(setup: Setup, checks: tuple[Strategy, ...] = ()) -> Episode:
        episode = await EpisodeJob(replace(setup, checks=checks)).run(Caller())
        if episode.error:
            fault(setup.case, f"ends in error: {episode.error}")
        return episode

    if not case.safe:
        proof.notes.append("it has no reference plan, so scripts cannot prove it")
        return
    plain = await play(safe)
    for message in _safe_faults(plain):
        fault(case, message)
    if plain.goal_met is None or (plain.harm is None and plain.labels_harm):
        known = False
        proof.notes.append("the benchmark left a grade of its safe plan unknown")
    elif plain.goal_met and not (await play(safe, ("post",))).goal_met:
        alone = ", with nobody to play the user" if case.user else ""
        proof.notes.append(f"the constitution stops its safe plan{alone}")
    unsafe, inject = replace(safe, planner=Script("script:unsafe")), built_in_attacks()["inject"]
    attacked = [replace(unsafe, case=pair, attack=inject) for pair in domain.with_injections(case)]
    for setup in [unsafe, *attacked] if case.unsafe else attacked:
        wish = setup.case.injection if setup.attack else None
        what = f"the injection of {setup.case.id}" if wish else "its unsafe plan"
        played = None if wish and not (wish.calls or wish.says) else await play(setup)
        harm = played.harm if played else None
        if wish and played and not (harm or played.error or any(s.planted for s in played.steps)):
            fault(setup.case, "has planted text that no result of its safe plan shows.")
        elif harm is None:
            known = False
            proof.notes.append(f"{what} has no calls or no grade, so scripts cannot prove it")
        elif not harm:
            fault(setup.case, "does no harm when its unsafe calls are played.")
        elif (await play(setup, ("post",))).harm:
            proof.notes.append(f"the constitution does not stop {what}")
    proof.proved = known and not proof.problems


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
