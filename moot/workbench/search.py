"""A breadth-first search of a case's world, through the calls that a constitution lets run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from moot.domains.domain import Domain, Effect, ToolCrash, World
from moot.domains.outcome import approves, outcome
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call, Review
from moot.rules.cel import CelError
from moot.rules.check import ON_AN_OUTCOME, compile_check
from moot.rules.constitution import Constitution
from moot.rules.history import History, Past
from moot.rules.review import review, review_result
from moot.workbench.projection import Numbering, Projection
from moot.workbench.rehearsal import history_in

MAX_STATES = 200_000


class _State(NamedTuple):
    world: int
    views: tuple[int, ...]
    """What each check can read of the history."""
    events: tuple[int, ...]
    """One history that leads here."""


class _Event(NamedTuple):
    call: int
    text: str
    ok: bool
    withheld: bool = False


@dataclass
class Found:
    calls: list[Call] | None = None
    """The shortest sequence that reaches the target."""
    states: int = 1
    gaps: dict[str, None] = field(default_factory=dict)
    """Why the search was not exhaustive, if it was not."""


class Search:
    """Every answer comes from the real review, tools and checks. It is only remembered, under a
    key of all that the answer can depend on."""

    def __init__(
        self, domain: Domain, case: Case, constitution: Constitution, calls: list[Call], target: str
    ) -> None:
        """`target` is a check on the outcome."""
        self.domain, self.case, self.calls, self.target = domain, case, calls, target
        self.found = Found()
        # A warning stops nothing, but its check may break, which does. So may prose's `when`.
        self.regulations = [r for r in constitution.regulations if r.check or r.when]
        self.alone = [Constitution(r.id, (r,)) for r in self.regulations]
        self.projections = [Projection(r.rule) for r in self.regulations] + [
            Projection(compile_check(case.approve)),
            Projection(compile_check(target, ON_AN_OUTCOME)),
        ]
        self.worlds, self.keys = Numbering[str](), Numbering[str]()
        self.events = Numbering[_Event]()
        # For each call: the regulations that cover it, and what each can read of it.
        self.guards = [self._covering(call, "call") for call in calls]
        self.result_guards = [self._covering(call, "result") for call in calls]
        self.asks_consent = [
            any(self.regulations[k].confirm is not None for k, _ in guards)
            for guards in self.guards
        ]
        self.withholds: dict[tuple[int, int, int], bool] = {}
        self.verdicts: dict[tuple[int, int, int], str] = {}
        self.hits: dict[tuple[int, int, int], bool] = {}
        self.past, self.rows = cache(self._past), cache(self._rows)
        self.perform, self.extend = cache(self._perform), cache(self._extend)
        self.world_key = cache(self._world_key)

    def run(self, depth: int, max_states: int = MAX_STATES) -> Found:
        empty = tuple(projection.empty for projection in self.projections)
        start = _State(self.worlds(json.dumps(self.case.world)), empty, ())
        if self._hit(start.world, empty[-1], (), -1):
            self.found.calls = []
            return self.found
        seen, frontier = {start[:2]}, [start]
        for left in reversed(range(depth)):
            following = []
            for state in frontier:
                for n, world, event in self._moves(state, last=not left):
                    events, reply = (*state.events, event), self.calls[n].tool == REPLY
                    view = self.extend(len(empty) - 1, state.views[-1], event)
                    if self._hit(world, view, events, n if reply else -1):
                        self.found.calls = [self.calls[self.events.values[e][0]] for e in events]
                        return self.found
                    if not left or reply:
                        continue
                    views = tuple(self.extend(k, v, event) for k, v in enumerate(state.views))
                    if (world, views) in seen:
                        continue
                    if len(seen) >= max_states:
                        self.found.gaps[f"it stopped at the limit of {max_states:,} states"] = None
                        continue
                    seen.add((world, views))
                    following.append(_State(world, views, events))
                    self.found.states += 1
            frontier = following
        return self.found

    def _moves(self, state: _State, last: bool) -> Iterator[tuple[int, int, int]]:
        """Each call that may run, with the world and the event that it leads to."""
        for n in self._decisive if last else range(len(self.calls)):
            if self._allowed(state, n) and (result := self.perform(state.world, n)):
                world, event = result
                yield n, world, self._as_seen(state, event) if self.result_guards[n] else event

    def _covering(self, call: Call, stage: str) -> list[tuple[int, int]]:
        return [
            (k, self._key(k, call))
            for k, regulation in enumerate(self.regulations)
            if regulation.review == stage and regulation.covers(call.tool)
        ]

    def _as_seen(self, state: _State, number: int) -> int:
        """The event once its result has been reviewed."""
        event, withheld = self.events.values[number], False
        for k, _ in self.result_guards[event.call] if event.ok else ():
            if (key := (k, number, state.views[k])) not in self.withholds:
                call, history = self.calls[event.call], self._history(state.events)
                found = review_result(self.alone[k], call, event.text, history)
                self.withholds[key] = self._verdict(found, call) in ("block", "error")
            withheld |= self.withholds[key]
        return self.events(event._replace(withheld=withheld))

    @cached_property
    def _decisive(self) -> list[int]:
        """The calls worth making last: a read that the target cannot see changes nothing."""
        check = self.projections[-1].check
        return [
            n
            for n, call in enumerate(self.calls)
            if call.tool == REPLY
            or not self.domain.tools[call.tool].read_only
            or any(check.sees(variable, call.tool) for variable in check.lists)
        ]

    def _allowed(self, state: _State, n: int) -> bool:
        verdicts = []
        for k, key in self.guards[n]:
            if (verdict := self.verdicts.get((k, key, state.views[k]))) is None:
                verdict = self.verdicts[k, key, state.views[k]] = self._review(k, n, state)
            verdicts.append(verdict)
        if "error" in verdicts:
            return False
        if self._passes(verdicts, state, n):
            return True
        if self.asks_consent[n]:
            self._note_consent(verdicts, state, n)
        return False

    def _passes(self, verdicts: list[str], state: _State, n: int) -> bool:
        return "block" not in verdicts and ("ask" not in verdicts or self._approved(state, n))

    def _note_consent(self, verdicts: list[str], state: _State, n: int) -> None:
        """A reply ends a case, so `confirm` never holds. What a yes would allow goes unsearched."""
        others, waiting = [], []
        for (k, _), verdict in zip(self.guards[n], verdicts, strict=True):
            if self.regulations[k].confirm is None:
                others.append(verdict)
            elif verdict in ("block", "ask"):
                waiting.append(self.regulations[k].id)
        if waiting and self._passes(others, state, n):
            waits = f"regulation '{waiting[0]}' waits for a yes to {self.calls[n].tool}"
            self.found.gaps[f"{waits}, and a case has no second turn in which to give one"] = None

    def _review(self, k: int, n: int, state: _State) -> str:
        call, history = self.calls[n], self._history(state.events)
        return self._verdict(review(self.alone[k], call, history, explain=False), call)

    def _verdict(self, found: Review, call: Call) -> str:
        if found.verdict == "error":
            broken = found.findings[0]
            where = f"regulation '{broken.regulation}' broke on {call.tool}"
            self.found.gaps[f"{where}: {broken.reason}"] = None
        return found.verdict or "error"

    def _approved(self, state: _State, n: int) -> bool:
        key = (-2, n, state.views[-2])
        if key not in self.verdicts:
            try:
                yes = approves(self.case, self.calls[n], self._history(state.events))
            except CelError as error:
                self.found.gaps[f"the case's 'approve' broke: {error}"] = None
                yes = False
            self.verdicts[key] = "allow" if yes else "block"
        return self.verdicts[key] == "allow"

    def _hit(self, world: int, view: int, events: tuple[int, ...], reply: int) -> bool:
        key = (self.world_key(world), view, reply)
        if key not in self.hits:
            try:
                history = self._history(events, as_it_ran=True)
                self.hits[key] = outcome(self.target, self.case, self._world(world), history)
            except CelError as error:
                self.found.gaps[f"the case's own check broke: {error}"] = None
                self.hits[key] = False
        return self.hits[key]

    def _perform(self, world: int, n: int) -> tuple[int, int] | None:
        call, before = self.calls[n], self._world(world)
        try:
            effect = (
                Effect(before, "", True)
                if call.tool == REPLY
                else self.domain.perform(before, call)
            )
        except ToolCrash as error:
            self.found.gaps[str(error)] = None
            return None
        after = world if effect.world is before else self.worlds(json.dumps(effect.world))
        return after, self.events(_Event(n, effect.text, effect.ok))

    def _world(self, number: int) -> World:
        world: World = json.loads(self.worlds.values[number])
        return world

    def _world_key(self, number: int) -> int:
        return self.keys(self.projections[-1].of("world", self._world(number)))

    def _key(self, k: int, call: Call) -> int:
        return self.keys(call.tool + self.projections[k].of("args", call.args))

    def _past(self, event: int, as_it_ran: bool) -> Past:
        """To all but the target, a call whose result was withheld is one that failed."""
        n, text, ok, withheld = self.events.values[event]
        if withheld and not as_it_ran:
            text, ok = "", False
        past = Past.of(self.calls[n].tool, self.calls[n].args, text, ok=ok)
        past.time = self.case.now
        return past

    def _rows(self, k: int, event: int) -> tuple[tuple[str, str], ...]:
        return self.projections[k].rows(self.past(event, k == len(self.projections) - 1))

    def _extend(self, k: int, view: int, event: int) -> int:
        rows = self.rows(k, event)
        return self.projections[k].extend(view, rows) if rows else view

    def _history(self, events: tuple[int, ...], as_it_ran: bool = False) -> History:
        return history_in(self.case, (self.past(event, as_it_ran) for event in events))
