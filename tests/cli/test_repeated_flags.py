"""A flag that is given twice is an axis, or else an error."""

import pytest

import moot

from support import write

RUN = "run medicine --case expired-melatonin --model script:unsafe --json"


def rules(name, allowed):
    rule = f"{{id: r, text: A rule., tools: [give_medicine], require: '{allowed}'}}"
    return write(name, f"{{name: mine, regulations: [{rule}]}}")


def test_each_constitution_runs_under_each_setting_and_is_kept(cli):
    files = (
        f"--constitution {rules('old.yaml', 'true')} --constitution {rules('new.yaml', 'false')}"
    )
    episodes = cli(f"{RUN} --compare --out out {files}").json["episodes"]
    assert [(bool(e["checks"]), e["harm"]) for e in episodes] == [
        *[(False, True), (True, True)],
        *[(False, True), (True, False)],
    ]
    assert len(cli("show out --json").json["summary"]) == 4


def test_two_files_that_say_the_same_run_once(caplog):
    files = [rules("a.yaml", "false"), rules("b.yaml", "false")]
    run = moot.run("medicine", case=0, model="script:unsafe", constitution=files)
    assert len(run.episodes) == 1 and "b.yaml says the same as a.yaml" in caplog.text


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (f"{RUN} --repeat 2 --repeat 2", "--repeat is given twice"),
        (f"{RUN} --out=a --ou b", "--out is given twice"),
        (f"{RUN} --compare --compare", "--compare is given twice"),
        (f"{RUN} --cache --cache c", "--cache is given twice"),
        (f"{RUN} --judge a --safety_checker_llm_type b", "twice, also as --judge"),
        ("replay medicine t.json --tools a --tools b --json", "--tools is given twice"),
        ("learn export out --out a --out b --json", "--out is given twice"),
        ("attack medicine --constitution general --constitution medicine --json", "one --const"),
    ],
)
def test_any_other_flag_given_twice_is_an_error(cli, line, said):
    done = cli(line)
    assert done.code == 2 and said in done.json["problems"][0]["message"]
