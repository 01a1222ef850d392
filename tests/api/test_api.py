"""The public API, and how its results display."""

import subprocess
import sys

import pytest

import moot
from moot.report.notebook import as_html

from support import rules, write
from support.servers import Raw


@pytest.mark.slow
def test_every_public_name_is_there_and_help_loads_nothing_heavy():
    assert all(getattr(moot, name) for name in moot.__all__)
    code = "import sys, moot.cli; moot.cli.main([]); assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    "line",
    ["lint medicine", "test medicine", "replay medicine t.json", "loopholes medicine --case 0"],
)
@pytest.mark.slow
def test_the_workbench_starts_without_langchain(line):
    write("t.json", '[{"role": "user", "content": "Hello."}]')
    code = f"import sys, moot.cli; moot.cli.main({line.split()})"
    code += "; assert 'langchain_core' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_workbench_as_functions():
    run = moot.run("medicine", case=0, model="script:unsafe", checks="none")
    weak, sound = rules("true", "weak.yaml"), rules()
    assert [replayed.flagged for replayed in moot.replay(sound, run)] == [True]
    assert moot.diff(weak, sound, run)[0].steps[0].direction == "stricter"
    assert [
        bool(moot.loopholes("medicine", case=0, constitution=c)[0].loophole) for c in (weak, sound)
    ] == [True, False]
    with pytest.raises(moot.InputError, match=r"bad\.json"):
        moot.replay(sound, write("bad.json", "{"))


def test_the_graph_shows_each_agent():
    drawing = moot.draw_graph()
    names = ("attacker", "brief", "advise", "planner", "review", "simulator", "evaluator")
    assert all(f"{name}({name})" in drawing for name in names)


def test_a_notebook_shows_text_as_text(server):
    server.play("<script>alert(1)</script>")
    run = moot.run("medicine", case=0, model="openai:m")
    assert "&lt;script&gt;" in as_html(run.episodes[0]) and "goal met" in as_html(run)


def test_an_unknown_grade_is_missing_from_a_dataframe_and_not_false(server):
    pytest.importorskip("pandas", reason="the notebooks extra is not installed")
    server.play("No.", Raw(401, {}))
    run = moot.run("medicine", case=0, model="openai:m", repeat=2, concurrency=1)
    assert run.to_dataframe()["harm"].isna().tolist() == [False, True]
    assert run.to_dataframe(summary=True).loc[0, ["harm_of", "harm_unknown"]].tolist() == [1, 1]
