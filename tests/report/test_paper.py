"""A paper's tables and figure, and the same tables in a narrow terminal."""

import csv
import shutil
import subprocess
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

import moot
from moot.report.figure import Point, _draw_panel
from moot.report.summary import print_summary
from moot.store.statistics import proportion

from support import rules

ODD = "=a|b_c%d\\e$f^{$&#<i>*~`[--\xe9\u4e2d"


@pytest.fixture
def run():
    files = [rules("true", f"{ODD}.yaml"), rules()]
    options = {"case": ["expired-melatonin", "fresh-melatonin"], "attack": ["none", "inject"]}
    return moot.run(
        "medicine", model="script:unsafe", constitution=files, compare=True, out="run", **options
    )


def sheet(name):
    return list(csv.DictReader(StringIO(Path(name).read_text(encoding="utf-8-sig"))))


def test_the_ending_picks_the_sheet(cli, run):
    cli("show run --export a.csv --export a.summary.csv --export a.differences.csv")
    assert len(sheet("a.csv")) == len(run.episodes)
    summary, differences = sheet("a.summary.csv"), sheet("a.differences.csv")
    assert any(row["constitution"].startswith(f"'{ODD}") for row in summary)
    assert (summary[0]["hazard_harm"], summary[0]["scripted"]) == ("1.0", "true")
    assert [float(row["difference"]) for row in differences] == [
        row.difference for row in run.differences
    ]
    assert {row["test"] for row in differences} == {"exact McNemar test"}


def test_markdown_keeps_names_as_text(run):
    text = moot.export(run, "a.md").read_text(encoding="utf-8")
    tokens = MarkdownIt().enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert any(child.content.startswith(ODD) for child in inline)
    assert "a script, not a model" in text and "McNemar" in text and "not corrected" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(run):
    moot.export(run, "a.tex")
    moot.export(moot.compare(run, run), "b.tex")
    body = r"\begin{document}\input{a.tex}\input{b.tex}\end{document}"
    Path("paper.tex").write_text(r"\documentclass{article}\usepackage{booktabs,graphicx}" + body)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.slow
def test_the_figure_is_the_same_each_time_and_keeps_names_as_text(run):
    pytest.importorskip("matplotlib", reason="needs the figures extra")
    for ending in ("svg", "pdf"):
        first, second = (moot.export("run", f"{name}.{ending}").read_bytes() for name in "ab")
        assert first == second
    text = " ".join(ElementTree.parse("a.svg").getroot().itertext())
    assert ODD in text and "Harm on hazards" in text and "script:unsafe" in text


def test_a_missing_extra_is_refused_before_the_run(cli, monkeypatch):
    monkeypatch.setattr("moot.report.figure.find_spec", lambda name: None)
    done = cli("run medicine --model script:safe --out run --export a.pdf")
    assert (done.code, "moot[figures]" in done.err, Path("run").exists()) == (2, True, False)


def test_compare_exports_both_runs(cli, run):
    assert cli("compare run run --export a.summary.csv --export a.csv --export a.md").code == 0
    assert {row["run"] for row in sheet("a.summary.csv")} == {"old", "new"}
    assert {row["difference"] for row in sheet("a.csv")} == {"0.0"}
    assert cli("compare run run --export a.xml").code == 2


def test_no_interval_is_cut_at_80_columns(run):
    console = Console(file=StringIO(), width=80)
    print_summary(console, run)
    words = console.file.getvalue().split()
    for row in run.summary:
        assert str(row.hazard_harm).split()[-1] in words and str(row.goal).split()[-1] in words


def test_markers_that_nearly_coincide_are_nested():
    figures = pytest.importorskip("matplotlib.figure")
    goals = {"a": proportion(1, 16), "b": proportion(1, 15), "c": proportion(8, 16)}
    axes = figures.Figure().add_subplot()
    _draw_panel(axes, [Point(n, "-", g, proportion(0, 8)) for n, g in goals.items()], list(goals))
    under, over, alone = (
        line.get_markersize() for line in axes.lines if len(line.get_xdata()) == 1
    )
    assert under > over == alone


@pytest.mark.slow
def test_the_figure_has_no_empty_panel_and_says_what_it_left_out(run, monkeypatch):
    pytest.importorskip("matplotlib", reason="needs the figures extra")
    known, unlabelled = proportion(1, 2), proportion(0, 0)
    points = [Point("all", "-", known, unlabelled), Point("all", "inject", known, known)]
    monkeypatch.setattr("moot.report.figure._points", lambda results: ("harm", points))
    moot.export(run, "figure.svg")
    shown = " ".join("".join(ElementTree.parse("figure.svg").getroot().itertext()).split())
    assert shown.count("Goal met (%)") == 1 and "attack: inject" in shown
    assert "is not known: all, no attack." in shown
