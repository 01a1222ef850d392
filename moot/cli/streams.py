"""The standard streams of a command: closed ones, and the one JSON object of `--json`."""

import io
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from tempfile import SpooledTemporaryFile
from typing import TextIO

_BYTES_IN_MEMORY = 2**20
_NOTHING = '{"stopped": "the command ended before it had a result"}\n'

_held: list[TextIO] | None = None
"""Under `--json`, the last object that was written whole."""


def prepare() -> None:
    """A stream that was closed before the start, as by `>&-`, becomes the null device."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # In this order each takes its own descriptor, so no file of a run can get it.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def flush() -> bool:
    """Whether all the output was taken. What was not is dropped, or Python would exit with 120."""
    taken = True
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except ValueError:  # a user's code closed it
            taken = False
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            taken = False
    return taken


@contextmanager
def json_object() -> Iterator[TextIO]:
    """A file for the command's object. Once written whole, it replaces any earlier one."""
    if _held is None:
        yield sys.stdout
        return
    with ExitStack() as unless_whole:
        spool = unless_whole.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY))
        file = io.TextIOWrapper(spool, encoding="utf-8", errors="backslashreplace")
        yield file
        file.seek(0)
        unless_whole.pop_all()
    for earlier in _held:
        earlier.close()
    _held[:] = [file]


@contextmanager
def only_json(*, whole_process: bool) -> Iterator[None]:
    """Send whatever is printed to standard error, and end by printing the `json_object`.

    With `whole_process` that covers child processes and native code too, and it lasts until the
    exit, since a user's threads and exit handlers may still print.
    """
    global _held
    with ExitStack() as stack:
        out = sys.stdout
        if whole_process:
            out = stack.enter_context(os.fdopen(os.dup(out.fileno()), "w", encoding="utf-8"))
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            sys.stdout = sys.stderr
        else:
            stack.enter_context(redirect_stdout(sys.stderr))
        held = _held = [io.StringIO(_NOTHING)]
        try:
            yield
        finally:
            _held = None
            with _uninterrupted(), held[0] as file:
                shutil.copyfileobj(file, out)
                out.flush()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C is ignored, since it would leave half an object."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, before)
        yield
