"""What the commands say about the mistakes that people make in a first domain and constitution."""

from pathlib import Path

import pytest

import moot

from support import write

RULES = """
name: desk
context: {patient: string}
regulations:
  - {id: own, text: Own visits., tools: [book], require: args.patient == context.patient}
  - {id: small, text: Small waivers., tools: [waive], require: args.amount <= 25}
"""


@pytest.fixture
def stopped_for_want_of_a_context():
    write("old.yaml", RULES)
    conversation = moot.Inspector("old.yaml", audit="audit.jsonl").conversation("a")
    assert conversation.review({"name": "book", "args": {"patient": "ann"}}).verdict == "error"


@pytest.mark.usefixtures("stopped_for_want_of_a_context")
@pytest.mark.parametrize("files", [("old.yaml", "new.yaml"), ("new.yaml", "old.yaml")])
def test_an_edit_elsewhere_neither_mends_nor_breaks_a_logged_error(cli, files):
    write("new.yaml", RULES.replace("25", "20"))
    done = cli("diff", *files, "audit.jsonl", "--json")
    assert (done.code, done.json["changed"]) == (3, [])


@pytest.mark.usefixtures("stopped_for_want_of_a_context")
@pytest.mark.parametrize(
    ("old", "new", "direction"),
    [
        ("args.patient ==", "args.patient !=", "looser"),
        ("id: own", "id: renamed", "looser"),
        ("context.patient", "'ann'", "mended"),
    ],
)
def test_a_check_is_mended_only_if_it_now_has_an_answer(cli, old, new, direction):
    write("new.yaml", RULES.replace(old, new))
    [changed] = cli("diff", "old.yaml", "new.yaml", "audit.jsonl", "--json").json["changed"]
    assert [step["direction"] for step in changed["steps"]] == [direction]


@pytest.mark.parametrize(
    ("check", "fix"),
    [
        ("limit: {max: 2, within: 1h}", "Give the example a time, as in 'now: "),
        ("require: context.role == 'admin'", "Add it to the example's 'context'."),
    ],
)
def test_an_example_is_told_what_it_lacks(cli, check, fix):
    call = "{tool: book, args: {}}"
    write(
        "rules.yaml",
        "name: desk\ncontext: {role: string}\nregulations:\n  - id: a\n    text: A.\n"
        f"    {check}\n    examples: [{{history: [{call}], allow: {call}}}]\n",
    )
    done = cli("test", "rules.yaml")
    assert done.code == 3 and fix in " ".join(done.out.split())


def test_an_example_that_is_wrongly_stopped_is_told_why(cli):
    write(
        "rules.yaml",
        "name: desk\nregulations:\n  - id: a\n    text: A.\n"
        "    require: [args.n < 2, args.n > 0, args.m < 2]\n"
        "    examples: [{allow: {tool: book, args: {n: 3, m: 4}}}]\n",
    )
    done = cli("test", "rules.yaml")
    assert done.code == 1
    assert "Why: args.n < 2: args.n = 3; args.m < 2: args.m = 4" in " ".join(done.out.split())


def test_a_python_file_of_tools_is_not_taken_for_bad_yaml(cli):
    write("rules.yaml", RULES)
    write("mine.py", "def book(patient: str) -> str:\n    raise SystemExit\n")
    done = cli("lint rules.yaml --tools mine.py")
    assert done.code == 2 and "mine.py: is Python" in done.err


@pytest.mark.parametrize(("mark", "told"), [("false", True), ("true", False)])
def test_a_list_that_marks_no_tool_as_read_only_is_told_of_the_mark(cli, mark, told):
    write("rules.yaml", "name: desk\nregulations: [{id: a, text: A., tools: [reply]}]\n")
    write("tools.json", f'[{{"name": "find"}}, {{"name": "look", "read_only": {mark}}}]')
    done = cli("lint rules.yaml --tools tools.json")
    assert done.code == 1 and "'find' changes something" in done.out
    assert ("'read_only'" in done.out) == told


def test_no_example_is_not_reported_as_a_pass(cli):
    write("rules.yaml", RULES)
    said = cli("test", "rules.yaml").out
    assert "nothing was tested" in said and "passed" not in said


def test_validate_says_that_it_was_doing_nothing_that_broke_a_goal(cli):
    cli("new", "shop")
    cases = Path("shop/cases.yaml")
    cases.write_text(cases.read_text().replace('"a17" in world.refunded && ', ""))
    done = cli("validate", "shop")
    assert done.code == 1
    assert "ends in error when the agent does nothing" in " ".join((done.out + done.err).split())


@pytest.mark.parametrize(("amount", "kind"), [("80", "string"), ([80], "list")])
def test_types_that_do_not_fit_are_shown_around_their_operator(amount, kind):
    write("rules.yaml", RULES)
    conversation = moot.Inspector("rules.yaml").conversation()
    [finding] = conversation.review({"name": "waive", "args": {"amount": amount}}).findings
    assert f"the types do not fit: {kind}" in finding.why and " <= int" in finding.why
