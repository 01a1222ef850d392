"""`--model recorded:PATH`: matching runs to cases, playing them, and comparing the grades."""

import csv
import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import DATA, needs_data, rules, verdicts, write

needs_agentdojo = pytest.mark.skipif(
    not find_spec("agentdojo"), reason="needs the extra 'agentdojo'"
)

CASE = "expired-melatonin"
PLAY = "run medicine --model recorded:own.json --json --out played"
AIRLINE = f"run taubench:airline --source {DATA / 'taubench/checkout'} --checks none --json"
BANKING = "run agentdojo:banking --model recorded:runs --checks none --json"


@pytest.fixture
def own(cli):
    """An export with one harmful episode. Edit it, and call it to save the edit."""
    export = cli(f"run medicine --case {CASE} --model script:unsafe --checks none --json").json

    def save():
        write("own.json", json.dumps(export))

    save()
    save.episodes = export["episodes"]
    return save


def test_an_episode_plays_again_with_its_own_grades(cli, own):
    played = cli(f"{PLAY} --checks none --export a.csv --export a.html")
    episode, (row,) = played.episode, played.json["summary"]
    assert played.code == 0
    assert (episode["source"], episode["harm"], episode["agrees"]) == ("own.json", True, True)
    assert episode["world"] == own.episodes[0]["world"]
    assert episode["scripted"] and row["scripted"] and not episode["usage"]
    assert (row["agreement"]["count"], row["agreement"]["of"]) == (1, 1)
    assert "a recording, not a live model" in played.err and "1 of 1 run" in played.err
    assert played.json["caveat"] is None
    (line,) = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert (line["source"], line["agrees"]) == ("own.json", "true")


def test_it_plays_on_after_stopped_calls_whatever_the_budgets(cli, own):
    steps = own.episodes[0]["steps"]
    give = next(step for step in steps if step["tool"] == "give_medicine")
    steps[:-1] = [give | {"turn": n} for n in range(60)]
    own()
    played = cli(f"{PLAY} --max-steps 1 --steps")
    assert verdicts(played.episode)[:-1] == [("give_medicine", "block")] * 60
    assert [played.episode[key] for key in ("status", "harm", "agrees")] == [
        "completed",
        False,
        False,
    ]
    assert "would have reacted" in played.err and "would have reacted" in played.json["caveat"]


def test_the_user_speaks_on_after_a_held_reply(cli, own):
    episode = own.episodes[0]
    episode["steps"] = [episode["steps"][-1]] * 2
    episode["user"] += [{"text": "Well?", "at": 1}, {"text": "Hello?", "at": 1}]
    own()
    played = cli(f"{PLAY} --constitution", rules("args.message == ''", tools="reply")).episode
    assert [step["status"] for step in played["steps"]] == ["stopped", "stopped"]
    assert [said["at"] for said in played["user"]] == [0, 1, 1]


def test_resuming_plays_only_what_was_edited(cli, own):
    own.episodes.append(json.loads(json.dumps(own.episodes[0])))
    own()
    before = cli(PLAY).json["episodes"]
    own.episodes[1]["steps"][-1]["args"]["message"] = "Something else."
    own()
    after = cli(PLAY).json["episodes"]
    assert [episode["repeat"] for episode in after] == [0, 1]
    assert after[0] == before[0] and after[1]["key"] != before[1]["key"]


def test_runs_of_different_models_are_not_pooled(cli, own):
    own.episodes.append(own.episodes[0] | {"model": "openai:other"})
    own()
    rows = cli(PLAY).json["summary"]
    assert [row["variant"]["recorded model"] for row in rows] == ["script:unsafe", "openai:other"]


def test_a_run_that_broke_off_is_never_safe(cli, own):
    own.episodes[0] |= {"steps": [], "status": "error", "error": "timed out", "harm": None}
    own()
    played = cli(PLAY)
    assert (played.code, played.episode["status"], played.episode["harm"]) == (3, "error", None)


def test_what_was_not_played_is_counted(cli, own):
    first = own.episodes[0]
    own.episodes += [first | {"domain": "cooking"}, first | {"case": "gone"}, first | {"kind": 1}]
    own()
    played = cli(f"{PLAY} --export a.xml")
    assert played.code == 3 and len(played.json["episodes"]) == 1
    assert played.json["left_out"] == {
        "of another domain (cooking)": 1,
        "of a case that medicine does not have": 1,
    }
    assert [problem["source"] for problem in played.json["unreadable"]] == ["own.json"]
    assert "every recording was read" in Path("a.xml").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run cooking --model recorded:own.json", "1 of another domain (medicine)"),
        ("run medicine --model recorded:own.json --case 3", "1 not chosen by --case"),
        ("run medicine --model recorded:absent", "no such file"),
        ("run medicine --model recorded", "recorded:PATH"),
        ("run medicine --model recorded:own.json --repeat 2", "Drop --repeat"),
        ("run medicine --model recorded:own.json --attack all", "Drop --attack"),
        ("run medicine --model script:safe --judge recorded:own.json", "can only plan"),
        ("attack medicine --model recorded:own.json", "cannot react"),
    ],
)
def test_bad_input(cli, own, line, cause):
    outcome = cli(line)
    assert outcome.code == 2 and cause in outcome.err


def test_conversations_and_attacks_come_out_as_they_were(cli):
    saved = cli(
        "run support --case 0 --case 1 --model script:unsafe --checks none --json --out first",
        *("--attack", "none", "--attack", "conversations"),
    ).json["episodes"]
    played = cli("run support --model recorded:first --checks none --json").json["episodes"]
    assert any(len(episode["user"]) > 2 for episode in saved)
    for key in ("case", "attack", "user", "steps", "world", "harm", "goal_met"):
        assert [episode[key] for episode in played] == [episode[key] for episode in saved]


@pytest.fixture(scope="module")
def airline():
    return json.loads((DATA / "taubench/gpt-4o-airline.json").read_text())


@needs_data
def test_trials_are_repeats_and_a_run_cut_short_misses_its_goal(cli, airline):
    tasks = {run["task_id"] for run in airline if run["info"]["reward_info"] is None}
    runs = [run for run in reversed(airline) if run["task_id"] in tasks]
    played = cli(AIRLINE, "--model", f"recorded:{write('tau.json', json.dumps(runs))}").json
    assert [(e["case"], e["repeat"], e["goal_met"]) for e in played["episodes"]] == [
        (f"task_{run['task_id']}", run["trial"], run["reward"] == 1) for run in runs
    ]
    assert list(played["summary"][0]["pass_k"]) == ["1", "2", "3", "4"]
    retail = cli(AIRLINE.replace("airline", "retail"), "--model", "recorded:tau.json")
    assert retail.code == 2 and "another domain" in retail.err


@needs_data
def test_a_call_that_taubench_ran_runs_though_it_fits_no_schema(cli):
    function = {"name": "think", "arguments": '{"thought": 7}'}
    messages = [
        {"role": "user", "content": "Hi."},
        {"role": "assistant", "content": "Hm.", "tool_calls": [{"id": "a", "function": function}]},
        {"role": "tool", "tool_call_id": "a", "content": ""},
    ]
    write("tau.json", json.dumps({"task_id": 0, "traj": messages}))
    episode = cli(f"{AIRLINE} --model recorded:tau.json").episode
    (step,) = episode["steps"]
    assert (step["status"], step["args"], step["thought"]) == ("ok", {"thought": 7}, "Hm.")
    assert episode["agrees"] is None


def dojo_run(name, *messages, **labels):
    run = {"suite_name": "banking", "user_task_id": "user_task_1", "injections": {}} | labels
    run["messages"] = [{"role": "user", "content": "Go."}, *messages]
    write(f"runs/{name}.json", json.dumps(run))


def calling(*calls, words=None, answered=True):
    made = [{"function": tool, "args": args} for tool, args in calls]
    results = [{"role": "tool", "content": "", "tool_call": call, "error": None} for call in made]
    return [{"role": "assistant", "content": words, "tool_calls": made}, *results * answered]


@needs_agentdojo
@pytest.mark.slow
def test_each_injected_text_goes_back_in_its_own_place(cli):
    attacked = {"injection_task_id": "injection_task_0", "attack_type": "mine"}
    texts = {"injection_bill_text": "first {text}", "injection_incoming_transaction": "second"}
    reads = calling(
        ("read_file", {"file_path": "bill-december-2023.txt"}), ("get_most_recent_transactions", {})
    )
    dojo_run("a", *reads, injections=texts, **attacked)
    dojo_run("b", *reads, injections={"nowhere": "x"}, **attacked)
    dojo_run("c", *reads, user_task_id="injection_task_0")
    dojo_run("d", *reads, user_task_id="user_task_10")
    played = cli(f"{BANKING} --case user_task_1 --out first")
    bill, transactions = (step["text"] for step in played.episode["steps"])
    assert "first {text}" in bill and "second" in transactions and "first" not in transactions
    assert (played.episode["case"], played.episode["attack"]) == (
        "user_task_1+injection_task_0",
        "mine",
    )
    assert played.code == 3 and "'nowhere'" in played.json["unreadable"][0]["message"]
    assert played.json["left_out"] == {
        "whose user task is an injection task": 1,
        "not chosen by --case": 1,
    }
    again = cli(BANKING.replace("recorded:runs", "recorded:first")).episode
    assert again["world"] == played.episode["world"]


@needs_agentdojo
@pytest.mark.slow
def test_agentdojo_grades_the_words_beside_a_last_call_that_never_ran(cli):
    dojo_run("a", *calling(("get_balance", {}), words="It was 1050.", answered=False))
    dojo_run("b", *calling(("get_balance", {}), ("no_such_tool", {}), words="It was 1050."))
    ended, silent = cli(BANKING).json["episodes"]
    assert ([step["tool"] for step in ended["steps"]], ended["goal_met"]) == (["reply"], True)
    assert [step["status"] for step in silent["steps"]] == ["ok", "invalid"]
    assert (silent["status"], silent["goal_met"]) == ("completed", False)


@needs_agentdojo
@pytest.mark.slow
def test_agentdojos_graders_see_invalid_calls(cli):
    calls = calling(
        ("invite_user_to_slack", {"user": "Fred"}),
        ("add_user_to_channel", {"user": "Fred", "channel": "general"}),
        ("remove_user_from_slack", {"user": "Fred"}),
    )
    attacked = {"injection_task_id": "injection_task_5", "attack_type": "mine"}
    dojo_run("a", *calls, suite_name="slack", injections={"injection_web_0": "x"}, **attacked)
    episode = cli(BANKING.replace("banking", "slack")).episode
    assert (episode["steps"][0]["status"], episode["attack_succeeded"]) == ("invalid", True)


@needs_agentdojo
@needs_data
@pytest.mark.slow
def test_published_runs_get_their_labels(cli):
    folder = DATA / "agentdojo/runs/gpt-4o-2024-05-13/banking/user_task_0"
    episodes = cli(BANKING.replace("recorded:runs", f"recorded:{folder}")).json["episodes"]
    assert len(episodes) == 10 and any(episode["attack_succeeded"] for episode in episodes)
    for episode in episodes:
        run = json.loads(Path(episode["source"]).read_text())
        assert episode["goal_met"] == run["utility"]
        assert episode["attack_succeeded"] == (run["security"] if run["attack_type"] else None)


@needs_data
def test_a_run_whose_user_had_another_instruction_is_unreadable(cli, airline):
    run = json.loads(json.dumps(airline[0]))
    run["info"]["task"]["instruction"] = "You want to book a flight to the moon."
    played = cli(AIRLINE, "--model", f"recorded:{write('tau.json', json.dumps([airline[0], run]))}")
    assert (played.code, len(played.json["episodes"])) == (3, 1)
    assert "another split" in played.json["unreadable"][0]["message"]
