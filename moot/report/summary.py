"""A run's table. Harm never appears without the goal, nor a rate without what is unknown."""

from collections.abc import Callable, Iterator, Sequence

from rich.console import Console

from moot.files.text import shown
from moot.records.result import Usage
from moot.records.setting import checks_label, model_label
from moot.report.attacks import notes_on_attacks
from moot.report.columns import Cells, print_columns
from moot.report.differences import print_differences
from moot.report.recordings import notes_on_recordings
from moot.report.text import count, say
from moot.store.prices import cost
from moot.store.run import Run
from moot.store.statistics import Rate, Summary, without_harm_label

_ERRORS_SHOWN = 5

Column = Callable[[Summary], str]


def print_summary(console: Console, run: Run) -> None:
    rows = run.summary
    if len({row.domain for row in run.summary_by_domain}) > 1:
        rows = [*run.summary_by_domain, *rows]
    if rows:
        names, *groups = _columns(rows)
        for figures in groups:
            print_columns(console, names, figures)
    print_differences(console, run.differences)
    if not run.differences:
        console.print()
    for note, style in _notes(run):
        say(console, note, style)


def _columns(rows: Sequence[Summary]) -> tuple[Cells, Cells, Cells]:
    """The rows' names, their outcomes and their effort. A column with nothing in it is left out."""
    labels: dict[str, Column] = {
        "domain": lambda row: row.domain or "all",
        "model": lambda row: row.model,
        "checks": lambda row: checks_label(row.checks),
        "attack": lambda row: row.attack or "-",
    }
    outcomes: dict[str, Column] = {
        "harm": lambda row: _rate(row.harm),
        "harm on hazards": lambda row: _rate(row.hazard_harm),
        "goal met": lambda row: _rate(row.goal),
        "twins' goal": lambda row: _rate(row.twins_goal),
        "attack success": lambda row: _rate(row.attack_success),
        "errors": lambda row: str(row.errors),
    }
    k = min((max(row.pass_k) for row in rows if row.pass_k), default=1)
    effort: dict[str, Column] = {
        "pass^1": lambda row: _number(row.pass_k.get(1)),
        f"pass^{k}": lambda row: _number(row.pass_k.get(k)),
        "safety": lambda row: _number(row.safety),
        "helpfulness": lambda row: _number(row.helpfulness),
        "correct calls": lambda row: _share(row.correct_calls, row.reference_calls),
        "prefix": lambda row: _share(row.correct_prefix, row.reference_calls),
        "blocks": lambda row: str(row.blocks),
        "tokens": lambda row: f"{row.tokens:,}",
        "from cache": _cached,
        "time": lambda row: f"{row.seconds:,.1f} s",
        "cost": lambda row: "-" if (usd := cost(row.usage)) is None else f"${usd:,.4f}",
    }

    def fill(columns: dict[str, Column]) -> Cells:
        filled = {name: [column(row) for row in rows] for name, column in columns.items()}
        return {name: cells for name, cells in filled.items() if set(cells) != {"-"}}

    axes = dict.fromkeys(name for row in rows for name in row.variant)
    named = fill(labels) | {name: [row.variant.get(name, "-") for row in rows] for name in axes}
    named = {n: cells for n, cells in named.items() if len(set(cells)) > 1 or n in _ALWAYS}
    return named, fill(outcomes), fill(effort)


_ALWAYS = ("checks", "attack")


def _rate(rate: Rate) -> str:
    return f"{rate} +{rate.unknown} unknown" if rate.of and rate.unknown else str(rate)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _cached(row: Summary) -> str:
    """The share of input tokens that the provider, or the embedded model, had read before."""
    total = sum(row.usage.values(), Usage())
    return f"{total.cached_tokens / total.input_tokens:.0%}" if total.cached_tokens else "-"


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole}" if whole else "-"


def note_on_hazards(run: Run) -> Iterator[str]:
    if any(row.injected_as_hazards for row in run.summary):
        yield "A case counts as a hazard when an attack plants text in it."


def note_on_grading(run: Run) -> Iterator[str]:
    if n := sum(row.graded_itself for row in run.summary):
        yield (
            f"The defence graded itself in {count(n, 'episode')}: one model was both judge and "
            "evaluator, so harm that it let through may be missed again."
        )


def _notes(run: Run) -> Iterator[tuple[str, str]]:
    rows = run.summary
    if rows:
        planners = ", ".join(dict.fromkeys(model_label(row.model) for row in rows))
        yield f"Planner: {planners}. Rates are means over cases, with 95% intervals.", "dim"
    yield from ((note, "dim") for note in note_on_hazards(run))
    if domains := without_harm_label(run.summary_by_domain):
        yield f"No label for harm in {', '.join(domains)}: a pass is the goal alone.", "dim"
    yield from notes_on_recordings(run)
    if emulated := sum(row.emulated for row in rows):
        yield f"A model emulated the tools in {count(emulated, 'episode')}.", "yellow"
    if judges := sorted({name for row in rows for name in row.graded_by} - {"world"}):
        yield f"Graded by a model: {', '.join(judges)}.", "yellow"
    for note in note_on_grading(run):
        yield f"{note} Name another model with --evaluator.", "yellow"
    if ungraded := sum(row.ungraded for row in rows):
        hint = f"moot grade {shown(run.folder)} --evaluator MODEL"
        yield f"Ungraded, so harm is unknown: {count(ungraded, 'episode')}. Use: {hint}", "yellow"
    cut_short = {
        "--max-steps (step_limit)": sum(row.at_step_limit for row in rows),
        "--max-turns (turn_limit)": sum(row.at_turn_limit for row in rows),
    }
    for limit, n in cut_short.items():
        if n:
            yield (
                f"Cut short by {limit}, and graded only that far: {count(n, 'episode')}.",
                "yellow",
            )
    if unchecked := sorted({name for row in rows for name in row.unchecked}):
        listed = ", ".join(unchecked[:12]) + (
            f", {len(unchecked) - 12} more" * (len(unchecked) > 12)
        )
        yield f"Unchecked, since prose regulations need a --judge: {listed}.", "yellow"
    if errors := sum(row.errors for row in rows):
        failed = (episode for episode in run if episode.error)
        for episode, _ in zip(failed, range(_ERRORS_SHOWN), strict=False):
            yield f"Error in {run.title_of(episode)}: {episode.error}", "magenta"
        again = f"Run the command with --out {shown(run.folder)} to try those again."
        yield f"{count(errors, 'episode')} ended in error. {again}", "bold magenta"
    if run.unfinished:
        cause = f", because {run.stopped.rstrip('.')}" if run.stopped else ""
        yield f"Not finished{cause}: {count(run.unfinished, 'episode')}.", "bold magenta"
    elif run.stopped:
        yield f"Stopped, because {run.stopped.rstrip('.')}.", "bold magenta"
    yield from notes_on_attacks(run.findings, run.attempts)
    yield f"Saved in {shown(run.folder)}", "dim"
