"""A matrix run into its folder, or only counted."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from moot.errors import InputError
from moot.jobs.progress import UNSEEN, Progress
from moot.jobs.runner import open_run
from moot.langsmith import tracing
from moot.matrix.cell import PLAN, Cell, MatrixRun
from moot.matrix.datasets import lines
from moot.matrix.executables import Engines
from moot.matrix.jobs import SLOT, CellJob, Planned
from moot.matrix.plan import Matrix
from moot.models.model import Model
from moot.store.database import Store

log = logging.getLogger("moot")


async def execute(matrix: Matrix, progress: Progress = UNSEEN) -> MatrixRun:
    """Raises InputError before anything is spent."""
    cells = matrix.cells
    models = [m for cell in cells for m in (cell.column.model, cell.judge) if m]
    async with open_run(matrix.limits, models, "matrix", PLAN) as runner:
        store = runner.store
        waiting = [cell for cell in cells if not store.done(cell.key)]
        unanswered = [cell for cell in waiting if not cell.answered(store)]
        columns = dict.fromkeys(cell.column for cell in unanswered)
        needed = [*(column.model for column in columns), *(cell.judge for cell in waiting[:1])]
        for model in filter(None, needed):
            model.prepare()
        _announce(unanswered, waiting[0].judge if waiting else None)
        starter = Engines(store.journal("uploads"), progress)
        engines = {column: await starter.start(column) for column in columns}
        jobs = [CellJob(cell, n, store, engines.get(cell.column)) for n, cell in enumerate(cells)]
        store.vacate(SLOT)
        progress.start(len(jobs), "cells")
        with tracing.off():
            stopped = await runner.run(PLAN, lambda: jobs, lambda _, cell: progress.advance(cell))
    return MatrixRun(store.folder, stopped, reused=len(cells) - len(unanswered))


def preview(matrix: Matrix) -> list[tuple[Cell, bool]]:
    """Each cell with a guess at its input tokens, and whether its response is already saved."""
    cells, saved = matrix.cells, set[Planned]()
    with suppress(InputError), Store(matrix.folder) as store:
        saved = {cell for cell in cells if cell.answered(store)}
    return [(_guessed(cell), cell in saved) for cell in cells]


def estimate(text: str) -> int:
    """Tokens, at four bytes each. A provider's own tokenizer would have to be downloaded."""
    return -(-len(text.encode()) // 4)


def address(model: Model) -> str:
    url = model.identity.get("base_url")
    return f"{model.name} at {url}" if url else model.name


def _guessed(planned: Planned) -> Cell:
    cell, column = planned.blank(), planned.column
    cell.status, cell.input_tokens = "planned", estimate(cell.prompt)
    if column.data and column.retrieves:
        size = f"{len(column.data.records):,} records (about {estimate(column.data.text):,} tokens)"
        if column.config.executable == "Thread":
            cell.input_tokens += estimate(
                lines(islice(column.data.records.values(), column.nearest))
            )
            cell.notes.append(f"A Thread has {size} uploaded or indexed, once.")
        else:
            cell.notes.append(f"Embeddings has {size} indexed by {column.embedder}, once.")
    return cell


def _announce(cells: Iterable[Planned], judge: Model | None) -> None:
    sent: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        column = cell.column
        if column.model and not column.model.embedded:
            parts = ["prompts", "user data"] if cell.profile else ["prompts"]
            if column.data and (column.context or column.retrieves):
                parts.append(f"records of {column.data.file}")
            sent[address(column.model)] |= dict.fromkeys(parts)
    if judge and not judge.embedded:
        sent[address(judge)]["requests and replies to review"] = None
    for where, what in sent.items():
        log.info("Sending to %s: %s.", where, ", ".join(what))
