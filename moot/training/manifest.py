"""An export's folder: which files it has, where each line came from, and what was held out."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from moot.errors import InputError, Problem
from moot.files.document import explain, json_value
from moot.files.text import read_text, shown
from moot.files.writing import replacing
from moot.records.case import Kind
from moot.training import lines

M = TypeVar("M", bound=BaseModel)
Method = Literal["supervised", "dpo"]

MANIFEST = "manifest.json"
QUESTIONS, TRAJECTORIES, PREFERENCES = "questions.jsonl", "trajectories.jsonl", "preferences.jsonl"
HELD_OUT = "held-out"
JOBS = "jobs.json"

_MAX_BYTES = 200_000_000


class Origin(BaseModel):
    domain: str
    case: str | None = None
    kind: Kind | None = None
    source: Literal["constitution", "corrected", "model", "script"]
    """`corrected` is a model that was stopped on the way; `model`, one that never was."""
    model: str | None = None
    unchecked: list[str] = []
    """Prose regulations that covered one of its steps, and that no judge checked."""


class Manifest(BaseModel):
    format: Literal[1]
    episodes: int
    files: dict[str, list[Origin]]
    """An origin for each line, since OpenAI's formats have no room for one."""
    training: dict[str, list[str]]
    held_out: dict[str, list[str]]
    """Case ids by domain, since two domains may use the same id."""
    left_out: dict[str, dict[str, int]]
    """For episodes, and for each file: how many, by reason."""


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        fix = "Write one with: moot learn export RUN --out DIR"
        raise InputError(Problem(f"is not an export: it has no {MANIFEST}. {fix}", shown(folder)))
    return read_record(folder / MANIFEST, Manifest)


def training_lines(folder: Path, method: Method) -> list[lines.Line]:
    """Never those of the held-out cases."""
    read_manifest(folder)
    names = [PREFERENCES] if method == "dpo" else [QUESTIONS, TRAJECTORIES]
    return [line for name in names for line in lines.read(folder / name, pairs=method == "dpo")]


def read_record(path: Path, model: type[M]) -> M:
    value = json_value(read_text(path, _MAX_BYTES), shown(path))
    if isinstance(value, dict) and isinstance(found := value.get("format"), int) and found > 1:
        message = f"was saved in format {found}, by a newer moot. Upgrade to open it."
        raise InputError(Problem(message, shown(path)))
    try:
        return model.model_validate(value)
    except ValidationError as error:
        cause = explain(error.errors()[0], model)
        raise InputError(Problem(f"is damaged, or is not moot's: {cause}", shown(path))) from None


def write_record(path: Path, record: BaseModel) -> None:
    with replacing(path) as file:
        file.write(record.model_dump_json(indent=1, exclude_none=True) + "\n")
