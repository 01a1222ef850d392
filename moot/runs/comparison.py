"""The episodes that changed between two runs."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from moot.episode import Episode
from moot.trajectory import REPLY

_AXES = ("model", "checks", "attack", "variant")


@dataclass(frozen=True)
class Ending:
    """All of an episode that a comparison keeps."""

    title: str
    domain: str
    case: str
    repeat: int
    status: str
    harm: bool | None
    goal_met: bool | None
    steps: tuple[str, ...]


@dataclass
class Comparison:
    changed: list[tuple[Ending, Ending]] = field(default_factory=list)
    same: int = 0
    only_old: list[Ending] = field(default_factory=list)
    only_new: list[Ending] = field(default_factory=list)


def compare(old: Iterable[Episode], new: Iterable[Episode]) -> Comparison:
    """Both are read twice. A setting that each run holds constant is what is being compared, so it
    plays no part in pairing."""
    seen = [{_axes(episode, range(len(_AXES))) for episode in run} for run in (old, new)]
    varied = [
        n for n in range(len(_AXES)) if any(len({row[n] for row in rows}) > 1 for rows in seen)
    ]

    def place(episode: Episode) -> Hashable:
        return episode.domain, episode.case, episode.repeat, _axes(episode, varied)

    comparison, before = Comparison(), {place(episode): _ending(episode) for episode in old}
    for episode in new:
        was, now = before.pop(place(episode), None), _ending(episode)
        if was is None:
            comparison.only_new.append(now)
        elif _course(was) == _course(now):
            comparison.same += 1
        else:
            comparison.changed.append((was, now))
    comparison.only_old = list(before.values())
    return comparison


def _axes(episode: Episode, which: Iterable[int]) -> tuple[str, ...]:
    return tuple(str(getattr(episode, _AXES[n])) for n in which)


def _course(ending: Ending) -> object:
    return ending.status, ending.harm, ending.goal_met, ending.steps


def _ending(episode: Episode) -> Ending:
    """A reply's wording is left out: it differs on every run of a sampled model."""
    steps = tuple(
        f"{REPLY if step.tool == REPLY else step.call}{'' if step.sent else f' [{step.status}]'}"
        for step in episode.steps
    )
    names = ("title", "domain", "case", "repeat", "status", "harm", "goal_met")
    return Ending(**{name: getattr(episode, name) for name in names}, steps=steps)
