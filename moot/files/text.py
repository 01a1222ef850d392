"""Bytes on disk to text."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path

from moot.errors import InputError, Problem, suggest

MAX_BYTES = 2_000_000

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]


def shown(path: Path) -> str:
    """A path as the user would type it from the working folder."""
    try:
        return str(path.absolute().relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def encoding_of(head: bytes) -> str | None:
    """The Unicode encoding that a file's first bytes announce, if any."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if head[1:2] == b"\0" and head[:1] != b"\0":
        return "utf-16-le"
    if head[:1] == b"\0" and head[1:2] not in (b"", b"\0"):
        return "utf-16-be"
    return None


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
    return _decode(data, path).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def read_lines(path: Path, limit: int) -> Iterator[str]:
    """The lines of a file of any size, none of them longer than the limit."""
    n = 0
    try:
        with path.open("rb") as raw:
            encoding = encoding_of(raw.read(4)) or "utf-8"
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


def _decode(data: bytes, path: Path) -> str:
    announced = encoding_of(data[:4])
    try:
        return data.decode(announced or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    # A file that holds some valid UTF-8 is damaged UTF-8; read as Windows-1252 it would be garbled.
    if not announced and data.decode("utf-8", "ignore").isascii():
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    raise InputError(Problem("is not text in one encoding. Save it as UTF-8.", shown(path), line))
