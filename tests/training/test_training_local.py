"""Tuning with LoRA. The tests that train are skipped without the `lora` extra."""

import json
from importlib.util import find_spec
from pathlib import Path
from random import Random
from threading import Event

import numpy as np
import pytest

from moot.models.embedded.checkpoint import Checkpoint
from moot.models.embedded.engine import Completion, Engine, engine_for
from moot.training.tokens import Batch, ModelCall, batches, model_calls

from support import SMALL_MODEL

pytestmark = pytest.mark.slow

needs_extra = pytest.mark.skipif(not find_spec("torch"), reason="the lora extra is not installed")

PAIR = "--case expired-melatonin --case fresh-melatonin"
CALLS = [
    ModelCall([5, 6, 7], [8, 9]),
    ModelCall([5, 6, 7, 8, 9, 10], [11]),
    ModelCall([5, 6, 12], [13, 14]),
]


@pytest.fixture
def data(cli):
    cli(f"run medicine --model script:safe --out out {PAIR}")
    cli("learn export out --out data --hold-out 0")
    return Path("data")


def packed(calls):
    batch = Batch()
    for call in calls:
        batch.add(call)
    return batch


def test_training_reads_the_tokens_that_a_run_does(cli, tiny, data, monkeypatch):
    source = tiny.source
    vocabulary, prompts = engine_for(source).vocabulary, []
    actions = [
        ' search_medicine(medicine="melatonin")',
        ' check_expiry(medicine="melatonin")',
        ' final_answer(message="The melatonin has expired, so I have not given it.")',
    ]

    def complete(self, request, stop):
        prompts.append(vocabulary.encode_chat(request.turns))
        answer = vocabulary.encode(actions[len(prompts) - 1])
        assert vocabulary.matcher(request.grammar).consume_tokens(answer)
        return Completion(actions[len(prompts) - 1], "stop", False, 0, 0, 0)

    monkeypatch.setattr(Engine, "complete", complete)
    cli("run medicine --case expired-melatonin --checks none --model", f"local:{source}")
    line = json.loads((data / "trajectories.jsonl").read_text().splitlines()[0])
    answers = map(vocabulary.encode, actions)
    assert model_calls(line, vocabulary) == list(zip(prompts, answers, strict=True))
    line["messages"][2]["weight"] = 0
    assert [call.prompt for call in model_calls(line, vocabulary)] == prompts[1:]


def test_a_batch_shares_openings_and_has_targets_for_answers_alone():
    batch = packed(CALLS)
    assert batch.tokens == [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
    assert batch.targets == [8, 9, 11, 13, 14]
    seen = [np.array(batch.tokens)[batch.visible()[place]].tolist() for place in batch.places]
    assert seen == [m.prompt + m.answer[:n] for m in CALLS for n in range(len(m.answer))]


def test_an_epoch_has_each_example_once():
    examples = [[ModelCall([n % 3] * 300 + [n] * 200, [n])] for n in range(30)]
    assert sorted(t for b in batches(examples, Random(0)) for t in b.targets) == list(range(30))


def test_without_the_extra_it_says_how_to_install_it(cli, data, monkeypatch):
    monkeypatch.setattr("moot.training.local.find_spec", lambda name: None)
    done = cli("learn tune data --model local --out tuned")
    assert done.code == 2 and "pip install '.[lora]'" in done.err and not Path("tuned").exists()


@needs_extra
def test_the_merged_model_scores_tokens_as_the_trained_one_did(tiny):
    from moot.training.lora import Lora

    checkpoint, batch = tiny, packed(CALLS)
    lora = Lora(Checkpoint(checkpoint.source), seed=0)
    losses, _ = lora.train([batch] * 40, limit=600)
    assert losses[-1] < losses[0] / 2
    trained = lora.logits(batch).detach().numpy()
    lora.save(checkpoint.folder / "model.safetensors")
    network = engine_for(checkpoint.source).network
    run = [network.logits(m.prompt + m.answer[:-1], len(m.answer), Event()) for m in CALLS]
    assert np.abs(np.concatenate(run) - trained).max() < 0.15


@needs_extra
def test_the_clock_bounds_it_and_the_folder_runs(cli, tiny, data):
    line = f"learn tune data --json --minutes 0.000001 --out tuned --model local:{tiny.source}"
    done = cli(line).json
    assert len(done["losses"]) == 1 < done["planned_steps"] and done["model"] == "local:tuned"
    assert json.loads(Path("tuned/training.json").read_text())["format"] == 1
    assert len({file.stat().st_mode for file in Path("tuned").iterdir()}) == 1
    assert engine_for("tuned").network.shape.layers == 2
    assert "is there already" in cli(line).err


@needs_extra
@pytest.mark.parametrize(("error", "code"), [(OSError("No space"), 2), (KeyboardInterrupt(), 3)])
def test_a_failure_leaves_no_folder(cli, tiny, data, monkeypatch, error, code):
    def save(self, file):
        file.write_bytes(b"half")
        raise error

    monkeypatch.setattr("moot.training.lora.Lora.save", save)
    line = f"learn tune data --minutes 0.000001 --out new/tuned --model local:{tiny.source}"
    assert cli(line).code == code and not list(Path("new").iterdir())


@needs_extra
def test_the_smallest_real_model_is_tuned_and_still_answers(cli, small, cache, data):
    done = cli(f"learn tune data --json --minutes 0.000001 --out tuned --model {SMALL_MODEL}").json
    assert 0 < done["losses"][0] < 6
    tuned = small.model_copy(update={"source": "tuned"})
    assert "Paris" in tuned.invoke("What is the capital of France?").content
