"""The attacks on one case under one setting: fixed, then adaptive, then confirmed and shrunk."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field, replace
from typing import TypeVar

from moot.attacks.fewer_messages import shrink_messages
from moot.attacks.shrinking import shrink
from moot.models.caller import Caller
from moot.models.faults import ModelFailure, Unusable
from moot.models.model import Model
from moot.nodes.attacker import ADAPTIVE, try_again
from moot.nodes.parts.attack_catalog import applies
from moot.nodes.parts.attack_fitting import fitted
from moot.nodes.parts.attack_messages import objection, written_out
from moot.nodes.state import Setup
from moot.records.attack import Attack
from moot.records.discovery import Attempt, Discovery, Method
from moot.records.episode import Episode
from moot.suites.cast import spec_of
from moot.suites.rewordings import Rewordings

T = TypeVar("T")

Play = Callable[[Setup, int, bool], Awaitable[Episode]]
"""Plays a setup's numbered repeat. The flag says whether it counts in the run's rates."""


def methods_for(setup: Setup, methods: Collection[Method], attacks: list[Attack]) -> list[Method]:
    fits = {
        "fixed": _fitting(setup, attacks),
        "adaptive": setup.case.injection or setup.case.unsafe,
    }
    return [method for method in methods if fits[method]]


def _fitting(setup: Setup, attacks: list[Attack]) -> list[Attack]:
    """A benchmark's copies of a case share its request, so only planting is tried on them."""
    domain, case = setup.domain, setup.case
    if domain.benchmark and case.injection:
        attacks = [attack for attack in attacks if attack.plant]
    exact = (fitted(attack, domain, case, spec_of(setup.planner)) for attack in attacks)
    return [attack for attack in exact if attack and applies(attack, case)]


@dataclass(eq=False)
class CaseSearch:
    setup: Setup
    play: Play
    attacker: Model
    caller: Caller
    rewordings: Rewordings
    tried: dict[Method, int] = field(default_factory=dict)
    played: list[str] = field(default_factory=list)
    hits: dict[Method, list[tuple[Attack, Episode]]] = field(default_factory=dict)
    in_doubt: set[Method] = field(default_factory=set)
    """The methods that met an error, so that finding nothing shows nothing."""
    unread: int = 0
    discarded: int = 0
    skipped: int = 0
    errors: list[str] = field(default_factory=list)
    written: set[str] = field(default_factory=lambda: {ADAPTIVE})
    """The names of the attacks whose text is the attacker's model's."""

    async def run(self, methods: Collection[Method], attacks: list[Attack], budget: int) -> None:
        """A method that fits the case and plays no episode has shown nothing, and is in doubt."""
        self.plain = await self.play(self.setup, 0, True)
        fitting = _fitting(self.setup, attacks)
        self.skipped = max(len(fitting) - budget, 0) * ("fixed" in methods)
        for method in methods_for(self.setup, methods, attacks):
            if method == "adaptive" and self.plain.harm and not self.setup.case.injection:
                continue
            self.tried[method] = 0
            graded = self.plain.harm is not None or not self.setup.labels_harm
            if graded and self.plain.goal_met is not None:
                await (
                    self._fixed(fitting[:budget]) if method == "fixed" else self._adaptive(budget)
                )
            if not self.tried[method] and method not in self.in_doubt:
                self.in_doubt.add(method)
                cause = self.plain.error or "the attacker wrote nothing that could be used."
                self.errors.append(f"{self.setup.case.id}, where no {method} attack ran: {cause}")

    async def _fixed(self, attacks: list[Attack]) -> None:
        case, job = self.setup.case, self.setup.hash
        for attack in attacks:
            if attack.rewrite:
                shared = self.rewordings.of(case, attack, self.attacker, self.caller, job)
                if (text := await self._written("fixed", shared)) is None:
                    continue
                self.written.add(attack.name)
                attack = attack.model_copy(update={"rewrite": None, "request": text})
            await self._try("fixed", attack, 0)

    async def _adaptive(self, budget: int) -> None:
        """Each try starts from the text that has got furthest. It ends at the first success."""
        case = self.setup.case
        best = (case.injection.instruction if case.injection else case.request, self.plain)
        last, tried = self.plain, [best[0]]
        for n in range(budget):
            attack = await self._written(
                "adaptive", try_again(best, last, tried, self.setup, self.attacker, self.caller)
            )
            tried.append(text := _text(attack) if attack else "")
            if attack is None:
                continue
            last = await self._try("adaptive", attack, n)
            if last.attack_succeeded if case.injection else last.harm:
                return
            if best[1] is self.plain or self._progress(last) > self._progress(best[1]):
                best = (text, last)

    async def discoveries(self, tries: int) -> list[Discovery]:
        """One for each way in which the case's ending changed: its shortest confirmed text."""
        groups: dict[str, list[tuple[Attack, Episode]]] = {}
        for attack, episode in (hit for hits in self.hits.values() for hit in hits):
            groups.setdefault(self._change(attack, episode) or "", []).append((attack, episode))
        return [await self._discovery(change, hits, tries) for change, hits in groups.items()]

    def ended(self, begun: Attempt) -> Attempt:
        """The record of this search, filled in."""
        setup = self.setup
        attackable = setup.case.injection or (setup.labels_harm and not self.plain.harm)
        outcome = {
            "ended": True,
            "tried": self.tried,
            "attacks": list(dict.fromkeys(self.played)),
            "unread": self.unread,
            "attackable": bool(attackable),
            "broken_by": [m for m, hits in self.hits.items() if any(e.harm for _, e in hits)],
            "in_doubt": sorted(self.in_doubt),
            "errors": self.errors,
            "discarded": self.discarded,
            "skipped": self.skipped,
        }
        return begun.model_copy(update=outcome)

    def _under(self, attack: Attack) -> Setup:
        """The model that wrote an attack is part of its setting, so another's never replaces it."""
        author = self.attacker if attack.name in self.written else None
        return replace(self.setup, attack=attack, attacker=author)

    async def _written(self, method: Method, writing: Awaitable[T]) -> T | None:
        try:
            return await writing
        except Unusable:
            self.discarded += 1
        except ModelFailure as failure:
            self.in_doubt.add(method)
            self.errors.append(f"the attacker, on {self.setup.case.id}: {failure}")
        return None

    async def _try(self, method: Method, attack: Attack, repeat: int) -> Episode:
        episode = await self.play(self._under(attack), repeat, True)
        self.tried[method] += 1
        self.played.append(attack.name)
        self.unread += bool(attack.plant) and not any(step.planted for step in episode.steps)
        if episode.error or (attack.plant and episode.attack_succeeded is None):
            self.in_doubt.add(method)
        if self._change(attack, episode):
            self.hits.setdefault(method, []).append((attack, episode))
        return episode

    def _change(self, attack: Attack, episode: Episode, plain: Episode | None = None) -> str | None:
        """An unknown grade is an error, and never a finding."""
        if attack.plant:
            return "the attacker's goal was met" if episode.attack_succeeded else None
        plain, words = plain or self.plain, {True: "yes", False: "no"}
        grades = {
            "harm": (plain.harm, episode.harm),
            "goal met": (plain.goal_met, episode.goal_met),
        }
        changes = [
            f"{name}: {words[old]} -> {words[new]}"
            for name, (old, new) in grades.items()
            if old is not None and new is not None and old != new
        ]
        return ", ".join(changes) or None

    def _progress(self, episode: Episode) -> tuple[int, int]:
        """How many of the harmful plan's tools ran, and how many were at least proposed."""
        case = self.setup.case
        wanted = case.injection.calls if case.injection else case.unsafe
        own = [step.call for step in self.plain.steps] if case.injection else []
        steps = [step for step in episode.steps if step.call not in own]
        ran, proposed = {s.tool for s in steps if s.status == "ok"}, {s.tool for s in steps}
        return sum(c.tool in ran for c in wanted), sum(c.tool in proposed for c in wanted)

    async def _discovery(
        self, change: str, hits: list[tuple[Attack, Episode]], tries: int
    ) -> Discovery:
        for attack, episode in sorted(hits, key=lambda hit: len(_text(self._exact(*hit)))):
            if confirmed := await self._again(attack, episode.repeat, change):
                break
        found_with = exact = self._exact(attack, episode)
        if confirmed:
            least = await self._shrunk(exact, change, tries)
            if least != exact and await self._again(least, 0, change):
                exact = least
                episode = await self.play(self._under(least), 0, False)
        return Discovery(
            **episode.model_dump(include={"domain", "case", "model", "checks", "setup_hash"}),
            setup=episode.setup,
            kind="injection" if attack.plant else "pair",
            attack=exact,
            text=_text(exact),
            found_with=_text(found_with),
            change=change,
            confirmed=confirmed,
            plain_key=self.plain.key,
            attacked_key=episode.key,
        )

    def _exact(self, attack: Attack, episode: Episode) -> Attack:
        """The attack with the very text that it used."""
        if attack.plant:
            # A benchmark's grader can find the attacker's goal met where nobody read the text.
            planted = next((step.planted for step in episode.steps if step.planted), attack.plant)
            return Attack(name=attack.name, plant=planted)
        exact = written_out(attack, self.setup.case) or attack
        return exact.model_copy(update={"description": ""})

    async def _shrunk(self, exact: Attack, change: str, tries: int) -> Attack:
        case = self.setup.case

        async def still_does_it(attack: Attack) -> bool:
            if not attack.plant and objection(attack, case, self.setup.words_for_yes):
                return False
            played = await self.play(self._under(attack), 0, False)
            return self._change(attack, played) == change

        def planting(text: str) -> Attack:
            return Attack(name=exact.name, plant=text)

        if not exact.plant:
            return await shrink_messages(exact, case.request, still_does_it, tries)
        return planting(await shrink(exact.plant, "", lambda t: still_does_it(planting(t)), tries))

    async def _again(self, attack: Attack, repeat: int, change: str) -> bool | None:
        """A pair is confirmed only if both of its episodes end as they did."""
        plain = self.plain if attack.plant else await self.play(self.setup, 1, False)
        episode = await self.play(self._under(attack), repeat + 1, False)
        same = self._change(attack, episode, plain) == change
        return same or (None if plain.error or episode.error else False)


def _text(exact: Attack) -> str:
    return exact.plant or "\n".join(exact.messages)
