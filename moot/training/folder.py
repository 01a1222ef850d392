"""Reading and writing an export's folder. Only files that an export wrote are ever replaced."""

from hashlib import sha256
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
WRITTEN = ".moot-export.json"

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


class Written(BaseModel):
    format: Literal[1]
    hashes: dict[str, list[str]]
    """Each file's hash. While an export is unfinished, both the old and the new are listed."""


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


def check_folder(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif not (folder / WRITTEN).exists() and any(folder.glob("[!.]*")):
        message = "holds other files, and is not an export. Choose a new folder."
        raise InputError(Problem(message, shown(folder)))


def write_folder(folder: Path, texts: dict[str, str], manifest: Manifest) -> None:
    """The manifest is deleted first and written last, so a half-written folder is no export."""
    new = {name: [_hash(text.encode(errors="replace"))] for name, text in texts.items()}
    try:
        old = {name: _replaceable(folder, name) for name in texts}
        write_record(folder / WRITTEN, Written(format=1, hashes={n: old[n] + new[n] for n in new}))
        (folder / MANIFEST).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error.strerror}.", shown(folder))) from None
    for name, text in texts.items():
        with replacing(folder / name) as file:
            file.write(text)
    write_record(folder / MANIFEST, manifest)
    write_record(folder / WRITTEN, Written(format=1, hashes=new))


def _replaceable(folder: Path, name: str) -> list[str]:
    """The file's hash, if it is there. Raises InputError unless it is as an export left it."""
    path = folder / name
    if not (path.exists() or path.is_symlink()):
        return []
    if path.is_file() and not path.is_symlink():
        content = path.read_bytes()
        if _was_written(folder, name, content):
            return [_hash(content)]
    message = (
        "was not written by an export, or has been edited since. "
        "Move it away, or choose a new folder."
    )
    raise InputError(Problem(message, shown(path)))


def _was_written(folder: Path, name: str, content: bytes) -> bool:
    if (folder / WRITTEN).exists():
        return _hash(content) in read_record(folder / WRITTEN, Written).hashes.get(name, [])
    # An export without hashes still has an origin for each line in its manifest.
    origins = read_manifest(folder).files.get(name)
    return origins is not None and len(origins) == content.count(b"\n")


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()
