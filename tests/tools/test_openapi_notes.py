"""A real FastAPI application, called through the document that it generates."""

import asyncio
import json
import runpy
from pathlib import Path

import pytest

from moot.errors import InputError
from moot.tools.openapi import load_api
from moot.tools.tool import InvalidCall, ToolError

from support.loopback import call, serving

create_app = runpy.run_path(str(Path(__file__).parents[2] / "examples/notes/app.py"))["create_app"]


@pytest.fixture
def notes(monkeypatch):
    monkeypatch.setenv("NOTES", "the-notes-key")
    app = create_app("the-notes-key")
    with serving(app) as url:
        yield load_api(f"{url}/openapi.json", key_variable="NOTES"), app.state.notes


def test_every_operation_reaches_the_application(notes):
    api, held = notes
    api.check_live()
    assert {t.signature: t.read_only for t in api.tools.values()} == {
        "list_notes([search])": True,
        "get_note(note_id)": True,
        "create_note(title, [text], [pinned])": False,
        "delete_note(note_id)": False,
    }
    assert api.tools["get_note"].returns["properties"]["pinned"]["type"] == "boolean"

    made = json.loads(call(api.tools["create_note"], title="Caf\u00e9 & co"))
    assert held[made["id"]].title == "Caf\u00e9 & co"
    assert json.loads(call(api.tools["list_notes"], search="\u00e9 & c")) == [made]
    assert len(json.loads(call(api.tools["list_notes"], search=None))) == 3
    call(api.tools["delete_note"], note_id=2)
    assert list(held) == [1, 3]
    with pytest.raises(ToolError, match=r"HTTP 404 Not Found: .*There is no note 2"):
        call(api.tools["get_note"], note_id=2)
    with pytest.raises(InvalidCall, match="titel"):
        call(api.tools["create_note"], title="a", titel="b")


def test_a_wrong_or_missing_key_changes_nothing(notes, monkeypatch):
    api, held = notes
    monkeypatch.setenv("NOTES", "another-key")
    with pytest.raises(ToolError, match="HTTP 401"):
        call(api.tools["delete_note"], note_id=1)
    monkeypatch.delenv("NOTES")
    with pytest.raises(InputError, match="NOTES is not set"):
        api.check_live()
    with pytest.raises(ToolError, match="Nothing was sent"):
        call(api.tools["delete_note"], note_id=1)
    assert list(held) == [1, 2]


def test_a_document_loads_inside_a_running_event_loop(notes):
    async def load():
        return load_api(f"{notes[0].server}/openapi.json", only=["GET *"])

    assert list(asyncio.run(load()).tools) == ["list_notes", "get_note"]
