"""How any long piece of work tells of its progress."""

from typing import Any

from moot.records.result import Result


class Progress:
    """This one shows nothing. The terminal's subclasses are in `moot.report`."""

    live = False
    """It follows each step and is shown every result, so jobs run one at a time."""

    def start(self, total: int, unit: str) -> None:
        """A stage of the work begins, such as 80 `episodes`."""

    def advance(self, result: Result | None = None, *, by: int = 1, reused: bool = False) -> None:
        """More is done. A `reused` result was already saved, and is read only for `live`."""

    def step(self, job: Any, state: Any) -> None:
        """An episode's job, and its state after a node."""


UNSEEN = Progress()
