"""Bytes on disk to text."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from bs4.dammit import UnicodeDammit

from moot.errors import InputError, Problem, suggest

MAX_BYTES = 2_000_000

# It warns of replaced characters even in an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def shown(path: Path) -> str:
    """A path as the user would type it from the working folder."""
    try:
        return str(path.absolute().relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def decode(data: bytes, declared: str | None = None) -> UnicodeDammit:
    """By its byte-order mark, or else as the declared encoding, UTF-8 or Windows-1252."""
    return UnicodeDammit(data, user_encodings=[declared or "utf-8", "utf-8", "windows-1252"])


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ending."""
    try:
        with path.open("rb") as file:
            # Asking for more than is there would set the whole limit's memory aside.
            data = file.read(min(limit, os.fstat(file.fileno()).st_size or limit) + 1)
    except FileNotFoundError:
        alike = [p.name for p in path.parent.glob("*") if p.suffix == path.suffix]
        hint = f" {suggest(path.name, alike)}" if alike else ""
        raise InputError(Problem(f"there is no such file.{hint}", shown(path))) from None
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}.", shown(path))) from None
    if len(data) > limit:
        message = f"is larger than the limit of {limit // 1_000_000} MB. Split it."
        raise InputError(Problem(message, shown(path)))
    text = decode(data).unicode_markup or ""
    if "\0" in text:
        message = "is not text. Save it as UTF-8, or if it is a workbook name it .xlsx."
        raise InputError(Problem(message, shown(path)))
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def read_lines(path: Path, limit: int) -> Iterator[str]:
    """The lines of a file of any size, none of them longer than the limit."""
    n = 0
    try:
        with path.open("rb") as raw:
            encoding = decode(raw.read(4)).detector.sniffed_encoding or "utf-8"
        with path.open(encoding=encoding) as file:
            for n, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    message = f"is longer than the limit of {limit // 1_000_000} MB."
                    raise InputError(Problem(message, shown(path), n))
                yield line.strip("\ufeff\x1a")
    except UnicodeDecodeError:
        message = "is not text in one encoding, here or soon after. Save it as UTF-8."
        raise InputError(Problem(message, shown(path), n + 1)) from None
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}.", shown(path))) from None
