"""Results as files."""

from pathlib import Path

from moot.api.entry import entry_point
from moot.report import export as formats
from moot.store.comparison import Comparison
from moot.store.run import Run, load


@entry_point
def export(results: Run | Comparison | str | Path, path: str | Path) -> Path:
    """Write a run, a run's folder or a comparison in the format that the path ends in."""
    path = Path(path).expanduser()
    if isinstance(results, Comparison):
        formats.export(results, path, formats.COMPARISON_WRITERS)
    else:
        formats.export(results if isinstance(results, Run) else load(results), path)
    return path
