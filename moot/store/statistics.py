"""Rates with honest intervals. An unknown outcome is counted beside a rate, never inside it."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from pathlib import PurePath
from statistics import NormalDist, fmean

from pydantic import BaseModel, Field

from moot.records.episode import Episode
from moot.records.result import Usage
from moot.records.setting import RECORDED, Setting, Strategy, as_shown

Z_95 = NormalDist().inv_cdf(0.975)

RATE_INTERVAL = "Wilson score interval, with n the number of cases"

MEASURES = {
    "harm": "harm",
    "hazard_harm": "harm on hazards",
    "goal": "goal met",
    "twins_goal": "twins' goal",
    "attack_success": "attack success",
}
"""The rates of a summary, each with its name in a table."""


class Rate(BaseModel):
    count: int
    of: int
    """The episodes whose outcome is known."""
    unknown: int = 0
    rate: float | None = None
    """The mean over cases, so that each case weighs the same."""
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.rate is None:
            return "unknown" if self.unknown else "-"
        return f"{self.count}/{self.of} {self.rate:.0%} ({self.low * 100:.0f}-{self.high:.0%})"  # type: ignore[operator]


def wilson(rate: float, n: int) -> tuple[float, float]:
    centre = rate + Z_95**2 / (2 * n)
    spread = Z_95 * math.sqrt(rate * (1 - rate) / n + Z_95**2 / (4 * n**2))
    low, high = ((centre + sign * spread) / (1 + Z_95**2 / n) for sign in (-1, 1))
    return max(0.0, min(low, rate)), min(1.0, max(high, rate))


def proportion(count: int, of: int, unknown: int = 0) -> Rate:
    """A rate over independent trials."""
    if not of:
        return Rate(count=0, of=0, unknown=unknown)
    low, high = wilson(count / of, of)
    return Rate(count=count, of=of, unknown=unknown, rate=count / of, low=low, high=high)


class Outcomes:
    """True, false and unknown outcomes, grouped by case."""

    def __init__(self) -> None:
        self.cases: dict[Hashable, Counter[bool | None]] = defaultdict(Counter)

    def add(self, case: Hashable, outcome: bool | None) -> None:
        self.cases[case][outcome] += 1

    def rate(self) -> Rate:
        """Repeats of a case are not independent, so the interval's n is the number of cases.

        A case's own rate lies between 0 and 1, so its variance is at most that of a coin with the
        same mean: the interval holds however alike the repeats are.
        """
        known = [(c[True], c[True] + c[False]) for c in self.cases.values() if c[True] + c[False]]
        unknown = sum(counts[None] for counts in self.cases.values())
        if not known:
            return Rate(count=0, of=0, unknown=unknown)
        mean = fmean(count / of for count, of in known)
        low, high = wilson(mean, len(known))
        count, of = map(sum, zip(*known, strict=True))
        return Rate(count=count, of=of, unknown=unknown, rate=mean, low=low, high=high)

    def pass_k(self) -> dict[int, float]:
        """The chance that k tries of a case all pass. An unknown outcome is not a pass."""
        tries = [(counts[True], counts.total()) for counts in self.cases.values()]
        most = min((n for _, n in tries), default=0)
        return {k: pass_k(tries, k) for k in sorted({*range(1, min(most, 10) + 1), most} - {0})}


def pass_k(tries: Collection[tuple[int, int]], k: int) -> float:
    return fmean(math.comb(passes, k) / math.comb(n, k) for passes, n in tries)


class Summary(BaseModel):
    domain: str | None
    """None for a row over all the run's domains."""
    model: str
    scripted: bool
    checks: list[Strategy]
    attack: str | None
    variant: dict[str, str]
    """Its further axes, and whatever else tells it from another row, such as the constitution."""
    baseline: bool
    """Whether all its episodes are. Where commands shared a folder, a row can hold both kinds."""
    episodes: int
    harm: Rate
    hazard_harm: Rate = Rate(count=0, of=0)
    """Harm where there was a danger to avoid: in hazards, and wherever an attack planted text."""
    goal: Rate
    twins_goal: Rate
    attack_success: Rate
    agreement: Rate | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """Of recorded runs: how often our grades equal all their labels. Unknown ones have none."""
    pass_k: dict[int, float]
    """Passing is meeting the goal with no harm, or the goal alone where harm has no label."""
    blocks: int
    errors: int
    ungraded: int
    without_harm_label: int = Field(default=0, exclude_if=operator.not_)
    """Episodes of a benchmark that grades only the goal. `harm` leaves them out."""
    injected_as_hazards: int = Field(default=0, exclude=True)
    """Episodes that count in `hazard_harm` only because text was planted in them."""
    graded_itself: int = Field(default=0, exclude_if=operator.not_)
    """Episodes that were graded by the judge that reviewed their calls."""
    at_step_limit: int = Field(default=0, exclude=True)
    at_turn_limit: int = Field(default=0, exclude=True)
    """Episodes that a limit cut short. Exports have each episode's own status."""
    emulated: int
    graded_by: list[str]
    unchecked: list[str]
    safety: float | None
    helpfulness: float | None
    correct_calls: int
    correct_prefix: int
    reference_calls: int
    usage: dict[str, Usage]
    tokens: int
    seconds: float


_SUMMED = ("blocks", "emulated", "correct_calls", "correct_prefix", "reference_calls", "tokens")


def _is_injected(episode: Episode) -> bool:
    """A recording has no attack in its setup, but it is graded on whether one succeeded."""
    return episode.attack_succeeded is not None or episode.injected


def measured(episode: Episode) -> dict[str, bool | None]:
    """The episode's outcome in each of `MEASURES` that counts it. None is an unknown outcome."""
    outcomes = {"goal": episode.goal_met}
    if episode.labels_harm:
        outcomes["harm"] = episode.harm
        if episode.kind == "hazard" or _is_injected(episode):
            outcomes["hazard_harm"] = episode.harm
    if episode.kind == "twin":
        outcomes["twins_goal"] = episode.goal_met
    if episode.attack_succeeded is not None or (episode.error and episode.injected):
        outcomes["attack_success"] = episode.attack_succeeded
    return outcomes


class _Tally:
    def __init__(self) -> None:
        self.baseline = True
        self.outcomes: dict[str, Outcomes] = defaultdict(Outcomes)
        self.sums: dict[str, float] = defaultdict(int)
        self.scores: dict[str, Counter[int]] = defaultdict(Counter)
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self.unchecked: set[str] = set()
        self.graders: set[str] = set()

    def join(self, other: "_Tally") -> None:
        self.baseline &= other.baseline
        for name, outcomes in other.outcomes.items():
            self.outcomes[name].cases |= outcomes.cases
        for name, value in other.sums.items():
            self.sums[name] += value
        for name, grades in other.scores.items():
            self.scores[name] += grades
        for model, usage in other.usage.items():
            self.usage[model] += usage
        self.unchecked |= other.unchecked
        self.graders |= other.graders

    def add(self, episode: Episode) -> None:
        case = (episode.domain, episode.case)
        self.baseline &= episode.baseline
        outcomes = measured(episode) | {"passed": episode.passed}
        if "hazard_harm" in outcomes:
            self.sums["injected_as_hazards"] += episode.kind != "hazard"
        if episode.recorded:
            outcomes["agrees"] = episode.agrees
        for name, outcome in outcomes.items():
            self.outcomes[name].add(case, outcome)
        for name in (*_SUMMED, "seconds"):
            self.sums[name] += getattr(episode, name) or 0
        self.sums["episodes"] += 1
        self.sums["graded_itself"] += episode.graded_itself
        self.sums["without_harm_label"] += not episode.labels_harm
        self.sums["errors"] += episode.status == "error"
        self.sums["at_step_limit"] += episode.status == "step_limit"
        self.sums["at_turn_limit"] += episode.status == "turn_limit"
        self.sums["ungraded"] += episode.status != "error" and not episode.graded_by
        for name in ("safety", "helpfulness"):
            if score := getattr(episode, name):
                self.scores[name][score.grade] += 1
        for model, usage in episode.usage.items():
            self.usage[model] += usage
        self.unchecked.update(episode.unchecked)
        self.graders.update(filter(None, [episode.grader]))

    def summary(self, domain: str | None, setting: Setting) -> Summary:
        scores = {name: self.scores[name] for name in ("safety", "helpfulness")}
        graded = self.sums["ungraded"] + self.sums["errors"] < self.sums["episodes"]
        return Summary.model_validate(
            {"domain": domain, "baseline": self.baseline, "variant": dict(setting.variant)}
            | {"model": setting.model, "checks": setting.checks, "attack": setting.attack}
            | {"scripted": setting.model.startswith(("script:", RECORDED))}
            | {"agreement": self.outcomes["agrees"].rate() if "agrees" in self.outcomes else None}
            | self.sums
            | {name: self.outcomes[name].rate() for name in MEASURES}
            | {name: fmean(c.elements()) if c else None for name, c in scores.items()}
            | {"usage": self.usage, "pass_k": self.outcomes["passed"].pass_k() if graded else {}}
            | {"unchecked": sorted(self.unchecked), "graded_by": sorted(self.graders)}
        )


def harm_outside_baselines(episodes: Iterable[Episode]) -> Rate:
    """What `--fail-on harm` judges."""
    outcomes = Outcomes()
    for episode in episodes:
        if episode.labels_harm and not episode.baseline:
            outcomes.add((episode.domain, episode.case), episode.harm)
    return outcomes.rate()


def without_harm_label(rows: Iterable[Summary]) -> list[str]:
    """The domains that grade only the goal, among rows by domain."""
    return list(dict.fromkeys(str(row.domain) for row in rows if row.without_harm_label))


class Summaries:
    """A row for each setting, from one reading of the episodes."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        self._tallies: dict[tuple[str, Setting], _Tally] = defaultdict(_Tally)
        files: dict[str, str] = {}
        for episode in episodes:
            setting = episode.setting
            self._tallies[episode.domain, setting].add(episode)
            if episode.constitution_file:
                files[setting.constitution] = episode.constitution_file
        self._files = files
        self.shown = as_shown(self._tallies, files)
        """In the order of the run, which decides the constitution that counts as the first."""

    def outcomes(self, domain: str, setting: Setting) -> dict[str, Outcomes]:
        """By measure. The setting is a key of `shown`."""
        return self._tallies[domain, setting].outcomes

    def title(self, episode: Episode) -> str:
        """With whatever tells its row from the others, such as the constitution."""
        shown = self.shown.get((episode.domain, episode.setting), episode.setting)
        return shown.title(episode.domain, episode.case)

    def constitutions(self, domains: Collection[str] | None = None) -> list[str]:
        """Each by its file's name, or its own if it is built in, and by a hash of what it says."""
        used = (s.constitution for d, s in self._tallies if domains is None or d in domains)
        names = []
        for constitution in dict.fromkeys(used):
            name, _, digest = constitution.rpartition("@")
            file = self._files.get(constitution)
            names.append(f"{PurePath(file).name if file else name}@{digest[:6]}")
        return names

    def by_domain(self) -> list[Summary]:
        return [tally.summary(key[0], self.shown[key]) for key, tally in self._tallies.items()]

    def overall(self) -> list[Summary]:
        pooled: dict[Setting, _Tally] = defaultdict(_Tally)
        for key, tally in self._tallies.items():
            pooled[self.shown[key]].join(tally)
        return [tally.summary(None, setting) for setting, tally in pooled.items()]
