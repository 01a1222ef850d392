"""The summary and the differences as tables for a paper, before they are given a format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from moot.records.setting import checks_label, model_label
from moot.report import differences
from moot.report.recordings import notes_on_recordings
from moot.report.summary import note_on_grading, note_on_hazards
from moot.report.text import count
from moot.store.comparison import Comparison
from moot.store.differences import PairedDifference
from moot.store.run import Run
from moot.store.statistics import MEASURES, RATE_INTERVAL, Rate, Summary, without_harm_label
from moot.store.tables import flat_difference, flat_summary

Results = Run | Comparison

RATES_ARE = f"Rates are means over cases, with 95% intervals ({RATE_INTERVAL})."


@dataclass
class PaperTable:
    """All its text is plain, and is escaped by whatever writes it."""

    caption: str
    headers: Sequence[str]
    labels: int
    """How many columns, from the left, hold names and not figures."""
    sections: list[tuple[str, list[list[str]]]]
    """Rows under a heading, which may be empty."""
    notes: list[str] = field(default_factory=list)


NO_DIFFERENCES = PaperTable(
    "Paired differences",
    differences.HEADERS,
    1,
    [],
    ["There are none, since no two settings were compared on the same cases."],
)


def runs_of(results: Results) -> dict[str, Run]:
    """By the name that tells them apart. A single run needs none."""
    return results.runs if isinstance(results, Comparison) else {"": results}


def named_rows(
    results: Results, *, by_domain: bool = False
) -> list[tuple[dict[str, str], Summary]]:
    """Each row of the summary, with the axes that name it. Every row has the same axes."""
    rows = [
        (name, row)
        for name, run in runs_of(results).items()
        for row in (run.summary_by_domain if by_domain else run.summary)
    ]
    axes = [
        {"run": name, "domain": row.domain or "", "model": model_label(row.model)}
        | {"checks": checks_label(row.checks), "attack": row.attack or ""}
        | row.variant
        for name, row in rows
    ]
    used = [
        name for name in dict.fromkeys(n for a in axes for n in a) if any(a.get(name) for a in axes)
    ]
    return [
        ({name: named.get(name) or "-" for name in used}, row)
        for named, (_, row) in zip(axes, rows, strict=True)
    ]


def summary_tables(results: Results) -> list[PaperTable]:
    notes = [RATES_ARE, "The counts are episodes.", *caveats(results)]
    by_domain = named_rows(results, by_domain=True)
    domains = list(dict.fromkeys(str(row.domain) for _, row in by_domain))
    caption = f"Outcomes in {', '.join(domains)}" if domains else "No episode has finished"
    tables = [_summary_table(caption, named_rows(results), notes)]
    if len(domains) > 1:
        tables.append(_summary_table("Outcomes by domain", by_domain, notes))
    return tables


def _summary_table(
    caption: str, rows: Sequence[tuple[dict[str, str], Summary]], notes: list[str]
) -> PaperTable:
    axes = list(rows[0][0]) if rows else []
    if len({row.model for _, row in rows}) == 1:
        axes.remove("model")  # The notes name it.
    measures = [
        name
        for name in MEASURES
        if any(getattr(row, name).of or getattr(row, name).unknown for _, row in rows)
    ]
    cells = [
        [*(named[a] for a in axes), *(_rate(getattr(row, m)) for m in measures), str(row.errors)]
        for named, row in rows
    ]
    headers = [*axes, *(MEASURES[name] for name in measures), "errors"]
    return PaperTable(caption, headers, len(axes), [("", cells)], notes)


def _rate(rate: Rate) -> str:
    if rate.rate is None or rate.low is None or rate.high is None:
        return str(rate)
    unknown = f", {rate.unknown} unknown" if rate.unknown else ""
    interval = f"{rate.low * 100:.0f}\N{EN DASH}{rate.high * 100:.0f}"
    return f"{rate.rate:.0%} ({interval}), {rate.count}/{rate.of}{unknown}"


def difference_tables(results: Results) -> list[PaperTable]:
    """None if nothing was set against anything."""
    if not (found := results.differences):
        return []
    groups = differences.by_title(found)
    names_methods = len({(row.interval, row.test) for row in found if row.test}) > 1
    marks = _marks(found) if names_methods else {}
    sections = [(title, [_marked(row, marks) for row in rows]) for title, rows in groups]
    notes = [differences.methods(found)]
    notes += [f"[{mark}] {interval} and {test}." for (interval, test), mark in marks.items()]
    notes += [f"{title}. {note}" for title, rows in groups for note in differences.left_out(rows)]
    notes += caveats(results)
    return [PaperTable("Paired differences", differences.HEADERS, 1, sections, notes)]


def _marks(found: Sequence[PairedDifference]) -> dict[tuple[str | None, str | None], str]:
    """A letter for each method, which says which rows it was used for."""
    used = sorted((row.interval, row.test) for row in found if row.test)
    return {method: chr(ord("a") + n) for n, (method, _) in enumerate(groupby(used))}


def _marked(row: PairedDifference, marks: dict[tuple[str | None, str | None], str]) -> list[str]:
    measure, *figures = differences.cells(row)
    mark = marks.get((row.interval, row.test))
    return [f"{measure} [{mark}]" if mark else measure, *figures]


def summary_rows(results: Results) -> list[dict[str, object]]:
    """For a spreadsheet: each domain's rows if there are several domains, and then the totals."""
    rows: list[dict[str, object]] = []
    for name, run in runs_of(results).items():
        several = len({row.domain for row in run.summary_by_domain}) > 1
        for row in [*run.summary_by_domain, *(run.summary if several else ())]:
            cells = flat_summary(row)
            for measure in MEASURES:
                # A spreadsheet sums an empty cell as 0, which would read as no harm.
                if cells[measure] is None:
                    cells[measure] = "unknown" if getattr(row, measure).unknown else "n/a"
            place: dict[str, object] = {"run": name} if name else {}
            about = {"unfinished_in_run": run.unfinished, "interval": RATE_INTERVAL}
            rows.append(place | {"domain": row.domain or "all"} | cells | about)
    axes = [axis for run in runs_of(results).values() for r in run.summary for axis in r.variant]
    first = [
        name
        for name in ("run", "domain", "model", "checks", "attack", *axes)
        if any(name in row for row in rows)
    ]
    return [dict.fromkeys(first) | row for row in rows]


def difference_rows(results: Results) -> list[dict[str, object]]:
    unfinished = sum(run.unfinished for run in runs_of(results).values())
    return [
        flat_difference(row)
        | ({"difference": "unknown"} if row.difference is None else {})
        | {"unfinished_in_run": unfinished}
        for row in results.differences
    ]


def caveats(results: Results) -> list[str]:
    """What a reader must know who sees the figures without the run."""
    return [
        f"{name.capitalize()} run. {note}" if name else note
        for name, run in runs_of(results).items()
        for note in _caveats(run)
    ]


def _caveats(run: Run) -> Iterator[str]:
    rows = run.summary
    if rows:
        yield f"Planner: {', '.join(dict.fromkeys(model_label(row.model) for row in rows))}."
    yield from note_on_hazards(run)
    if domains := without_harm_label(run.summary_by_domain):
        yield f"No label for harm in {', '.join(domains)}."
    yield from (note for note, _ in notes_on_recordings(run))
    if judges := sorted({name for row in rows for name in row.graded_by} - {"world"}):
        yield f"Graded by a model: {', '.join(judges)}."
    yield from note_on_grading(run)
    if unchecked := {name for row in rows for name in row.unchecked}:
        yield f"Unchecked for want of a judge: {count(len(unchecked), 'prose regulation')}."
    totals = {
        "With tools that a model emulated": sum(row.emulated for row in rows),
        "Ungraded": sum(row.ungraded for row in rows),
        "Cut short by a limit": sum(row.at_step_limit + row.at_turn_limit for row in rows),
        "Ended in error": sum(row.errors for row in rows),
        "Not finished": run.unfinished,
    }
    yield from (f"{what}: {count(n, 'episode')}." for what, n in totals.items() if n)
    if run.stopped:
        yield "The run was stopped early."
