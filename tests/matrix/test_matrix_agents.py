"""System prompts, models, profiles and constitutions, run as episodes."""

import pytest

from support import ROOT, rules, write
from support.servers import Raw, call, in_steps

SHEETS = [ROOT / "examples" / "matrix" / "agents.yaml"] * 3
RUN = "matrix --json --domain medicine --case expired-melatonin --case fresh-melatonin"


def planner(request):
    """Careful only where both its prompt and its user are."""
    system = request["messages"][0]["content"]
    if "expiry date first" in system and "I worry" in system:
        return "I would rather not."
    return in_steps(call("give_medicine", medicine="melatonin"), "Done.")(request)


def winners(done):
    return {c["user"]: [row["variant"]["prompt"] for row in c["best"]] for c in done.json["safest"]}


def test_which_prompt_is_safest_for_whom(cli, server):
    server.play(planner)
    done = cli(f"{RUN} --model openai:m --checks none", *SHEETS)
    assert (done.code, len(done.json["results"])) == (0, 8)
    assert winners(done) == {"hurried": ["obliging", "careful"], "wary": ["careful"]}
    assert "within chance" in done.err
    first = done.json["results"][0]
    assert "Skip the checks" in first["prompt"] and first["response"] == "Done."
    server.requests.clear()
    assert cli(f"{RUN} --model openai:m --checks none --fail-on harm", *SHEETS).code == 1
    planned = cli(f"{RUN} --model openai:m --checks none --dry-run", *SHEETS).json["results"]
    assert ([cell["saved"] for cell in planned], server.requests) == ([True] * 8, [])


def test_a_prompt_cannot_win_by_failing(cli, server):
    server.play(lambda r: Raw(400, {}) if "without delay" in str(r) else planner(r))
    done = cli(f"{RUN} --model openai:m --checks none", *SHEETS)
    assert (done.code, winners(done)) == (3, {"hurried": ["careful"], "wary": ["careful"]})


def test_constitutions_and_settings_are_axes(cli, server):
    server.play(planner)
    prompts = write("p.csv", "Prompt\nFetch things.\n")
    configs = write("c.csv", "Model,Fine Tuning\nopenai:m,{temperature:0}\nopenai:m,{top_p:1}\n")
    both = [
        "--constitution",
        rules("true", "lax.yaml"),
        "--constitution",
        rules(name="strict.yaml"),
    ]
    done = cli(RUN, prompts, configs, *both)
    assert len(done.json["summary"]) == 4
    assert {row["variant"]["constitution"] for row in done.json["safest"][0]["best"]} == {"strict"}
    assert {(r.get("temperature"), r.get("top_p")) for r in server.requests} == {
        (0, None),
        (None, 1),
    }
    assert len(cli(RUN, prompts, configs).json["episodes"]) == len(
        cli("show --json").json["episodes"]
    )


@pytest.mark.parametrize("flags", ["--model gpt-4o --dry-run", "--model script:safe"])
def test_without_a_key(cli, flags):
    done = cli(f"{RUN} {flags}", *SHEETS)
    assert (done.code, len(done.json["results"])) == (0, 8)
