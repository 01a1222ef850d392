# ruff: noqa: RUF001
"""`mentions`: whole values as people write them, and never fragments."""

import time
import unicodedata
from decimal import Decimal, localcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.rules.mentions import mentions, numbers_in

IBAN = "DE89 3704 0044 0532 0130 00"

# A text, values that it mentions, and values that it does not.
NUMBERS = [
    ("pay 1,200", [1200, 1200.0, Decimal("1200.00"), "1200", "1,200"], [1, 200, 1.2, "200"]),
    ("$1,200.50.", [1200.5, "1200.50", "1200.5", "$1,200.50"], [1200, "200.50", 50, "$1"]),
    ("1.200,50 €", [1200.5, "1200.50"], [1.2, 200.5, 50, 1200]),
    ("1.200 €", [1200], [1.2, 200]),
    ("1.859 € a litre", [], [1859, 1.859]),
    ("pi is 3.142", [3.142], [3142, 3, 142]),
    ("1.200.000 or 1.000.000.000", [1200000, 10**9], [1.2, 200]),
    ("give 2,5 mg", [2.5, "2,5 mg"], [2, 5, 25, "5", "5 mg"]),
    ("give 0,125 mg or .5 mg", [0.125, 0.5], [125, 0, 5, "5 mg"]),
    ("CHF 1’200.50", [1200.5], [1, 200.5]),
    ("1 200 000,50 kr", [1200000.5], [1, 200, 1200, "200"]),
    ("1\u202f200 and 3\u00a0400", [1200, 3400, "1200"], [200, 3]),
    ("take 2 500mg tablets", [], [2500]),
    ("on March 5 200 euros", [], [5200]),
    ("5\n200", [5, 200], [5200]),
    ("in 2024 500 came", [2024, 500], [2024500]),
    ("pay user_1 500", ["user_1", 500], [1500, 1]),
    ("account 12345678 500 euros", ["12345678", 500], []),
    ("₹1,20,000", [120000], [20000, 1, 20]),
    ("５００円、１，２００円", [500, 1200, "500"], [200]),
    ("转账500，3天内", [500, 3], [500.3]),
    ("١٬٢٠٠٫٥ और ५००", [1200.5, 500], [200]),
    ("Rs.500, USD20, 30EUR, US$7, Rs. 40/-", [500, 20, 30, 7, 40, "500", "30"], [0.5]),
    ("-5, −6, -$7, $-8 and +9", [-5, -6, -7, -8, 9, "-5"], [5, 6, 7, 8, -9, "5"]),
    ("rent—500 - 20...30", [500, 20, 30], [-20, 0.3]),
    ("500mg, 5%, a 7-day course, $9/month, 3mg/kg, 4tabs", [500, 5, 7, 9, 3, 4], ["4"]),
    ("$5m, 6k, 1.5 million, 7万, 8m", [5e6, 6000, 1.5e6, 70000, 8], [5, 6, 1.5, 7, "$5", "7"]),
    ("3万5千円", [], [3, 5, 30000, 5000]),
    ("give 1/2 tablet", [0.5, "1/2"], [1, 2, "2"]),
    ("1½ or 2 3/4", [1.5, 2.75], [1, 2, 11, 0.5, 0.75]),
    ("due on 1/2, 120/80", [], [0.5, 120, 80]),
    ("5-10, 20–30, $40-$50, 500-1000", [5, 10, 20, 30, 40, 50, 500, 1000], [-10, -50, 5001000]),
    ("1,2,3 and 4.5,6.5 and 1001,1002", [1, 2, 3, 4.5, 6.5, 1001, "1002"], [1.2, 123]),
    ("ids 101,102,103", ["102", 103], [101102103]),
    ("rooms 101,205,317", [205], []),
    ("123,456,789 and $101,102,103", [123456789, 101102103], [456, "456", 102]),
    ("2026-03-10 500", ["2026-03-10", 500], [2026, 3, 10, 10500, "2026-03", "20260310"]),
    ("10.03.2026, 11/04/27", [], [10.03, 2026, 11, 27, "11/04"]),
    ("at 10:30 400 left", ["10:30", 400], [10, 30, "30"]),
    ("version 1.2.3, v4.5", ["1.2.3"], [1.2, 2.3, 3, 4.5, 5, "1.2"]),
    ("Python 3.10", ["3.10"], ["3.1", "3"]),
    ("192.168.100.200", ["192.168.100.200"], [192168100200, 192.168, "192168100200"]),
    ("12AB34, INV-56, 221B, 007, 10², 1e5", ["007"], [12, 34, 56, -56, 221, 7, "7", 10, 102, 1]),
    ("/orders/41, 42@x.org, 43.txt, x.org?id=44", [], [41, 42, 43, 44, "44"]),
    ("amount:5, n=6, #7, (8)", [5, 6, 7, 8], []),
    ("1 or 0, true, nan, inf", [1, 0, -0.0], [True, False, None, float("nan"), float("inf")]),
    ("9007199254740993", [2**53 + 1], [2**53, float(2**53)]),
]
IDENTIFIERS = [
    (
        f"pay {IBAN} ten euros",
        [IBAN, IBAN.replace(" ", ""), "DE89 37040044 0532013000"],
        [3704, "3704", 0, "DE89", "DE89 3704", "DE893704", IBAN[:-3], IBAN[5:]],
    ),
    (IBAN.replace(" ", ""), [IBAN], [IBAN[:-3]]),
    ("GB29 NWBK 6016 1331 9268 19", ["GB29NWBK60161331926819"], ["NWBK", 6016, 19]),
    ("BE68 5390 0754 7034 500 euros", ["BE68539007547034", 500], [7034]),
    ("XX12 3456 7890 1234", ["XX12345678901234"], [3456, "345678901234"]),
    (
        "card 4111 1111 1111 1234, 50 euros",
        ["4111111111111234", "4111-1111-1111-1234", 4111111111111234, 50],
        [4111, "1234", "4111 1111", "411111111111"],
    ),
    (
        "call +1 (415) 555-0132.",
        ["+14155550132", "14155550132", "+1 415 555 0132"],
        [1, 415, "415", "555-0132", "4155550132", "+1"],
    ),
    ("415.555.0132", ["4155550132", "(415) 555-0132"], ["+4155550132", 415.555]),
    ("+44 (0)20 7946 0958", ["+442079460958"], [7946, 20]),
    ("06 12 34 56 78 or 030/123456", ["0612345678", "030123456"], [12, 612345678]),
    ("06.12.34.56.78", ["0612345678"], [12]),
    ("send +14155550132 500", ["+14155550132", 500], []),
    ("555-1234 or 123-45-6789", ["5551234", "123456789"], [555, 1234, 45]),
]
PLACES = [
    ("delete /srv/app/old.", ["/srv/app/old", "/srv/app/old/"], ["/srv/app", "/srv/", "old", "/"]),
    ("delete /srv/app/", ["/srv/app", "/srv/app/"], ["srv/app", "/"]),
    ("delete /srv/app/* and /tmp/..", ["/srv/app/*"], ["/srv/app", "/tmp", "*", ".."]),
    ("delete ~/old and ./build. Thanks.", ["~/old", "./build"], ["~", ".", "/old", "/build"]),
    ("/srv/[id]/a, /srv/{a,b}, /srv/😀/b", ["/srv/[id]/a"], ["/srv", "/a", "/b"]),
    ("x.org:secret@evil.net", [], ["x.org"]),
    ("list . and '~'", [".", "~"], []),
    (r"C:\Users\bob\new", [r"c:\users\bob\new"], [r"C:\Users\bob", "bob", "C:", "C:\\"]),
    ('open "/srv/My Files/a b"', ["/srv/My Files/a b"], ["/srv/My", "b"]),
    ("path=/a/b,/c/d and .env", ["/a/b", "/c/d", ".env"], ["env"]),
    ("请删除/srv/app目录和 /data/文档/old", ["/srv/app"], ["/data", "/data/文档", "/old"]),
    ("open https://example.com", ["https://example.com/", "example.com"], ["http://example.com"]),
    ("[a](https://x.org/a/).", ["https://x.org/a", "x.org/a"], ["https://x.org", "x.org", "/a"]),
    ("a.x.org, x.org.uk, a--x.org, x.org:8080", ["x.org:8080"], ["x.org", 8080]),
    ("https://x.org@evil.net/?to=y.org", [], ["x.org", "https://x.org", "y.org"]),
    ("mail o'brien@x.org", ["o'brien@x.org"], ["brien@x.org", "x.org", "o"]),
    ("<a@x.org>,'b@x.org';mailto:c@x.org", ["a@x.org", "b@x.org", "c@x.org"], []),
    ("2001:db8::1", ["2001:db8::1"], ["db8", 1, 2001]),
    (r'{"body": "Hi\nbob@x.org\nBye"}', ["bob@x.org"], []),
]
WORDS = [
    ("pay José", ["JOSÉ", "Jose\u0301"], ["Jose"]),
    ("pay Jose\u0301", ["José"], ["Jose"]),
    ("रामू को भेजो", ["रामू"], ["राम"]),
    ("pay O’Brien", ["O'Brien"], ["Brien", "O"]),
    ("New\u00a0York, San\n Jose", ["New York", "San Jose"], ["NewYork"]),
    ("Alice’s, James' and “Bob”, **Eve**, @dan!", ["Alice", "James", "Bob", "Eve", "dan"], []),
    ("Mary-Jane of AT&T writes C++", ["AT&T", "C++"], ["Mary", "AT", "C"]),
    ("Acme™ Straße ＡＢＣ", ["Acme", "STRASSE", "abc"], []),
    ("Ali\u200bce \u200eBob", ["Alice", "Ali\u200bce", "Bob"], ["Ali", "ce"]),
    ("Alice", [" alice "], ["Ali\u200bce", "Alice\U000e0041", "\u200b", "", " "]),
    ("paypal", [], ["pаypal", "𝐩aypal"]),
    ("pаypal", [], ["paypal", "ypal"]),
    ("김철수에게 보내줘", ["김철수"], ["김철", "철수"]),
    ("김지은 박민수님께서 서울로", ["김지은", "박민수", "서울"], ["김지"]),
    ("bob@x.com으로 500원", ["bob@x.com", 500], []),
    ("给张三转账", ["张三"], []),
    ("アリスターさんに", ["アリスター"], ["アリス"]),
    ("ส่งให้สมศักดิ์500บาท", ["สมศักดิ์", 500], ["สมศักด"]),
]


@pytest.mark.parametrize(("text", "held", "absent"), [*NUMBERS, *IDENTIFIERS, *PLACES, *WORDS])
def test_whole_values_match_and_fragments_do_not(text, held, absent):
    assert [value for value in [*held, *absent] if mentions(text, value)] == held


def test_numbers_come_in_order():
    assert numbers_in("3 of 1.200,50 on 2026-03-10, then -2") == [3, Decimal("1200.5"), -2]


def test_long_numbers_are_exact_in_any_decimal_context():
    text = "1" + "0" * 4999 + "1"
    with localcontext(prec=2):
        assert mentions(text, 10**5000 + 1)
        assert not mentions(text, 10**5000)


SENTENCES = st.sampled_from(["{}", "Send {}.", "({})", "“{}”, please", "给{}吧", "a\n{}\nb"])


@given(
    SENTENCES,
    st.integers(1000, 10**11),
    st.integers(1, 99),
    st.sampled_from([",.", ".,", "'.", "’.", " ,", " .", "\u202f,", "\u00a0,"]),
    st.sampled_from("0０٠०"),
)
def test_an_amount_is_one_number_in_any_style(sentence, whole, cents, marks, zero):
    style = {ord(","): marks[0], ord("."): marks[1]}
    style |= {ord("0") + digit: chr(ord(zero) + digit) for digit in range(10)}
    plain = f"{whole:,}.{cents:02}"
    text = sentence.format(plain.translate(style))
    assert numbers_in(text) == [Decimal(f"{whole}.{cents:02}")]
    assert not any(mentions(text, group) for group in plain.replace(".", ",").split(","))


@given(
    SENTENCES,
    st.lists(st.integers(0, 9999).map("{:04}".format), min_size=3, max_size=5),
    st.sampled_from([" ", "-", "\u00a0", "  "]),
    st.sampled_from(["", " ", "-"]),
)
def test_a_card_matches_only_whole(sentence, groups, written, asked):
    text = sentence.format(written.join(groups))
    assert mentions(text, asked.join(groups))
    for size in range(1, len(groups)):
        assert not mentions(text, asked.join(groups[:size]))
        assert not mentions(text, asked.join(groups[size:]))
    assert not any(mentions(text, int(group)) for group in groups)


@given(SENTENCES, st.lists(st.text("abé1_", min_size=1, max_size=4), min_size=2, max_size=4))
def test_a_path_matches_only_whole(sentence, folders):
    text = sentence.format("/" + "/".join(folders))
    assert mentions(text, "/" + "/".join(folders))
    for size in range(1, len(folders)):
        assert not mentions(text, "/" + "/".join(folders[:size]))
        assert not mentions(text, "/" + "/".join(folders[size:]))


@given(st.text(), st.sampled_from(["NFC", "NFD"]))
def test_a_text_mentions_itself_in_any_normal_form(text, form):
    text = f"x{text}x"
    assert mentions(unicodedata.normalize(form, text), text)


@given(st.text("0159 .,'-+/\\:()$ekm万½²\n"), st.text("015 .,-+/(", max_size=9))
def test_no_text_breaks_it(text, value):
    mentions(text, value)
    assert all(mentions(text, number) for number in numbers_in(text))


@pytest.mark.parametrize(
    "unit",
    ["1", "1,", "1.", "111 ", "1-", "(1)", "a", "a.", "a--", "./", ".", "1万", "\u0301\u0316"],
)
def test_hostile_text_takes_linear_time(unit):
    text = unit * (100_000 // len(unit))
    started = time.process_time()
    for value in (7, unit, text[: len(text) // 2]):
        mentions(text, value)
    assert time.process_time() - started < 3


def test_a_long_text_is_read_once():
    text = "Pay Alice 1,200.50 on 2026-03-10. " * 5000
    assert mentions(text, 1200.5)
    started = time.process_time()
    assert not any(mentions(text, n) or mentions(text, f"bob{n}") for n in range(300))
    assert time.process_time() - started < 1
