import dataclasses
import datetime as dt
import enum
import time
from collections import OrderedDict, defaultdict
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, SecretBytes, SecretStr

from moot.rules.values import Secret, Unknown, data_of, parse_output, read_exact, write_exact

LONG = Decimal("0.12345678901234567890123")


class Size(enum.Enum):
    BIG = "big"


class Account(BaseModel):
    frozen: bool = False
    name: str = "it's a=1, b: 2\n"
    size: Size = Size.BIG
    opened: dt.datetime = Field("2024-01-02T03:04:05+01:00", validate_default=True)
    limits: list[Decimal] = [Decimal("1.5"), LONG]


@dataclasses.dataclass
class Owner:
    account: Account
    tags: tuple[str, ...] = ("a",)


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (Decimal("20.00"), 20),
        (Decimal("0.10"), 0.1),
        (LONG, LONG),
        (Decimal("1e999999999"), Decimal("1e999999999")),
        (20.0, 20.0),
        (2**70, 2**70),
        ({10, 9}, [9, 10]),
        ({1: (Size.BIG, b"x")}, {"1": ["big", "x"]}),
        (dt.date(2024, 1, 2), "2024-01-02"),
        (UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        (PurePosixPath("/a"), "/a"),
        (SecretStr("pw"), Secret("pw")),
        (SecretBytes(b"pw"), Secret("pw")),
        (Unknown("masked"), Unknown("masked")),
    ],
)
def test_any_value_becomes_plain_data(value, data):
    assert data_of(value) == data
    assert type(data_of(value)) is type(data)


def test_a_model_is_read_by_alias_with_nothing_left_out():
    class Transfer(BaseModel):
        source: str = Field(alias="from")
        pin: SecretStr = Field(exclude=True)

    data = data_of(Transfer(**{"from": "a", "pin": "1234"}))
    assert data == {"from": "a", "pin": "1234"}
    assert "1234" not in repr(data)


def test_what_is_not_data_is_refused():
    cycle = []
    cycle.append(cycle)
    for value in (cycle, [float("nan")], Decimal("Infinity"), {1: 1, "1": 2}):
        with pytest.raises(ValueError, match=r"nests|holds"):
            data_of(value)


def test_json_keeps_every_number():
    data = {"a": [LONG, 2**70, 10**5000, 0.1, 20.0, 1e300, True, None, "\0é"]}
    back = read_exact(write_exact(data))
    assert back == data
    assert type(back["a"][4]) is float
    assert read_exact(write_exact("\ud800")) == read_exact('"\\ud800"') == "\ufffd"


@pytest.mark.parametrize("text", ["NaN", "[1,]", "1e" + "9" * 30, "[" * 60 + "]" * 60, "[" * 10**5])
def test_json_is_strict(text):
    with pytest.raises(ValueError, match=r"."):
        read_exact(text)


@pytest.mark.parametrize(
    "value",
    [
        {"a": None, 1: [True, -1.5e-7, (1,), ()], "d": dt.date(2024, 1, 2), "s": set()},
        [UUID(int=1), PurePosixPath("/a"), b"x", dt.datetime(2024, 1, 2, tzinfo=dt.UTC)],
        Account(),
        Owner(Account()),
        defaultdict(list, a=[1]),
        (1, 2),
        [],
    ],
)
def test_a_repr_reads_as_the_value_does(value):
    assert parse_output(repr(value)) == parse_output(str(value)) == data_of(value)


def test_other_outputs():
    assert parse_output("a: [1, no]") == {"a": [1, "no"]}
    assert parse_output("[a, b]") == ["a", "b"]
    assert parse_output(f"[{LONG}]") == [LONG]
    assert parse_output(repr(OrderedDict(a=1))) in ({"a": 1}, [["a", 1]])


def test_what_a_repr_hides_is_unknown():
    data = parse_output(repr([SecretStr("x"), object(), float("nan")]))
    assert [type(item) for item in data] == [Unknown] * 3


@pytest.mark.parametrize(
    "text", ["Paid.", "1,200", "(5)", "status=ok", "a=1 and so on", "Error('no')", "", "exit()"]
)
def test_prose_is_not_data(text):
    assert parse_output(text) is None


@pytest.mark.parametrize("part", ["(", "a(", "'", "<a.b: ", "a=1 ", "9", "a[", "(1,),"])
def test_long_output_takes_bounded_time(part):
    start = time.process_time()
    parse_output("[" + part * 50_000)
    parse_output(part * 50_000)
    assert time.process_time() - start < 5
