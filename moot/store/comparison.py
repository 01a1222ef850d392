"""The episodes that changed between two runs."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from moot.records.episode import Episode
from moot.records.setting import as_shown
from moot.records.trajectory import REPLY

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
    seen = [as_shown((episode.domain, episode.setting) for episode in run) for run in (old, new)]
    varied = [a for a in _AXES if any(len({getattr(s, a) for s in r.values()}) > 1 for r in seen)]

    def place(episode: Episode, run: int) -> Hashable:
        setting = seen[run][episode.domain, episode.setting]
        return episode.domain, episode.case, episode.repeat, *(getattr(setting, a) for a in varied)

    comparison, before = Comparison(), {place(episode, 0): _ending(episode) for episode in old}
    for episode in new:
        was, now = before.pop(place(episode, 1), None), _ending(episode)
        if was is None:
            comparison.only_new.append(now)
        elif _course(was) == _course(now):
            comparison.same += 1
        else:
            comparison.changed.append((was, now))
    comparison.only_old = list(before.values())
    return comparison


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
