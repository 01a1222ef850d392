import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from moot.cli import main
from moot.errors import InputError
from moot.files.yaml import MAX_VALUES
from moot.tools.openapi import load_api
from moot.tools.tool import ToolError

from support.loopback import Reply, body, call, parameter, redirect

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "openapi"
PET = {"type": "object", "properties": {"name": {"type": "string"}}}


def using(reference):
    return {"/pets": {"post": body({"$ref": reference})}}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the published sample documents are not here")
@pytest.mark.parametrize(
    ("name", "count"),
    {
        "oai-3.0-uspto.yaml": 3,
        "oai-3.1-tictactoe.yaml": 3,
        "oai-3.1-webhooks-only.yaml": 0,
        "petstore-separate/spec/swagger.yaml": 4,
        "readmeio-2.0-petstore.json": 20,
        "readmeio-3.0-schema-circular.json": 3,
        "readmeio-3.0-security.json": 15,
        "readmeio-3.1-parameters-style.json": 25,
    }.items(),
)
def test_every_operation_of_a_published_document_can_be_called(name, count, server):
    def example(schema):
        if "enum" in schema:
            return schema["enum"][0]
        if schema.get("type") == "array":
            return [example(schema["items"])]
        if fields := schema.get("properties"):
            return {key: example(field) for key, field in fields.items()}
        plain = {"string": "a", "integer": 1, "number": 1, "boolean": True}
        return plain.get(schema.get("type"), {})

    for tool in load_api(SAMPLES / name, base_url=server.url).tools.values():
        Draft202012Validator.check_schema(tool.parameters)
        Draft202012Validator.check_schema(tool.returns or {})
        assert call(tool, **example(tool.parameters) or {}) == "{}"
    assert len(server.received) == count


def test_names_are_valid_unique_and_unmoved_by_filters(written):
    ids = ["find pet", "find/pet", None, "reply", "x" * 70, "x" * 71, "\u732b"]
    path = written({f"/p{n}/{{id}}": {"get": {"operationId": i}} for n, i in enumerate(ids)})
    names = ["find_pet", "find_pet_2", "get_p2_id", "reply_2", "x" * 64, "x" * 62 + "_2"]
    assert list(load_api(path).tools) == [*names, "get_p6_id"]
    assert list(load_api(path, only=["GET /p1/*"]).tools) == ["find_pet_2"]


def test_the_command_filters_by_name_tag_or_route(written, capsys):
    paths = {"/a": {"get": {"tags": ["pets"]}, "put": {}}, "/b": {"get": {}, "post": {}}}
    path = str(written(paths))
    assert main(["tools", path, "--only", "pets", "--only", "post_*", "--json"]) == 0
    tools = json.loads(capsys.readouterr().out)["tools"]
    assert [(t["name"], t["parameters"]["type"]) for t in tools] == [
        ("get_a", "object"),
        ("post_b", "object"),
    ]
    assert main(["tools", path, "--only", "put /a"]) == 0
    assert "put_a()" in capsys.readouterr().out
    assert main(["tools", path, "--only", "pet"]) == 2
    assert "Did you mean 'pets'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ({"servers": [{"url": "http://a.test:{p}/", "variables": {"p": {"default": 81}}}]}, ":81"),
        ({"swagger": "2.0", "host": "a.test", "basePath": "/v2", "schemes": ["http"]}, "/v2"),
    ],
)
def test_the_server_comes_from_the_document(written, top, expected):
    assert load_api(written({}, **top)).server == f"http://a.test{expected}"


@pytest.mark.parametrize("url", ["/v1", "https://{tenant}.a.test", "ftp://a.test"])
def test_a_server_that_cannot_be_called_asks_for_a_base_url(written, url):
    api = load_api(written({"/a": {"get": {}}}, servers=[{"url": url}]))
    with pytest.raises(InputError, match="--base-url"):
        api.check_live()


def test_an_operations_own_server_must_be_allowed(written, server, other):
    path = written(
        {"/a": {"get": {"servers": [{"url": other.url}]}}}, servers=[{"url": server.url}]
    )
    with pytest.raises(ToolError, match="not an allowed host"):
        call(load_api(path).tools["get_a"])
    call(load_api(path, allowed_hosts=[other.host]).tools["get_a"])
    call(load_api(path, base_url=f"{server.url}/v1/?v=2").tools["get_a"])
    assert [r.target for r in other.received + server.received] == ["/a", "/v1/a?v=2"]


def test_file_references_stay_in_the_documents_folder(tmp_path):
    (tmp_path / "spec/parts").mkdir(parents=True)
    (tmp_path / "pet.json").write_text(json.dumps({"Pet": PET}))
    (tmp_path / "spec/parts/my pet.yaml").write_text("$ref: ../../pet.json#/Pet", "utf-16")
    path = tmp_path / "spec/api.yaml"
    path.write_text(yaml.safe_dump({"openapi": 3.1, "paths": using("parts/my%20pet.yaml")}))
    with pytest.raises(InputError, match=r"outside the document's folder.*POST /pets"):
        load_api(path)
    assert load_api(path, root=tmp_path).tools["post_pets"].signature == "post_pets([name])"


def test_remote_references_go_only_to_allowed_hosts(written, server, other):
    paths = using("pet.json")
    server.routes["/api"] = redirect("/v1/api")
    server.routes["/v1/api"] = Reply(written(paths, servers=[{"url": "."}]).read_text())
    server.routes["/v1/pet.json"] = Reply(json.dumps({"$ref": f"{other.url}/pet"}))
    other.routes["/pet"] = Reply(yaml.safe_dump(PET))
    with pytest.raises(InputError, match=f"--allow-host {other.host}"):
        load_api(f"{server.url}/api")
    assert not other.received
    api = load_api(f"{server.url}/api", allowed_hosts=[other.host])
    assert (api.server, api.tools["post_pets"].signature) == (
        f"{server.url}/v1",
        "post_pets([name])",
    )


def test_a_remote_document_reads_no_local_file(written, server, tmp_path):
    (tmp_path / "pet.json").write_text(json.dumps(PET))
    server.routes["/api"] = Reply(written(using((tmp_path / "pet.json").as_uri())).read_text())
    with pytest.raises(InputError, match="nor a file beside the document"):
        load_api(f"{server.url}/api", root=tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("swagger: 2\npaths: {/a: {get: {parameters: [{name: q, in: qery}]}}}", "mean 'query'"),
        ("- a", "not an OpenAPI document"),
        ("swagger: '1.2'", "is OpenAPI 1.2"),
        ("<!doctype html>", "is a web page"),
        ('{"openapi":\n}', "api.txt:2: is not valid JSON"),
        ("openapi: 3.0.0\npaths: [", "is not valid YAML"),
        ("openapi: 3.0.0\npaths: [a]", "'paths' must be a map"),
        ("openapi: 3.0.0\npaths: {/a: {$ref: '#/b'}}", "'#/b' points to nothing"),
        ("openapi: 3.0.0\npaths: {/a: {$ref: '#/paths/~1a'}}", "leads back to itself"),
    ],
)
def test_a_bad_document_is_explained(tmp_path, text, message):
    (tmp_path / "api.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_api(tmp_path / "api.txt")


@pytest.mark.parametrize("name", ["ipinfo", "@acme/weather"])
def test_an_openpm_name_asks_for_a_url(name):
    with pytest.raises(InputError, match="OpenPM package, give the URL of its OpenAPI document"):
        load_api(name)


def test_yaml_may_be_larger_than_a_file_written_by_hand(tmp_path):
    filler = f"x-a: &a [{'0,' * 1000}]\nx-b: [{'*a ,' * (MAX_VALUES // 1000)}]\n"
    (tmp_path / "api.yaml").write_text("openapi: 3.0.0\npaths: {/a: {get: {}}}\n" + filler)
    assert list(load_api(tmp_path / "api.yaml").tools) == ["get_a"]


def test_an_operation_overrides_the_parameters_of_its_path(written):
    item = {
        "parameters": [parameter("a", "Query"), parameter("b")],
        "get": {"parameters": [parameter("b", required=True), parameter("stale", "path")]},
    }
    [tool] = load_api(written({"/{id}": item, "x-note": {"get": {}}})).tools.values()
    assert tool.signature == "get_id(id, [a], b)"
