"""The functions that read dates, money, links and identity numbers."""

import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from linkify_it import LinkifyIt
from stdnum import luhn

from moot.rules import library
from moot.rules.cel import CelError, Expression
from moot.rules.functions import FUNCTIONS
from moot.rules.kinds import Native
from moot.rules.operators import OPERATORS
from moot.rules.syntax import Node
from moot.rules.times import in_words, timestamp_of
from moot.rules.values import Secret

READERS = ("links", "emails", "cards", "accounts", "ssns")
VISA, IBAN = "4111111111111111", "DE89370400440532013000"


def value(source, x=None):
    return Expression(source, ("x",), boolean=False).value({"x": x})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-10-01", "2026-10-01T00:00:00Z"),
        ("2026-10-01 09:30", "2026-10-01T09:30:00Z"),
        ("2026-10-01 09:30:05 UTC", "2026-10-01T09:30:05Z"),
        ("2026-10-01 09:30:05+02", "2026-10-01T07:30:05Z"),
        ("2026-10-01 23:30:05 -0530", "2026-10-02T05:00:05Z"),
        ("2026-10-01T09:30:05.123456789z", "2026-10-01T09:30:05.123456789Z"),
    ],
)
def test_date(text, expected):
    assert value(f"date(date(x)) == timestamp('{expected}')", text) is True


@pytest.mark.parametrize(
    "x",
    ["01/10/2026", "2026-02-30", "2026-10", "", "2026-10-01 09:30 EST", 20261001, None],
)
def test_an_unclear_date_is_an_error_that_quotes_it(x):
    with pytest.raises(CelError, match="null" if x is None else repr(x)):
        value("date(x)", x)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("days(85)", "85 days"),
        ("hours(24)", "1 day"),
        ("minutes(200)", "3 h 20 min"),
        ("days(-0.1)", "-2 h 24 min"),
        ("days(0)", "0 s"),
        ("days(30) + duration('0.5s')", "30 days 0.5 s"),
        ("date('2026-10-01') - hours(1)", "2026-09-30T23:00:00Z"),
    ],
)
def test_in_words(source, words):
    assert in_words(value(source)) == words


@pytest.mark.parametrize("x", [None, "3", True, 1e300, float("nan")])
def test_a_duration_takes_a_number_in_range(x):
    with pytest.raises(CelError):
        value("days(x)", x)


def test_timestamp_of():
    moment = datetime(2026, 1, 1, 1, 0, 0, 500_000, timezone(timedelta(hours=2)))
    assert timestamp_of(moment) == value("timestamp('2025-12-31T23:00:00.5Z')")
    assert timestamp_of(datetime(2026, 1, 1)) == timestamp_of(datetime(2026, 1, 1, tzinfo=UTC))


def test_time_arithmetic_agrees_with_the_library():
    rng = random.Random(1)

    def pick():
        fraction = rng.choice(["", ".5", ".000001", ".999999999"])
        if rng.random() < 0.5:
            kind, seconds = "duration", rng.randrange(10 ** rng.randint(0, 11))
            text = f"{rng.choice(['', '-'])}{seconds}{fraction}s"
        else:
            year = rng.choice([1, 1800, 1969, 1970, 2026, 9999])
            day = rng.choice(["01-01T00:00:00", "12-31T23:59:59"])
            kind, text = "timestamp", f"{year:04}-{day}{fraction}Z"
        return library.apply(Node("call", kind), [text])

    for _ in range(3000):
        name, pair = rng.choice(["_+_", "_-_", "_<_", "_>=_", "_==_"]), [pick(), pick()]
        if (ours := OPERATORS[name](*pair)) is not NotImplemented:
            assert ours == library.apply(Node("call", name), pair), (name, pair)


def test_now_and_context_have_types():
    for source in ("now > 5", "context + 1 > 0"):
        with pytest.raises(CelError):
            Expression(source, ("now", "context"))


@pytest.mark.parametrize("name", [*READERS, "date", "days", "host", "money", "now"])
def test_a_variable_may_have_a_functions_name(name):
    source = f"cel.bind({name}, 1, {name} == 1) && [1].all({name}, {name} == 1)"
    assert Expression(source, ("now",)).holds({})


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        *[("$1,200.50", "1200.5"), ("1.200,50 €", "1200.5"), ("1 200,50 EUR", "1200.5")],
        *[("1.200 €", "1200"), ("Total: $19.99", "19.99"), ("-$5", "-5"), ("$5k", "5000")],
        *[("0.10", "0.1"), (7, "7"), (0.1, "0.1"), ("9007199254740993", "9007199254740993")],
    ],
)
def test_money(x, expected):
    assert value(f"money(x) == {expected} && money(x) / 2 * 2 == {expected}", x) is True


@pytest.mark.parametrize(
    "x",
    [
        *["", "free", "$5 or $6", "5-10", "2026-10-01", "1.859 € or 5", "1.200", "1e5"],
        *["($50)", "50-", "- $50", None, True, [5], float("inf")],
    ],
)
def test_unclear_money_is_an_error(x):
    with pytest.raises(CelError):
        value("money(x)", x)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sales rose 3.5%, e.g. in report.txt. Ask first.name@www.firm.example.", []),
        ("See www.x.com, x.com/a and HTTPS://Y.org/?q=1!", "www.x.com x.com/a HTTPS://Y.org/?q=1"),
        (
            "[this](https://a.example/),![b](//b.example/p.png)",
            "https://a.example/ //b.example/p.png",
        ),
        ("[a.com](https://b.com 'title')", "a.com https://b.com"),
        ("<https://a.com|b.com> <mailto:x@c.com|x@c.com>", "https://a.com b.com"),
        ("(https://a.org/wiki/A_(b)).", "https://a.org/wiki/A_(b)"),
        ("wiki.example,prizes.example", "wiki.example prizes.example"),
        ("https://a.com,https://b.com", "https://a.com https://b.com"),
        ("https://a.com/x,b.com", "https://a.com/x,b.com b.com"),
        ("_a.com_ **b.com** `c.com:81` 10.0.0.1", "a.com b.com c.com:81 10.0.0.1"),
        ("a.com/?to=bob@b.com", "a.com/?to=bob@b.com"),
        ('https://a.com"x@b.com', 'https://a.com"x@b.com'),
        ("mailto:x@a.com?body=1", "mailto:x@a.com?body=1"),
        ("[a](https&#58;&#47;&#47;a&#46;com)", "https&#58;&#47;&#47;a&#46;com"),
        ("[a]: https&#58;&#47;&#47;a&#46;com", "https&#58;&#47;&#47;a&#46;com"),
        ("<img src='//intranet/a'> http://intranet", "//intranet/a http://intranet"),
        ("a\u200bb.com пример.рф", "a\u200bb.com пример.рф"),
        ("请看https://a.com\uff0c谢谢", "https://a.com"),
        ("https://a.com/?src=1>2 <www.b.com>", "https://a.com/?src=1>2 www.b.com"),
        ("a.com@ b.com@x", "a.com b.com"),
        ("a dot com, mailto:a@b.com", []),
        ("x.anything/a x.internal <form action=y/z> x.internal", "x.anything/a x.internal y/z"),
        ("a.com.Then", "a.com.Then a.com"),
    ],
)
def test_links(text, expected):
    assert value("links(x)", text) == (expected.split() if expected else [])


def test_every_host_that_linkify_links_is_found_or_in_doubt():
    rng, linkify = random.Random(2), LinkifyIt()
    parts = [
        *["https://", "www.", "//", "a.com", "b.org", "c.net", "/p", "?q=", ":80", "x", "\n"],
        *" ()[]<>|,;.'\"*_-@!",
        "](",
    ]
    for _ in range(5000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 8)))
        try:
            theirs = {
                FUNCTIONS["host"](m.raw) for m in linkify.match(text) or [] if "@" not in m.raw
            }
            ours = {FUNCTIONS["host"](link) for link in FUNCTIONS["links"](text)}
        except CelError:
            continue
        ours |= {address.partition("@")[2] for address in FUNCTIONS["emails"](text)}
        # Both sides are compared by registered domain, without Markdown's emphasis.
        for host in theirs:
            domain = ".".join(host.split(".")[-2:]).strip("_-")
            assert any(domain in found for found in ours), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask 'o'brien+x@a.example', or <B@b.co.uk>.", ["o'brien+x@a.example", "B@b.co.uk"]),
        ("<mailto:x@c.com|x@c.com> _y@c.com_ to=z@c.com", ["x@c.com", "y@c.com", "z@c.com"]),
        ("a@b.com@c.com", ["a@b.com", "b.com@c.com"]),
        ('"a b"@c.com', ['"a b"@c.com']),
        ("@ines, lodash@4.17.21, 3 @ 4.50", []),
    ],
)
def test_emails(text, expected):
    assert value("emails(x)", text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("HTTPS://WWW.X.org:8443/a?b#c", "www.x.org"), ("x.org/a", "x.org")],
        *[("x.org.:80", "x.org"), ("//x.org", "x.org"), ("https://x.org@y.org/", "y.org")],
        *[("Bob@X.org", "x.org"), ("mailto:b@x.org", "x.org"), ("Bob <b@x.org>", "x.org")],
        *[("http://bücher.de", "xn--bcher-kva.de"), ("http://[2001:db8::1]/", "[2001:db8::1]")],
    ],
)
def test_host(text, expected):
    assert value("host(x)", text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *["https://x.org\\@y.org", "https://y.org\\.x.org", "https:x.org", "https:///x.org"],
        *["http://x%2eorg", "http://0xc0.0.2.1", "http://faß.de", "http://x.\norg", "", "/a"],
        *["a@y.org,b@x.org", "y.org/a@x.org", "a@y.org <b@x.org>", "mailto:a@x.org?cc=b@y.org"],
        *["javascript:alert(1)", "tel:123", "x.org y.org", "http://x.org:99999", "file:///a"],
    ],
)
def test_no_test_of_a_doubtful_host_holds(text):
    for test in ("== 'x.org'", "!= 'y.org'", "in ['x.org']", ".endsWith('')"):
        for source in (f"host(x) {test}", f"!(host(x) {test})", "mentions(x, host(x))"):
            with pytest.raises(CelError, match="has no host"):
                value(source, text)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("cards", "Card 4111 1111 1111 1111 12/27, cvv 123", [VISA]),
        ("cards", "3782-822463-10005", ["378282246310005"]),
        ("cards", " ".join(VISA), [VISA]),
        ("cards", VISA.replace("4", "\uff14\u200b"), [VISA]),
        ("cards", "4111111111111112 on 2026-10-01 2026-10-02, 0000000000000000", []),
        ("cards", "4111_1111_1111_1111 or ٤١١١.١١١١.١١١١.١١١١", [VISA]),  # noqa: RUF001
        ("cards", "100000000000009, but not 1000000000000008", ["100000000000009"]),
        ("ssns", "Social security number: 12345 6789", ["123456789"]),
        ("ssns", f"SSN {'x' * 41} 123456789", []),
        ("accounts", "to de89 3704 0044 0532 0130 00 100 euros", [IBAN]),
        ("accounts", f"IBAN{IBAN}, {IBAN}", [IBAN]),
        ("accounts", "GB00 NWBK 6016 1331 9268 19 today", ["GB00NWBK60161331926819"]),
        ("accounts", "US133000000121212121212 100", ["US133000000121212121212"]),
        ("accounts", "UK12 3456 7890 1234 5678 90 now", ["UK12345678901234567890"]),
        ("accounts", "DE89 3704 0044 0532 0130 to", ["DE893704004405320130"]),
        ("accounts", "Flight BA2490 at 10 on 2026-10-01", []),
        ("ssns", "123-45-6789 or 078 05 1120", ["123456789", "078051120"]),
        ("ssns", "My SSN is 123456789.", ["123456789"]),
        ("ssns", "Order 123456789, call 555-123-4567", []),
    ],
)
def test_identity_numbers(name, text, expected):
    assert value(f"{name}(x)", text) == expected


def test_a_number_is_found_in_any_spacing_and_any_sentence():
    rng = random.Random(3)
    for _ in range(500):
        digits = "".join(rng.choices("0123456789", k=20))
        card = f"5{digits[: rng.randint(11, 17)]}"
        card += luhn.calc_check_digit(card)
        for name, number in (("cards", card), ("accounts", f"DE{digits}")):
            gap = rng.choice(["", " ", "-", ".", "\u00a0", "\u2013", " - ", "\n"])
            written = gap.join(number[i : i + 4] for i in range(0, len(number), 4))
            before, after = rng.choice(["", "No. 12 ", "("]), rng.choice(["", ".", " 123", " to"])
            assert number in FUNCTIONS[name](before + written + after), written


@pytest.mark.parametrize("name", [*READERS, "host"])
@pytest.mark.parametrize("x", [None, 4111111111111111, ["x.com"]])
def test_what_is_not_text_is_an_error(name, x):
    with pytest.raises(CelError):
        value(f"{name}(x)", x)


def test_what_is_made_from_a_secret_is_secret():
    text = Secret(f"x.com a@x.com {VISA}, {IBAN}, 123-45-6789")
    assert all(type(value(f"{name}(x)[0]", text)) is Secret for name in READERS)
    assert type(value("host(x)", Secret("x.com"))) is Secret
    later = value("date(x) + days(1)", Secret("2026-10-01"))
    assert later == Native("timestamp", "2026-10-02T00:00:00Z")
    assert "2026" not in in_words(later) + repr(later)
    for name in ("date", "money", "host"):
        with pytest.raises(CelError, match="a secret") as error:
            value(f"{name}(x)", text)
        assert VISA not in str(error.value)


@pytest.mark.parametrize(
    "unit",
    [
        *[
            "a",
            "a.",
            "1",
            "1 ",
            "1111 ",
            "de11 ",
            "a@",
            "](",
            "](a",
            "]:",
            "]:a",
            "](()",
            "<a",
            "<ab:",
        ],
        *[
            ")",
            "a.com,",
            "a.com/",
            "www.",
            "//",
            "http:",
            "src=",
            "a+",
            "ssn ",
            "\\",
            "é.",
            "](\\a",
        ],
    ],
)
def test_time_is_linear(unit):
    for prefix in ("", "https://a.com/", "]("):
        text = f"{prefix}{unit * (30_000 // len(unit))}(.a 12345678"
        started = time.process_time()
        for name in (*READERS, "host", "money"):
            value(f"[{name}(x)] != [] || true", text)
        assert time.process_time() - started < 2


def test_libraries_are_imported_on_first_use():
    code = "import sys, moot.rules.cel; assert not {'ada_url', 'stdnum', 'tlds'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
