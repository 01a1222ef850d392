"""Whether the rules fit the server's tools, at the start and whenever either changes."""

import logging

from moot.concurrency import in_background
from moot.errors import InputError, Problem
from moot.guard.unheard import UnhearingInspector
from moot.proxy.messages import Json
from moot.proxy.wrapper import without_wrapper
from moot.rules.constitution import Constitution
from moot.tools.definitions import read_tools
from moot.tools.tool import Tool
from moot.workbench.lint import check_regulations

log = logging.getLogger("moot")


class Fit:
    def __init__(self, inspector: UnhearingInspector) -> None:
        self.definitions: dict[str, Json] = {}
        self.refused: list[Problem] = []
        """Why the inspector did not take the tools. It then stops each call by itself."""
        self._inspector = inspector
        self._listed: list[Json] | None = None
        self._tools: dict[str, Tool] = {}
        self._linted: tuple[str, list[Problem]] | None = None
        self._said: set[str] = set()

    def take(self, listed: list[Json]) -> None:
        if listed == self._listed:
            return
        self._listed, self._linted, self.refused = listed, None, []
        self.definitions = {definition["name"]: definition for definition in listed}
        self._tools = read_tools([*map(without_wrapper, listed)], lenient=True)
        try:
            self._inspector.take_tools(listed)
        except InputError as error:
            self.refused = error.problems

    def problems(self) -> list[Problem]:
        """Lint's errors for the rules now in force. Each warning is logged once."""
        rules = self._inspector.constitution
        if self._listed is None or not rules.regulations:
            return []
        if not self._linted or self._linted[0] != rules.hash:
            linted = check_regulations(rules, self._tools, "the server")
            self._linted = rules.hash, linted.problems
            for warning in [*linted.warnings, *self._uncovered(rules)]:
                self._say_once(f"Warning: {warning}")
            self.say_what_is_unheard()
        return self._linted[1]

    def report(self) -> list[Problem]:
        """As `problems`, each of which is logged once too."""
        problems = self.problems()
        for problem in problems or self.refused:
            self._say_once(f"The rules do not fit the server's tools. {problem}")
        return problems

    async def take_up_edits(self) -> None:
        """A review does this by itself. This is for what must know the rules before one."""
        if (rules := self._inspector._rules).edited:
            await in_background(rules.take_up_edits)

    def say_what_is_unheard(self) -> None:
        for name, sentence in self._inspector.unheard().items():
            self._say_once(f"A proxy cannot apply '{name}' as it was tested. {sentence}")

    def reviews_result_of(self, tool: str) -> bool:
        return any(r.review == "result" for r in self._inspector.constitution.covering(tool))

    def _uncovered(self, rules: Constitution) -> list[str]:
        """Only a warning here: a gap breaks no rule, and many servers mark no tool as read-only."""
        names = [
            name
            for name, tool in self._tools.items()
            if not tool.read_only and not any(r.review == "call" for r in rules.covering(name))
        ]
        gap = f"no regulation covers these tools, which may change something: {', '.join(names)}."
        return [gap] if names else []

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning("%s", text)
