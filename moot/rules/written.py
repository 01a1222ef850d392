"""A constitution as plain data, which a saved result carries so that a reader can see its rules."""

from typing import Any, Self

from pydantic import BaseModel

from moot.rules.constitution import Constitution


class WrittenConstitution(BaseModel):
    name: str
    hash: str
    content: dict[str, Any]
    """Its context, definitions, facts and regulations, with what it inherits and no examples."""
    places: dict[str, str] = {}
    """Each regulation's file and line, where they are known."""

    @classmethod
    def of(cls, constitution: Constitution) -> Self:
        places = {
            name: f"{document.file}:{document.line(place)}"
            for name, (document, place) in constitution.origins.items()
            if name in constitution.by_id
        }
        name, content = constitution.name, constitution.content
        return cls(name=name, hash=constitution.hash, content=content, places=places)
