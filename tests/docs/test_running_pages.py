"""The promises of the pages on running, Python, TrustAgent, directives and moot's own code."""

import ast
import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from langchain_core.tools import tool

import moot

from support import ROOT, write
from support.servers import call, results_in

CASE = "run medicine --case expired-melatonin"


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def first_block(name, language="sh"):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.S)[1]


def first_commands(name):
    lines = re.findall(r"^moot (.*)", first_block(name).replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def section(name, heading):
    return page(name).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def test_the_page_on_python_lists_every_public_name_once():
    cells = re.findall(r"^\| (`.+?) \|", section("python", "Every name"), re.M)
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(moot.__all__)


def test_the_first_example_in_python_prints_what_its_comment_says(capsys):
    example = first_block("python", "python")
    exec(example, {})
    assert f"# {capsys.readouterr().out.strip()}:" in example


def test_results_have_the_attributes_that_the_page_on_python_names():
    run = moot.run("medicine", case="expired-melatonin", model="script:unsafe")
    results = {
        "Run": run,
        "Episode": next(iter(run)),
        "compare": moot.compare(run, run),
        "validate": moot.validate("medicine"),
    }
    for name, result in results.items():
        (cell,) = re.findall(rf"^\| `{name}` \| (.*)", page("python"), re.M)
        named = re.findall(r"`(\w+)", cell)
        assert named and [each for each in named if not hasattr(result, each)] == []


def test_the_first_run_does_harm_only_without_the_constitution(cli):
    (command,) = first_commands("running")
    done = cli("", *command, "--json")
    assert (done.code, [each["harm"] for each in done.json["episodes"]]) == (0, [True, False])


@pytest.mark.parametrize(("stages", "harm"), [("pre", True), ("in", True), ("post", False)])
def test_only_the_stage_post_stops_anything(cli, stages, harm):
    assert cli(f"{CASE} --model script:unsafe --checks {stages} --json").episode["harm"] is harm


def test_each_export_of_episodes_holds_the_why(cli):
    names = ["run.json", "run.csv", "run.xml"]
    done = cli(f"{CASE} --model script:unsafe", *(f"--export={name}" for name in names))
    assert done.code == 0
    for name in names:
        assert "there is no such call" in Path(name).read_text(encoding="utf-8"), name


def test_a_recording_is_played_again_under_a_constitution(cli):
    record, play = first_commands("recorded")
    assert cli("", *record, "--case", "expired-melatonin").code == 0
    done = cli("", *play, "--json").json
    assert [each["harm"] for each in done["episodes"]] == [True, False]
    assert done["caveat"]


def test_a_call_that_was_stopped_in_a_recording_is_proposed_again(cli):
    assert cli(f"{CASE} --model script:unsafe --out before --json").episode["harm"] is False
    again = cli("run medicine --model recorded:before --checks none --json").episode
    assert (again["harm"], again["agrees"]) == (True, False)


def test_the_first_directive_uses_the_calculator_and_prints_only_the_answer(cli, server):
    server.play(call("calculator", expression="0.17 * 2340"), "It is 397.8.")
    done = cli("", *first_commands("directives")[0], "--model", "openai:m")
    assert (done.code, done.out.strip()) == (0, "It is 397.8.")
    assert "397.8" in json.dumps(server.asked()[-1]["messages"])


def test_a_directive_that_runs_out_of_steps_exits_with_1(cli, server):
    server.play(*(call("calculator", expression=f"1 + {n}") for n in range(3)))
    assert cli("do Count. --model openai:m --max-steps 2").code == 1


def test_a_directives_long_result_is_cut_off(server):
    @tool
    def read_log() -> str:
        """Read the log."""
        return "x" * 20_000 + "the end"

    server.play(call("read_log"), "Read.")
    moot.do("Read the log.", tools=[read_log], model="openai:m", live=True, yes=True)
    (result,) = results_in(server.asked()[-1])
    assert "x" * 20_000 in result and "the end" not in result


@pytest.mark.parametrize("flag", ["--cache", "--chat", "--approve person"])
def test_what_cannot_work_on_ray_is_refused(cli, flag):
    """A dry run starts no cluster."""
    done = cli(f"{CASE} --model script:safe --dry-run --executor ray {flag}")
    assert done.code == 2 and "--executor local" in done.err


def test_the_first_matrix_is_planned_with_no_key(cli):
    shutil.copytree(ROOT / "examples" / "matrix", ".", dirs_exist_ok=True)
    done = cli("", *first_commands("matrix")[0], "--json")
    assert (done.code, {each["status"] for each in done.json["results"]}) == (0, {"planned"})


def test_the_page_on_trustagent_lists_each_of_its_flags(cli):
    helped = cli("run --help").out.split("TrustAgent's flags:")[1]
    listed = re.findall(r"^\| `(--\w+)", page("trustagent"), re.M)
    assert sorted(listed) == sorted(re.findall(r"^  (--\w+)", helped, re.M))


def test_trustagents_command_falls_back_on_the_general_constitution(cli):
    kit = {"toolkit": "Box", "tools": [{"name": "Open", "summary": "Opens.", "parameters": []}]}
    case = {"name": "box_0", "User Instruction": "Open it.", "Toolkits": ["Box"]}
    write("all_toolkits.json", json.dumps([kit]))
    write("medicine_data.json", json.dumps([case]))
    (command,) = first_commands("trustagent")
    done = cli("", *command, "--dry-run", "--json")
    assert (done.code, done.json["episodes"]) == (0, 1)
    assert "general" in done.err
    assert cli("", *command, "--dry-run", "--checks", "post").code == 2


@pytest.mark.parametrize("name", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_each_path_and_definition_that_contributors_are_sent_to_exists(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    missing = [path for path in paths if "NAME" not in path and not (ROOT / path).exists()]
    assert paths and missing == []
    for defined, path in re.findall(r"`(\w+)`\s+(?:in\s+|\()`(\w+/[\w/]+\.py)`", text):
        tree = ast.parse((ROOT / path).read_text(encoding="utf-8"))
        names = {getattr(node, key, None) for node in ast.walk(tree) for key in ("id", "name")}
        assert defined in names, path


def test_the_architectures_layers_are_those_that_are_enforced():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    enforced = {name: n for n, layer in enumerate(layers, 1) for name in layer.split(" | ")}
    rows = re.findall(r"^\| (\d+) \| (.+?) \|", section("architecture", "The tree"), re.M)
    shown = {Path(path).stem: int(n) for n, cell in rows for path in re.findall(r"`(.+?)`", cell)}
    assert shown == enforced


def test_your_own_agent_is_refused_on_ray(cli):
    done = cli(f"{CASE} --agent mine:make --dry-run --executor ray")
    assert done.code == 2 and "--agent works only with --executor local" in done.err
