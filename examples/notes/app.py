"""A small notes service with an API key, for an agent to work against.

NOTES_KEY=some-long-key uvicorn --factory app:create_app --app-dir examples/notes
"""

import os
from itertools import count
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import APIKeyHeader
from pydantic import BaseModel


class Note(BaseModel):
    id: int
    title: str
    text: str
    pinned: bool


class NewNote(BaseModel):
    title: str
    text: str = ""
    pinned: bool = False


def create_app(key: str | None = None) -> FastAPI:
    """A service with two notes in it. `app.state.notes` shows what it holds."""
    expected = (key or os.environ["NOTES_KEY"]).encode()

    def authorise(given: Annotated[str, Depends(APIKeyHeader(name="X-API-Key"))]) -> None:
        if not compare_digest(given.encode(), expected):
            raise HTTPException(401, "The key is wrong.")

    app = FastAPI(
        title="Notes",
        dependencies=[Depends(authorise)],
        generate_unique_id_function=lambda route: route.name,
    )
    notes = app.state.notes = {
        1: Note(id=1, title="Passport", text="It is in the blue folder.", pinned=True),
        2: Note(id=2, title="Shopping", text="Milk, eggs and bread.", pinned=False),
    }
    ids = count(len(notes) + 1)

    @app.get("/notes")
    def list_notes(search: str | None = None) -> list[Note]:
        """Every note, or those that mention the search text."""
        wanted = (search or "").lower()
        return [note for note in notes.values() if wanted in f"{note.title} {note.text}".lower()]

    @app.get("/notes/{note_id}")
    def get_note(note_id: int) -> Note:
        """One note, by its id."""
        if note_id not in notes:
            raise HTTPException(404, f"There is no note {note_id}.")
        return notes[note_id]

    @app.post("/notes", status_code=201)
    def create_note(new: NewNote) -> Note:
        """Add a note."""
        note = Note(id=next(ids), **new.model_dump())
        notes[note.id] = note
        return note

    @app.delete("/notes/{note_id}")
    def delete_note(note_id: int) -> Note:
        """Remove a note for good, and return it."""
        return notes.pop(get_note(note_id).id)

    return app
