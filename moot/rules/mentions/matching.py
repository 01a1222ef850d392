"""Looks for a value among a text's tokens, numbers and grouped identifiers."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache

from moot.rules.mentions.characters import caseless, fold, has_invisible, shape_of
from moot.rules.mentions.identifiers import find_identifiers, ungrouped
from moot.rules.mentions.numbers import Number, find_numerals, read_number
from moot.rules.mentions.tokens import Boundaries

_JSON_START = re.compile(r"""\s*+[\[{][\s\[{]*+["']""")
_ESCAPE = re.compile(r"(\\\\)|\\[nrt]")
_PUNCTUATION = re.compile(r"[!-/:-@\[-^`{-~]+")
_AFTER_PUNCTUATION = re.compile(r"""/?(?:["'`)\]]|[,;:!?]?(?:\s|$)|(?<!\.)\.(?:\s|$))""")


def mentions(text: str, value: str | int | float | Decimal | None) -> bool:
    """Whether the text holds the value whole, in any case and in any usual way of writing it.

    ALICE is not in ALICE1, nor `/srv` in `/srv/app`, nor 5 in "2,5 mg". 1200 is in "$1,200.00",
    and an IBAN matches in any spacing. Nothing mentions an empty value, a bool or null.
    """
    if value is None or isinstance(value, bool):
        return False
    if isinstance(value, str):
        return _read(text).has_string(value)
    number = Decimal(str(value) if isinstance(value, float) else value)
    return number.is_finite() and _read(text).index.has_number(number)


def numbers_in(text: str) -> list[Decimal]:
    """The numbers that the text holds, in order."""
    return [number.value for number in _read(text).index.numbers]


class _Index:
    """A text's boundaries, identifiers and numbers."""

    def __init__(self, folded: str) -> None:
        shape = shape_of(folded)
        self.boundaries = Boundaries(folded, shape)
        self.identifiers: set[str] = set()
        for start, end in find_identifiers(shape):
            if self.boundaries.at(start) and self.boundaries.at(end):
                identifier = ungrouped(shape[start:end])
                self.identifiers |= {identifier, identifier.removeprefix("+")}
            self.boundaries.join(start, end)

        self.numbers: list[Number] = []
        for numeral in find_numerals(folded, shape, self.boundaries):
            self.boundaries.join(numeral.start, numeral.end)
            self.numbers += numeral.numbers
        # Keyed by text, since a hostile writer can choose numbers whose hashes collide.
        self._values = {_by_value(number.value) for number in self.numbers}
        self._values |= {_by_value(Decimal(i)) for i in self.identifiers if _is_integer(i)}
        plain = [number for number in self.numbers if not number.may_be_code]
        self._spellings = {f"{number.value:f}" for number in plain}
        self._amounts = {
            _by_value(number.value)
            for number in plain
            if number.is_amount or number.value == number.value.to_integral_value()
        }

    def has_number(self, number: Decimal) -> bool:
        return _by_value(number) in self._values

    def has_spelt_number(self, number: Decimal) -> bool:
        """For a number given as a string, which may be a version or a code."""
        return f"{number:f}" in self._spellings or _by_value(number) in self._amounts


class _Text:
    """A text, read only as far as the values asked about need."""

    def __init__(self, written: str) -> None:
        self._written = written
        if _JSON_START.match(written):
            # A tool's JSON has line breaks as \n, which would otherwise read as part of a path.
            written = _ESCAPE.sub(lambda escape: escape[1] or "\n", written)
        self._folded = fold(written)
        self._line = _one_line(self._folded)

    @cached_property
    def index(self) -> _Index:
        return _Index(self._folded)

    @cached_property
    def _caseless(self) -> str:
        return caseless(self._written)

    def has_string(self, written: str) -> bool:
        # The tool gets the value as it is, so it may hide nothing that the text does not.
        if has_invisible(written) and caseless(written.strip()) not in self._caseless:
            return False
        value = _one_line(fold(written)).strip()
        if not value:
            return False
        if re.search(r"[^/\\:][/\\]$", value):
            value = value[:-1]
        if self._has_token(value):
            return True
        if not re.search(r"\d", value):
            return False
        number = read_number(value.removeprefix("-"))
        if number is not None:
            signed = number.copy_negate() if value.startswith("-") else number
            return value in self.index.identifiers or self.index.has_spelt_number(signed)
        if next(find_identifiers(value), None) == (0, len(value)):
            value = ungrouped(value)
        return value in self.index.identifiers or self._has_token(value)

    def _has_token(self, value: str) -> bool:
        is_punctuation = _PUNCTUATION.fullmatch(value)
        for start in _occurrences(self._line, value):
            end, boundaries = start + len(value), self.index.boundaries
            is_whole = boundaries.at(start) and boundaries.at(end)
            if is_whole and (not is_punctuation or self._stands_alone(start, end)):
                return True
        return False

    def _stands_alone(self, start: int, end: int) -> bool:
        """Tells the folder "." from a full stop."""
        opening = self._line[max(start - 2, 0) : start]
        is_open = re.search(r"""(?:^| )["'`(\[]?$""", opening if start < 2 else f"x{opening}")
        return bool(is_open and _AFTER_PUNCTUATION.match(self._line, end))


_read = lru_cache(maxsize=64)(_Text)


def _one_line(folded: str) -> str:
    return folded.replace("\n", " ").replace("\t", " ")


def _is_integer(identifier: str) -> bool:
    return identifier.isdecimal() and not identifier.startswith("0")


def _by_value(number: Decimal) -> str:
    """The same text for equal numbers. `normalize` would round long ones."""
    if not number:
        return "0"
    digits, exponent = f"{number:e}".split("e")
    return f"{digits.rstrip('0').rstrip('.')}e{exponent}"


def _occurrences(text: str, value: str) -> Iterator[int]:
    """Each start of the value, in linear time even where they overlap."""
    start = text.find(value)
    while start >= 0:
        yield start
        previous, start = start, text.find(value, start + 1)
        period = start - previous
        if start >= 0 and period < len(value):
            # The value repeats itself, so only its last period needs comparing each time.
            tail = value[-period:]
            while text.startswith(tail, start + len(value)):
                yield start
                start += period
