"""A matrix, run as its options ask."""

from moot.jobs.progress import UNSEEN, Progress
from moot.matrix import agents, execution
from moot.matrix.cell import Cell, MatrixRun
from moot.matrix.plan import Matrix

MatrixResult = MatrixRun | agents.AgentMatrix | list[tuple[Cell, bool]]
"""Responses; episodes, with a domain; or in a dry run each cell, and whether it is saved."""


async def run_matrix(matrix: Matrix, progress: Progress = UNSEEN) -> MatrixResult:
    if matrix.dry_run:
        return agents.preview(matrix) if matrix.domain else execution.preview(matrix)
    return await (agents.execute if matrix.domain else execution.execute)(matrix, progress)
