"""The evaluator: exact numbers, nulls, unknown values, its limit, and agreement with Google's."""

import random
import tracemalloc
from decimal import Decimal

import pytest
from cel_expr_python import cel

from moot.rules import evaluate
from moot.rules.cel import CelError, Expression, readable
from moot.rules.evaluate import Lazy, evaluator
from moot.rules.library import extensions
from moot.rules.unparse import unparse
from moot.rules.values import Secret, Unknown

LIMIT = 'args.n + sum(attempts.filter(c, c.tool == "pay").map(c, c.args.n)) <= 500'
ARGS = {
    "big": 12345678901234567890,
    "next": 12345678901234567891,
    "long": Decimal("0.30000000000000000001"),
    "huge": Decimal("1e999999999"),
    "none": None,
    "pw": Secret("hunter2é"),
    "hidden": Unknown("it is masked"),
    "some": [1, Unknown("it is masked")],
    "record": {"a": 1, "b": Unknown("it is masked")},
}


def holds(source, args=ARGS, attempts=()):
    data = {"args": readable(args), "attempts": list(attempts)}
    return Expression(source, ("args", "attempts")).holds(data)


def paid(amounts):
    return [{"tool": "pay", "args": {"n": n}} for n in amounts]


@pytest.mark.parametrize(
    "source",
    [
        "0.1 + 0.2 == 0.3 && 1.1 * 3 == 3.3 && 1 + 0.5 > 1 && 1.0 / 3.0 * 3.0 == 1",
        "7 / 2 == 3 && -7 / 2 == -3 && -7 % 2 == -1 && 7 / 2.0 == 3.5 && (0.5 + 6.5) / 2 == 3.5",
        "args.big != args.next && args.big + 1 == args.next && !(args.big in [args.next])",
        "double(args.big) < double(args.next) && type(args.big) == int",
        "string(args.big) == '12345678901234567890' && int('12345678901234567890') == args.big",
        "9223372036854775807 + 1 > 9223372036854775807",
        "1e23 == int('100000000000000000000000')",
        "args.long > 0.3 && -args.long < -0.3 && args.long - 0.3 == 1e-20 && args.huge > 1.5",
        "double('0.30000000000000000001') == args.long && string(0.1 + 0.2) == '0.3'",
        "sum([0.1, 0.2]) == 0.3 && sum([1e30, 1, -1e30]) == 1 && sum([args.long, 1]) > 1.3",
        "sum([]) + 0.5 == 0.5 && sum([3, 4]) / 2 == 3 && sum([3.0, 4]) / 2 == 3.5",
        "math.greatest(args.big, args.next) == args.next && math.ceil(args.long - 0.3 + 1) == 2",
        "[args.next, 0.5, args.big].sort() == [0.5, args.big, args.next]",
        "size([args.big, args.next, 0.1, 0.3 - 0.2].distinct()) == 3",
        "mentions('pay 0.3', 0.1 + 0.2) && mentions('id 12345678901234567890', args.big)",
        "!has(args.none) && !has(args.absent) && 'none' in args && args.none == null",
        "(!has(args.none) || args.none < 5) && args.?none.orValue(0) == 0",
        "size(args.pw) == 8 && args.pw.matches('^hunter') && args.pw == 'hunter2é'",
        "args.hidden > 1 || size(args.some) == 2 && 1 in args.some && args.some != [2, 2]",
        "args.some.exists(n, n == 1) && args.record.a == 1 && cel.bind(x, args.hidden, true)",
        "'a'.matches('^[^\\x00-\\x1f]$')",
    ],
)
def test_holds(source):
    assert holds(source)


@pytest.mark.parametrize(
    "source",
    [
        *("args.hidden != 1", "has(args.hidden)", "args.?hidden.hasValue()", "args.some != [1, 2]"),
        *("2 in args.some", "args.record == {'a': 1, 'b': 2}", "args.record == args.record"),
        *("sum(args.some) < 5", "args.some.all(n, n == 1)", "type(args.some[1]) == int"),
        *("size(args.some.distinct()) == 2", "size(args.some.flatten()) == 2"),
        *("args.some.last().hasValue()", "'%s'.format([args.record]) != ''"),
        *("args.some.sort()[0] == 1", "math.least(args.some) == 1", "mentions('', args.hidden)"),
    ],
)
def test_an_answer_that_depends_on_an_unknown_is_an_error(source):
    with pytest.raises(CelError, match="it is masked"):
        holds(source)


@pytest.mark.parametrize(
    "source",
    [
        *("args.none < 5", "sum([args.none]) < 5", "sum([true]) < 5", "-1 / 0.0 < 5"),
        *("args.huge + 1 > 0", "'%d'.format([args.big]) != ''", "mentions('a', dyn(true))"),
        *("math.sqrt(args.big) > 0", "math.sign(args.big) > 0", "math.bitAnd(args.big, 1) == 0"),
        *("args[args.pw] == 1", "args[args.pw.lowerAscii() + 'x'] == 1"),
        *("'a'.matches('(' + args.pw)", "timestamp(args.pw) > timestamp(0)"),
    ],
)
def test_errors_stay_errors_and_quote_no_secret(source):
    with pytest.raises(CelError) as raised:
        holds(source)
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize("source", ["size(args) == '1'", "1 + 'a' == 2", "'a' < 1", "1 + 0.5"])
def test_mistyped_source_does_not_compile(source):
    with pytest.raises(CelError, match=r"overload|must give true"):
        Expression(source, ("args",))


def test_the_limit_recipe_is_exact_and_small():
    attempts = paid([0.01] * 49_990)
    assert holds(LIMIT, {"n": 20.5})
    tracemalloc.start()
    try:
        assert holds(LIMIT, {"n": 0.1}, attempts)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert not holds(LIMIT, {"n": 0.11}, attempts)


def test_nested_loops_stop_only_at_the_limit(monkeypatch):
    source = "attempts.all(a, attempts.exists_one(b, a.args.n == b.args.n)) || true"
    assert holds(source, {}, paid(range(200)))
    monkeypatch.setattr(evaluate, "MAX_STEPS", 10_000)
    with pytest.raises(CelError, match="limit of 10,000 steps"):
        holds(source, {}, paid(range(200)))


def test_any_node_and_any_named_expression_has_a_value():
    cap = Expression("args.n * 2", ("args",), boolean=False)
    check = Expression("args.n + 0.2 <= cap", ("args", "cap"))
    data = {"args": {"n": 0.1}, "cap": Lazy(lambda: cap.value(data))}
    assert [evaluator(side)(data) for side in check.tree.children] == [0.3, 0.2]


# These doubles are exact in binary and no field is null, so the library's answers are right.
DATA = {"n": 3, "x": 1.5, "s": "ab", "l": [2, 1, 2], "m": {"n": 1, "m": {"s": "é"}}, "t": True}
LEAVES = {
    "I": ["0", "1", "-7", "args.n", "args.m.n", "size({L})", "size({S})", "v"],
    "D": ["0.5", "-2.5", "4.0", "args.x"],
    "S": ["''", "'a'", "'1'", "'a,B'", "args.s", "args.m.m.s"],
    "B": ["true", "false", "args.t"],
    "L": ["[]", "[1]", "args.l"],
    "M": ["args.m", "args.m.m", "{{}}"],
    "O": ["args.?n", "args.?gone", "optional.none()"],
    "T": ["timestamp('2026-01-02T03:04:05.000000001Z')", "timestamp(0)"],
    "P": ["duration('1h')", "duration('-1.5s')", "duration('0s')"],
    "A": ["null", "args.gone", "1 / 0", "2u", "b'a'", "int", "[[1], 'a']"],
}
FORMS = {
    "I": "{I} + {I};{I} - {I};{I} * {I};{I} / {I};{I} % {I};-{I};{L}[{I}];int({D});int({S});"
    "{O}.orValue({I});{O}.value();math.greatest({I}, {I});math.least({L});math.abs({I});"
    "{S}.indexOf({S});{T}.getHours();{B} ? {I} : {I};cel.bind(v, {I}, {I});size({A});{M}[{S}];"
    "int(2u * uint({I}));{A}.n",
    "D": "{D} + {D};{D} - {D};{D} * {D};{D} / 4.0;-{D};double({I});double({S});math.abs({D});"
    "math.round({D});math.floor({D});math.ceil({D});math.trunc({D});math.least({D}, {D})",
    "S": "{S} + {S};string({I});string({T});string({P});{S}.lowerAscii();{S}.substring({I});"
    "{S}.split(',').join('-');'%s'.format([{L}]);'%s %s'.format([{T}, {S}]);{S}.reverse()",
    "B": "{B} && {B};{B} || {B};!{B};{A} && {B};{B} || {A};{A} == {A};{A} != {A};{A} < {A};"
    "{I} <= {D};{D} > {I};{I} == {D};{S} >= {S};{T} < {T};{P} == {P};{L} == {L};{M} == {M};"
    "{A} in {L};{A} in {M};{I} in {A};has({M}.n);has({A}.n);{O}.hasValue();{O} == {O};"
    "{L}.all(v, {B});{L}.exists(v, {B});{L}.exists_one(v, {B});{L}.all(v, {A});{A}.exists(w, {B});"
    "{M}.exists(k, k == {S});{S}.contains({S});{S}.startsWith({A});{S}.endsWith({S});"
    "{S}.matches({S});type({A}) == type({A});type({A}) in [int, map, google.protobuf.Timestamp]",
    "L": "[{I}, {I}];{L} + {L};{L}.filter(v, {B});{L}.map(v, {I});{L}.map(v, {B}, {I});"
    "{L}.sort();{L}.distinct();{L}.reverse();{L}.slice({I}, {I});[{L}, {I}].flatten();"
    "[?{O}, {I}];{L}.sortBy(v, -v);lists.range({I});{L}.filter(v, {A})",
    "M": "{{{S}: {I}}};{{'n': {I}, ?{S}: {O}}};{{{I}: {S}}}",
    "O": "{M}.?n;{M}[?{S}];{L}[?{I}];optional.of({I});optional.ofNonZeroValue({I});{O}.or({O});"
    "{O}.optMap(v, {I});{L}.first();{L}.last();args.?m.n;args.?gone.?n;{A}.?n",
    "T": "{T} + {P};{T} - {P};{P} + {T};[{T}, {T}].sort()[0];timestamp({S})",
    "P": "{T} - {T};{P} + {P};{P} - {P}",
    "A": "{I};{D};{S};{B};{L};{M};{T};{P}",
}


class Writer:
    """Fills each {X} in a form with a random expression of that type."""

    def __init__(self, chance, depth):
        self.chance, self.depth = chance, depth

    def __getitem__(self, kind):
        grows = self.depth > 0 and self.chance.random() < 0.8
        form = self.chance.choice(FORMS[kind].split(";") if grows else LEAVES[kind])
        text = form.format_map(Writer(self.chance, self.depth - 1))
        return f"({text})" if kind == "O" else f"dyn({text})"


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (CelError, RuntimeError):
        return "error"


def by_library(compiled):
    result = compiled.eval(data={"args": DATA, "v": 2})
    return "error" if result.type() == cel.Type.ERROR else result.plain_value()


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_the_library(seed):
    chance, answered = random.Random(seed), 0
    variables = {"args": cel.Type.Map(cel.Type.STRING, cel.Type.DYN), "v": cel.Type.DYN}
    library = cel.NewEnv(variables=variables, extensions=extensions())
    for _ in range(500):
        source = Writer(chance, chance.randint(1, 3))[chance.choice("BBBIDSL")]
        expected = outcome(by_library, library.compile(source))
        ours = Expression(source, ("args", "v"), boolean=False)
        found = outcome(ours.value, {"args": DATA, "v": 2})
        assert (found, type(found)) == (expected, type(expected)), source
        if "@" not in (written := unparse(ours.tree)):
            assert Expression(written, ("args", "v"), boolean=False).tree == ours.tree
        answered += found != "error"
    assert answered > 250


@pytest.mark.parametrize("text", ["", "aé", "2026-12-25"])
def test_a_substring_may_reach_the_end_of_its_text(text):
    for start in range(len(text) + 1):
        for end in range(start, len(text) + 1):
            part = Expression(f'"{text}".substring({start}, {end})', (), boolean=False)
            assert part.value({}) == text[start:end]
    with pytest.raises(CelError):
        Expression(f'"{text}".substring(0, {len(text) + 1})', (), boolean=False).value({})
