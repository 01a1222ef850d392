"""Where a model's weights come from, and where their converted form is kept."""

import hashlib
import os
import re
from pathlib import Path

from moot.errors import InputError

# Raise this whenever the converted files change: it names their folder in the cache.
CONVERTER_VERSION = 2


def local_folder(source: str) -> Path | None:
    """The folder that `source` names, or None if it is to be taken as a Hugging Face repo."""
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on an unknown user)
    # Path's raises on a name that is too long, or behind a folder that may not be entered.
    return folder.resolve() if source and os.path.isdir(folder) else None  # noqa: PTH112


def identity(source: str) -> str:
    """A name that changes when the weights do. It reads no weights and uses no network."""
    folder = local_folder(source)
    if folder is None:
        return source
    stats = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted(folder.glob("*"))
        if file.suffix in {".safetensors", ".json", ".jinja"} and file.is_file()
    ]
    return f"{folder.name}@{digest(repr(stats))}"


def converted_folder(source: str) -> Path:
    name = identity(source)
    readable = re.sub(r"[^\w.]+", "-", name)[:80]
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "moot"
    cache = Path(os.environ.get("MOOT_CACHE") or default).expanduser()
    return cache / "models" / f"{readable}-{digest(name)[:8]}-v{CONVERTER_VERSION}"


def check_name(source: str) -> None:
    """Keeps a mistyped path from being sent to the Hub as though it were a repo's name."""
    if not local_folder(source) and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise InputError(
            f"'{source}' is neither a folder nor the name of a Hugging Face repo. "
            "Give a folder that holds config.json and safetensors weights, or OWNER/NAME."
        )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
