"""Converting a checkpoint: its numbers, its failures and its place in the cache."""

import subprocess
import sys
from threading import Event

import numpy as np
import pytest

from moot.errors import InputError
from moot.models.embedded.chat import EmbeddedChatModel
from moot.models.embedded.install import install
from moot.models.embedded.network import Network

TOKENS = np.random.default_rng(1).integers(0, 256, 150).tolist()

STALLED_CONVERSION = """
import sys
from moot.models.embedded.checkpoint import Checkpoint
from moot.models.embedded.install import install

read = Checkpoint.weight
def weight(self, module):
    if module.startswith("model.layers.1."):
        print("midway", flush=True)
        sys.stdin.read()
    return read(self, module)
Checkpoint.weight = weight
install(sys.argv[1])
"""


def forward(config, weights, tokens):
    """Llama, with nothing rounded, fused or cached."""
    heads, count = config["num_attention_heads"], len(tokens)
    size = config["hidden_size"] // heads
    angles = np.outer(range(count), config["rope_theta"] ** -(np.arange(0, size, 2) / size))
    cos, sin = np.cos(angles), np.sin(angles)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[name]

    def by_head(x):
        x = x.reshape(count, -1, size).transpose(1, 0, 2)
        return x.repeat(heads // len(x), axis=0)

    def rotate(x):
        a, b = np.split(x, 2, axis=-1)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

    x = weights["model.embed_tokens"][tokens]
    for n in range(config["num_hidden_layers"]):
        at = f"model.layers.{n}"
        normed = norm(x, f"{at}.input_layernorm")
        q, k, v = (by_head(normed @ weights[f"{at}.self_attn.{p}_proj"].T) for p in "qkv")
        scores = np.tril(np.exp(rotate(q) @ rotate(k).transpose(0, 2, 1) / size**0.5))
        attended = (scores / scores.sum(-1, keepdims=True) @ v).transpose(1, 0, 2)
        x = x + attended.reshape(count, -1) @ weights[f"{at}.self_attn.o_proj"].T
        normed = norm(x, f"{at}.post_attention_layernorm")
        gate, up = (normed @ weights[f"{at}.mlp.{p}_proj"].T for p in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[f"{at}.mlp.down_proj"].T
    return norm(x, "model.norm") @ weights.get("lm_head", weights["model.embed_tokens"]).T


def error_of(checkpoint):
    """How far the last 40 rows of logits are from the exact ones, as a share of their size."""
    logits = Network(install(checkpoint.source)).logits(TOKENS, 40, Event())
    exact = forward(checkpoint.config, checkpoint.weights, TOKENS)[-40:]
    return np.linalg.norm(logits - exact) / np.linalg.norm(exact)


def folders(cache):
    return [path for path in cache.glob("*") if path.is_dir()]


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "F32"},
        {"dtype": "BF16", "tie_word_embeddings": True},
        {"dtype": "F16", "shards": 3, "num_key_value_heads": 4},
    ],
    ids=str,
)
def test_logits_match_a_plain_forward_pass(make_tiny, options):
    assert error_of(make_tiny(**options)) < 0.06


def test_logits_do_not_depend_on_what_was_read_before(tiny):
    folder = install(tiny.source)
    network, random = Network(folder), np.random.default_rng(2)
    sequences, reused = [TOKENS], 0
    for _ in range(25):
        earlier = sequences[random.integers(len(sequences))]
        tokens = earlier[: random.integers(2, len(earlier) + 1)]
        tokens += random.integers(0, 256, random.integers(60)).tolist()
        sequences.append(tokens)
        reused += network.recall(tokens[:-1])
        cold = Network(folder).logits(tokens, 1, Event())
        np.testing.assert_allclose(network.logits(tokens, 1, Event()), cold, atol=0.05)
    assert reused > 400


@pytest.mark.slow
def test_a_killed_conversion_is_done_again(tiny, cache):
    command = [sys.executable, "-c", STALLED_CONVERSION, tiny.source]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        process.kill()
    assert line.strip() == b"midway"
    [left] = folders(cache)
    assert left.suffix == ".partial"
    assert (left / "weights.bin").stat().st_size > 0

    assert error_of(tiny) < 0.06
    assert folders(cache) == [install(tiny.source)]


def test_changed_weights_are_converted_again(tiny):
    before = (tiny.model().fingerprint(), install(tiny.source))
    assert before == (tiny.model().fingerprint(), install(tiny.source))
    tiny.weights["lm_head"] *= -1
    tiny.save_weights("F16")
    assert tiny.model().fingerprint() != before[0]
    assert error_of(tiny) < 0.06


def configure(**changes):
    return lambda tiny: tiny.write("config.json", tiny.config | changes)


def rewrite(name, change):
    return lambda tiny: (tiny.folder / name).write_bytes(change((tiny.folder / name).read_bytes()))


def remove(name):
    return lambda tiny: (tiny.folder / name).unlink()


UNSUPPORTED = {
    'model_type to "gpt2"': configure(model_type="gpt2"),
    "sets rope_scaling": configure(rope_scaling={"factor": 8}),
    "rope scaling 'yarn'": configure(rope_parameters={"rope_type": "yarn"}),
    "head size, 8,": configure(num_attention_heads=8, num_key_value_heads=4),
    "weights are I8": lambda tiny: tiny.save_weights("I8"),
    "no chat template": lambda tiny: tiny.write("tokenizer_config.json", {}),
    "not ChatML": rewrite("tokenizer_config.json", lambda b: b.replace(b"im_start", b"user")),
    "must each be one token": rewrite("tokenizer.json", lambda b: b.replace(b"im_start", b"user")),
    "tokenizer.json cannot be used": rewrite("tokenizer.json", lambda b: b[:99]),
    "lacks config.json": remove("config.json"),
    "no safetensors weights": remove("model.safetensors"),
}
DAMAGED = {
    "model.safetensors is cut short": rewrite("model.safetensors", lambda b: b[:-1]),
    "not a safetensors file": rewrite("model.safetensors", lambda b: b"version https://git-lfs"),
    "JSONDecodeError": rewrite("config.json", lambda b: b[:-1]),
    "config.json implies [32, 64]": configure(intermediate_size=32),
    "has no model.layers.2": configure(num_hidden_layers=3),
    "more layers than the 1": configure(num_hidden_layers=1),
    "ZeroDivisionError": configure(num_attention_heads=0),
}


@pytest.mark.parametrize("cause", UNSUPPORTED | DAMAGED)
def test_a_bad_checkpoint_is_refused_with_cause_and_fix(tiny, cache, cause):
    (UNSUPPORTED | DAMAGED)[cause](tiny)
    with pytest.raises(InputError) as caught:
        tiny.model().load()
    fix = "Download it again" if cause in DAMAGED else "Choose an unquantized Llama"
    for part in (tiny.source, cause, fix):
        assert part in str(caught.value)
    assert folders(cache) == []


@pytest.mark.parametrize("name", ["", "smol", "./no/such", "a/b/c", "~nobody-at-all/x", "x" * 300])
def test_a_bad_name_is_refused(cache, name):
    with pytest.raises(InputError, match=r"neither a folder nor .* OWNER/NAME"):
        EmbeddedChatModel(source=name).load()


def test_a_damaged_converted_copy_names_the_folder_to_delete(tiny):
    folder = install(tiny.source)
    (folder / "weights.bin").write_bytes(b"short")
    with pytest.raises(InputError, match="Delete this folder") as caught:
        tiny.model().load()
    assert str(caught.value).startswith(str(folder))


def test_a_cache_that_cannot_be_written_is_explained(tiny, cache):
    cache.parent.write_text("a file in the way")
    with pytest.raises(InputError, match="Set MOOT_CACHE"):
        tiny.model().load()
