"""Writing an export's folder, over nothing but what an earlier export wrote there."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.files.writing import replacing
from moot.training.manifest import MANIFEST, Manifest, read_manifest, read_record, write_record

WRITTEN = ".moot-export.json"


class Written(BaseModel):
    format: Literal[1]
    hashes: dict[str, list[str]]
    """What each file may hold: two things while an export is under way, or was cut short."""


def check_folder(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif not (folder / WRITTEN).exists() and any(folder.glob("[!.]*")):
        message = "holds other files, and is not an export. Choose a new folder."
        raise InputError(Problem(message, shown(folder)))


def write_folder(folder: Path, texts: dict[str, str], manifest: Manifest) -> None:
    """The manifest goes first and comes back last, so a mix of two splits is never an export."""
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
