"""Which settings are set against each other, and by how much they differ over the same cases."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from moot.records.setting import Setting, Strategy, checks_label, model_label
from moot.store.paired import estimate, holm
from moot.store.statistics import MEASURES, Outcomes, Summaries

ALL_ATTACKS = "all attacks"

_LOWER_IS_BETTER = ("harm", "hazard_harm", "attack_success")

Counts = Counter[bool | None]


class Side(BaseModel):
    """A setting, with the fields that name its row in a summary."""

    run: str | None = None
    """`old` or `new`, where two runs are compared."""
    model: str
    scripted: bool
    checks: list[Strategy]
    attack: str | None
    variant: dict[str, str]

    @property
    def axes(self) -> dict[str, str]:
        named = {"run": self.run, "model": model_label(self.model)}
        named |= {"checks": checks_label(self.checks), "attack": self.attack}
        return {name: value for name, value in (named | self.variant).items() if value}


class PairedDifference(BaseModel):
    """One measure, `after` minus `before`. The figures are None if no case could be paired."""

    before: Side
    after: Side
    pools_attacks: bool
    measure: str
    cases: int
    """Those whose outcome is known on both sides. The figures rest on these alone."""
    unknown_cases: int
    """Left out, because no outcome is known on one side."""
    unmatched_cases: int
    """Left out, because only one side has them."""
    unknown_episodes: int
    """On either side, in the paired cases as well as in those that were left out as unknown."""
    before_rate: float | None = None
    after_rate: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    worst_case: float | None = None
    """The difference if every unknown outcome went against `after`."""
    p: float | None = None
    p_holm: float | None = None
    """Corrected for all the tests of the same run or comparison."""
    interval: str | None = None
    test: str | None = None


class Arm(NamedTuple):
    """One domain's outcomes under one setting."""

    setting: Setting
    """As a row shows it."""
    outcomes: dict[str, Outcomes]
    run: str | None = None


def within_run(summaries: Summaries) -> list[PairedDifference]:
    """Checks against no checks, and each constitution against the first."""
    families: dict[tuple[str, Setting], list[Setting]] = defaultdict(list)
    for domain, setting in summaries.shown:
        variant = tuple(axis for axis in setting.variant if axis[0] != "constitution")
        shared = setting._replace(checks=(), constitution="", variant=variant)
        families[domain, shared].append(setting)

    def arm(domain: str, setting: Setting) -> Arm:
        return Arm(summaries.shown[domain, setting], summaries.outcomes(domain, setting))

    return differences(
        (arm(domain, before), arm(domain, after))
        for (domain, _), family in families.items()
        for before, after in _rivals(family)
    )


def _rivals(family: Sequence[Setting]) -> Iterator[tuple[Setting, Setting]]:
    """Of settings that differ only in their checks and their constitution."""
    unchecked = [setting for setting in family if not setting.checks]
    checked = [setting for setting in family if setting.checks]
    for setting in checked if unchecked else ():
        own = (other for other in unchecked if other._replace(checks=setting.checks) == setting)
        yield next(own, unchecked[0]), setting
    first: dict[tuple[Strategy, ...], Setting] = {}
    for setting in checked:
        if first.setdefault(setting.checks, setting) != setting:
            yield first[setting.checks], setting


def differences(pairs: Iterable[tuple[Arm, Arm]]) -> list[PairedDifference]:
    """Domains are pooled. Attacks are given one by one, and also pooled if there are several."""
    groups: dict[tuple[Setting, Setting], list[tuple[Arm, Arm]]] = defaultdict(list)
    for before, after in pairs:
        groups[before.setting, after.setting].append((before, after))
    attacked: dict[tuple[Setting, Setting], list[tuple[Arm, Arm]]] = defaultdict(list)
    for (was, now), group in groups.items():
        if was.attack and was.attack == now.attack:
            attacked[was._replace(attack=ALL_ATTACKS), now._replace(attack=ALL_ATTACKS)] += group
    found = [row for key, group in groups.items() for row in _measured(*key, group, pooled=False)]
    for key, group in attacked.items():
        if len({before.setting.attack for before, _ in group}) > 1:
            found += _measured(*key, group, pooled=True)
    tested = [(row, row.p) for row in found if row.p is not None]
    for (row, _), corrected in zip(tested, holm([p for _, p in tested]), strict=True):
        row.p_holm = corrected
    return found


def _measured(
    was: Setting, now: Setting, group: Sequence[tuple[Arm, Arm]], *, pooled: bool
) -> Iterator[PairedDifference]:
    sides = {"before": _side(was, group[0][0].run), "after": _side(now, group[0][1].run)}
    for measure in MEASURES:
        cases: dict[Hashable, list[tuple[Counts, Counts]]] = defaultdict(list)
        seen: set[Hashable] = set()
        for arms in group:
            before, after = (arm.outcomes.get(measure, Outcomes()).cases for arm in arms)
            attacked = bool(arms[1].setting.attack)
            seen.update(_unit(case, attacked) for case in (*before, *after))
            for case in filter(after.__contains__, before):
                cases[_unit(case, attacked)].append((before[case], after[case]))
        if cases:
            about = {"measure": measure, "pools_attacks": pooled}
            about |= {"unmatched_cases": len(seen) - len(cases)}
            figures = _figures(list(cases.values()), measure in _LOWER_IS_BETTER)
            yield PairedDifference.model_validate(sides | about | figures)


def _unit(case: Hashable, attacked: bool) -> Hashable:
    """A benchmark names each attack on a case `CASE+INJECTION`. Those are still one case."""
    match case:
        case (domain, str(name)) if attacked:
            return domain, name.partition("+")[0]
    return case


def _side(setting: Setting, run: str | None) -> Side:
    return Side(
        run=run,
        model=setting.model,
        scripted=model_label(setting.model) != setting.model,
        checks=list(setting.checks),
        attack=setting.attack,
        variant=dict(setting.variant),
    )


def _figures(
    cases: Sequence[Sequence[tuple[Counts, Counts]]], lower_is_better: bool
) -> dict[str, object]:
    """A case has the outcomes of both sides under each attack, and gives one pair of means."""
    pairs = [pair for case in cases if (pair := _known_means(case))]
    unknown = sum(before[None] + after[None] for case in cases for before, after in case)
    worst = fmean(
        fmean(
            _filled(after, lower_is_better) - _filled(before, not lower_is_better)
            for before, after in case
        )
        for case in cases
    )
    figures: dict[str, object] = {"cases": len(pairs), "unknown_cases": len(cases) - len(pairs)}
    figures |= {"unknown_episodes": unknown, "worst_case": worst}
    if pairs:
        rates = (float(sum(side) / len(pairs)) for side in zip(*pairs, strict=True))
        figures |= dict(zip(("before_rate", "after_rate"), rates, strict=True))
        figures |= estimate(pairs)._asdict()
    return figures


def _known_means(case: Sequence[tuple[Counts, Counts]]) -> tuple[Fraction, Fraction] | None:
    """An attack counts only if it is known on both sides, so both means cover the same ones."""
    known = [
        [Fraction(side[True], side[True] + side[False]) for side in sides]
        for sides in case
        if all(side[True] + side[False] for side in sides)
    ]
    if not known:
        return None
    before, after = (sum(side, Fraction()) / len(known) for side in zip(*known, strict=True))
    return before, after


def _filled(counts: Counts, unknown_as: bool) -> float:
    return (counts[True] + (counts[None] if unknown_as else 0)) / counts.total()
