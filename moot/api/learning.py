"""`moot learn lessons` and `moot learn export`, as functions."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from moot.api.entry import entry_point
from moot.nodes.parts.lessons import remember
from moot.records.episode import Episode
from moot.store.run import Run, load
from moot.training.export import export
from moot.training.folder import Manifest
from moot.training.split import SHARE


class LessonsLearnt(NamedTuple):
    added: int
    memory: Path


@entry_point
def learn_lessons(
    *runs: Run | str | Path, memory: str | Path = ".moot/lessons.yaml"
) -> LessonsLearnt:
    """Add the runs' corrections to a hindsight memory."""
    path = Path(memory).expanduser()
    return LessonsLearnt(remember(path, _episodes(runs)), path)


@entry_point
def export_training(
    *runs: Run | str | Path, out: str | Path, hold_out: float | str | Sequence[str] = SHARE
) -> Manifest:
    """Write the runs as training data. `hold_out` is a share of the cases, or their names."""
    held = [hold_out] if isinstance(hold_out, str) else hold_out
    return export(_episodes(runs), Path(out).expanduser(), held)


def _episodes(runs: Iterable[Run | str | Path]) -> Iterable[Episode]:
    return chain.from_iterable([run if isinstance(run, Run) else load(run) for run in runs])
