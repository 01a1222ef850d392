"""Identifiers that are written in groups: IBANs, and card and phone numbers."""

import re
from collections.abc import Iterator

from moot.rules.mentions.characters import WORD
from moot.rules.mentions.numbers import DATE, is_ip_address, is_range

_FEWEST_DIGITS = 7
_FULL_PHONE_DIGITS = 10
_LONGEST_GROUP = 6

# A country's length tells the end of its IBAN from a word or an amount that follows it.
_COUNTRIES = {
    15: "no",
    16: "be",
    18: "dk fi fo gl nl",
    19: "mk si",
    20: "at ba ee kz lt lu xk",
    21: "ch hr li lv",
    22: "bg bh cr de gb ge ie me rs va",
    23: "ae gi il iq",
    24: "ad cz es md pk ro sa se sk tn vg",
    25: "pt",
    26: "is tr",
    27: "fr gr it mc mr sm",
    28: "al az by cy do gt hu lb pl",
    29: "br eg ps qa ua",
    30: "jo kw mu",
    31: "mt sc",
}
_IBAN = "|".join(
    rf"(?:{names.replace(' ', '|')})\s?\d\d(?=.{{0,12}}\d)(?:[\s.-]?[a-z0-9]){{{length - 4}}}"
    for length, names in _COUNTRIES.items()
)
_GAP = r"(?:[ \t-]| - )"
_NO_DATE = rf"(?!(?<= ){DATE})"
_GROUP = rf"{_NO_DATE}\d++(?![.,:/]\d|{WORD})"
_AREA = r"\(\+?\d{1,5}\)"
_GROUPED = (
    rf"(?<!{WORD})(?<!\d[.,:/])(?:"
    rf"(?=[a-z]{{2}}\s?\d\d)(?P<iban>{_IBAN})(?!{WORD})"
    rf"|(?P<date>{DATE})"
    # Only what starts like a phone number may have points or slashes between its groups.
    rf"|(?:\+\d++|0\d++|{_AREA})(?:(?:{_GAP}|[./])?{_AREA}|(?:{_GAP}|[./])?{_NO_DATE}"
    rf"\d++(?![,:]\d|{WORD}))*"
    rf"|\d{{1,4}}(?:\.\d{{2,4}}+){{2,}}"
    rf"|(?:[a-z]{{1,4}}\d\d++(?: [a-z]{{4}}(?= \d{{4}} \d))?|{_GROUP})"
    rf"(?:{_GAP}?{_AREA}(?={_GAP}?\d)|{_GAP}?{_GROUP})*"
    r")"
)
_AMOUNT = r"[a-z+]*(?:[1-9]\d{0,2}(?:(?: \d{3})+(?:\.\d+)?|(?:\.\d{3})+)|\d+\.\d+)"


def find_identifiers(shape: str) -> Iterator[tuple[int, int]]:
    """The start and end of each grouped identifier."""
    for found in re.finditer(_GROUPED, shape):
        if found["iban"] or (not found["date"] and _is_identifier(found[0])):
            yield found.span()


def ungrouped(identifier: str) -> str:
    if identifier.startswith("+"):
        # The 0 in +44 (0)20 is dialled only from inside the country.
        identifier = identifier.replace("(0)", "")
    return re.sub(r"[\s()./-]", "", identifier)


def _is_identifier(written: str) -> bool:
    """Whether groups of digits are one thing, and not an amount or numbers side by side."""
    groups = re.findall(r"\d+", written)
    sizes = [len(group) for group in groups]
    if len(groups) < 2 or sum(sizes) < _FEWEST_DIGITS:
        return False
    if sizes[0] >= _FULL_PHONE_DIGITS and " " in written:
        return False
    if re.fullmatch(_AMOUNT, written) or is_ip_address(written):
        return False
    if written[0] in "+(" or any(group[0] == "0" for group in groups if group != "0"):
        return True
    if "." in written:  # Shorter ones are versions.
        return sum(sizes) >= _FULL_PHONE_DIGITS
    if len(groups) > 2:
        return max(sizes) > 1 and (max(sizes) <= _LONGEST_GROUP or " " not in written)
    if written[0].isalpha() or ("-" in written and is_range(*groups)):
        return False
    return sizes[0] >= 3 and sizes[1] >= 4 and max(sizes) <= _LONGEST_GROUP
