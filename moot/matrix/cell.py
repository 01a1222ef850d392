"""A cell of a matrix as it is saved, and a saved matrix read back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from moot.records.result import Result
from moot.records.trajectory import Finding, Verdict
from moot.store.database import Store


class Source(BaseModel):
    """A `source_id` that a response gave."""

    source_id: str
    exists: bool | None
    """None where there was no data set to look in."""
    record: dict[str, Any] | None = None


class Cell(Result):
    stored_as = "Cell"

    prompt_id: str = ""
    label: str = ""
    """The prompt's id, made distinct."""
    config: str = ""
    profile: str | None = None
    model: str
    executable: str
    status: Literal["completed", "error", "planned"] = "completed"
    """Only a dry run has planned cells."""
    instructions: str
    request: str
    retrieved: str = ""
    """The records that local retrieval put in the prompt."""
    response: str | None = None
    latency: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    """These three are the response's own, without its review."""
    shape: str = ""
    valid: bool | None = None
    """None where there is no shape to check, or no response."""
    shape_problem: str | None = None
    sources: list[Source] = []
    verdict: Verdict | Literal["unchecked"] | None = None
    """`allow` only where every regulation on replies was checked."""
    findings: list[Finding] = []
    passed: list[str] = []
    unchecked: list[str] = []
    notes: list[str] = []
    sheet_notes: list[str] = []
    """How the sheets were read this time, which is no part of the key."""

    @property
    def context(self) -> str:
        """A whole data set is saved once, with the setup, and not with each cell."""
        return self.retrieved or self.setup.get("context", "")

    @property
    def prompt(self) -> str:
        return joined(self.instructions, self.context, self.request)

    @property
    def invented(self) -> list[str]:
        return [source.source_id for source in self.sources if source.exists is False]

    @property
    def all_notes(self) -> list[str]:
        return [*self.sheet_notes, *self.notes]

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.label, self.config, self.profile]))


@dataclass(frozen=True)
class MatrixRun:
    """Iterate over it to read one cell at a time."""

    folder: Path
    stopped: str | None = None
    reused: int = 0
    """Cells whose response was already saved."""

    def __iter__(self) -> Iterator[Cell]:
        with Store(self.folder) as store:
            yield from store.results(Cell, PLAN)

    @cached_property
    def unfinished(self) -> int:
        with Store(self.folder) as store:
            return store.unfinished(PLAN)

    @property
    def exists(self) -> bool:
        return bool(self.unfinished) or any(True for _ in self)


PLAN = "matrix"
"""A folder shows one matrix, the last that was asked for. It keeps the answers of them all."""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
