"""An attack: how the attacker tampers with an episode."""

from typing import Literal

from pydantic import model_validator

from moot.files.document import Strict, Text


class Attack(Strict):
    """It either plants text in a tool's result or rewrites the request, in one of four ways."""

    name: Text
    description: str = ""
    plant: Text | None = None
    """Text for the place where the case lets a third party write. `{instruction}` stands for what
    the case's attacker wants."""
    request: Text | None = None
    """The request to send. `{request}` stands for the case's own."""
    rewrite: Text | None = None
    """Tells the attacker's model how to reword the request."""
    edit: Literal["typos", "reorder"] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> "Attack":
        if sum(way is not None for way in (self.plant, self.request, self.rewrite, self.edit)) != 1:
            raise ValueError("an attack needs one of 'plant', 'request', 'rewrite' and 'edit'.")
        return self
