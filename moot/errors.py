"""Bad input, reported as a place, a cause and a fix."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class InputError(Exception):
    """Something the user gave cannot be used. The command prints it and exits with 2."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem(p) if isinstance(p, str) else p for p in problems]
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class RunStopped(Exception):
    """The run cannot go on, through no fault of one episode. What is unfinished can be resumed."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence offering the nearest choice, or else listing them."""
    known = sorted(set(choices))
    if close := get_close_matches(word[:200], known, n=1):
        return f"Did you mean '{close[0]}'?"
    if not known:
        return "There are none to choose from."
    return f"Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}."
