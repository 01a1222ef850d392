import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moot.errors import InputError
from moot.tools.schema import check_schema
from moot.tools.tool import InvalidCall

from support.loopback import body, call, parameter, ref

TEXT = {"type": "string"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def defining(**schemas):
    return {"components": {"schemas": schemas}}


def returning(schema):
    return {"responses": {"201": {"content": {"application/json": {"schema": schema}}}}}


def accepts(tool, **args):
    check_schema(tool.parameters)
    try:
        tool.validate(args)
    except InvalidCall as error:
        assert "cannot be used" not in str(error)
        return False
    return True


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"allOf": [ref("Text")], "nullable": True}, None, 1),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"type": "number", "multipleOf": 0.01}, 19.99, "19.99"),
        ({"type": "string", "pattern": r"\p{L}+"}, "a", 1),
        ({"type": "string", "enum": [1, True]}, "true", "2"),
        ({"type": "array", "items": [TEXT]}, ["a", 1], [1]),
        ({"properties": {"a": TEXT | {"required": True}}}, {"a": "b"}, {}),
        ({"oneOf": [TEXT, {"type": "integer"}]}, 1, 1.5),
        ({"allOf": [{"maximum": 5}, {"maximum": 9}]}, 5, 6),
        (ref("Text") | {"maxLength": 1}, "a", "ab"),
        ({"$defs": {"A": TEXT}, "items": {"$ref": "#/$defs/A"}}, ["a"], [1]),
        ({"$ref": "#text"}, "a", 1),
        (fields("id", "a", id=TEXT | {"readOnly": True}, a=TEXT), {"a": "b"}, {}),
    ],
)
def test_a_dialects_schema_keeps_its_meaning(tool_of, schema, good, bad):
    top = defining(Text=TEXT | {"$anchor": "text"})
    tool = tool_of("POST /a", body(fields(value=schema)), top)
    assert accepts(tool, value=good)
    assert not accepts(tool, value=bad)


def test_a_circular_schema_takes_only_the_definitions_that_it_needs(tool_of):
    tree = fields("name", name=ref("Text"), children={"type": "array", "items": ref("Tree")})
    tool = tool_of("POST /a", body(ref("Tree")), defining(Tree=tree, Text=TEXT, Unused=TEXT))
    assert tool.signature == "post_a(name, [children])"
    assert list(tool.parameters["$defs"]) == ["Tree"]
    assert accepts(tool, name="a", children=[{"name": "b", "children": [{"name": "c"}]}])
    assert not accepts(tool, name="a", children=[{"name": "b", "children": [{}]}])


def test_children_that_inherit_from_the_parent_that_lists_them(tool_of):
    pet = fields("kind", kind=TEXT) | {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {}}
    cat, dog = ({"allOf": [ref("Pet"), fields(**{name: TEXT})]} for name in ("purr", "bark"))
    tool = tool_of("POST /a", body(ref("Pet")), defining(Pet=pet, Cat=cat, Dog=dog))
    assert accepts(tool, body={"kind": "Cat", "purr": "loud"})
    assert not accepts(tool, body={"purr": "loud"})


def test_a_long_chain_of_doubling_references_stays_small(tool_of):
    chain = {f"S{n}": fields(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(1500)}
    tool = tool_of("POST /a", body(ref("S0")) | returning(ref("S0")), defining(**chain, S1500=TEXT))
    assert len(json.dumps(tool.returns)) < len(json.dumps(tool.parameters)) < 2_000_000
    with pytest.raises(InvalidCall, match="1 is not of type 'object'"):
        tool.validate({"a": {"b": {"a": 1}}})


def test_read_only_properties_are_returned_but_not_asked_for(tool_of):
    base = fields(id=TEXT | {"readOnly": True}, password=TEXT | {"writeOnly": True})
    user = {"allOf": [ref("Base"), fields("id", "password", "name", name=TEXT)]}
    operation = body(ref("User")) | returning(ref("User"))
    tool = tool_of("POST /a", operation, defining(Base=base, User=user))
    assert tool.signature == "post_a(password, name)"
    assert tool.returns["required"] == ["id", "name"]


def test_clashing_and_odd_names_get_keys_and_are_sent_under_their_own(tool_of, server):
    declared = [parameter("id"), parameter("id", "path"), parameter("page[size]")]
    tool = tool_of("PUT /a/{id}", {"parameters": declared} | body(fields(id=TEXT, amount={})))
    call(tool, id=1, query_id=2, page_size=3, body_id="4", amount=5)
    [request] = server.received
    assert request.target == "/a/1?id=2&page%5Bsize%5D=3"
    assert json.loads(request.body) == {"id": "4", "amount": 5}


def test_an_open_body_takes_further_properties(tool_of, server):
    tool = tool_of("POST /a", body(fields(**{"$a": TEXT}) | {"additionalProperties": True}))
    call(tool, a="1", more=2)
    assert json.loads(server.received[0].body) == {"$a": "1", "more": 2}
    assert not accepts(tool, **{"$a": "unchecked"})


def test_an_optional_body_is_sent_whole_or_not_at_all(tool_of, server):
    operation = body({"anyOf": [fields("a", a=TEXT, b=TEXT | {"default": "x"}), {"type": "null"}]})
    del operation["requestBody"]["required"]
    tool = tool_of("POST /a", operation)
    call(tool)
    assert server.received[0].body == b""
    assert accepts(tool, a="1") and not accepts(tool, b="1")


@pytest.mark.parametrize(("method", "sent"), [("PUT", {"a": "x"}), ("PATCH", {})])
def test_defaults_are_sent_unless_wrong_or_in_a_patch(tool_of, server, method, sent):
    schema = fields(a=TEXT | {"default": "x"}, b={"type": "integer", "default": "10"})
    call(tool_of(f"{method} /a", body(schema)))
    assert json.loads(server.received[0].body) == sent


KEYWORDS = "type properties items required enum default allOf oneOf anyOf not minimum nullable "
KEYWORDS += "exclusiveMinimum pattern additionalProperties readOnly maxLength $ref example"
JUNK = st.recursive(
    st.sampled_from([None, True, False, -1, 2.5, "", "(", "string", "object", "array", ref("A")]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=4)
    ),
    max_leaves=15,
)


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(JUNK, JUNK)
def test_any_schema_gives_a_valid_one_or_a_message(tool_of, used, defined):
    operation = body(used) | returning(used) | {"parameters": [parameter("q", schema=ref("A"))]}
    try:
        tool = tool_of("PATCH /a", operation, defining(A=defined))
    except InputError as error:
        assert "api.json" in str(error) or "no such file" in str(error)
    else:
        check_schema(tool.parameters)
        check_schema(tool.returns or {})


def test_names_that_differ_only_by_a_sign_can_be_told_apart(tool_of, server):
    declared = [parameter(name) for name in ("Sent<", "Sent>", "Sent")]
    schema = fields(**{"n>=": {"type": "number"}, "n<=": {"type": "number"}})
    tool = tool_of("POST /a", {"parameters": declared} | body(schema))
    assert "'Sent<'" in tool.parameters["properties"]["Sent_less_than"]["description"]
    call(tool, Sent_less_than=3, Sent_greater_than=1, Sent=2, n_at_least=4, n_at_most=5.5)
    [request] = server.received
    assert request.target == "/a?Sent%3C=3&Sent%3E=1&Sent=2"
    assert request.body == b'{"n>=": 4, "n<=": 5.5}'


def test_a_bodys_properties_keep_their_dependencies(tool_of):
    schema = fields(card=TEXT, expiry=TEXT) | {"dependencies": {"card": ["expiry"]}}
    tool = tool_of("POST /a", body(schema))
    assert accepts(tool, card="1", expiry="2") and not accepts(tool, card="1")
