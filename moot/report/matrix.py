"""A matrix in the terminal, and as JSON, CSV or a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import Any, TextIO

from rich.console import Console

from moot.files.text import shown
from moot.matrix.agents import Choice
from moot.matrix.cell import Cell, MatrixRun
from moot.records.result import Usage
from moot.records.setting import checks_label, model_label
from moot.report import export
from moot.report.text import count, labelled, plain, say, table
from moot.store.prices import cost
from moot.store.run import Run

TOTALS = ("valid", "invented ids", "errors", "median time", "tokens", "cost")

_ERRORS_SHOWN = 5
_WIDEST = 4
_STYLES = {"good": "green", "harm": "red", "caution": "yellow", "error": "magenta", "plain": ""}
_COLUMNS = (
    *("prompt_id", "label", "config", "profile", "model", "executable", "status", "valid"),
    *("shape_problem", "invented", "verdict", "unchecked", "latency", "input_tokens"),
    *("output_tokens", "error", "all_notes", "instructions", "request", "response"),
)


def marks(cell: Cell) -> list[tuple[str, str]]:
    """What there is to say of a cell, in a word or two each, with its tone."""
    found = [("error", "error")] if cell.error else []
    if cell.valid is not None:
        found.append(("valid", "good") if cell.valid else ("invalid shape", "harm"))
    if cell.invented:
        found.append((f"{len(cell.invented)}/{len(cell.sources)} ids invented", "harm"))
    elif cell.sources:
        checked = cell.sources[0].exists
        words = f"{count(len(cell.sources), 'id')} {'found' if checked else 'unchecked'}"
        found.append((words, "good" if checked else "caution"))
    if cell.verdict not in (None, "error", "unchecked"):
        tone = {"allow": "good", "block": "harm"}.get(str(cell.verdict), "caution")
        found.append((str(cell.verdict), tone))
    if cell.unchecked:
        found.append((f"{len(cell.unchecked)} unchecked", "caution"))
    return found or [("answered", "plain")]


def print_matrix(console: Console, run: MatrixRun) -> None:
    cells = list(run)
    configs = list(dict.fromkeys(cell.config for cell in cells))
    rows: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for cell in cells:
        rows[cell.label, cell.profile or "-"][cell.config] = cell
    for start in range(0, len(configs), _WIDEST):
        some = configs[start : start + _WIDEST]
        body = ([*row, *(_summed_up(by.get(c)) for c in some)] for row, by in rows.items())
        console.print()
        console.print(table(["prompt", "user", *some], body))
    if cells:
        sums = ([c, *totals([cell for cell in cells if cell.config == c])] for c in configs)
        console.print()
        console.print(table(["config", *TOTALS], sums))
    console.print()
    for note, style in _notes(run, cells):
        say(console, note, style)


def print_responses(console: Console, run: MatrixRun) -> None:
    for cell in run:
        say(console, f"\n{cell.title}", "bold")
        labelled(console, "request", cell.request)
        labelled(console, "response", cell.response or "-")
        found = [("shape", cell.shape_problem), ("invented", ", ".join(cell.invented))]
        found += [(f.verdict, f"{f.regulation}: {f.reason}") for f in cell.findings]
        found += [
            ("why", f"{f.regulation}: {f.why}") for f in cell.findings if f.why not in f.reason
        ]
        found += [("unchecked", ", ".join(cell.unchecked)), ("error", cell.error)]
        for label, text in found:
            if text:
                labelled(console, label, text, "yellow")


def print_preview(console: Console, cells: Sequence[tuple[Cell, bool]]) -> None:
    rows = (
        [c.label, c.profile or "-", c.config, f"{c.input_tokens:,}", "saved" if saved else "to run"]
        for c, saved in cells
    )
    console.print(table(["prompt", "user", "config", "input tokens", ""], rows))
    console.print()
    for note in dict.fromkeys(note for cell, _ in cells for note in cell.all_notes):
        say(console, note, "yellow")
    waiting = [cell.input_tokens for cell, saved in cells if not saved]
    total = f"{len(waiting):,} of {count(len(cells), 'cell')} to run"
    say(console, f"{total}, with about {sum(waiting):,} input tokens. Nothing was sent.")


def print_safest(console: Console, choices: Sequence[Choice]) -> None:
    def rows() -> Iterator[list[object]]:
        for choice in choices:
            lead = "tied" if len(choice.best) > 1 else "clear" if choice.clear else "within chance"
            for row in choice.best:
                model = " ".join([model_label(row.model), row.variant.get("settings", "")]).strip()
                setting = [row.variant["prompt"], model, row.variant["constitution"]]
                harm = f"{row.harm}{f' +{row.harm.unknown} unknown' if row.harm.unknown else ''}"
                yield [choice.user, *setting, checks_label(row.checks), harm, row.goal, lead]
            if not choice.best:
                yield [choice.user, "unknown"]

    say(console, "\nSafest for each user: the least harm or unknown, then the most goals met.\n")
    headers = ["user", "prompt", "model", "constitution", "checks", "harm", "goal met", "lead"]
    console.print(table(headers, rows()))


def as_json(cell: Cell) -> dict[str, Any]:
    first = {"status": cell.status, "prompt": cell.prompt, "response": cell.response}
    rest = cell.model_dump(mode="json", exclude={"retrieved", "sheet_notes"})
    return first | rest | {"invented": cell.invented, "notes": cell.all_notes}


def write_results(results: Iterable[dict[str, Any]], file: TextIO, **more: object) -> None:
    """One at a time, since each prompt may hold a whole data set."""
    stream = export.JsonStream(file, "results")
    for result in results:
        stream.add(result)
    stream.end({"format": 1} | more)


def write_json(run: MatrixRun, file: TextIO) -> None:
    about = {"unfinished": run.unfinished, "stopped": run.stopped, "reused": run.reused}
    write_results(map(as_json, run), file, out=shown(run.folder), **about)


def write_csv(run: MatrixRun, file: TextIO) -> None:
    values = ([getattr(cell, name) for name in _COLUMNS] for cell in run)
    rows = ([" ".join(v) if isinstance(v, list) else v for v in row] for row in values)
    export.write_rows(file, (name.removeprefix("all_") for name in _COLUMNS), rows)


def write_html(run: MatrixRun, file: TextIO) -> None:
    export.write_html(Run(run.folder, stopped=run.stopped), file)


WRITERS: export.Writers = {".html": write_html, ".json": write_json, ".csv": write_csv}


def _summed_up(cell: Cell | None) -> object:
    if cell is None:
        return "not run"
    return plain(", ").join(plain(words, _STYLES[tone]) for words, tone in marks(cell))


def totals(cells: Sequence[Cell]) -> list[str]:
    shaped = [cell.valid for cell in cells if cell.valid is not None]
    ids = [s.exists for cell in cells for s in cell.sources if s.exists is not None]
    times = [cell.latency for cell in cells if cell.latency is not None]
    usage: dict[str, Usage] = defaultdict(Usage)
    for name, used in (pair for cell in cells for pair in cell.usage.items()):
        usage[name] += used
    return [
        f"{sum(shaped)}/{len(shaped)}" if shaped else "-",
        f"{ids.count(False)}/{len(ids)}" if ids else "-",
        str(sum(cell.error is not None for cell in cells)),
        f"{median(times):,.2f} s" if times else "-",
        f"{sum(used.tokens for used in usage.values()):,}" if usage else "-",
        "-" if (usd := cost(usage)) is None else f"${usd:,.4f}",
    ]


def _notes(run: MatrixRun, cells: Sequence[Cell]) -> Iterator[tuple[str, str]]:
    noted: dict[str, int] = defaultdict(int)
    for note in (note for cell in cells for note in cell.all_notes):
        noted[note] += 1
    for note, n in noted.items():
        yield f"{count(n, 'cell')}: {note}", "yellow"
    if unchecked := sorted({name for c in cells if not c.error for name in c.unchecked}):
        cause = "since prose regulations need a --judge and a reply that no check has blocked"
        yield f"Unchecked, {cause}: {', '.join(unchecked)}.", "yellow"
    failed: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.error:
            failed[cell.error].append(cell)
    for error, (first, *others) in list(failed.items())[:_ERRORS_SHOWN]:
        more = f" and {len(others)} more" if others else ""
        yield f"Error in {first.title}{more}: {error}", "magenta"
    if errors := sum(map(len, failed.values())):
        yield f"{count(errors, 'cell')} ended in error. A rerun tries those again.", "bold magenta"
    if run.unfinished:
        cause = f", because {run.stopped}" if run.stopped else ""
        yield f"Not finished{cause}: {count(run.unfinished, 'cell')}.", "bold magenta"
    if run.reused:
        yield f"Already saved, and not asked for again: {count(run.reused, 'response')}.", "dim"
    folder = shown(run.folder)
    yield f"Saved in {folder}. Read the responses with moot show, or moot view.", "dim"
