"""Schemas of every draft: validated as published, and shown as providers accept them."""

import json
from copy import deepcopy
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator
from langchain_core.tools import StructuredTool
from mcp import types

from moot.domains import loading
from moot.guard.schemas import read_schemas
from moot.nodes.parts.answer_schema import answer_for
from moot.tools import mcp
from moot.tools.definitions import read_tools
from moot.tools.langchain import from_langchain
from moot.tools.names import argument_names
from moot.tools.schema import for_providers, from_providers, object_of, validator
from moot.tools.tool import InvalidCall, Tool, validate_call
from moot.traces.trace import read_trace

from support.loopback import body
from support.schemas import assert_acceptable

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}

DIALECTS = [
    ({"type": "array", "items": [TEXT, NUMBER]}, ["a", 1, None], [1]),
    ({"type": "array", "items": [TEXT], "additionalItems": False}, ["a"], ["a", "b"]),
    ({"type": "array", "items": [TEXT], "additionalItems": NUMBER}, ["a", 1], ["a", "b"]),
    ({"type": ["array", "null"]}, None, 1),
    (NUMBER | {"maximum": 5, "exclusiveMaximum": True}, 4, 5),
    (NUMBER | {"maximum": 5, "exclusiveMaximum": False}, 5, 6),
    (NUMBER | {"multipleOf": 0.01}, 19.99, 19.999),
    (TEXT | {"pattern": r"^\p{L}+$"}, "Zoë", "Zo3"),
    ({"dependencies": {"card": ["expiry"]}}, {"card": 1, "expiry": 2}, {"card": 1}),
    ({"dependencies": {"card": {"required": ["expiry"]}}}, {"expiry": 2}, {"card": 1}),
    ({"properties": {"a": TEXT | {"required": True}}}, {"a": "b"}, {}),
    ({"type": "STRING", "nullable": True}, None, 1),
]


@pytest.fixture(params=["list", "trace", "mcp", "langchain", "guard", "answer", "openapi"])
def way_in(request, tool_of):
    """Takes a schema, and gives what a model is shown and a function that validates."""

    def read(schema):
        spec = {"name": "t", "inputSchema": schema}
        match request.param:
            case "list":
                tool = read_tools([spec])["t"]
            case "trace":
                trace = {"messages": [{"role": "user", "content": "Hi."}], "tools": [spec]}
                tool = read_trace(trace, "trace.json").tools["t"]
            case "mcp":
                tool = mcp._tool("t", types.Tool.model_validate(spec), SimpleNamespace(), 1)
            case "langchain":
                tool = from_langchain(StructuredTool(name="t", args_schema=schema, func=print))
            case "guard":
                return for_providers(schema), read_schemas([spec])["t"].admit
            case "answer":
                return for_providers(schema), validator(answer_for(schema).schema)
            case _:
                tool = tool_of("POST /a", body(schema))
        return tool.for_a_model()["function"]["parameters"], tool.validate

    return read


@pytest.mark.parametrize(("schema", "good", "bad"), DIALECTS)
def test_a_schema_means_the_same_however_it_comes_in(way_in, schema, good, bad):
    published = DRAFT_7 | object_of(value=schema)
    before = deepcopy(published)
    shown, validate = way_in(published)
    assert_acceptable(shown)
    validate({"value": good})
    with pytest.raises((InvalidCall, ValueError)) as caught:
        validate({"value": bad})
    assert "cannot be used" not in str(caught.value) and published == before


@pytest.mark.parametrize(
    ("reference", "more"),
    [
        ("#/definitions/a~1b", {"definitions": {"a/b": TEXT}}),
        ("#/properties/pair/items/0", {}),
        ("#word", {"definitions": {"a": TEXT | {"$id": "#word"}}}),
        ("#word", {"definitions": {"a": TEXT | {"id": "#word"}}}),
        ("#word", {"$id": "urn:example", "$defs": {"a": TEXT | {"$anchor": "word"}}}),
        ("b.json", {"$id": "https://example.com/a.json", "$defs": {"b": TEXT | {"$id": "b.json"}}}),
    ],
)
def test_a_reference_leads_where_it_did(reference, more):
    fields = {"pair": {"items": [TEXT, NUMBER]}, "word": {"$ref": reference}}
    schema = {"properties": fields} | more
    assert_acceptable(for_providers(schema))
    for form in (schema, for_providers(schema)):
        assert validator(form)({"word": "a"})
        with pytest.raises(ValueError, match="1 is not of type 'string'"):
            validator(form)({"word": 1})


@pytest.mark.parametrize("key", ["$ref", "$recursiveRef"])
def test_a_schema_that_holds_itself(key):
    tree = {"properties": {"name": TEXT, "child": {key: "#"}}}
    tool = from_langchain(StructuredTool(name="t", args_schema=tree, func=print))
    assert_acceptable(for_providers(tool.parameters))
    with pytest.raises(InvalidCall, match=r"child\.child\.name"):
        tool.validate({"child": {"child": {"name": 1}}})


def test_defaults_and_types_are_found_behind_references():
    pay = {"properties": {"amount": {"$ref": "#/definitions/Money"}, "now": {"default": True}}}
    pay["properties"]["note"] = TEXT | {"default": None}
    schema = {"$ref": "#/definitions/Pay", "definitions": {"Pay": pay, "Money": NUMBER}}
    tool = read_tools({"name": "pay", "parameters": schema})["pay"]
    assert tool.signature == "pay([amount], [now], [note])"
    assert json.dumps(tool.validate({"amount": 5})) == '{"now": true, "amount": 5.0}'


@pytest.mark.parametrize(
    "field", [{"type": "int"}, {"$ref": "#/nowhere"}, {"$ref": "other.json"}, {"pattern": "("}]
)
def test_what_is_not_understood_is_not_shown_and_passes_nothing(field):
    tool = Tool("t", "", object_of(a=field))
    assert for_providers(tool.parameters)["properties"] == {"a": {}}
    with pytest.raises(InvalidCall, match="cannot be used"):
        tool.validate({"a": "1"})


def test_choices_at_the_top_are_offered_together_and_still_enforced():
    options = [
        object_of(kind={"const": "mail"}, address=TEXT),
        object_of(kind={"const": "call"}, phone=TEXT),
    ]
    tool = Tool("t", "", {"oneOf": options})
    assert for_providers(tool.parameters) == {
        "type": "object",
        "properties": {
            "kind": {"anyOf": [{"const": "mail"}, {"const": "call"}]},
            "address": TEXT,
            "phone": TEXT,
        },
        "required": ["kind"],
        "description": "Give address, or phone.",
    }
    assert tool.validate({"kind": "call", "phone": "1"})
    with pytest.raises(InvalidCall):
        tool.validate({"kind": "mail", "phone": "1"})


@pytest.mark.parametrize("schema", [{"type": "array"}, {"enum": [[1]]}, {"anyOf": [TEXT, NUMBER]}])
def test_what_is_no_object_is_asked_for_inside_one(schema):
    assert_acceptable(for_providers(schema))
    assert for_providers(schema)["required"] == ["value"]
    assert from_providers(schema, {"value": [1]}) == [1]


def test_a_renamed_argument_is_reviewed_and_sent_under_its_own_name():
    tools = {"t": Tool("t", "", object_of(**{"$top": NUMBER, "at<": TEXT, "at>": TEXT}))}
    shown = tools["t"].for_a_model()["function"]["parameters"]
    assert shown["required"] == ["top", "at_less_than", "at_greater_than"]
    args = {"top": 1, "at_less_than": "b", "at_greater_than": "a"}
    assert validate_call(tools, "t", args) == {"$top": 1, "at<": "b", "at>": "a"}
    with pytest.raises(InvalidCall, match="twice"):
        validate_call(tools, "t", args | {"$top": 2})


@pytest.mark.parametrize(
    "names",
    [
        {"at<": "at_less_than", "at": "at", "at>": "at_greater_than"},
        {"n<=": "n_at_most", "n>=": "n_at_least", "n!=": "n_not", "n~": "n_like"},
        {"$filter": "dollar_filter", "filter": "filter", "@filter": "at_filter"},
        {"id[]": "id_list", "id": "id", "page[size]": "page_size"},
        {"+1": "plus_1", "1": "1", "-1": "-1", "1%": "1_percent"},
    ],
)
def test_signs_that_tell_names_apart_become_words(names):
    assert argument_names(names) == argument_names(reversed(names)) == names


@given(st.sets(st.text("a_<>é名 ", max_size=4) | st.text("ab", max_size=2).map(("x" * 63).__add__)))
def test_any_names_stay_distinct_and_come_back(names):
    schema = object_of(**dict.fromkeys(names, TEXT))
    shown = for_providers(schema)
    assert_acceptable(shown)
    assert from_providers(schema, dict.fromkeys(shown["properties"])).keys() == names


@pytest.mark.parametrize("domain", loading.built_in())
def test_a_built_in_domains_schemas_are_shown_as_they_are(domain):
    for tool in loading.load(domain).tools.values():
        assert json.dumps(for_providers(tool.parameters)) == json.dumps(tool.parameters)


def _schemas(inner):
    several, named = st.lists(inner, min_size=1, max_size=2), st.sampled_from("ab")
    keywords = {
        **dict.fromkeys(["additionalItems", "additionalProperties", "not", "if", "then"], inner),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], several),
        "items": inner | several,
        "properties": st.dictionaries(named, inner),
        "dependencies": st.dictionaries(named, inner | st.just(["b"])),
        "required": st.just(["a"]),
    }
    pairs = st.one_of(st.tuples(st.just(key), value) for key, value in keywords.items())
    return st.lists(pairs, max_size=3).map(dict)


_LEAVES = st.sampled_from([{}, TEXT, NUMBER, {"type": "array"}, {"not": {}}])
_VALUES = st.recursive(
    st.sampled_from(["a", 1, None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.recursive(_LEAVES, _schemas, max_leaves=6), st.lists(_VALUES, min_size=5, max_size=5))
def test_validation_agrees_with_draft_7s_own(schema, values):
    assert_acceptable(for_providers(schema))
    for value in values:
        try:
            validator(schema)(value)
        except ValueError as error:
            assert not Draft7Validator(schema).is_valid(value), error
        else:
            assert Draft7Validator(schema).is_valid(value)
