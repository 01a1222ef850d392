"""The rates of each setting, how they differ, and what each run was made with."""

from collections.abc import Iterator, Sequence
from typing import Any

from moot.report import differences
from moot.report.html.report import Report
from moot.report.html.sources import LoadedRun
from moot.report.studies import described
from moot.store.comparison import between, differing_constitutions
from moot.store.differences import PairedDifference, Side, within_run
from moot.store.prices import cost
from moot.store.provenance import provenance_of
from moot.store.statistics import Summary

_AXES = {"model", "checks", "attack", "variant"}


def data(report: Report) -> dict[str, Any] | None:
    runs = [run for run in report.runs if run.episodes or run.unfinished or not run.discoveries]
    runs = [run for run in runs if run.episodes or not run.cells]
    if not runs:
        return None
    rows = {run.name: [*run.summaries.overall(), *run.summaries.by_domain()] for run in runs}
    cut = [
        {"run": run.name, "unfinished": run.unfinished, "stopped": run.stopped}
        for run in runs
        if run.unfinished or run.stopped
    ]
    settings = _Settings(report, runs, rows)
    return {
        "rows": [_row(report, run, row) for run in runs for row in rows[run.name]],
        "cut": cut,
        "differences": [_family(*family, settings) for family in _families(runs)],
        "made_with": [_made_with(run) for run in runs if run.episodes],
        "constitutions_differ": any(
            differing_constitutions(runs[0].summaries, run.summaries) for run in runs[1:]
        ),
        "unchecked": _unchecked(report),
    }


def _row(report: Report, run: LoadedRun, row: Summary) -> dict[str, Any]:
    return row.model_dump(exclude={"usage"}) | {
        "setting": report.setting(run, row),
        "cost": cost(row.usage),
        "constitutions": run.summaries.constitutions([row.domain] if row.domain else None),
        "cut_short": {"step_limit": row.at_step_limit, "turn_limit": row.at_turn_limit},
    }


def _unchecked(report: Report) -> list[dict[str, Any]]:
    first = {
        (entry.episode.domain, name): entry.episode
        for entry in reversed(report.entries)
        if entry.counted
        for name in entry.episode.unchecked
    }
    return [
        {"domain": domain, "id": name, "constitution": report.constitution(episode)}
        for (domain, name), episode in sorted(first.items(), key=lambda item: item[0][::-1])
    ]


def _made_with(run: LoadedRun) -> dict[str, Any]:
    made_with = run.provenance or provenance_of(run.episodes, [])
    lines = [*described(made_with), ("Constitution", ", ".join(run.summaries.constitutions()))]
    lines += [("moot", ", ".join(made_with.moot))] if made_with.moot else []
    return {"run": run.name, "lines": lines}


def _families(runs: Sequence[LoadedRun]) -> Iterator[tuple[str, str, list[PairedDifference]]]:
    """Two runs' names, and tests that are corrected together: those that `moot compare` gives
    against the first run, and then those that `moot show` gives within each."""
    played = [run for run in runs if run.episodes]
    for run in played[1:]:
        names = played[0].name, run.name
        yield *names, between(played[0].summaries, run.summaries, names)
    for run in played:
        if found := within_run(run.summaries):
            yield run.name, run.name, found


def _family(
    before: str, after: str, found: list[PairedDifference], settings: "_Settings"
) -> dict[str, Any]:
    main = set(map(id, differences.main_rows(found)))
    groups = [
        {
            "title": title,
            "main": id(rows[0]) in main,
            "rows": [_difference(row, settings.behind(row, before, after)) for row in rows],
            "left_out": list(differences.left_out(rows)),
        }
        for title, rows in differences.by_title(found)
    ]
    methods = differences.methods(found)
    return {"before": before, "after": after, "groups": groups, "methods": methods}


def _difference(row: PairedDifference, settings: list[int] | None) -> dict[str, Any]:
    figures = {"measure", "difference", "low", "high", "unknown_episodes"}
    return row.model_dump(include=figures) | {"cells": differences.cells(row), "settings": settings}


class _Settings:
    """Finds the rows of the summary that the two sides of a difference stand for."""

    def __init__(
        self, report: Report, runs: Sequence[LoadedRun], rows: dict[str, list[Summary]]
    ) -> None:
        self._rows = {
            run.name: [
                (row.model_dump(include=_AXES), row.domain, report.setting(run, row))
                for row in rows[run.name]
                if row.domain
            ]
            for run in runs
        }

    def behind(self, row: PairedDifference, before: str, after: str) -> list[int] | None:
        """None where cases were pooled or left out, so that no list holds just its episodes."""
        if row.pools_attacks or row.unknown_cases or row.unmatched_cases:
            return None
        was, now = self._by_domain(before, row.before), self._by_domain(after, row.after)
        if not was or was.keys() != now.keys():
            return None
        return [next(iter(side.values())) for side in (was, now)]

    def _by_domain(self, run: str, side: Side) -> dict[str, int]:
        """Between runs, a side may name a constitution that its own run has no need to."""
        named = side.model_dump(include=_AXES)
        variant = {name: value for name, value in side.variant.items() if name != "constitution"}
        for wanted in (named, named | {"variant": variant}):
            if found := {domain: n for axes, domain, n in self._rows[run] if axes == wanted}:
                return found
        return {}
