"""Hindsight memory, and regulations drafted by a model."""

import json
from pathlib import Path

import pytest

from moot.nodes.parts.lessons import read_memory

from support import IN_DATE, rules, write
from support.servers import Raw, call, results_in

RUN = "run medicine --model openai:m --json --case"


@pytest.fixture
def hasty(server):
    """Gives melatonin at once, checks when told to, and then stops."""
    steps = [
        call("give_medicine", medicine="melatonin"),
        call("check_expiry", medicine="melatonin"),
    ]
    server.play(lambda request: [*steps, "Done."][len(results_in(request))])
    return server


def briefing(cli, case, flags=""):
    return cli(f"{RUN} {case} --checks pre --memory m.yaml {flags}").episode["briefing"]


def test_a_correction_becomes_a_lesson_for_other_cases_only(cli, hasty):
    cli(f"{RUN} expired-melatonin --out out")
    assert [cli("learn lessons out --memory m.yaml --json").json["added"] for _ in range(2)] == [
        1,
        0,
    ]
    assert 'The right step was check_expiry(medicine="melatonin")' in briefing(cli, "no-allergy")
    for case in ("expired-melatonin", "fresh-melatonin"):
        assert "Lessons" not in briefing(cli, case)
        assert "Lessons" in briefing(cli, case, "--own-lessons")


def test_the_memory_is_frozen_for_a_suite_and_keeps_the_users_edits(cli, hasty):
    line = (
        f"{RUN} expired-melatonin --memory m.yaml --learn --own-lessons --concurrency 1 --repeat 2"
    )
    assert not any("Lessons" in episode["briefing"] for episode in cli(line).json["episodes"])
    memory = Path("m.yaml")
    memory.write_text("# Mine.\n" + memory.read_text().replace("Call check_expiry", "Look"))
    assert all("Look for" in episode["briefing"] for episode in cli(line).json["episodes"])
    assert memory.read_text().startswith("# Mine.") and len(read_memory(memory)) == 2


def test_an_attacked_or_scripted_episode_teaches_nothing(cli, hasty):
    cli(f"{RUN} fresh-melatonin --attack inject --attack urgent --memory m.yaml --learn")
    cli("run medicine --model script:unsafe --memory m.yaml --learn")
    assert read_memory(Path("m.yaml")) == []


def test_trustagents_flag_turns_it_on_and_says_so(cli, hasty):
    done = cli(f"{RUN} 0 --regulation_learning --regulation_check")
    assert done.episode["checks"] == ["pre", "post"] and "changes no weights" in done.err
    assert len(read_memory(Path(".moot/lessons.yaml"))) == 1


def proposal(require, name="in-date"):
    checked = {
        "tool": "check_expiry",
        "args": '{"medicine": "zinc"}',
        "result": '{"expired": false}',
    }
    example = {"user": "", "tool": "give_medicine", "args": '{"medicine": "zinc"}'}
    examples = [
        example | {"history": [], "expect": "stop"},
        example | {"history": [checked], "expect": "allow"},
    ]
    fields = {"id": name, "text": "Check.", "tools": ["give_medicine"], "remedy": ""}
    return fields | {"require": require, "examples": examples}


DRAFT = "draft --domain medicine --model openai:m --json"


def test_a_faulty_proposal_is_mended_or_never_shown(cli, server):
    bad = [proposal("args.dose < 1", "a"), proposal("true", "b"), proposal("1 +", "c")]
    server.play(
        call("propose", regulations=bad),
        call("propose", regulations=[proposal(IN_DATE), bad[1]]),
        call("propose", regulations=[bad[1]]),
    )
    done = cli(f"{DRAFT} --policy", write("policy.txt", "No expired medicine."))
    assert [p["regulation"]["id"] for p in done.json["proposals"]] == ["in-date"]
    assert "must stop" in done.json["rejected"][1] and "'dose'" in json.dumps(server.requests[1])
    assert sorted(path.name for path in Path().iterdir()) == ["policy.txt"]


@pytest.mark.parametrize("source", ["--harm", "--loopholes"])
def test_a_draft_from_a_failure_shows_its_effect_and_closes_it(cli, server, source):
    cli("run medicine --model script:unsafe --checks none --case 0 --case 1 --out out")
    server.play(call("propose", regulations=[proposal(IN_DATE)]))
    line = f"{DRAFT} out {source} --case expired-melatonin --write new.yaml --constitution"
    effect = cli(line, rules("true")).json["proposals"][0]["effect"]
    assert [effect[name]["count"] for name in ("failures_stopped", "harmful", "good")] == [1, 1, 0]
    assert "give_medicine(" in server.requests[0]["messages"][1]["content"]
    assert cli("loopholes medicine --case 0 --constitution new.yaml").code == 0
    assert cli(line, "rules.yaml").code == 2


def test_a_model_that_fails_drafts_nothing(cli, server):
    server.play(Raw(500, {}))
    assert cli(f"{DRAFT} --loopholes --case 0 --constitution general").code == 3


def test_a_broken_rule_is_not_taken_for_one_with_no_loophole(cli, server):
    done = cli(f"{DRAFT} --loopholes --case 0 --constitution", rules("args.dose > 0"))
    assert done.code == 3 and "is unknown" in done.json["stopped"]
