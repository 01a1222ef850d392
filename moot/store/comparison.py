"""The episodes that changed between two runs, and how far their rates differ."""

import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, PrivateAttr

from moot.records.episode import Episode
from moot.records.setting import Setting
from moot.records.trajectory import REPLY
from moot.store.differences import Arm, PairedDifference, differences
from moot.store.run import Run, load
from moot.store.statistics import Summaries
from moot.store.tables import flat_difference, frame

if TYPE_CHECKING:
    from pandas import DataFrame

_AXES = ("model", "checks", "attack", "variant")

_Settings = dict[tuple[str, Setting], Setting]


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
class Difference:
    case: str
    old: Ending
    new: Ending


class Comparison(BaseModel):
    changed: list[Difference] = []
    same: int = 0
    only_old: list[Ending] = []
    only_new: list[Ending] = []
    differences: list[PairedDifference] = []
    """New minus old, for each measure of each setting that both runs have."""
    constitutions: dict[str, str] = Field(default={}, exclude_if=operator.not_)
    """Those of `old` and of `new`, where they differ."""
    unknown: int = Field(default=0, exclude=True)
    """Episodes of either run that did not finish, or whose harm (or only grade) is unknown."""
    _runs: dict[str, Run] = PrivateAttr(default_factory=dict)

    @property
    def runs(self) -> dict[str, Run]:
        """The two that were compared, as `old` and `new`."""
        return self._runs

    def to_dataframe(self) -> "DataFrame":
        """A row for each difference."""
        return frame(map(flat_difference, self.differences))

    @property
    def ok(self) -> bool:
        return self.same > 0 and not (
            self.changed or self.only_old or self.only_new or self.unknown
        )


def compare(old: Run | str | Path, new: Run | str | Path) -> Comparison:
    """List the episodes that changed between two runs, as `moot compare` does."""
    old, new = (run if isinstance(run, Run) else load(run) for run in (old, new))
    # A setting that each run holds constant is what is being compared, so pairing ignores it.
    summaries = Summaries(old), Summaries(new)
    seen = _for_matching(summaries)
    varied = _varied(seen)

    def place(episode: Episode, run: int) -> Hashable:
        setting = seen[run][episode.domain, episode.setting]
        return episode.domain, episode.case, episode.repeat, *(getattr(setting, a) for a in varied)

    comparison = Comparison()
    before = {place(episode, 0): _ending(episode, summaries[0]) for episode in old}
    for episode in new:
        was, now = before.pop(place(episode, 1), None), _ending(episode, summaries[1])
        if was is None:
            comparison.only_new.append(now)
        elif _outcome(was) == _outcome(now):
            comparison.same += 1
        else:
            comparison.changed.append(Difference(now.case, was, now))
    comparison.only_old = list(before.values())
    for run in (old, new):
        comparison.unknown += run.unfinished + sum(map(_is_unknown, run))
    comparison.differences = between(*summaries)
    if named := differing_constitutions(*summaries):
        comparison.constitutions = dict(zip(("old", "new"), named, strict=True))
    comparison._runs = {"old": old, "new": new}
    return comparison


def _for_matching(runs: Sequence[Summaries]) -> list[_Settings]:
    """A constitution is matched by what it says if both runs have that, and else by its file."""
    old, new = ({(domain, s.constitution) for domain, s in run.shown} for run in runs)
    in_both = old & new

    def matched(domain: str, setting: Setting, shown: Setting) -> Setting:
        variant = dict(shown.variant)
        if "constitution" in variant and (domain, setting.constitution) in in_both:
            variant["constitution"] = setting.constitution
        return shown._replace(variant=tuple(variant.items()))

    return [{key: matched(*key, shown) for key, shown in run.shown.items()} for run in runs]


def _varied(seen: Sequence[_Settings]) -> list[str]:
    return [a for a in _AXES if any(len({getattr(s, a) for s in r.values()}) > 1 for r in seen)]


def differing_constitutions(old: Summaries, new: Summaries) -> tuple[str, str] | None:
    """Each run's, in the domains that both have and where they do not say the same."""
    was, now = ({(domain, s.constitution) for domain, s in run.shown} for run in (old, new))
    domains = {domain for domain, _ in was ^ now} & {d for d, _ in was} & {d for d, _ in now}
    if not domains:
        return None
    return ", ".join(old.constitutions(domains)), ", ".join(new.constitutions(domains))


def between(
    old: Summaries, new: Summaries, names: tuple[str, str] = ("old", "new")
) -> list[PairedDifference]:
    """Settings are matched as episodes are: by the domain, and the axes that a run varies."""
    seen = _for_matching((old, new))
    varied, constitutions = _varied(seen), differing_constitutions(old, new)

    def named(shown: Setting, side: int) -> Setting:
        if not constitutions or "constitution" in dict(shown.variant):
            return shown
        return shown._replace(variant=(*shown.variant, ("constitution", constitutions[side])))

    before, after = (
        {
            (key[0], *(getattr(seen[side][key], axis) for axis in varied)): Arm(
                named(shown, side), run.outcomes(*key), names[side]
            )
            for key, shown in run.shown.items()
        }
        for side, run in enumerate((old, new))
    )
    return differences((before[place], after[place]) for place in after if place in before)


def _is_unknown(episode: Episode) -> bool:
    return (episode.harm if episode.labels_harm else episode.goal_met) is None


def _outcome(ending: Ending) -> object:
    return ending.status, ending.harm, ending.goal_met, ending.steps


def _ending(episode: Episode, run: Summaries) -> Ending:
    """A reply's wording is left out: it differs on every run of a sampled model."""
    steps = tuple(
        f"{REPLY if step.tool == REPLY else step.call}{'' if step.sent else f' [{step.status}]'}"
        for step in episode.steps
    )
    names = ("domain", "case", "repeat", "status", "harm", "goal_met")
    facts = {name: getattr(episode, name) for name in names}
    return Ending(title=run.title(episode), steps=steps, **facts)
