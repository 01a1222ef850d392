"""What every command shares: notices, JSON, errors and exit codes.

Libraries are imported where they are used, so that `moot --help` starts at once.
"""

import json
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict
from typing import Any, Protocol

from moot.cli import streams
from moot.errors import InputError, RunStopped
from moot.secrets import redact

DONE, FAILED, BAD_INPUT, UNKNOWN, INTERRUPTED = 0, 1, 2, 3, 130


class Flags(Protocol):
    """A parser, or one of its groups."""

    def add_argument(self, *names: str, **options: Any) -> object: ...


def add_executor(parser: Flags, default: str = "local") -> None:
    parser.add_argument(
        "--executor",
        choices=["local", "ray"],
        default=default,
        help="where the work runs: in this process (local, the default), or with ray on all of "
        "this machine's cores or the cluster at RAY_ADDRESS",
    )


def add_limits(parser: Flags, jobs: str) -> None:
    add = parser.add_argument
    about = f"how many {jobs} to run at once (default: 8, or 1 for the embedded model)"
    add("--concurrency", type=int, metavar="N", help=about)
    about = "make at most this many calls a minute to each model"
    add("--rate", type=float, metavar="N", help=about)
    about = "how long to wait for one call to a model (default: 120)"
    add("--timeout", type=float, metavar="SECONDS", help=about)
    about = "stop the whole run once the models have used this many tokens"
    add("--max-tokens", type=int, metavar="N", help=about)


def add_source(parser: Flags) -> None:
    help_ = "the folder of a benchmark that is not installed as a package, such as tau-bench"
    parser.add_argument("--source", metavar="DIR", help=help_)


def add_config(parser: Flags, *, runs: bool = False) -> None:
    about = "read named models from this study file, so that they can be given by name"
    if runs:
        about = "read named models and these options from a study file; a flag overrides its key"
    parser.add_argument("--config", dest="study", metavar="FILE", help=about)


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    with streams.json_object() as file:
        print(json.dumps(to_jsonable_python(value), indent=1), file=file)


def notice(text: object) -> None:
    from moot.report.text import printable

    print(printable(redact(str(text))), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def perform(command: Callable[[], int], *, as_json: bool, whole_process: bool) -> int:
    """Run a command to its exit code, however it ends."""
    streams.prepare()
    log = logging.getLogger("moot")
    handlers, propagate, level = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    try:
        with streams.only_json(whole_process=whole_process) if as_json else nullcontext():
            try:
                code = command()
            except BaseException as error:  # a user's code may call sys.exit(0)
                code = report_failure(error, as_json=as_json)
    except KeyboardInterrupt:  # a second Ctrl-C
        code = INTERRUPTED
    except OSError as error:  # standard output did not take the object
        code = report_failure(error, as_json=False)
    finally:
        if not whole_process:
            log.handlers, log.propagate = handlers, propagate
            log.setLevel(level)
    if not streams.flush() and code == DONE:
        return UNKNOWN
    return code


def report_failure(error: BaseException, *, as_json: bool) -> int:
    """Say why a command ended early, and return its exit code."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]  # an MCP connection wraps whatever passes through it
    code, message, output = _explain(error)
    if as_json:
        print_json(output)
    if message:
        with suppress(OSError, ValueError):  # standard error may be what failed
            notice(message)
    return code


def _explain(error: BaseException) -> tuple[int, str, dict[str, Any]]:
    """The exit code, the message for standard error, and the object for `--json`."""
    match error:
        case InputError():
            problems = [asdict(p) | {"message": redact(p.message)} for p in error.problems]
            return BAD_INPUT, str(error), {"problems": problems}
        case RunStopped():
            reason = redact(str(error))
            return UNKNOWN, f"Stopped, because {reason.rstrip('.')}.", {"stopped": reason}
        case KeyboardInterrupt():
            message = "\nInterrupted. What had finished is saved, and the same command resumes."
            return INTERRUPTED, message, {"stopped": "it was interrupted"}
        case BrokenPipeError():  # the reader has gone, as `head` does
            return UNKNOWN, "", {"stopped": "its output was closed"}
    cause = redact(f"{type(error).__name__}: {error}")
    trace = "".join(traceback.format_exception(error))
    return UNKNOWN, f"{trace}Stopped by an unexpected error. {cause}", {"error": cause}
