"""Bytes on disk to text."""

import io
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from moot.errors import InputError, Problem, suggest

MAX_BYTES = 2_000_000

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_STARTS = {
    "utf-32le": rb"\xff\xfe\0\0",
    "utf-32be": rb"\0\0\xfe\xff",
    "utf-16le": rb"\xff\xfe|[^\0]\0",
    "utf-16be": rb"\xfe\xff|\0[^\0]",
}

# It warns of replaced characters even in an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def shown(path: Path) -> str:
    """A path as the user would type it from the working folder."""
    if not path.is_absolute():
        return str(path)
    try:
        return str(path.relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def decode(data: bytes, declared: str | None = None) -> tuple[str, str | None]:
    """The text and its encoding: by its byte-order mark, or else the declared one, UTF-8 or
    Windows-1252. It never fails: what is left is guessed, or has its bad bytes replaced."""
    if not declared:
        with suppress(UnicodeDecodeError):  # nearly always, and importing bs4 is dear
            return data.decode("utf-8-sig"), "utf-8"
    from bs4.dammit import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=[declared or "utf-8", "utf-8", "windows-1252"])
    whole = not read.contains_replacement_characters
    return read.unicode_markup or "", read.original_encoding if whole else None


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
    return as_text(data, path, limit)


def as_text(data: bytes, path: Path, limit: int) -> str:
    """The contents of a file, as `read_text` gives them."""
    if len(data) > limit:
        message = f"is larger than the limit of {limit // 1_000_000} MB. Split it."
        raise InputError(Problem(message, shown(path)))
    announced = _announced(data)
    text, encoding = decode(data, announced)
    if "\0" in text:
        message = "is not text. Save it as UTF-8, or if it is a workbook name it .xlsx."
        raise InputError(Problem(message, shown(path)))
    # A file that holds some valid UTF-8 is damaged UTF-8, which Windows-1252 would garble.
    western = encoding == "windows-1252" and data.decode("utf-8", "ignore").isascii()
    if encoding != (announced or "utf-8") and (announced or not western):
        line = data.decode(announced or "utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
        message = "is not text in one encoding. Save it as UTF-8."
        raise InputError(Problem(message, shown(path), line))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined, as by `cat`, each keep their byte-order mark.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")


def read_lines(
    path: Path, limit: int, opener: Callable[[Path], IO[bytes]] = lambda path: path.open("rb")
) -> Iterator[str]:
    """The lines of a file of any size, none of them longer than the limit."""
    n = 0
    try:
        with opener(path) as raw:
            start = raw.read(4)
        with io.TextIOWrapper(opener(path), _announced(start) or "utf-8") as file:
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


def _announced(data: bytes) -> str | None:
    """UTF-16 or UTF-32, by its mark or by the zero bytes of an ASCII first character."""
    return next((name for name, start in _STARTS.items() if re.match(start, data)), None)
