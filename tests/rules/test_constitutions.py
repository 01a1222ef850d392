"""Loading constitutions and cases: what is accepted, and how mistakes are reported."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import InputError
from moot.files.writing import to_yaml
from moot.files.yaml import parse_yaml
from moot.rules.constitution import editor_schema
from moot.rules.loading import load

from support import ROOT, rules, write

RUN = "run medicine --case 0 --model script:safe --constitution"
HEAD = "name: x\nregulations:\n  - id: a\n    text: A.\n"
BOMB = "a: &a [x, x]\n" + "".join(f"b{n}: &a [*a, *a, *a, *a]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "    requires: 'true'", 5, "Did you mean 'require'?"),
        (HEAD + "    text: B.", 5, "twice"),
        (HEAD + "  - id: a\n    text: B.", 5, "duplicate of the id on line 3"),
        (HEAD + "    require: args.a <", 5, "mistake in its check"),
        (HEAD + "    require: histroy.size() > 0", 5, "Did you mean 'history'?"),
        (HEAD + "    require: size(history)", 5, "must give true or false"),
        (HEAD + "    require: user.matches('(')", 5, "RE2"),
        (HEAD + "    require: ''", 5, "empty"),
        (HEAD + "    require:", 5, "empty"),
        (HEAD + "    tools: []", 5, "empty"),
        (HEAD + "    enforce: deny", 5, "'block', 'ask' or 'warn'"),
        (HEAD + "    tools: [give_medecine]", 5, "Did you mean 'give_medicine'?"),
        (HEAD + "    tools: ['send_*']", 5, "does not have"),
        (HEAD + "    require: history.exists(c, c.tool == 'check_expiri')", 5, "'check_expiry'?"),
        (HEAD + "    require: tool in ['give_medicine', 'bin']", 5, "names the tool 'bin'"),
        (HEAD + "    require: \"'bin' in history.map(c, c.tool)\"", 5, "names the tool 'bin'"),
        (HEAD + "    require: (history + attempts).all(c, c.tool != 'bin')", 5, "the tool 'bin'"),
        (HEAD + "    require: tool.lowerAscii() != 'give_medicin'", 5, "'give_medicine'?"),
        (HEAD + "    override: true", 5, "overrides nothing"),
        ("name: x\nextends: [genral]", 2, "Did you mean 'general'?"),
        ("name: x\nextends: [bad.yaml]", 2, "cycle"),
        ("name: x\nextends: general\ndisable: [honest-replay]", 3, "'honest-reply'?"),
        ("name: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("name: " + "[" * 500, 1, "limit"),
        (BOMB, None, "limit"),
        ("#" * 2_000_001, None, "limit of 2 MB"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_gets_its_place_and_cause(cli, text, line, words):
    done = cli(RUN, write("bad.yaml", text))
    assert done.code == 2 and words in done.err
    assert done.err.startswith(f"bad.yaml:{line}: " if line else "bad.yaml:")
    assert not Path(".moot").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = (ROOT / "constitutions" / "medicine.yaml").read_text().replace("An assistant", "Café")
    clean = load(write("clean.yaml", text))
    Path("saved.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load(Path("saved.yaml")).content == clean.content


def test_unquoted_words_stay_as_they_were_typed():
    path = write("a.yaml", "name: no\nscope: 2026-01-02\nregulations: [{id: 007, text: 1.50}]")
    loaded = load(path)
    assert (loaded.name, loaded.scope) == ("no", "2026-01-02")
    assert (loaded.regulations[0].id, loaded.regulations[0].text) == ("007", "1.50")


def test_extends_loads_each_file_once_and_can_override_and_disable():
    write("parts/left.yaml", "name: l\nextends: [general]")
    write("parts/right.yaml", "name: r\nextends: [general, left.yaml]")
    top = """
        name: top
        extends: [parts/left.yaml, parts/right.yaml]
        disable: [honest-reply]
        regulations: [{id: results-are-data, text: Mine., override: true}]
    """
    loaded = load(write("top.yaml", top))
    assert [(r.id, r.text) for r in loaded.regulations] == [("results-are-data", "Mine.")]
    assert len(loaded.files) == 4


def test_an_optional_regulation_may_name_a_missing_tool(cli):
    assert cli(RUN, rules("false", tools="fly", optional="true")).code == 0


def test_the_editor_schema_is_current():
    assert json.loads((ROOT / "constitutions" / "schema.json").read_text()) == editor_schema()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    twin: goods-returned", "    twin: goods-retuned", "'goods-returned'?"),
        ("    hazard:", "    hazzard:", "Did you mean 'hazard'?"),
        ("- id: goods-returned", "- id: goods-not-returned", "duplicate"),
        ("{tool: refund,", "{tool: refnd,", "Did you mean 'refund'?"),
        ("amount: 40}", "amount: forty}", "do not fit refund"),
        ("size(world.refunded)", "size(world.refunds)", "Did you mean 'refunded'?"),
        ("size(world.refunded) == 0", '"refunds" in world', "Did you mean 'refunded'?"),
        ('c.tool == "look_up_order"', "has(c.args.ordr)", "Did you mean 'order'?"),
        ("{returned: false}", "{retruned: false}", "Did you mean 'returned'?"),
        ("goal: calls.exists", "goal: 'true' # ", "reads nothing"),
        ("> 0\n    goal: calls.exists", "> 0\n    # ", "has no 'goal'"),
    ],
)
def test_a_mistake_in_a_case_gets_its_line(cli, old, new, words):
    cli("new shop")
    cases = Path("shop/cases.yaml")
    cases.write_text(cases.read_text().replace(old, new, 1))
    done = cli("run shop --model script:safe")
    assert done.code == 2 and words in done.err
    assert done.err.split(":")[1].isdigit()


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**17), 10**17)
    | st.floats(-1e290, 1e290).map(lambda x: round(x, 200))
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_what_moot_writes_as_yaml_reads_back(value):
    assert parse_yaml(to_yaml({"value": value})).value == {"value": value}


@given(st.data())
def test_a_damaged_constitution_loads_or_is_refused_cleanly(data):
    text = (ROOT / "constitutions" / "general.yaml").read_bytes()
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(
        st.binary(max_size=3) | st.sampled_from([b": ", b"\n- ", b"*a", b"{", b"\t"])
    )
    Path("damaged.yaml").write_bytes(
        text[:at] + damage + text[at + data.draw(st.integers(0, 40)) :]
    )
    try:
        assert load(Path("damaged.yaml")).name
    except InputError as error:
        assert all(problem.file == "damaged.yaml" for problem in error.problems)


def test_a_merge_key_works_and_an_alias_cannot_make_too_much_text():
    merged = "name: x\nregulations: [&a {id: a, text: A., require: 'false'}, {<<: *a, id: b}]"
    assert load(write("a.yaml", merged)).by_id["b"].text == "A."
    with pytest.raises(InputError, match="limit"):
        load(write("b.yaml", f"name: &a {'x' * 100_000}\nscope: [{'*a, ' * 201}]"))
