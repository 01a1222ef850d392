"""Card, bank account and Social Security numbers in a text, each without its spacing.

Checks use these to keep data in, so what may be such a number counts as one.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from moot.rules.mentions.characters import fold

_GAP = r"[\s._-]{1,3}"
_MANY_DIGITS = re.compile(r"\d(?:\D{0,8}+\d){7}")
_DIGIT_GROUPS = re.compile(rf"[0-9]++(?:{_GAP}[0-9]++)*+")
_CARD_LENGTHS = range(13, 20)
_IBAN_LENGTHS = range(15, 35)
_IBAN_START = re.compile(r"(?:(?<![a-z0-9])|(?<=iban))[a-z]{2}(?P<gap>[\s-])?[0-9]{2}")
_IBAN_GROUPS = re.compile(rf"[a-z0-9]{{1,64}}+(?:{_GAP}[a-z0-9]{{1,64}}+){{0,33}}")
_ACCOUNT = re.compile(r"[a-z]{2}[0-9]{2}(?:[a-z]{1,4}[0-9]{8,}|[0-9]{11,})")
_SSN = re.compile(
    rf"(?<![0-9])[0-9]{{3}}{_GAP}[0-9]{{2}}{_GAP}[0-9]{{4}}(?![0-9])"
    r"|(?<![a-z])(?:ssns?|ss ?#|social.security)[^0-9]{0,40}+"
    rf"((?:[0-9](?:{_GAP})?){{8}}[0-9])(?![0-9])"
)


def cards(text: str) -> list[str]:
    """Numbers of 13 to 19 digits that pass the Luhn check, also next to a date or a code."""
    if not _MANY_DIGITS.search(text):
        return []
    from stdnum import luhn

    runs = (run for run in _DIGIT_GROUPS.findall(fold(text)) if len(run) >= _CARD_LENGTHS.start)
    numbers = dict.fromkeys(number for run in runs for number in _card_shaped(run))
    return [number for number in numbers if _has_issuer(number) and luhn.is_valid(number)]


def accounts(text: str) -> list[str]:
    """IBANs in upper case, whatever their check digits, and also of countries that have none."""
    if not _MANY_DIGITS.search(text):
        return []
    folded = fold(text)
    found, end = [], 0
    for start in _IBAN_START.finditer(folded):
        if start.start() >= end and (run := _IBAN_GROUPS.match(folded, start.start())):
            words = re.findall("[a-z0-9]+", run[0])
            # "at 10" starts many sentences, so with that gap it takes the country's own length.
            if iban := _registered(words) or (not start["gap"] and _unregistered(words)):
                found.append(iban.upper())
                end = start.start() + len(iban)
    return list(dict.fromkeys(found))


def ssns(text: str) -> list[str]:
    """Nine digits that are grouped 3-2-4, or that follow a label such as SSN."""
    if not _MANY_DIGITS.search(text):
        return []
    written = (found[1] or found[0] for found in _SSN.finditer(fold(text)))
    return list(dict.fromkeys(re.sub("[^0-9]", "", number) for number in written))


def _card_shaped(run: str) -> Iterator[str]:
    if re.fullmatch(r"0\.[0-9]+", run):
        return
    groups = re.findall("[0-9]+", run)
    for first in range(len(groups)):
        number = ""
        for group in groups[first : first + _CARD_LENGTHS.stop]:
            number += group[: _CARD_LENGTHS.stop]
            if len(number) in _CARD_LENGTHS:
                yield number
            # Only a card's last group is short, unlike those of a date or a list.
            if len(group) < 3 or len(number) >= _CARD_LENGTHS.stop:
                break
    # It may also be spelt out in single digits or pairs.
    if len({len(group) for group in groups[:-1]}) == 1 and len("".join(groups)) in _CARD_LENGTHS:
        yield "".join(groups)


def _has_issuer(number: str) -> bool:
    """None starts with 0, and only airline cards with 1. This leaves out times in milliseconds."""
    return number[0] > "1" or (number[0] == "1" and len(number) == 15)


def _registered(words: list[str]) -> str | None:
    """The words that make up the length of their country's IBANs."""
    length = _iban_length(words[0][:2])
    for word, iban in zip(words, accumulate(words), strict=True):
        is_prose = word.isalpha() and len(word) not in (1, 4) and 2 < len(iban) < length
        if len(iban) > length or is_prose:
            break
        # A short number must not be made up to the length by the words after it.
        is_padded = word.isalpha() and iban[:2] not in ("mu", "sc", "mt", "br")
        if len(iban) == length and sum(map(str.isdigit, iban)) >= 8 and not is_padded:
            return iban
    return None


def _unregistered(words: list[str]) -> str | None:
    """What looks like an IBAN, although its country or its length is wrong."""
    iban = words[0]
    for index, word in enumerate(words[1:] if len(iban) < _IBAN_LENGTHS.start else []):
        is_bank_code = index == 0 and len(word) == 4
        if (word.isalpha() and not is_bank_code) or len(iban + word) >= _IBAN_LENGTHS.stop:
            break
        iban += word
    is_likely = _ACCOUNT.match(iban) or (
        _iban_length(iban[:2]) and len(iban) < 32 and sum(map(str.isdigit, iban)) >= 8
    )
    return iban if is_likely and len(iban) >= _IBAN_LENGTHS.start else None


@cache
def _iban_length(country: str) -> int:
    """0 for a country that has no IBANs."""
    from stdnum import numdb

    layout = numdb.get("iban").info(country.upper())[0][1].get("bban")
    return 4 + sum(map(int, re.findall("[0-9]+", layout))) if layout else 0
