"""Getting a converted model into the cache: wholly or not at all, and once among processes."""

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
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process to finish preparing %s.", source)
            lock.acquire()
        try:
            if not folder.is_dir():
                _build(source, folder)
        finally:
            lock.release()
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
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{source}: the checkpoint is damaged or incomplete ({type(error).__name__}: {error}). "
            "Download it again."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
