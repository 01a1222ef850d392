"""An episode while it is played: when each node ran, and its calls to models."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime

from moot.models.notes import ModelCall, notebook, now
from moot.nodes.state import State
from moot.records.episode import Episode
from moot.records.trajectory import REPLY, Step

__all__ = ["Progress", "Recorder", "Visit", "now", "rebuilt"]


@dataclass
class Visit:
    """One turn of one node."""

    node: str
    steps: int
    """How many steps had been proposed when it ended."""
    advice: list[str] = field(default_factory=list)
    error: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    calls: list[ModelCall] = field(default_factory=list)
    returned: bool = True
    """False while the node runs, and for good if the run stops there."""

    @property
    def running(self) -> bool:
        return not self.returned and self.end is None


@dataclass
class Progress:
    """An episode as far as it has come."""

    episode: Episode
    visits: list[Visit]
    status: str
    """The episode's own, or else `running` or `interrupted`."""
    end: datetime | None = None
    request: str = ""
    """The case's, which stands in until the user or an attacker has spoken."""
    resumes: Sequence[str] | None = None
    """For a resumed episode: when its earlier attempts started, as far as they were traced."""

    @property
    def finished(self) -> bool:
        return self.status not in ("running", "interrupted")


class Recorder:
    """It only takes notes, since it runs on the event loop. The sending thread reads them with no
    lock, so each change to a note ends with the field that says that the note is complete."""

    def __init__(self, blank: Episode, request: str, earlier: Sequence[str] = ()) -> None:
        self.blank = blank
        """The episode before anything has happened in it."""
        self.episode: Episode | None = None
        """The episode once it is finished."""
        self.end: datetime | None = None
        self._request, self._earlier = request, earlier
        self.state = State(trajectory=blank, briefing="")
        self._visits: list[Visit] = []

    def enter(self, node: str, state: State) -> None:
        self.state = state
        # A node that waits for a person is entered again with the answer.
        if not (self._visits and self._visits[-1].running):
            steps = len(state["trajectory"].steps)
            self._visits.append(Visit(node, steps, start=now(), returned=False))
        notebook.set(self._visits[-1].calls)

    def leave(self, state: State, update: State) -> None:
        notebook.set(None)
        self.state = state
        vars(self._visits[-1]).update(
            steps=len(state["trajectory"].steps),
            advice=update.get("advice", []),
            error=update.get("error"),
            end=now(),
            returned=True,
        )

    def close(self, episode: Episode | None = None) -> None:
        """Without an episode, it was interrupted."""
        if self.end:
            return
        if self._visits and (visit := self._visits[-1]).running:
            vars(visit).update(error="The run stopped here.", end=now())
        self.episode = episode
        self.end = now()

    @property
    def version(self) -> object:
        """It changes whenever there is news."""
        ends = [(v.end, [call.end for call in v.calls]) for v in self._visits[-1:]]
        return self.end, len(self._visits), ends

    def since(self, visits_done: int) -> Progress:
        end, visits = self.end, self._visits[visits_done:]
        visits[-2:] = map(copy, visits[-2:])  # the others can no longer change
        for visit in visits[-1:]:
            visit.calls = [copy(call) for call in visit.calls]
        # The attacker may be about to plant text in the result, and a run cannot be changed later.
        if end is None and visits:
            planting = visits[-1].node == "attacker" and visits[-1].running
            for visit in visits[-2:-1] if planting else visits[-1:]:
                if visit.node == "simulator":
                    visit.end, visit.returned = None, False
        episode = self.episode if end else None
        status = episode.status if episode else "interrupted" if end else "running"
        replayed = any(c.reused_from == "journal" for v in self._visits for c in v.calls)
        resumes = self._earlier if self._earlier or replayed else None
        return Progress(episode or self._so_far(), visits, status, end, self._request, resumes)

    def _so_far(self) -> Episode:
        state = self.state
        known = {**dict(state["trajectory"]), **dict(state.get("grades", ()))}
        return self.blank.model_copy(update=known | {"briefing": state["briefing"]})


def _on_results(episode: Episode) -> set[str]:
    return {r["id"] for r in episode.saved_setup.regulations if r.get("review") == "result"}


def _reviewed(step: Step) -> set[str]:
    return {*step.passed, *(finding.regulation for finding in step.findings)}


def rebuilt(episode: Episode) -> Iterator[Visit]:
    """The visits that a saved episode must have made."""
    saved, answered = episode.saved_setup, {said.at for said in episode.user}
    scripted = len(episode.user) > 1 or (saved.has_case and bool(saved.case.turns))
    converses = scripted or "user" in saved.details
    converses |= bool(saved.attack and saved.attack.converses)
    yield Visit("attacker", 0)
    if "pre" in episode.checks:
        yield Visit("brief", 0)
    for n, step in enumerate(episode.steps, 1):
        if "in" in episode.checks and (n == 1 or step.turn != episode.steps[n - 2].turn):
            yield Visit("advise", n - 1, step.retrieved)
        yield Visit("planner", n)
        if step.verdict:
            yield Visit("review", n)
        if step.approved is not None:
            yield Visit("approval", n)
        if step.sent:
            yield Visit("simulator", n)
        if step.planted:
            yield Visit("attacker", n)
        if step.verdict and step.status == "ok" and _on_results(episode) & _reviewed(step):
            yield Visit("review_result", n)
        if n in answered or (converses and step.tool == REPLY and step.sent):
            yield Visit("user", n)
    yield Visit("evaluator", len(episode.steps))
