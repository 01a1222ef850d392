"""A constitution as plain data, which a saved result carries so that a reader can see its rules."""

from typing import Any, Self

from pydantic import BaseModel, field_validator

from moot.rules.constitution import Constitution
from moot.rules.forms import Vocabulary


class WrittenConstitution(BaseModel):
    name: str
    hash: str
    content: dict[str, Any]
    """Its context, definitions, facts and regulations, with what it inherits and no examples."""
    places: dict[str, str] = {}
    """Each regulation's file and line, where they are known."""

    @field_validator("content")
    @classmethod
    def _is_a_constitution(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Only as far as showing it needs, since an earlier moot may have had other keys."""
        regulations = content.get("regulations", [])
        if not isinstance(regulations, list) or not all(map(_has_its_words, regulations)):
            raise ValueError("each regulation needs an id and a text")
        if not all(isinstance(content.get(key, {}), dict) for key in Vocabulary.model_fields):
            raise ValueError("its context, definitions and facts must be maps")
        return content

    @classmethod
    def of(cls, constitution: Constitution) -> Self:
        places = {
            name: f"{document.file}:{document.line(place)}"
            for name, (document, place) in constitution.origins.items()
            if name in constitution.by_id
        }
        name, content = constitution.name, constitution.content
        return cls(name=name, hash=constitution.hash, content=content, places=places)


def _has_its_words(regulation: Any) -> bool:
    if not isinstance(regulation, dict):
        return False
    words = (regulation.get("id"), regulation.get("text"), regulation.get("remedy", ""))
    return all(isinstance(each, str) for each in words)
