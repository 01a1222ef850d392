"""Converts a model into the cache. The folder appears complete, and only one process builds it."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from moot.errors import InputError
from moot.models.embedded.source import check_name, converted_folder

log = logging.getLogger("moot")

_BYTES_PER_PARAMETER = 1.25


def install(source: str) -> Path:
    """The folder of the converted model. If it is there already, nothing else is touched."""
    check_name(source)
    folder = converted_folder(source)
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process to finish preparing %s.", source)
            held = lock.acquire()
        with held:
            if not folder.is_dir():
                _build(source, folder)
    except OSError as error:
        raise InputError(
            f"{folder.parent}: could not convert {source} ({error}). "
            "Set MOOT_CACHE to a folder that is writable and has room."
        ) from error
    return folder


def _build(source: str, folder: Path) -> None:
    from moot.models.embedded.checkpoint import Checkpoint
    from moot.models.embedded.convert import convert
    from moot.models.embedded.hub import in_units

    # Only the lock's holder writes here, so anything found was left by a process that was killed.
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        checkpoint = Checkpoint(source)
        size = in_units(checkpoint.parameters * _BYTES_PER_PARAMETER)
        log.info("Converting %s (about %s) into %s, once.", source, size, folder.parent)
        partial.mkdir()
        convert(checkpoint, partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
