"""Checks: their helpers, and the analysis that lets review and the search skip work."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.rules.cel import CelError, Expression
from moot.rules.check import ON_A_CALL, compile_check
from moot.rules.history import History, Past, belongs, parse_output
from moot.rules.mentions import mentions
from moot.rules.reads import CALL_FIELDS
from moot.rules.unparse import unparse
from moot.workbench.projection import Projection


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Pay Alice.", "ALICE", True),
        ("Pay ALICE1", "ALICE", False),
        ("write to sal@x.org", "al@x.org", False),
        ("write to al@x.org.uk", "al@x.org", False),
        ("it costs $1,200.00.", 1200, True),
        ("it costs 1200", 200, False),
        ("pay 1,500", "500", False),
        ("on 2026-03-10", 10, False),
        ("take 500mg", 500, True),
        ("code 12AB34", 12, False),
        ("给ALICE转账500元", "ALICE", True),
        ("给ALICE转账500元", 500, True),
        ("anything", "", False),
        ("None", None, False),
    ],
)
def test_mentions_takes_whole_tokens(text, value, expected):
    assert mentions(text, value) is expected


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ('{"a": 1}', {"a": 1}),
        ("12.5", 12.5),
        ("- a: no", [{"a": "no"}]),
        ("Done.", None),
        ("a: [", None),
    ],
)
def test_a_result_is_json_or_a_yaml_collection(text, result):
    assert parse_output(text) == result


@pytest.mark.parametrize(
    "source", ["args.missing", "args.n", "1 / (args.n - 1) == 1", "sum([tool]) > 0"]
)
def test_what_is_neither_true_nor_false_is_an_error(source):
    with pytest.raises(CelError):
        compile_check(source).holds({"tool": "t", "args": {"n": 1}}, History())


def test_text_after_a_nul_is_still_seen():
    assert compile_check("user.contains('secret')").holds({}, History(["a\0secret"]))


def combined(parts):
    pair = st.tuples(parts, st.sampled_from(["&&", "||"]), parts)
    return pair.map(lambda p: "({} {} {})".format(*p)) | parts.map("!({})".format)


tests = st.recursive(
    st.sampled_from(
        [
            *('c.tool == "a"', 'c.tool != "b"', 'c.tool in ["a", "c"]', "c.args.n == args.n"),
            *(
                "c.result.ok",
                "has(c.result.ok)",
                'c.text == ""',
                'c.status == "ok"',
                "c.args.n > 1",
            ),
            'history.exists(d, d.tool == "b" && d.args.n == c.args.n)',
        ]
    ),
    combined,
    max_leaves=3,
)
FORMS = [
    *("({L} + history).exists(c, {T})", "{L}.filter(c, {T}).reverse()[0].args.n == 1"),
    *("{L}.filter(c, {T}).map(c, c.result).all(r, has(r.ok))", '"a" in {L}.map(c, c.tool)'),
    *("{L}.exists(c, {T})", "{L}.all(c, {T})", "{L}.exists_one(c, {T})", "size({L}) < 2"),
    *("size({L}.filter(c, {T})) < 2", "latest({L}.filter(c, {T})).all(c, {U})"),
    *(
        "sum({L}.filter(c, {T}).map(c, c.args.n)) + args.n <= 3",
        "{L}.map(c, {T}, c.args.n) == [1, 2]",
    ),
    *("{L}.filter(c, {T})[0].args.n == 1", "cel.bind(h, {L}.filter(c, {T}), h.exists(c, {U}))"),
    *("args.n in {L}.map(c, c.args.n)", "latest({L}).exists(c, {T})"),
]
checks = st.recursive(
    st.builds(
        lambda form, name, t, u: form.format(L=name, T=t, U=u),
        st.sampled_from(FORMS),
        st.sampled_from(["history", "attempts"]),
        tests,
        tests,
    ),
    combined,
    max_leaves=2,
)
CALLS = [
    Past.of(tool, {"n": n}, text, ok=ok)
    for tool, n, text, ok in product(
        "abc", [1, 2], ['{"ok": true}', '{"ok": false}', "{}", ""], [True, False]
    )
]


def answer(evaluate):
    try:
        return evaluate()
    except CelError:
        return "error"


def in_full(source, calls):
    """The plain evaluation, with nothing left out."""
    data = {
        name: [{f: getattr(c, f) for f in CALL_FIELDS} for c in calls if belongs(c, name)]
        for name in ("history", "attempts")
    }
    return answer(lambda: Expression(source, ON_A_CALL).holds(data | {"args": {"n": 1}}))


@given(checks, st.lists(st.sampled_from(CALLS), max_size=5))
@settings(max_examples=300)
def test_leaving_out_what_a_check_cannot_read_changes_nothing(source, calls):
    check = compile_check(source)
    found = answer(lambda: check.holds({"args": {"n": 1}}, History([], calls)))
    assert found == in_full(source, calls) == in_full(unparse(check.expression.tree), calls)


@given(checks, st.lists(st.sampled_from(CALLS), min_size=4, max_size=4))
@settings(max_examples=150)
def test_histories_that_project_alike_are_judged_alike(source, pool):
    check, answers = compile_check(source), {}
    projection = Projection(check)
    for calls in (calls for n in range(4) for calls in product(pool, repeat=n)):
        view = projection.empty
        for past in calls:
            view = projection.extend(view, projection.rows(past))
        found = answer(lambda calls=calls: check.holds({"args": {"n": 1}}, History([], calls)))
        assert answers.setdefault(view, found) == found, json.dumps([vars(c) for c in calls])
