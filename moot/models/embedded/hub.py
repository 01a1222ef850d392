"""Files from the Hugging Face Hub. One that is already in its cache costs no request."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError

from moot.errors import InputError

log = logging.getLogger("moot")

# Smaller downloads are over before a notice could be read.
_ANNOUNCED_BYTES = 10**7


def fetch(repo: str, names: Sequence[str]) -> list[Path]:
    """The local paths of a repo's files, downloaded if need be, with the size stated first.

    Raises FileNotFoundError if the repo lacks one, and InputError if it cannot be read at all.
    """
    constants.HF_HUB_DISABLE_TELEMETRY = True
    with _explained(repo):
        found = {name: try_to_load_from_cache(repo, name) for name in names}
        paths = {name: Path(path) for name, path in found.items() if isinstance(path, str)}
        missing = [name for name in names if name not in paths]
        size = sum(hf_hub_download(repo, name, dry_run=True).file_size or 0 for name in missing)
        if size >= _ANNOUNCED_BYTES:
            log.warning(
                "Downloading %s (%s) to %s, once.", repo, in_units(size), constants.HF_HUB_CACHE
            )
        paths |= {name: Path(hf_hub_download(repo, name)) for name in missing}
    return [paths[name] for name in names]


def is_cached(repo: str, name: str) -> bool:
    with _explained(repo):
        return isinstance(try_to_load_from_cache(repo, name), str)


def in_units(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except RemoteEntryNotFoundError as error:
        raise FileNotFoundError(str(error)) from error
    # The client raises its own errors, its HTTP library's and the disk's, with no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{repo}: is not a folder, and could not be downloaded from Hugging Face ({cause}). "
            "Check the name, the connection and the free disk space; a gated model needs HF_TOKEN."
        ) from error
