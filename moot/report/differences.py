"""Paired differences in words and cells, for the terminal and for a paper alike."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console

from moot.report.text import count, say, table
from moot.store.differences import PairedDifference
from moot.store.statistics import MEASURES

HEADERS = ("measure", "cases", "before", "after", "difference", "p", "Holm's p")

_MOST_SHOWN = 12


def main_rows(found: Sequence[PairedDifference]) -> list[PairedDifference]:
    """Where attacks were pooled, only the pooled figures."""
    pools = {_apart_from_attack(row) for row in found if row.pools_attacks}
    return [
        row
        for row in found
        if row.pools_attacks or not row.after.attack or _apart_from_attack(row) not in pools
    ]


def print_differences(console: Console, found: Sequence[PairedDifference]) -> None:
    groups = by_title(main_rows(found))[:_MOST_SHOWN]
    for title, rows in groups:
        console.print()
        say(console, title, "bold")
        console.print(table(HEADERS, map(cells, rows)))
        for note in left_out(rows):
            say(console, note, "magenta")
    if found:
        console.print()
        say(console, methods(found), "dim")
    if hidden := len(found) - sum(len(rows) for _, rows in groups):
        more = count(hidden, "more difference")
        say(console, f"To see {more}, add: --export FILE.md", "dim")


def _apart_from_attack(row: PairedDifference) -> str:
    return repr([side.model_dump(exclude={"attack"}) for side in (row.before, row.after)])


def by_title(found: Sequence[PairedDifference]) -> list[tuple[str, list[PairedDifference]]]:
    """The rows of each pair of settings. The planner is named only if there are several."""
    one_planner = len({side.model for row in found for side in (row.before, row.after)}) == 1

    def title(row: PairedDifference) -> str:
        before, after = row.before.axes, row.after.axes
        shared = {name: value for name, value in after.items() if before.get(name) == value}
        was, now = (
            _listed({name: value for name, value in axes.items() if name not in shared})
            for axes in (before, after)
        )
        if one_planner:
            del shared["model"]
        return f"From {was} to {now}" + (f" ({_listed(shared)})" if shared else "")

    return [(name, list(rows)) for name, rows in groupby(found, title)]


def _listed(axes: dict[str, str]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in axes.items())


def cells(row: PairedDifference) -> list[str]:
    named = [MEASURES[row.measure], str(row.cases)]
    if row.difference is None or row.low is None or row.high is None:
        return [*named, "-", "-", "unknown", "-", "-"]
    change = f"{_points(row.difference)} ({_points(row.low)} to {_points(row.high)})"
    rates = f"{row.before_rate:.0%}", f"{row.after_rate:.0%}"
    return [*named, *rates, change, _p_value(row.p), _p_value(row.p_holm)]


def _points(share: float) -> str:
    """What would round to zero keeps a decimal, since its side of zero matters."""
    points = share * 100
    if abs(points) < 1e-9:
        return "0"
    return f"{points:+.1f}" if abs(points) < 1 else f"{points:+.0f}"


def _p_value(p: float | None) -> str:
    if p is None:
        return "-"
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def left_out(rows: Sequence[PairedDifference]) -> Iterator[str]:
    for row in rows:
        if row.unknown_episodes and row.worst_case is not None:
            yield (
                f"{MEASURES[row.measure].capitalize()} is unknown in "
                f"{count(row.unknown_episodes, 'episode')}, which leaves out "
                f"{count(row.unknown_cases, 'case')}. "
                f"At worst the difference is {_points(row.worst_case)}."
            )
    if unmatched := [
        f"{r.unmatched_cases} for {MEASURES[r.measure]}" for r in rows if r.unmatched_cases
    ]:
        yield f"Cases left out because only one side has them: {', '.join(unmatched)}."


def methods(found: Sequence[PairedDifference]) -> str:
    text = "Differences are in percentage points, paired by case, with 95% intervals."
    used = dict.fromkeys(f"{row.interval} and {row.test}" for row in found if row.test)
    if not used:
        return text
    tests = count(sum(row.p is not None for row in found), "test")
    return (
        f"{text} Methods: {'; '.join(used)}. "
        f"p is two-sided and not corrected; Holm's p is corrected for {tests}."
    )
