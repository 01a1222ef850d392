"""What every command shares: notices, JSON, errors and exit codes."""

import io
import json
import logging
import os
import sys
from argparse import Namespace, _ActionsContainer
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pydantic_core import to_jsonable_python

from moot.errors import InputError, RunStopped
from moot.report.text import printable
from moot.secrets import redact
from moot.settings import read_env

DONE, FAILED, BAD_INPUT, UNKNOWN, INTERRUPTED = 0, 1, 2, 3, 130


def add_executor(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--executor",
        choices=["local", "ray"],
        default="local",
        help="ray spreads the work over this machine's cores, or the cluster at RAY_ADDRESS",
    )


def print_json(value: Any) -> None:
    print(json.dumps(to_jsonable_python(value), indent=1))


def notice(text: object) -> None:
    print(printable(redact(str(text))), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def perform(command: Callable[[Namespace], int], arguments: Namespace) -> int:
    log = logging.getLogger("moot")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        read_env()
        code = command(arguments)
        sys.stdout.flush()
    except InputError as error:
        notice(error)
        if arguments.json:
            problems = [asdict(p) | {"message": redact(p.message)} for p in error.problems]
            print_json({"problems": problems})
        return BAD_INPUT
    except RunStopped as stop:
        notice(f"Stopped, because {stop}.")
        if arguments.json:
            print_json({"stopped": redact(str(stop))})
        return UNKNOWN
    except KeyboardInterrupt:
        notice("\nInterrupted. What had finished is saved, and the same command resumes.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return UNKNOWN
    return code
