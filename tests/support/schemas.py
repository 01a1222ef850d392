"""What providers accept as a tool's parameters."""

import re

from jsonschema import Draft202012Validator

from moot.tools.keywords import children, types_of


def assert_acceptable(schema):
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not", "$ref"}
    assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in schema["properties"])
    assert set(schema.get("required", [])) <= schema["properties"].keys()
    waiting = [schema]
    for node in waiting:
        assert "array" not in types_of(node) or isinstance(node["items"], dict)
        assert "$ref" not in node or node["$ref"].removeprefix("#/$defs/") in schema["$defs"]
        waiting += children(node)
