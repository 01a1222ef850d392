"""The page put together: its sources inlined, its data inert, and a policy that allows no more."""

import base64
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from string import Template
from typing import TextIO

from pydantic_core import to_jsonable_python

from moot.files.writing import replacing
from moot.report.export import page_path
from moot.report.html.report import Report
from moot.report.html.sources import Source, open_source
from moot.store.folders import latest
from moot.store.statistics import MEASURES

_ASSETS = Path(__file__).with_name("assets")
_VIEWS = Path(__file__).with_name("views")
_CHUNK = 200
# With no `<`, text can neither close its element nor open a comment.
_ESCAPES = {"<": r"\u003c", "\u2028": r"\u2028", "\u2029": r"\u2029"}


@dataclass
class Written:
    out: Path
    episodes: int
    errors: int
    unfinished: int


def write_report(*runs: Source, out: str | Path = "report.html") -> Written:
    """Write runs, replays, diffs and loopholes as one page; by default, the latest run."""
    with replacing(path := page_path(out)) as file:
        report = write_page(runs or [latest()], file)
    errors = sum(entry.episode.status == "error" for entry in report.entries)
    return Written(path, len(report.entries), errors, sum(run.unfinished for run in report.runs))


def write_page(sources: Iterable[Source], file: TextIO) -> Report:
    report = Report([open_source(source) for source in sources])
    names = [script.stem for script in sorted(_VIEWS.glob("*.js"))]
    views = {name: import_module(f"{__package__}.views.{name}").data(report) for name in names}
    index = {
        "title": report.title,
        "chunk": _CHUNK,
        "measures": MEASURES,
        "settings": [dict(axes) for axes in report.settings],
        "views": {name: data for name, data in views.items() if data},
    }
    style = _joined([*sorted(_ASSETS.glob("*.css")), *sorted(_VIEWS.glob("*.css"))])
    script = _script(names)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    before, after = _joined([_ASSETS / "page.html"]).split("$data")
    file.write(Template(before).substitute(policy=policy, style=style))
    file.write(_inert("index", json.dumps(to_jsonable_python(index), separators=(",", ":"))))
    deferred = list(report.deferred)
    for n, start in enumerate(range(0, len(deferred), _CHUNK)):
        file.write(_inert(f"chunk-{n}", f"[{','.join(deferred[start : start + _CHUNK])}]"))
    file.write(Template(after).substitute(script=script))
    return report


def _script(views: list[str]) -> str:
    """The assets share one scope. Each view has its own, so that a new one clashes with none."""
    own = (f"{{\n{_joined([_VIEWS / f'{name}.js'])}}}\n" for name in views)
    return f'"use strict";\n{_joined(sorted(_ASSETS.glob("*.js")))}{"".join(own)}start();\n'


def _joined(paths: Iterable[Path]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _inert(name: str, text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return f'<script type="application/json" id="{name}">{text}</script>\n'
