"""An inspector for a host that sees only calls and their results, as a proxy does."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from moot.errors import InputError
from moot.guard.editions import Editions
from moot.guard.inspector import Inspector
from moot.rules.constitution import Constitution
from moot.rules.unheard import caveat


class UnhearingInspector(Inspector):
    """Where the user's words or the agent's replies would decide, the verdict is `ask`. With no
    constitution, it only records."""

    _unheard = True

    def __init__(self, constitution: str | Path | None, **keywords: Any) -> None:
        self._has_rules = constitution is not None
        if not self._has_rules and keywords.get("reload") and not keywords.get("candidate"):
            raise InputError("There is no constitution to reload. Name one.")
        super().__init__(constitution if constitution is not None else "none", **keywords)

    @property
    def constitution(self) -> Constitution:
        """As of the latest review, which takes up any edit."""
        return self._rules.constitution

    def unheard(self) -> dict[str, str]:
        """For each regulation that cannot be applied as it was tested: why, and what happens."""
        caveats = {each.id: caveat(each) for each in self.constitution.regulations}
        return {name: text for name, text in caveats.items() if text}

    def take_tools(self, definitions: Iterable[Any]) -> None:
        """In place of the earlier ones. Raises InputError if the rules do not fit them, and then
        no call runs until the tools or the rules change."""
        self._rules.look_again()
        self._rules.schemas.declare(definitions)

    def _enforced(self, name: str | Path, *, reload: bool) -> Editions:
        if not self._has_rules:
            return Editions(Constitution("no rules"))
        return super()._enforced(name, reload=reload)
