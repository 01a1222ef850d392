"""The numbers in a text, in the ways that people write them."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from moot.rules.mentions.characters import WORD
from moot.rules.mentions.tokens import Boundaries

DATE = r"(?:(?:\d{4}|\d\d?)(?:-\d\d?-|/\d\d?/|\.\d\d?\.)(?:\d{4}|\d\d?)(?![./-]?\d))"

_CURRENCY = (
    "(?:usd|eur|gbp|chf|jpy|cny|rmb|inr|cad|aud|nzd|sgd|hkd|sek|nok|dkk|pln|czk|huf|rub|brl|mxn"
    "|zar|krw|aed|sar|idr|ngn|kes|ksh|rs|rp|rm|kr|s?fr|tl|euros?|dollars?|pounds?|rupees?)"
)
_POINT_GROUPING_CURRENCY = r"[€₺₫]|r\$|(?<![a-z])(?:euros?|eur|kr|dkk|brl|rp|idr|tl)(?![a-z])"
_UNIT = "(?:[mkµμ]?[gl]|mcg|iu|[mck]?m|[kmgt]b|oz|lbs?|m?s|min|hrs?|[hdxvwpcfut])"
_PERIOD = "(?:second|minute|hour|day|night|week|month|mo|year|yr|person|head|unit|item|dose)"
_POWERS = {
    **dict.fromkeys(["hundred", "百", "백"], 2),
    **dict.fromkeys(["k", "thousand", "grand", "千", "천", "тыс"], 3),
    **dict.fromkeys(["万", "萬", "만"], 4),
    **dict.fromkeys(["lakh", "lakhs", "十万", "십만"], 5),
    **dict.fromkeys(["m", "mn", "mio", "million", "millions", "millionen", "百万", "백만"], 6),
    **dict.fromkeys(["crore", "crores", "千万", "천만"], 7),
    **dict.fromkeys(["亿", "億", "억"], 8),
    **dict.fromkeys(["b", "bn", "billion", "mrd"], 9),
    "trillion": 12,
}
_SCALE_WORDS = "|".join(word for word in _POWERS if word[0] < "\u3000")
_SCALE_SIGNS = "[十百千万萬亿億십백천만억]"
# 千克 is a kilogram and 千米 a kilometre.
_SCALE = rf"(?: ?(?:{_SCALE_WORDS})(?![\w/-])| ?{_SCALE_SIGNS}(?![克米瓦卡分])"
_SCALE += rf"(?:{_SCALE_SIGNS}| ?\d++(?={_SCALE_SIGNS})|\d)*)"

_DIGITS = r"\d++(?:[.,']\d++)*"
_SPACED = rf"(?:[1-9]\d{{0,2}}(?: \d{{3}}(?!\d))+(?:[.,']\d++)*|{_DIGITS})"
_WRITTEN = (
    # A hyphen straight after a word or a number is not a minus sign.
    r"(?:(?<![a-z0-9_L%)-])(?<!\d\$)(?P<minus>-))?"
    rf"(?P<prefix>(?<!{WORD})(?:{_CURRENCY}\.?|n[or]\.)|(?:(?<!{WORD})[a-z]{{1,2}})?\$)?"
    rf"(?P<digits>{DATE}|\d{{1,3}} \d/\d(?![.,/]?\d)"
    rf"|(?:(?<![a-z0-9_L.)])\.)?{_SPACED}(?:-{_SPACED}|[:/]{_DIGITS})*)"
    # A code is skipped whole, so that its last digits do not group with a number after it.
    rf"|(?<!{WORD})[a-z_L]++\d{WORD}*+(?:[.,:]\d++)*"
)
_SUFFIX = rf"(?P<unit>-?[a-zL]{{1,20}})?(?:\$?/(?:{_UNIT}|{_PERIOD}|-)(?!{WORD}))*"
_GROUPINGS = (
    r"(?P<whole>\d*)(?:\.(?P<part>\d+))?",
    r"(?P<whole>[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?P<part>\d+))?",
    r"(?P<whole>[1-9]\d{0,2}(?:\.\d{3})+)(?:,(?P<part>\d+))?",
    r"(?P<whole>[1-9]\d{0,2}(?:'\d{3})+)(?:[.,](?P<part>\d+))?",
    # "5 100,000" may be two numbers.
    r"(?P<whole>[1-9]\d{0,2}(?: \d{3})+)(?:(?!,\d{3}$)[.,](?P<part>\d+))?",
    # So may "1001,1002".
    r"(?!\d{4,},\d{4})(?P<whole>\d+),(?P<part>\d+)",
)
_LIST_LABEL = r"\b(?:ids|numbers|nos|codes|orders|items|rooms|pages|lines|tickets|invoices)\W{1,3}$"
_DATE_LABEL = r"\b(?:on|by|until|till|from|since|due|before|after|dated?)\W{1,2}$"
_MONTH = r"\b(?:january|february|march|april|may|june|july|august|(?:sept|nov|dec)ember|october) $"
_CONTEXT = 16


class Number(NamedTuple):
    value: Decimal
    # Money or grouped digits, so not a version, in which 3.10 and 3.1 differ.
    is_amount: bool
    # Letters follow that are no known unit, so it may be the start of a code.
    may_be_code: bool


class Numeral(NamedTuple):
    """Digits that are written as one thing. A range holds two numbers, and a date holds none."""

    start: int
    end: int
    numbers: list[Number]


def find_numerals(folded: str, shape: str, boundaries: Boundaries) -> Iterator[Numeral]:
    scale_pattern, suffix_pattern = re.compile(_SCALE), re.compile(_SUFFIX)
    end = 0
    for found in re.finditer(_WRITTEN, shape):
        if not found["digits"] or found.start("digits") < end:
            continue
        start, end = found.start("digits"), found.end()
        before = folded[max(start - _CONTEXT, 0) : start]
        after = folded[end : end + _CONTEXT]
        is_money = _is_money(shape[max(start - _CONTEXT, 0) : start], shape[end : end + _CONTEXT])
        values = _values(found["digits"], before, after, is_money)

        scale = scale_pattern.match(folded, end)
        # Away from money, 5m is five metres and 5b a flat.
        if scale and (is_money or scale[0].strip() not in ("m", "b")):
            values, end = _scaled(values, _POWERS.get(scale[0].strip())), scale.end()
        if found["minus"]:
            values = [value.copy_negate() for value in values[:1]] + values[1:]

        suffix = suffix_pattern.match(shape, end)
        assert suffix is not None  # All of the pattern is optional.
        unit = folded[end : suffix.end("unit")] if suffix["unit"] else ""
        is_currency = bool(re.fullmatch(_CURRENCY, unit))
        is_unknown = bool(unit) and not is_currency and not re.fullmatch(_UNIT, unit)
        is_whole = boundaries.at(found.start()) and boundaries.at(suffix.end())
        # 221B is a code and 10² a power. "2 500mg tablets" may be two numbers.
        is_code = is_unknown and ((len(unit) == 1 and unit.isascii()) or unit[0].isnumeric())
        is_two = bool(unit) and not is_currency and bool(re.search(r" \d{3}$", found["digits"]))
        if not is_whole or is_code or is_two:
            values = []

        is_amount = is_money or bool(re.search("[,' ]", found["digits"]))
        # "$5" may be cut from its sign, but "-5" may not.
        first = found.start() if found["minus"] else start
        yield Numeral(first, end, [Number(value, is_amount, is_unknown) for value in values])


def read_number(digits: str) -> Decimal | None:
    """The value of one unsigned number. 1,200 is 1200, and 1.200 is 1.2."""
    if re.match(r"0\d", digits) or is_ip_address(digits):
        return None
    for grouping in _GROUPINGS:
        if digits and (found := re.fullmatch(grouping, digits)):
            whole = re.sub(r"\D", "", found["whole"])
            return Decimal(f"{whole}.{found['part'] or ''}")
    return None


def is_ip_address(digits: str) -> bool:
    parts = digits.split(".")
    return len(parts) == 4 and all(
        re.fullmatch(r"0|[1-9]\d{0,2}", part) and int(part) < 256 for part in parts
    )


def is_range(first: str, second: str) -> bool:
    """Whether two numbers round a hyphen are a range, and not a code such as 555-1234."""
    low, high = read_number(first), read_number(second)
    if low is None or high is None or low >= high:
        return False
    if len(first) < 3 or not (first + second).isdecimal():
        return True
    is_round = first[-1] in "05" and second[-1] == "0"
    return is_round or (len(second) <= 4 and high - low <= 50)


def _values(digits: str, before: str, after: str, is_money: bool) -> list[Decimal]:
    if "/" in digits:
        return _fraction(digits, before)
    if " " in digits and re.search(_MONTH, before):  # March 5 200 euros
        return []
    if "-" in digits:
        parts = digits.split("-")
        if len(parts) != 2 or not is_range(*parts):
            return []
        return [value for part in parts for value in _values(part, before, after, is_money)]
    if not is_money and (items := _list_items(digits, before)):
        return [value for item in items if (value := read_number(item)) is not None]
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits) and _groups_by_point(before, after):
        # 1.200 € is twelve hundred, but 1.859 € may be the price of a litre.
        return [Decimal(digits.replace(".", ""))] if digits.endswith("0") else []
    value = read_number(digits)
    return [] if value is None else [value]


def _fraction(digits: str, before: str) -> list[Decimal]:
    """Halves, quarters and eighths. Other numbers round a slash are as likely dates or ratios."""
    found = re.fullmatch(r"(?:(\d{1,3}) )?(1/2|[13]/4|[1357]/8)", digits)
    if not found or re.search(_DATE_LABEL, before):
        return []
    thousandths = 1000 * int(found[2][0]) // int(found[2][2])
    return [Decimal(f"{found[1] or 0}.{thousandths}".rstrip("0"))]


def _list_items(digits: str, before: str) -> list[str]:
    """The items of a list with no space after its commas, unless it may be one number."""
    items = digits.split(",")
    if len(items) < 2 or any(not re.fullmatch(r"(?:0|[1-9]\d*)(?:\.\d+)?", i) for i in items):
        return []
    if len(items) == 2 and read_number(digits) is not None:
        return []
    if not re.search(r"(?<![\d.])\d{1,3},\d{3}(?!\d)", digits):
        return items
    # 101,102,103 is also a hundred million, so it takes a sign that a list is meant.
    if len(items) < 3 or not all(item.isdecimal() and 2 <= len(item) <= 4 for item in items):
        return []
    counts_up = all(int(second) == int(first) + 1 for first, second in pairwise(items))
    is_labelled = len(items[0]) == 3 and re.search(_LIST_LABEL, before)
    return items if counts_up or is_labelled else []


def _scaled(values: list[Decimal], power: int | None) -> list[Decimal]:
    """5k is 5000. A compound such as 3万5千 is not read, nor the first end of 5-10k."""
    if power is None:
        return []
    # Multiplying would round to the precision of the caller's decimal context.
    return [Decimal(f"{value:f}e{power}") for value in values[-1:]]


def _is_money(before: str, after: str) -> bool:
    currency = rf"(?:\$|(?<![a-z]){_CURRENCY}(?![a-z]))"
    return bool(re.match(f"[mb]? ?{currency}", after) or re.search(rf"{currency}\.? ?$", before))


def _groups_by_point(before: str, after: str) -> bool:
    return bool(
        re.match(f" ?(?:{_POINT_GROUPING_CURRENCY})", after)
        or re.search(rf"(?:{_POINT_GROUPING_CURRENCY})\.? ?$", before)
    )
