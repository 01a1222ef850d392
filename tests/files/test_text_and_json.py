"""Bytes are read as what was written, or refused; and numbers are written whole."""

import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from moot import InputError
from moot.files.document import json_value
from moot.files.json import digest, to_json
from moot.files.text import read_lines, read_text

TEXT = "name: Müller\nprice: 5 €\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def saved(data):
    Path("file").write_bytes(data)
    return Path("file")


@pytest.mark.parametrize(
    "data", [*(f"\ufeff{TEXT}".encode(e) for e in UNICODE), *(TEXT.encode(e) for e in UNICODE[:3])]
)
def test_unicode_reads_alike_whole_and_by_line(data):
    assert read_text(saved(data)) == "".join(read_lines(saved(data), 100)) == TEXT


@pytest.mark.parametrize("encoding", UNICODE)
def test_joined_files_lose_each_byte_order_mark(encoding):
    path = saved(f"\ufeff{TEXT}".encode(encoding) * 2)
    assert read_text(path) == "".join(read_lines(path, 100)) == TEXT * 2


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_a_number_that_is_not_finite_is_placed_on_its_line(word):
    with pytest.raises(InputError, match=f"file:3: holds {word}, which is not a finite number"):
        json_value(f'{{"a": "\\" NaN",\n"b": 1,\n"c": {word}}}', "file")


def test_windows_1252_and_an_empty_file_are_read():
    assert read_text(saved(TEXT.encode("cp1252"))) == TEXT
    assert read_text(saved(b"")) == read_text(saved(b"\xff\xfe")) == ""


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode() + b"# caf\xe9",
        b"\xef\xbb\xbfa\nb\ncaf\xe9",
        b"a\nb\n\x81",
    ],
)
def test_damaged_text_is_refused_with_its_line(data):
    """Read as Windows-1252, a check on "Müller" would compare with "MÃ¼ller", and never match."""
    with pytest.raises(InputError, match=r"file:3: is not text in one encoding"):
        read_text(saved(data))


def test_damaged_utf_16_is_refused():
    with pytest.raises(InputError, match="is not text"):
        read_text(saved(TEXT.encode("utf-16")[:-1]))


def test_reading_utf_8_does_not_import_bs4():
    code = "import sys, moot.rules.loading as r; r.load('medicine'); sys.exit('bs4' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_decimal_is_written_with_all_its_digits():
    value = {"é": [Decimal("0.10000000000000000001"), None], "n": Decimal("1E+400")}
    assert to_json(value) == '{"é": [0.10000000000000000001, null], "n": 1E+400}'
    assert digest(value) != digest(value | {"n": Decimal("2E+400")})
    with pytest.raises(TypeError):
        digest([object()])
